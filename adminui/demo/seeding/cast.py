"""Who and what seeded runs name. All of it is already revoked, so none of it can launch or be read back."""

import random
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, product
from typing import Generic, TypeVar

from django.utils.timezone import now

from adminui.capabilities.models import Grant, Provider, State
from adminui.identity.models import Acceptance, Agent, Finding, Tag
from adminui.operations.models import new_id
from adminui.reasons import findings

T = TypeVar("T")

PREFIX = "seeded-"
_TEAMS = ("web", "api", "data", "mobile", "billing", "infra")
_JOBS = ("triage", "reviewer", "docs", "release-notes", "log-reader", "test-fixer", "upgrader", "translator")
_PROVIDERS = ("openai", "anthropic", "azure")
_LAUNCHERS = ("ci", "scheduler", *(f"operator-{number}" for number in range(1, 19)))


class Skewed(Generic[T]):
    """The first is chosen twice as often as the second, and ten times as often as the tenth."""

    def __init__(self, items: list[T], steepness: float = 1) -> None:
        self.items = items
        self._weights = list(accumulate(rank**-steepness for rank in range(1, len(items) + 1)))

    def pick(self, chance: random.Random) -> T:
        return chance.choices(self.items, cum_weights=self._weights)[0]


@dataclass(frozen=True)
class Cast:
    agents: Skewed[Agent]
    grants: Skewed[Grant]
    launchers: Skewed[str]


def find_or_make(since: datetime) -> Cast:
    tags = {team: _tag(team) for team in _TEAMS}
    agents = [_agent(f"{PREFIX}{team}-{job}", tags[team], since) for job, team in product(_JOBS, _TEAMS)]
    grants = [_grant(kind, _tag("everyone"), since) for kind in _PROVIDERS]
    return Cast(Skewed(agents), Skewed(grants, 2), Skewed([PREFIX + name for name in _LAUNCHERS], 1.5))


def drift(agent: Agent, at: datetime) -> None:
    Finding.objects.create(
        agent=agent, reason_code=findings.EXTRA_KEY.code, target="seeded", changed_by="", found_at=at, resolved_at=at
    )


def _tag(name: str) -> Tag:
    found = Tag.ever.filter(name=PREFIX + name).first()
    return found or Tag.ever.create(id=new_id(), name=PREFIX + name, deleted_at=now())


def _agent(name: str, tag: Tag, since: datetime) -> Agent:
    key = "02" + random.Random(name).randbytes(32).hex()
    agent, made = Agent.objects.get_or_create(
        name=name, defaults={"public_key": key, "state": Agent.State.REVOKED, "created_at": since}
    )
    if made:  # with no checks: none was witnessed
        moments = dict.fromkeys(["asked_at", "answered_at", "ended_at", "accepted_at"], since)
        agent.update(acceptance=Acceptance.objects.create(agent=agent, public_key=key, tag_id=str(tag.pk), **moments))
    return agent


def _grant(kind: str, tag: Tag, since: datetime) -> Grant:
    unusable = {"kind": kind, "state": State.REVOKED, "model": "seeded", "created_at": since}
    provider, _ = Provider.objects.get_or_create(name=PREFIX + kind, defaults=unusable)
    terms = {"tag_name": tag.name, "granted_by": PREFIX + "admin", "created_at": since, "revoked_at": now()}
    return Grant.objects.get_or_create(source=provider, tag_id=tag.pk, defaults=terms)[0]
