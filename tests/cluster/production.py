"""Two web replicas, two workers and a beat, on PostgreSQL, Redis, Vault and the cluster."""

import itertools
import secrets
from contextlib import ExitStack

import psycopg

from adminui.clients import http
from tests import needs, on_postgres
from tests.servers import programs, vault
from tests.servers.relay import Relay
from tests.servers.replicas import Replicas
from tests.waiting import until

KEYS = ("WARMGATE_ENCRYPTION_KEY", "WARMGATE_SESSION_KEY", "WARMGATE_AUDIT_SIGNING_KEY")


def postgres():
    return on_postgres.postgres() if on_postgres.programs() else needs.missing("PostgreSQL's server")


class Production:
    def __init__(self, stack, folder, cluster, kubelet):
        self.folder, self.cluster = folder, cluster
        self.database_url = stack.enter_context(postgres())
        self.database = stack.enter_context(Relay(self.database_url))
        self.vault = stack.enter_context(vault.server())
        self.broker_port, self.broker = on_postgres.free_port(), stack.enter_context(ExitStack())
        ports = [on_postgres.free_port() for _ in range(2)]
        self.origin, callback_origin = (f"http://127.0.0.1:{port}" for port in ports)
        environment = {
            "DATABASE_URL": self.database.url,
            "CELERY_BROKER_URL": self.start_broker(),
            **self.vault.environment(),
            **{name: secrets.token_urlsafe(48) for name in KEYS},
            "WARMGATE_ORIGIN": self.origin,
            "WARMGATE_POD_CALLBACK_ORIGIN": callback_origin,
            "WARMGATE_LOG_LEVEL": "INFO",
            "WARMGATE_KUBERNETES_POOLS": "agents",
            "WARMGATE_KUBERNETES_POD_PORT": str(kubelet.port),
            "WARMGATE_KUBERNETES_LOOPBACK_PODS": "true",
        }
        # As in the manifests, only workers hold a service account's token and the certificate.
        self.worker_environment = {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(cluster.port),
            "WARMGATE_KUBERNETES_ACCOUNT_DIR": str(cluster.account_folder(folder / "account")),
            "WARMGATE_KUBERNETES_TLS_DIR": str(cluster.tls / "console"),
        }
        self.replicas = stack.enter_context(Replicas(folder, environment))
        self.webs = [self.replicas.start("web", f"--port={port}") for port in ports]
        self.workers = []
        self.add_worker()
        self.add_worker()
        self.replicas.start("beat")
        for replica in self.replicas.started:  # all at once, on an empty database
            replica.ready()
        self._next_web = itertools.cycle(self.webs)
        self.http = http.session()
        self.terminal("recover", "admin")
        self.http.headers["Authorization"] = f"Bearer {self.terminal('token', 'create', 'admin')}"

    def start_broker(self):
        return self.broker.enter_context(programs.redis(self.folder, self.broker_port))

    def add_worker(self):
        self.workers.append(self.replicas.start("worker", **self.worker_environment))
        return self.workers[-1]

    def terminal(self, *arguments):
        done = self.replicas.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def call(self, method, path, **body):
        """Each call goes to the other web replica."""
        reply = self.http.request(method, f"{next(self._next_web).url}/api/v1/{path}", json=body or None, timeout=90)
        assert reply.ok, reply.text
        return reply.json()

    def wait_for(self, path, state, timeout=90):
        def look():
            seen = self.call("GET", path)
            assert seen["state"] == state or seen["state"] not in ("refused", "failed", "released"), seen["reason"]
            return seen["state"] == state and seen

        return until(look, timeout=timeout)

    def sql(self, statement, *values):
        with psycopg.connect(self.database_url) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def holder(self, run, kind):
        """The worker that is in the middle of this operation of the run."""
        held = "SELECT id FROM operations_operation WHERE subject_id = %s AND kind = %s AND state = 'running'"
        ((operation,),) = until(lambda: self.sql(held, run["id"], kind))

        def last_took(worker):
            return max((line for line in worker.output.splitlines() if f"Nudged about {operation}" in line), default="")

        return until(lambda: last_took(worker := max(self.workers, key=last_took)) and worker)
