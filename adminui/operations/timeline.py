"""An operation's steps, as a page or the API shows them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils.timezone import now

from adminui.audit import sql
from adminui.audit.models import Subject
from adminui.operations import pulse
from adminui.operations.kinds import KINDS
from adminui.operations.models import Operation
from adminui.reasons import Refused, general

PATIENCE = timedelta(seconds=3)
_LAST_MOVED = """
    SELECT MAX(updated_at), COUNT(*) FILTER (WHERE state IN ('queued', 'running') AND updated_at < %s)
    FROM operations_operation WHERE subject_id = %s"""


@dataclass(frozen=True)
class StepView:
    name: str
    title: str
    state: str
    """`done`, `pending`, `skipped`, or for the current step the operation's own state."""
    result: str = ""
    duration: timedelta | None = None
    refusal: Refused | None = None


def steps(operation: Operation) -> list[StepView]:
    kind = KINDS[operation.kind]
    current = kind.next_step(operation)
    refusal = Refused(general.NO_WORKER) if lacks_worker(operation) else operation.refusal
    views = []
    for step in kind.steps:
        seen = operation.progress.get(step.name, {})
        if "result" in seen:
            took = datetime.fromisoformat(seen["ended"]) - datetime.fromisoformat(seen["started"])
            views.append(StepView(step.name, step.title, "done", seen["result"], took))
        elif step is current:
            views.append(StepView(step.name, step.title, operation.state, refusal=refusal))
        else:
            views.append(StepView(step.name, step.title, "skipped" if operation.ended_at else "pending"))
    return views


def unattended() -> Q:
    """Operations that a worker should have moved by now."""
    idle = Q(state__in=[Operation.State.QUEUED, Operation.State.RUNNING], updated_at__lt=now() - PATIENCE)
    return Q(due_at__isnull=False) & idle


def lacks_worker(operation: Operation) -> bool:
    idle = (
        operation.state in (Operation.State.QUEUED, Operation.State.RUNNING) and operation.updated_at < now() - PATIENCE
    )
    return idle and not pulse.has_worker(KINDS[operation.kind].queue)


def last_moved(subject: Subject) -> object:
    """For a live page to poll on. While work stands still it changes every few seconds, in case no worker is left."""
    [(at, idle)] = sql.rows(_LAST_MOVED, now() - PATIENCE, str(subject.id))
    return at, idle and now().timestamp() // PATIENCE.total_seconds()
