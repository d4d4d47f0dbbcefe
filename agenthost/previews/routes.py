"""The preview runner's routes. As upstream's, they take camelCase and answer in snake_case."""

import asyncio
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any
from uuid import uuid4

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agenthost.host.bodies import parse
from agenthost.host.pod import Pod
from agenthost.host.rejection import Rejection
from agenthost.previews.preview import Preview, Probe
from agenthost.sandbox.runner import WORKSPACE
from agenthost.wire.binding import Operation
from agenthost.wire.work import PREVIEWS_PATH, PreviewCheck, PreviewObserve, PreviewStart, WorkFailure

MAX_RUNNING = 3
LONGEST_OBSERVATION = 120


class PreviewRoutes:
    def __init__(self, pod: Pod) -> None:
        self._pod = pod
        self._starting = asyncio.Lock()
        self.table = [
            Route(PREVIEWS_PATH, self.start, methods=["POST"]),
            Route(PREVIEWS_PATH + "/{id}/observe-bound-port", self.observe, methods=["POST"]),
            Route(PREVIEWS_PATH + "/{id}/health-check", self.check, methods=["POST"]),
            Route(PREVIEWS_PATH + "/{id}/retain", self.retain, methods=["POST"]),
            Route(PREVIEWS_PATH + "/{id}", self.stop, methods=["DELETE"]),
        ]

    async def start(self, request: Request) -> Response:
        asked, run = await parse(request, PreviewStart), self._pod.ready_run
        run.refuse_other_runs(asked.run_id)
        directory, binding = run.workspace.directory, run.binding
        if not directory or not binding.allows(Operation.PREVIEW_MANAGE):
            raise Rejection(403, "This run may not start previews.", code=WorkFailure.PREVIEW_FORBIDDEN)
        cwd, session = _below(directory, asked.cwd), uuid4().hex
        writable = binding.allows(Operation.WORKSPACE_WRITE)
        shell = run.sandbox.shell(asked.command, writable=writable, online=binding.online, cwd=str(cwd))
        async with self._starting:  # or requests that come together would all find room
            if sum(preview.running for preview in run.previews.values()) >= MAX_RUNNING:
                raise Rejection(409, f"{MAX_RUNNING} previews are running.", code=WorkFailure.PREVIEW_LIMIT)
            preview = run.previews[session] = await Preview.start(shell)
        started = {"started_at": datetime.now(UTC).isoformat(), "working_directory": str(directory / cwd)}
        return JSONResponse({"session_id": session, "pid": preview.pid, **started})

    async def observe(self, request: Request) -> Response:
        asked, preview = await parse(request, PreviewObserve), self._find(request)
        probe = await preview.observe(path=asked.health_path, seconds=min(asked.timeout_seconds, LONGEST_OBSERVATION))
        reason = None if probe.port else "no_listening_port" if preview.running else "process_exited"
        found = _findings(request, preview, probe)
        return JSONResponse({**found, "app_port": probe.port, "health_evidence": found["evidence"], "reason": reason})

    async def check(self, request: Request) -> Response:
        asked, preview = await parse(request, PreviewCheck), self._find(request)
        probe = await preview.probe(port=asked.port, path=asked.path)
        return JSONResponse({**_findings(request, preview, probe), "path": asked.path})

    async def retain(self, request: Request) -> Response:
        self._find(request).retain()
        return Response()

    async def stop(self, request: Request) -> Response:
        await self._find(request).stop()
        reason = request.query_params.get("reason", "api_stop")
        return JSONResponse({"session_id": request.path_params["id"], "stopped": True, "reason": reason})

    def _find(self, request: Request) -> Preview:
        if preview := self._pod.ready_run.previews.get(request.path_params["id"]):
            return preview
        raise Rejection(404, "No preview has this id.", code=WorkFailure.PREVIEW_UNKNOWN)


def _below(directory: str, cwd: str) -> PurePosixPath:
    path = PurePosixPath(cwd)
    path = next((path.relative_to(root) for root in (directory, WORKSPACE) if path.is_relative_to(root)), path)
    if path.is_absolute() or ".." in path.parts or "\0" in cwd:
        raise Rejection(400, "cwd must be inside the workspace.", code=WorkFailure.PREVIEW_FORBIDDEN)
    return path


def _findings(request: Request, preview: Preview, probe: Probe) -> dict[str, Any]:
    """`running` and `log` are Warmgate's additions."""
    return {
        "session_id": request.path_params["id"],
        "port": probe.port,
        "healthy": probe.healthy,
        "status_code": probe.status or None,
        "evidence": f"HTTP {probe.status}" if probe.status else "No answer",
        "running": preview.running,
        "log": preview.log.text,
    }
