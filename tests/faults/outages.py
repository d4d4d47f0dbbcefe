"""Each takes one real server away from the production processes for the length of a `with` block."""

import os
import signal
import subprocess
from contextlib import contextmanager

from adminui.demo.standins.server import LoopbackServer
from tests import on_postgres
from tests.servers import programs
from tests.waiting import until


@contextmanager
def broker(production):
    """Redis is killed, and comes back with no messages."""
    production.broker.close()
    yield
    production.start_broker()


@contextmanager
def database(production):
    """PostgreSQL stops with no checkpoint, and recovers from its log."""
    ((folder,),) = production.sql("SHOW data_directory")

    def control(*arguments):
        command = [on_postgres.programs() / "pg_ctl", "-D", folder, *arguments]
        user = "nobody" if os.geteuid() == 0 else None
        subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

    control("stop", "-m", "immediate")
    yield
    control("restart", "--wait", "-l", f"{folder}/../log")


@contextmanager
def secret_store(production):
    """Vault is frozen, as this one keeps its secrets in memory. Requests time out, and are carried out late."""
    production.vault.process.send_signal(signal.SIGSTOP)
    yield
    production.vault.process.send_signal(signal.SIGCONT)


@contextmanager
def turnkey(production):
    """The stand-in stops listening, and the last read-back is too old for the gate."""
    server = production.turnkey._server
    server.stop()
    production.sql("UPDATE identity_organization SET read_at = read_at - interval '10 minutes'")
    yield
    production.turnkey._server = LoopbackServer(server._server.config.app, server.port)


@contextmanager
def api_server(production):
    cluster = production.cluster
    killed = cluster.api_server
    killed.kill()
    killed.wait()
    yield
    again = programs.running(cluster.folder / "apiserver.log", "kube-apiserver", *killed.args[1:])
    cluster.api_server = production.later.enter_context(again)
    until(cluster.is_ready, timeout=120)
