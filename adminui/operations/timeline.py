"""An operation's steps, as a page or the API shows them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Max

from adminui.audit.models import Subject
from adminui.operations import engine
from adminui.operations.kinds import KINDS
from adminui.operations.models import Operation
from adminui.reasons import Refused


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
    views = []
    for step in kind.steps:
        seen = operation.progress.get(step.name, {})
        if "result" in seen:
            took = datetime.fromisoformat(seen["ended"]) - datetime.fromisoformat(seen["started"])
            views.append(StepView(step.name, step.title, "done", seen["result"], took))
        elif step is current:
            views.append(StepView(step.name, step.title, operation.state, refusal=operation.refusal))
        else:
            views.append(StepView(step.name, step.title, "skipped" if operation.ended_at else "pending"))
    return views


def last_moved(subject: Subject) -> datetime | None:
    """For a live page to poll on."""
    moved: datetime | None = engine.of(subject).aggregate(at=Max("updated_at"))["at"]
    return moved
