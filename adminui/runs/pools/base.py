"""What a run needs from a pool of warm pods."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol
from uuid import UUID

from adminui.clients.agenthost import AgentHostClient
from adminui.operations.kinds import Wait
from adminui.reasons import Refused
from adminui.runs.models import Pod


@dataclass(frozen=True)
class BoundPod:
    name: str
    uid: str
    cold: bool


class NothingClaimed(Refused):
    """The pool turned this request away, so the request made nothing."""


class Delayed(Refused, Wait):
    """Trouble that may pass: a step waits it out, and to any other caller it is a refusal."""

    def __init__(self, why: Refused, patience: timedelta, *, retry_in: float = 1) -> None:
        Wait.__init__(self, why, retry_in=retry_in, patience=patience)
        self.reason, self.detail, self.args = why.reason, why.detail, why.args


class Pool(Protocol):
    """Every method may be repeated, and raises `Refused` rather than guess."""

    name: str

    def claim(self, claim: str, *, run_id: UUID, deadline: datetime) -> None:
        """Ask for a pod that no run has used."""

    def resolve(self, claim: str) -> BoundPod:
        """The claim's pod. Raises `Wait` while it has none."""

    def connect(self, claim: str, uid: str) -> AgentHostClient:
        """Refuses with POD_LOST unless the claim still holds the very pod that was pinned."""

    def log_tail(self, claim: str) -> str:
        """The pod's own text, to be scrubbed. Empty if there is none."""

    def release(self, claim: str) -> None:
        """Returns only once the claim and its pod are confirmed gone."""

    def survey(self) -> list[Pod]:
        """All of this installation's pods in the pool, as unsaved rows."""
