"""How a package defines an operation: a linear list of named steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from adminui.operations.job import Job
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Reason, Refused

KINDS: dict[str, "Kind"] = {}


@dataclass(frozen=True)
class Step:
    """`run` returns one sentence for the timeline, or raises `Wait` or `Refused`.

    A step runs again after a wait or a crash, so it looks before it acts.
    """

    title: str
    run: Callable[[Job], str]

    @property
    def name(self) -> str:
        return self.run.__name__


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    steps: Sequence[Step]
    on_end: Callable[[Operation], None] = lambda operation: None
    """Called in the transaction that ends the operation, however it ends."""
    queue: Queue = Queue.DEFAULT
    patience: timedelta = timedelta(hours=1)
    """How long a stepwise operation waits for its next press."""

    def __post_init__(self) -> None:
        KINDS[self.name] = self

    def next_step(self, operation: Operation) -> Step | None:
        return next((step for step in self.steps if "result" not in operation.progress.get(step.name, {})), None)


class Wait(Exception):
    """Give the thread back. The step runs again after `retry_in` seconds, or as soon as the operation is woken.

    Once it has waited for `patience`, the operation is refused with `timeout`, or else with the reason it waited for.
    """

    def __init__(self, why: Refused, *, retry_in: float, patience: timedelta, timeout: Reason | None = None) -> None:
        self.why = why
        self.retry_in = retry_in
        self.patience = patience
        self.timeout = Refused(timeout, why.detail) if timeout else why
