"""An operator's own push and pull request, between turns."""

from adminui.audit import log
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.reasons import workspace as reasons
from adminui.runs import permits
from adminui.runs.events import RunEvent
from adminui.runs.models import Run
from adminui.runs.release import run_of
from adminui.runs.work import changes, pod
from agenthost.wire.work import Publication


def start(run: Run, *, pull_request: bool) -> None:
    if run.workspace != Run.Workspace.WRITABLE:
        raise Refused(reasons.NO_WRITABLE_REPOSITORY)
    with log.change():
        pod.hold(run, Run.State.READY)
        log.record(RunEvent.PULL_REQUESTED if pull_request else RunEvent.PUSH_REQUESTED, run.subject)
        engine.start(PULL_REQUEST if pull_request else PUSH, run.subject, exclusive=_exclusive(run))


def under_way(run: Run) -> bool:
    return Operation.objects.filter(exclusive=_exclusive(run)).exists()


def _exclusive(run: Run) -> str:
    return f"publish:{run.pk}"


def _words(run: Run) -> Publication:
    return Publication(title=run.title, body=f"Made by the agent {run.agent_name} in Warmgate's run {run.pk}.")


def push_branch(job: Job) -> str:
    run = run_of(job)
    permits.require(run)
    changes.save(job, run, pod.work_client(run).push(_words(run)))
    return "The run's branch holds its changes."


def open_pull_request(job: Job) -> str:
    run = run_of(job)
    report = pod.work_client(run).open_pull_request(_words(run))
    changes.save(job, run, report)
    return f"Pull request #{report.pull_number} is open."


def _ended(operation: Operation) -> None:
    if operation.state == Operation.State.REFUSED and operation.refusal:
        run = run_of(operation)
        changes.note_failure(run, operation.refusal)
        log.record(RunEvent.NOT_PUBLISHED, run.subject, operation.refusal)


_PUSH = Step("Push the run's branch", push_branch)
PUSH = Kind("push", "Push", [_PUSH], on_end=_ended)
PULL_REQUEST = Kind("pull_request", "Pull request", [_PUSH, Step("Open it", open_pull_request)], on_end=_ended)
