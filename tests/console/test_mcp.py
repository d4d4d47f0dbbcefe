import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from adminui.accounts import people
from adminui.audit import actor
from adminui.runs import pause, release
from tests.fixtures.people import person


@pytest.fixture
def assistant(launch, upstream):
    """An operator's assistant run, and the configuration that its pod was given."""
    with actor.acting_as(actor.Actor(person("operator").username)):
        return launch(purpose="OperatorAssistant"), upstream.pods[0].config


def test_the_official_client_finds_out_why_a_launch_was_refused(assistant, launch, origin, agent):
    pause.pause()
    refused = launch("A private prompt.")

    async def ask():
        headers = {"Authorization": f"Bearer {assistant[1]['mcpbrokertoken']}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{origin}/mcp", http_client=http)) as client,
        ):
            [found] = (await client.call_tool("find_runs", {"state": "refused"})).structured_content["runs"]
            calls = {"explain_run": {"run_id": found["id"]}, "explain_agent": {"name": agent.name}, "check_health": {}}
            answers = [(await client.call_tool(*call)).structured_content for call in calls.items()]
            return (await client.list_tools()).tools, answers, await client.call_tool("explain_run", {"run_id": "x"})

    with ThreadPoolExecutor(1) as thread:
        tools, (run, about, health), mistake = thread.submit(asyncio.run, ask()).result()
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert (run["id"], run["reason"]["code"]) == (str(refused.pk), "launches_paused")
    assert about["capabilities"] == [{"name": "demo", "why_not": None}]
    assert health["launches_paused"]["code"] == "launches_paused"
    assert mistake.is_error
    assert "private" not in json.dumps(run)


def test_only_a_live_broker_token_of_someone_with_a_role_opens_it_and_it_opens_nothing_else(assistant, client):
    run, config = assistant

    def status(token, url="/mcp"):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return client.post(url, ping, "application/json", headers={"Authorization": f"Bearer {token}"}).status_code

    token = config["mcpbrokertoken"]
    assert [status(each) for each in (token, config["turnbearertoken"], config["previewrunnercredential"])] == [
        200,
        401,
        401,
    ]
    assert status(token, "/api/v1/runs") == status(token, f"/api/runs/{run.pk}/model-provider/validate") == 401
    people.set_role(person("operator"), "")
    assert status(token) == 401
    people.set_role(person("operator"), "operator")
    assert status(token) == 200
    release.end(run)
    assert status(token) == 401
