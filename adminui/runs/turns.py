"""Turns: one at a time, each sent at most once."""

from django.utils.timezone import now

from adminui.audit import actor, log, sql
from adminui.audit.text import storable
from adminui.capabilities.models import Provider, Snapshot
from adminui.clients.agenthost import AgentHostClient
from adminui.clients.turnstream import TurnLimits, TurnStream
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, general
from adminui.reasons import pod as pod_reasons
from adminui.reasons import runs as reasons
from adminui.runs import broker, claims, credentials, permits, release, transcript
from adminui.runs.events import RunEvent
from adminui.runs.models import Run, Turn
from adminui.runs.work import approvals
from adminui.runs.work.watcher import Watcher
from agenthost.wire.a2a import TurnRequest, TurnSetup

LONGEST_PROMPT = 100_000
_LIMITS = TurnLimits(heartbeat_seconds=transcript.SAVE_EVERY)
_PASSING_TROUBLE = {
    reason.code
    for reason in (
        pod_reasons.MODEL_RATE_LIMITED,
        pod_reasons.MODEL_REQUEST_REJECTED,
        pod_reasons.MODEL_STREAM_CUT,
        pod_reasons.MODEL_UNAVAILABLE,
        pod_reasons.MODEL_UNREACHABLE,
    )
}
"""The pod itself reported these and is idle again, so a conversation need not end over them."""


def clean(prompt: str) -> str:
    prompt = storable(prompt).replace("\r\n", "\n").strip()
    if not 0 < len(prompt) <= LONGEST_PROMPT:
        raise Refused(general.INVALID_INPUT, f"A prompt has 1 to {LONGEST_PROMPT:,} characters.")
    return prompt


def follow_up(run: Run, *, prompt: str, request_key: str | None = None) -> Turn:
    """The same key again returns the same turn."""
    prompt = clean(prompt)
    with log.change():
        run = run.row.select_for_update(no_key=True).get()
        if request_key and (earlier := run.turns.filter(request_key=request_key).first()):
            if earlier.prompt != prompt:
                raise Refused(reasons.KEY_REUSED)
            return earlier
        if run.state != Run.State.READY:
            raise Refused(reasons.RUN_NOT_READY if run.is_live else reasons.RUN_ENDED)
        turn = run.turns.create(
            number=run.turns.count() + 1, prompt=prompt, actor=actor.current().name, request_key=request_key
        )
        start(run, turn)
    return turn


def start(run: Run, turn: Turn) -> None:
    sql.update_row(run, state=Run.State.RUNNING, idle_since=None)
    log.record(RunEvent.TURN_REQUESTED, run.subject, turn=turn.number)
    engine.start(TURN, run.subject, turn=str(turn.pk))


def cancel(run: Run) -> None:
    """Stop what the run is doing now. The cancel itself needs neither a worker nor the pod."""
    with log.change():
        if engine.cancel(engine.of(run.subject).filter(kind=TURN.name), Refused(general.CANCELLED)):
            return
        if run.row.filter(state=Run.State.LAUNCHING).exists():
            release.end(run, why=Refused(general.CANCELLED))


def _turn_of(work: Job | Operation) -> Turn:
    turn = sql.get(Turn, work.data["turn"])
    turn.run = release.run_of(work)
    return turn


def send(job: Job) -> str:
    turn = _turn_of(job)
    run = turn.run
    if turn.state == Turn.State.QUEUED:
        permits.require(run)
    pod, scrubber = claims.connect(run), credentials.scrubber(run.pk)
    renewer = broker.Renewer(job, run, pod, scrubber)
    renewer.renew_if_due()
    stream = _open(job, turn, pod)
    job.on_lost = stream.abort
    recorder = transcript.Recorder(job, turn, scrubber)
    watcher = Watcher(job, run, scrubber)
    try:
        for event in stream:
            recorder.take(event)
            watcher.take(event)
            renewer.renew_if_due()
    finally:
        recorder.finish()
    return f"{recorder.input_tokens} tokens in, {recorder.output_tokens} out."


def _open(job: Job, turn: Turn, pod: AgentHostClient) -> TurnStream:
    run, token = turn.run, credentials.turn_token(turn.run_id)
    with job.write():
        won = sql.update_row(turn, {"state": Turn.State.QUEUED}, state=Turn.State.STREAMING, sent_at=now())
        if won:
            log.record(RunEvent.TURN_SENT, run.subject, turn=turn.number, pod_uid=run.pod_uid)
        else:
            turn.chunks.all().delete()
    if not won:
        # An earlier worker may have sent it. Ask for it again from the start, as the scrubber must see all of it.
        return pod.reattach(token, run_id=str(run.pk), message_id=turn.pk.hex, after=0, limits=_LIMITS)
    snapshot = sql.get(Snapshot, run.snapshots[Snapshot.Purpose.MODEL])
    setup = TurnSetup(
        run_id=str(run.pk),
        working_directory=run.working_directory,
        model_id=sql.get(Provider, snapshot.source_id).model,
        agent_name=run.agent_name,
        user_id=run.launched_by,
        is_revision=turn.number > 1,
        effective_permission_binding=permits.binding(run),
    )
    request = TurnRequest(run_id=str(run.pk), text=turn.prompt, setup=setup, message_id=turn.pk.hex)
    return pod.stream_turn(token, request, limits=_LIMITS)


def _turn_ended(operation: Operation) -> None:
    turn = _turn_of(operation)
    run, refusal, was_sent = turn.run, operation.refusal, turn.sent_at is not None
    if operation.state == Operation.State.CANCELLED:
        state = Turn.State.CANCELLED
    else:
        state = Turn.State.COMPLETED if not refusal else Turn.State.FAILED if was_sent else Turn.State.REFUSED
    sql.update_row(turn, state=state, ended_at=now(), transcript=transcript.close(turn), **Turn.because(refusal))
    tokens = {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens}
    log.record(RunEvent.TURN_ENDED, run.subject, refusal, turn=turn.number, state=state.value, **tokens)

    if state == Turn.State.CANCELLED and was_sent:
        if sql.update_row(run, {"state": Run.State.RUNNING}, state=Run.State.STOPPING):
            engine.start(STOP_TURN, run.subject, turn=str(turn.pk))
    elif refusal is None or state == Turn.State.CANCELLED:
        _become_ready(run)
    elif lasting := permits.why_not(run):
        release.end(run, Run.State.RELEASED if permits.out_of_time(run) else Run.State.REFUSED, lasting)
    elif turn.number > 1 and (not was_sent or refusal.reason.code in _PASSING_TROUBLE):
        _become_ready(run)  # if the pod is what failed, the reaper finds that
    else:
        release.end(run, Run.State.FAILED if was_sent else Run.State.REFUSED, refusal)
    approvals.withdraw(run)  # last: a decision locks the run and then its approval


def _become_ready(run: Run) -> None:
    sql.update_row(run, {"state": Run.CONFIGURED}, state=Run.State.READY, idle_since=now())


def stop_in_pod(job: Job) -> str:
    run = release.run_of(job)
    message_id = job.data["turn"].replace("-", "")
    if not claims.connect(run).cancel(credentials.turn_token(run.pk), run_id=str(run.pk), message_id=message_id):
        raise Refused(reasons.TURN_NOT_STOPPED)
    return "The pod stopped the turn."


def _stop_ended(operation: Operation) -> None:
    run = release.run_of(operation)
    if operation.refusal:
        release.end(run, why=Refused(reasons.TURN_NOT_STOPPED))
    else:
        log.record(RunEvent.TURN_STOPPED, run.subject)
        _become_ready(run)


TURN = Kind("turn", "Turn", [Step("Check the gate and stream the turn", send)], on_end=_turn_ended, queue=Queue.TURNS)
STOP_TURN = Kind("stop_turn", "Cancel", [Step("Stop the turn in the pod", stop_in_pod)], on_end=_stop_ended)
