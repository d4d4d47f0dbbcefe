"""A story as the rows and the chained events that a real run leaves."""

import hashlib
import heapq
import itertools
import random
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Model

from adminui.audit import chain
from adminui.audit.models import Event, EventCode
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Snapshot
from adminui.demo.seeding.stories import Story, id_at
from adminui.demo.seeding.tables import Row, Tables
from adminui.operations.events import OperationEvent
from adminui.operations.kinds import Kind
from adminui.operations.models import Duty, Operation
from adminui.runs import claims, credentials, launch, receipts, release, turns
from adminui.runs.events import RunEvent
from adminui.runs.models import Receipt, Run, Turn

MODELS: list[type[Model]] = [Run, Turn, Receipt, Snapshot, Operation, Duty, Event]
NOTE = "Seeded"
POOL = "seeded"
_ANSWER = [{"text": "**This run is seeded history.** No pod ran it and no model answered."}]
_NEVER = datetime.max.replace(tzinfo=UTC)


class Chain:
    """Runs overlap, so an event waits here until no run still to come can have an earlier one."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._waiting: list[tuple[datetime, int, Row]] = []
        self._order = itertools.count()
        start = (0, chain.GENESIS, datetime.min.replace(tzinfo=UTC))
        self._seq, self._hash, self._at = (
            Event.objects.order_by("-seq").values_list("seq", "hash", "at").first() or start
        )

    def add(self, at: datetime, event: Row) -> None:
        heapq.heappush(self._waiting, (at, next(self._order), event))

    def link(self, until: datetime = _NEVER) -> None:
        while self._waiting and self._waiting[0][0] <= until:
            at, _, event = heapq.heappop(self._waiting)
            self._seq += 1
            self._at = max(self._at, at)  # time never runs backwards in a log that already had events
            event.update(seq=self._seq, at=self._at)
            self._hash = chain.link(self._hash, event)
            self._tables.add(Event, hash=self._hash, **event)


class Scribe:
    """Writes one run: in full, or abridged to its row, its turn, its model receipt and three events."""

    def __init__(self, story: Story, tables: Tables, events: Chain, chance: random.Random, *, in_full: bool) -> None:
        self._story, self._add, self._events, self._chance, self._in_full = story, tables.add, events, chance, in_full
        self._about = Event.about(Run.subject_for(story.id, story.agent.pk))
        self._provider = story.grant.source.name
        self._deadline = story.began + timedelta(minutes=settings.RUN_MAX_MINUTES)
        self._claim = f"run-{story.id}"
        self._pod = f"{POOL}-{story.pod_uid[:13]}"

    def write(self) -> None:
        story = self._story
        names = {"agent": story.agent.name, "provider": self._provider, "repository": "", "retry_of": None}
        self._event(RunEvent.REQUESTED, story.began, purpose=Run.Purpose.DEFAULT.value, **names)
        launched = self._launch(story.launched) if story.launched else {}
        self._turn()
        if launched and self._in_full:
            self._release()
        self._event(RunEvent[story.state.name], story.ended, story.reason_code)
        self._add(
            Run,
            id=story.id,
            state=story.state.value,
            outcome=story.state.value,
            reason_code=story.reason_code,
            title=story.prompt,
            agent_id=story.agent.pk,
            agent_name=story.agent.name,
            provider_name=self._provider,
            launched_by=story.launcher,
            pool=POOL,
            created_at=story.began,
            deadline=self._deadline,
            ended_at=story.ended,
            **launched,
        )

    def _event(self, code: EventCode, at: datetime, reason_code: str = "", /, **data: Any) -> None:
        story = self._story
        who = {"actor": story.launcher, "request_id": story.request_id, "note": NOTE}
        why = {"reason_code": reason_code, "reason_detail": ""}
        self._events.add(at, {"code": code.value, "data": data, **who, **why, **self._about})

    def _launch(self, launched: datetime) -> Row:
        story = self._story
        clearance = {
            "acceptance_id": str(story.agent.acceptance_id),
            "accepted_at": story.agent.created_at.isoformat(timespec="microseconds"),
            "read_at": story.began.isoformat(timespec="microseconds"),
            "readback_id": "",
        }
        snapshots = self._claim_pod(clearance) if self._in_full else {}
        # A provider's key is replaced each month.
        self._receipt(Receipt.Purpose.MODEL, self._provider, f"{self._provider} {story.began.month}", launched, None)
        if self._in_full:
            for purpose in (Receipt.Purpose.TURN, Receipt.Purpose.PREVIEW):
                self._receipt(purpose, receipts.OWN, purpose + story.id, launched, self._deadline)
            self._event(RunEvent.CONFIGURED, launched, pod_uid=story.pod_uid)
            self._event(RunEvent.LAUNCHED, launched)
            self._operation(launch.LAUNCH, story.began, launched)
        pod = {"claim": self._claim, "pod_name": self._pod, "pod_uid": story.pod_uid, "cold_start": story.cold}
        return {"clearance": clearance, "snapshots": snapshots, "configure_sent": True, "launched_at": launched, **pod}

    def _claim_pod(self, clearance: Row) -> Row:
        story, purpose = self._story, Snapshot.Purpose.MODEL.value
        at, snapshot = story.began, id_at(story.began, self._chance)
        source = {"purpose": purpose, "source_name": self._provider, "source_version": 1}
        owners = {"run_id": story.id, "agent_id": story.agent.pk, "source_id": story.grant.source_id}
        terms = {"grant_id": story.grant.pk, "grant_version": 1, "captured_at": at, "expires_at": self._deadline}
        self._add(Snapshot, id=snapshot, **source, **owners, **terms)
        self._event(RunEvent.CLEARED, at, **clearance)
        granted = {"grant": str(story.grant.pk), "tag": story.grant.tag_name}
        self._event(CapabilityEvent.SNAPSHOT_CAPTURED, at, snapshot=snapshot, **source, **granted)
        for duty in self._duties():
            self._event(OperationEvent.DUTY_OPENED, at, **duty)
        self._event(RunEvent.CLAIMED, at, pool=POOL, claim=self._claim)
        self._event(RunEvent.POD_PINNED, at, pod=self._pod, pod_uid=story.pod_uid, cold_start=story.cold)
        return {purpose: snapshot}

    def _receipt(self, purpose: Receipt.Purpose, source: str, key: str, at: datetime, until: datetime | None) -> None:
        fingerprint = "fp_" + hashlib.sha256(key.encode()).hexdigest()[:16]
        handed = {"purpose": purpose.value, "pod_uid": self._story.pod_uid, "fingerprint": fingerprint}
        sent = {"sent_at": at, "confirmed": True, "expires_at": until}
        self._add(Receipt, run_id=self._story.id, source_name=source, note=NOTE, **handed, **sent)
        self._event(RunEvent.SENDING, at, source=source, expires_at=until, **handed)

    def _turn(self) -> None:
        story = self._story
        failed = story.state == Run.State.FAILED
        state = Turn.State.FAILED if failed else Turn.State.COMPLETED if story.launched else Turn.State.CANCELLED
        tokens = {"input_tokens": story.tokens * 4, "output_tokens": story.tokens}
        reason_code = story.reason_code if failed else ""
        self._add(
            Turn,
            id=id_at(story.began, self._chance),
            run_id=story.id,
            number=1,
            state=state.value,
            reason_code=reason_code,
            actor=story.launcher,
            prompt=story.prompt,
            transcript=_ANSWER if story.launched else [],
            created_at=story.began,
            sent_at=story.launched,
            ended_at=story.answered,
            **tokens,
        )
        if story.launched and self._in_full:
            self._event(RunEvent.TURN_REQUESTED, story.launched, turn=1)
            self._event(RunEvent.TURN_SENT, story.launched, turn=1, pod_uid=story.pod_uid)
            self._event(RunEvent.TURN_ENDED, story.answered, reason_code, turn=1, state=state.value, **tokens)
            self._operation(turns.TURN, story.launched, story.answered)

    def _duties(self) -> list[Row]:
        return [
            {"kind": claims.POD.name, "target": self._claim},
            {"kind": credentials.STORED.name, "target": self._story.id},
        ]

    def _release(self) -> None:
        story = self._story
        began = story.ended - timedelta(seconds=1)
        self._event(RunEvent.ENDING, began, story.reason_code)
        closed = {"state": Duty.State.DONE.value, "attempts": 1, "attempted_at": story.ended, "closed_at": story.ended}
        for duty in self._duties():
            self._add(Duty, id=id_at(began, self._chance), created_at=story.began, **duty, **closed, **self._about)
            self._event(OperationEvent.DUTY_DONE, story.ended, **duty)
        self._operation(release.RELEASE, began, story.ended)

    def _operation(self, kind: Kind, began: datetime, ended: datetime) -> None:
        marks = [(began + (ended - began) * step / len(kind.steps)).isoformat() for step in range(len(kind.steps) + 1)]
        self._add(
            Operation,
            id=id_at(began, self._chance),
            kind=kind.name,
            state=Operation.State.DONE.value,
            progress={
                step.name: {"started": start, "ended": end, "result": f"{NOTE}."}
                for step, (start, end) in zip(kind.steps, itertools.pairwise(marks), strict=True)
            },
            actor=self._story.launcher,
            request_id=self._story.request_id,
            created_at=began,
            updated_at=ended,
            ended_at=ended,
            **self._about,
        )
