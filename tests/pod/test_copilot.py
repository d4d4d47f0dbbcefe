"""The Copilot adapter with the real SDK and runtime, which are pointed at a stand-in on loopback."""

import time
from pathlib import Path

import pytest
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

from adminui.clients.turnstream import Usage
from adminui.demo.standins.server import LoopbackServer
from adminui.reasons import pod as reasons
from agenthost.wire.binding import Operation, SandboxPolicy, issue_binding
from tests import needs
from tests.pod.support import RUN, TOKEN, copilot, first_delta, refusal, spoken, turn
from tests.work.support import call

RUNTIME = Path(__file__).parent / "copilot/node_modules/.bin/copilot"


class CopilotStandIn:
    """The calls that the runtime makes before a turn, then the stand-in model. Its key serves as the GitHub token."""

    def __init__(self, model):
        self.model, self.paths = model, []
        self.server = LoopbackServer(self)

    async def __call__(self, scope, receive, send):
        self.paths.append(scope["path"])
        await self.choose(scope)(scope, receive, send)

    def choose(self, scope):
        if not Headers(scope=scope).get("Authorization", "").endswith(f" {self.model.key}"):
            return JSONResponse({"message": "Bad credentials"}, 401)
        match scope["path"]:
            case "/copilot_internal/user":
                endpoints = dict.fromkeys(("api", "telemetry"), self.server.url)
                return JSONResponse({"login": "stand-in", "copilot_plan": "individual", "endpoints": endpoints})
            case "/models":
                can = {"type": "chat", "supports": {"streaming": True}, "limits": {"max_context_window_tokens": 99999}}
                return JSONResponse({"data": [{"id": self.model.name, "name": "Stand-in", "capabilities": can}]})
            case "/chat/completions":
                scope["path"] = "/v1/chat/completions"
                return self.model.app
        return JSONResponse({"message": "Not Found"}, 404)


@pytest.fixture
def github(model, copilot_runtime):
    needs.program("node")
    if not RUNTIME.exists():
        needs.missing("the Copilot runtime (npm ci --prefix tests/pod/copilot)")
    stand_in = CopilotStandIn(model)
    # The proxy setting keeps on loopback any request that the two base URLs do not cover.
    names = ("COPILOT_API_URL", "COPILOT_DEBUG_GITHUB_API_URL", "HTTPS_PROXY")
    settings = " ".join(f"{name}={stand_in.server.url}" for name in names)
    cache = f"XDG_CACHE_HOME={copilot_runtime.parent}"  # it unpacks itself there, which is slow the first time
    copilot_runtime.write_text(f'#!/bin/sh\n{settings} {cache} NO_PROXY=127.0.0.1 exec {RUNTIME} "$@"\n')
    copilot_runtime.chmod(0o700)
    with stand_in.server:
        yield stand_in
    copilot_runtime.unlink()


def use_copilot(host, credential):
    return host.configure(byok_provider_configuration=None, copilot_credential=credential)


def descendants(pid):
    children = [
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return children + [later for child in children for later in descendants(child)]


def test_the_runtime_uses_the_pods_tools_and_no_others(github, host, model):
    allowed = issue_binding(
        run_id=RUN, operations=[Operation.WORKSPACE_WRITE], policy=SandboxPolicy(repository_path="/")
    )
    fields = {"copilot_credential": copilot(model.key), "effective_permission_binding": allowed}
    directory = host.configure(byok_provider_configuration=None, **fields)
    prompt = "Write.\n" + call("write_file", path="a.txt", content="a")
    events = host.ask(prompt, model_id=model.name, effective_permission_binding=allowed)
    assert "Wrote 1 bytes" in events[-1].answer
    assert model.requests[-1].tools == {"write_file", "edit_file"}
    assert [path.name for path in Path(directory).iterdir()] == ["a.txt"]


def test_turns_go_through_the_runtime_and_the_token_stays_out_of_its_environment(github, host, local_pod, model):
    use_copilot(host, copilot(model.key))
    key, model.key = model.key, "revoked"
    assert refusal(host.ask, model_id=model.name).reason is reasons.COPILOT_TOKEN_REJECTED
    model.key = key
    assert refusal(host.ask, model_id="absent").reason is reasons.COPILOT_MODEL_UNAVAILABLE

    events = host.ask("First", model_id=model.name, system_prompt_context="Be brief.")
    assert "> First" in events[-1].answer == spoken(events)
    assert [(event.model_id, event.output_tokens > 0) for event in events if isinstance(event, Usage)] == [
        (model.name, True)
    ]
    assert "Be brief." in model.requests[-1].messages[0][1]
    assert "1 earlier turn" in host.ask("Second", is_revision=True)[-1].answer

    assert refusal(host.ask, "[stand-in: cut]", is_revision=True).reason is reasons.MODEL_STREAM_CUT
    held = iter(host.stream(turn("[stand-in: hold]", is_revision=True)))
    first_delta(held)
    assert host.client.cancel(TOKEN, run_id=RUN)
    assert "> Third" in host.ask("Third", is_revision=True)[-1].answer
    assert "0 earlier turns" in host.ask("Afresh", model_id=model.name)[-1].answer

    assert all(path.startswith(("/copilot_internal/", "/models", "/chat/")) for path in github.paths), github.paths
    processes = [Path("/proc", pid) for pid in descendants(local_pod.pid)]
    files = [process / name for process in processes for name in ("environ", "cmdline")]
    assert files
    assert not [
        file
        for file in (*files, *filter(Path.is_file, local_pod.folder.rglob("*")))
        if key.encode() in file.read_bytes()
    ]


def test_a_credential_that_expired_after_configure_stops_the_turn(github, host, model):
    credential = copilot(model.key, seconds=1)
    use_copilot(host, credential)
    time.sleep(max(0, credential.expires_at.timestamp() - time.time()))
    assert refusal(host.ask, model_id=model.name).reason is reasons.COPILOT_CREDENTIAL_EXPIRED
    assert not model.requests


def test_a_missing_runtime_is_named_and_never_downloaded(host):
    assert refusal(use_copilot, host, copilot()).reason is reasons.COPILOT_NOT_INSTALLED


def test_a_runtime_that_exits_at_once_is_named(host, copilot_runtime):
    copilot_runtime.symlink_to(needs.program("false"))
    try:
        assert refusal(use_copilot, host, copilot()).reason is reasons.COPILOT_NOT_INSTALLED
    finally:
        copilot_runtime.unlink()


def test_the_runtime_gets_the_pods_proxy_and_no_other_variable(host_with, dead_url, tmp_path, monkeypatch):
    runtime, seen = tmp_path / "runtime", tmp_path / "seen"
    runtime.write_text(f"#!/bin/sh\nenv > {seen}\n")
    runtime.chmod(0o700)
    monkeypatch.setenv("HTTPS_PROXY", dead_url)
    monkeypatch.setenv("ANOTHER_VARIABLE", "1")
    refusal(use_copilot, host_with(copilot_runtime=str(runtime)), copilot())
    assert (f"HTTPS_PROXY={dead_url}\n" in seen.read_text(), "ANOTHER" in seen.read_text()) == (True, False)


def test_byok_wins_when_both_are_given(host, model):
    host.configure(copilot_credential=copilot(seconds=-1))
    host.ask()
    assert len(model.requests) == 1
