"""Against oidc-provider-mock, a real OpenID Connect provider, on loopback."""

import re
from html import unescape

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client

from adminui.accounts.models import User
from adminui.audit.models import Event
from adminui.clients import http
from adminui.demo.scenes import people as scene
from tests.fixtures.people import person
from tests.on_postgres import free_port

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def issuer():
    import oidc_provider_mock

    with oidc_provider_mock.run_server_in_thread() as server:
        yield f"http://127.0.0.1:{server.server_port}"


@pytest.fixture
def sso(issuer, database, settings, monkeypatch):
    """`sso(subject, **claims)` signs in, and gives the last page. Its `client` is that person's."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # as the provider's own command does, for plain loopback
    settings.OIDC = settings.OIDC | {
        "issuer": issuer,
        "client_id": "warmgate",
        "client_secret": "s3cret",
        "name": "Acme",
    }
    settings.OIDC_GROUPS = {"admin": ["root"], "operator": ["ops", "sre"], "auditor": ["audit"], "support": []}

    def sign_in(subject, *, to="/people/", answer=None, **claims):
        client, provider = Client(SERVER_NAME="localhost"), http.session()
        provider.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        authorize = client.post("/accounts/sso/", {"next": to}).url
        assert "code_challenge=" in authorize
        reply = provider.post(authorize, answer or {"sub": subject})
        assert reply.status_code == 302, reply.text
        back = reply.headers["Location"]
        if "state=" not in back:  # this provider leaves it out of a denial
            back += "&" + re.search("state=[^&]+", authorize)[0]
        return client.get(back, follow=True)

    return sign_in


def test_the_button_shows_only_when_a_provider_is_set(request, database):
    assert "Continue with" not in Client().get("/accounts/login/").text
    assert Client().post("/accounts/sso/").status_code == 404
    request.getfixturevalue("sso")
    assert "Continue with Acme" in Client().get("/accounts/login/").text


def test_the_role_follows_the_groups_at_each_sign_in(sso):
    page = sso("u1", preferred_username="Night Shift", groups=["audit", "sre"])
    assert (page.status_code, page.redirect_chain[-1][0]) == (200, "/people/")
    sso("u1", preferred_username="renamed", groups="root")
    sso("u1", groups=["other"])
    assert list(User.objects.values_list("username", "role")) == [("night-shift", "")]
    changes = Event.objects.filter(code__in=["person.added", "person.role_changed"]).order_by("seq")
    assert [event.data["role"] for event in changes] == ["operator", "admin", ""]
    assert page.client.get("/runs/").status_code == 403


def test_groups_may_be_in_a_nested_claim(sso, settings):
    settings.OIDC = settings.OIDC | {"groups_claim": "realm_access.roles"}
    sso("u1", realm_access={"roles": ["audit"]}, groups=["root"])
    assert User.objects.get().role == "auditor"


def test_no_group_gives_no_role_and_a_page_that_signs_out(sso):
    page = sso("u1")
    assert (page.status_code, "no_role" in page.text, "Sign out" in page.text) == (403, True, True)
    assert page.client.get("/api/v1/docs").status_code == 403
    page.client.post("/accounts/logout/")
    assert page.client.get("/").url.startswith("/accounts/login/")


@pytest.mark.parametrize("name", ["Admin", "warmgate", "terminal", "anonymous"])
def test_an_identity_never_gets_a_local_account_or_a_reserved_name(sso, name):
    User.objects.filter(pk=person("admin").pk).update(email="admin@example.com")
    page = sso("u1", preferred_username=name, email="admin@example.com", email_verified=True, groups=["audit"])
    assert page.context["me"].username.startswith(f"{name.lower()}+sso-")
    assert (page.context["me"].role, person("admin").role, person("admin").sso_identity) == ("auditor", "admin", None)


def test_no_token_or_claim_is_kept(sso):
    sso("u1", groups=["ops"], name="Marker Claim")
    with connection.cursor() as cursor:
        for table in ("socialaccount_socialaccount", "socialaccount_socialtoken", "socialaccount_socialapp"):
            cursor.execute(f"SELECT count(*) FROM {table}")
            assert cursor.fetchone() == (0,)
    kept = str([*(row.get_decoded() for row in Session.objects.all()), *User.objects.values(), *Event.objects.values()])
    assert not re.search("eyJ[\\w-]+\\.|Marker Claim|s3cret", kept)


def test_an_admin_can_give_such_a_person_neither_a_role_nor_a_password(sso, api):
    pk = sso("u1", groups=["audit"]).context["me"].pk
    for change in ({"role": "admin"}, {"password": "a long new password"}):
        reply = api("admin").patch(f"/api/v1/people/{pk}", change, content_type="application/json")
        assert reply.json()["reason"]["code"] == "person_managed_by_sso"


def test_each_way_to_fail_gives_a_reason_and_no_session(sso, settings):
    denied = sso("u1", answer={"action": "deny"})
    stray = Client().get("/accounts/sso/callback/?code=a&state=b")
    settings.OIDC = settings.OIDC | {"issuer": f"http://127.0.0.1:{free_port()}"}
    down = Client().post("/accounts/sso/")
    for page, cause in ((denied, "denied"), (stray, "not started in this browser"), (down, "no usable answer")):
        assert (page.status_code, cause in page.text) == (401, True)
    assert (User.objects.count(), Event.objects.get().code) == (0, "person.sign_in_failed")


def test_next_stays_on_this_console(sso):
    assert sso("u1", to="//127.0.0.2/", groups=["ops"]).redirect_chain == [("/", 302)]


def test_the_demos_stand_in_signs_in_by_group(database, settings, tmp_path):
    settings.HOME, settings.ORIGIN = tmp_path, "http://127.0.0.1:8000"
    settings.OIDC, settings.OIDC_GROUPS = settings.OIDC, settings.OIDC_GROUPS  # restored afterwards
    (tmp_path / "demo.json").write_text("{}")
    scene.start()
    client = Client(headers={"Host": "localhost:8000"})
    choices = http.session().get(client.post("/accounts/sso/").url).text
    assert client.get(unescape(re.search(r'href="([^"]+)">sso-auditor', choices)[1])).url == "/"
    assert list(User.objects.values_list("username", "role")) == [("sso-auditor", "auditor")]
