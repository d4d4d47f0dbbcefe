"""The one process of `serve` and `demo`: how it starts, and how it stops."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import filelock
import waitress
from django.conf import settings
from django.core.management import CommandError, call_command
from django.core.wsgi import get_wsgi_application

from adminui.operations import engine, workers
from adminui.runs import reaper
from adminui.runs.pools.local import LocalPool

starting = threading.Event()
"""Set while the console already answers pods and agent hosts, but is not yet ready for people."""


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
            while True:
                threading.Event().wait(0.5)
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


def take_over(running: ExitStack, bind: str, port: int) -> socket.socket:
    """Lock the data folder, bind the port and bring the database up to date."""
    try:
        running.enter_context(filelock.FileLock(settings.HOME / "lock", blocking=False))
    except filelock.Timeout:
        raise CommandError(f"Another Warmgate is using {settings.HOME}. Stop it, or set WARMGATE_HOME.") from None
    try:
        listener = socket.create_server((bind, port))
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {bind}:{port}: {error}. Choose another with --port.") from None
    loopback = f"http://127.0.0.1:{listener.getsockname()[1]}"
    settings.ORIGIN = settings.ORIGIN or loopback
    call_command("migrate", verbosity=0)
    return listener


def start_work(running: ExitStack, listener: socket.socket) -> None:
    engine.void_leases()
    reaper.end_runs_cut_off()
    running.enter_context(LocalPool(settings.HOME / "pods", settings.POOL_SIZE))
    workers.start_workers()
    workers.start_beat()
    server = waitress.create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=8,
        connection_limit=1000,
        asyncore_use_poll=True,
        ident="warmgate",
        max_request_body_size=4 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        url_scheme=settings.ORIGIN.partition(":")[0],
    )
    threading.Thread(target=server.run, name="web", daemon=True).start()
