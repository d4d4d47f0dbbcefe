"""How soon each program is ready."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from adminui.clients.localpods import Nursery
from benchmarks import sites
from benchmarks.console import Console, program
from benchmarks.figures import Figure, Sizes, in_turns, timed
from benchmarks.sites import BIN


def _until(says: str, environment: dict[str, str], *command: str | Path) -> Callable[[], float]:
    def seconds() -> float:
        began = time.monotonic()
        with program(*command, says=says, environment=environment):
            return time.monotonic() - began

    return seconds


def _importing(modules: str) -> Callable[[], float]:
    return _until("imported", {}, sys.executable, "-uc", f"import {modules}; print('imported')")


def starts(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with sites.empty(engine) as site:
        serve = _until("Ctrl-C", site.environment, BIN / "warmgate", "serve", "--port=0")
        mine, theirs = in_turns(serve, _importing("django.contrib.admin, celery.worker, pydantic, requests"), rounds=3)
        yield Figure("Restart of `warmgate serve` beside importing Django, Celery, pydantic and requests", mine, theirs)
        if engine != sites.SQLITE:  # the rest has no database
            return
        home = {"HOME": str(site.home.parent)}
        with ExitStack() as running:
            enroll = _until(
                "Public key", home, BIN / "warmgate-agent", "enroll", Console(site, running, WARMGATE_POOL_SIZE="0").url
            )
            mine, theirs = in_turns(enroll, _importing("pydantic, requests"), rounds=3)
        yield Figure("Start of `warmgate-agent enroll` beside importing pydantic and requests", mine, theirs)
        host = _until(
            "In standby", home, BIN / "warmgate-agent", "host", "--bind=127.0.0.1", "--port=0", "--insecure-http"
        )
        with Nursery(site.home.parent / "pods") as nursery:
            mine, theirs = in_turns(lambda: timed(nursery.spawn), host, rounds=2)
        yield Figure("Refilling the local pool beside starting `warmgate-agent host`", mine, theirs)
