"""Faults that repeat for ever, which no amount of trying again gets past."""

import pytest
from django.db import OperationalError

from adminui.audit.models import Subject
from adminui.operations import engine
from adminui.operations.kinds import KINDS, Kind, Step
from adminui.reasons import Refused, general


@pytest.fixture
def start(worker):
    def start(run, **options):
        operation = engine.start(Kind("faulty", "Faulty", [Step("Step", run)], **options), Subject("thing", 1, "it"))
        worker.drain()
        return operation

    yield start
    del KINDS["faulty"]


def standing(operation):
    operation.refresh_from_db()
    return operation.state, operation.reason_code


def test_a_step_that_is_always_interrupted_says_so_and_is_given_up(start, worker):
    def step(job):
        raise OperationalError

    operation = start(step)
    worker.skip_ahead()
    assert standing(operation) == ("running", "interrupted")
    for _ in range(engine.MOST_INTERRUPTIONS):
        worker.skip_ahead()
    assert standing(operation) == ("refused", "always_interrupted")


def test_an_ending_that_raises_waits_with_a_reason_until_it_works(start, worker):
    faults = [ValueError(), Refused(general.NOT_FOUND)]

    def on_end(operation):
        if faults:
            raise faults.pop()

    operation = start(lambda job: "Done.", on_end=on_end)
    for expected in [("waiting", "internal_error"), ("waiting", "internal_error"), ("done", "")]:
        assert standing(operation) == expected
        worker.skip_ahead()


def test_data_that_a_write_rolled_back_is_not_saved_by_the_next(start):
    def step(job):
        job.data["kept"] = True
        with job.write():
            job.data["rolled_back"] = True
            raise Refused(general.NOT_FOUND)

    operation = start(step)
    assert (standing(operation), operation.data) == (("refused", "not_found"), {"kept": True})
