import os
import signal
import threading

import pytest
from django.db import connections

from adminui.capabilities import grants
from adminui.capabilities.models import Grant
from adminui.operations.models import Operation
from adminui.reasons import Refused
from adminui.runs import asking, transcript, turns
from tests.racing import race
from tests.runs.checks import assert_nothing_left, is_running, outcome, pod_of
from tests.waiting import until


@pytest.fixture
def mid_turn(agent, model, worker):
    """A run whose first answer is held half way, with a worker streaming it."""
    worker.drain()
    model.script("hold")
    run = asking.launch(agent=agent.name, prompt="Take your time.")
    streaming = threading.Thread(target=lambda: (worker.drain(), connections.close_all()))
    streaming.start()
    until(lambda: model.holding.is_set() and transcript.answer(run.turns.get()))
    yield run.row.get()
    model.release()
    streaming.join()


def test_a_follow_up_continues_the_conversation_and_counts_tokens(launch, worker, model):
    run = launch("First.")
    turns.follow_up(run, prompt="Second.\r\n")
    worker.drain()
    assert [text for role, text in model.requests[-1].messages if role == "user"] == ["First.", "Second."]
    assert all(turn.state == "completed" and turn.input_tokens and turn.output_tokens for turn in run.turns.all())


@pytest.mark.races
def test_of_several_follow_ups_at_once_one_is_taken(launch):
    run = launch()
    outcomes = race(*[lambda: turns.follow_up(run, prompt="Me first.")] * 5)
    assert [each.reason.code for each in outcomes if isinstance(each, Refused)] == ["run_not_ready"] * 4


def test_a_revoked_grant_stops_the_next_turn_of_a_live_run(launch, worker, model, pool):
    run = launch()
    model.requests.clear()
    grants.revoke(Grant.objects.get())
    turns.follow_up(run, prompt="Again.")
    worker.drain()
    assert (outcome(run), list(model.requests)) == (("refused", "grant_revoked"), [])
    assert_nothing_left(pool)


def test_a_rate_limit_on_a_follow_up_fails_the_turn_but_keeps_the_conversation(launch, worker, model):
    run = launch()
    model.script(*["rate-limit"] * 5)
    turns.follow_up(run, prompt="Again.")
    worker.drain()
    assert (outcome(run), run.turns.last().reason_code) == (("ready", ""), "model_rate_limited")


def test_a_key_that_the_model_echoes_is_masked(launch, model):
    answer = transcript.answer(launch("[stand-in: echo-key]").turns.get())
    assert "[masked]" in answer
    assert model.key not in answer


def test_cancel_stops_the_turn_keeps_what_arrived_and_the_run_goes_on(mid_turn, worker):
    turns.cancel(mid_turn)
    turn = mid_turn.turns.get()
    assert (turn.state, bool(transcript.answer(turn))) == ("cancelled", True)
    until(lambda: worker.drain() or outcome(mid_turn) == ("ready", ""))
    turns.follow_up(mid_turn, prompt="Now quickly.")
    worker.drain()
    until(lambda: mid_turn.turns.last().state == "completed")


def test_cancel_works_when_the_pod_is_dead_and_no_worker_holds_the_turn(mid_turn, worker, pool):
    Operation.objects.filter(kind="turn").update(lease=None)  # as if its worker had been killed
    pid = pod_of(mid_turn, pool).pid
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_running(pid))
    turns.cancel(mid_turn)
    assert mid_turn.turns.get().state == "cancelled"
    until(lambda: worker.drain() or outcome(mid_turn) == ("released", "turn_not_stopped"))
    assert_nothing_left(pool)


def test_a_second_worker_rejoins_a_turn_without_sending_it_again(mid_turn, worker, model):
    Operation.objects.filter(kind="turn").update(lease=None, state="queued")
    model.release()
    worker.skip_ahead()
    until(lambda: outcome(mid_turn) == ("ready", ""))
    assert transcript.answer(mid_turn.turns.get()).count("Take your time.") == 1
    assert [seen.prompt for seen in model.requests].count("Take your time.") == 1


def test_a_pod_killed_mid_turn_fails_the_run(mid_turn, pool):
    os.kill(pod_of(mid_turn, pool).pid, signal.SIGKILL)
    until(lambda: outcome(mid_turn)[0] == "failed")
    assert_nothing_left(pool)
