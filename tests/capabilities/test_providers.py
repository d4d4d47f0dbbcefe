from dataclasses import replace

import pytest
from django.core.management import call_command
from pydantic import SecretStr

from adminui.capabilities import entry
from adminui.capabilities.models import Provider, Source
from adminui.capabilities.redemption import redeem_model
from adminui.operations.models import Operation
from adminui.secretstore import store
from agenthost.providers import TYPES
from agenthost.wire.configure import ConfigureRequest
from tests.capabilities.helpers import closed_url, events, refusal, shown_reason

NEW = "/capabilities/providers/new/"


@pytest.fixture
def form(model):
    return {"name": "team model", "kind": "openai", "base_url": model.url, "model": model.name, "api_key": model.key}


@pytest.mark.parametrize(
    ("kind", "ending", "more", "path"),
    [
        ("openai", "/v1/chat/completions/ ", {}, "/v1/chat/completions"),
        ("openai", "/v1/", {"wire_api": "responses"}, "/v1/responses"),
        ("azure", "/", {"azure_api_version": "2024-10-21"}, "/openai/deployments/stand-in/chat/completions"),
        ("azure", "", {"wire_api": "responses"}, "/openai/v1/responses"),
        ("anthropic", "/v1/messages", {}, "/v1/messages"),
    ],
)
def test_each_type_is_tested_at_once_as_pasted(signed_in, worker, model, form, recorded, kind, ending, more, path):
    admin = signed_in("admin")
    pasted = {
        "base_url": f" {model.origin}{ending}",
        "api_key": f"{model.key}\r\n",
        "headers": "X-Team: blue-77\r\n\r\n",
    }
    page = admin.post(NEW, form | pasted | more | {"kind": kind}).url
    assert "Testing" in admin.get(page).text
    assert not model.requests

    worker.drain()

    assert [(seen.path, seen.headers["x-team"]) for seen in model.requests] == [(path, "blue-77")]
    shown = admin.get(page).text + admin.get(f"{page}change/").text + admin.get("/capabilities/").text
    shown += admin.get("/capabilities/?format=csv").getvalue().decode()
    assert "Test passed" in shown
    assert shown.count(store.fingerprint(SecretStr(model.key))) >= 3
    assert model.key not in shown + recorded()
    assert "blue-77" not in shown + recorded()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda: {"api_key": "sk-wrong-marker"}, "model_key_rejected"),
        (lambda: {"model": "other"}, "model_not_found"),
        (lambda: {"base_url": closed_url()}, "model_unreachable"),
    ],
)
def test_a_failed_test_shows_its_reason(signed_in, worker, form, recorded, change, code):
    admin = signed_in("admin")
    page = admin.post(NEW, form | change()).url
    worker.drain()
    assert shown_reason(admin.get(page)) == code
    codes = ["duty.opened", "source.added", "duty.done", "provider.test_started", "provider.test_failed"]
    assert events(Provider.objects.get().subject) == codes
    assert "sk-wrong-marker" not in recorded()


def test_bad_input_has_its_own_reason_and_leaves_nothing(signed_in, form, recorded):
    admin = signed_in("admin")
    for change, code in [
        ({"base_url": "not a url"}, "source_url_invalid"),
        ({"base_url": "https://host.invalid:port/"}, "source_url_invalid"),
        ({"base_url": "https://me:marker@host.invalid/v1"}, "source_url_has_credentials"),
        ({"base_url": "https://host.invalid/v1?key=marker"}, "source_url_has_query"),
        ({"base_url": "http://host.invalid/v1"}, "source_url_not_encrypted"),
        ({"base_url": "http://host.invalid/v1", "in_cluster": "on"}, "source_url_not_encrypted"),
        ({"kind": "azure"}, "provider_azure_url_has_path"),
        ({"api_key": " \n"}, "provider_key_blank"),
        ({"api_key": "marker\x07x"}, "provider_key_malformed"),
        ({"api_key": "marker…"}, "provider_key_malformed"),
        ({"headers": "marker"}, "provider_headers_malformed"),
        ({"headers": "A: marker\na: marker"}, "provider_headers_malformed"),
        ({"name": "acme/website"}, "source_name_invalid"),
    ]:
        response = admin.post(NEW, form | change)
        assert (response.status_code, shown_reason(response)) == (422, code)
        assert 'value="stand-in"' in response.text
        assert "marker" not in response.text + recorded()
        assert form["api_key"] not in response.text
        assert (Source.objects.count(), Operation.objects.count(), store.names("provider/")) == (0, 0, [])


def test_plain_http_inside_a_cluster_needs_confirming():
    for address in ("http://llama.models.svc:8080/v1", "http://llama:8080", "http://10.0.0.7/v1"):
        assert refusal(entry.url, address) == "source_url_not_encrypted"
        assert entry.url(address, in_cluster=True) == address


def test_a_name_is_taken_in_any_letter_case(signed_in, provider, form):
    assert shown_reason(signed_in("admin").post(NEW, form | {"name": " DEMO"})) == "source_name_taken"
    assert store.names("provider/") == [provider.secret_name("api-key")]


def test_a_new_url_or_type_demands_the_key_and_headers_again(signed_in, form, model):
    admin = signed_in("admin")
    change = admin.post(NEW, form | {"headers": "X-Team: blue-77"}).url + "change/"
    assert not admin.get(change).context["form"].initial["in_cluster"]
    elsewhere = {"base_url": closed_url()}
    for attempt in (elsewhere | {"api_key": ""}, {"kind": "anthropic", "api_key": ""}, elsewhere):
        assert shown_reason(admin.post(change, form | attempt)) == "provider_key_needed_again"
    assert Provider.objects.values_list("base_url", "version").get() == (model.url, 1)

    assert admin.post(change, form | elsewhere | {"remove_headers": "on"}).status_code == 302
    assert Provider.objects.values_list("base_url", "header_names").get() == (elsewhere["base_url"], [])
    assert len(store.names("provider/")) == 1


def test_only_a_real_change_stops_live_runs(signed_in, provider, form, launch, model):
    admin, (run, reference) = signed_in("admin"), launch(provider)
    admin.post(f"{provider.url}change/", form | {"api_key": "", "base_url": f"{model.url}/"})
    assert redeem_model(reference, run=run).secret == SecretStr(model.key)

    admin.post(f"{provider.url}change/", form | {"api_key": "", "model": "other"})
    assert refusal(redeem_model, reference, run=run) == "source_changed"
    run, reference = launch(provider)
    assert redeem_model(reference, run=run).secret == SecretStr(model.key)


def test_a_test_of_an_older_version_sends_and_says_nothing(signed_in, worker, form, model):
    admin = signed_in("admin")
    page = admin.post(NEW, form).url
    admin.post(f"{page}test/")
    admin.post(f"{page}change/", form | {"base_url": closed_url()})
    worker.drain()
    assert (Operation.objects.count(), len(model.requests)) == (2, 0)
    assert shown_reason(admin.get(page)) == "model_unreachable"


def test_the_credential_fits_configure_and_names_all_to_scrub(api, form, launch, model):
    reply = api("admin").post("/api/v1/providers", form | {"headers": {"X-Gate": "Bearer gate-token"}})
    assert (reply.status_code, reply.json()["header_names"]) == (201, ["X-Gate"])
    assert model.key not in reply.text
    run, reference = launch(Provider.objects.get())

    credential = redeem_model(reference, run=run)

    sent = ConfigureRequest(run_id="r", **credential.fields).to_wire()["byokProviderConfiguration"]
    assert (sent["apiKey"], sent["wireApi"]) == (model.key, "completions")
    assert sent["headers"] == {"X-Gate": "Bearer gate-token"}
    assert {each.get_secret_value() for each in credential.secrets} == {model.key, "Bearer gate-token", "gate-token"}
    assert credential.expires_at is None
    assert "stays valid at its provider" in credential.note
    assert model.key not in repr(credential)


def test_revoking_deletes_the_key_and_restoring_grants_nothing(signed_in, provider, form, launch):
    admin = signed_in("admin")
    launch(provider)
    admin.post(f"/capabilities/{provider.pk}/revoke/")
    assert store.names("provider/") == []
    assert shown_reason(admin.post(f"{provider.url}change/", form | {"api_key": ""})) == "provider_key_blank"

    admin.post(f"{provider.url}change/", form)

    provider.refresh_from_db()
    assert (provider.state, provider.grants.filter(revoked_at=None).count()) == ("active", 0)


def test_a_new_type_of_provider_is_offered_and_needs_no_migration(signed_in, monkeypatch):
    monkeypatch.setitem(TYPES, "gateway", replace(TYPES["openai"], label="Our gateway"))
    admin = signed_in("admin")
    assert '<option value="gateway" data-takes="wire_api">Our gateway' in admin.get(NEW).text
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
