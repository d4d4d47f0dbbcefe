"""Turns on our host."""

from dataclasses import replace

import pytest

from adminui.clients.turnstream import Delta, Finished, Notice, TurnLimits
from adminui.reasons import pod as reasons
from agenthost.wire import a2a
from agenthost.wire.binding import Operation, SandboxPolicy, issue_binding, least_binding
from tests.pod.support import BEARER, RUN, TOKEN, first_delta, refusal, spoken, turn
from tests.waiting import until


def binding(*operations):
    return issue_binding(run_id=RUN, operations=operations, policy=SandboxPolicy(repository_path="/workspace"))


def allowed(host, offered):
    events = host.ask(effective_permission_binding=offered)
    return next(event for event in events if isinstance(event, Notice)).payload["allowedOperations"]


@pytest.mark.parametrize("path", [a2a.STREAM_PATH, a2a.OLD_STREAM_PATH])
def test_both_paths_stream_events_then_the_whole_answer(host, path):
    host.configure()
    body = {"message": {"role": "ROLE_USER", "messageId": "1", "parts": [{"text": "Grü"}, {"text": "ße"}]}}
    lines = host.http("POST", path, BEARER, json=body).content.splitlines()
    *events, answer = [part for line in lines if line.startswith(b"data:") for part in a2a.decode_frame(line[5:])]
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert [event.type for event in events[-2:]] == ["agent.turn.usage", "agent.turn.end"]
    assert answer.text == "".join(event.payload.get("delta", "") for event in events)
    assert "> Grüße" in answer.text


def test_a_malformed_turn_is_refused_before_the_model_is_called(host, model):
    host.configure()
    good = turn().to_wire()["message"]
    unreadable = [[{"raw": raw, "mediaType": a2a.SETUP_TYPE}, {"text": "Hi"}] for raw in ("!", "bWFya2Vy")]
    for change in ({"role": "user"}, {"messageId": None}, *({"parts": parts} for parts in (None, [], *unreadable))):
        reply = host.http("POST", a2a.STREAM_PATH, BEARER, json={"message": good | change})
        assert (reply.status_code, reply.json()["error"]) == (400, "turn_invalid")
    assert refusal(host.ask, "x" * 10 * 2**20).reason is reasons.TURN_PROMPT_TOO_LARGE
    assert not model.requests


def test_a_request_that_names_another_run_is_refused(host, model):
    host.configure()
    bindings = (least_binding("other"), least_binding(RUN, attempt=2))
    others = [replace(turn(), run_id="other"), turn(run_id="other")]
    for request in (*others, *(turn(effective_permission_binding=other) for other in bindings)):
        assert refusal(list, host.stream(request)).reason is reasons.POD_RUN_MISMATCH
    named = BEARER | {"X-Agentweaver-Run-Id": "other"}
    assert host.http("POST", a2a.STREAM_PATH, named, json=turn().to_wire()).status_code == 409
    assert not model.requests


def test_a_turn_can_narrow_the_binding_and_never_widen_it(host):
    read, write, everything = Operation.WORKSPACE_READ, Operation.WORKSPACE_WRITE, binding(*Operation)
    host.configure(effective_permission_binding=binding(Operation.OBSERVE, read, write))
    assert allowed(host, None) == ["observe"]
    assert allowed(host, everything) == ["observe", read, write]
    assert allowed(host, binding(read)) == allowed(host, everything) == [read]


def test_a_run_with_no_binding_gets_the_least(host):
    host.configure(effective_permission_binding=None)
    assert allowed(host, binding(*Operation)) == ["observe"]


def test_each_turn_first_asks_the_console_that_configured_the_pod(host, callback, dead_url):
    host.configure(tool_approval_api_base_url=f"{callback.url}/prefix")
    host.ask()
    host.ask(api_base_url=dead_url, api_key="another")
    assert len(callback.calls) == 2
    path, headers, body = callback.calls[1]
    assert (path, body) == (f"/api/runs/{RUN}/model-provider/validate", {"expected_provider_key": "provider-1"})
    assert headers["Authorization"] == f"Bearer {headers['X-Agentweaver-Run-Token']}" == BEARER["Authorization"]
    assert headers["X-Agentweaver-Run-Id"] == RUN


def test_only_a_204_lets_the_model_be_called(either, callback, model):
    either.configure()
    callback.headers = {"Location": "/elsewhere"}
    for callback.status in (200, 307, 401, 500):
        assert refusal(either.ask).reason is reasons.POD_CALLBACK_FAILED
    callback.status = 409
    assert refusal(either.ask).reason is reasons.MODEL_NO_LONGER_ALLOWED
    assert (len(callback.calls), len(model.requests)) == (5, 0)


def test_a_console_that_is_down_stops_the_turn(host, dead_url):
    host.configure(tool_approval_api_base_url=dead_url)
    assert refusal(host.ask).reason is reasons.POD_CALLBACK_FAILED


@pytest.mark.parametrize("missing", ["tool_approval_api_base_url", "model_provider_key"])
def test_a_pool_pod_that_cannot_ask_answers_no_turn(either, missing, model):
    either.configure(**{missing: None})
    assert refusal(either.ask).reason is reasons.MODEL_NO_LONGER_ALLOWED
    assert not model.requests


def test_a_lone_host_that_was_given_a_callback_obeys_it(host_with, callback):
    host, callback.status = host_with(alone=True), 409
    host.configure()
    assert refusal(host.ask).reason is reasons.MODEL_NO_LONGER_ALLOWED


def test_a_busy_pod_refuses_a_second_turn_until_the_first_is_cancelled(host, model):
    host.configure()
    model.script("hold")
    events = iter(host.stream())
    first_delta(events)
    assert refusal(host.ask).reason is reasons.POD_BUSY
    assert not host.client.cancel(TOKEN, run_id="other")
    assert not host.client.cancel(TOKEN, run_id=RUN, message_id="other")
    assert host.client.cancel(TOKEN, run_id=RUN)
    assert refusal(list, events).reason is reasons.TURN_CANCELLED
    assert "0 earlier turns" in host.ask(is_revision=True)[-1].answer


def test_the_same_message_never_runs_twice(host, model):
    host.configure()
    request = turn()
    list(host.stream(request))
    assert refusal(list, host.stream(request)).reason is reasons.TURN_ALREADY_RECEIVED
    assert len(model.requests) == 1


def test_a_quiet_stream_carries_comment_heartbeats(host, model):
    host.configure()
    model.script("hold")
    with host.http("POST", a2a.STREAM_PATH, BEARER, json=turn().to_wire(), stream=True) as reply:
        assert b": heartbeat" in reply.iter_lines(chunk_size=None)


def test_a_lost_stream_is_rejoined_with_no_gap_and_no_repeat(host, model):
    host.configure()
    model.script("hold")
    request = turn()
    lost = iter(host.stream(request))
    seen = first_delta(lost)
    lost.close()

    def rejoin(after):
        return host.client.reattach(TOKEN, run_id=RUN, message_id=request.message_id, after=after)

    live = iter(rejoin(seen.sequence))
    following = first_delta(live)
    model.release()
    rest = list(live)
    assert spoken([seen, following, *rest]) == rest[-1].answer == spoken(rejoin(0))
    assert [event for event in rejoin(10**6) if isinstance(event, Delta | Finished)] == [rest[-1]]
    assert len(model.requests) == 1


def test_a_replay_tells_how_a_turn_failed(host, model):
    host.configure()
    model.script("cut")
    request = turn()
    refusal(list, host.stream(request))
    replay = host.client.reattach(TOKEN, run_id=RUN, message_id=request.message_id, after=10**6)
    assert refusal(list, replay).reason is reasons.MODEL_STREAM_CUT


def test_a_silent_model_ends_the_turn(host_with, model):
    host = host_with(idle_seconds=0.2)
    host.configure()
    model.script("hold")
    assert refusal(host.ask).reason is reasons.TURN_STALLED


def test_a_model_that_keeps_talking_is_not_idle_but_runs_out_of_time(host_with, model):
    host, model.pace = host_with(idle_seconds=0.6, turn_seconds=0.8), 0.05
    host.configure()
    assert refusal(host.ask).reason is reasons.TURN_TIMED_OUT


def test_an_answer_past_the_limit_ends_the_turn(host_with, monkeypatch):
    monkeypatch.setattr("agenthost.host.turn.MAX_ANSWER_BYTES", 100)
    host = host_with()
    host.configure()
    assert refusal(host.ask).reason is reasons.TURN_TOO_LARGE


def test_a_pod_that_dies_mid_turn_is_a_lost_connection(host, local_pod, model):
    host.configure()
    model.script("hold")
    events = iter(host.stream(limits=TurnLimits(heartbeat_seconds=0.02)))
    first_delta(events)
    until(local_pod.stop)
    assert refusal(list, events).reason is reasons.TURN_CONNECTION_LOST
