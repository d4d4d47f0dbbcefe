"""Secrets that reach the console as settings, while what they open is down or quotes them."""

import secrets
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import Client
from starlette.requests import Request
from starlette.responses import JSONResponse

from adminui.console.health import readings
from tests.fixtures.process import Console
from tests.leaks.haystack import Haystack
from tests.leaks.remotes import Bystander, Careless
from tests.leaks.size import long_only, share
from tests.leaks.test_sweep import STATUSES
from tests.on_postgres import free_port
from tests.refusals import assert_shown
from tests.waiting import until


async def discovery(scope, receive, send):
    origin = str(Request(scope).base_url)
    routes = {f"{name}_endpoint": origin + name for name in ("authorization", "token", "userinfo")}
    await JSONResponse({"issuer": origin, "jwks_uri": f"{origin}keys", **routes})(scope, receive, send)


@pytest.fixture
def remote(watch):
    remote = Careless(discovery, Bystander())
    with remote.server, remote.bystander.server:
        yield remote
    assert (remote.failed > 0, remote.bystander.requests, watch.leaks()) == (True, [], [])


def test_an_identity_provider_that_quotes_the_client_secret_or_redirects_gets_nobody_in(remote, watch, settings):
    secret = watch.plant(secrets.token_hex(20), "the OIDC settings")
    settings.OIDC = settings.OIDC | {"issuer": remote.url, "client_id": "warmgate", "client_secret": secret}
    for status in {307, *share(STATUSES, quick=1)}:
        client = Client()
        [state] = parse_qs(urlsplit(client.post("/accounts/sso/").url).query)["state"]
        with remote.failing(status, after=1):
            assert "sso_failed" in client.get("/accounts/sso/callback/", {"code": "a", "state": state}).text
        assert secret.encode() in remote.received[-1][1]


def test_a_vault_that_quotes_its_token_or_redirects_is_only_called_down(remote, watch, settings, signed_in):
    admin, token = signed_in("admin"), watch.plant(secrets.token_hex(20), "Vault's settings")
    settings.SECRET_STORE, settings.VAULT = "vault", settings.VAULT | {"url": remote.url, "token": token, "prefix": "a"}
    for status in {307, *share(STATUSES, quick=1)}:
        with remote.failing(status):
            readings.probe()
        [reading] = [part for part in readings.parts() if part.name == readings.SECRET_STORE]
        assert_shown(admin, "/health/", reading.refusal.reason.code)
        assert remote.received[-1][0]["x-vault-token"] == token


@long_only
@pytest.mark.timeout(400)
def test_a_console_whose_database_or_broker_is_down_shows_neither_their_passwords_nor_its_keys(tmp_path):
    names = ("database", "broker", "WARMGATE_ENCRYPTION_KEY", "WARMGATE_SESSION_KEY", "WARMGATE_AUDIT_SIGNING_KEY")
    given, seen, nowhere = {name: secrets.token_hex(32) for name in names}, Haystack(), f"127.0.0.1:{free_port()}"
    keys = {name: given[name] for name in names[2:]} | {"WARMGATE_LOG_LEVEL": "DEBUG"}

    no_database = Console(tmp_path, DATABASE_URL=f"postgres://warmgate:{given['database']}@{nowhere}/warmgate", **keys)
    for command in ("serve --port 0", "audit verify"):
        ended = no_database.run(*command.split())
        seen.add("output", command, ended.stdout + ended.stderr)
        assert ended.returncode == 1

    console = Console(tmp_path, "serve", CELERY_BROKER_URL=f"redis://:{given['broker']}@{nowhere}/0", **keys).start()
    try:
        until(lambda: nowhere in console.log.read_text().partition("Ctrl-C")[2], timeout=90)
    finally:
        console.stop()
    seen.add_files("file", tmp_path)
    assert seen.find({value: name for name, value in given.items()}) == []
    print(f"{seen.size:,} bytes:", seen.items)
