"""Ending a run. Whatever the cause, it is over only once its pod is confirmed gone."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.dispatch import receiver
from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.identity.models import Agent
from adminui.identity.signals import agent_stopped
from adminui.operations import duties, engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.reasons import runs as reasons
from adminui.runs import claims, credentials, pools
from adminui.runs.events import RunEvent
from adminui.runs.models import Run
from adminui.runs.work import changes, previews

_END_EVENTS: dict[str, RunEvent] = {
    Run.State.RELEASED: RunEvent.RELEASED,
    Run.State.REFUSED: RunEvent.REFUSED,
    Run.State.FAILED: RunEvent.FAILED,
}


def run_of(work: Job | Operation) -> Run:
    return sql.get(Run, work.subject.id)


def end(run: Run, outcome: Run.State = Run.State.RELEASED, why: Refused | None = None) -> None:
    """Stop the run's work at once, and start removing what it holds. Of several calls, the first one counts."""
    with log.change():
        work = engine.of(run.subject).filter(ended_at=None)
        list(work.select_for_update())  # a worker locks its operation and then the run: keep to that order
        ending = {"state": Run.State.RELEASING, "outcome": outcome, "idle_since": None, **Run.because(why)}
        if not sql.update_row(run, {"state": Run.LIVE}, **ending):
            return
        vars(run).update(vars(sql.get(Run, run.pk)))
        holds_something = duties.still_open(run.subject)
        if holds_something:
            log.record(RunEvent.ENDING, run.subject, why)
        engine.cancel(work, why or Refused(general.CANCELLED))
        if holds_something:
            engine.start(RELEASE, run.subject)
        else:
            _finish(run)


@receiver(agent_stopped)
def _end_runs_of(agent: Agent, refusal: Refused, **signal: Any) -> None:
    for run in Run.objects.filter(ended_at=None, agent_id=agent.pk).order_by("pk"):
        end(run, why=refusal)


def remove_pod(job: Job) -> str:
    run = run_of(job)
    if not job.data.get("called_in"):
        changes.save_before_release(job, run)
        if run.outcome != Run.State.RELEASED:
            _keep_log_tail(job, run)
    with job.write():
        # All of them, so that a pod which will not stop delays the removal of nothing else.
        duties.call_in(duties.of(run.subject))
        job.data["called_in"] = True
    if outstanding := duties.settle(duties.of(run.subject).filter(kind=claims.POD.name)):
        raise Wait(outstanding[0], retry_in=1, patience=timedelta(days=1))
    return f"`{run.pod_name}` is confirmed gone." if run.pod_name else "No pod is held."


def remove_credentials(job: Job) -> str:
    if outstanding := duties.settle(duties.of(job.subject)):
        return f"{len(outstanding)} still outstanding. Warmgate keeps trying until each is removed or has expired."
    return "Each one is confirmed removed."


def _keep_log_tail(job: Job, run: Run) -> None:
    with suppress(Refused):  # with nothing to scrub it by, it is not kept
        if tail := pools.named(run.pool).log_tail(run.claim):
            scrubbed = credentials.scrubber(run.pk).excerpt(tail)
            with job.write():
                run.row.update(log_tail=scrubbed)


def _released(operation: Operation) -> None:
    run = run_of(operation)
    duties.call_in(duties.of(run.subject))
    if operation.refusal:
        run.outcome = Run.State.FAILED
        vars(run).update(Run.because(operation.refusal))
    _finish(run)


def _finish(run: Run) -> None:
    run.state, run.ended_at = run.outcome, now()
    run.save(update_fields=["state", "ended_at", "reason_code", "reason_detail"])
    run.turns.filter(ended_at=None).update(state="cancelled", ended_at=now())  # a first turn that never had its pod
    previews.end_with_pod(run)
    log.record(_END_EVENTS[run.state], run.subject, run.refusal)
    queued = Operation.objects.filter(due_at__isnull=False, reason_code=reasons.NO_CAPACITY.code)
    engine.wake(Operation.objects.filter(pk__in=list(queued.order_by("pk").values_list("pk", flat=True)[:2])))


RELEASE = Kind(
    "release",
    "Release",
    [Step("Remove the pod", remove_pod), Step("Remove the credentials", remove_credentials)],
    on_end=_released,
)
