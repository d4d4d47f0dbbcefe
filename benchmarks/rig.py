"""Stand-ins for a Kubernetes API server whose pool is always full, and for pods that configure at once.

They check nothing but the client's certificate: they are here to take time as little as possible, and to note when
each request came. `tests/cluster` holds Warmgate to a real API server.
"""

import asyncio
import json
import socket
import ssl
import sys
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from agenthost.wire import a2a

Json = dict[str, Any]

BIND_SECONDS = 0.05
WORDS_A_SECOND = 20
LONGEST_TURN = 240
_SELECTOR = "agents.x-k8s.io/warm-pool-sandbox=bench"

_objects: dict[str, dict[str, Json]] = {"sandboxclaims": {}, "sandboxes": {}, "pods": {}}
_bound: dict[str, asyncio.Event] = {}
_came: dict[str, "asyncio.Future[float]"] = {}


def _arrival(name: str) -> "asyncio.Future[float]":
    return _came.setdefault(name, asyncio.get_running_loop().create_future())


def _note(name: str) -> None:
    if not _arrival(name).done():
        _arrival(name).set_result(time.monotonic())


async def arrival(request: Request) -> Response:
    """Waits for `turn/RUN` or `delete/CLAIM`, and says when it came by the machine's monotonic clock."""
    return JSONResponse(await asyncio.wait_for(asyncio.shield(_arrival(request.path_params["name"])), 180))


def _metadata(name: str, owner: tuple[str, Json] | None = None) -> Json:
    made = {"name": name, "uid": str(uuid4()), "resourceVersion": "1"}
    made["creationTimestamp"] = datetime.now(UTC).isoformat(timespec="seconds")
    owners = [{"kind": owner[0], "name": owner[1]["name"], "uid": owner[1]["uid"], "controller": True}] if owner else []
    return made | {"ownerReferences": owners}


def _bind(claim: Json) -> None:
    name, ready = f"pod-{claim['metadata']['name']}", [{"type": "Ready", "status": "True", "reason": "Ready"}]
    sandbox = _objects["sandboxes"][name] = {"metadata": _metadata(name, ("SandboxClaim", claim["metadata"]))}
    _objects["pods"][name] = {
        "metadata": _metadata(name, ("Sandbox", sandbox["metadata"])),
        "spec": {"containers": [{"image": "stand-in"}]},
        "status": {"phase": "Running", "podIP": "127.0.0.1", "conditions": ready},
    }
    claim["status"] = {"conditions": ready, "sandbox": {"name": name, "podIPs": ["127.0.0.1"]}}
    claim["metadata"]["resourceVersion"] = "2"
    _bound[claim["metadata"]["name"]].set()


async def _watch(name: str) -> AsyncIterator[str]:
    await _bound[name].wait()
    yield json.dumps({"type": "MODIFIED", "object": _objects["sandboxclaims"][name]}) + "\n"


async def collection(request: Request) -> Response:
    query = request.query_params
    if request.method == "POST":
        claim = await request.json()
        name = claim["metadata"]["name"]
        claim["metadata"] |= _metadata(name)
        _objects["sandboxclaims"][name], _bound[name] = claim, asyncio.Event()
        asyncio.get_running_loop().call_later(BIND_SECONDS, _bind, claim)
        return JSONResponse(claim, 201)
    if "watch" in query:
        return StreamingResponse(_watch(query["fieldSelector"].partition("=")[2]))
    items = [] if query["labelSelector"] == _SELECTOR else list(_objects[request.path_params["plural"]].values())
    if request.path_params["plural"] == "sandboxclaims":  # a script's claims bear no label
        items = [item for item in items if "labels" in item["metadata"]]
    first = int(query.get("continue", 0))
    after = first + int(query["limit"])
    return JSONResponse({"metadata": {"continue": str(after) if items[after:] else ""}, "items": items[first:after]})


async def one(request: Request) -> Response:
    plural, name = request.path_params["plural"], request.path_params["name"]
    if plural == "sandboxwarmpools":
        full = {"spec": {"replicas": 100}, "status": {"selector": _SELECTOR, "readyReplicas": 100}}
        return JSONResponse({"metadata": {"name": name}, **full})
    if name not in _objects[plural]:
        return JSONResponse({"kind": "Status", "reason": "NotFound", "details": {"name": name, "kind": plural}}, 404)
    if request.method == "GET":
        return JSONResponse(_objects[plural][name])
    _note(f"delete/{name}")
    for kind, its_name in (("sandboxclaims", name), ("sandboxes", f"pod-{name}"), ("pods", f"pod-{name}")):
        _objects[kind].pop(its_name, None)
    return JSONResponse({"kind": "Status", "metadata": {}})


async def _answer(run_id: str, prompt: str) -> AsyncIterator[bytes]:
    """The prompt is a number of words to say at once, or `slowly`."""

    def word(text: str) -> bytes:
        return a2a.encode_frame(run_id, a2a.RunEvent(type=a2a.EventType.DELTA, payload={"delta": text}))

    line = [word("word ")] * 99 + [word("end.\n\n")]
    if prompt == "slowly":
        for number in range(LONGEST_TURN * WORDS_A_SECOND):
            yield line[number % 100]
            await asyncio.sleep(1 / WORDS_A_SECOND)
    else:
        for said in range(0, int(prompt), 100):
            yield b"".join(line[: int(prompt) - said])
    yield a2a.encode_frame(run_id, a2a.RunEvent(type=a2a.EventType.END))


async def turn(request: Request) -> Response:
    asked = a2a.TurnRequest.from_wire(await request.body())
    _note(f"turn/{asked.run_id}")
    return StreamingResponse(_answer(str(asked.run_id), asked.text), media_type="text/event-stream")


async def configure(request: Request) -> Response:
    return JSONResponse({"runId": (await request.json())["runId"], "effectiveWorkingDirectory": "/workspace"})


_IN_NAMESPACE = "/{group:path}/namespaces/{namespace}/{plural}"
_API = [
    Route("/came/{name:path}", arrival),
    Route(_IN_NAMESPACE, collection, methods=["GET", "POST"]),
    Route(_IN_NAMESPACE + "/{name}", one, methods=["GET", "DELETE"]),
]
_POD = [
    Route("/healthz", JSONResponse("standby")),
    Route("/configure", configure, methods=["POST"]),
    Route(a2a.STREAM_PATH, turn, methods=["POST"]),
]


def _server(routes: list[Route], **tls: Any) -> uvicorn.Server:
    quiet: Json = {"log_level": "critical", "lifespan": "off", "timeout_keep_alive": 600}
    return uvicorn.Server(uvicorn.Config(Starlette(routes=routes), **quiet, **tls))


async def _serve(folder: Path) -> None:
    pod = folder / "pod"
    mutual = {"ssl_ca_certs": str(pod / "ca.crt"), "ssl_cert_reqs": ssl.CERT_REQUIRED}
    servers = [
        _server(_API, ssl_certfile=folder / "api.pem"),
        _server(_POD, ssl_certfile=pod / "tls.crt", ssl_keyfile=pod / "tls.key", **mutual),
    ]
    listeners = [socket.create_server(("127.0.0.1", 0), backlog=1024) for _ in servers]
    for listener in listeners:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(*(listener.getsockname()[1] for listener in listeners), flush=True)
    await asyncio.gather(*(server.serve([listener]) for server, listener in zip(servers, listeners, strict=True)))


if __name__ == "__main__":
    asyncio.run(_serve(Path(sys.argv[1])))
