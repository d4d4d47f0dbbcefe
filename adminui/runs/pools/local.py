"""A warm pool of `warmgate-agent host` processes on this machine. It refills itself, and never reuses a pod."""

import logging
import threading
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self
from uuid import UUID

from django.conf import settings
from django.utils.timezone import now

from adminui.clients.agenthost import AgentHostClient
from adminui.clients.localpods import LocalPod, Nursery
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs import pools
from adminui.runs.models import Pod
from adminui.runs.pools.base import BoundPod

logger = logging.getLogger(__name__)


@dataclass
class _Member:
    pod: LocalPod
    cold: bool = False
    run_id: UUID | None = None
    started_at: datetime = field(default_factory=now)


class LocalPool:
    """As a context manager it is this process's `local` pool, and takes its pods with it when it closes."""

    name = pools.LOCAL

    def __init__(self, folder: Path, size: int) -> None:
        self._nursery = Nursery(folder, settings.LOCAL_POD_ENVIRONMENT)
        self._strays = self._nursery.sweep()
        self._size = size
        self._warm: list[_Member] = []
        self._claims: dict[str, _Member] = {}
        self._changed = threading.Condition()
        self._closed = False

    def __enter__(self) -> Self:
        pools.POOLS[self.name] = self
        threading.Thread(target=self._refill, name="pool", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        pools.POOLS.pop(self.name, None)
        self._closed = True
        self._nursery.close()

    def claim(self, claim: str, *, run_id: UUID, deadline: datetime) -> None:
        with self._changed:
            if claim in self._claims:
                return
            self._drop_dead()
            member = self._warm.pop(0) if self._warm else _Member(self._nursery.spawn(), cold=True)
            member.run_id = run_id
            self._claims[claim] = member
            self._changed.notify()

    def resolve(self, claim: str) -> BoundPod:
        member = self._living(claim)
        return BoundPod(member.pod.name, member.pod.uid, member.cold)

    def connect(self, claim: str, uid: str) -> AgentHostClient:
        pod = self._living(claim).pod
        if pod.uid != uid:
            raise Refused(reasons.POD_LOST)
        return AgentHostClient(pod.url, pod.configure_secret)

    def log_tail(self, claim: str) -> str:
        member = self._claims.get(claim)
        return member.pod.log_tail() if member else ""

    def release(self, claim: str) -> None:
        with self._changed:
            member = self._claims.get(claim)
        if member is None and self._strays:
            # The claim is an earlier console's, whose pods exit by themselves. Any of those left could be its pod.
            self._strays &= self._nursery.sweep()
        if not (member.pod.stop() if member else not self._strays):
            raise Refused(reasons.POD_STILL_THERE)
        with self._changed:
            self._claims.pop(claim, None)

    def survey(self) -> list[Pod]:
        with self._changed:
            members = [*self._claims.items(), *(("", member) for member in self._warm)]
        return [
            Pod(
                uid=member.pod.uid,
                pool=self.name,
                name=member.pod.name,
                state=(Pod.State.CLAIMED if claim else Pod.State.WARM) if member.pod.alive() else Pod.State.FAILED,
                address=member.pod.url,
                pid=member.pod.pid,
                claim=claim,
                run_id=member.run_id,
                started_at=member.started_at,
            )
            for claim, member in members
        ]

    def _living(self, claim: str) -> _Member:
        member = self._claims.get(claim)
        if member is None or not member.pod.alive():
            raise Refused(reasons.POD_LOST)
        return member

    def _drop_dead(self) -> None:
        for member in [member for member in self._warm if not member.pod.alive()]:
            self._warm.remove(member)
            member.pod.stop()

    def _refill(self) -> None:
        while not self._closed:
            with self._changed:
                self._drop_dead()
                if len(self._warm) >= self._size:
                    self._changed.wait(1)
                    continue
            try:
                member = _Member(self._nursery.spawn())
            except Refused as refusal:
                if not self._closed:
                    logger.warning("%s %s", refusal.message, refusal.reason.action)
                    threading.Event().wait(5)
                continue
            with self._changed:
                self._warm.append(member)
