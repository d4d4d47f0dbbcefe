import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils.timezone import now

from adminui.capabilities import access, copilot_tokens, revocation, sources
from adminui.capabilities import copilot as device_flow
from adminui.capabilities.models import Provider
from adminui.capabilities.redemption import redeem_model
from adminui.clients.github import GitHub
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.secretstore import store
from agenthost.wire.configure import ConfigureRequest
from tests.capabilities.helpers import closed_url, events, refusal, shown_reason
from tests.racing import race


@pytest.fixture
def begin(signed_in, worker, github):
    def post(**changes):
        form = {"name": "seat", "model": "auto", "client_id": f" {github.client_id} ", "github_url": f"{github.url}/"}
        signed_in("admin").post("/capabilities/providers/copilot/", form | changes)
        worker.drain()
        return Provider.objects.get()

    return post


@pytest.fixture
def redeem(copilot, launch, github):
    """`redeem()` launches a run of an hour: the run and its credential."""
    github.requests.clear()

    def launched():
        run, reference = launch(copilot)
        return run, redeem_model(reference, run=run)

    return launched


def leave(provider, **time_left):
    Provider.objects.filter(pk=provider.pk).update(token_expires_at=now() + timedelta(**time_left))


def test_the_device_flow_shows_admins_the_user_code_and_nobody_a_secret(begin, signed_in, worker, github, recorded):
    provider = begin()
    user_code = device_flow.prompt(provider)["user_code"]
    hidden = [store.get(sources.brief_secret(provider))]
    shown = signed_in("admin").get(provider.url).text
    assert user_code in shown
    assert user_code not in signed_in("operator").get(provider.url).text

    github.fail("access_token", 503)
    github.answer(user_code.lower())
    worker.skip_ahead()
    worker.skip_ahead()

    provider.refresh_from_db()
    assert (provider.state, provider.login) == ("active", "demo-user")
    stored = sorted(store.names(provider.secret_folder))
    assert stored == [provider.secret_name("access-token"), provider.secret_name("refresh-token")]
    assert Duty.objects.get(kind="stored_secret").state == "done"
    shown += signed_in("admin").get(provider.url).text + recorded()
    assert not any(secret.get_secret_value() in shown for secret in [*hidden, *map(store.get, stored)])


def test_polling_keeps_to_the_interval_and_slows_down_when_told(begin, worker, github, monkeypatch):
    github.world.device_interval = 5
    provider = begin()
    worker.skip_ahead()
    assert github.requests["access_token"] == 0

    for ahead in (6, 12, 18):  # only our clock moves, so to GitHub the second poll comes too soon
        monkeypatch.setattr(device_flow, "time", SimpleNamespace(time=lambda ahead=ahead: time.time() + ahead))
        worker.skip_ahead()
    assert (github.requests["access_token"], sources.latest_operation(provider).data["interval"]) == (2, 10)


@pytest.mark.parametrize("code", ["github_device_denied", "github_device_code_expired"])
def test_a_declined_or_expired_code_can_be_tried_again(begin, signed_in, worker, github, code):
    admin, provider = signed_in("admin"), begin()
    if code == "github_device_denied":
        github.answer(device_flow.prompt(provider)["user_code"], approve=False)
    else:
        github.world.clock_offset = 901
    worker.skip_ahead()
    assert shown_reason(admin.get(provider.url)) == code
    assert store.names(provider.secret_folder) == []

    admin.post(f"{provider.url}change/", {"model": "auto", "client_id": github.client_id, "github_url": github.url})
    worker.drain()
    provider.refresh_from_db()
    github.answer(device_flow.prompt(provider)["user_code"])
    worker.skip_ahead()
    assert Provider.objects.values_list("state", "reason_code").get() == ("active", "")


@pytest.mark.parametrize("code", ["github_client_unknown", "github_unreachable", "github_device_flow_disabled"])
def test_a_flow_that_cannot_start_says_why(begin, github, code):
    github.world.apps[1].device_flow = False
    wrong = {"github_client_unknown": {"client_id": "Iv23unknown"}, "github_unreachable": {"github_url": closed_url()}}
    provider = begin(**wrong.get(code, {}))
    assert (provider.state, provider.reason_code) == ("refused", code)


def test_an_approval_after_revocation_stores_nothing(begin, worker, github):
    provider = begin()
    github.answer(device_flow.prompt(provider)["user_code"])
    revocation.revoke(provider)
    worker.drain()
    assert (Provider.objects.get().state, store.names("provider/")) == ("revoked", [])
    assert not Duty.objects.filter(closed_at=None)


def test_the_credential_is_bound_to_the_run_and_ends_at_its_deadline(redeem, copilot, github):
    run, credential = redeem()
    delivered = ConfigureRequest(run_id=str(run.id), **credential.fields).copilot_credential
    assert delivered.usable_for(str(run.id))
    assert not delivered.usable_for("another run")
    assert delivered.expires_at == credential.expires_at == copilot.snapshots.get().expires_at
    assert all(f"{end:%H:%M}" in credential.note for end in (credential.expires_at, copilot.token_expires_at))
    assert github.requests["access_token"] == 0


def test_a_token_that_never_expires_is_never_refreshed(github, request):
    github.world.apps[1].expiring_tokens = False
    _, credential = request.getfixturevalue("redeem")()
    assert "has no expiry" in credential.note
    assert credential.expires_at < now() + timedelta(hours=1)


def test_a_refresh_waits_for_live_runs_to_be_released(redeem, copilot, github):
    first_run, first = redeem()
    leave(copilot, minutes=30)

    second_run, second = redeem()
    assert second.secret == first.secret
    assert second.expires_at == Provider.objects.get().token_expires_at
    assert github.accepts(first.secret)

    for run in (first_run, second_run):
        duties.settle(duties.of(run))
    _, third = redeem()
    assert third.expires_at > now() + timedelta(minutes=59)
    assert (github.accepts(first.secret), github.accepts(third.secret)) == (False, True)
    assert Provider.objects.get().version == 1


def test_a_nearly_spent_token_is_refreshed_even_while_held(redeem, copilot):
    _, first = redeem()
    leave(copilot, minutes=5)
    assert redeem()[1].secret != first.secret


@pytest.mark.races
def test_launches_at_once_refresh_once(copilot, launch, github):
    leave(copilot, minutes=1)
    github.requests.clear()
    launches = [launch(copilot) for _ in range(8)]

    credentials = race(*[lambda run=run, ref=ref: redeem_model(ref, run=run) for run, ref in launches])

    assert github.requests["access_token"] == 1
    assert len({credential.secret for credential in credentials}) == 1
    assert github.accepts(credentials[0].secret)
    assert events(copilot.subject).count("copilot.token_refreshed") == 1
    assert copilot_tokens.holds(Provider.objects.get()).count() == 8


def test_an_outage_changes_nothing_and_the_old_token_serves_while_it_lasts(redeem, copilot, github):
    github.fail("access_token", 503, 503)
    leave(copilot, minutes=30)
    assert github.accepts(redeem()[1].secret)
    leave(copilot, minutes=1)
    assert refusal(redeem) == "github_unavailable"
    assert github.accepts(redeem()[1].secret)


def test_after_a_lost_refresh_the_dead_token_is_never_lent(redeem, copilot, github, agent, signed_in):
    leave(copilot, minutes=30)
    github.fail("access_token", "lose-reply")
    assert refusal(redeem) == "github_no_reply"
    leave(copilot, hours=2)

    assert refusal(redeem) == "github_copilot_auth_required"

    assert refusal(access.default_provider, agent) == "github_copilot_auth_required"
    assert shown_reason(signed_in("operator").get(copilot.url)) == "github_copilot_auth_required"
    assert store.names("provider/") == []


def test_the_lease_of_a_dead_worker_is_taken_over(redeem, github):
    Provider.objects.update(refreshing_until=now() + timedelta(seconds=0.1))
    assert github.accepts(redeem()[1].secret)
    assert (github.requests["access_token"], Provider.objects.get().refreshing_until) == (1, None)


def test_a_refresh_does_not_undo_a_revocation(redeem, copilot, monkeypatch):
    leave(copilot, minutes=1)
    refresh = GitHub.refresh
    monkeypatch.setattr(GitHub, "refresh", lambda *given: (refresh(*given), revocation.revoke(copilot))[0])
    assert refusal(redeem) == "source_revoked"
    assert store.names("provider/") == []
