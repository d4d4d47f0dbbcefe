import threading
import time
from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.models import Event
from adminui.clients.turnkey import writes
from adminui.demo.identity.outsider import Outsider
from adminui.identity import agents, checks, gate
from adminui.identity.drift import mirror, patrol, readback
from adminui.identity.models import Agent, Finding, Organization
from adminui.identity.remote import session
from adminui.identity.signals import tag_replaced
from adminui.reasons import Refused
from agenthost.wire.stamp import Key
from tests.racing import race


def state(agent):
    return Agent.objects.get(pk=agent.pk).state


def age_readback(minutes):
    Organization.objects.update(read_at=now() - timedelta(minutes=minutes))


def test_a_finding_refuses_launches_and_further_turns(api, worker, turnkey, agent, upstream, launch):
    run = launch()
    Outsider(turnkey.root).extra_key(agent)
    patrol.look(now())
    api("operator").post(f"/api/v1/runs/{run.pk}/turns", {"prompt": "And again."})
    worker.drain()
    assert [turn.reason_code for turn in run.turns.order_by("number")] == ["", "agent_drifted"]
    assert launch().reason_code == "agent_drifted"


def test_a_repair_proves_the_deny_before_it_deletes_a_key(turnkey, accepted_agent):
    outsider, host = Outsider(turnkey.root), accepted_agent.local_host
    outsider.extra_key(accepted_agent)
    outsider.deny_deleted(accepted_agent)
    patrol.look(now())
    with pytest.raises(Refused, match="agent_state_wrong"):
        agents.rotate(accepted_agent)
    before = log.latest()

    agents.repair(accepted_agent)
    host.worker.drain()
    assert (len(turnkey.root.policies()), len(turnkey.root.api_keys(accepted_agent.user_id))) == (1, 2)
    host.work()
    agents.confirm_key(accepted_agent, Agent.objects.get().offered_key)
    host.work()
    events = Event.objects.filter(seq__gt=before, code__in=["turnkey.write_done", "agent.proof_witnessed"])
    assert [event.data.get("change", "proof") for event in events.order_by("seq")] == [
        *("Create policy", "proof", "Delete API keys"),
        *("Create API keys", "proof", "Delete API keys", "proof"),
    ]


def test_a_read_back_costs_the_same_whatever_the_number_of_agents(api, worker, turnkey, make_agent):
    def cost():
        turnkey.requests.clear()
        api("operator").post("/api/v1/organization/check")
        worker.drain()
        return turnkey.requests.total()

    first = make_agent("agent-0")
    assert cost() == 5
    for n in range(1, 5):
        make_agent(f"agent-{n}")
    assert cost() == 5
    Outsider(turnkey.root).deny_deleted(first)
    assert cost() == 6
    assert list(Finding.objects.values_list("reason_code", "changed_by")) == [("deny_deleted", "root")] * 5


def test_undoing_a_change_does_not_reopen_the_gate_without_a_new_witnessed_acceptance(
    origin, worker, turnkey, accepted_agent, agent_command
):
    home = accepted_agent.local_host.home
    Outsider(turnkey.root).agent_untagged(accepted_agent)
    worker.start()
    refused = agent_command("prove", origin, home=home)
    assert (refused.wait(), "agent_untagged" in refused.output, state(accepted_agent)) == (1, True, "drifted")

    turnkey.do(writes.update_user_tag(accepted_agent.acceptance.tag_id, add=[accepted_agent.user_id]))
    patrol.look(now())
    assert state(accepted_agent) == "drifted"
    assert agent_command("prove", origin, home=home).wait() == 0
    assert gate.require(accepted_agent.pk).acceptance_id != accepted_agent.acceptance_id


def test_restoring_the_fence_asks_every_drifted_agents_host_for_a_proof(signed_in, worker, turnkey, make_agent):
    fleet, replaced = [make_agent("one"), make_agent("two")], []

    def note(old, new, **_):
        replaced.append((str(old.pk), str(new.pk)))

    tag_replaced.connect(note)
    Outsider(turnkey.root).tag_recreated(fleet[0])
    checks.tick()
    assert [state(agent) for agent in fleet] == ["drifted"] * 2
    signed_in("operator").post("/organization/restore/")
    worker.drain()
    assert [agent.local_host.work().state for agent in fleet] == ["accepted"] * 2
    assert replaced == [(fleet[0].acceptance.tag_id, turnkey.root.tags()[0].tag_id)]
    assert set(Finding.objects.values_list("reason_code", flat=True)) == {"tag_recreated"}


def test_a_read_back_that_spans_warmgates_own_change_finds_nothing(monkeypatch, worker, accepted_agent):
    """Turnkey is read before a whole rotation, and judged after it."""
    host, fetch = accepted_agent.local_host, mirror.fetch

    def slow_fetch(client):
        monkeypatch.setattr(mirror, "fetch", fetch)
        seen = fetch(client)
        agents.confirm_key(accepted_agent, Agent.objects.get().offered_key)
        worker.drain()
        host.exchange()
        worker.drain()
        assert Agent.objects.get().public_key != accepted_agent.public_key
        return seen

    host.work("rotate")
    monkeypatch.setattr(mirror, "fetch", slow_fetch)
    readback.since(now())
    assert (state(accepted_agent), Finding.objects.count()) == ("accepted", 0)


def test_the_gate_is_free_while_fresh_and_reads_on_demand_when_stale(
    turnkey, accepted_agent, django_assert_num_queries
):
    turnkey.requests.clear()
    with django_assert_num_queries(4):
        clearance = gate.require(accepted_agent.pk)
    assert (clearance.acceptance_id, turnkey.requests.total()) == (accepted_agent.acceptance_id, 0)

    age_readback(6)
    again = gate.require(accepted_agent.pk)
    assert (again.readback_id, turnkey.requests.total()) == (clearance.readback_id, 4)
    assert again.read_at > clearance.read_at

    Outsider(turnkey.root).extra_key(accepted_agent)
    age_readback(6)
    with pytest.raises(Refused, match="agent_drifted"):
        gate.require(accepted_agent.pk)


def test_an_outage_closes_the_gate_only_once_stale_and_undoes_no_acceptance(turnkey, accepted_agent, no_retry_waits):
    before = log.latest()
    patrol.look_now()
    assert log.latest() == before

    turnkey.switches.outage = True
    patrol.look_now()
    patrol.look_now()
    gate.require(accepted_agent.pk)
    age_readback(6)
    with pytest.raises(Refused, match="fence_unread"):
        gate.require(accepted_agent.pk)
    turnkey.switches.outage = False
    assert gate.require(accepted_agent.pk).acceptance_id == accepted_agent.acceptance_id
    codes = Event.objects.filter(seq__gt=before).order_by("seq").values_list("code", flat=True)
    assert list(codes) == ["readback.failed", "readback.gap"]


def test_the_beat_reads_back_once_a_minute(turnkey, organization):
    turnkey.requests.clear()
    checks.tick()
    checks.tick()
    assert turnkey.requests["list_users"] == 1
    Organization.objects.update(polled_at=now() - timedelta(minutes=1))
    checks.tick()
    assert turnkey.requests["list_users"] == 2


@pytest.mark.races
def test_requests_keep_the_pace_and_a_read_back_goes_ahead_of_bulk_work(turnkey, organization):
    Organization.objects.update(requests_per_second=20)
    crowded, finished = threading.Event(), []

    def bulk():
        with session.client() as client:
            for _ in range(5):
                client.whoami()
                finished.append("bulk")
                crowded.set()

    def urgent():
        crowded.wait()
        readback.since(now())
        finished.append("read-back")

    began = time.monotonic()
    assert race(bulk, bulk, bulk, bulk, urgent) == [None] * 5
    assert time.monotonic() - began >= 23 / 20
    assert finished.index("read-back") < 12


def test_a_tag_added_at_turnkey_reaches_the_agent_without_a_finding(turnkey, accepted_agent):
    turnkey.do(writes.create_user_tag("billing", [accepted_agent.user_id]))
    turnkey.add_user("someone", Key.generate().public_key)
    patrol.look(now())
    assert sorted(tag.name for tag in accepted_agent.tags.all()) == ["agent", "billing"]
    assert state(accepted_agent) == "accepted"
