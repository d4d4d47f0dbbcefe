import pytest
from playwright.sync_api import expect

from adminui.capabilities import grants
from adminui.capabilities.models import Grant
from adminui.runs.models import Run
from tests.fixtures.browser import confirm


def test_a_refused_launch_keeps_what_was_typed_and_can_be_sent_again(signed_in, agent, provider):
    operator = signed_in("operator")
    grants.revoke(Grant.objects.get())
    form = {"agent": agent.name, "provider": "demo", "prompt": "A long prompt.", "request_key": "one"}
    refused = operator.post("/runs/new/", form)
    assert refused.context["form"].refusal.reason.code == Run.objects.get().reason_code != ""
    assert "A long prompt.</textarea>" in refused.text
    grants.grant(provider, agent.tags.get())
    form["request_key"] = refused.context["form"]["request_key"].value()
    assert len({operator.post("/runs/new/", form).url for _ in range(2)}) == 1
    assert sorted(Run.objects.values_list("state", flat=True)) == ["launching", "refused"]


def test_model_output_is_markdown_with_no_html_script_link_or_image(launch, signed_in, upstream):
    upstream.pods[
        0
    ].answer = "**bold** <b onclick=x>raw</b> ![x](http://127.0.0.1:9/x.png) [y](javascript:alert(1)) \x00"
    page = signed_in("auditor").get(f"/runs/{launch().pk}/").text
    answer = page.split('<div class="answer">')[1].split("</div>")[0]
    assert "<strong>bold</strong>" in answer
    assert [markup for markup in ("<b ", "<img", 'href="javascript') if markup in answer] == []


@pytest.mark.slow
def test_the_run_page_steps_streams_cancels_follows_up_and_retries(browse, agent, worker, model):
    worker.drain()
    worker.start()
    model.script("hold")
    page = browse("operator")
    state = page.locator("h1 .state")
    page.goto("/runs/new/")
    page.get_by_label("Prompt").fill("Step by step.")
    page.get_by_label("Go step by step").check()
    page.get_by_role("button", name="Launch").click()
    page.get_by_role("button", name="Run this step").click()
    expect(page.locator("[data-step=claim]")).to_have_attribute("data-state", "paused")
    page.get_by_role("button", name="Run all remaining").click()
    expect(page.locator(".answer")).not_to_be_empty()
    expect(page.locator("#launch [data-state=done]")).to_have_count(6)
    page.get_by_role("button", name="Cancel").click()

    page.get_by_label("Follow-up").fill("Typed while it changes.")
    expect(state).to_have_text("Ready")
    page.get_by_label("Follow-up").press("Control+Enter")
    expect(page.locator("#turn-2 .answer")).to_contain_text("Typed while it changes.")
    expect(page.locator("#turn-2")).to_contain_text("tokens in")

    confirm(page, "Release")
    expect(state).to_have_text("Released")
    expect(page.locator("[id^=poll-]")).to_have_count(0)
    page.get_by_role("button", name="Retry").click()
    expect(state).to_have_text("Ready")
    expect(page.locator("#details")).to_contain_text("Retry of")
