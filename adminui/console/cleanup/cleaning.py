"""Cleaning chosen items. Each is looked at again just before it is touched."""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from adminui.audit import actor, log
from adminui.audit.models import Subject
from adminui.console.cleanup import items
from adminui.console.events import ConsoleEvent
from adminui.identity.models import Agent
from adminui.operations import duties, engine
from adminui.operations.events import OperationEvent
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.operations.models import Duty, Operation, new_id
from adminui.reasons import Refused, general, upkeep
from adminui.runs.models import Run

REAP_ENROLMENTS_AFTER = timedelta(days=7)
REMOVED, GONE, LEFT, OUTSTANDING = "removed", "gone", "left", "outstanding"
LABELS = {"": "Waiting", REMOVED: "Removed", GONE: "Already gone", LEFT: "Left alone", OUTSTANDING: "Outstanding"}


def start(keys: Iterable[str]) -> Operation:
    """Only a key that names nothing on record is reported gone at once. A worker looks at the rest."""
    wanted = list(dict.fromkeys(keys))
    if not wanted:
        raise Refused(upkeep.NOTHING_CHOSEN)
    found = {item.key: item for item in items.chosen(wanted)}
    rows = [_row(key, found.get(key)) for key in wanted]
    subject = Subject("cleanup_report", new_id(), "Cleanup")
    with log.change():
        log.record(ConsoleEvent.CLEANUP_STARTED, subject, items=len(rows))
        return engine.start(CLEANUP, subject, rows=rows)


def _row(key: str, item: items.Item | None) -> dict[str, str]:
    row = {"key": key, "what": item.what if item else "An item that is no longer listed"}
    subject = item.subject if item else items.subject_of(key)
    if subject is None:
        return row | dict.fromkeys(["kind", "id", "name"], "") | {"result": GONE}
    return row | {"kind": subject.kind, "id": str(subject.id), "name": subject.name, "result": ""}


def clean(job: Job) -> str:
    for row in job.data["rows"]:
        if not row["result"] and "once_confirmed" not in row:
            _begin(job, row)
    for row in job.data["rows"]:
        if not row["result"]:
            _confirm(job, row)
    return f"{len(job.data['rows'])} looked at."


def _begin(job: Job, row: dict[str, str]) -> None:
    """An item that has left the list may only have become a duty, so it too is confirmed."""
    try:
        if item := items.find(row["key"]):
            item.begin()
    except Refused as refusal:
        return _report(job, row, OUTSTANDING, refusal)
    row["once_confirmed"] = REMOVED if item else GONE
    return job.save()


def _confirm(job: Job, row: dict[str, str]) -> None:
    kind, _, target = row["key"].partition(":")
    due = Duty.objects.filter(state=Duty.State.DUE)
    if kind == "duty":
        duty = Duty.objects.filter(pk=target)
        if duty.filter(state=Duty.State.HELD).exists():
            return _report(job, row, LEFT)
        given_up = duty.filter(state=Duty.State.ABANDONED)
        trouble = duties.settle(due.filter(pk=target)) or [each.refusal for each in given_up if each.refusal]
    elif _in_use(row):
        return _report(job, row, LEFT)
    else:
        trouble = _trouble_of_own_work(row) or duties.settle(due.filter(subject_id=row["id"]))
    return _report(job, row, OUTSTANDING, trouble[0]) if trouble else _report(job, row, row["once_confirmed"])


def _trouble_of_own_work(row: dict[str, str]) -> list[Refused]:
    """A release or a revocation confirms its removal itself, so wait for it while it is getting on."""
    latest = Operation.objects.filter(subject_id=row["id"]).order_by("pk").last()
    if latest and not latest.ended_at and not latest.refusal:
        raise Wait(Refused(general.OPERATION_IN_PROGRESS), retry_in=0.3, patience=timedelta(minutes=10))
    counts = latest and (not latest.ended_at or row["kind"] == "agent")
    return [latest.refusal] if latest and counts and latest.refusal else []


def _in_use(row: dict[str, str]) -> bool:
    if row["kind"] == "agent":
        return Agent.objects.filter(pk=row["id"]).exclude(state__in=Agent.ENDED).exists()
    return Run.objects.filter(pk=row["id"], state__in=Run.LIVE).exists()


def _report(job: Job, row: dict[str, str], result: str, refusal: Refused | None = None) -> None:
    with job.write():
        row |= {"result": result, "note": refusal.message if refusal else ""}
        log.record(ConsoleEvent.CLEANUP_ITEM, job.subject, refusal, item=row["key"], result=result)


CLEANUP = Kind("cleanup", "Cleanup", [Step("Clean each item", clean)])


def give_up(duty_id: UUID) -> None:
    """Close a duty whose removal cannot be confirmed. The actor's note is the recorded reason."""
    if not actor.current().note:
        raise Refused(upkeep.NOTE_NEEDED)
    duty = Duty.objects.filter(pk=duty_id, state=Duty.State.DUE).exclude(reason_code="").first()
    if duty is None:
        raise Refused(upkeep.DUTY_NOT_FAILING)
    duties.close(duty, Duty.State.ABANDONED, OperationEvent.DUTY_ABANDONED, duty.refusal)


def reap_enrolments() -> None:
    if keys := [item.key for item in items.abandoned_enrolments(quiet_for=REAP_ENROLMENTS_AFTER)]:
        start(keys)
