"""The routes by which a console answers a tool call, and reads and publishes a run's changes."""

from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agenthost.git.checkout import Checkout, no_repository
from agenthost.host.bodies import parse
from agenthost.host.pod import Pod
from agenthost.wire import work
from agenthost.wire.binding import Operation


class WorkRoutes:
    def __init__(self, pod: Pod) -> None:
        self._pod = pod
        self.table = [
            Route(work.APPROVE_PATH, partial(self.decide, "approved"), methods=["POST"]),
            Route(work.DENY_PATH, partial(self.decide, "denied"), methods=["POST"]),
            Route(work.APPROVE_PATH + "/{request_id}", self.approval),
            Route(work.CHANGES_PATH, self.changes),
            Route(work.PUSH_PATH, self.push, methods=["POST"]),
            Route(work.PULL_REQUEST_PATH, self.pull_request, methods=["POST"]),
        ]

    async def decide(self, state: str, request: Request) -> Response:
        """Whatever scope is asked for, a decision here covers one call."""
        decision, run = await parse(request, work.Decision), self._pod.ready_run
        run.refuse_other_runs(decision.run_id)
        waiting = run.approvals.requests.get(decision.request_id)
        return self._state(decision.request_id, applied=bool(waiting and waiting.resolve(state)))

    async def approval(self, request: Request) -> Response:
        return self._state(request.path_params["request_id"], applied=False)

    async def changes(self, request: Request) -> Response:
        return JSONResponse((await self._checkout(Operation.WORKSPACE_READ).report()).to_wire())

    async def push(self, request: Request) -> Response:
        words, checkout = await parse(request, work.Publication), self._checkout(Operation.WORKSPACE_WRITE)
        await checkout.push(await checkout.snapshot(), words)
        return await self.changes(request)

    async def pull_request(self, request: Request) -> Response:
        await self._checkout(Operation.WORKSPACE_WRITE).open_pull_request(await parse(request, work.Publication))
        return await self.changes(request)

    def _checkout(self, needs: Operation) -> Checkout:
        run = self._pod.ready_run
        if not (run.checkout and run.binding.allows(needs)):
            raise no_repository()
        return run.checkout

    def _state(self, request_id: str, *, applied: bool) -> Response:
        """A launcher also uses the reply for an unknown id to learn whose token the pod holds."""
        known = self._pod.ready_run.approvals.requests.get(request_id)
        if known is None:
            return JSONResponse({"resolved": False, "applied": False, "state": "unknown"}, 404)
        resolved = known.state != "pending"
        return JSONResponse({"resolved": resolved, "applied": applied, "state": known.state, "toolName": known.tool})
