"""How the console's processes start and stop. `serve` and `demo` are `web`, `worker` and `beat` in one."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import filelock
from django.conf import settings
from django.core.management import CommandError

from adminui.console import checks, database, webserver
from adminui.operations import engine, workers
from adminui.runs import pools, reaper
from adminui.runs.models import Pod
from adminui.runs.pools.local import LocalPool

starting = threading.Event()
"""Set while the console already answers pods and agent hosts, but is not yet ready for people."""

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
            gc.freeze()  # or each full collection stops every thread while it walks all that was imported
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


def lock_data_folder(running: ExitStack) -> None:
    try:
        running.enter_context(filelock.FileLock(settings.HOME / "lock", blocking=False))
    except filelock.Timeout:
        raise CommandError(f"Another Warmgate is using {settings.HOME}. Stop it, or set WARMGATE_HOME.") from None


def take_over(running: ExitStack, bind: str, port: int) -> socket.socket:
    """Lock the data folder, bind the port and bring the database up to date."""
    lock_data_folder(running)
    listener = webserver.listen(bind, port)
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
    server = webserver.of_console(listener)
    _run(server)
    return partial(webserver.drain, server)


def answer_probes(listener: socket.socket) -> None:
    _run(webserver.of_probes(listener))


def _run(server: webserver.Server) -> None:
    _vital.append(threading.Thread(target=server.run, name="web", daemon=True))
    _vital[-1].start()
