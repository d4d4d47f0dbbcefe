import os
import signal
from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs import credentials, reaper, release
from adminui.runs.models import Pod
from tests.runs.checks import assert_nothing_left, is_running, outcome, pod_of
from tests.waiting import until


@pytest.mark.parametrize(
    ("column", "minutes", "reason"),
    [
        ("idle_since", 31, "run_idle"),
        ("deadline", 0, "run_overlong"),
        ("credential_expires_at", 0, "run_credential_expired"),
    ],
)
def test_a_run_is_released_at_each_limit_and_not_before(launch, worker, pool, column, minutes, reason):
    run = launch()
    run.row.update(**{column: now() - timedelta(minutes=minutes - 2)})
    reaper.end_overdue_runs()
    assert outcome(run) == ("ready", "")
    run.row.update(**{column: now() - timedelta(minutes=minutes)})
    reaper.end_overdue_runs()
    worker.drain()
    assert outcome(run) == ("released", reason)
    assert_nothing_left(pool)


def test_a_run_whose_pod_died_fails_and_its_neighbour_is_left_alone(launch, worker, pool):
    run, neighbour = launch(), launch()
    pid = pod_of(run, pool).pid
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_running(pid))
    reaper.watch_pods()
    worker.drain()
    assert (outcome(run), outcome(neighbour)) == (("failed", "pod_lost"), ("ready", ""))


def test_an_orphan_pod_goes_with_its_runs_credentials_even_if_no_duty_names_it(launch, worker, pool, monkeypatch):
    run = launch()
    run.row.update(state="failed", ended_at=now())
    Duty.objects.all().delete()
    reaper.watch_pods()
    assert not Duty.objects.exists()  # the claim is young
    monkeypatch.setattr(reaper, "YOUNG", timedelta(0))
    reaper.watch_pods()
    assert Pod.objects.get(run_id=run.pk).state == "orphaned"
    worker.skip_ahead()
    assert_nothing_left(pool)


def test_credentials_stored_after_a_release_are_collected_and_a_live_runs_are_not(launch, worker):
    ended, live = launch(), launch()
    release.end(ended)
    worker.drain()
    credentials.mint(ended.pk)
    reaper.collect_leftovers()
    worker.skip_ahead()
    assert credentials.runs_with_any() == {live.pk}


def test_a_run_is_not_called_released_while_its_pod_is_there(launch, worker, pool, monkeypatch):
    def stuck(claim):
        raise Refused(reasons.POD_STILL_THERE)

    run = launch()
    with monkeypatch.context() as patch:
        patch.setattr(pool, "release", stuck)
        release.end(run)
        worker.skip_ahead()
        worker.skip_ahead()
        assert (outcome(run), credentials.runs_with_any()) == (("releasing", ""), set())
    worker.skip_ahead()
    assert outcome(run) == ("released", "")


def test_the_pool_replaces_a_warm_pod_that_dies(pool):
    def warm():
        pids = {pod.pid for pod in pool.survey() if pod.state == "warm"}
        return len(pids) == 2 and pids

    victim = min(until(warm))
    os.kill(victim, signal.SIGKILL)
    assert until(lambda: (pids := warm()) and victim not in pids)
