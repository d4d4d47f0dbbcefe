"""Copilot and repository credentials, through the whole launcher."""

from datetime import datetime, timedelta

import pytest
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.capabilities import revocation
from adminui.runs import release, turns
from tests.fixtures.capabilities import grant
from tests.runs.checks import outcome


@pytest.fixture
def pod(upstream, agent, copilot, repository):
    for source in (copilot, repository):
        grant(source, agent.tags.get())
    return upstream.pods[0]


def test_a_key_is_used_instead_of_copilot_when_both_are_granted(launch, pod):
    assert launch(provider="").provider_name == "demo"
    assert not pod.configures[0].get("copilotCredential")


def test_a_copilot_credential_is_bound_to_the_run_and_its_deadline(launch, pod, github):
    run = launch(provider="copilot")
    sent = pod.configures[0]["copilotCredential"]
    assert (outcome(run), sent["runId"], datetime.fromisoformat(sent["expiresAt"])) == (
        ("ready", ""),
        str(run.pk),
        run.deadline,
    )
    assert github.accepts(SecretStr(sent["accessToken"]))
    assert not pod.configures[0].get("byokProviderConfiguration")
    assert pod.turns[0]["setup"]["modelId"] == "auto"


def test_once_it_has_expired_the_run_is_released_and_offers_retry(launch, pod, worker, signed_in):
    run = launch(provider="copilot")
    run.row.update(credential_expires_at=now() - timedelta(seconds=1))
    turns.follow_up(run, prompt="Too late.")
    worker.drain()
    assert (outcome(run), len(pod.turns)) == (("released", "run_credential_expired"), 1)
    assert f"/runs/{run.pk}/retry/" in signed_in("operator").get(f"/runs/{run.pk}/").text


def test_a_repository_token_works_during_the_run_and_is_revoked_on_release(launch, pod, github, worker):
    run = launch(repository="acme/website")
    token = SecretStr(pod.configures[0]["repositoryAccessToken"])
    assert github.accepts(token)
    assert run.receipts.get(purpose="repository").source_name == "acme/website"
    release.end(run)
    worker.drain()
    assert not github.accepts(token)


def test_a_failed_mint_refuses_the_launch_before_anything_is_delivered(launch, pod, github, upstream):
    github.fail("mint", *[403] * 3)
    run = launch(repository="acme/website")
    assert (run.state, pod.configures, run.receipts.count(), upstream.released) == ("refused", [], 0, [run.claim])


def test_revoking_a_source_stops_the_next_turn(launch, pod, repository, worker):
    run = launch(repository="acme/website")
    revocation.revoke(repository)
    turns.follow_up(run, prompt="Again.")
    worker.drain()
    assert (outcome(run), len(pod.turns)) == (("refused", "source_revoked"), 1)
