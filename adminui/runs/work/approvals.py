"""Tool calls that wait for a person."""

import re
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils.timezone import now

from adminui.audit import actor, log, sql
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.reasons import pod as pod_reasons
from adminui.reasons import workspace as reasons
from adminui.runs import permits
from adminui.runs.events import RunEvent
from adminui.runs.models import Run
from adminui.runs.work import pod
from adminui.runs.work.models import ToolApproval

State = ToolApproval.State

UPSTREAM_SECONDS = 300
LONGEST_INTENTION = 20_000
_EVENTS = {
    State.APPROVED: RunEvent.TOOL_APPROVED,
    State.DENIED: RunEvent.TOOL_DENIED,
    State.EXPIRED: RunEvent.TOOL_TIMED_OUT,
    State.WITHDRAWN: RunEvent.TOOL_WITHDRAWN,
}


def waiting() -> QuerySet[ToolApproval]:
    return ToolApproval.objects.filter(state=State.WAITING).select_related("run")


def is_standing(run: Run, tool: str) -> bool:
    return run.approvals.filter(tool=tool, standing=True, state=State.APPROVED).exists()


def note_request(run: Run, said: dict[str, Any]) -> ToolApproval:
    """From a pod's scrubbed event. A stream that is replayed brings it again."""
    seconds, tool = said.get("timeoutSeconds"), str(said.get("toolName"))
    if not (isinstance(seconds, int | float) and 0 < seconds <= 3600):
        seconds = UPSTREAM_SECONDS
    intention = "\n".join(str(said[key]) for key in ("intention", "url", "message") if said.get(key))
    if len(intention) > LONGEST_INTENTION:
        intention = f"[Too long to show whole. Deny it unless you are sure.]\n{intention[:LONGEST_INTENTION]}"
    approval, created = run.approvals.get_or_create(
        request_id=str(said.get("requestId"))[:200],
        defaults={
            "tool": tool if re.fullmatch(r"[\w.-]{1,64}", tool) else "unknown",  # the name enters the audit log
            "intention": intention,
            "each_time": said.get("eachTime") is not False,
            "expires_at": now() + timedelta(seconds=seconds),
        },
    )
    if created:
        log.record(RunEvent.TOOL_WAITING, run.subject, tool=approval.tool)
    return approval


def decide(approval: ToolApproval, *, approve: bool, standing: bool = False) -> None:
    if standing and not approval.may_stand:
        raise Refused(reasons.APPROVAL_NOT_STANDING)
    with log.change():
        run = pod.hold(approval.run, *Run.State.values)
        in_time = run.state == Run.State.RUNNING and approval.expires_at > now()
        if not (in_time and _close(approval, State.APPROVED if approve else State.DENIED, standing=standing)):
            raise Refused(reasons.APPROVAL_CLOSED)
        engine.start(DECISION, run.subject, approval=str(approval.pk))


def time_out(approval: ToolApproval) -> None:
    """The pod has its own timer. It is told all the same, in case that one runs longer."""
    with actor.acting_as(actor.Actor()):
        if _close(approval, State.EXPIRED):
            engine.start(DECISION, approval.run.subject, approval=str(approval.pk))


def withdraw(run: Run) -> None:
    """Its turn is over, so nothing waits for an answer."""
    for approval in sql.find(ToolApproval, run=run.pk, state=State.WAITING):
        _close(approval, State.WITHDRAWN)


def _close(approval: ToolApproval, state: ToolApproval.State, *, standing: bool = False) -> bool:
    fields = {"state": state, "standing": standing, "decided_by": actor.current().name, "decided_at": now()}
    if not approval.row.filter(state=State.WAITING).update(**fields):
        return False
    log.record(RunEvent.TOOL_STANDING if standing else _EVENTS[state], approval.run.subject, tool=approval.tool)
    return True


def _approval_of(work: Job | Operation) -> ToolApproval:
    return ToolApproval.objects.select_related("run").get(pk=work.data["approval"])


def deliver_decision(job: Job) -> str:
    approval = _approval_of(job)
    run, approve = approval.run, approval.state == State.APPROVED
    if approve:
        try:
            permits.require(run)
        except Refused as refusal:
            approve = False
            with job.write():
                _overturn(approval, refusal)
    try:
        state = pod.work_client(run).decide(str(run.pk), approval.request_id, approve=approve)
    except Refused as refusal:
        if refusal.reason in (pod_reasons.POD_UNREACHABLE, pod_reasons.POD_NO_REPLY):
            raise Wait(refusal, retry_in=1, patience=timedelta(minutes=1)) from None
        raise
    if approve and state != "approved":
        raise Refused(reasons.APPROVAL_CLOSED)
    return "The pod has the decision."


def _decision_ended(operation: Operation) -> None:
    if operation.state == Operation.State.REFUSED and operation.refusal:
        _overturn(_approval_of(operation), operation.refusal)


def _overturn(approval: ToolApproval, why: Refused) -> None:
    if approval.row.filter(state=State.APPROVED).update(state=State.DENIED, **ToolApproval.because(why)):
        log.record(RunEvent.TOOL_OVERTURNED, approval.run.subject, why, tool=approval.tool)


DECISION = Kind("tool_decision", "Tool decision", [Step("Tell the pod", deliver_decision)], on_end=_decision_ended)
