from uuid import uuid4

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from adminui.capabilities import byok, grants
from adminui.capabilities.models import Grant
from adminui.capabilities.urls import urlpatterns
from adminui.identity.models import Tag
from tests.fixtures.browser import confirm


def test_everyone_sees_and_only_admins_change(signed_in, provider, copilot, repository):
    pages = ["/capabilities/", provider.url, copilot.url, repository.url, repository.app.url]
    seen = {"capabilities", "provider", "repository", "github_app"}
    guarded = [route for route in urlpatterns if route.name not in seen]
    for role in ("operator", "auditor", "support"):
        client = signed_in(role)
        for page in map(client.get, pages):
            assert page.status_code == 200
            assert 'action="/capabilities/' not in page.text
        for route in guarded:
            path = "/" + str(route.pattern).replace("<uuid:pk>", str(provider.pk))
            assert {client.get(path).status_code, client.post(path).status_code} - {405} == {403}


def test_an_operator_sees_what_an_agent_may_use_and_why_not(signed_in, api, provider, copilot, agent, tag):
    grants.grant(provider, tag)
    grants.grant(copilot, Tag.objects.create(id=uuid4(), name="<other>"))
    page = signed_in("operator").get("/capabilities/", {"agent": " Scout"}).text
    assert f'<tr id="choice-{provider.pk}">' in page
    assert f'<tr id="choice-{copilot.pk}" data-reason="capability_not_granted">' in page
    assert "&lt;other&gt;" in page
    listed = api("support").get(f"/api/v1/agents/{agent.pk}/capabilities").json()
    assert [(each["name"], each["usable"]) for each in listed] == [("copilot", False), ("demo", True)]
    assert listed[0]["reason"]["code"] == "capability_not_granted"


def test_the_list_costs_the_same_however_long_it_is(signed_in, model, agent, tag, django_assert_max_num_queries):
    for number in range(10):
        grants.grant(byok.add(f"p{number}", byok.Settings("openai", model.url, "m", SecretStr("none"))), tag)
    client = signed_in("auditor")
    with django_assert_max_num_queries(9):
        assert client.get("/capabilities/?agent=scout").status_code == 200


def test_the_api_does_what_the_buttons_do(api, worker, github, model, tag):
    admin, operator, (app_id, key) = api("admin"), api("operator"), github.add_app()

    def post(path, **body):
        assert operator.post(f"/api/v1/{path}", body).status_code == 403
        reply = admin.post(f"/api/v1/{path}", body)
        assert reply.status_code in (200, 201), reply.text
        assert "PRIVATE KEY" not in reply.text
        worker.drain()
        return reply.json()

    def read(path):
        return operator.get(f"/api/v1/{path}").json()

    settings = {"base_url": model.url, "model": model.name}
    keyed = f"providers/{post('providers', name='keyed', api_key='sk-wrong', **settings)['id']}"
    assert read(keyed)["reason"]["code"] == "model_key_rejected"
    post(f"{keyed}/change", api_key=model.key, **settings)
    assert post(f"{keyed}/test")["test_state"] == "checking"
    assert (read(keyed)["test_state"], read(keyed)["reason"]) == ("passed", None)

    settings = {"client_id": github.client_id, "github_url": github.url}
    seat = f"providers/{post('providers/copilot', name='seat', **settings)['id']}"
    post(f"{seat}/authorization", model="other", **settings)
    github.answer(admin.get(f"/api/v1/{seat}/authorization").json()["prompt"]["user_code"])
    worker.skip_ahead()
    assert (read(seat)["login"], read(seat)["model"]) == ("demo-user", "other")
    assert admin.post(f"/api/v1/{seat}/test").json()["reason"]["code"] == "source_wrong_kind"

    app = post("github-apps", app_id=int(app_id), private_key=key.get_secret_value(), github_url=github.url)["id"]
    post(f"github-apps/{app}/key", app_id=app_id, private_key=key.get_secret_value())
    code = f"repositories/{post('repositories', name='acme/api', app=app)['id']}"
    post(f"{code}/change", app=app, access="write")
    assert (read(code)["state"], read(code)["permissions"]["contents"]) == ("active", "write")

    granted = post("grants", source="acme/api", tag="Agent")
    assert read("grants")["items"] == [granted]
    assert post(f"grants/{granted['id']}/revoke")["revoked_at"]
    for path in (keyed, seat, code, f"github-apps/{app}"):
        assert post(f"{path}/revoke")["state"] == "revoked"
    assert [len(read(path)["items"]) for path in ("providers", "repositories", "github-apps", "grants")] == [2, 1, 1, 0]


@pytest.mark.slow
def test_an_admin_connects_each_kind_in_a_browser(browse, worker, model, github, agent):
    worker.start()
    page = browse("admin")

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    def fill(**fields):
        for name, value in fields.items():
            page.locator(f"[name={name}]").fill(value)

    def becomes(state):
        expect(page.locator("h1 .state")).to_have_text(state)

    page.goto("/capabilities/")
    press("Add your first provider", "link")
    expect(page.get_by_label("API version")).to_be_hidden()
    fill(name="team", base_url=model.url, model=model.name, api_key=model.key)
    press("Add and test")
    becomes("Test passed")
    press("Grant")

    page.goto("/capabilities/providers/copilot/")
    fill(client_id=github.client_id, github_url=github.url)
    github.world.device_interval = 1
    press("Get a code")
    user_code = page.locator(".user-code code").inner_text()
    with page.expect_popup() as opened:
        press("Open GitHub", "link")
    opened.value.get_by_label("Code").fill(user_code)
    opened.value.get_by_role("button", name="Authorize").click()
    becomes("Connected")

    page.goto("/capabilities/repositories/new/")
    fill(name="Acme agents")
    expect(page.get_by_label("GitHub address")).to_have_value(github.url)
    press("Continue")
    press("Continue to GitHub")
    press("Create GitHub App for acme")
    becomes("Connected")
    press("Install on GitHub", "link")
    press("Install")
    fill(name="acme/website")
    press("Add repository")
    becomes("Connected")
    press("Grant")
    confirm(page, "Revoke grant")
    assert Grant.objects.filter(revoked_at=None).get().source.name == "team"

    page.goto("/capabilities/")
    page.get_by_label("Agent", exact=True).select_option("scout")
    expect(page.locator("#for-agent [data-reason=capability_not_granted]")).to_have_count(2)
