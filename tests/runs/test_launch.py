import hashlib
from datetime import timedelta
from time import sleep

import pytest
from django.utils.timezone import now

from adminui.audit.models import Event
from adminui.capabilities import grants
from adminui.capabilities.models import Grant
from adminui.identity.models import Organization
from adminui.operations import engine
from adminui.runs import asking, credentials, reaper, release, transcript
from adminui.runs.models import Run
from adminui.secretstore import store
from tests.racing import race
from tests.runs.checks import assert_nothing_left, is_running, outcome, pod_of


def test_a_launch_delivers_each_credential_once_and_the_first_turn_follows(launch, model, provider):
    run = launch("Say hello.")
    assert outcome(run) == ("ready", "")
    assert "Say hello." in transcript.answer(run.turns.get())
    assert model.requests[-1].prompt == "Say hello."
    receipts = {receipt.purpose: receipt for receipt in run.receipts.all()}
    assert list(receipts) == ["model", "turn", "preview"]
    assert all(receipt.confirmed and receipt.pod_uid == run.pod_uid for receipt in receipts.values())
    assert (receipts["model"].fingerprint, receipts["model"].expires_at) == (provider.fingerprint, None)
    assert "stays valid at its provider" in receipts["model"].note
    assert run.clearance["acceptance_id"]
    assert run.working_directory.startswith("/")


def test_release_ends_the_pods_process_and_removes_what_was_stored(launch, pool, worker):
    run = launch()
    pid = pod_of(run, pool).pid
    preview_key = f"preview-runner-cred--{run.pk}-{hashlib.sha256(str(run.pk).encode()).hexdigest()[:12]}"
    assert is_running(pid)
    assert store.find(preview_key)
    release.end(run)
    assert outcome(run) == ("releasing", "")
    worker.drain()
    assert outcome(run) == ("released", "")
    assert not is_running(pid)
    assert store.find(preview_key) is None
    assert_nothing_left(pool)


def test_no_two_runs_share_a_pod_or_a_token_even_past_the_pools_size(launch):
    runs = [launch() for _ in range(4)]
    assert len({run.pod_uid for run in runs}) == 4
    assert len({receipt.fingerprint for run in runs for receipt in run.receipts.exclude(purpose="model")}) == 8


def test_a_provider_that_is_not_granted_refuses_before_any_pod_is_claimed(launch, pool):
    grants.revoke(Grant.objects.get())
    run = launch()
    assert (run.state, run.claim, run.receipts.count()) == ("refused", "", 0)
    assert_nothing_left(pool)


def test_a_stale_read_back_is_refreshed_and_refuses_only_if_turnkey_is_down(launch, turnkey, pool):
    Organization.objects.update(read_at=now() - timedelta(minutes=6))
    assert launch().state == "ready"
    Organization.objects.update(read_at=now() - timedelta(minutes=6))
    turnkey.stop()
    assert outcome(launch()) == ("refused", "fence_unread")


def test_a_rejected_provider_key_fails_the_run_with_its_own_reason(launch, model, pool):
    model.key = "sk-another-key"
    assert outcome(launch()) == ("failed", "model_key_rejected")
    assert_nothing_left(pool)


def test_a_grant_revoked_midway_through_a_stepwise_launch_stops_delivery(launch, worker, pool):
    run = launch(stepwise=True)
    operation = engine.of(run.subject).get()
    for step in ("prepare", "claim", "resolve", "check_standby"):
        engine.press(operation, step=step)
        worker.drain()
    assert pod_of(run, pool)
    grants.revoke(Grant.objects.get())
    engine.press(operation, step="configure")
    worker.drain()
    assert (outcome(run), run.receipts.count()) == (("refused", "grant_revoked"), 0)
    assert_nothing_left(pool)


def test_past_the_cap_runs_queue_and_start_in_order(launch, settings, worker):
    settings.MAX_LIVE_RUNS = 1
    first, second, third = launch(), launch(), launch()
    assert "number 2 in the queue" in engine.of(third.subject).get().reason_detail
    release.end(first)
    worker.drain()
    assert [outcome(run)[0] for run in (first, second, third)] == ["released", "ready", "launching"]


def test_a_retry_is_linked_to_the_original_and_has_fresh_tokens(launch, worker):
    original = launch("The first prompt.")
    token = credentials.turn_token(original.pk)
    release.end(original)
    retried = asking.retry(original.row.get())
    worker.drain()
    assert (outcome(retried), retried.retry_of, retried.turns.get().prompt) == (
        ("ready", ""),
        original,
        "The first prompt.",
    )
    assert credentials.turn_token(retried.pk) != token


@pytest.mark.races
def test_the_same_request_many_times_at_once_makes_one_run(agent):
    runs = race(*[lambda: asking.launch(agent=agent.name, prompt="Once.", request_key="one")] * 6)
    assert {run.pk for run in runs} == {Run.objects.get().pk}
    assert Event.objects.filter(code="run.requested").count() == 1


@pytest.mark.races
def test_a_release_at_any_moment_of_a_launch_leaves_nothing(agent, worker, pool):
    for delay in range(0, 150, 15):
        run = asking.launch(agent=agent.name, prompt="Race.")
        assert race(worker.drain, lambda run=run, delay=delay: sleep(delay / 1000) or release.end(run)) == [None, None]
        worker.drain()
        assert outcome(run)[0] == "released"
    reaper.watch_pods()
    reaper.collect_leftovers()
    worker.skip_ahead()
    assert_nothing_left(pool)
