"""The organization's tags, policies and users: from Turnkey, and in the tables that pages read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar
from uuid import UUID

from django.db.models import Model
from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.text import storable
from adminui.clients.turnkey import Turnkey
from adminui.clients.turnkey import models as wire
from adminui.identity.events import IdentityEvent
from adminui.identity.models import Agent, Credential, Member, Policy, Tag

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Directory:
    """Each by id."""

    tags: dict[str, Tag]
    policies: dict[str, Policy]
    members: dict[str, Member]

    @classmethod
    def load(cls) -> Self:
        return cls(_by_id(Tag.objects.all()), _by_id(Policy.objects.all()), _by_id(Member.objects.all()))

    def holder(self, public_key: str) -> Member | None:
        return next((member for member in self.members.values() if public_key in member.keys), None)


def fetch(turnkey: Turnkey) -> tuple[Directory, int]:
    """Four requests, whatever the organization holds. Also gives the root quorum's threshold."""
    quorum = turnkey.root_quorum()
    tags, policies = fetch_tags(turnkey), fetch_policies(turnkey)
    members = _by_id(member_of(user, is_root=user.user_id in quorum.user_ids) for user in turnkey.users())
    return Directory(tags, policies, members), quorum.threshold


def fetch_tags(turnkey: Turnkey) -> dict[str, Tag]:
    return _by_id(Tag(id=UUID(tag.tag_id), name=storable(tag.tag_name)) for tag in turnkey.tags())


def fetch_policies(turnkey: Turnkey) -> dict[str, Policy]:
    return _by_id(
        Policy(
            id=policy.policy_id,
            name=storable(policy.policy_name),
            **{part: storable(getattr(policy, part)) for part in ("effect", "consensus", "condition", "notes", "time")},
        )
        for policy in turnkey.policies()
    )


def member_of(user: wire.User, *, is_root: bool = False) -> Member:
    def credential(kind: Any, its_id: str, name: str, public_key: str = "", expires_at: str = "") -> Credential:
        return Credential(kind=kind, id=its_id, name=storable(name), public_key=public_key, expires_at=expires_at)

    credentials = [
        *(
            credential("key", key.api_key_id, key.api_key_name, key.public_key.lower(), str(key.expires_at or ""))
            for key in user.api_keys
        ),
        *(credential("authenticator", each.authenticator_id, each.authenticator_name) for each in user.authenticators),
        *(credential("oauth", each.provider_id, each.provider_name) for each in user.oauth_providers),
    ]
    return Member(
        id=user.user_id,
        name=storable(user.user_name),
        email=storable(user.user_email),
        is_root=is_root,
        tag_ids=sorted(user.user_tags),
        credentials=sorted(credentials, key=lambda each: each["id"]),
    )


def save(seen: Directory) -> dict[str, list[str]]:
    """Write only what differs, and return the names of that."""
    kept = Directory.load()
    changed = {
        "tags": _write(kept.tags, seen.tags),
        "policies": _write(kept.policies, seen.policies),
        "users": _write(kept.members, seen.members),
    }
    Tag.objects.filter(pk__in=kept.tags.keys() - seen.tags.keys()).update(deleted_at=now())
    Policy.objects.filter(pk__in=kept.policies.keys() - seen.policies.keys()).delete()
    Member.objects.filter(pk__in=kept.members.keys() - seen.members.keys()).delete()
    return {kind: names for kind, names in changed.items() if names}


def copy_tags(agents: Iterable[Agent], directory: Directory) -> None:
    """Grants select an agent by the tags that its user carries at Turnkey."""
    carried: dict[UUID, set[str]] = {}
    for agent_id, tag_id in Agent.tags.through.objects.values_list("agent_id", "tag_id"):
        carried.setdefault(agent_id, set()).add(str(tag_id))
    for agent in agents:
        member = directory.members.get(agent.user_id)
        tag_ids = directory.tags.keys() & set(member.tag_ids if member else ())
        if tag_ids != carried.get(agent.pk, set()):
            Agent.tags.through.objects.filter(agent=agent).delete()
            agent.tags.add(*Tag.objects.filter(pk__in=tag_ids))
            names = sorted(directory.tags[tag_id].name for tag_id in tag_ids)
            log.record(IdentityEvent.TAGS_CHANGED, agent.subject, tags=names or "none")


def _by_id(rows: Iterable[M]) -> dict[str, M]:
    return {str(row.pk): row for row in rows}


def _columns(row: Model | None) -> dict[str, Any]:
    return {name: value for name, value in vars(row).items() if name != "_state"} if row else {}


def _write(kept: dict[str, Any], seen: dict[str, Any]) -> list[str]:
    differing = [row for key, row in seen.items() if _columns(row) != _columns(kept.get(key))]
    for row in differing:
        row.save()
    return sorted(row.name for row in [*differing, *(row for key, row in kept.items() if key not in seen)])
