from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from adminui.accounts import tokens
from adminui.accounts.models import User
from adminui.audit.models import Event
from tests.fixtures.people import PASSWORD, person

NEW = "a new long password"


def sign_in(name, password):
    return Client().post("/accounts/login/", {"login": name, "password": password})


def recover(*name):
    output = StringIO()
    call_command("recover", *name, stdout=output)
    return output.getvalue().splitlines()[1].split()[1]


def test_five_wrong_passwords_stop_even_the_right_one_but_not_other_people(database):
    person("admin"), person("support")
    assert {sign_in("Admin", "wrong").status_code for _ in range(5)} == {200}
    limited = sign_in("admin", PASSWORD)
    assert (limited.status_code, limited.text.count('data-reason="too_many_attempts"')) == (429, 1)
    assert sign_in("support", PASSWORD).status_code == 302


def test_recover_restores_the_role_clears_both_limits_and_ends_old_sessions(signed_in):
    old_session = signed_in("support")
    for name in ["support"] * 5 + list("abcde"):
        sign_in(name, "wrong")
    password = recover(" Support ")
    assert sign_in("support", password).status_code == 302
    assert User.objects.get().role == "admin"
    assert old_session.get("/").status_code == 302
    assert Event.objects.get(code="person.recovered").actor == "terminal"
    assert password not in str(list(Event.objects.values()))


def test_recover_adds_someone_unknown_but_not_under_a_reserved_name(database):
    assert sign_in("admin", recover()).status_code == 302
    with pytest.raises(CommandError, match="person_name_unusable"):
        recover("terminal")


def test_changing_ones_password_needs_the_present_one_and_ends_other_sessions(signed_in):
    here, elsewhere = signed_in("auditor"), signed_in("auditor")
    form = {"present": PASSWORD, "password": NEW, "again": NEW}
    for fault, said in (
        ({"present": "no"}, "password_wrong"),
        ({"again": "x"}, "differ"),
        ({"password": "x"}, "short"),
    ):
        page = here.post("/people/me/", form | fault).text
        assert (said in page, NEW in page, PASSWORD in page) == (True, False, False)
    assert "is changed" in here.post("/people/me/", form, follow=True).text
    assert (elsewhere.get("/").status_code, sign_in("auditor", NEW).status_code) == (302, 302)


def test_guesses_at_the_present_password_are_limited(signed_in):
    client = signed_in("auditor")
    pages = [client.post("/people/me/", {"present": "no", "password": NEW, "again": NEW}).text for _ in range(6)]
    assert ["too_many_attempts" in page for page in pages] == [False] * 5 + [True]


def test_people_revoke_their_own_tokens_and_only_an_admin_anothers(signed_in):
    first, second = (tokens.create(person("support"), name=name).get_secret_value() for name in ("one", "two"))
    one, two = (f"/people/tokens/{token.pk}/revoke/" for token in person("support").tokens.order_by("name"))
    assert one in signed_in("support").get("/people/me/").text
    assert signed_in("operator").post(one).status_code == 403
    assert tokens.holder(first)
    signed_in("support").post(one)
    signed_in("admin").post(two)
    assert (tokens.holder(first), tokens.holder(second)) == (None, None)


def test_the_api_manages_people(api):
    admin, body = api("admin"), {"username": " Night ", "role": "support", "password": NEW}
    assert api("operator").post("/api/v1/people", body).status_code == 403
    for fault, code in (({"password": "short"}, "password_weak"), ({"username": "a b"}, "person_name_unusable")):
        assert admin.post("/api/v1/people", body | fault).json()["reason"]["code"] == code
    added = admin.post("/api/v1/people", body)
    url = f"/api/v1/people/{added.json()['id']}"
    assert (added.status_code, NEW in added.text, sign_in("night", NEW).status_code) == (201, False, 302)
    assert admin.patch(url, {"role": "auditor"}, content_type="application/json").json()["role"] == "auditor"
    first = admin.get("/api/v1/people?limit=2").json()
    rest = admin.get(f"/api/v1/people?after={first['next']}").json()
    assert [each["username"] for each in first["items"] + rest["items"]] == ["night", "operator", "admin"]
    assert (admin.delete(url).status_code, admin.get(url).status_code) == (204, 404)


def test_the_api_lists_and_revokes_tokens(api):
    auditor = api("auditor")
    [token] = auditor.get("/api/v1/tokens").json()["items"]
    assert (token["username"], token["state"], auditor.get("/api/v1/me").json()["role"]) == (
        "auditor",
        "active",
        "auditor",
    )
    assert api("operator").post(f"/api/v1/tokens/{token['id']}/revoke").status_code == 403
    assert auditor.post(f"/api/v1/tokens/{token['id']}/revoke").json()["state"] == "revoked"
    assert auditor.get("/api/v1/me").status_code == 401
