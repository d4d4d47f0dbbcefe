import re

import pytest
from django.conf import settings
from django.utils.timezone import now
from playwright.sync_api import expect

from adminui.demo.identity.outsider import DRIFTS, Outsider
from adminui.identity import gate
from adminui.identity.drift import blame, patrol
from adminui.identity.exports import drift as export_drift
from adminui.identity.models import Agent
from adminui.reasons import Refused
from tests.fixtures.browser import confirm

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def window(chromium):
    """Shared, and without scripts, so that fifteen repairs are quick."""
    context = chromium.new_context(java_script_enabled=False)
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("code", [reason.code for reason in blame.CAUSES if reason not in export_drift.REASONS])
def test_each_finding_is_caught_closes_the_gate_and_is_repaired(
    code, window, origin, signed_in, turnkey, accepted_agent
):
    session = signed_in("operator").cookies[settings.SESSION_COOKIE_NAME]
    window.context.add_cookies([{"name": session.key, "value": session.value, "url": origin}])
    host = accepted_agent.local_host

    def work_before_the_page_loads(route):
        reply = route.fetch(max_redirects=0)
        host.work()
        route.fulfill(response=reply)

    def press(label):
        window.route(re.compile("/(check|repair|confirm)/$"), work_before_the_page_loads, times=1)
        with window.expect_navigation():
            window.locator(f'button:text-is("{label}")').dispatch_event("click")

    DRIFTS[code](Outsider(turnkey.root), accepted_agent)
    window.goto(f"{origin}/agents/{accepted_agent.pk}/")
    press("Check now")
    assert window.locator(f"[data-finding={code}] strong").text_content() == "root"
    with pytest.raises(Refused, match="agent_drifted"):
        gate.require(accepted_agent.pk)

    press("Repair")
    press("Confirm this key")
    assert window.locator("h1 .state").text_content() == "Accepted"
    user = turnkey.root.user(Agent.objects.get().user_id)
    assert [(key.public_key, key.expires_at) for key in user.api_keys] == [(host.public_key, None)]
    assert host.public_key != accepted_agent.public_key
    assert not user.authenticators + user.oauth_providers
    assert user.user_id not in turnkey.root.root_quorum().user_ids
    patrol.look(now())
    assert gate.require(accepted_agent.pk).acceptance_id != accepted_agent.acceptance_id


def test_watch_answers_a_repair_unattended_while_the_page_follows(
    origin, browse, worker, turnkey, accepted_agent, agent_command
):
    Outsider(turnkey.root).extra_key(accepted_agent)
    patrol.look(now())
    worker.start()
    watch = agent_command("watch", origin, home=accepted_agent.local_host.home)
    page = browse("operator")
    page.goto(f"/agents/{accepted_agent.pk}/")
    page.get_by_role("button", name="Repair", exact=True).click()
    expect(page.locator("#offer pre")).to_have_text(watch.key("New public key"))
    page.get_by_role("button", name="Confirm this key").click()
    expect(page.locator("#hand-off")).to_contain_text(accepted_agent.user_id)
    expect(page.locator("[data-check] .state")).to_have_text(["Passed", "Proven", "Passed"])

    confirm(page, "Revoke")
    expect(page.locator("h1 .state")).to_have_text("Revoked")
    assert watch.process.poll() is None
