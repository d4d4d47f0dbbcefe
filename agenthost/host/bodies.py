"""Reading a request's JSON body, within limits of size and time."""

import asyncio
from typing import TypeVar

from pydantic import ValidationError
from starlette.requests import Request

from agenthost.host.rejection import Rejection
from agenthost.host.settings import MAX_CONFIGURE_BYTES, REQUEST_SECONDS
from agenthost.wire.base import WireModel, first_problem

Body = TypeVar("Body", bound=WireModel)

_JSON_TYPES = ("application/json", "application/a2a+json")


async def parse(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await read(request, MAX_CONFIGURE_BYTES))
    except ValidationError as error:
        raise Rejection(400, first_problem(error)) from None


async def read(request: Request, limit: int) -> bytes:
    # A web page can post any other type to a loopback port without asking first.
    if request.headers.get("Content-Type", "").partition(";")[0].strip().lower() not in _JSON_TYPES:
        raise Rejection(415, "Send Content-Type: application/json")
    too_large = Rejection(413, f"The body is over {limit // 2**20} MiB")
    if int(request.headers.get("Content-Length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise Rejection(408, f"The body took over {REQUEST_SECONDS} seconds to arrive") from None
    return bytes(body)
