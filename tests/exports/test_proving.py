import pytest
from django.utils.timezone import now

from adminui.clients.turnkey import writes
from adminui.identity import agents
from adminui.identity.exports import proving
from adminui.identity.models import Tag
from adminui.operations import engine
from adminui.operations.models import Duty
from adminui.reasons import Refused
from agenthost.identity import exports
from agenthost.identity.profiles import HostError
from agenthost.wire.exports import ExportChallenge
from agenthost.wire.stamp import Key
from tests.fixtures.exports import plant


@pytest.fixture
def billing(desk, make_agent):
    agent = make_agent("billing")
    desk.isolate("billing", agent)
    return agent


def test_a_proof_exports_only_probes_from_the_agents_key_and_leaves_nothing(desk, turnkey, billing, api):
    real, approver = plant(turnkey, "billing/TOKEN", consensus="unilateral", scope="billing"), desk.approver()
    turnkey.switches.denial_without_detail = True
    proof = desk.prove(billing)
    assert (proof.state, proof.checks[1]["verdict"]) == ("waiting", "waiting")
    operator = api("operator")
    assert operator.post("/api/v1/secrets/proofs", {"agent": "Billing"}).json()["id"] == str(proof.pk)
    assert desk.vote(proof, approver).state == "passed"

    shown = operator.get(f"/api/v1/secrets/proofs/{proof.pk}").json()
    assert [check["verdict"] for check in shown["checks"]] == ["passed"] * 6
    assert shown["hand_off"]["Export proof"] == "passed in billing"
    sent = list(turnkey.root.activities(types=["ACTIVITY_TYPE_EXPORT_SECRETS"]))
    assert {activity.votes[0].public_key for activity in sent} == {billing.public_key}
    assert real not in repr([activity.parameters for activity in sent])
    desk.assert_nothing_is_left()


def test_the_host_picks_each_recipient_and_the_console_takes_only_the_bodies_it_asked_for(desk, turnkey, billing):
    host = billing.local_host
    proof = proving.prove(billing)
    desk.worker.drain()
    profile = host.profiles.get(host.name)
    asked = host._call(profile).export_challenge
    assert set(ExportChallenge.model_fields) == {"id", "organization_id", "exports", "public_key"}
    good = exports.answer(asked, host.key)
    recipients = [
        key for answer in (good, exports.answer(asked, host.key)) for keys in answer.recipients for key in keys
    ]
    assert len(set(recipients)) == len(recipients)
    for wrong in (
        exports.answer(asked, Key.generate()),
        exports.answer(asked.model_copy(update={"exports": asked.exports[::-1]}), host.key),
        good.model_copy(update={"stamps": good.stamps[1:]}),
    ):
        with pytest.raises(HostError, match="export_stamps_wrong"):
            host._call(profile, export_answer=wrong)
    assert not desk.after(proof).answered_at
    assert turnkey.requests["export_secrets"] == 0


@pytest.mark.parametrize("ending", ["cancelled", "export_vote_missing", "agent_revoked"])
def test_a_proof_that_ends_early_rejects_its_export_and_removes_its_probes(
    desk, turnkey, billing, api, ending, no_retry_waits
):
    proof = desk.prove(billing)
    if ending == "cancelled":
        api("support").post(f"/api/v1/secrets/proofs/{proof.pk}/cancel")
        turnkey.switches.outage = True
        desk.worker.skip_ahead()
        assert Duty.objects.filter(state="due", kind="probe_secret").count() == len(proof.probes)
        turnkey.switches.outage = False
    elif ending == "agent_revoked":
        agents.revoke(billing)
    else:
        engine.of(proof.subject).update(deadline=now())
    assert desk.after(proof).reason_code == ending
    desk.worker.skip_ahead()
    assert turnkey.root.activity(proof.checks[1]["activity_id"]).status == "ACTIVITY_STATUS_REJECTED"
    desk.assert_nothing_is_left()


def test_a_shared_grant_left_beside_a_boundary_is_found_out(desk, turnkey, billing):
    desk.grant("unilateral", open_boundaries=True)
    proof = desk.prove(billing)
    assert proof.reason_code == "export_boundary_open"
    assert "agents-export-unilateral" in proof.reason_detail
    assert proof.checks[-1]["name"] == "another boundary, in a prefix selection"
    assert proof.checks[-1]["verdict"] == "failed"
    desk.assert_nothing_is_left()


def test_an_agent_is_no_human_approver_and_a_rejection_is_no_pass(desk, turnkey, billing):
    assert desk.vote(desk.prove(billing), desk.approver(), approve=False).reason_code == "export_vote_rejected"
    turnkey.do(writes.update_user_tag(str(Tag.objects.get(name="human-approver").pk), add=[billing.user_id]))
    assert desk.prove(billing).reason_code == "export_without_human_vote"


def test_only_a_policys_403_counts_as_a_refusal_and_a_slow_reply_is_waited_for(desk, turnkey, accepted_agent):
    with pytest.raises(Refused, match="export_not_granted"):
        proving.prove(accepted_agent)
    desk.isolate("billing", accepted_agent, columns=["unilateral"])
    for switch, value, verdicts in [("pending_first_reply", True, "passed"), ("without_secrets", True, "inconclusive")]:
        proof = proving.prove(accepted_agent)
        desk.worker.drain()
        accepted_agent.local_host.exchange()
        setattr(turnkey.switches, switch, value)
        for _ in range(3):
            desk.after(proof)
        setattr(turnkey.switches, switch, False)
        assert {check["verdict"] for check in proof.checks} == {verdicts}
        desk.worker.skip_ahead()
        desk.assert_nothing_is_left()
