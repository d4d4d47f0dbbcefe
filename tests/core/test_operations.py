from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.audit import actor, log
from adminui.audit.models import Event, Subject
from adminui.operations import engine, timeline
from adminui.operations.events import OperationEvent
from adminui.operations.kinds import KINDS, Kind, Step, Wait
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from tests.racing import race

THING = Subject("thing", 1, "a thing")


@pytest.fixture
def script(worker):
    """An operation of two steps, whose behaviour a test can replace."""

    class Script:
        calls, ends = [], []
        during_first = staticmethod(lambda job: None)

    def first(job):
        Script.calls.append("first")
        Script.during_first(job)
        job.data["carried"] = "over"
        return "One."

    def second(job):
        Script.calls.append("second")
        return f"Carried {job.data['carried']}."

    steps = [Step("First", first), Step("Second", second)]
    kind = Kind("scripted", "Scripted", steps, on_end=lambda operation: Script.ends.append(operation.state))
    Script.start = lambda **options: engine.start(kind, THING, **options)
    yield Script
    del KINDS["scripted"]


def states():
    return [step.state for step in timeline.steps(Operation.objects.get())]


def waiting(job):
    raise Wait(
        Refused(general.OPERATION_IN_PROGRESS),
        retry_in=30,
        patience=timedelta(minutes=1),
        timeout=general.WAITED_TOO_LONG,
    )


def test_steps_run_in_order_on_one_message_and_carry_their_data(script, worker):
    script.start()
    worker.drain()
    assert [step.result for step in timeline.steps(Operation.objects.get())] == ["One.", "Carried over."]
    assert script.ends == ["done"]


def test_no_message_is_sent_for_a_transaction_that_rolls_back(script, worker):
    def start_then_fail():
        with log.change():
            script.start()
            raise Refused(general.CANCELLED)

    with pytest.raises(Refused):
        start_then_fail()
    assert worker._next() is None


def test_the_sweep_makes_up_for_a_lost_message(script, worker):
    script.start()
    worker.lose_messages()
    worker.skip_ahead()
    assert script.calls == ["first", "second"]


def test_a_wait_holds_no_lease_and_ends_at_its_deadline(script, worker):
    script.during_first = waiting
    script.start()
    worker.drain()
    assert (states(), Operation.objects.get().lease) == (["waiting", "pending"], None)
    Operation.objects.update(deadline=now())
    worker.skip_ahead()
    assert (states(), Operation.objects.get().reason_code) == (["refused", "skipped"], "waited_too_long")


def test_a_wake_that_comes_mid_step_is_not_lost(script, worker):
    def woken_then_waiting(job):
        script.during_first = lambda job: None
        engine.wake(engine.of(THING))
        worker.lose_messages()  # as if it had been delivered while the lease was held
        waiting(job)

    script.during_first = woken_then_waiting
    script.start()
    worker.drain()
    assert script.ends == ["done"]


def test_stepwise_runs_one_step_for_each_press_and_a_double_press_counts_once(script, worker):
    operation = script.start(stepwise=True)
    worker.drain()
    assert states() == ["paused", "pending"]
    for _ in range(2):
        engine.press(operation, step="first")
        worker.drain()
    assert states() == ["done", "paused"]
    engine.press(operation, step=None)
    worker.drain()
    assert script.calls == ["first", "second"]


def test_an_unexpected_error_refuses_without_quoting_it(script, worker, capsys):
    def leak(job):
        raise ValueError("".join(["s3cret", "-value"]))

    script.during_first = leak
    script.start()
    worker.drain()
    operation = Operation.objects.get()
    assert operation.reason_code == "internal_error"
    assert "s3cret-value" not in operation.reason_detail


def test_a_step_acts_under_the_name_of_whoever_started_it(script, worker):
    script.during_first = lambda job: log.record(OperationEvent.STEP_PRESSED, job.subject)
    with actor.acting_as(actor.Actor("operator", "request-1")):
        script.start()
    worker.drain()
    assert Event.objects.values_list("actor", "request_id").get() == ("operator", "request-1")


@pytest.mark.races
def test_a_cancelled_operation_can_write_nothing_more(script, worker):
    def cancelled_then_writing(job):
        engine.cancel(engine.of(THING), Refused(general.CANCELLED))
        with job.write():
            log.record(OperationEvent.STEP_PRESSED, job.subject)

    script.during_first = cancelled_then_writing
    script.start()
    worker.drain()
    assert (script.calls, script.ends, Event.objects.count()) == (["first"], ["cancelled"], 0)


@pytest.mark.races
def test_a_worker_that_wakes_after_its_lease_lapsed_changes_nothing(script, worker):
    def overtaken(job):
        script.during_first = lambda job: None
        assert race(worker.skip_ahead) == [None]

    script.during_first = overtaken
    script.start()
    worker.drain()
    assert (script.calls, script.ends) == (["first", "first", "second"], ["done"])


@pytest.mark.races
def test_of_many_deliveries_at_once_one_runs_the_steps(script):
    for _ in range(10):
        operation = script.start()
        assert race(*[lambda operation=operation: engine.run(str(operation.pk))] * 6) == [None] * 6
    assert script.calls == ["first", "second"] * 10


@pytest.mark.races
def test_an_exclusive_key_admits_one_operation_until_it_ends(script, worker):
    outcomes = race(*[lambda: script.start(exclusive="thing")] * 6)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Operation"] + ["Refused"] * 5
    worker.drain()
    assert script.start(exclusive="thing").state == "queued"
