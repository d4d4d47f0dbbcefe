"""What the pod asks its console: whether the run may still use its provider, and whether a tool needs a person."""

import asyncio
import json
from contextlib import suppress
from urllib.parse import quote, urljoin

import httpx2

from agenthost.models.transport import http_client
from agenthost.wire.configure import ConfigureRequest
from agenthost.wire.failures import Failure, TurnFailed

CALLBACK_SECONDS = 30


async def validate_provider(run: ConfigureRequest) -> None:
    """Only a 204 lets the turn go on."""
    if not (run.tool_approval_api_base_url and run.model_provider_key and run.turn_bearer_token):
        raise TurnFailed(Failure.PROVIDER_CHANGED)
    body = {"expected_provider_key": run.model_provider_key}
    status, _ = await _ask(run, "POST", "model-provider/validate", body)
    if status != 204:
        raise TurnFailed(Failure.PROVIDER_CHANGED if status == 409 else Failure.VALIDATION_UNAVAILABLE)


async def is_approved_in_advance(run: ConfigureRequest, tool: str) -> bool:
    """Anything but a plain yes means asking a person."""
    status, body = await _ask(run, "GET", f"tool-approval-policies/{tool}")
    with suppress(ValueError, KeyError, TypeError):
        return status == 200 and json.loads(body)["auto_approved"] is True
    return False


async def _ask(run: ConfigureRequest, method: str, path: str, body: object = None) -> tuple[int | None, bytes]:
    if not (run.tool_approval_api_base_url and run.turn_bearer_token):
        return None, b""
    url = urljoin(run.tool_approval_api_base_url, f"/api/runs/{quote(run.run_id, safe='')}/{path}")
    token = run.turn_bearer_token.get_secret_value()
    headers = {"Authorization": f"Bearer {token}", "X-Agentweaver-Run-Id": run.run_id, "X-Agentweaver-Run-Token": token}
    try:
        async with (
            asyncio.timeout(CALLBACK_SECONDS),
            http_client(url, through_proxy=False) as http,
            http.stream(method, url, json=body, headers=headers) as reply,
        ):
            return reply.status_code, await anext(reply.aiter_bytes(4096), b"")
    except (httpx2.HTTPError, TimeoutError):
        return None, b""
