import pytest
from playwright.sync_api import expect

from tests.fixtures.people import person

pytestmark = pytest.mark.slow


def test_a_button_that_would_be_refused_is_disabled_and_says_why(browse, api, accepted_agent):
    page, fence = browse("admin"), accepted_agent.acceptance
    api("support").post(f"/api/v1/agents/{accepted_agent.pk}/lock")
    for path, label, why in [
        (f"/tags/{fence.tag_id}/", "Delete", "Revoke the agents first"),
        (f"/policies/{fence.deny_id}/", "Delete", "Revoke the agents first"),
        (f"/people/{person('admin').pk}/", "Remove", "only admin"),
        (f"/agents/{accepted_agent.pk}/", "Launch a run", "locked"),
    ]:
        page.goto(path)
        button = page.get_by_role("button", name=label)
        expect(button).to_be_disabled()
        button.focus()
        assert why in button.evaluate("button => getComputedStyle(button, '::after').content")

    page.get_by_role("button", name="Revoke", exact=True).click()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(f"Revoke {accepted_agent.name}?")


def test_on_a_phone_a_row_shows_every_cell_under_its_heading_and_filters_unfold(browse):
    page = browse("auditor")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/audit/")
    expect(page.get_by_label("Actor", exact=True)).to_be_hidden()
    page.get_by_label("Show filters").check()
    with page.expect_response(lambda response: "actor=auditor" in response.url):
        page.get_by_label("Actor", exact=True).fill("auditor")
    expect(page.get_by_role("link", name="Clear")).to_be_visible()
    expect(page.locator("tbody [data-heading='When']").first).to_be_visible()
    assert page.locator("#list .scroll").evaluate("rows => rows.scrollWidth <= rows.clientWidth")


def test_the_checklist_offers_a_step_only_to_those_who_may_take_it(signed_in, organization):
    assert 'href="/agents/new/">Continue' in signed_in("operator").get("/").text
    page = signed_in("auditor").get("/").text
    assert "An operator does this next." in page
    assert "/agents/new/" not in page


def test_a_key_shows_exact_times_in_place_of_ages(browse):
    page = browse("auditor")
    page.goto("/people/")
    signed_in_at = page.locator("tbody time")
    expect(signed_in_at).not_to_contain_text("UTC")
    page.keyboard.press("t")
    expect(signed_in_at).to_contain_text("UTC")
