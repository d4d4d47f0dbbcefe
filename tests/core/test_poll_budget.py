import pytest
from django.test import Client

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


def test_a_stranger_cannot_spend_the_budget(signed_in, room_for_one_poll):
    for path in ("/audit/", "/accounts/login/", "/healthz", "/nowhere/"):
        Client().get(path, headers=STALE)
    assert signed_in("operator").get("/audit/", headers=STALE).status_code == 200
