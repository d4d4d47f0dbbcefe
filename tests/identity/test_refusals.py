"""The rarer ways in which work on an agent stops, as its page and the API tell them."""

import pytest
from django.utils.timezone import now

from adminui.clients.turnkey import writes
from adminui.clients.turnkey.models import Effect
from adminui.demo.identity.outsider import Outsider
from adminui.identity import agents, checks
from adminui.identity.drift import patrol
from adminui.identity.models import Agent
from adminui.reasons.identity import ROW_UNREADABLE
from agenthost.wire.stamp import Key
from tests.identity.test_lifecycle import press, registered, rotation_moves
from tests.identity.test_provisioning import post_agent, waiting
from tests.refusals import assert_shown, code_of, lose_patience

__all__ = ["waiting"]
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("organization")]


@pytest.fixture
def stands(signed_in):
    def stands(state, code):
        agent = Agent.objects.get()
        assert (agent.state, agent.reason_code) == (state, code)
        assert_shown(signed_in("support"), f"/agents/{agent.pk}/", code)
        return agent

    return stands


def test_a_host_that_never_answers_is_given_up_on_and_may_prove_later(waiting, worker, stands):
    lose_patience(worker)
    stands("refused", "host_silent")
    assert waiting[1].work("prove").state == "accepted"


def test_a_key_that_was_moved_to_another_user_is_not_accepted(waiting, turnkey, stands):
    agent, host = waiting
    Outsider(turnkey.root).enrolled_key_deleted(agent)
    turnkey.add_user("someone else", host.public_key)
    host.work()
    stands("refused", "whoami_wrong_user")


def test_a_user_with_a_second_key_is_not_accepted(waiting, turnkey, stands):
    agent, host = waiting
    Outsider(turnkey.root).extra_key(agent)
    host.work()
    stands("refused", "key_list_differs")


def test_steps_that_nobody_presses_are_abandoned_and_leave_no_user_to_prove(api, worker, stands):
    post_agent(api, "helper", Key.generate().public_key, stepwise=True)
    worker.drain()
    lose_patience(worker)
    assert code_of(press(api, "operator", stands("refused", "operation_abandoned"), "prove")) == "agent_has_no_user"


def test_a_list_with_no_row_to_provision_names_its_first_fault(api):
    reply = api("operator").post("/api/v1/agents/batches", {"agents": "no-key"})
    assert code_of(reply) == "agent_list_has_nothing_new"
    assert f"Line 1: {ROW_UNREADABLE.message}" in reply.json()["reason"]["message"]
    assert not Agent.objects.exists()


def test_no_rotation_begins_until_the_host_has_left_the_old_key_of_the_last(api, signed_in, turnkey, accepted_agent):
    for move in rotation_moves(accepted_agent)[:8]:
        move()
    assert_shown(signed_in("support"), f"/agents/{accepted_agent.pk}/", "awaiting_key_switch")
    assert code_of(press(api, "operator", accepted_agent, "prove")) == "operation_in_progress"
    agents.cancel(accepted_agent)
    assert code_of(press(api, "operator", accepted_agent, "rotate")) == "rotation_unfinished"
    assert len(registered(turnkey, accepted_agent)) == 2


def test_only_a_root_user_can_take_an_agent_out_of_the_root_quorum(
    api, worker, turnkey, organization, accepted_agent, signed_in
):
    turnkey.add_policy("console", Effect.ALLOW, f"approvers.any(user, user.id == '{organization.user_id}')")
    turnkey.do(writes.update_root_quorum(1, [turnkey.root.whoami().user_id, accepted_agent.user_id]))
    press(api, "operator", accepted_agent, "repair")
    worker.drain()
    assert Agent.objects.get().state == "drifted"
    assert_shown(signed_in("support"), f"/agents/{accepted_agent.pk}/", "root_member_stays")


def test_a_fence_that_falls_while_it_is_restored_is_not_called_standing(
    signed_in, worker, turnkey, accepted_agent, monkeypatch
):
    outsider, write = Outsider(turnkey.root), checks.write
    outsider.agent_untagged(accepted_agent)
    monkeypatch.setattr(checks, "write", lambda *given: (write(*given), outsider.deny_deleted(accepted_agent)))
    operator = signed_in("operator")
    change = operator.post("/organization/restore/").url
    worker.drain()
    assert_shown(operator, change, "change_not_confirmed")
    patrol.look(now())
    assert_shown(operator, "/organization/", "fence_down")
