"""The quick share. The long forms are beside it, and `make faults` runs them."""

import socket
import time
from functools import cache

import pytest

from adminui.operations import queues
from adminui.operations.queues import send
from adminui.runs import turns
from adminui.runs.models import Run
from tests.faults.plans import AtRandom, Once
from tests.faults.points import Fault
from tests.faults.scenarios.registry import scenarios, steps_of
from tests.faults.scenarios.runs import launch
from tests.fixtures.runs import fresh


def test_every_operation_has_a_scenario():
    covered = {kind for scenario in scenarios().values() for kind in scenario.kinds}
    assert {kind for kind, _ in steps_of()} == covered, "Add one in tests/faults/scenarios/."


@pytest.mark.parametrize("name", scenarios())
def test_random_faults_break_no_promise(name, stage, world):
    play = stage(scenarios()[name])
    world.plan = AtRandom(name, chance=0.04)
    assert play() == []


def test_a_worker_that_wakes_late_does_not_replace_the_token_that_a_pod_holds(stage, world):
    play = stage(scenarios()["launch_and_release"])
    world.plan = Once(Fault.PAUSE, "launch.prepare: before commit", "runs/launch.py", skip=1)
    assert (play(), len(world.caused)) == ([], 1)


def test_a_worker_that_wakes_late_does_not_create_a_revoked_agents_user_again(stage, world):
    play = stage(scenarios()["provision_and_revoke"])
    world.plan = Once(Fault.SLEEP, "provision.create_user: before commit", "submissions.py")
    assert (play(), len(world.caused)) == ([], 1)


def test_a_worker_that_wakes_late_stores_nothing_for_an_import_that_has_ended(stage, world):
    play = stage(scenarios()["import_and_delete_a_secret"])
    world.plan = Once(Fault.SLEEP, "import_secret.seal_value: before commit", "keep_sealed", skip=1)
    assert (play(), len(world.caused)) == ([], 1)


def test_cancelling_a_turn_that_a_stalled_worker_may_still_send_removes_its_pod(world, judge, agent):
    judge, run = judge(), launch(agent)
    world.plan = Once(Fault.SLEEP, "turn.send: before call pod POST")
    world.run(lambda: world.caused)
    turns.cancel(run)
    world.settle()
    assert (fresh(run).state, fresh(run).reason_code) == ("released", "turn_not_stopped")
    assert (judge.verdict(), len(world.caused)) == ([], 1)


@pytest.mark.parametrize(
    ("sabotage", "name", "step", "violation"),
    [
        ("forget_configure_was_sent", "launch_and_release", "launch.configure", "A pod was configured twice"),
        ("forget_the_turn_was_sent", "launch_and_release", "turn.send", "A turn was sent twice"),
    ],
)
def test_the_harness_notices_a_product_that_is_broken_on_purpose(sabotage, name, step, violation, stage, world):
    play = stage(scenarios()[name])
    world.plan, world.sabotage = Once(Fault.KILL, step, "after call pod POST"), sabotage
    assert violation in str(play())


def test_launch_answers_at_once_while_the_broker_hangs_and_the_run_starts_when_it_is_back(
    agent, worker, signed_in, settings, monkeypatch
):
    operator = signed_in("operator")
    with socket.create_server(("127.0.0.1", 0)) as silent, monkeypatch.context() as outage:
        settings.BROKER_URL = f"redis://127.0.0.1:{silent.getsockname()[1]}/0"
        outage.setattr(queues, "send", send)
        outage.setattr(queues, "_sending_app", cache(queues.make_app))
        began = time.monotonic()
        page = operator.post("/runs/new/", {"agent": agent.name, "prompt": "Say hello."}, follow=True)
        assert time.monotonic() - began < 5  # the client would wait for 10
        assert 'data-state="launching"' in page.text
        silent.settimeout(30)
        silent.accept()[0].close()
    worker.drain()
    assert Run.objects.get().state == "launching"
    worker.skip_ahead()
    assert Run.objects.get().state == "ready"
