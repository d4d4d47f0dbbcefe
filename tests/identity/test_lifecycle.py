import itertools
import os

import pytest
from django.core.management import CommandError, call_command
from django.utils.timezone import now

from adminui.audit.models import Event
from adminui.demo.identity.outsider import Outsider
from adminui.identity import agents, gate
from adminui.identity.drift import patrol
from adminui.identity.models import Agent, Finding, Organization
from adminui.identity.signals import agent_stopped
from adminui.operations.models import Duty
from adminui.reasons import Refused
from agenthost.identity.host import Host
from agenthost.identity.profiles import HostError, Profiles
from agenthost.wire.stamp import Key


def registered(turnkey, agent):
    return [key.public_key for key in turnkey.root.api_keys(agent.user_id)]


def press(api, role, agent, action, body=None):
    return api(role).post(f"/api/v1/agents/{agent.pk}/{action}", body)


@pytest.fixture
def stopped():
    heard = []

    def note(agent, refusal, **_):
        heard.append(refusal.reason.code)

    agent_stopped.connect(note)
    yield heard
    agent_stopped.disconnect(note)


def test_rotate_makes_a_key_that_is_confirmed_and_proven_before_the_old_one_goes(
    origin, api, worker, turnkey, accepted_agent, agent_command
):
    worker.start()
    rotate = agent_command("rotate", origin, home=accepted_agent.local_host.home)
    new_key = rotate.key("New public key")
    assert registered(turnkey, accepted_agent) == [accepted_agent.public_key]
    wrong = press(api, "operator", accepted_agent, "confirm-key", {"public_key": Key.generate().public_key})
    assert wrong.json()["reason"]["code"] == "offered_key_changed"

    press(api, "operator", accepted_agent, "confirm-key", {"public_key": new_key})
    assert rotate.wait() == 0, rotate.output
    host = accepted_agent.local_host
    assert registered(turnkey, accepted_agent) == [new_key] == [host.public_key] == [Agent.objects.get().public_key]
    assert host.profiles.names() == ["agent"]
    assert not Duty.objects.filter(closed_at=None).exists()


def rotation_moves(agent):
    """A rotation, one exchange or worker turn at a time. Each exchange is a newly started host."""
    kept = agent.local_host

    def exchange(ask=None):
        return Host(kept.console, kept.profiles, kept.name).exchange(ask)

    def confirm():
        agents.confirm_key(agent, Agent.objects.get(pk=agent.pk).offered_key)

    drain = kept.worker.drain
    return [lambda: exchange("rotate"), drain, exchange, exchange, confirm, drain, exchange, drain, exchange, drain]


def test_at_every_point_of_a_rotation_the_profile_works_and_no_finding_is_raised(turnkey, accepted_agent):
    host = accepted_agent.local_host
    for move in rotation_moves(accepted_agent):
        move()
        assert turnkey.client(host.key).whoami().user_id == accepted_agent.user_id
        patrol.look(now())
        gate.require(accepted_agent.pk)
    assert registered(turnkey, accepted_agent) == [host.public_key] != [accepted_agent.public_key]
    assert not Finding.objects.exists()


@pytest.mark.parametrize("moves", [4, 5, 6, 7, 8, 9])
def test_a_rotation_cut_off_at_any_point_ends_with_one_working_key(worker, turnkey, accepted_agent, moves):
    host = accepted_agent.local_host
    for move in itertools.islice(rotation_moves(accepted_agent), moves):
        move()
    agents.cancel(accepted_agent)
    worker.skip_ahead()
    assert turnkey.client(host.key).whoami().user_id == accepted_agent.user_id
    host.exchange()
    worker.skip_ahead()
    patrol.look(now())
    assert registered(turnkey, accepted_agent) == [host.public_key] == [Agent.objects.get().public_key]
    assert not Duty.objects.filter(closed_at=None).exists()
    gate.require(accepted_agent.pk)


def test_a_lock_is_immediate_needs_no_turnkey_and_says_that_the_key_still_works(
    api, signed_in, turnkey, accepted_agent, stopped
):
    turnkey.switches.outage = True
    turnkey.requests.clear()
    for _ in range(2):
        locked = press(api, "support", accepted_agent, "lock").json()
    assert (locked["state"], locked["reason"]["code"], stopped) == ("locked", "agent_locked", ["agent_locked"])
    with pytest.raises(Refused, match="agent_locked"):
        gate.require(accepted_agent.pk)
    page = signed_in("support").get(f"/agents/{accepted_agent.pk}/").text
    assert ("Its key still works at Turnkey." in page, "Unlock" in page) == (True, False)

    assert press(api, "support", accepted_agent, "unlock").status_code == 403
    assert press(api, "operator", accepted_agent, "unlock").json()["state"] == "accepted"
    gate.require(accepted_agent.pk)
    assert turnkey.requests.total() == 0


def test_a_revocation_outlasts_an_outage_and_is_confirmed_by_reading_back(
    api, worker, turnkey, accepted_agent, make_agent, stopped, no_retry_waits
):
    Outsider(turnkey.root).agent_in_root_quorum(accepted_agent)
    turnkey.switches.outage = True
    assert press(api, "support", accepted_agent, "revoke").status_code == 403
    assert press(api, "operator", accepted_agent, "revoke").json()["state"] == "revoking"
    worker.drain()
    assert stopped == ["agent_revoked"]
    with pytest.raises(Refused, match="agent_revoked"):
        gate.require(accepted_agent.pk)

    turnkey.switches.outage = False
    worker.skip_ahead()
    assert (Agent.objects.get().state, turnkey.root.user(accepted_agent.user_id)) == ("revoked", None)
    assert accepted_agent.local_host.exchange("prove").reason.code == "agent_revoked"
    with pytest.raises(Refused, match="public_key_used"):
        agents.provision(name="other", public_key=accepted_agent.public_key)
    assert make_agent(accepted_agent.name).pk != accepted_agent.pk


def write_tk_profile(home, turnkey, key, name):
    """The files as tk writes them."""
    key_file = home / f".config/turnkey/tk/api-keys/{key.public_key}.json"
    key_file.parent.mkdir(parents=True)
    private = key.private_key.get_secret_value()
    key_file.write_text(f'{{"public_key":"{key.public_key}","private_key":"{private}","curve":"p256"}}')
    (home / ".config/turnkey/tk.config.toml").write_text(
        f'version = 1\nactive_profile = "{name}"\n\n[profiles.{name}]\norganization_id = "{turnkey.organization_id}"\n'
        f'api_base_url = "{turnkey.url}"\napi_key_file = "{key_file}"\n\n[gpg_keys.mine]\nwallet = "kept"\n'
    )


def test_an_agent_that_tk_made_is_adopted_with_its_own_profile(
    origin, organization, signed_in, worker, turnkey, agent_command, tmp_path
):
    key, tag_id = Key.generate(), turnkey.add_tag("agent")
    turnkey.add_fence(tag_id)
    user_id = turnkey.add_user("Build Bot", key.public_key, [tag_id])
    write_tk_profile(tmp_path, turnkey, key, "build")
    patrol.look(now())
    operator = signed_in("operator")
    page = operator.get("/agents/adopt/").text
    assert (key.public_key in page, organization.public_key in page) == (True, False)
    with pytest.raises(Refused, match="user_not_adoptable"):
        agents.adopt(public_key=turnkey.root_key.public_key)

    worker.start()
    operator.post("/agents/adopt/", {"public_key": key.public_key})
    assert agent_command("prove", origin, "--profile", "build").wait() == 0
    assert list(Agent.objects.values_list("name", "user_id", "state")) == [("build-bot", user_id, "accepted")]


def test_a_new_profile_leaves_the_rest_of_tks_file_as_it_was(turnkey, tmp_path):
    write_tk_profile(tmp_path, turnkey, Key.generate(), "admin")
    profiles = Profiles(tmp_path)
    before = profiles.file.read_text().splitlines()
    profiles.ensure("agent")
    assert set(before) <= set(profiles.file.read_text().splitlines())
    assert profiles.names() == ["admin", "agent"]

    profiles.file.write_text("not = toml = at all")
    with pytest.raises(HostError, match="Nothing was changed"):
        profiles.ensure("other")


def test_a_tk_admin_profile_is_imported_by_command(worker, turnkey, new_host, tmp_path, monkeypatch, capsys):
    write_tk_profile(tmp_path, turnkey, turnkey.root_key, "admin")
    monkeypatch.setitem(os.environ, "HOME", str(tmp_path))
    with pytest.raises(CommandError, match="Its profiles: admin"):
        call_command("connect", "--tk-profile", "missing")
    call_command("connect", "--tk-profile", "admin", "--rate", "1000")
    assert "as root. A root user" in capsys.readouterr().out
    assert Organization.objects.get().public_key == turnkey.root_key.public_key
    assert turnkey.root_key.private_key.get_secret_value() not in str(list(Event.objects.values()))

    host = new_host()
    agents.provision(name="helper", public_key=host.public_key)
    assert host.work().state == "accepted"
