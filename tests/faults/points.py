"""The places where a worker can be hurt, and what can be done to it there."""

from dataclasses import dataclass
from enum import StrEnum


class Moment(StrEnum):
    MESSAGE = "message"
    START = "start of step"
    BEFORE_CALL = "before call"
    AFTER_CALL = "after call"
    BEFORE_COMMIT = "before commit"
    AFTER_COMMIT = "after commit"


class Fault(StrEnum):
    KILL = "SIGKILL"
    LOSE_MESSAGE = "message lost"
    TWICE = "message delivered twice"
    LOSE_REPLY = "reply lost"
    UNREACHABLE = "service unreachable"
    ROLLBACK = "commit fails"
    PAUSE = "paused until another worker has done the work"
    OVERLAP = "paused, and woken while another worker does the work"
    SLEEP = "paused until everything has ended"


PAUSES = (Fault.PAUSE, Fault.OVERLAP, Fault.SLEEP)
OF_REMOTES = (Fault.LOSE_REPLY, Fault.UNREACHABLE)


@dataclass(frozen=True)
class Point:
    kind: str
    """An operation's kind, or else the name of the task or the request."""
    step: str
    moment: Moment
    what: str = ""
    """The service and the request, for a call."""
    site: tuple[str, ...] = ()
    """The product's frames, innermost last. A run of reads has those of the change before it, and so is one point."""
    changes: bool = True
    may_pause: bool = True
    """Not inside a transaction, where it would only hold locks until it woke."""

    @property
    def faults(self):
        is_repeated = bool(self.step) or "." in self.kind  # a request is nobody's to take over
        pauses = PAUSES if self.changes and self.may_pause and is_repeated else ()
        return {
            Moment.MESSAGE: (Fault.LOSE_MESSAGE, Fault.TWICE),
            Moment.START: (Fault.TWICE,),
            Moment.BEFORE_CALL: (Fault.KILL, Fault.UNREACHABLE, *pauses),
            Moment.AFTER_CALL: (Fault.KILL, Fault.LOSE_REPLY),
            Moment.BEFORE_COMMIT: (Fault.ROLLBACK, *pauses),
            Moment.AFTER_COMMIT: (Fault.KILL,),
        }[self.moment]

    @property
    def distinct_faults(self):
        """Without those that only chance can tell from another."""
        if self.moment == Moment.BEFORE_COMMIT and self.site[-1].startswith("operations/job.py") and self.may_pause:
            return (Fault.PAUSE,)  # its first statement checks the lease, so the rest all come to this
        return tuple(fault for fault in self.faults if fault != Fault.OVERLAP)

    def __str__(self):
        return f"{self.kind}.{self.step}: {self.moment} {self.what} [{' > '.join(self.site[-4:])}]"
