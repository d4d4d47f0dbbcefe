"""Real processes: a whole console that logs all it can, and a pod among other people's keys."""

import subprocess

import pytest

from adminui.clients.agenthost import AgentHostClient
from adminui.reasons import Refused
from agenthost.wire.a2a import TurnRequest
from agenthost.wire.configure import ConfigureRequest
from tests.fixtures.process import BIN, Console
from tests.leaks.haystack import Haystack
from tests.leaks.size import long_only
from tests.leaks.world import add_process
from tests.on_postgres import free_port
from tests.servers.programs import listening
from tests.waiting import until

pytestmark = [long_only, pytest.mark.timeout(400)]


def test_a_real_console_keeps_secrets_out_of_its_log_its_folder_and_its_processes(tmp_path, model):
    console, seen = Console(tmp_path, WARMGATE_LOG_LEVEL="DEBUG").start(), Haystack()
    try:
        admin, api = console.api("admin"), f"{console.url}/api/v1"
        planted = {model.key: "a provider's key", admin.headers["Authorization"][7:]: "an API token"}
        admin.post(
            f"{api}/providers", json={"name": "own", "base_url": model.url, "model": model.name, "api_key": model.key}
        )
        admin.post(f"{api}/grants", json={"source": "own", "tag": "agent"})
        agent = next(each for each in admin.get(f"{api}/agents").json()["items"] if each["state"] == "accepted")
        run = admin.post(
            f"{api}/runs", json={"agent": agent["name"], "provider": "own", "prompt": "[stand-in: echo-key]"}
        )
        until(lambda: "[masked]" in (admin.get(f"{api}/runs/{run.json()['id']}").json()["answer"] or ""), timeout=60)
        add_process(seen, console.process.pid)
        seen.add_files("file", tmp_path)
    finally:
        console.stop()
    assert b"Nudged about" in console.log.read_bytes()
    assert seen.find(planted) == []
    print(f"{seen.size:,} bytes:", seen.items)


def test_a_pod_never_uses_the_keys_in_its_environment_or_its_home(tmp_path, model):
    """The provider would take the key that lies around, and not the one that was delivered."""
    names = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_API_KEY", "GITHUB_TOKEN")
    (tmp_path / ".env").write_text("".join(f"{name}={model.key}\n" for name in names))
    (tmp_path / ".netrc").write_text(f"default login someone password {model.key}\n")
    environment, port = {"HOME": str(tmp_path), **dict.fromkeys(names, model.key)}, free_port()
    command = [BIN / "warmgate-agent", "host", "--insecure-http", "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as host:
        try:
            until(lambda: listening(port), timeout=90)
            pod, given = AgentHostClient(f"http://127.0.0.1:{port}"), {"run_id": "run", "turn_bearer_token": "a-token"}
            with pytest.raises(Refused, match="configure_rejected"):
                pod.configure(ConfigureRequest(**given))
            request = ConfigureRequest(**given, byok_provider_configuration=model.provider(api_key="the-delivered-key"))
            pod.configure(request)
            with pytest.raises(Refused, match="model_key_rejected"):
                list(pod.stream_turn(request.turn_bearer_token, TurnRequest(run_id="run", text="Hello.")))
        finally:
            host.terminate()
    assert not model.requests
