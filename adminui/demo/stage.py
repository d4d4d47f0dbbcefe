"""What the demo's scenes share: ports that last across restarts, and waiting for a flow to finish."""

import json
import time
from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from django.core.management import CommandError
from starlette.types import ASGIApp

from adminui import home
from adminui.demo.standins.server import LoopbackServer
from agenthost.disk import write_whole

T = TypeVar("T")


def recall(key: str) -> Any:
    return json.loads((settings.HOME / home.DEMO_MARKER).read_text()).get(key)


def remember(key: str, value: object) -> None:
    marker = settings.HOME / home.DEMO_MARKER
    write_whole(marker, json.dumps({**json.loads(marker.read_text()), key: value}))


def serve(name: str, app: ASGIApp, *, moved: Callable[[str, str], object]) -> str:
    """Serve a stand-in where it was last time, and return its URL. If that port is taken, `moved` gets both URLs.

    It ends with the process. Stopping it sooner would break off the requests of workers, which are never joined.
    """
    port = recall(f"{name}_port") or 0
    try:
        server = LoopbackServer(app, port)
    except OSError:
        server = LoopbackServer(app)
        moved(f"http://127.0.0.1:{port}", server.url)
    remember(f"{name}_port", server.port)
    return server.url


def until(probe: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + 90
    while not (seen := probe()):
        if time.monotonic() > deadline:
            raise CommandError(f"The sample data is incomplete: gave up waiting for {what}.")
        time.sleep(0.02)
    return seen
