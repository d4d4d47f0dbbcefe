import json
import stat
import tomllib

import pytest

from adminui.audit import log
from adminui.audit.models import Event
from adminui.clients.turnkey import writes
from adminui.clients.turnkey.models import Effect
from adminui.identity import agents, gate
from adminui.identity.drift import fence
from adminui.identity.models import Agent, Organization, Submission
from adminui.operations import engine
from adminui.operations.models import Duty
from adminui.reasons import Refused
from adminui.secretstore import store
from agenthost.wire.stamp import Key
from tests.fixtures.turnkey import tagged
from tests.racing import race
from tests.waiting import until

pytestmark = pytest.mark.usefixtures("organization")


def post_agent(api, name, public_key, **more):
    return api("operator").post("/api/v1/agents", {"name": name, "public_key": public_key, **more})


def fetch(api, agent_id):
    return api("auditor").get(f"/api/v1/agents/{agent_id}").json()


def verdicts(agent):
    return [check["verdict"] for check in agent["checks"]]


@pytest.fixture
def waiting(api, worker, new_host):
    """An agent whose user exists and whose host has not answered yet."""
    host = new_host()
    agent_id = post_agent(api, "helper", host.public_key).json()["id"]
    worker.drain()
    return Agent.objects.get(pk=agent_id), host


def test_a_real_enroll_process_is_accepted_and_leaves_a_tk_profile(
    origin, api, worker, turnkey, agent_command, tmp_path
):
    worker.start()
    enroll = agent_command("enroll", origin.replace("127.0.0.1", "localhost"), "--profile", "notes")
    created = post_agent(api, "release-notes", enroll.key())
    assert (created.status_code, enroll.wait()) == (201, 0), enroll.output

    agent = fetch(api, created.json()["id"])
    assert (agent["state"], agent["reason"], agent["tags"]) == ("accepted", None, ["agent"])
    assert verdicts(agent) == ["passed", "proven", "passed"]
    [tag], [deny], user = turnkey.root.tags(), turnkey.root.policies(), turnkey.root.user(agent["user_id"])
    assert [(key.public_key, key.expires_at) for key in user.api_keys] == [(enroll.key(), None)]
    assert (user.user_tags, deny.policy_name) == ([tag.tag_id], "agents-no-credentials")
    assert [each.type for each in turnkey.root.activities()][2::-1] == [
        f"ACTIVITY_TYPE_CREATE_{what}" for what in ("USER_TAG", "POLICY_V3", "USERS_V4")
    ]
    assert all(text in enroll.output for text in (user.user_id, tag.tag_id, deny.policy_id, "proven"))

    key_file = tmp_path / f".config/turnkey/tk/api-keys/{enroll.key()}.json"
    assert tomllib.loads((tmp_path / ".config/turnkey/tk.config.toml").read_text())["profiles"] == {
        "notes": {
            "organization_id": turnkey.organization_id,
            "api_base_url": turnkey.url,
            "api_key_file": str(key_file),
        }
    }
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert json.loads(key_file.read_text())["private_key"] not in enroll.output

    again = agent_command("enroll", origin, "--profile", "notes")
    assert (again.key(), again.wait()) == (enroll.key(), 0)
    assert store.names("acceptance/") == []
    assert not Duty.objects.filter(closed_at=None).exists()
    assert not Submission.objects.exists()
    assert not log.verify().fault


def test_a_deny_of_the_right_name_and_wrong_tag_stops_provisioning_until_it_is_restored(
    origin, api, worker, turnkey, new_host, agent_command, signed_in
):
    turnkey.add_fence(turnkey.add_tag("other"))
    host = new_host()
    agent_id = post_agent(api, "helper", host.public_key).json()["id"]
    worker.drain()
    assert fetch(api, agent_id)["reason"]["code"] == "deny_wrong_content"
    assert "helper" not in [user.user_name for user in turnkey.root.users()]
    with pytest.raises(Refused, match="agent_not_accepted"):
        gate.require(agent_id)
    enroll = agent_command("enroll", origin, home=host.home)
    assert (enroll.wait(), "deny_wrong_content" in enroll.output) == (1, True)

    operator = signed_in("operator")
    assert "Compare and restore the fence" in operator.get(f"/agents/{agent_id}/").text
    assert "The DENY names the wrong tag." in operator.get("/organization/").text
    operator.post("/organization/restore/")
    worker.drain()
    operator.post(f"/agents/{agent_id}/retry/")
    assert host.work().state == "accepted"
    assert len(turnkey.root.policies()) == 1


def test_restoring_the_fence_leaves_alone_a_deny_that_fences_other_users(api, worker, turnkey, make_agent):
    other = turnkey.add_tag("other")
    turnkey.add_user("theirs", Key.generate().public_key, [other])
    theirs = turnkey.add_fence(other)
    api("operator").post("/api/v1/organization/check")
    worker.drain()
    api("operator").post("/api/v1/organization/restore-fence")
    worker.drain()
    assert {each.policy_id: each.consensus for each in turnkey.root.policies()}[theirs] == tagged(other)
    assert make_agent("ours").acceptance.deny_id != theirs


def test_a_deny_edited_after_its_step_is_caught_by_the_probe_and_undone_only_by_a_repair(api, worker, turnkey, waiting):
    agent, host = waiting
    turnkey.do(writes.update_policy(Organization.objects.get().deny_id, consensus=tagged(turnkey.add_tag("other"))))
    assert host.work().reason.code == "probe_completed"
    assert verdicts(fetch(api, agent.pk)) == ["passed", "failed", "failed"]
    with pytest.raises(Refused, match="agent_not_accepted"):
        gate.require(agent.pk)

    worker.skip_ahead()
    assert [(duty.kind, duty.reason_code) for duty in Duty.objects.filter(closed_at=None)] == [
        ("probe_key", "fence_first")
    ]
    assert len(turnkey.root.api_keys(agent.user_id)) == 2

    api("operator").post(f"/api/v1/agents/{agent.pk}/repair")
    host.work()
    api("operator").post(f"/api/v1/agents/{agent.pk}/confirm-key", {"public_key": fetch(api, agent.pk)["offered_key"]})
    assert host.work().state == "accepted"
    assert [key.public_key for key in turnkey.root.api_keys(agent.user_id)] == [host.public_key]
    assert not Duty.objects.filter(closed_at=None).exists()


def test_a_pending_probe_is_a_defect_and_is_rejected_only_after_the_deny_is_proven(api, turnkey, waiting, signed_in):
    agent, host = waiting
    organization = Organization.objects.get()
    turnkey.do(writes.delete_policy(organization.deny_id))
    two = f"{tagged(organization.tag_id)} && {tagged(turnkey.add_tag('human'))}"
    turnkey.add_policy("two-party", Effect.ALLOW, two, fence.CONDITION)
    assert host.work().reason.code == "probe_pending"
    host.worker.drain()
    assert "Do not approve" in signed_in("auditor").get("/approvals/").text

    agents.repair(agent, stepwise=True)
    repair = agents.under_way(agent)
    for step in ("ensure_tag", "restore_deny", "refence_user", "replace_lost_key", "remove_unauthorized"):
        host.worker.drain()
        engine.press(repair, step=step)
    host.worker.drain()
    [probe] = turnkey.root.pending_activities()  # pressing the deletion before the proof did nothing
    engine.press(repair, step=None)
    host.work()
    assert turnkey.root.activity(probe.id).status == "ACTIVITY_STATUS_REJECTED"


def test_an_existing_tag_and_a_sound_deny_of_any_name_are_adopted(turnkey, make_agent):
    tag_id = turnkey.add_tag("agent")
    consensus = f"approvers.any( u , u.tags.contains('{tag_id}') )"
    deny_id = turnkey.add_policy("made-elsewhere", Effect.DENY, consensus, "(activity.resource=='CREDENTIAL')")
    acceptance = make_agent("helper").acceptance
    assert (acceptance.tag_id, acceptance.deny_id) == (tag_id, deny_id)
    assert (len(turnkey.root.tags()), len(turnkey.root.policies())) == (1, 1)


def test_each_step_has_its_button_and_a_tag_deleted_in_between_is_never_guessed(signed_in, worker, turnkey):
    operator = signed_in("operator")
    typed = {"name": "helper", "public_key": Key.generate().public_key, "stepwise": "on"}
    page = operator.post("/agents/new/", typed).url
    press = f"/operations/{agents.under_way(Agent.objects.get()).pk}/press/"
    for step, tags, policies in (("ensure_tag", 1, 0), ("ensure_deny", 1, 1)):
        worker.drain()
        assert f'name="step" value="{step}"' in operator.get(page).text
        operator.post(press, {"step": step})
        worker.drain()
        assert (len(turnkey.root.tags()), len(turnkey.root.policies())) == (tags, policies)
    turnkey.do(writes.delete_user_tags(Organization.objects.get().tag_id))
    operator.post(press)
    worker.drain()
    assert 'data-reason="agent_tag_missing"' in operator.get(page).text


def test_a_program_presses_the_operation_that_the_agents_reply_names(api, worker, turnkey):
    typed = {"name": "helper", "public_key": Key.generate().public_key, "stepwise": True}
    operation = api("operator").post("/api/v1/agents", typed).json()["operation"]
    api("operator").post(f"/api/v1/operations/{operation['id']}/press?step={operation['steps'][0]['name']}")
    worker.drain()
    assert (len(turnkey.root.tags()), turnkey.root.policies()) == (1, [])


def test_a_denial_without_detail_passes_as_blocked_only_if_the_deny_reads_back(api, turnkey, make_agent, new_host):
    turnkey.switches.denial_without_detail = True
    first = make_agent("first")
    assert verdicts(fetch(api, first.pk)) == ["passed", "blocked", "passed"]

    host = new_host()
    post_agent(api, "second", host.public_key)
    host.worker.drain()
    turnkey.do(writes.delete_policy(first.acceptance.deny_id))
    turnkey.add_policy("another", Effect.DENY, "", "activity.action == 'CREATE'")
    assert host.work().reason.code == "deny_unproven"


def test_a_denial_by_another_policy_does_not_prove_ours(turnkey, waiting):
    turnkey.do(writes.delete_policy(Organization.objects.get().deny_id))
    turnkey.add_policy("another", Effect.DENY, "", "activity.action == 'CREATE'")
    assert waiting[1].work().reason.code == "deny_unproven"


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_whoami_shows_the_registered_key_and_sends_no_probe(api, turnkey, waiting, status):
    agent, host = waiting
    turnkey.switches.unknown_key_status = status
    [enrolled] = turnkey.root.api_keys(agent.user_id)
    turnkey.add_api_key(agent.user_id, other := Key.generate().public_key)
    turnkey.do(writes.delete_api_keys(agent.user_id, enrolled.api_key_id))
    reason = host.work().reason
    assert (reason.code, other in reason.message) == ("whoami_refused", True)
    assert verdicts(fetch(api, agent.pk)) == ["inconclusive"]


def test_a_rate_limited_check_is_inconclusive_and_enrolling_again_recovers(turnkey, waiting, no_retry_waits):
    turnkey.switches.rate_limit_next = 3
    assert waiting[1].work().reason.code == "acceptance_inconclusive"
    assert waiting[1].work("enroll").state == "accepted"


def test_a_mistyped_key_is_shown_for_comparison_and_can_be_replaced(signed_in, turnkey, waiting, new_host):
    agent, _ = waiting
    operator, host = signed_in("operator"), new_host()
    page = operator.get(f"/agents/{agent.pk}/").text
    assert f"The registered key is <code>{agent.public_key}</code>" in page
    operator.post(f"/agents/{agent.pk}/key/", {"public_key": host.public_key})
    assert host.work().state == "accepted"
    assert [key.public_key for key in turnkey.root.api_keys(agent.user_id)] == [host.public_key]


@pytest.mark.parametrize("fault", [{"lose_replies": 4}, {"pending_first_reply": True}, {"rate_limit_next": 4}])
def test_lost_replies_and_slow_activities_make_nothing_twice(api, worker, turnkey, new_host, fault, no_retry_waits):
    for switch, value in fault.items():
        setattr(turnkey.switches, switch, value)
    before, host = len(list(turnkey.root.activities())) if "rate_limit_next" not in fault else 2, new_host()
    post_agent(api, "helper", host.public_key)
    until(lambda: worker.skip_ahead() or host.exchange().state == "accepted")
    worker.skip_ahead()
    assert len(list(turnkey.root.activities())) == before + 3
    assert not Submission.objects.exists()


@pytest.mark.races
def test_agents_provisioned_at_once_share_one_tag_and_one_deny(worker, turnkey, new_host):
    hosts = [new_host() for _ in range(4)]
    made = [agents.provision(name=f"agent-{n}", public_key=host.public_key)[0] for n, host in enumerate(hosts)]
    worker.lose_messages()
    race(*(lambda agent=agent: engine.run(str(agents.under_way(agent).pk)) for agent in made))
    assert [host.work().state for host in hosts] == ["accepted"] * 4
    assert (len(turnkey.root.tags()), len(turnkey.root.policies())) == (1, 1)
    assert not Event.objects.filter(code="agent.drifted").exists()


@pytest.mark.races
def test_a_double_click_makes_one_agent(api):
    public_key, client = Key.generate().public_key, api("operator")
    replies = race(*[lambda: client.post("/api/v1/agents", {"name": "helper", "public_key": public_key})] * 4)
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]
    assert {reply.json()["id"] for reply in replies} == {str(Agent.objects.get().pk)}
    assert engine.of(Agent.objects.get().subject).count() == 1
