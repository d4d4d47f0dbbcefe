"""What happens in each seeded run, drawn by chance."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from adminui.audit.keys import first_id_at
from adminui.capabilities.models import Grant
from adminui.demo.seeding.cast import Cast, Skewed
from adminui.identity.models import Agent
from adminui.reasons import capabilities, identity, pod, runs
from adminui.runs.models import Run

LONGEST = timedelta(minutes=45)

_TASKS = Skewed(
    [
        "Label the new bug reports in {}, and list the three most urgent.",
        "Review the open pull requests in {} for missing tests.",
        "Summarise yesterday's failed deployments of {}.",
        "Draft the release notes for {} from the merged pull requests.",
        "Find out why the nightly build of {} is slow.",
        "Check the guide to {} for broken links.",
        "List the dependencies of {} that have a security advisory.",
    ]
)
_PROJECTS = Skewed(["the website", "checkout", "the search service", "the mobile app", "billing", "the data pipeline"])
_REFUSALS = Skewed([capabilities.NOT_GRANTED, identity.LOCKED, identity.DRIFTED, runs.LAUNCHES_PAUSED], 2)
_FAILURES = Skewed([pod.MODEL_RATE_LIMITED, pod.MODEL_UNAVAILABLE, runs.POD_LOST, pod.TURN_TIMED_OUT], 2)
_UUID7 = 0x7 << 76 | 0x2 << 62
_FREE_BITS = 0xFFF << 64 | (1 << 62) - 1


@dataclass(slots=True)
class Story:
    id: str
    agent: Agent
    grant: Grant
    launcher: str
    request_id: str
    prompt: str
    state: Run.State
    reason_code: str
    pod_uid: str
    cold: bool
    tokens: int
    began: datetime
    launched: datetime | None
    """None if the gate refused it."""
    answered: datetime
    ended: datetime


def id_at(moment: datetime, chance: random.Random) -> str:
    return str(UUID(int=first_id_at(moment).int | _UUID7 | chance.getrandbits(76) & _FREE_BITS))


def draw(count: int, cast: Cast, first: datetime, last: datetime, chance: random.Random) -> Iterator[Story]:
    """In order of time. Every one has ended by `last`."""
    for began in _moments(count, first, last - LONGEST, chance):
        state, reason_code = _outcome(chance.random(), chance)
        refused, cold = state == Run.State.REFUSED, chance.random() < 0.04
        launched = began + timedelta(seconds=chance.uniform(8, 30) if cold else chance.lognormvariate(-1.6, 0.4))
        answered = launched + timedelta(seconds=min(chance.lognormvariate(3, 1), 600))
        lingered = timedelta(minutes=30) if reason_code == runs.RUN_IDLE.code else timedelta(seconds=2)
        yield Story(
            id=id_at(began, chance),
            agent=cast.agents.pick(chance),
            grant=cast.grants.pick(chance),
            launcher=cast.launchers.pick(chance),
            request_id=f"{chance.getrandbits(128):032x}",
            prompt=_TASKS.pick(chance).format(_PROJECTS.pick(chance)),
            state=state,
            reason_code=reason_code,
            pod_uid="" if refused else str(UUID(int=chance.getrandbits(128), version=4)),
            cold=cold and not refused,
            tokens=0 if refused else int(chance.lognormvariate(7, 1)),
            began=began,
            launched=None if refused else launched,
            answered=began if refused else answered,
            ended=began if refused else answered + lingered,
        )


def _outcome(roll: float, chance: random.Random) -> tuple[Run.State, str]:
    if roll < 0.05:
        return Run.State.REFUSED, _REFUSALS.pick(chance).code
    if roll < 0.08:
        return Run.State.FAILED, _FAILURES.pick(chance).code
    return Run.State.RELEASED, runs.RUN_IDLE.code if roll < 0.25 else ""


def _moments(count: int, first: datetime, last: datetime, chance: random.Random) -> Iterator[datetime]:
    """Use grows over the period, and is highest in working hours."""
    hours = [first + timedelta(hours=number) for number in range((last - first) // timedelta(hours=1))]
    weights = [
        (1 + 4 * number / len(hours)) * (6 if hour.weekday() < 5 and 8 <= hour.hour < 18 else 1)
        for number, hour in enumerate(hours)
    ]
    total, so_far, made = sum(weights), 0.0, 0
    for hour, weight in zip(hours, weights, strict=True):
        so_far += weight
        due = round(count * so_far / total)
        for seconds in sorted(chance.uniform(0, 3600) for _ in range(due - made)):
            yield hour + timedelta(seconds=seconds)
        made = due
