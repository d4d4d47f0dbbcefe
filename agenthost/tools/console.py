"""The operator assistant's tools: those of the console's MCP endpoint, which is stateless and answers in JSON."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import urljoin

import httpx2
from pydantic import BaseModel, Field, SecretStr

from agenthost.models import Tool
from agenthost.models.transport import http_client
from agenthost.tools import MAX_RESULT_BYTES, declined

PROTOCOL = "2025-06-18"
_SECONDS = 30

R = TypeVar("R", bound=BaseModel)


class _Greeting(BaseModel):
    protocol: str = Field(alias="protocolVersion")


class _Offered(BaseModel):
    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(alias="inputSchema")


class _Offer(BaseModel):
    tools: list[_Offered]


class _Block(BaseModel):
    text: str = ""


class _Result(BaseModel):
    content: list[_Block]
    failed: bool = Field(False, alias="isError")


class ConsoleTools:
    def __init__(self, origin: str, token: Callable[[], SecretStr | None]) -> None:
        """`token` is asked at each request, since the console renews it during a turn."""
        self._url, self._token = urljoin(origin, "/mcp"), token
        self._protocol = PROTOCOL

    async def offered(self) -> list[Tool]:
        client = {"name": "warmgate-agent", "version": version("warmgate")}
        hello = {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}
        self._protocol = (await self._request("initialize", hello, _Greeting)).protocol
        await self._post({"method": "notifications/initialized"})
        offer = await self._request("tools/list", {}, _Offer)
        return [Tool(it.name, it.description, it.parameters, partial(self._call, it.name)) for it in offer.tools]

    async def _call(self, name: str, arguments: dict[str, Any]) -> str:
        result = await self._request("tools/call", {"name": name, "arguments": arguments}, _Result)
        text = "\n".join(block.text for block in result.content)[:MAX_RESULT_BYTES]
        if result.failed:
            raise declined(text)
        return text

    async def _request(self, method: str, parameters: dict[str, Any], shape: type[R]) -> R:
        reply = await self._post({"id": 1, "method": method, "params": parameters})
        try:
            return shape.model_validate(reply.json()["result"])
        except (ValueError, KeyError, TypeError):
            raise declined("The console did not accept this request.") from None

    async def _post(self, message: dict[str, Any]) -> httpx2.Response:
        token = self._token() or SecretStr("")
        headers = {
            "Authorization": f"Bearer {token.get_secret_value()}",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": self._protocol,
        }
        try:
            async with asyncio.timeout(_SECONDS), http_client(self._url, through_proxy=False) as http:
                reply = await http.post(self._url, json={"jsonrpc": "2.0", **message}, headers=headers)
        except (httpx2.HTTPError, TimeoutError):
            raise declined("The console could not be reached.") from None
        if not reply.is_success:
            raise declined(f"The console answered with status {reply.status_code}.")
        return reply
