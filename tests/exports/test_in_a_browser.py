import pytest
from playwright.sync_api import expect

from adminui.clients.turnkey.models import Effect
from adminui.identity import editing
from adminui.identity.exports import policies, vault
from adminui.identity.exports.models import ExportProof
from adminui.identity.models import Policy
from tests.fixtures.exports import plant
from tests.fixtures.turnkey import tagged
from tests.waiting import until

pytestmark = pytest.mark.slow


def submit(page, desk, label):
    with page.expect_navigation():
        page.get_by_role("button", name=label, exact=True).click()
    desk.worker.drain()


def start_proof(page, desk, agent, fill=lambda: None):
    page.goto(f"/secrets/proofs/new/?agent={agent.pk}")
    fill()
    submit(page, desk, "Start the proof")
    agent.local_host.exchange()
    return desk.after(ExportProof.objects.latest("pk"))


def test_an_admin_grants_and_isolates_an_approver_votes_and_each_check_passes(
    origin, desk, make_agent, browse, agent_command
):
    billing, page = make_agent("billing"), browse("admin")
    desk.tag("billing-agent", billing)
    desk.tag("ops-agent")

    def choose(link, tag, button, scope=""):
        page.goto("/secrets/")
        page.get_by_role("link", name=link).click()
        page.get_by_label("Tag", exact=True).select_option(label=tag)
        page.get_by_label("Human approval").check()
        if scope:
            page.get_by_label("Scope").fill(scope)
        submit(page, desk, button)
        expect(page.locator("h1 [data-state=done]")).to_be_visible()

    choose("Grant a tag", "agent", "Grant")
    page.goto("/secrets/import/")
    for label, text in {"Scope": "billing", "Name": "API_TOKEN", "Value": "a value"}.items():
        page.get_by_label(label, exact=True).fill(text)
    submit(page, desk, "Import secret")
    page.goto("/secrets/")
    cells = page.locator("[data-secret='billing/API_TOKEN'] [data-how]")
    expect(cells).to_contain_text(["agents-export-unilateral"] * 2)
    for scope in ("billing", "ops"):
        choose("Isolate a boundary", f"{scope}-agent", "Isolate", scope)
    approver = desk.approver()

    page.goto("/secrets/")
    expect(cells).to_contain_text(["No", "By itself", "No"])
    page.get_by_role("link", name="Prove an agent").click()
    page.get_by_label("Agent", exact=True).select_option(label="billing")
    submit(page, desk, "Start the proof")
    expect(page.locator("#host-wanted")).to_contain_text("warmgate-agent watch")
    agent_command("watch", origin, home=billing.local_host.home)
    until(lambda: desk.after(ExportProof.objects.get()).checks[1]["verdict"], timeout=60)
    expect(page.locator("#vote")).to_contain_text(approver_line := "activity approve --id")
    [pending] = approver.pending_activities()
    expect(page.locator("#vote")).to_contain_text(f"{approver_line} {pending.id}")
    desk.vote(ExportProof.objects.get(), approver)

    expect(page.locator("h1 [data-state=passed]")).to_be_visible()
    expect(page.locator("[data-verdict=passed]")).to_contain_text(
        ["Unilateral", "on the vote of approver", "ops, unilateral", "ops, approval", "prefix selection", "Start-up"]
    )
    page.goto(f"/agents/{billing.pk}/")
    expect(page.locator("#hand-off")).to_contain_text(
        "secret env --name-prefix billing/ --property consensus=unilateral"
    )
    desk.assert_nothing_is_left()


def test_each_failure_is_produced_and_explains_itself(origin, desk, turnkey, make_agent, browse):
    billing, page = make_agent("billing"), browse("operator")
    desk.isolate("billing", billing)
    plant(turnkey, "billing/BARE", scope="billing")
    plant(turnkey, "billing/LOOSE", consensus="unilateral", scope="billing")
    plant(turnkey, "billing/GATED", consensus="approval", scope="billing")
    plant(turnkey, "billing-old/STRAY", consensus="unilateral", scope="ops")
    vault.read()

    def explained(code, words):
        page.reload()
        expect(page.locator(f".notice[data-reason={code}]")).to_contain_text(words)

    def like(column, name):
        return lambda: page.get_by_label(f"Properties of the {column} probe").select_option(name)

    def selecting(prefix, only_unilateral):
        def fill():
            page.get_by_label("Start-up prefix").fill(prefix)
            page.get_by_label("The start-up line has").set_checked(only_unilateral)

        return fill

    for fill, code, words in [
        (like("unilateral", "billing/BARE"), "export_property_missing", "billing/BARE has no consensus"),
        (like("approval", "billing/LOOSE"), "export_secret_unilateral", "billing/LOOSE"),
        (selecting("billing/G", False), "startup_selects_approval", "billing/GATED"),
        (selecting("billing", True), "startup_selects_outside_scope", "billing-old/STRAY"),
    ]:
        start_proof(page, desk, billing, fill)
        explained(code, words)

    desk.vote(start_proof(page, desk, billing), turnkey.root)
    explained("export_root_vote", "proves nothing")

    desk.done(editing.delete_policy(Policy.objects.get(name="billing-export-unilateral")))
    turnkey.add_policy("by-name", Effect.ALLOW, tagged("billing-agent"), policies.condition("unilateral", "billing"))
    start_proof(page, desk, billing)
    explained("export_policy_names_tag", "See by-name")
    desk.assert_nothing_is_left()
