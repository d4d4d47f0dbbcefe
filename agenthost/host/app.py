"""The host's routes. `Guard` has checked the caller before any of them runs."""

from importlib.metadata import version

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from agenthost.host.admission import admit
from agenthost.host.bodies import parse, read
from agenthost.host.guard import Guard
from agenthost.host.pod import Pod
from agenthost.host.rejection import Rejection
from agenthost.host.settings import MAX_BODY_BYTES, MAX_CONFIGURE_BYTES
from agenthost.host.turn import Turn
from agenthost.host.work_routes import WorkRoutes
from agenthost.previews.routes import PreviewRoutes
from agenthost.wire import a2a
from agenthost.wire.base import first_problem
from agenthost.wire.configure import STATE_HEADER, McpTokenRequest, Purpose


def build_app(pod: Pod) -> ASGIApp:
    routes = _Routes(pod)
    table = [
        Route("/healthz", routes.health),
        Route("/configure", routes.configure, methods=["POST"]),
        Route("/configure/mcp-token", routes.renew_mcp_token, methods=["POST"]),
        Route(a2a.STREAM_PATH, routes.turn, methods=["POST"]),
        Route(a2a.OLD_STREAM_PATH, routes.turn, methods=["POST"]),
        Route(a2a.REPLAY_PATH, routes.replay, methods=["POST"]),
        Route(a2a.CANCEL_PATH, routes.cancel, methods=["POST"]),
        Route("/a2a/agent/card", routes.card),
        Route("/a2a/agent/v1/card", routes.card),
        *WorkRoutes(pod).table,
        *PreviewRoutes(pod).table,
    ]
    return Guard(Router(table, redirect_slashes=False), pod)


class _Routes:
    def __init__(self, pod: Pod) -> None:
        self._pod = pod

    async def health(self, request: Request) -> Response:
        return JSONResponse("ready" if self._pod.run else "standby", headers={STATE_HEADER: self._pod.state})

    async def configure(self, request: Request) -> Response:
        run = await self._pod.configure(admit(await read(request, MAX_CONFIGURE_BYTES)))
        directory = run.workspace.directory
        return JSONResponse({"configured": True, "runId": run.config.run_id, "effectiveWorkingDirectory": directory})

    async def renew_mcp_token(self, request: Request) -> Response:
        renewal = await parse(request, McpTokenRequest)
        self._pod.ready_run.refuse_other_runs(renewal.run_id)
        if not renewal.mcp_broker_token or self._pod.ready_run.config.purpose is not Purpose.OPERATOR_ASSISTANT:
            raise Rejection(400, "Only an OperatorAssistant run takes an mcpBrokerToken, which must not be blank")
        self._pod.ready_run.mcp_broker_token = renewal.mcp_broker_token
        return Response(status_code=204)

    async def turn(self, request: Request) -> Response:
        body = await read(request, MAX_BODY_BYTES)
        try:
            turn = a2a.TurnRequest.from_wire(body)
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else "The setup part is not base64."
            raise Rejection(400, problem, code="turn_invalid") from None
        return _events(self._pod.ready_run.start_turn(turn), after=0)

    async def replay(self, request: Request) -> Response:
        reference = await parse(request, a2a.TurnReference)
        return _events(self._pod.ready_run.find_turn(reference), after=reference.after)

    async def cancel(self, request: Request) -> Response:
        turn = self._pod.ready_run.find_turn(await parse(request, a2a.TurnReference))
        return JSONResponse({"cancelled": await turn.cancel()})

    async def card(self, request: Request) -> Response:
        interface = {"url": f"{request.base_url}a2a/agent", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"}
        return JSONResponse(
            {
                "name": "Warmgate AgentHost",
                "description": "Answers the turns of one run.",
                "version": version("warmgate"),
                "supportedInterfaces": [interface],
                "capabilities": {"streaming": True},
                "skills": [],
                "defaultInputModes": ["text/plain"],
                "defaultOutputModes": ["text/plain", a2a.EVENT_TYPE],
            }
        )


def _events(turn: Turn, *, after: int) -> Response:
    return StreamingResponse(
        turn.stream(after=after), media_type="text/event-stream", headers={"Cache-Control": "no-store"}
    )
