import pytest
from playwright.sync_api import expect

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.runs.events import RunEvent


def note(name):
    log.record(RunEvent.RESUMED, Subject("thing", name, name))


@pytest.mark.slow
def test_polling_keeps_a_selection_the_scroll_position_and_the_focus(browse):
    for number in range(45):
        note(f"early-{number}")
    page = browse("auditor")
    page.clock.install()
    page.goto("/audit/")
    page.get_by_role("link", name="CSV").focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('tbody tr:last-child'))")
    selected, top = page.evaluate("getSelection().toString()"), page.get_by_role("link", name="CSV").bounding_box()["y"]
    note("the-newest")
    with page.expect_response(lambda response: response.status == 200):
        page.clock.run_for(3000)
    assert page.evaluate("getSelection().toString()") == selected != ""

    page.evaluate("getSelection().removeAllRanges()")
    page.clock.run_for(3000)
    expect(page.locator("tbody")).to_contain_text("the-newest")
    expect(page.get_by_role("link", name="CSV")).to_be_focused()
    assert abs(page.get_by_role("link", name="CSV").bounding_box()["y"] - top) < 2


def test_a_lost_connection_is_shown_until_it_is_back(browse):
    page = browse("auditor")
    page.clock.install()
    page.goto("/audit/")
    for offline in (True, False):
        page.context.set_offline(offline)
        page.clock.run_for(3000)
        expect(page.locator("#offline")).to_be_visible(visible=offline)


@pytest.mark.slow
def test_a_page_rests_when_the_console_is_busy_and_then_goes_on(browse):
    page = browse("auditor")
    page.clock.install()
    page.goto("/audit/")
    page.evaluate("() => document.addEventListener('htmx:beforeSend', () => window.sent = (window.sent ?? 0) + 1)")
    page.evaluate("() => document.addEventListener('htmx:afterRequest', () => document.body.dataset.answered = 'yes')")
    page.route("**/audit/", lambda route: route.fulfill(status=204, headers={"Retry-After": "600"}))
    page.clock.run_for(3000)
    expect(page.locator("body")).to_have_attribute("data-answered", "yes")
    page.unroute("**/audit/")
    note("the-newest")
    sent = page.evaluate("window.sent")
    page.clock.run_for(30_000)
    assert page.evaluate("window.sent") == sent

    page.clock.fast_forward(900_000)
    expect(page.locator("tbody")).to_contain_text("the-newest")


def test_a_confirmed_button_works_by_keyboard_alone(browse):
    page = browse("support")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # the skip link
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Pause launches")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.type("INC-12")
    page.keyboard.press("Enter")
    expect(page.locator("#paused")).to_contain_text("INC-12")
