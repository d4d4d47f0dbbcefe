"""The launcher's client, against the strict upstream pod and our own."""

import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from adminui.clients import turnstream
from adminui.clients.agenthost import AgentHostClient
from adminui.clients.turnstream import Finished, Heartbeat, Notice, TurnLimits, Usage
from adminui.reasons import pod as reasons
from agenthost.wire.a2a import EventType, RunEvent, encode_frame
from tests.pod.support import RUN, TOKEN, copilot, first_delta, refusal, spoken

END = encode_frame(RUN, RunEvent(type=EventType.END))
QUICK = {"heartbeat_seconds": 0.01}


def delta(text):
    return encode_frame(RUN, RunEvent(type=EventType.DELTA, payload={"delta": text}))


def test_a_launch_and_a_turn_work_on_both_kinds_of_pod(either):
    assert either.client.health() == "standby"
    assert refusal(either.ask).reason is reasons.POD_NOT_READY
    assert "/fallback-workspace/" in either.configure()
    assert refusal(either.configure).reason is reasons.POD_TAKEN
    events = either.ask()
    assert events[-1] == Finished(spoken(events))
    assert [event.output_tokens > 0 for event in events if isinstance(event, Usage)] == [True]


def test_upstream_gets_what_it_needs_and_its_other_events_are_kept(upstream, strict_pod):
    upstream.configure(byok_provider_configuration=None, copilot_credential=copilot())
    events = upstream.ask("Grüße", is_revision=True)
    assert events[-1].answer == spoken(events) == strict_pod.answer
    assert [event.type for event in events if isinstance(event, Notice)] == ["sandbox.selected"]
    assert (strict_pod.turns[0]["text"], strict_pod.turns[0]["setup"]["isRevision"]) == ("Grüße", True)
    assert strict_pod.requests[-1][2]["A2A-Version"] == "1.0"
    assert not upstream.client.cancel(TOKEN, run_id=RUN)
    replay = upstream.client.reattach(TOKEN, run_id=RUN, message_id="1", after=0)
    assert refusal(list, replay).reason is reasons.TURN_NOT_REPLAYABLE


def test_upstream_demands_a_binding_in_the_configuration_and_in_each_turn(upstream):
    assert refusal(upstream.configure, effective_permission_binding=None).reason is reasons.CONFIGURE_REJECTED
    upstream.configure()
    assert refusal(upstream.ask, effective_permission_binding=None).reason is reasons.TURN_ERROR_FRAME


def test_never_connected_is_told_apart(upstream, dead_url):
    upstream.client = client = AgentHostClient(dead_url)
    for action in (client.health, upstream.configure, upstream.ask):
        assert refusal(action).reason is reasons.POD_UNREACHABLE
    assert not client.cancel(TOKEN, run_id=RUN)


def test_something_that_is_no_pod_is_not_healthy(model):
    assert refusal(AgentHostClient(model.origin).health).reason is reasons.POD_BAD_REPLY


@pytest.mark.parametrize(
    ("script", "reason", "holds"),
    [
        ("lose_reply_before", reasons.CONFIGURE_REPLY_LOST, False),
        ("lose_reply_after", reasons.CONFIGURE_REPLY_LOST, True),
        ("fail_setup", reasons.WORKSPACE_SETUP_FAILED, False),
        ("echo_error", reasons.POD_SETUP_FAILED, False),
    ],
)
def test_a_configure_that_goes_wrong_is_sent_once_and_can_be_looked_into(upstream, strict_pod, script, reason, holds):
    strict_pod.script_configure(script)
    refused = refusal(upstream.configure)
    assert (refused.reason, refused.__context__) == (reason, None)
    assert "marker" not in str(refused)
    assert upstream.client.holds_token(TOKEN) is holds
    assert len(strict_pod.configures) == 1


def test_a_configure_that_times_out_is_a_lost_reply(upstream, strict_pod):
    strict_pod.script_configure("hang")
    assert refusal(upstream.client.configure, upstream.request(), timeout=0.2).reason is reasons.CONFIGURE_REPLY_LOST


@pytest.mark.parametrize("theirs", [SecretStr("another launcher's"), None])
def test_a_pod_that_holds_another_token_or_none_is_not_ours(either, theirs):
    either.configure(turn_bearer_token=theirs)
    assert not either.client.holds_token(TOKEN)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("truncate", reasons.TURN_TRUNCATED),
        ("drop", reasons.TURN_CONNECTION_LOST),
        ("drop_after_end", reasons.TURN_CONNECTION_LOST),
        ("error_frame", reasons.TURN_ERROR_FRAME),
        ("error_after_end", reasons.TURN_ERROR_FRAME),
        ("fail", reasons.MODEL_RATE_LIMITED),
        ("fail_after_end", reasons.MODEL_RATE_LIMITED),
        ("echo_error", reasons.TURN_FAILED),
        ([END, b'data: {"err'], reasons.TURN_TRUNCATED),
        ([b"data: marker\n\n", END], reasons.TURN_UNREADABLE),
        ([b'data: {"message": {"parts": "marker"}}\n\n', END], reasons.TURN_UNREADABLE),
    ],
    ids=lambda value: getattr(value, "code", None),
)
def test_a_stream_that_does_not_end_well_is_a_failed_turn_and_is_not_resent(upstream, strict_pod, script, reason):
    upstream.configure()
    strict_pod.script_turn(script)
    refused = refusal(upstream.ask)
    assert (refused.reason, refused.__context__) == (reason, None)
    assert "marker" not in "".join(traceback.format_exception(refused))
    assert len(strict_pod.turns) == 1


def test_frames_are_read_however_they_are_split_and_their_lines_ended(upstream, strict_pod):
    upstream.configure()
    answer = 'data: {"message":\ndata:{"parts": [{"text": "完\u2028了"}]}}\n\n'.encode()
    stream = (b": comment\n\nevent: message\n" + delta("完") + END + answer).replace(b"\n", b"\r\n")
    strict_pod.script_turn([bytes([byte]) for byte in stream], [delta("a"), delta("b"), END])
    assert upstream.ask()[-1].answer == "完\u2028了"
    assert upstream.ask()[-1].answer == "ab"


def test_echoed_credentials_reach_the_caller_but_no_repr(upstream, strict_pod, model):
    upstream.configure()
    strict_pod.script_turn("echo")
    events = upstream.ask()
    assert model.key in spoken(events)
    assert model.key not in repr(events)


@pytest.mark.parametrize(
    ("script", "limits", "reason"),
    [
        ([b"data: " + b"x" * 2000], {"frame_bytes": 1000}, reasons.TURN_TOO_LARGE),
        ([delta("x")] * 50, {"total_bytes": 1000}, reasons.TURN_TOO_LARGE),
        ("hang", {"idle_seconds": 0.05}, reasons.TURN_STALLED),
        ("hang_before_headers", {"idle_seconds": 0.05}, reasons.TURN_STALLED),
        ("hang", {"total_seconds": 0.05}, reasons.TURN_TIMED_OUT),
    ],
)
def test_limits_of_size_and_time_end_a_turn(upstream, strict_pod, script, limits, reason):
    upstream.configure()
    strict_pod.script_turn(script)
    assert refusal(list, upstream.stream(limits=TurnLimits(**QUICK, **limits))).reason is reason


def test_among_many_turns_the_reader_rests_and_still_gets_every_word_in_order(upstream, strict_pod, monkeypatch):
    rests, words, rest = [], [], turnstream.TurnStream._rest

    def noted_rest(stream):
        rest(stream)
        if threading.current_thread() is stream._reader:
            rests.append(len(words))

    class Trickle(list):
        def __iter__(self):
            while len(rests) < 3 and len(words) < 2000:
                words.append(f"{len(words)} ")
                yield delta(words[-1])
                time.sleep(0.005)
            yield END

    monkeypatch.setattr(turnstream, "MOST_WAKES_A_SECOND", 20)
    monkeypatch.setattr(turnstream.TurnStream, "_rest", noted_rest)
    upstream.configure()
    strict_pod.script_turn(Trickle([END]))
    assert spoken(upstream.ask()) == "".join(words)
    assert len(rests) >= 3


def test_heartbeats_come_even_from_a_silent_pod(upstream, strict_pod):
    upstream.configure()
    strict_pod.script_turn("hang")
    events = iter(upstream.stream(limits=TurnLimits(**QUICK)))
    first_delta(events)
    assert [next(events), next(events)] == [Heartbeat()] * 2
    strict_pod.release()
    assert list(events)[-1].answer == strict_pod.answer


@pytest.mark.parametrize("script", ["hang", "hang_before_headers"])
def test_another_thread_can_abort_a_blocked_stream(upstream, strict_pod, script):
    upstream.configure()
    strict_pod.script_turn(script)
    stream = upstream.stream(limits=TurnLimits(heartbeat_seconds=30))
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(refusal, list, stream)
        assert strict_pod.hanging.wait(10)
        stream.abort()
        assert reading.result(5).reason is reasons.TURN_CANCELLED


def test_a_stream_that_was_aborted_first_sends_nothing(upstream, strict_pod):
    upstream.configure()
    stream = upstream.stream()
    stream.abort()
    assert refusal(list, stream).reason is reasons.TURN_CANCELLED
    upstream.ask()
    assert len(strict_pod.turns) == 1
