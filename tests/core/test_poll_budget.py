from adminui.web import budget
from tests.fixtures.people import person


def test_polls_past_their_budget_wait_and_slow_down_while_whole_pages_still_load(signed_in, monkeypatch):
    monkeypatch.setattr(budget, "POLLS", budget.Budget())
    monkeypatch.setattr(budget, "SHARE", 1e-9)
    monkeypatch.setattr(budget, "SAVED_UP", 0)
    monkeypatch.setattr(budget, "BUSY_INTERVAL", 7)
    page = signed_in("operator")
    stale = {"X-Seen": "an older version", "HX-Request": "true"}

    assert "every 3000ms" in page.get("/audit/", headers=stale).text
    person("auditor")
    assert page.get("/audit/", headers=stale).status_code == 204
    whole = page.get("/audit/").text
    assert "auditor" in whole
    assert "every 7000ms" in whole

    monkeypatch.setattr(budget, "SAVED_UP", 1e9)
    assert "auditor" in page.get("/audit/", headers=stale).text
