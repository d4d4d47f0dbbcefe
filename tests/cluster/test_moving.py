"""The instructions of docs/backup.md: from `serve` to PostgreSQL, through a dump and a restore, to a new run."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest
from django.db import connection

from adminui.audit import log
from adminui.runs import release
from tests import on_postgres
from tests.cluster.production import postgres
from tests.fixtures.people import person
from tests.fixtures.process import Console
from tests.waiting import until


@pytest.fixture
def old_home(tmp_path, settings):
    """Saves the test's database and keys as the data folder of a `serve` that has stopped."""
    if connection.vendor != "sqlite":
        pytest.skip("The move starts from SQLite.")

    def save():
        (tmp_path / "home").mkdir(exist_ok=True)
        with closing(sqlite3.connect(tmp_path / "home" / "db.sqlite3")) as copy:
            connection.connection.backup(copy)
        for key in settings.HOME.glob("*.key"):
            shutil.copy(key, tmp_path / "home")

    return save


def test_a_console_that_was_moved_and_restored_runs_on_kubernetes_across_a_restart(
    old_home, launch, worker, agent, model, cluster, controller, tmp_path
):
    person("admin")
    run = launch("Tabs\t, lines\n, a \\N and שלום 🙂")
    with postgres() as url:
        console = Console(tmp_path, "serve", DATABASE_URL=url, WARMGATE_POOL_SIZE="0")
        old_home()
        assert "1 have not ended" in console.run("move").stderr
        release.end(run)
        worker.drain()
        old_home()
        moved = console.run("move")
        assert f"The chain of {log.latest()} events is intact." in moved.stdout, moved.stderr
        assert "holds a console already" in console.run("move").stderr

        with psycopg.connect(url, autocommit=True) as server:
            server.execute("CREATE DATABASE restored")
        restored = console.environment["DATABASE_URL"] = url.removesuffix("postgres") + "restored"
        for program, *arguments in (
            ("pg_dump", "--format=custom", "--file=warmgate.dump", url),
            ("pg_restore", "--no-owner", "--exit-on-error", f"--dbname={restored}", "warmgate.dump"),
        ):
            subprocess.run([on_postgres.programs() / program, *arguments], cwd=tmp_path, check=True)
        (tmp_path / "home" / "db.sqlite3").unlink()

        console.environment |= {
            "WARMGATE_KUBERNETES_POOLS": "agents",
            "WARMGATE_KUBECONFIG": str(cluster.kubeconfig(tmp_path / "config", {"token": cluster.token()})),
            "WARMGATE_KUBERNETES_TLS_DIR": str(cluster.tls / "console"),
            "WARMGATE_KUBERNETES_POD_PORT": str(controller.kubelet.port),
            "WARMGATE_KUBERNETES_LOOPBACK_PODS": "true",
        }
        port = on_postgres.free_port()
        console.start(port)
        try:
            api, runs = console.api("admin"), f"{console.url}/api/v1/runs"
            assert api.get(f"{runs}/{run.pk}").json()["turns"][0]["prompt"] == run.turns.get().prompt
            new = api.post(runs, json={"agent": agent.name, "provider": "demo", "prompt": "[stand-in: hold]"}).json()
            assert model.holding.wait(90), api.get(f"{runs}/{new['id']}").json()

            console.stop()  # unlike a local pod, this one outlives the console
            model.release()
            console.start(port)
            until(lambda: api.get(f"{runs}/{new['id']}").json()["state"] != "running", timeout=60)
            after = api.get(f"{runs}/{new['id']}").json()
            assert (after["state"], "the right API key" in after["answer"]) == ("ready", True)
        finally:
            console.stop()
        verified = console.run("audit", "verify")
        assert verified.returncode == 0, verified.stderr
        with psycopg.connect(restored) as server, pytest.raises(psycopg.Error, match="append-only"):
            server.execute("DELETE FROM audit_event")
