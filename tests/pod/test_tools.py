"""The pod's tools, with no console in front of them."""

import json
import re
from pathlib import Path

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from adminui.clients.turnstream import Notice
from adminui.demo.standins.model.plays import WHY_PROMPT
from adminui.demo.standins.server import LoopbackServer
from adminui.runs import sandbox_check
from agenthost.host.settings import CommandLimits
from agenthost.sandbox import bubblewrap, egress
from agenthost.wire.binding import Operation, SandboxPolicy, issue_binding
from tests import needs
from tests.pod.support import RUN, TOKEN, refusal, turn
from tests.work.support import call, git, sh


def binding(*operations, **policy):
    policy = SandboxPolicy(repository_path="/workspace", **policy)
    return issue_binding(run_id=RUN, operations=operations or list(Operation), policy=policy)


ALL = binding()


@pytest.fixture
def sandbox():
    if bubblewrap.probe():
        needs.missing("bubblewrap, with user namespaces allowed,")


def results(host, *lines, allowed=ALL):
    events = host.ask("".join(lines), effective_permission_binding=allowed)
    ends = [it.payload for it in events if isinstance(it, Notice) and it.type in ("tool.result", "tool.error")]
    return [end.get("content", f"refused: {end.get('errorMessage')}") for end in ends]


@pytest.mark.parametrize("api", [{}, {"wire_api": "responses"}, {"type": "anthropic"}])
def test_each_api_uses_tools_and_asks_the_console_before_each_request(host, model, callback, api):
    host.configure(byok_provider_configuration=model.provider(**api), effective_permission_binding=ALL)
    said = results(host, call("write_file", path="a/b.txt", content="é\r\n"), call("search_files", pattern="é"))
    assert said == model.requests[-1].results == ["Wrote 4 bytes to a/b.txt.", "a/b.txt:1: é"]
    assert len(callback.calls) == len(model.requests) == 3


def test_a_turns_binding_takes_tools_away_for_good(host, model):
    host.configure(effective_permission_binding=ALL)
    for allowed in (binding(Operation.WORKSPACE_READ), ALL):
        results(host, "Hello", allowed=allowed)
        assert model.requests[-1].tools == {"read_file", "list_files"}


def test_a_command_is_limited_in_time_and_output_and_has_the_runs_own_home(host, sandbox):
    host.configure(effective_permission_binding=ALL)
    slow, loud, home = results(
        host, sh("echo kept > ~/note; sleep 30 & sleep 30", timeout_seconds=0.5), sh("seq 200000"), sh("cat ~/note")
    )
    assert slow.startswith("refused: The command was stopped after 0.5 seconds.")
    assert (len(loud) < 33_000, "bytes left out" in loud, loud.endswith("200000\n")) == (True, True, True)
    assert home == "Exit status 0\nkept\n"


def test_a_command_is_limited_in_memory_processes_and_file_size(host_with, sandbox):
    host = host_with(command_limits=CommandLimits(memory_mib=64, processes=65, file_mib=66))
    workspace = Path(host.configure(effective_permission_binding=ALL))
    allocate = "python3 -c 'bytearray({} * 2**20)'"
    fits, greedy, large, limits, in_memory, shared = results(
        host,
        sh(f"{allocate.format(16)} && truncate -s 66M fits"),
        sh(allocate.format(64)),
        sh("truncate -s 67M large"),
        sh("cat /proc/self/limits /proc/self/oom_score_adj"),
        sh("touch /file /dev/file"),
        sh("touch /dev/shm/on-disk && ls /tmp"),
    )
    assert (fits, shared) == ("Exit status 0\n", "Exit status 0\non-disk\n")
    assert "MemoryError" in greedy
    assert ("File size limit exceeded" in large, (workspace / "large").stat().st_size) == (True, 0)
    assert re.search(r"Max processes +65 +65 ", limits)
    assert limits.endswith("\n1000\n")
    assert in_memory.count("Read-only file system") == 2


def test_with_no_sandbox_commands_are_refused_and_file_tools_follow_no_link(host_with, monkeypatch, tmp_path):
    monkeypatch.setattr(bubblewrap, "program", lambda: None)
    assert "apt install bubblewrap" in sandbox_check.check().reason.action
    host, outside = host_with(), tmp_path / "outside"
    workspace = Path(host.configure(effective_permission_binding=ALL))
    outside.mkdir()
    (outside / "secret").write_text("marker")
    (workspace / "folder").symlink_to(outside)
    (workspace / "file").symlink_to(outside / "secret")
    paths = ["file", "folder/secret", "../../outside/secret", str(outside / "secret"), ".GIT/config"]
    tries = [call(tool, path=path, content="x") for path in paths for tool in ("read_file", "write_file")]
    command, *refused, found, written = results(
        host, sh("true"), *tries, call("search_files", pattern="marker"), call("write_file", path="own", content="x")
    )
    assert "An admin must install bubblewrap" in command
    assert [said for said in refused if not said.startswith("refused:")] == []
    assert (found, written, (outside / "secret").read_text()) == ("No matches.", "Wrote 1 bytes to own.", "marker")


def test_the_proxy_relays_to_an_address_that_its_rule_admits(host_with, sandbox, monkeypatch):
    monkeypatch.setattr(egress, "may_reach", lambda address: address == "127.0.0.1")
    host = host_with()
    host.configure(effective_permission_binding=ALL)
    with LoopbackServer(PlainTextResponse("relayed")) as server:
        program = f"""import http.client, os
for tunnel in (True, False):
    proxy = http.client.HTTPConnection(os.environ['https_proxy'][7:])
    tunnel and proxy.set_tunnel('127.0.0.1', {server.port})
    proxy.request('GET', '/' if tunnel else '{server.url}/')
    print(proxy.getresponse().read().decode())"""
        assert results(host, sh(f'python3 -c "{program}"')) == ["Exit status 0\nrelayed\nrelayed\n"]


@pytest.fixture
def local_source(tmp_path):
    needs.program("git")
    git(tmp_path, "init", "-b", f"agentweaver/{RUN}")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    return {
        "purpose": "ImplementationTurn",
        "workspace_mode": "LocalWritable",
        "source_repository_path": str(tmp_path),
        "source_ref": f"agentweaver/{RUN}",
        "base_commit_sha": git(tmp_path, "rev-parse", "HEAD"),
        "expected_tree_hash": git(tmp_path, "rev-parse", "HEAD^{tree}"),
        "commit_author_name": "Agent",
        "commit_author_email": "agent@example.invalid",
        "effective_permission_binding": ALL,
    }


def test_a_local_writable_workspace_writes_its_result_back(host, local_pod, local_source, tmp_path):
    directory = host.configure(**local_source, scratch_root=str(local_pod.folder / "scratch"))
    assert directory.endswith(local_source["expected_tree_hash"])
    written = host.ask(call("write_file", path="a.txt", content="a"), effective_permission_binding=ALL)[-1].writeback
    assert (written["changedPathCount"], git(tmp_path, "show", f"{written['writebackRef']}:a.txt")) == (1, "a")
    assert git(tmp_path, "rev-parse", "HEAD") == written["baseCommitSha"]


def test_a_local_workspace_must_be_at_the_commit_that_was_named(host, local_pod, local_source):
    fields = local_source | {"base_commit_sha": "0" * 40, "scratch_root": str(local_pod.folder / "scratch")}
    assert "workspace_base_commit_mismatch" in refusal(host.configure, **fields).detail


def test_the_assistant_calls_the_consoles_tools_with_the_token_of_the_moment(host, model):
    bearers = []

    async def console(scope, receive, send):
        request, result = Request(scope, receive), {"protocolVersion": "2025-06-18"}
        message = await request.json()
        if message.get("method") == "tools/list":
            result = {"tools": [{"name": it, "inputSchema": {"type": "object"}} for it in ("find_runs", "explain_run")]}
        elif message.get("method") == "tools/call":
            bearers.append(request.headers["Authorization"])
            host.client.renew_mcp_token(TOKEN, "second")
            result = {"content": [{"type": "text", "text": f"{RUN} {json.dumps(message['params'])}"}]}
        reply = JSONResponse({"result": result}) if request.url.path == "/mcp" else Response(status_code=204)
        await reply(scope, receive, send)

    with LoopbackServer(console) as server:
        assistant = {"purpose": "OperatorAssistant", "mcp_broker_token": "first"}
        host.configure(**assistant, tool_approval_api_base_url=server.url, effective_permission_binding=ALL)
        *_, finished = host.stream(turn(WHY_PROMPT, effective_permission_binding=ALL))
    assert (bearers, model.requests[-1].tools) == (["Bearer first", "Bearer second"], {"find_runs", "explain_run"})
    assert f'"name": "explain_run", "arguments": {{"run_id": "{RUN}"}}' in finished.answer
