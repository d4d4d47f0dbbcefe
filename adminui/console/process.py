"""How the console's processes start and stop. `serve` and `demo` are `web`, `worker` and `beat` in one."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import filelock
import waitress
from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application

from adminui.console import checks, database
from adminui.operations import engine, workers
from adminui.runs import pools, reaper
from adminui.runs.models import Pod
from adminui.runs.pools.local import LocalPool

starting = threading.Event()
"""Set while the console already answers pods and agent hosts, but is not yet ready for people."""

WEB_THREADS = 8
DRAIN_SECONDS = 10

_vital: list[threading.Thread] = []
"""If one of these ends, so does the process, for whatever supervises it to start another."""


@contextmanager
def until_interrupted() -> Iterator[ExitStack]:
    """Run the block, wait for Ctrl-C or SIGTERM, undo the stack and exit."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    status = 0
    with ExitStack() as running:
        try:
            yield running
            while all(thread.is_alive() for thread in _vital):
                time.sleep(0.5)
            raise CommandError("A thread that this process needs has ended. The log says why.")
        except KeyboardInterrupt:
            pass
        except CommandError as error:
            print(f"warmgate: {error}", file=sys.stderr)
            status = 1
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
    sys.stdout.flush()
    # A normal exit would wait for worker threads, and a turn can last an hour. The next start picks up their work.
    os._exit(status)


def listen(bind: str, port: int) -> socket.socket:
    try:
        return socket.create_server((bind, port), family=socket.AF_INET6 if ":" in bind else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {bind}:{port}: {error}. Choose another with --port.") from None


def lock_data_folder(running: ExitStack) -> None:
    try:
        running.enter_context(filelock.FileLock(settings.HOME / "lock", blocking=False))
    except filelock.Timeout:
        raise CommandError(f"Another Warmgate is using {settings.HOME}. Stop it, or set WARMGATE_HOME.") from None


def take_over(running: ExitStack, bind: str, port: int) -> socket.socket:
    """Lock the data folder, bind the port and bring the database up to date."""
    lock_data_folder(running)
    listener = listen(bind, port)
    loopback = f"http://127.0.0.1:{listener.getsockname()[1]}"
    settings.ORIGIN = settings.ORIGIN or loopback
    # Local pods share this machine, and need not find their way back through a proxy.
    if not settings.KUBERNETES.pools and bind in ("127.0.0.1", "0.0.0.0"):
        settings.POD_CALLBACK_ORIGIN = settings.POD_CALLBACK_ORIGIN or loopback
    checks.require(checks.PODS)
    _get_ready(running, alone=True)
    return listener


def join_replicas(running: ExitStack) -> None:
    settings.SERVING = replace(settings.SERVING, replicated=True)
    _get_ready(running, alone=False)


def _get_ready(running: ExitStack, *, alone: bool) -> None:
    checks.require(checks.SETTINGS)
    database.enter(running, alone=alone)
    database.migrate()
    checks.require(checks.DATA)


def start_work(running: ExitStack, listener: socket.socket) -> None:
    engine.void_leases()
    reaper.end_runs_cut_off()
    # It is there even when it is not on offer, to confirm that the pods of an earlier start are gone.
    running.enter_context(LocalPool(settings.HOME / "pods", settings.POOL_SIZE * settings.KUBERNETES.with_local_pool))
    start_workers()
    start_beat()
    start_web(listener)


def start_workers() -> None:
    Pod.objects.exclude(pool__in=pools.offered()).delete()
    _vital.extend(workers.start_workers())


def start_beat() -> None:
    _vital.append(workers.start_beat())


def start_web(listener: socket.socket) -> Callable[[], None]:
    """Returns what waits for the requests under way to have their replies."""
    console = get_wsgi_application()

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] in ("/healthz", "/metrics"):
            environ["HTTP_HOST"] = (
                "localhost"  # probes and Prometheus name the pod's address, which no setting can list
            )
        return console(environ, start_response)

    proxy = {
        "trusted_proxy": "*",
        "trusted_proxy_count": settings.SERVING.proxies,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    server = _serve(
        application,
        listener,
        threads=WEB_THREADS,
        connection_limit=1000,
        max_request_body_size=4 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        # What comes with no word from a proxy, as pods' callbacks and probes do, is not redirected to HTTPS.
        url_scheme=settings.ORIGIN.partition(":")[0],
        **(proxy if settings.SERVING.proxies else {}),
    )
    return partial(_drain, server)


def _drain(server: Any) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline and any(
        channel.requests or channel.total_outbufs_len for channel in list(server.active_channels.values())
    ):
        time.sleep(0.02)


def answer_probes(listener: socket.socket) -> None:
    """For a process with no pages. An outage elsewhere is no reason to restart it, so none is reported."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start_response("200 OK", [("Content-Type", "text/plain")])
        return [b"ok\n"]

    _serve(application, listener, threads=1)


def _serve(application: WSGIApplication, listener: socket.socket, **options: object) -> Any:
    server = waitress.create_server(
        application, sockets=[listener], asyncore_use_poll=True, ident="warmgate", **options
    )
    _vital.append(threading.Thread(target=server.run, name="web", daemon=True))
    _vital[-1].start()
    return server
