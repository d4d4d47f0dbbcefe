import csv
import io
import json
from uuid import uuid4

import pytest

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.operations.events import OperationEvent
from adminui.web.events import WebEvent


@pytest.fixture
def auditor(signed_in):
    client = signed_in("auditor")
    with log.change():
        for number in range(120):
            log.record(OperationEvent.DUTY_OPENED, Subject("thing", "x", f"={number}+1"))
    return client


def names(response):
    return [row.subject_name for row in response.context["rows"]]


def test_paging_forth_and_back_shows_each_row_once(auditor):
    first = auditor.get("/audit/?subject=x")
    second = auditor.get(f"/audit/?subject=x&after={first.context['next_key']}")
    third = auditor.get(f"/audit/?subject=x&after={second.context['next_key']}")
    assert names(first) + names(second) + names(third) == [f"={number}+1" for number in reversed(range(120))]
    assert not third.context["next_key"]
    back = auditor.get(f"/audit/?subject=x&before={second.context['previous_key']}")
    assert (names(back), back.context["previous_key"]) == (names(first), False)


@pytest.mark.parametrize(
    ("query", "status"), [("after=nonsense", 422), ("format=xml", 422), ("format=csv&code=no", 422)]
)
def test_a_bad_address_is_refused(auditor, query, status):
    assert auditor.get(f"/audit/?{query}").status_code == status


def test_a_filter_that_is_not_understood_matches_nothing(auditor):
    assert names(auditor.get("/audit/?code=no")) == []


def test_an_export_holds_every_filtered_row_and_is_safe_in_a_spreadsheet(auditor):
    rows = list(csv.DictReader(io.StringIO(auditor.get("/audit/?subject=x&format=csv").getvalue().decode())))
    assert (len(rows), rows[0]["subject_name"]) == (120, "'=119+1")
    lines = auditor.get("/audit/?subject=x&format=jsonl").getvalue().splitlines()
    assert json.loads(lines[0])["subject_name"] == "=119+1"


def test_a_poll_gets_204_until_something_changes_and_then_only_the_content(auditor):
    poll = {"HX-Request": "true", "X-Seen": auditor.get("/audit/").context["poll"]["tag"]}
    assert auditor.get("/audit/", headers=poll).status_code == 204
    log.record(OperationEvent.DUTY_DONE, Subject("thing", "x", "the newest"))
    changed = auditor.get("/audit/", headers=poll).text
    assert "the newest" in changed
    assert "<html" not in changed


@pytest.mark.slow
def test_a_live_page_updates_and_filters_without_losing_typed_text(browse):
    page = browse("auditor")
    page.goto("/audit/")
    page.get_by_label("Subject id").fill("later")
    page.get_by_text("Nothing matches").wait_for()
    log.record(OperationEvent.DUTY_DONE, Subject("thing", "later", "the newest"))
    page.get_by_role("cell", name="the newest").wait_for()
    assert page.evaluate("document.activeElement.value") == "later"
    assert "subject=later" in page.url


def test_an_id_among_an_events_facts_is_shortened_and_can_be_copied(signed_in):
    its_id = str(uuid4())
    log.record(WebEvent.EXPORTED, Subject("list", "runs", "runs"), grant=its_id, claim=f"run-{its_id}")
    page = signed_in("auditor").get("/audit/").text
    assert f'>…{its_id[-8:]}</code><button type="button" class="copy" data-copy="{its_id}"' in page
    assert f"<span>run-{its_id}</span>" in page
