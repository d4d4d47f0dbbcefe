"""Standby, the one-time gate, and who may call what."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from pydantic import SecretStr

from adminui.clients.agenthost import AgentHostClient
from adminui.reasons import pod as reasons
from agenthost.models.preload import preload
from agenthost.wire import a2a
from agenthost.wire.binding import least_binding
from tests.pod.support import BEARER, RUN, TOKEN, copilot, refusal, turn
from tests.waiting import until

RUN_HASH = "b0aa36a5ed881f3b"
RUN_ROUTES = [
    *(("POST", path) for path in (a2a.STREAM_PATH, a2a.OLD_STREAM_PATH, a2a.REPLAY_PATH, a2a.CANCEL_PATH)),
    *(("POST", path) for path in ("/configure/mcp-token", "/a2a/agent/message:send", "/tool-approvals")),
    *(("GET", path) for path in ("/a2a/agent/card", "/tool-approvals/1", "/healthz/", "/nowhere")),
]
LOCAL = {
    "workspaceMode": "LocalReadOnly",
    "sourceRepositoryPath": "/source",
    "sourceRef": f"agentweaver/{RUN}",
    "baseCommitSha": "a" * 40,
    "expectedTreeHash": "b" * 40,
    "scratchRoot": "/local-workspace",
}
WRITABLE = LOCAL | {"purpose": "ImplementationTurn", "workspaceMode": "LocalWritable"}
NO_BYOK = {"byokProviderConfiguration": None}
INVALID = [
    ({"runId": " "}, 400),
    ({"runId": 7}, 400),
    ({"autoApproveTools": None}, 400),
    ({"purpose": None}, 400),
    ({"purpose": "operator_assistant"}, 400),
    ({"effectivePermissionBinding": {"schemaVersion": 1}}, 400),
    ({"effectivePermissionBinding": least_binding("another-run").to_wire()}, 400),
    ({"mcpBrokerToken": "marker"}, 400),
    ({"purpose": "OperatorAssistant"}, 400),
    (NO_BYOK, 400),
    (NO_BYOK | {"copilotCredential": copilot(seconds=-1).to_wire()}, 400),
    (NO_BYOK | {"copilotCredential": copilot(token="").to_wire()}, 400),
    (NO_BYOK | {"copilotCredential": copilot().to_wire() | {"expiresAt": 4_000_000_000}}, 400),
    (NO_BYOK | {"copilotCredential": copilot().to_wire() | {"expiresAt": "2999-01-01 00:00:00+00:00"}}, 400),
    (NO_BYOK | {"purpose": "AssemblyBuildTest"}, 400),
    ({"purpose": "AssemblyBuildTest"}, "workspace_mode_invalid"),
    (WRITABLE | {"purpose": "Default"}, "workspace_mode_invalid"),
    (WRITABLE | {"sourceRef": "main", "baseCommitSha": "x"}, "workspace_source_ref_invalid"),
    (WRITABLE | {"baseCommitSha": "x"}, "workspace_configuration_invalid"),
    (LOCAL | {"scratchRoot": None}, "workspace_configuration_invalid"),
    (WRITABLE, "workspace_commit_identity_invalid"),
]


def statuses(host, headers=None):
    return {host.http(method, path, headers, json={}).status_code for method, path in RUN_ROUTES}


def test_in_standby_only_health_answers(host):
    assert host.http("GET", "/healthz").text == '"standby"'
    assert statuses(host, BEARER) == {503}


def test_an_invalid_body_is_refused_as_upstream_does_and_leaves_the_slot_free(either):
    for change, expected in INVALID:
        reply = either.post_configure(**change)
        assert (reply.json()["error"] if reply.status_code == 422 else reply.status_code) == expected, change
        assert "marker" not in reply.text
    either.configure()
    assert either.client.health() == "ready"


def test_our_host_also_refuses_before_the_gate_what_it_could_not_serve(host):
    headers = host.configure_headers()
    assert host.post_configure(byokProviderConfiguration={}).status_code == 400
    assert host.post_configure(**NO_BYOK, copilotCredential=copilot(run_id="other").to_wire()).status_code == 400
    assert host.post_configure(runId="run\n1", effectivePermissionBinding=None).status_code == 400
    for body in (b"{marker", b"[]", b"\xff", b"[" * 100_000):
        assert host.http("POST", "/configure", headers, data=body).status_code == 400
    assert host.http("POST", "/configure", headers | {"Content-Type": "text/plain"}, data="{}").status_code == 415
    assert host.post_configure(agentName="x" * 2**20).status_code == 413
    assert host.http("POST", "/configure", headers, data=iter([b" " * 2**20, b"{}"])).status_code == 413
    assert host.client.health() == "standby"
    host.configure()


def test_of_many_configures_at_once_exactly_one_wins(host):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: host.post_configure(), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 7
    assert {reply.json() for reply in replies if reply.status_code == 409} == {"Already configured"}
    assert host.post_configure(runId="").status_code == 400


@pytest.mark.parametrize("secret", [None, SecretStr("wrong")])
def test_a_pool_pod_needs_its_configure_secret(host, secret):
    assert refusal(AgentHostClient(host.url, secret).configure, host.request()).reason is reasons.CONFIGURE_FORBIDDEN
    assert host.client.health() == "standby"


def test_setup_outlives_a_caller_that_hangs_up(host_with, monkeypatch):
    slow = threading.Event()
    monkeypatch.setattr("agenthost.host.pod.preload", lambda: slow.wait() and preload())
    host = host_with()
    body = json.dumps(host.request().to_wire())
    head = f"POST /configure HTTP/1.1\r\nHost: pod\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    try:
        with socket.create_connection(("127.0.0.1", urlsplit(host.url).port)) as caller:
            caller.sendall(f"{head}\r\n\r\n{body}".encode())
            until(lambda: host.client.health() == "configuring")
        assert statuses(host, BEARER) == {503}
        assert refusal(host.configure).reason is reasons.POD_TAKEN
    finally:
        slow.set()
    until(lambda: host.client.holds_token(TOKEN), timeout=60)


def test_a_failed_setup_spoils_the_pod_and_says_so(host, tmp_path):
    refused = refusal(host.configure, shared_working_directory=str(tmp_path / "not-mounted"))
    assert refused.reason is reasons.WORKSPACE_PATH_INVALID
    assert (host.http("GET", "/healthz").json(), host.client.health()) == ("standby", "failed")
    assert refusal(host.configure).reason is reasons.POD_TAKEN
    assert statuses(host, BEARER) == {503}


@pytest.mark.parametrize("name", ["shared_working_directory", "working_directory"])
def test_a_shared_directory_is_used_as_sent(either, tmp_path, name):
    assert either.configure(**{name: str(tmp_path)}) == str(tmp_path)


def test_with_no_directory_a_run_gets_a_private_one_and_a_home(host, local_pod):
    scratch = local_pod.folder / "scratch"
    assert Path(host.configure()) == scratch / "fallback-workspace" / RUN_HASH
    assert (scratch / "runtime-home" / RUN_HASH).stat().st_mode & 0o777 == 0o700


def test_every_run_route_needs_the_turn_token_and_the_preview_credential_opens_none(host):
    host.configure(preview_runner_credential="preview-marker")
    exact = BEARER["Authorization"]
    assert statuses(host) == {401}
    for wrong in ("Bearer preview-marker", "Bearer", exact[:-1], exact.lower(), "Bearer é"):
        assert statuses(host, {"Authorization": wrong}) == {401}
    assert host.http("GET", "/a2a/agent/card", BEARER).json()["capabilities"] == {"streaming": True}
    assert host.http("GET", "/nowhere", BEARER).status_code == 404


@pytest.mark.parametrize("token", [None, ""])
def test_with_no_turn_token_every_turn_gets_401(host, token):
    assert host.post_configure(turnBearerToken=token).status_code == 200
    for headers in (None, BEARER, {"Authorization": "Bearer "}, {"Authorization": "Bearer None"}):
        assert host.http("POST", a2a.STREAM_PATH, headers, json=turn().to_wire()).status_code == 401


def test_an_assistant_has_no_directory_and_may_renew_its_broker_token(either):
    assert either.configure(purpose="OperatorAssistant", mcp_broker_token="marker-1") == ""
    either.client.renew_mcp_token(TOKEN, SecretStr("marker-2"))
    renew = either.client.renew_mcp_token
    assert refusal(renew, SecretStr("marker-1"), SecretStr("marker-3")).reason is reasons.POD_TOKEN_REJECTED
    assert refusal(renew, TOKEN, SecretStr(" ")).reason is reasons.MCP_TOKEN_REJECTED


def test_no_other_purpose_takes_a_broker_token(either):
    either.configure()
    assert refusal(either.client.renew_mcp_token, TOKEN, SecretStr("marker")).reason is reasons.MCP_TOKEN_REJECTED
