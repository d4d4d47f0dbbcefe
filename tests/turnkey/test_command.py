"""The stand-in as a process of its own."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from adminui.clients.turnkey import Turnkey, writes
from agenthost.wire.stamp import Key
from tests import needs

pytestmark = pytest.mark.slow

NODE = Path(__file__).parents[1] / "node"
COMMAND = [Path(sys.executable).with_name("warmgate"), "standin", "turnkey"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WARMGATE_HOME", str(tmp_path / "home"))


@contextmanager
def serving(public_key, *flags, stop=signal.SIGTERM):
    command = [*COMMAND, "--port", "0", "--root-public-key", public_key, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.send_signal(stop)
    assert process.returncode == 0


def test_turnkeys_own_sdk_provisions_and_proves_an_agent():
    node = needs.program("node")
    if not (NODE / "node_modules/@turnkey/sdk-server").is_dir():
        needs.missing("Turnkey's SDK (npm ci --prefix tests/node)")
    root, agent = Key.generate(), Key.generate()
    keys = {
        name: {"apiPublicKey": key.public_key, "apiPrivateKey": key.private_key.get_secret_value()}
        for name, key in (("rootKey", root), ("agentKey", agent))
    }
    with serving(root.public_key) as stand_in:
        given = json.dumps({**stand_in, **keys, "escapeKey": Key.generate().public_key})
        seen = json.loads(subprocess.check_output([node, NODE / "provision.js"], input=given.encode(), timeout=60))
    assert seen["whoami"]["userId"] == seen["userId"]
    assert seen["denial"]["code"] == 7
    explicit = {"policyId": seen["policyId"], "outcome": "OUTCOME_DENY_EXPLICIT"}
    assert seen["denial"]["details"][0]["policyEvaluations"] == [explicit]
    assert [key["credential"]["publicKey"] for key in seen["apiKeys"]] == [agent.public_key]


def test_a_restart_keeps_the_organization_and_what_it_answered(tmp_path):
    root, state = Key.generate(), ("--state-file", tmp_path / "turnkey.json")
    with serving(f" {root.public_key.upper()}", *state, "--pending-first-reply", stop=signal.SIGINT) as first:
        client = Turnkey(first["url"], first["organizationId"], root)
        body = client.body(writes.create_user_tag("agent"))
        made = client.send(body)
    with serving(root.public_key, *state) as second:
        again = Turnkey(second["url"], first["organizationId"], root).send(body)
    assert (made.pending, again.completed, again.id) == (True, True, made.id)


def test_a_bad_root_key_is_refused_without_being_repeated():
    pasted = Key.generate().private_key.get_secret_value()
    ended = subprocess.run([*COMMAND, "--root-public-key", pasted], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "66 hex characters" in ended.stderr
    assert pasted not in ended.stderr
