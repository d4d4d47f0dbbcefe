from datetime import timedelta

import pytest
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.capabilities import github_entry, grants, repositories, repository_tokens, revocation
from adminui.capabilities.models import Grant, Repository
from adminui.capabilities.redemption import redeem_repository
from adminui.clients.github import GitHub
from adminui.operations import duties
from adminui.secretstore import store
from agenthost.wire.configure import ConfigureRequest
from tests.capabilities.helpers import events, refusal, shown_reason
from tests.fixtures.capabilities import settled


@pytest.fixture
def launched(repository, launch):
    return launch(repository)


@pytest.fixture
def redeem(launched):
    return lambda: redeem_repository(launched[1], run=launched[0])


@pytest.fixture
def owed(launched):
    return duties.of(launched[0])


def nothing_is_left(github):
    return (github.world.tokens, store.names("repository-token/"), repository_tokens.open_duties().count()) == (
        {},
        [],
        0,
    )


def test_a_repository_is_named_as_people_paste_it():
    for pasted in [
        " acme/website/ ",
        "acme / website",
        "https://github.com/acme/website.git",
        "github.com/acme/website/tree/main?tab=readme",
        "git@github.com:acme/website.git",
    ]:
        assert github_entry.repository_name(pasted) == "acme/website"
    for wrong in ["website", "acme/..", "acme/web site", "a/b/c"]:
        assert refusal(github_entry.repository_name, wrong) == "github_repository_name_invalid"


def test_the_look_up_pins_the_id_and_revokes_its_own_token(repository, github):
    assert (repository.github_id, repository.default_branch) == (7001, "main")
    assert "repository.token_minted" in events(repository.subject)
    assert nothing_is_left(github)


def test_a_look_up_says_what_is_missing_and_works_once_that_is_put_right(signed_in, worker, github_app, github):
    admin, (installed,) = signed_in("admin"), github.world.installations.values()
    installed.repositories, installed.permissions["contents"] = [], "read"
    form = {"name": "acme/api", "app": github_app.pk, "access": "write"}
    page = admin.post("/capabilities/repositories/new/", form).url
    worker.drain()
    assert shown_reason(admin.get(page)) == "github_app_not_installed"

    installed.repositories = ["api"]
    for access, code in [("write", "github_permissions_missing"), ("read", None)]:
        admin.post(f"{page}change/", form | {"access": access})
        worker.drain()
        assert shown_reason(admin.get(page)) == code
    assert Repository.objects.get().state == "active"


@pytest.mark.parametrize(
    ("access", "permissions"),
    [("read", {"contents": "read"}), ("write", {"contents": "write", "pull_requests": "write"})],
)
def test_a_token_has_the_least_scope_and_ends_on_release(github_app, launch, github, recorded, access, permissions):
    run, reference = launch(settled(repositories.add(name="acme/api", app=github_app, access=access)))
    credential = redeem_repository(reference, run=run)

    (token,) = github.world.tokens.values()
    assert (token.repositories, token.permissions) == (["api"], permissions | {"metadata": "read"})
    assert github.accepts(ConfigureRequest(run_id="r", **credential.fields).repository_access_token)
    assert credential.secret.get_secret_value() not in recorded()

    assert duties.settle(duties.of(run)) == []
    assert not github.accepts(credential.secret)
    assert nothing_is_left(github)


def test_redeeming_again_returns_the_token_that_the_pod_may_hold(redeem, github):
    assert redeem() == redeem()
    assert github.requests["mint"] == 1


def test_a_failed_mint_refuses_and_owes_nothing(redeem, github, recorded):
    for status, code in [
        (401, "github_app_rejected"),
        (403, "github_installation_suspended"),
        (404, "github_app_not_installed"),
        (422, "github_permissions_missing"),
        (429, "github_rate_limited"),
        (500, "github_unavailable"),
    ]:
        github.fail("mint", status)
        assert refusal(redeem) == code
        assert nothing_is_left(github)
    assert "Failing as asked" not in recorded()


def test_a_mint_whose_reply_was_lost_is_outstanding_until_it_expires(redeem, owed, github, worker):
    github.fail("mint", "lose-reply")
    assert refusal(redeem) == "github_no_reply"
    worker.skip_ahead()
    assert owed.values_list("state", "reason_code").get() == ("due", "github_mint_reply_lost")
    assert owed.get().expires_at.timestamp() > next(iter(github.world.tokens.values())).expires_at

    owed.update(expires_at=now())
    worker.skip_ahead()
    assert owed.get().state == "expired"


def test_a_worker_that_dies_after_minting_leaves_its_duty(redeem, owed, github, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(store, "put", lambda name, secret: exit())
        with pytest.raises(SystemExit):
            redeem()
    assert github.accepts(redeem().secret)
    assert list(owed.values_list("state", flat=True)) == ["due", "held"]


@pytest.mark.parametrize("fault", [500, "lose-reply"])
def test_the_token_is_kept_until_its_revocation_is_confirmed(redeem, owed, github, worker, recorded, fault):
    token = redeem().secret
    github.fail("revoke", fault)
    assert len(duties.settle(owed)) == 1
    assert store.get(owed.get().target) == token
    assert token.get_secret_value() not in recorded()
    worker.skip_ahead()
    assert nothing_is_left(github)


def test_a_token_that_expires_unrevoked_leaves_the_store(redeem, owed, github):
    redeem()
    github.fail("revoke", 500)
    owed.update(expires_at=now() - timedelta(seconds=1))
    duties.settle(owed)
    assert (owed.get().state, store.names("repository-token/")) == ("expired", [])


def test_a_token_minted_before_a_failed_second_check_is_revoked(redeem, github, agent, monkeypatch):
    mint = GitHub.mint
    monkeypatch.setattr(GitHub, "mint", lambda *given: (mint(*given), agent.tags.clear())[0])
    assert refusal(redeem) == "grant_tag_lost"
    assert github.requests["mint"] == 1
    assert nothing_is_left(github)


def test_a_token_wider_than_asked_for_is_revoked_unused(redeem, github, monkeypatch):
    mint = GitHub.mint
    monkeypatch.setattr(GitHub, "mint", lambda *given: mint(*given[:-1], {}))
    assert refusal(redeem) == "github_token_too_wide"
    assert nothing_is_left(github)


@pytest.mark.parametrize("what", ["grant", "repository", "app"])
def test_a_revocation_ends_live_tokens_without_waiting_for_release(redeem, repository, github, worker, what):
    redeem()
    if what == "grant":
        grants.revoke(Grant.objects.get())
    else:
        revocation.revoke(repository if what == "repository" else repository.app)
    worker.skip_ahead()
    assert nothing_is_left(github)
    assert refusal(redeem) == ("grant_revoked" if what == "grant" else "source_revoked")
    assert bool(store.names("github_app/")) == (what != "app")


def test_the_stand_in_refuses_a_stale_signature_and_an_expired_token(redeem, repository, github):
    token = redeem().secret
    github.world.clock_offset = 3601
    assert not github.accepts(token)
    assert refusal(repository_tokens.mint, repository, {}, repository.subject, until=now()) == "github_app_rejected"
    assert refusal(repository.app.github.app, SecretStr("unsigned")) == "github_app_rejected"
