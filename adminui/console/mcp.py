"""The operator assistant's MCP endpoint: stateless, read-only, and with the rights of whoever launched the run."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import BaseModel, SecretStr, ValidationError

from adminui.accounts.access import public
from adminui.accounts.models import User
from adminui.accounts.roles import Permission
from adminui.audit import actor
from adminui.audit.chain import canonical
from adminui.console.assistant import TOOLS
from adminui.reasons import Refused
from adminui.runs import broker

PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26")
INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS = -32600, -32601, -32602
Params = dict[str, Any]


class _NoSuchTool(Exception):
    pass


class _Message(BaseModel):
    jsonrpc: Literal["2.0"]
    method: str
    id: int | str | None = None
    params: Params | None = None


@public
@csrf_exempt
@require_POST
def endpoint(request: HttpRequest) -> HttpResponse:
    if not _admitted(request):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    try:
        message = _Message.model_validate_json(request.body)
    except ValidationError:
        return _reply(None, status=400, error={"code": INVALID_REQUEST, "message": "Send one JSON-RPC message."})
    if message.id is None:
        return HttpResponse(status=202)
    if message.method not in _METHODS:
        return _reply(message.id, error={"code": NO_SUCH_METHOD, "message": "Method not found"})
    try:
        return _reply(message.id, result=_METHODS[message.method](message.params or {}))
    except _NoSuchTool:
        return _reply(message.id, error={"code": INVALID_PARAMS, "message": "No such tool."})


def _admitted(request: HttpRequest) -> bool:
    """The launcher's role is read on each call, so taking it away closes this too."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    run = broker.holder(SecretStr(token)) if scheme.lower() == "bearer" else None
    if run is None:
        return False
    actor.current().name = run.launched_by
    launcher = User.objects.filter(username=run.launched_by, date_joined__lte=run.created_at).first()
    return launcher is not None and launcher.can(Permission.VIEW)


def _reply(message_id: int | str | None, *, status: int = 200, **outcome: Any) -> HttpResponse:
    return JsonResponse({"jsonrpc": "2.0", "id": message_id, **outcome}, status=status)


def _initialize(params: Params) -> Params:
    wanted = params.get("protocolVersion")
    return {
        "protocolVersion": wanted if wanted in PROTOCOLS else PROTOCOLS[0],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "warmgate", "version": version("warmgate")},
    }


def _list_tools(params: Params) -> Params:
    tools = [
        {
            "name": name,
            "description": tool.__doc__,
            "inputSchema": tool.model_json_schema(),
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        }
        for name, tool in TOOLS.items()
    ]
    return {"tools": tools}


def _call_tool(params: Params) -> Params:
    tool = TOOLS.get(str(params.get("name")))
    if tool is None:
        raise _NoSuchTool
    try:
        found = tool.model_validate(params.get("arguments") or {}).answer()
    except ValidationError as error:
        return _tool_error(" ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()))
    except Refused as refusal:
        return _tool_error(refusal.message)
    text = canonical(found)
    return {"content": [{"type": "text", "text": text}], "structuredContent": json.loads(text), "isError": False}


def _tool_error(text: str) -> Params:
    return {"content": [{"type": "text", "text": text}], "isError": True}


_METHODS: dict[str, Callable[[Params], Params]] = {
    "initialize": _initialize,
    "ping": lambda params: {},
    "tools/list": _list_tools,
    "tools/call": _call_tool,
}


urlpatterns = [
    path("mcp", endpoint, name="mcp"),
]
