from uuid import uuid4

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import SecretStr

from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.runs import release
from adminui.secretstore import store
from tests.on_postgres import free_port
from tests.runs.checks import assert_nothing_left, outcome

SECRET = SecretStr("a value to keep")
EVERY_CALL = [
    lambda: store.put("a", SECRET),
    lambda: store.find("a"),
    lambda: store.delete("a"),
    lambda: store.names(""),
    store.check,
]


def change(settings, **options):
    settings.VAULT = settings.VAULT | options


def assert_every_call_refused(code):
    for call in EVERY_CALL:
        with pytest.raises(Refused, match=code):
            call()


def test_no_earlier_version_lingers_even_where_the_mount_keeps_ten(vault, settings):
    vault.root("POST", "secret/config", max_versions=10).raise_for_status()
    for value in ("one", "two", "three"):
        store.put("a", SecretStr(value))
    path = f"{settings.VAULT['prefix']}/a"
    versions = vault.root("GET", f"secret/metadata/{path}").json()["data"]["versions"]
    assert [version["destroyed"] for version in versions.values()] == [True, True, False]
    store.delete("a")
    assert vault.root("GET", f"secret/metadata/{path}").status_code == 404


def test_another_installations_secrets_are_not_seen(vault, settings):
    store.put("run-1", SECRET)
    prefix = settings.VAULT["prefix"][:-1]
    change(settings, prefix=prefix, token=vault.token(prefix))
    assert (store.names(""), store.find("run-1")) == ([], None)


def test_the_environment_cannot_steer_the_client(vault, serve, monkeypatch, tmp_path):
    elsewhere = serve(lambda request: (500, None))
    for name in ("VAULT_ADDR", "http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, elsewhere.url)
    for name in ("no_proxy", "NO_PROXY", "VAULT_TOKEN", "VAULT_NAMESPACE"):
        monkeypatch.setenv(name, "other")
    store.put("a", SECRET)
    assert (store.get("a"), elsewhere.requests) == (SECRET, [])


@pytest.mark.parametrize("status", [200, 307, 404, 503])
def test_a_reply_that_is_not_vaults_is_neither_missing_nor_gone_nor_followed(vault, serve, settings, status):
    elsewhere = serve(lambda request: (204, None))
    front = serve(lambda request: (200, {"data": {"type": "kv", "options": {"version": "2"}}}))
    change(settings, url=front.url)
    with pytest.raises(Refused):
        store.check()  # signs in
    front.app = lambda request: (status, {"message": "from a proxy"}, {"Location": elsewhere.url})
    assert_every_call_refused("secret_store_unavailable")
    assert elsewhere.requests == []


def test_a_mount_that_was_removed_does_not_read_as_empty(vault, settings):
    vault.root("POST", "sys/mounts/brief", type="kv-v2").raise_for_status()
    change(settings, mount="brief", token=vault.http.headers["X-Vault-Token"])
    store.backend()._adapter.token = store.backend()._sign_in()
    vault.root("DELETE", "sys/mounts/brief").raise_for_status()
    assert_every_call_refused("secret_store_unavailable")


def test_a_version_1_engine_is_refused(vault, settings):
    vault.root("POST", "sys/mounts/old", type="kv").raise_for_status()
    change(settings, mount="old", token=vault.http.headers["X-Vault-Token"])
    assert_every_call_refused("not a KV version 2")


def test_a_revoked_token_is_refused_until_its_file_is_replaced(vault, settings, tmp_path):
    token, file = settings.VAULT["token"], tmp_path / "token"
    file.write_text(f"{token}\n")
    change(settings, token="", token_file=str(file))
    store.put("a", SECRET)
    vault.root("POST", "auth/token/revoke", token=token).raise_for_status()
    assert_every_call_refused("secret_store_denied")
    file.write_text(vault.token(settings.VAULT["prefix"]))
    assert store.get("a") == SECRET


def test_kubernetes_auth_signs_in_again_when_its_token_ends(vault, serve, authority, settings, tmp_path):
    account = {"username": "system:serviceaccount:warmgate:console", "uid": str(uuid4())}
    reviews = serve(lambda request: (201, {"status": {"authenticated": True, "user": account}}), tls=True)  # a stand-in
    claims = {"kubernetes.io": {"namespace": "warmgate", "serviceaccount": {"name": "console", "uid": account["uid"]}}}
    (tmp_path / "jwt").write_text(jwt.encode(claims, jwt.Key.load(ec.generate_private_key(ec.SECP256R1()), "ES256")))
    cluster = {"kubernetes_host": reviews.url, "kubernetes_ca_cert": authority.cert_pem.bytes().decode()}
    bound = {"bound_service_account_names": "console", "bound_service_account_namespaces": "warmgate"}
    vault.root("POST", "sys/auth/kubernetes", type="kubernetes").raise_for_status()
    vault.root("POST", "auth/kubernetes/config", disable_local_ca_jwt=True, **cluster).raise_for_status()
    vault.root("POST", "auth/kubernetes/role/wg", token_policies=settings.VAULT["prefix"], **bound).raise_for_status()
    change(settings, token="", role="wg", jwt_path=str(tmp_path / "jwt"))
    store.put("a", SECRET)
    vault.root("POST", "auth/token/revoke", token=store.backend()._adapter.token).raise_for_status()
    assert (store.get("a"), len(reviews.requests)) == (SECRET, 2)
    change(settings, role="unknown")
    assert_every_call_refused("secret_store_denied")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"url": ""}, "_URL"),
        ({"url": "http://vault.invalid"}, "_URL"),
        ({"url": "https://name:password@127.0.0.1"}, "_URL"),
        ({"prefix": ""}, "_PREFIX"),
        ({"prefix": "one/two"}, "_PREFIX"),
        ({"token": ""}, "_TOKEN"),
        ({"ca_bundle": "/no/such/file"}, "_CA_BUNDLE"),
    ],
)
def test_a_setting_that_cannot_work_is_named(settings, options, named):
    settings.SECRET_STORE = "vault"
    change(settings, **{"url": "http://127.0.0.1:1", "prefix": "test", "token": "t", **options})
    with pytest.raises(Refused, match=f"secret_store_misconfigured.*WARMGATE_VAULT{named}"):
        store.backend()


def test_a_store_that_is_down_refuses_a_launch_and_leaves_duties_outstanding(vault, launch, pool, worker, settings):
    live = launch()
    assert outcome(live) == ("ready", "")
    change(settings, url=f"http://127.0.0.1:{free_port()}")
    refused = launch()
    assert (outcome(refused)[1], refused.receipts.count()) == ("secret_store_unavailable", 0)
    release.end(live)
    worker.drain()
    worker.skip_ahead()
    outstanding = Duty.objects.filter(kind="run_credentials", target=str(live.pk), closed_at=None)
    assert [duty.reason_code for duty in outstanding] == ["secret_store_unavailable"]
    change(settings, url=vault.url)
    worker.skip_ahead()
    assert (outcome(live)[0], outcome(refused)) == ("released", ("refused", "secret_store_unavailable"))
    assert_nothing_left(pool)
