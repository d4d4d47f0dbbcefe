import pytest
from django.test import Client
from django.urls import reverse

from adminui.web import budget
from tests.fixtures.people import person

STALE = {"X-Seen": "an older version", "HX-Request": "true"}


@pytest.fixture
def room_for_one_poll(monkeypatch):
    monkeypatch.setattr(budget, "SHARE", 1e-9)
    monkeypatch.setattr(budget, "SAVED_UP", 0)


def test_polls_past_their_budget_are_told_to_rest_while_whole_pages_still_load(
    signed_in, room_for_one_poll, monkeypatch, django_assert_num_queries
):
    page = signed_in("operator")
    assert "Retry-After" not in page.get("/audit/", headers=STALE)
    person("auditor")
    with django_assert_num_queries(0):
        shed = page.get("/audit/", headers=STALE)
    assert (shed.status_code, shed["Retry-After"]) == (204, "3")
    assert "auditor" in page.get("/audit/").text

    monkeypatch.setattr(budget, "SAVED_UP", 1e9)
    assert "auditor" in page.get("/audit/", headers=STALE).text


def test_polls_give_way_to_a_stop_only_in_a_busy_process_and_only_for_those_who_may_stop(signed_in, monkeypatch):
    def poll_after_pause_by(role):
        signed_in(role).post(reverse("launches_pause"))
        return page.get("/audit/", headers=STALE).status_code

    page = signed_in("operator")
    monkeypatch.setattr(budget, "GIVE_WAY_FOR", 1000)
    monkeypatch.setattr(budget, "BUSY_FOR", 1000)
    assert poll_after_pause_by("support") == 200
    with monkeypatch.context() as overload:
        overload.setattr(budget, "SAVED_UP", -1000)
        assert page.get("/audit/", headers=STALE).status_code == 204
    assert (poll_after_pause_by("auditor"), poll_after_pause_by("support")) == (200, 204)
    monkeypatch.setattr(budget, "GIVE_WAY_FOR", 0)
    assert page.get("/audit/", headers=STALE).status_code == 200


def test_a_stranger_cannot_spend_the_budget(signed_in, room_for_one_poll):
    for path in ("/audit/", "/accounts/login/", "/healthz", "/nowhere/"):
        Client().get(path, headers=STALE)
    assert signed_in("operator").get("/audit/", headers=STALE).status_code == 200
