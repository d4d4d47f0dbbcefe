from datetime import timedelta
from io import StringIO

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.accounts import people, tokens
from adminui.accounts.models import ApiToken, User
from adminui.audit.models import Event
from tests.fixtures.people import PASSWORD, person


def test_an_admin_adds_a_person_who_can_then_sign_in_in_any_letter_case(signed_in):
    signed_in("admin").post("/people/new/", {"username": " Night-Shift ", "role": "support", "password": PASSWORD})
    assert Client().post("/accounts/login/", {"login": "NIGHT-shift", "password": PASSWORD}).url == "/"
    assert User.objects.get(username="night-shift").role == "support"


def test_a_refused_form_keeps_what_was_typed_but_not_the_password(signed_in):
    page = signed_in("admin").post("/people/new/", {"username": "admin", "role": "support", "password": PASSWORD}).text
    assert "person_name_taken" in page
    assert 'value="admin"' in page
    assert PASSWORD not in page


def test_the_last_admin_can_be_neither_demoted_nor_removed(signed_in):
    admin, pk = signed_in("admin"), person("admin").pk
    assert "last_admin" in admin.post(f"/people/{pk}/", {"role": "auditor"}).text
    assert "last_admin" in admin.post(f"/people/{pk}/remove/").text


def test_a_failed_sign_in_is_recorded_without_what_was_typed(database):
    Client().post("/accounts/login/", {"login": "my-password-by-mistake", "password": "x"})
    assert Event.objects.values_list("code", "subject_name").get() == ("person.sign_in_failed", "unknown username")


def test_a_button_pressed_after_sign_in_expired_says_that_nothing_was_done(database):
    reply = Client().post("/people/new/", headers={"Referer": "http://testserver/people/"}, follow=True)
    assert reply.redirect_chain == [("/accounts/login/?next=/people/", 302)]
    assert "nothing was done" in reply.text


def test_a_poll_after_sign_in_expired_sends_the_whole_window_to_sign_in(database):
    assert Client().get("/audit/", headers={"HX-Request": "true"})["HX-Redirect"] == "/accounts/login/?next=/audit/"


def test_token_create_prints_only_a_token_which_is_kept_as_a_hash_and_expires(database):
    operator, output = person("operator"), StringIO()
    call_command("token", "create", "Operator", stdout=output)
    token = output.getvalue().removesuffix("\n")
    assert tokens.holder(token) == operator
    assert token not in str(ApiToken.objects.values().get())
    ApiToken.objects.update(expires_at=now() - timedelta(seconds=1))
    assert tokens.holder(token) is None


def test_no_password_is_hashed_while_a_transaction_holds_up_other_writers(database, monkeypatch):
    held = []
    monkeypatch.setattr(people, "make_password", lambda text: held.append(connection.in_atomic_block) or "!")
    for _ in ("added", "found"):
        people.recover("root")
    people.update(people.named("root"), role="admin", password=SecretStr("another long password"))
    assert held == [False] * 3
