"""What runs count on, asked of both kinds of pool."""

import os
import signal

import pytest

from adminui.runs import reaper, release, turns
from adminui.runs.pools import ownership
from tests.cluster.support import bound, claim, code_of, reach, released
from tests.runs.checks import assert_nothing_left, is_running, pod_of
from tests.waiting import until


@pytest.fixture(params=["local", "kubernetes"])
def any_pool(request, database):
    if request.param == "local":
        pool = request.getfixturevalue("pool")
        pool.pid_of = lambda uid: next(pod.pid for pod in pool.survey() if pod.uid == uid)
    else:
        pool, kubelet = request.getfixturevalue("make_pool")(image=None), request.getfixturevalue("controller").kubelet
        pool.pid_of = lambda uid: kubelet.processes[uid].pid
    return pool


def test_a_claim_holds_one_fresh_pod_until_release_confirms_it_gone(any_pool):
    name = claim(any_pool)
    pod = bound(any_pool, name)
    assert bound(any_pool, claim(any_pool, name)) == pod
    assert any_pool.connect(name, pod.uid).health() == "standby"
    assert code_of(any_pool.connect, name, "another-uid") == "pod_lost"
    assert [(seen.uid, seen.state, seen.pool, seen.run_id) for seen in any_pool.survey() if seen.claim == name] == [
        (pod.uid, "claimed", any_pool.name, ownership.run_id(name))
    ]

    other = claim(any_pool)
    assert bound(any_pool, other).uid != pod.uid

    pid = any_pool.pid_of(pod.uid)
    released(any_pool, name)
    assert not is_running(pid)
    assert code_of(any_pool.connect, name, pod.uid) == code_of(any_pool.resolve, name) == "pod_lost"
    assert code_of(any_pool.release, name) is None
    until(lambda: {seen.claim for seen in any_pool.survey()} - {""} == {other})


def test_a_run_converses_on_its_pod_and_leaves_nothing(any_pool, launch, worker):
    run = launch(pool=any_pool.name)
    reach(worker, run, "ready")
    turns.follow_up(run, prompt="And again.")
    reach(worker, run, "ready")
    assert [turn.state for turn in run.turns.all()] == ["completed", "completed"]
    assert (run.pool, run.pod_uid) == (any_pool.name, pod_of(run, any_pool).uid)
    assert run.endpoint.startswith("http://" if any_pool.name == "local" else "https://")
    release.end(run)
    reach(worker, run, "released")
    until(lambda: not any(pod.claim for pod in any_pool.survey()))
    assert_nothing_left(any_pool)


def test_a_run_whose_pod_dies_fails_closed(any_pool, launch, worker):
    run = launch(pool=any_pool.name)
    reach(worker, run, "ready")
    os.kill(any_pool.pid_of(run.pod_uid), signal.SIGKILL)
    until(lambda: reaper.watch_pods() or run.row.exclude(state="ready"))
    assert reach(worker, run, "failed") == "pod_lost"
    assert any_pool.name == "local" or "exit status 9" in run.log_tail


def test_the_reaper_removes_the_pod_of_a_run_that_is_over(any_pool, worker, no_grace):
    name = claim(any_pool)
    until(lambda: reaper.watch_pods() or worker.skip_ahead() or not any(pod.claim for pod in any_pool.survey()))
    assert code_of(any_pool.resolve, name) == "pod_lost"
