"""A run's hold on its pod, and the duty to give it up."""

from adminui.audit.models import Subject
from adminui.clients.agenthost import AgentHostClient
from adminui.operations import duties
from adminui.operations.events import OperationEvent
from adminui.operations.models import Duty
from adminui.runs import pools
from adminui.runs.models import Pod, Run
from adminui.runs.pools import ownership
from adminui.runs.pools.base import NothingClaimed


def _remove(duty: Duty) -> None:
    pools.named(duty.data["pool"]).release(duty.target)
    Pod.objects.filter(claim=duty.target).delete()


POD = duties.DutyKind("pod", "Pod", _remove)


def name_for(run: Run, *, replacement: bool) -> str:
    return ownership.claim_name(run.pk, replacement=replacement)


def owe(claim: str, pool: str, run: Subject) -> Duty:
    return duties.owe(POD, claim, run, pool=pool)


def take(run: Run, *, first_try: bool) -> None:
    try:
        pools.named(run.pool).claim(run.claim, run_id=run.pk, deadline=run.deadline)
    except NothingClaimed as refusal:
        if first_try:  # what turned the claim away would also keep its absence from ever being confirmed
            for duty in duties.of(run.subject).filter(kind=POD.name, target=run.claim):
                duties.close(duty, Duty.State.DONE, OperationEvent.DUTY_DONE, refusal)
        raise


def connect(run: Run) -> AgentHostClient:
    return pools.named(run.pool).connect(run.claim, run.pod_uid)
