"""Starts, runs and ends operations. The row is the truth; a message only says where to look."""

import logging
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.utils.timezone import now

from adminui.audit import actor, log, sql
from adminui.audit.models import Subject
from adminui.audit.text import storable
from adminui.operations import queues
from adminui.operations.events import OperationEvent
from adminui.operations.job import LEASE, Job, LeaseLost
from adminui.operations.kinds import KINDS, Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.reasons import Refused, general

logger = logging.getLogger(__name__)
State = Operation.State

RESEND_AFTER = timedelta(seconds=3)
MOST_INTERRUPTIONS = 20
"""A step that takes its worker down every time must not do so for ever."""
END_AGAIN_AFTER = timedelta(minutes=1)


def start(
    kind: Kind, subject: Subject, *, exclusive: str | None = None, stepwise: bool = False, **data: Any
) -> Operation:
    """Call this in the transaction that records why. `data` must be JSON."""
    who = actor.current()
    operation = Operation(
        kind=kind.name,
        exclusive=exclusive,
        stepwise=stepwise,
        data=data,
        due_at=now() + RESEND_AFTER,
        actor=who.name,
        request_id=who.request_id,
        **Operation.about(subject),
    )
    if not sql.insert(operation, on_conflict="DO NOTHING"):
        raise Refused(general.OPERATION_IN_PROGRESS)
    _nudge(operation.pk, kind.name)
    return operation


def of(subject: Subject) -> QuerySet[Operation]:
    return Operation.objects.filter(subject_id=str(subject.id)).order_by("id")


def first_of(subject: Subject, kind: Kind) -> Operation | None:
    return next(iter(sql.find(Operation, subject_id=str(subject.id), kind=kind.name)), None)


def wake(operations: QuerySet[Operation]) -> None:
    """What they wait for may have happened. One that is mid-step looks again before it waits."""
    unfinished = operations.filter(ended_at=None)
    unfinished.update(woken=True)
    for operation_id, kind in unfinished.values_list("pk", "kind"):
        _nudge(operation_id, kind)


def press(operation: Operation, *, step: str | None) -> None:
    """Let a paused operation run the named step, or with None all that remain. A second press does nothing."""
    with log.change():
        paused = Operation.objects.select_for_update().filter(pk=operation.pk, stepwise=True, ended_at=None).first()
        upcoming = paused and KINDS[paused.kind].next_step(paused)
        if not paused or not upcoming or step not in (None, upcoming.name) or step == paused.pressed:
            return
        row = Operation.objects.filter(pk=paused.pk)
        row.update(stepwise=step is not None, pressed=upcoming.name, updated_at=now())
        row.filter(state=State.PAUSED).update(state=State.QUEUED, deadline=None, due_at=now() + RESEND_AFTER)
        log.record(OperationEvent.STEP_PRESSED, paused.subject, operation=paused.kind, step=step or "all remaining")
        wake(row)


def cancel(operations: QuerySet[Operation], why: Refused) -> int:
    """Needs no worker: one that is mid-step finds its lease gone at its next write. Returns how many it ended."""
    with log.change():
        unfinished = list(operations.filter(ended_at=None).select_for_update())
        for operation in unfinished:
            _end(operation, State.CANCELLED, why)
    return len(unfinished)


def sweep() -> None:
    """Void the leases that lapsed, and nudge whatever is due."""
    due = Operation.objects.filter(due_at__lte=now())
    if found := list(due.values_list("pk", "kind")[:500]):
        due = due.filter(pk__in=[operation_id for operation_id, _ in found])
        interrupted = Operation.because(Refused(general.INTERRUPTED))
        due.filter(state=State.RUNNING).update(state=State.QUEUED, lease=None, **interrupted)
        due.update(due_at=now() + RESEND_AFTER)
        for operation_id, kind in found:
            _nudge(operation_id, kind)


def void_leases() -> None:
    """At start-up of the only process, no lease can be live."""
    Operation.objects.filter(due_at__isnull=False, state=State.RUNNING).update(due_at=now())


def run(operation_id: str) -> None:
    """Only one delivery of a message wins the lease; it runs consecutive steps until one waits or the list ends."""
    lease = uuid4()
    free = {"id": operation_id, "state": (State.QUEUED, State.WAITING, State.PAUSED)}
    if not sql.update(Operation, free, state=State.RUNNING, lease=lease, due_at=now() + LEASE, woken=False):
        return
    operation = sql.by_id(Operation, operation_id)
    if operation is None or operation.lease != lease:
        return
    with actor.acting_as(actor.Actor(operation.actor, operation.request_id)), Job(operation) as job:
        try:
            _run_steps(job, KINDS[operation.kind])
        except LeaseLost:
            logger.info("Operation %s was cancelled or taken over", operation_id)


_RUN = queues.task(run)


def _nudge(operation_id: UUID, kind: str) -> None:
    queues.nudge(_RUN, operation_id, KINDS[kind].queue)


def _run_steps(job: Job, kind: Kind) -> None:
    operation, refusal = job.operation, None
    try:
        while step := kind.next_step(operation):
            if operation.stepwise and operation.pressed != step.name:
                pause = Wait(Refused(general.OPERATION_ABANDONED), retry_in=60, patience=kind.patience)
                return _park(job, State.PAUSED, pause)
            try:
                _run_step(job, step)
            except Wait as wait:
                return _park(job, State.WAITING, wait)
    except Refused as refused:
        refusal = refused
    except Exception as error:
        refusal = _unexpected(operation, error)
    return _finish(job, refusal)


def _unexpected(operation: Operation, error: Exception) -> Refused:
    if isinstance(error, LeaseLost | InterfaceError | OperationalError):
        raise error  # without the database there is nothing to record; the lease lapses and the step runs again
    logger.exception("Operation %s failed", operation.pk)
    return Refused(general.INTERNAL_ERROR, f"The request id is {operation.request_id}.")


def _finish(job: Job, refusal: Refused | None) -> None:
    try:
        with log.change():
            job.save()
            _end(job.operation, State.REFUSED if refusal else State.DONE, refusal)
    except Exception as error:  # ending without `on_end` would strand the subject, so it waits and says why
        why = Operation.because(_unexpected(job.operation, error))
        job.row.update(state=State.WAITING, lease=None, due_at=now() + END_AGAIN_AFTER, updated_at=now(), **why)


def _run_step(job: Job, step: Step) -> None:
    operation = job.operation
    if step.name not in operation.progress:
        # One write says that the last step ended and that this one began.
        operation.progress[step.name] = {"started": now().isoformat()}
        operation.deadline = None
        job.save(deadline=None, **Operation.because(None))
    elif operation.reason_code == general.INTERRUPTED.code:
        seen = operation.progress[step.name]
        seen["interruptions"] = seen.get("interruptions", 0) + 1
        if seen["interruptions"] >= MOST_INTERRUPTIONS:
            raise Refused(general.ALWAYS_INTERRUPTED)
        job.save()
    result = step.run(job)
    operation.progress[step.name] |= {"ended": now().isoformat(), "result": storable(result)}
    operation.deadline = None


def _park(job: Job, state: State, wait: Wait) -> None:
    operation = job.operation
    deadline = operation.deadline or now() + wait.patience
    if now() >= deadline:
        raise wait.timeout
    with log.change():
        job.save(
            deadline=deadline,
            due_at=min(now() + timedelta(seconds=wait.retry_in), deadline),
            **Operation.because(wait.why if state == State.WAITING else None),
        )
        if job.row.filter(woken=True).update(state=State.QUEUED, lease=None, due_at=now() + RESEND_AFTER):
            _nudge(operation.pk, operation.kind)
        else:
            job.row.update(state=state, lease=None)


def _end(operation: Operation, state: State, refusal: Refused | None) -> None:
    ending = {"state": state, "ended_at": now(), "updated_at": now(), **Operation.because(refusal)}
    ending |= dict.fromkeys(["lease", "due_at", "deadline", "exclusive"])
    sql.update_row(operation, **ending)
    vars(operation).update(ending)
    KINDS[operation.kind].on_end(operation)
