"""Opening the run's pull request on GitHub."""

import asyncio

import httpx2
from pydantic import BaseModel, SecretStr, TypeAdapter, ValidationError

from agenthost.git.private import token_rejected, unreachable
from agenthost.host.rejection import Rejection
from agenthost.models.transport import http_client
from agenthost.wire.configure import RemoteRepository
from agenthost.wire.work import Count, Publication, WorkFailure

_SECONDS = 30


class _Pull(BaseModel):
    number: Count


async def open_pull(remote: RemoteRepository, token: SecretStr, branch: str, words: Publication) -> int:
    """Returns its number. It looks first, as an earlier request may have arrived and lost its reply."""
    url = f"{remote.api_url}/repos/{remote.name}/pulls"
    which = {"head": f"{remote.name.partition('/')[0]}:{branch}", "base": remote.base_branch}
    try:
        async with asyncio.timeout(_SECONDS), http_client(url, through_proxy=True) as http:
            http.headers["Authorization"] = f"Bearer {token.get_secret_value()}"
            http.headers["Accept"] = "application/vnd.github+json"
            if earlier := TypeAdapter(list[_Pull]).validate_json(_body(await http.get(url, params=which))):
                return earlier[0].number
            created = await http.post(url, json={**which, "title": words.title, "body": words.body})
            return _Pull.model_validate_json(_body(created)).number
    except (httpx2.HTTPError, TimeoutError, ValidationError):
        raise unreachable() from None


def _body(reply: httpx2.Response) -> bytes:
    if reply.status_code == 401:
        raise token_rejected()
    if reply.is_client_error:
        raise Rejection(409, "GitHub refused the pull request.", code=WorkFailure.PULL_REJECTED)
    return reply.raise_for_status().content
