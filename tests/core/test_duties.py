import pytest
from django.utils.timezone import now

from adminui.audit.models import Event, Subject
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.reasons import Refused, general
from tests.racing import race

THING = Subject("thing", 1, "a thing")


@pytest.fixture
def stubborn(worker):
    """A kind of thing whose removal fails once for each item in `failures`."""
    failures = []

    def remove(duty):
        if failures:
            raise failures.pop()

    yield duties.DutyKind("stubborn", "Stubborn thing", remove), failures
    del duties.DUTY_KINDS["stubborn"]


def codes():
    return list(Event.objects.order_by("seq").values_list("code", flat=True))


def test_a_duty_is_left_alone_until_called_in_then_retried_until_confirmed(stubborn, worker):
    kind, failures = stubborn
    failures += [Refused(general.CANCELLED), Refused(general.CANCELLED)]
    duties.owe(kind, "it", THING)
    worker.skip_ahead()
    assert Duty.objects.get().state == "held"
    duties.call_in(duties.of(THING))
    seen = []
    for _ in range(3):
        worker.skip_ahead()
        seen.append(Duty.objects.get().state)
    assert seen == ["due", "due", "done"]
    assert codes() == ["duty.opened", "duty.failed", "duty.done"]


def test_a_thing_that_cannot_be_removed_is_closed_only_by_its_expiry(stubborn):
    kind, failures = stubborn
    failures.append(RuntimeError())
    duties.owe(kind, "it", THING, expires_at=now())
    assert duties.settle(duties.of(THING)) == []
    assert Duty.objects.get().state == "expired"


@pytest.mark.races
def test_racing_workers_open_and_close_a_duty_once(stubborn):
    opened = race(*[lambda: duties.owe(stubborn[0], "it", THING)] * 6)
    assert race(*[lambda: duties.attempt(opened[0])] * 6) == [None] * 6
    assert codes() == ["duty.opened", "duty.done"]
