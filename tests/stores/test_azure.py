import pytest
from pydantic import SecretStr

from adminui.reasons import Refused
from adminui.runs import credentials
from adminui.secretstore import azure, store

SECRET = SecretStr("a value to keep")


def test_the_preview_credentials_key_stays_recognisable(key_vault):
    name = credentials.preview_name("0198c0de-0000-7000-8000-000000000001")
    store.put(name, SECRET)
    assert list(key_vault.app.live) == [f"test--{name}"]


def test_earlier_versions_are_disabled_and_deleting_purges(key_vault):
    for value in ("one", "two", "three", "four"):
        store.put("a", SecretStr(value))
    assert [version["enabled"] for version in key_vault.app.live["test--a"]] == [False, False, False, True]
    store.delete("a")
    assert (key_vault.app.live, key_vault.app.deleted) == ({}, {})


def test_what_a_crash_left_deleted_but_not_purged_is_finished_by_a_delete_or_a_write(key_vault):
    for name in ("a", "b"):
        store.put(name, SecretStr("old"))
    key_vault.app.deleted, key_vault.app.live = key_vault.app.live, {}
    store.delete("a")
    store.put("b", SECRET)
    assert (key_vault.app.deleted, store.get("b"), len(key_vault.app.live["test--b"])) == ({}, SECRET, 1)


def test_purge_protection_is_reported_until_soft_deletion_is_accepted(key_vault, settings):
    key_vault.app.purge_protection = True
    store.delete("never-there")
    store.put("a", SecretStr("old"))
    for _ in range(2):
        with pytest.raises(Refused, match="secret_not_purged"):
            store.delete("a")
    settings.AZURE = settings.AZURE | {"deletion": "soft"}
    store.delete("a")
    assert "can be recovered" in store.description()
    store.put("a", SECRET)
    assert store.get("a") == SECRET
    assert [version["enabled"] for version in key_vault.app.live["test--a"]] == [False, True]


def test_another_installations_secrets_are_not_seen(key_vault, settings):
    store.put("run-1", SECRET)
    settings.AZURE = settings.AZURE | {"prefix": "test-two"}
    assert (store.names(""), store.find("run-1")) == ([], None)


@pytest.mark.parametrize(
    ("status", "code"), [(307, "unavailable"), (403, "denied"), (404, "unavailable"), (503, "unavailable")]
)
def test_a_failing_vault_is_neither_missing_nor_gone_nor_followed(key_vault, serve, status, code):
    elsewhere = serve(lambda request: (200, {}), tls=True)
    store.put("a", SECRET)
    key_vault.app = lambda request: (status, {"message": "from a proxy"}, {"Location": elsewhere.url})
    for call in (lambda: store.put("a", SECRET), lambda: store.delete("a"), lambda: store.names(""), store.check):
        with pytest.raises(Refused, match=f"secret_store_{code}"):
            call()
    assert elsewhere.requests == []


@pytest.mark.parametrize("kind", ["", "default", "client-secret"])
def test_no_credential_is_guessed(settings, kind):
    with pytest.raises(Refused, match="secret_store_misconfigured"):
        azure.credential(azure.Settings(**settings.AZURE | {"credential": kind}))
