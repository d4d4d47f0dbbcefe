import json
import subprocess
import sys
import time

import pytest

from adminui.identity import agents
from adminui.identity.models import Acceptance
from adminui.operations import duties
from adminui.secretstore import store
from agenthost.identity.console import Console
from agenthost.identity.host import _answer
from agenthost.identity.profiles import HostError
from agenthost.wire import enrolment
from agenthost.wire.enrolment import Call
from agenthost.wire.stamp import Key
from tests.fixtures.identity import post_call
from tests.identity.test_input import everything_stored

HELLO = Call(host="host", profile="agent")


def test_a_replayed_or_altered_call_fails(accepted_agent):
    sent = []
    console = Console("http://testserver", lambda *call: sent.append(call) or post_call(*call))
    assert console.call(accepted_agent.local_host.key, HELLO).agent.name == accepted_agent.name
    body, headers = sent[-1]
    for call, code in [
        ((body, headers), "host_nonce_spent"),
        ((body.replace(b"null", b'"rotate"', 1), headers), "host_call_unsigned"),
        ((body, headers | {enrolment.NONCE_HEADER: console._nonce}), "host_call_unsigned"),
        ((body, {}), "host_call_unsigned"),
    ]:
        status, reply = post_call(*call)
        assert (status, json.loads(reply)["refusal"]["code"], json.loads(reply)["agent"]) == (401, code, None)


def test_a_call_signed_for_another_console_fails(accepted_agent, settings):
    settings.ORIGIN = "http://127.0.0.1:8000"
    key = accepted_agent.local_host.key
    assert Console("http://localhost:8000/agents/", post_call).call(key, HELLO).agent
    assert Console("http://localhost:8001", post_call).call(key, HELLO).refusal.code == "host_wrong_origin"


def test_an_unknown_key_learns_nothing_and_stores_nothing(organization, new_host):
    before = everything_stored()
    assert new_host().exchange("enroll") is None
    assert everything_stored() == before


def test_stamps_over_other_bytes_or_by_another_key_are_refused(organization, worker, turnkey, new_host, make_agent):
    host, other = new_host(), make_agent("other")
    agent, _ = agents.provision(name="helper", public_key=host.public_key)
    worker.drain()
    challenge = host.console.call(host.key, HELLO).agent.challenge
    good = _answer(challenge, host.key)
    turnkey.requests.clear()
    for answer, code in [
        (_answer(challenge, turnkey.root_key), "host_stamps_wrong"),
        (_answer(challenge, other.local_host.key), "host_stamps_wrong"),
        (_answer(challenge.model_copy(update={"user_id": organization.user_id}), host.key), "host_stamps_wrong"),
        (good.model_copy(update={"probe_key": Key.generate().public_key}), "host_stamps_wrong"),
        (good.model_copy(update={"timestamp_ms": int(time.time() - 600) * 1000}), "host_clock_wrong"),
    ]:
        assert host.console.call(host.key, HELLO.model_copy(update={"answer": answer})).refusal.code == code
    worker.drain()
    assert (agent.acceptances.get().answered_at, turnkey.requests.total()) == (None, 0)

    host.console.call(host.key, HELLO.model_copy(update={"answer": good}))
    assert len(store.names("acceptance/")) == 1
    assert good.stamps[0].get_secret_value() not in everything_stored()
    agents.cancel(agent)
    worker.skip_ahead()
    assert store.names("acceptance/") == []


def test_the_host_never_stamps_with_another_profiles_key(accepted_agent):
    host = accepted_agent.local_host
    admin = host.profiles.ensure("admin")
    agents.prove(accepted_agent)
    host.worker.drain()
    Acceptance.objects.filter(answered_at=None).update(public_key=admin.key.public_key)
    assert host.exchange().challenge
    assert Acceptance.objects.filter(answered_at=None).exists()


def test_a_profile_of_another_organization_is_refused(accepted_agent):
    host = accepted_agent.local_host
    host.profiles.join("agent", "11111111-1111-4111-8111-111111111111", "http://127.0.0.1:1")
    with pytest.raises(HostError, match="another organization"):
        host.exchange()


def test_the_commands_say_what_is_wrong_with_their_arguments(origin, turnkey, agent_command, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    started = {
        "starting with http://": agent_command("enroll", "127.0.0.1:8000"),
        "did not answer as a Warmgate console": agent_command("enroll", turnkey.url),
        "There is no profile agent": agent_command("prove", origin, home=empty),
    }
    for message, command in started.items():
        assert (command.wait(), message in command.output, "Traceback" in command.output) == (1, True, False)


def test_a_host_started_on_a_pipe_exits_when_the_pipe_closes(origin, tmp_path):
    command = [sys.executable, "-m", "agenthost", "enroll", origin, "--exit-with-stdin"]
    with subprocess.Popen(command, env={"HOME": str(tmp_path)}, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        assert host.stdout.readline().startswith(b"Public key: ")
        host.stdin.close()
        assert host.wait(10) == 1


def test_stamps_that_reach_the_store_after_a_cancel_are_removed(organization, worker, new_host, monkeypatch):
    host, put = new_host(), store.put
    agent, _ = agents.provision(name="helper", public_key=host.public_key)
    worker.drain()

    def slow_put(name, secret):
        agents.cancel(agent)
        duties.settle(duties.of(agent.subject))
        put(name, secret)

    monkeypatch.setattr(store, "put", slow_put)
    host.exchange()
    assert (agent.acceptances.get().answered_at, store.names("acceptance/")) == (None, [])
