import re
from datetime import timedelta

import pytest
from django.utils.timezone import now
from playwright.sync_api import expect

from adminui.audit.models import Event
from adminui.console.oversight import reports
from adminui.operations import models as operations
from tests.oversight.helpers import audit, exported, id_at, past_run

CHAPTERS = ["Provisioning", "Acceptance", "Gate and snapshot", "Pod and delivery", "Turns", "Cleanup"]


def chapters(page):
    return [title for title in dict.fromkeys(re.findall(r"<h3>([^<]+)", page)) if title in CHAPTERS]


@pytest.mark.slow
def test_an_auditor_answers_the_four_questions_from_a_provider(browse, finish, provider, model, worker, monkeypatch):
    last_month = now().replace(day=1) - timedelta(days=10)
    with monkeypatch.context() as then:
        then.setattr(operations, "uuid7", lambda: id_at(last_month))
        run = finish("Last month's run.", by="maria")
    finish("This month's run.")
    past_run(last_month, title="Another credential.", handed=[("other", "fp_00000000000000aa")])
    worker.start()

    page = browse("auditor")
    page.goto(provider.url)
    fingerprint = page.locator(".facts .ident code").inner_text()
    rows = page.locator("tbody tr")
    page.get_by_role("link", name="Runs that were handed this credential").click()
    expect(page.locator("tbody")).to_contain_text("maria")
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type(fingerprint)
    page.keyboard.press("Enter")
    expect(page.locator(".page-head")).to_contain_text(fingerprint)
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="Last month", exact=True).click()
    expect(rows).to_have_count(1)
    for answer in ("Last month's run.", "maria", "Fenced", "All removed"):
        expect(rows).to_contain_text(answer)

    page.get_by_label("Credential").fill(model.key)
    page.keyboard.press("Enter")
    assert page.get_by_label("Credential").evaluate("box => box.validationMessage").startswith("Give a fingerprint")
    assert model.key not in page.url

    page.get_by_role("link", name="Fenced").click()
    expect(page.locator("[data-code='run.cleared']")).to_contain_text(re.compile(r"read back at [\d: -]+ UTC"))
    expect(page.locator("[data-code='agent.proof_witnessed']")).to_contain_text("proven")
    expect(page.locator("[data-code='duty.done']")).to_contain_text(["Pod: confirmed", "Stored credentials: confirmed"])
    with page.expect_download() as bundle:
        page.get_by_role("link", name="Evidence").click()
    assert f"events of run {run.pk}" in audit("verify", bundle.value.path())

    page.get_by_role("link", name="Report").click()
    page.emulate_media(media="print")
    expect(page.locator("#answers time").first).to_have_text(re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"))
    expect(page.get_by_role("navigation")).to_be_hidden()
    page.emulate_media(media="screen")

    page.goto("/audit/verify/")
    page.get_by_role("button", name="Verify now").click()
    expect(page.locator("#verdict")).to_contain_text("is intact")


def test_timelines_and_reports_tell_the_whole_story_and_no_prompt(finish, agent, provider, signed_in, api, monkeypatch):
    run, support, script = finish(), signed_in("support"), api("support")
    of_run, of_agent = f"/runs/{run.pk}", f"/agents/{agent.pk}"
    for page in (f"{of_run}/timeline/", f"{of_agent}/timeline/", f"{of_run}/report/"):
        text = support.get(page).text
        assert (chapters(text), provider.fingerprint in text, "private" in text) == (CHAPTERS, True, False), page
    assert run.clearance["acceptance_id"] in script.get(f"/api/v1{of_run}/report").text
    assert chapters(support.get(f"{of_agent}/timeline/?show=identity").text) == CHAPTERS[:2]
    report = support.get(f"{of_agent}/report/").text
    assert [each for each in (agent.public_key, str(run.pk), "All removed", "Proven") if each not in report] == []
    assert str(run.pk) not in script.get(f"/api/v1{of_agent}/report?until=2001-01-01").text
    monkeypatch.setattr(reports, "MOST_PRINTED", 2)
    assert "Only the latest 2 events" in support.get(f"{of_agent}/report/").text
    assert Event.objects.filter(code="report.exported", actor="support").count() == 5

    proof = script.get(f"/api/v1{of_run}/proof").json()
    assert proof == {"fence": "fenced", "cleanup": "removed", "clearance": run.clearance}
    told = [event["seq"] for event in script.get(f"/api/v1{of_run}/timeline").json()]
    assert told == [event["seq"] for event in exported(support, f"{of_run}/timeline/?")]
    assert script.get(f"/api/v1{of_agent}/timeline").json()["items"][0]["code"] == "agent.provision_started"
    latest = support.get(f"{of_agent}/timeline/?before=~end").context
    assert (latest["rows"][-1].code, latest["next_key"]) == ("report.exported", False)


def test_a_run_that_the_gate_refused_claims_no_fence(launch, agent, signed_in):
    agent.update(locked_at=now())
    run, auditor = launch(), signed_in("auditor")
    for page in ("", "timeline/", "report/"):
        text = auditor.get(f"/runs/{run.pk}/{page}").text
        assert ("Gate not passed" in text, "Fenced" in text) == (True, False)
