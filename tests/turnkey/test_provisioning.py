"""The client and the stand-in together, on the route that provisions and proves an agent."""

from types import SimpleNamespace

import pytest

from adminui.clients.turnkey import writes
from adminui.reasons import turnkey as reasons
from agenthost.wire.stamp import Key, encode


@pytest.fixture
def agent(turnkey):
    key, tag_id = Key.generate(), turnkey.add_tag("agent")
    return SimpleNamespace(key=key, tag_id=tag_id, id=turnkey.add_user("scout", key.public_key, [tag_id]))


def probe(turnkey, agent, public_key=None):
    escape = writes.NewKey("escape", public_key or Key.generate().public_key)
    body = turnkey.root.body(writes.create_api_keys(agent.id, escape))
    return turnkey.root.relay("submit/create_api_keys", body, agent.key.stamp(body))


def test_a_relayed_request_is_answered_for_the_key_that_stamped_it(turnkey, agent):
    body = encode({"organizationId": turnkey.organization_id})
    assert turnkey.root.relay("query/whoami", body, agent.key.stamp(body)).whoami().user_id == agent.id
    assert agent.id not in turnkey.root.root_quorum().user_ids


def test_a_fenced_agent_cannot_register_a_key_and_the_reply_names_the_deny(turnkey, agent):
    policy_id = turnkey.add_fence(agent.tag_id)
    reply = probe(turnkey, agent)
    assert (reply.status, reply.reason) == (403, reasons.POLICY_DENIED)
    assert reply.failure.denial.denied_by == [policy_id]
    assert [(key.public_key, key.expires_at) for key in turnkey.root.api_keys(agent.id)] == [
        (agent.key.public_key, None)
    ]


@pytest.mark.parametrize("named", ["agent", "", "11111111-1111-4111-8111-111111111111"])
def test_a_deny_that_names_anything_but_the_tags_id_lets_the_key_through(turnkey, agent, named):
    turnkey.add_fence(named)
    assert probe(turnkey, agent).activity().completed
    assert len(turnkey.root.api_keys(agent.id)) == 2


def test_a_denial_can_come_without_detail(turnkey, agent):
    turnkey.add_fence(agent.tag_id)
    turnkey.switches.denial_without_detail = True
    failure = probe(turnkey, agent).failure
    assert failure.permission_denied
    assert failure.denial is None


@pytest.mark.parametrize(("first", "reason"), [(False, reasons.POLICY_DENIED), (True, reasons.DUPLICATE_KEY)])
def test_the_duplicate_check_runs_before_or_after_policies(turnkey, agent, first, reason):
    turnkey.add_fence(agent.tag_id)
    turnkey.switches.duplicate_check_first = first
    assert probe(turnkey, agent, agent.key.public_key).reason is reason
    assert probe(turnkey, agent).reason is reasons.POLICY_DENIED


def test_an_unknown_keys_403_is_not_taken_for_a_denial(turnkey, agent):
    turnkey.switches.unknown_key_status = 403
    turnkey.do(writes.delete_users(agent.id))
    reply = probe(turnkey, agent)
    assert (reply.status, reply.reason, reply.failure.permission_denied) == (403, reasons.KEY_UNKNOWN, False)


def test_no_deny_binds_a_member_of_the_root_quorum(turnkey, agent):
    turnkey.add_fence(agent.tag_id)
    turnkey.do(writes.update_root_quorum(1, [*turnkey.root.root_quorum().user_ids, agent.id]))
    assert probe(turnkey, agent).activity().completed


def test_deleting_and_recreating_the_tag_lifts_the_fence(turnkey, agent):
    turnkey.add_fence(agent.tag_id)
    assert turnkey.do(writes.delete_user_tags(agent.tag_id))["userIds"] == [agent.id]
    turnkey.do(writes.create_user_tag("agent", [agent.id]))
    assert probe(turnkey, agent).activity().completed
