import json
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.accounts import people
from adminui.capabilities import github_apps, github_entry
from adminui.capabilities.models import GitHubApp
from adminui.clients.http import session
from adminui.demo.standins.github import registration
from adminui.demo.standins.github.app import GitHubStandIn
from adminui.demo.standins.github.state import App
from adminui.operations.models import Operation
from adminui.secretstore import store
from tests.capabilities.helpers import refusal, shown_reason
from tests.fixtures.github import rsa_key
from tests.fixtures.people import PASSWORD
from tests.fixtures.process import BIN

ENTER = "/capabilities/github-apps/enter/"


@pytest.fixture
def admin(signed_in, settings):
    settings.ORIGIN = "http://127.0.0.1"
    return signed_in("admin")


@pytest.fixture
def created(admin, worker, github):
    """The app's page, and the path and query that GitHub sends the browser back to."""
    form = {"name": "Acme agents", "organization": "@acme", "github_url": github.url}
    page = admin.post("/capabilities/github-apps/new/", form).url
    assert admin.post("/capabilities/github-apps/new/", form).url == page
    worker.drain()
    handed = admin.get(page).context["manifest"]
    fields = {"manifest": handed["manifest"], "confirmed": "yes"}
    back = urlsplit(session().post(handed["action"], fields).headers["Location"])
    return page, back.path, dict(parse_qsl(back.query))


def test_the_manifest_code_is_exchanged_by_a_worker_and_then_forgotten(created, admin, worker, github, recorded):
    page, path, query = created
    assert admin.get(path, query).url == page
    assert github.requests["conversion"] == 0
    assert query["code"] not in recorded()

    worker.drain()

    app = GitHubApp.objects.get()
    assert (app.state, app.slug, app.owner) == ("active", "acme-agents", "acme")
    assert store.names(app.secret_folder) == [app.secret_name("private-key")]
    assert app.github.app(github_apps.signed(app)).slug == "acme-agents"
    assert "PRIVATE KEY" not in admin.get(page).text + recorded()
    assert "still open" in admin.get(path, query, follow=True).text


def test_a_redirect_with_another_state_or_for_another_admin_is_ignored(created, admin, client, worker, github):
    _, path, query = created
    client.force_login(people.add(username="second", role="admin", password=SecretStr(PASSWORD)))
    for who, sent in [(admin, query | {"state": "forged"}), (admin, {"code": query["code"]}), (client, query)]:
        assert "so it was ignored" in who.get(path, sent, follow=True).text
    worker.skip_ahead()
    assert (github.requests["conversion"], store.names("github_app/")) == (0, [])


def test_a_manifest_that_is_left_or_a_code_that_is_spent_says_so(created, admin, worker, github):
    page, path, query = created
    github.world.clock_offset = 3601
    admin.get(path, query)
    worker.drain()
    assert shown_reason(admin.get(page)) == "github_manifest_code_rejected"
    assert store.names("github_app/") == []

    left = github_apps.begin_manifest(name="Left", organization="", github_url=github.url)
    Operation.objects.update(deadline=now())
    worker.drain()
    Operation.objects.update(deadline=now())
    worker.skip_ahead()
    assert shown_reason(admin.get(left.url)) == "github_manifest_expired"


def test_a_key_is_read_however_its_lines_were_mangled(github):
    pem = github.add_app()[1].get_secret_value()
    for pasted in (pem.replace("\n", "\r\n"), pem.replace("\n", " "), json.dumps(pem)):
        assert github_entry.private_key(SecretStr(pasted)) == SecretStr(pem)
    for wrong in (pem[:900], pem[:300] + pem[-100:], github.world.apps[2].public_key):
        assert refusal(github_entry.private_key, SecretStr(wrong)) == "github_private_key_invalid"


def test_the_api_address_follows_from_the_github_address():
    for typed, api_url in [
        (" GitHub.com/acme ", "https://api.github.com"),
        ("https://acme.ghe.com/", "https://api.acme.ghe.com"),
        ("https://git.example.invalid/api/v3", "https://git.example.invalid/api/v3"),
    ]:
        assert github_entry.addresses(typed)["api_url"] == api_url


def test_a_wrong_key_is_not_kept_and_does_not_replace_a_working_one(admin, worker, github):
    app_id, right = github.add_app()
    wrong = registration.give_key(App(id=0, name="", slug="", client_id="", permissions={}), rsa_key(1))
    form = {"app_id": app_id, "github_url": github.url}
    response = admin.post(ENTER, form | {"private_key": wrong[:900]})
    assert (shown_reason(response), GitHubApp.objects.count()) == ("github_private_key_invalid", 0)
    assert wrong[40:80] not in response.text

    for key, state, code, kept in [
        (wrong, "refused", "github_app_rejected", []),
        (right.get_secret_value(), "active", "", [right]),
        (wrong, "active", "github_app_rejected", [right]),
    ]:
        admin.post(ENTER, form | {"private_key": key})
        worker.drain()
        assert GitHubApp.objects.values_list("state", "reason_code").get() == (state, code)
        assert list(map(store.get, store.names("github_app/"))) == kept


def test_the_stand_in_runs_alone_and_keeps_its_state(tmp_path):
    file = tmp_path / "github.json"
    command = [BIN / "warmgate", "standin", "github", "--state-file", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            told = json.loads(process.stdout.readline())
            issued = session().post(f"{told['url']}/login/device/code", {"client_id": told["copilotClientId"]})
        finally:
            process.terminate()
    code = dict(parse_qsl(issued.text))
    assert [device.user_code for device in GitHubStandIn(file).world.devices.values()] == [code["user_code"]]
    assert code["device_code"] not in file.read_text()
