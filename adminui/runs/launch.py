"""The steps of a launch."""

import dataclasses
import json
from datetime import timedelta

from django.conf import settings
from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.audit.chain import canonical
from adminui.capabilities import access, snapshots
from adminui.capabilities.models import Provider, Repository
from adminui.identity import gate
from adminui.identity.models import Agent
from adminui.operations import duties
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.reasons import pod as pod_reasons
from adminui.reasons import runs as reasons
from adminui.runs import claims, credentials, delivery, pools, receipts, release, turns
from adminui.runs.events import RunEvent
from adminui.runs.models import Run, Turn
from adminui.runs.release import run_of
from adminui.runs.work import publishing  # noqa: F401 (a worker must know its operations)


def sources(provider_name: str, repository_name: str) -> list[Provider | Repository]:
    provider = access.provider_named(provider_name)
    return [provider, access.repository_named(repository_name)] if repository_name else [provider]


def prepare(job: Job) -> str:
    run = run_of(job)
    clearance = json.loads(canonical(dataclasses.asdict(gate.require(run.agent_id))))
    with job.write():
        agent = sql.get(Agent, run.agent_id)
        log.record(RunEvent.CLEARED, run.subject, **clearance)
        captured = [
            snapshots.capture(run.subject, agent, source, deadline=run.deadline)
            for source in sources(run.provider_name, run.repository_name)
        ]
        references = {snapshot.purpose: str(snapshot.pk) for snapshot in captured}
        network = captured[-1].grant.allow_network  # the repository's grant, if there is one
        sql.update_row(run, clearance=clearance, snapshots=references, network=network)
        credentials.owe(run.subject)
    with job.write():  # once the duty has committed
        credentials.mint(run.pk)
    return "The agent is accepted and fenced, and each capability is granted."


def claim(job: Job) -> str:
    run = run_of(job)
    first_try = not run.claim
    if first_try:
        if not job.data.get("replaced"):
            _wait_for_room(run)
        run.claim = claims.name_for(run, replacement=bool(job.data.get("replaced")))
        with job.write():
            claims.owe(run.claim, run.pool, run.subject)
            sql.update_row(run, claim=run.claim)
            log.record(RunEvent.CLAIMED, run.subject, pool=run.pool, claim=run.claim)
    claims.take(run, first_try=first_try)
    return f"From the pool `{run.pool}`."


def _wait_for_room(run: Run) -> None:
    """Ids are ordered by time, so counting the older runs admits them in order with no lock."""
    [(older,)] = sql.rows("SELECT COUNT(*) FROM runs_run WHERE ended_at IS NULL AND id < %s", run.pk)
    ahead = older - settings.MAX_LIVE_RUNS
    if ahead >= 0:
        place = Refused(reasons.NO_CAPACITY, f"This run is number {ahead + 1} in the queue.")
        raise Wait(place, retry_in=3, patience=timedelta(hours=1))


def resolve(job: Job) -> str:
    run = run_of(job)
    pod = pools.named(run.pool).resolve(run.claim)
    with job.write():
        if sql.update_row(run, {"pod_uid": ""}, pod_name=pod.name, pod_uid=pod.uid, cold_start=pod.cold):
            log.record(RunEvent.POD_PINNED, run.subject, pod=pod.name, pod_uid=pod.uid, cold_start=pod.cold)
    return f"`{pod.name}`, {'a cold start: the pool had no warm pod' if pod.cold else 'already warm'}."


def check_standby(job: Job) -> str:
    pod = claims.connect(run_of(job))
    try:
        state = pod.health()
    except Refused as refusal:
        if refusal.reason in (pod_reasons.POD_UNREACHABLE, pod_reasons.POD_NO_REPLY):
            raise Wait(refusal, retry_in=0.5, patience=timedelta(seconds=90)) from None
        raise
    if state != "standby":
        raise Refused(reasons.POD_NOT_IN_STANDBY)
    job.data["endpoint"] = pod.url
    return "It holds nothing yet."


def configure(job: Job) -> str:
    run = run_of(job)
    if job.data.get("replaced") and not run.configure_sent:
        run = _take_replacement(job, run)
    if delivery.deliver(job, run):
        count = len(receipts.of_pod(run))
        return f"{count} credentials delivered once" + (", to a replacement pod." if job.data.get("replaced") else ".")
    if job.data.get("replaced"):
        raise Refused(pod_reasons.CONFIGURE_REPLY_LOST)
    with job.write():
        job.data["replaced"] = run.claim
        sql.update_row(run, claim="", pod_name="", pod_uid="", configure_sent=False)
        log.record(RunEvent.POD_REPLACED, run.subject, Refused(pod_reasons.CONFIGURE_REPLY_LOST), pod_uid=run.pod_uid)
    return configure(job)


def _take_replacement(job: Job, run: Run) -> Run:
    """The doubtful pod may hold the credentials, so it must be gone before another is given them."""
    if duties.settle(duties.of(run.subject).filter(kind=claims.POD.name, target=job.data["replaced"])):
        raise Wait(Refused(reasons.POD_BEING_REPLACED), retry_in=1, patience=timedelta(minutes=10))
    for step in (claim, resolve, check_standby):
        step(job)
    return run_of(job)


def register(job: Job) -> str:
    run = run_of(job)
    endpoint = job.data["endpoint"]
    with job.write():
        sql.update_row(run, endpoint=endpoint)
    return f"`{endpoint}`" + (f", working in `{run.working_directory}`." if run.working_directory else ".")


def _launch_ended(operation: Operation) -> None:
    run = run_of(operation)
    if operation.refusal:
        release.end(run, Run.State.REFUSED, operation.refusal)
        return
    sql.update_row(run, launched_at=now())
    log.record(RunEvent.LAUNCHED, run.subject, endpoint=run.endpoint)
    turns.start(run, sql.find(Turn, run=run.pk)[0])


LAUNCH = Kind(
    "launch",
    "Launch",
    [
        Step("Pass the gate", prepare),
        Step("Claim a pod", claim),
        Step("Pin the pod", resolve),
        Step("Check that it is in standby", check_standby),
        Step("Deliver the credentials", configure),
        Step("Register the endpoint", register),
    ],
    on_end=_launch_ended,
    patience=timedelta(minutes=30),
)
