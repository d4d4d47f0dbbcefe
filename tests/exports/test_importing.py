import logging

from django.apps import apps
from pydantic import SecretStr

from adminui.clients.turnkey import enclave, secrets
from adminui.identity.exports import importing, vault
from adminui.identity.exports.models import Secret
from adminui.operations.models import Operation
from tests.fixtures.exports import exported_value
from tests.fixtures.identity import finished

MARKER = "marker-7f3a-line-one"
TOKEN = {"name": "billing/API_TOKEN", "consensus": "unilateral", "value": MARKER}


def everything_recorded():
    return repr([list(model._base_manager.values()) for model in apps.get_models()])


def test_an_imported_value_reaches_turnkey_and_is_recorded_nowhere(desk, turnkey, signed_in, api, caplog):
    caplog.set_level(logging.DEBUG)
    admin, typed = signed_in("admin"), {"scope": " Billing/ ", "name": "API_TOKEN", "consensus": "approval"}
    turnkey.switches.lose_replies = 1
    change = admin.post("/secrets/import/", typed | {"value": f"{MARKER}\r\nline two\r\n"})
    assert MARKER not in everything_recorded()
    desk.done(Operation.objects.get(kind="import_secret"))

    secret = Secret.objects.get()
    assert (secret.name, secret.properties) == ("billing/API_TOKEN", {"consensus": "approval", "scope": "billing"})
    assert turnkey.requests["export_secrets"] == 0
    assert exported_value(turnkey.root, secret.pk) == f"{MARKER}\nline two"
    desk.assert_nothing_is_left()
    again = admin.post("/secrets/import/", typed | {"value": MARKER})
    assert b"secret_name_taken" in again.content
    listing = b"".join(admin.get("/secrets/?format=csv").streaming_content).decode()
    assert "billing/API_TOKEN,approval,billing" in listing
    assert api("auditor").get("/api/v1/secrets").json()["items"][0]["name"] == secret.name
    pages = [admin.get(path).content.decode() for path in ("/secrets/", change.url, "/audit/")]
    for text in [*pages, again.content.decode(), listing, caplog.text, everything_recorded()]:
        assert MARKER not in text
        assert "encappedPublic" not in text

    desk.done(Operation.objects.get(pk=api("admin").delete(f"/api/v1/secrets/{secret.pk}").json()["id"]))
    assert secrets.listed(turnkey.root) == list(Secret.objects.all()) == []


def test_a_value_is_not_sent_to_an_unpinned_signer(desk, turnkey, worker, api, monkeypatch):
    admin = api("admin")
    assert admin.put("/api/v1/secrets/signer", {"signer": ""}, "application/json").status_code == 200
    operation = Operation.objects.get(pk=admin.post("/api/v1/secrets", TOKEN).json()["id"])
    assert finished(worker, operation).reason_code == "enclave_signer_unknown"
    assert turnkey.requests["import_secrets"] == 0
    worker.skip_ahead()
    desk.assert_nothing_is_left()

    monkeypatch.setattr(enclave, "is_production", lambda base_url: True)
    refused = admin.put("/api/v1/secrets/signer", {"signer": turnkey.enclave_signer}, "application/json")
    assert refused.json()["reason"]["code"] == "enclave_signer_pinned"


def test_an_organization_without_secrets_is_told_so_and_read_back_as_ever(desk, turnkey, worker, signed_in):
    turnkey.switches.without_secrets = True
    turnkey.requests.clear()
    desk.look()
    assert not any("secrets" in endpoint for endpoint in turnkey.requests)
    support = signed_in("support")
    for _ in range(2):
        page = support.get("/secrets/")
        worker.drain()
    assert b"secrets_unavailable" in page.content
    assert turnkey.requests["list_secrets"] == 1
    operation = importing.import_secret(**TOKEN | {"value": SecretStr(MARKER)})
    assert finished(worker, operation).reason_code == "secrets_unavailable"
    worker.skip_ahead()
    turnkey.switches.without_secrets = False
    desk.assert_nothing_is_left()
    assert vault.read() == {}
    assert not vault.wanted().refusal


def test_bad_input_and_lesser_roles_are_refused_before_anything_is_kept(desk, api, signed_in):
    admin = api("admin")
    for wrong, code in [
        ({"name": "API_TOKEN"}, "scope_invalid"),
        ({"name": "x' || true || 'x/TOKEN"}, "scope_invalid"),
        ({"scope": "ops"}, "invalid_input"),
        ({"name": "billing/two words"}, "invalid_input"),
        ({"name": "warmgate-probe/TOKEN"}, "invalid_input"),
        ({"consensus": "both"}, "invalid_input"),
        ({"value": " \n"}, "invalid_input"),
        ({"value": MARKER * 1000}, "invalid_input"),
    ]:
        reply = admin.post("/api/v1/secrets", TOKEN | wrong)
        assert (reply.json()["reason"]["code"], MARKER in reply.text) == (code, False)
    operator, support = signed_in("operator"), signed_in("support")
    for path in ("import", "grant", "isolate", "signer"):
        assert operator.post(f"/secrets/{path}/").status_code == 403
    assert api("operator").post("/api/v1/secrets", TOKEN).status_code == 403
    assert support.post("/secrets/proofs/new/").status_code == 403
    desk.assert_nothing_is_left()
