"""Starting, probing and stopping a run's preview. These calls carry the preview credential, never the turn token."""

from datetime import timedelta

from django.utils.timezone import now
from pydantic import ValidationError

from adminui.audit import log, sql
from adminui.audit.text import storable
from adminui.clients.podwork import Findings
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.reasons import pod as pod_reasons
from adminui.reasons import workspace as reasons
from adminui.runs import credentials, permits
from adminui.runs.events import RunEvent
from adminui.runs.models import Run
from adminui.runs.work import pod
from adminui.runs.work.models import Preview
from agenthost.wire.work import LONGEST_COMMAND, PreviewCheck, PreviewObserve, PreviewStart

State = Preview.State


def of(run: Run) -> Preview | None:
    return next(iter(sql.find(Preview, run=run.pk)), None)


def start(run: Run, *, command: str, path: str = "/") -> None:
    command, path = storable(command).replace("\r\n", "\n").strip(), "/" + path.strip().removeprefix("/")
    try:
        PreviewStart(command=command, cwd="."), PreviewObserve(health_path=path)
    except ValidationError:
        limits = f"A preview needs a command of up to {LONGEST_COMMAND:,} characters, and a path with no spaces."
        raise Refused(general.INVALID_INPUT, limits) from None
    if run.workspace == Run.Workspace.NONE:
        raise Refused(reasons.PREVIEW_FORBIDDEN)
    with log.change():
        pod.hold(run, *Run.CONFIGURED)
        if (earlier := of(run)) and earlier.is_live:
            raise Refused(reasons.PREVIEW_RUNNING)
        Preview(run=run, command=command, path=path).save()
        log.record(RunEvent.PREVIEW_REQUESTED, run.subject)
        engine.start(START, run.subject, exclusive=_exclusive(run))


def probe(run: Run) -> None:
    with log.change():
        _running(run)
        engine.start(PROBE, run.subject, exclusive=_exclusive(run))


def stop(run: Run) -> None:
    with log.change():
        earlier = Operation.objects.filter(exclusive=_exclusive(run))
        list(earlier.select_for_update())  # a worker locks its operation and then the run: keep to that order
        preview = _running(run)
        engine.cancel(earlier, Refused(general.CANCELLED))
        preview.row.update(state=State.STOPPING)
        log.record(RunEvent.PREVIEW_STOPPING, run.subject)
        engine.start(STOP, run.subject, exclusive=_exclusive(run))


def end_with_pod(run: Run) -> None:
    Preview.objects.filter(run=run, state__in=Preview.LIVE).update(state=State.STOPPED, healthy=False)


def _running(run: Run) -> Preview:
    preview = of(pod.hold(run, *Run.CONFIGURED))
    if not (preview and preview.is_live and preview.session):
        raise Refused(reasons.PREVIEW_GONE)
    return preview


def _exclusive(run: Run) -> str:
    return f"preview:{run.pk}"


def _preview_of(work: Job | Operation) -> Preview:
    return Preview.objects.select_related("run").get(run__pk=str(work.subject.id))


def start_process(job: Job) -> str:
    preview = _preview_of(job)
    run = preview.run
    if not preview.session:
        if job.data.get("sent"):  # the command may be running, and must not run twice
            raise Refused(pod_reasons.POD_NO_REPLY)
        permits.require(run)
        client = pod.preview_client(run)
        with job.write():
            job.data["sent"] = True
        asked = PreviewStart(command=preview.command, cwd=run.working_directory or ".", run_id=str(run.pk))
        session = credentials.scrubber(run.pk).text(client.start(asked))
        with job.write():
            preview.row.update(session=session)
    return "It runs in a sandbox of its own."


def await_port(job: Job) -> str:
    if not (port := _look(job).port):
        raise Wait(Refused(reasons.PREVIEW_NO_PORT), retry_in=1, patience=timedelta(minutes=1))
    return f"It listens on port {port}."


def probe_process(job: Job) -> str:
    if not (found := _look(job)).port:
        raise Refused(reasons.PREVIEW_NO_PORT)
    return "It is healthy." if found.healthy else "It is not healthy."


def _look(job: Job) -> Findings:
    preview = _preview_of(job)
    client = pod.preview_client(preview.run)
    if preview.port:
        found = client.check(preview.session, PreviewCheck(port=preview.port, path=preview.path))
    else:
        found = client.observe(preview.session, PreviewObserve(timeout_seconds=2, health_path=preview.path))
    seen = found.model_dump(include={"port", "healthy", "status_code"})
    seen["log"] = credentials.scrubber(preview.run_id).text(found.log)[-10_000:]
    with job.write():
        preview.row.update(probed_at=now(), **seen)
    if not found.running:
        raise Refused(reasons.PREVIEW_GONE)
    return found


def stop_process(job: Job) -> str:
    preview = _preview_of(job)
    pod.preview_client(preview.run).stop(preview.session)
    return "It has stopped."


def _ended(operation: Operation) -> None:
    if operation.state == Operation.State.CANCELLED:
        return
    preview, refusal = _preview_of(operation), operation.refusal
    gone = not preview.session or (refusal is not None and refusal.reason is reasons.PREVIEW_GONE)
    if operation.kind == STOP.name and (gone or not refusal):
        state, refusal = State.STOPPED, None
    else:
        state = State.FAILED if gone else State.RUNNING
    preview.row.update(state=state, healthy=preview.healthy and not refusal and state == State.RUNNING)
    preview.row.update(**Preview.because(refusal))
    if state != preview.state:
        log.record(RunEvent.PREVIEW_CHANGED, preview.run.subject, refusal, state=state.value, port=preview.port)


START = Kind(
    "preview_start", "Preview", [Step("Start it", start_process), Step("Find its port", await_port)], on_end=_ended
)
PROBE = Kind("preview_probe", "Preview probe", [Step("Probe it", probe_process)], on_end=_ended)
STOP = Kind("preview_stop", "Preview stop", [Step("Stop it", stop_process)], on_end=_ended)
