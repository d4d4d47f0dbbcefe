"""What every identity step shares: waiting, and writing to Turnkey at most once."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.db.models import Q
from django.utils.timezone import now

from adminui.audit.models import Subject
from adminui.clients.turnkey.writes import Write
from adminui.identity.drift import approvals, readback
from adminui.identity.drift.fence import Fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Agent, Submission
from adminui.identity.remote import session, submissions
from adminui.operations import duties
from adminui.operations.duties import DutyKind
from adminui.operations.job import Job
from adminui.operations.kinds import Step, Wait
from adminui.operations.models import Duty, Operation
from adminui.reasons import Reason, Refused, general, turnkey
from adminui.reasons import identity as reasons

DAY = timedelta(days=1)
OUTAGE_PATIENCE = timedelta(minutes=15)
_VOTES = (reasons.AWAITING_VOTES, reasons.CREATION_PENDING)


def step(title: str, *, outage_patience: timedelta | None = None) -> Callable[[Callable[[Job], str]], Step]:
    """A step that waits out votes and outages. An operation that has done nothing yet reports an outage at once."""

    def define(run: Callable[[Job], str]) -> Step:
        @wraps(run)
        def patiently(job: Job) -> str:
            try:
                result = run(job)
            except Refused as refusal:
                if refusal.reason in _VOTES:
                    raise wait(job, refusal, retry_in=5, timeout=turnkey.ACTIVITY_PENDING) from None
                begun = outage_patience or len(job.operation.progress) > 1 or "writing" in job.data
                if refusal.reason is turnkey.RATE_LIMITED or (begun and refusal.reason in turnkey.TRANSIENT):
                    raise wait(job, refusal, retry_in=5, patience=outage_patience or OUTAGE_PATIENCE) from None
                raise
            if key := job.data.pop("writing", None):  # the step looked, and found its pending write completed
                with job.write():
                    _owe_withdrawal(key, job.subject)
            return result

        return Step(title, patiently)

    return define


def wait(
    job: Job, why: Refused, *, retry_in: float = 60, patience: timedelta = DAY, timeout: Reason | None = None
) -> Wait:
    if job.operation.reason_code != why.reason.code:
        job.operation.deadline = None  # a day's wait for votes must not inherit the deadline of a short outage
    return Wait(why, retry_in=retry_in, patience=patience, timeout=timeout)


def agent_of(job: Job) -> Agent:
    return Agent.objects.get(pk=job.operation.subject_id)


def fence_of(job: Job) -> Fence:
    return Fence(job.data["tag_id"], job.data["deny_id"])


def read_now() -> Directory:
    readback.since(now())
    return Directory.load()


def write(job: Job, change: Write, *, urgent: bool = False) -> dict[str, Any]:
    """The result's fields. A step that runs again gets the same result, and sends nothing."""
    key = submissions.key_of(change)
    written: dict[str, dict[str, Any]] = job.data.setdefault("written", {})
    if key not in written:
        with job.write():
            if job.data.get("writing", key) != key:
                _owe_withdrawal(job.data["writing"], job.subject)
            job.data["writing"] = key
        with session.client(urgent=urgent) as client:
            try:
                activity = submissions.submit(client, change, job.subject, job.write)
            except Refused as refusal:
                if refusal.reason is reasons.AWAITING_VOTES:
                    approvals.evaluate(client)
                elif not Submission.objects.filter(pk=key).exists():
                    del job.data["writing"]
                raise
        with job.write():
            written[key] = activity.output
            del job.data["writing"]
            submissions.finish(key, job.subject, activity)
    return written[key]


def _withdraw(duty: Duty) -> None:
    if Operation.objects.filter(ended_at=None, data__writing=duty.target).exists():
        return  # another operation wants the same change, and sees it through
    with session.client() as client:
        if not submissions.withdraw(client, duty.target, duty.subject, Refused(general.CANCELLED)):
            return
    if duty.subject_kind in ("agent", "batch"):
        its_agents = Agent.objects.filter(Q(pk=duty.subject_id) | Q(batch_id=duty.subject_id))
        its_agents.filter(state=Agent.State.REFUSED).update(user_asked_for=False)


UNFINISHED_WRITE = DutyKind("turnkey_write", "Unfinished write at Turnkey", _withdraw)


def owe_withdrawal(operation: Operation) -> None:
    """For `on_end`: a write that still waits for votes must not complete after its operation has ended."""
    if key := operation.data.get("writing"):
        _owe_withdrawal(key, operation.subject)


def _owe_withdrawal(key: str, subject: Subject) -> None:
    if Submission.objects.filter(pk=key).exists():
        duties.call_in(Duty.objects.filter(pk=duties.owe(UNFINISHED_WRITE, key, subject).pk))
