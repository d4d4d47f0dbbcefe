import pytest

from adminui.clients.turnkey import TurnkeyRefused, writes
from adminui.clients.turnkey.models import Effect
from adminui.identity import editing, gate
from adminui.identity.drift import readback
from adminui.identity.exports import granting, policies, vault
from adminui.identity.handoff import hand_off
from adminui.identity.models import Agent, Finding, Policy, Tag
from adminui.operations.models import Operation
from adminui.reasons import Refused
from tests.fixtures.exports import export, exported_value, plant
from tests.fixtures.turnkey import tagged

EXPORTS = "activity.type == 'ACTIVITY_TYPE_EXPORT_SECRETS'"
UNILATERAL = f"{EXPORTS} && secret.static_properties['consensus'] == 'unilateral'"


def export_policies(turnkey):
    return {each.policy_name: each for each in turnkey.root.policies() if "SECRETS" in each.condition}


def states():
    return dict(Agent.objects.values_list("name", "state"))


def test_a_grant_writes_the_two_policies_once_and_covers_what_is_added_later(desk, turnkey, make_agent, organization):
    make_agent("first")
    desk.grant()
    desk.grant()
    agents, humans = (tagged(Tag.objects.get(name=name).pk) for name in ("agent", "human-approver"))
    assert {name: (each.consensus, each.condition) for name, each in export_policies(turnkey).items()} == {
        "agents-export-unilateral": (agents, UNILATERAL),
        "agents-export-with-approval": (f"{agents} && {humans}", UNILATERAL.replace("unilateral", "approval")),
    }
    later, secret = make_agent("later"), plant(turnkey, "ops/TOKEN", consensus="unilateral", scope="ops")
    assert exported_value(turnkey.client(later.local_host.key), secret) == "planted"
    assert turnkey.requests["create_policies"] == 1
    vault.read()
    lines = later.local_host.exchange().hand_off
    assert lines["Export policy ids"] == ", ".join(
        each.policy_id for _, each in sorted(export_policies(turnkey).items())
    )
    assert lines["Export column"] == "unilateral and approval in every scope"
    assert lines["Start-up"] == "tk --profile agent secret env --name-prefix ops/ --property consensus=unilateral"
    assert not Finding.objects.exists()


def test_a_policy_counts_by_its_content_not_its_name(desk, turnkey):
    tag = desk.tag('it\'s "odd"')
    turnkey.add_policy("theirs", Effect.ALLOW, f"(approvers.any(u, u.tags.contains('{tag.pk}')))", f" {UNILATERAL}")
    turnkey.add_policy("agents-export-with-approval", Effect.ALLOW, "false", EXPORTS)
    desk.grant(tag=tag.name)
    assert export_policies(turnkey).keys() == {"theirs", "agents-export-with-approval", "agents-export-with-approval-2"}
    with pytest.raises(Refused, match="scope_invalid"):
        granting.isolate(tag, columns=["unilateral"], scope="x' || 'a' == 'a")


def test_isolating_withdraws_the_shared_policies_first_and_the_matrix_agrees_with_turnkey(
    desk, turnkey, make_agent, api
):
    agents = {scope: make_agent(scope) for scope in ("billing", "ops")}
    desk.grant()
    for scope, agent in agents.items():
        desk.isolate(scope, agent, columns=policies.COLUMNS if scope == "billing" else ["unilateral"])
    order = [each.type for each in turnkey.root.activities() if "POLICIES" in each.type][::-1]
    assert [each.split("_")[2] for each in order] == ["CREATE", "DELETE", "CREATE", "CREATE"]
    assert export_policies(turnkey).keys() == {
        "billing-export-unilateral",
        "billing-export-with-approval",
        "ops-export-unilateral",
    }
    assert set(states().values()) == {"accepted"}
    assert not Finding.objects.exists()
    with pytest.raises(Refused, match="grant_opens_boundaries"):
        desk.grant()

    ids = {f"{s}/{c}": plant(turnkey, f"{s}/{c}", consensus=c, scope=s) for s in agents for c in policies.COLUMNS}
    ids["ops/bare"] = plant(turnkey, "ops/bare")
    vault.read()
    auditor = api("auditor")

    def matrix():
        return {row["secret"]: row["tags"] for row in auditor.get("/api/v1/secrets/matrix").json()}

    def tried(scope, name):
        try:
            activity, _ = export(turnkey.client(agents[scope].local_host.key), ids[name])
        except TurnkeyRefused:
            return "no"
        return "approval" if activity.pending else "unilateral"

    assert matrix() == {name: {"agent": "no", **{f"{s}-agent": tried(s, name) for s in agents}} for name in ids}
    assert matrix()["billing/approval"] == {"agent": "no", "billing-agent": "approval", "ops-agent": "no"}

    billing, ops = (tagged(Tag.objects.get(name=f"{scope}-agent").pk) for scope in agents)
    turnkey.add_policy("timed", Effect.ALLOW, ops, EXPORTS, time="CronSpan('0 9 * * *', '1h', 'UTC')")
    turnkey.add_policy("frozen", Effect.DENY, billing, "activity.resource == 'SECRET'")
    desk.look()
    assert matrix()["billing/unilateral"] == {"agent": "no", "billing-agent": "no", "ops-agent": "unknown"}


@pytest.mark.parametrize("change", ["added", "edited", "deleted"])
def test_a_change_made_elsewhere_closes_the_gate_it_concerns_until_undone(desk, turnkey, make_agent, api, change):
    billing, ops = make_agent("billing"), make_agent("ops")
    desk.isolate("billing", billing, columns=["unilateral"])
    policy = export_policies(turnkey)["billing-export-unilateral"]
    turnkey.do(
        {
            "added": writes.create_policy(writes.NewPolicy("wide", Effect.ALLOW, policy.consensus)),
            "edited": writes.update_policy(policy.policy_id, condition=UNILATERAL),
            "deleted": writes.delete_policy(policy.policy_id),
        }[change]
    )
    turnkey.requests.clear()
    readback.since(readback.now())
    assert turnkey.requests.total() == 4
    desk.look()
    assert states() == {"billing": "drifted", "ops": "accepted"}
    assert gate.require(ops.pk)
    assert list(Finding.objects.values_list("reason_code", "changed_by")) == [(f"export_policy_{change}", "root")]
    assert billing.local_host.work("prove").state == "drifted"

    admin = api("admin")
    [seen] = admin.get("/api/v1/secrets/drift").json()
    undo = f"/api/v1/secrets/drift/{seen['policy_id']}/undo"
    assert admin.post(undo, {"digest": "older"}).json()["reason"]["code"] == "export_change_moved_on"
    desk.done(Operation.objects.get(pk=admin.post(undo, {"digest": seen["digest"]}).json()["id"]))
    assert admin.get("/api/v1/secrets/drift").json() == []
    assert [each.condition for each in turnkey.root.policies() if each.effect == Effect.ALLOW] == [policy.condition]
    assert billing.local_host.work("prove").state == "accepted"


def test_an_edit_through_warmgate_is_no_finding_and_hides_no_other_edit(desk, turnkey, accepted_agent, signed_in):
    desk.grant("unilateral")

    def edit(**parts):
        policy = Policy.objects.get(name="agents-export-unilateral")
        kept = {part: getattr(policy, part) for part in ("name", "effect", "consensus", "condition")}
        return editing.save_policy(policy, **kept | parts), policy

    _, policy = edit(condition=f"{UNILATERAL} && true")
    desk.worker.drain()
    assert not Finding.objects.exists()
    operation, _ = edit(condition=UNILATERAL)
    turnkey.do(writes.update_policy(policy.pk, consensus="true"))
    desk.done(operation)
    assert Finding.objects.get().reason_code == "export_policy_edited"

    admin = signed_in("admin")
    assert b"Review the export policy" in admin.get(f"/agents/{accepted_agent.pk}/").content
    [change] = admin.get("/secrets/").context["drifted"]
    admin.post(f"/secrets/drift/{policy.pk}/keep/", {"digest": change.digest})
    desk.look()
    assert accepted_agent.local_host.work().state == "accepted"
    assert "Export column" not in hand_off(Agent.objects.get())
