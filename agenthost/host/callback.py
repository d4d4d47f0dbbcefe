"""Before each turn's model work, the pod asks its console whether the run may still use its provider."""

import asyncio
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
    url = urljoin(run.tool_approval_api_base_url, f"/api/runs/{quote(run.run_id, safe='')}/model-provider/validate")
    token = run.turn_bearer_token.get_secret_value()
    headers = {"Authorization": f"Bearer {token}", "X-Agentweaver-Run-Id": run.run_id, "X-Agentweaver-Run-Token": token}
    body = {"expected_provider_key": run.model_provider_key}
    try:
        async with (
            asyncio.timeout(CALLBACK_SECONDS),
            http_client(url, through_proxy=False) as http,
            http.stream("POST", url, json=body, headers=headers) as reply,
        ):
            status = reply.status_code
    except (httpx2.HTTPError, TimeoutError):
        status = None
    if status != 204:
        raise TurnFailed(Failure.PROVIDER_CHANGED if status == 409 else Failure.VALIDATION_UNAVAILABLE)
