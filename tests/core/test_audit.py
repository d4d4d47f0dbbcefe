import contextlib

import pytest
from django.db import IntegrityError, connection
from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.models import Event, Subject
from adminui.operations.events import OperationEvent
from tests.racing import race

pytestmark = [pytest.mark.usefixtures("database"), pytest.mark.races]


def note(name="thing", **data):
    log.record(OperationEvent.DUTY_OPENED, Subject("thing", 1, name), **data)


def test_racing_writers_make_one_unbroken_chain():
    assert race(*[lambda: [note() for _ in range(25)] and None] * 8) == [None] * 8
    assert (log.verify().sound, log.verify().fault) == (200, "")


def test_events_of_a_part_that_rolled_back_are_dropped_and_the_rest_kept():
    with log.change():
        note("kept")
        with contextlib.suppress(ZeroDivisionError), log.change():
            note("dropped")
            raise ZeroDivisionError
    assert [event.subject_name for event in Event.objects.all()] == ["kept"]


def test_awkward_text_and_times_still_verify_when_read_back():
    note("nul\x00 \ud800 😀 שלום", text="nul\x00", at=now(), nested={"b": [1, None], "a": True})
    assert (log.verify().sound, log.verify().fault) == (1, "")


@pytest.mark.parametrize("tamper", [lambda: Event.objects.update(actor="x"), lambda: Event.objects.all().delete()])
def test_the_database_refuses_to_change_an_event(tamper):
    note()
    with pytest.raises(IntegrityError, match="append-only"):
        tamper()


def test_the_database_refuses_to_replace_an_event():
    note()
    replace = {
        "sqlite": "REPLACE INTO audit_event SELECT * FROM audit_event",
        "postgresql": "INSERT INTO audit_event SELECT * FROM audit_event ON CONFLICT (seq) DO UPDATE SET actor = 'x'",
    }
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(replace[connection.vendor])
