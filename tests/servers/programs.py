"""Finding and running the servers that tests need."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests import needs
from tests.on_postgres import free_port
from tests.waiting import until


def find(name):
    return shutil.which(name, path="/opt/warmgate-tools/cluster/bin") or needs.program(
        name, f"{name} (.ci/install-cluster)"
    )


@contextmanager
def running(log, name, *arguments):
    """With an empty environment, so that it can find no real cluster."""
    with log.open("a") as output:
        process = subprocess.Popen([find(name), *arguments], env={}, stdout=output, stderr=output, cwd=log.parent)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def listening(port, address="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


@contextmanager
def redis(folder, port=None):
    """Yields a CELERY_BROKER_URL. It keeps nothing, so a second start on the same port has lost every message."""
    port = port or free_port()
    with running(folder / "redis.log", "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""):
        until(lambda: listening(port))
        yield f"redis://127.0.0.1:{port}/0"
