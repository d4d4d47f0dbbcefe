from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.operations.kinds import Wait
from adminui.operations.models import new_id
from adminui.reasons import Refused
from adminui.runs.pools import ownership
from tests.waiting import until


def claim(pool, name=None, *, deadline=None):
    name = name or ownership.claim_name(new_id())
    pool.claim(name, run_id=ownership.run_id(name), deadline=deadline or now() + timedelta(hours=1))
    return name


def bound(pool, name):
    def attempt():
        with suppress(Wait):
            return pool.resolve(name)

    return until(attempt, timeout=60)


def released(pool, name):
    until(lambda: code_of(pool.release, name) is None)


def code_of(function, *arguments):
    """The code that the call refuses or waits with, if any."""
    try:
        function(*arguments)
    except Refused as refusal:
        return refusal.reason.code
    return None


def waits_with(code, function, *arguments):
    until(lambda: code_of(function, *arguments) == code)
    with pytest.raises(Wait) as waiting:
        function(*arguments)
    assert waiting.value.why.reason.code == waiting.value.timeout.reason.code == code


def refuses_with(code, function, *arguments):
    until(lambda: code_of(function, *arguments) == code)
    with pytest.raises(Refused) as refused:
        function(*arguments)
    assert not isinstance(refused.value, Wait)
    return refused.value


def reach(worker, run, state):
    """Let the waits of a run go by until it has this state."""

    def look():
        worker.skip_ahead()
        run.refresh_from_db()
        return run.state == state or run.ended_at

    until(look, timeout=60)
    assert run.state == state, run.refusal
    return run.reason_code
