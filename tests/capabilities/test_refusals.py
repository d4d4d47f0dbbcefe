"""The rarer ways in which a source cannot be connected, granted or used."""

from uuid import uuid4

import pytest
from django.utils.html import escape

from adminui.capabilities import github_apps
from adminui.capabilities.models import GitHubApp, Provider
from adminui.reasons.github import MANIFEST_STATE_MISMATCH
from tests.refusals import assert_shown, code_of

pytestmark = pytest.mark.slow


def test_a_request_that_names_nothing_usable_changes_nothing(api, github, provider, desk):
    for name in ("Ops", "OPS"):
        desk.tag(name)
    admin, key, where = api("admin"), github.add_app()[1].get_secret_value(), {"github_url": github.url}
    cases = {
        "grant_tag_unknown": ("grants", {"source": "demo", "tag": "absent"}),
        "grant_tag_ambiguous": ("grants", {"source": "demo", "tag": "ops"}),
        "github_client_id_invalid": ("providers/copilot", {"name": "copilot", "client_id": "0" * 40, **where}),
        "github_app_id_invalid": ("github-apps", {"app_id": "my app", "private_key": key, **where}),
        "github_app_unknown": ("repositories", {"name": "acme/website", "app": uuid4()}),
    }
    assert [code_of(admin.post(f"/api/v1/{path}", body)) for path, body in cases.values()] == list(cases)
    assert (Provider.objects.count(), GitHubApp.objects.count(), provider.grants.count()) == (1, 0, 0)


def test_an_app_whose_github_speaks_no_tls_is_not_connected_and_gets_no_repository(api, signed_in, worker, github):
    app_id, key = github.add_app()
    app = github_apps.enter(app_id=app_id, private_key=key, github_url=github.url.replace("http:", "https:"))
    worker.drain()
    assert_shown(signed_in("admin"), app.url, "github_tls_failed")
    reply = api("admin").post("/api/v1/repositories", {"name": "acme/website", "app": app.pk})
    assert code_of(reply) == "github_app_not_connected"


def test_a_manifest_needs_a_real_organization_and_the_state_that_it_was_sent_with(signed_in, worker, github, origin):
    admin, form = signed_in("admin"), {"name": "Agents", "github_url": github.url}
    refused = admin.post("/capabilities/github-apps/new/", form | {"organization": "two words"})
    assert "github_organization_invalid" in refused.text
    page = admin.post("/capabilities/github-apps/new/", form).url
    worker.drain()
    back = admin.get(f"{page}created/", {"code": "a-code-from-elsewhere", "state": "another"}, follow=True)
    assert (escape(MANIFEST_STATE_MISMATCH.message) in back.text, github.requests["conversion"]) == (True, 0)


def test_a_status_that_github_never_gives_is_named_and_its_body_is_not(signed_in, worker, github):
    app_id, key = github.add_app()
    github.fail("app", 400)
    app = github_apps.enter(app_id=app_id, private_key=key, github_url=github.url)
    worker.drain()
    assert_shown(signed_in("admin"), app.url, "github_bad_reply")
    assert GitHubApp.objects.get().reason_detail == "The status was 400."
