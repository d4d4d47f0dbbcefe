"""The rarer ways in which a run stops. Where a pod refuses, it quotes every credential that it holds."""

from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.capabilities import copilot as device_flow
from adminui.capabilities import copilot_tokens
from adminui.capabilities.models import Provider
from adminui.reasons import Refused, pod
from adminui.runs import erasure, pools, reaper, release
from tests.fixtures import strictpod
from tests.fixtures.capabilities import grant
from tests.fixtures.runs import fresh
from tests.pod.strict_rules import Answered
from tests.refusals import assert_shown, code_of

pytestmark = pytest.mark.slow


def test_a_launch_needs_a_pool_that_is_offered_and_running(api, agent, launch, signed_in, monkeypatch):
    asked = {"agent": agent.name, "prompt": "Hello.", "pool": "absent"}
    assert code_of(api("operator").post("/api/v1/runs", asked)) == "pool_unknown"
    with monkeypatch.context() as patch:
        patch.delitem(pools.POOLS, pools.LOCAL)
        assert_shown(signed_in("support"), f"/runs/{launch().pk}/", "pool_unavailable")


def test_an_erased_run_has_no_prompt_to_retry(api, launch, upstream, worker):
    run = launch()
    release.end(run)
    worker.drain()
    erasure.erase_content(fresh(run))
    assert code_of(api("operator").post(f"/api/v1/runs/{run.pk}/retry")) == "transcript_erased"


def test_no_second_pod_is_configured_until_the_doubtful_one_is_gone(launch, upstream, worker, signed_in, monkeypatch):
    def stay(claim):
        raise Refused(pod.POD_UNREACHABLE)

    upstream.pods[0].script_configure("lose_reply_before")
    with monkeypatch.context() as patch:
        patch.setattr(upstream, "release", stay)
        run = launch()
    assert_shown(signed_in("support"), f"/runs/{run.pk}/", "pod_being_replaced")
    assert upstream.pods[1].configures == []
    worker.skip_ahead()
    assert (fresh(run).state, len(upstream.pods[1].configures)) == ("ready", 1)


@pytest.mark.parametrize(
    ("route", "status", "said", "code"),
    [
        ("configure", 507, "insufficient_ephemeral_storage", "pod_storage_full"),
        ("configure", 422, "workspace_mode_invalid", "workspace_rejected"),
        ("turn", 400, "", "turn_rejected"),
    ],
)
def test_a_pods_refusal_ends_the_run_with_its_reason(
    launch, upstream, signed_in, monkeypatch, route, status, said, code
):
    def refuse(handler):
        raise Answered(status, {"error": said, "message": f"{handler.headers} {handler.body.decode()}"})

    monkeypatch.setattr(strictpod._Handler, route, refuse)
    run = launch()
    assert (run.reason_code, upstream.released) == (code, [run.claim])
    assert_shown(signed_in("support"), f"/runs/{run.pk}/", code)


def test_an_upstream_pods_command_timeout_is_named(launch, upstream, signed_in):
    upstream.pods[0].failure_code = "shell_execution_timeout"
    upstream.pods[0].script_turn("fail")
    assert_shown(signed_in("support"), f"/runs/{launch().pk}/", "command_timed_out")


def test_copilot_is_unusable_until_someone_has_approved_it_on_github(signed_in, github, agent, launch):
    copilot = device_flow.add(name="copilot", model="auto", client_id=github.client_id, github_url=github.url)
    grant(copilot, agent.tags.get())
    assert_shown(signed_in("support"), f"/runs/{launch(provider='copilot').pk}/", "source_not_connected")


def test_a_launch_does_not_wait_for_ever_for_another_workers_refresh(signed_in, copilot, agent, launch, monkeypatch):
    grant(copilot, agent.tags.get())
    monkeypatch.setattr(copilot_tokens, "LEASE", timedelta(seconds=0.05))
    Provider.objects.filter(pk=copilot.pk).update(refreshing_until=now() + timedelta(hours=1))
    assert_shown(signed_in("support"), f"/runs/{launch(provider='copilot').pk}/", "copilot_refresh_busy")


def test_a_restart_ends_the_runs_on_local_pods(launch, upstream, worker, signed_in):
    run = launch()
    reaper.end_runs_cut_off()
    worker.drain()
    assert fresh(run).state == "failed"
    assert_shown(signed_in("support"), f"/runs/{run.pk}/", "console_restarted")
