"""The demo, with its data folder on a small file system that fills up."""

import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import pytest

from tests import needs
from tests.fixtures.process import Console
from tests.waiting import until

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def console(tmp_path):
    console = Console(tmp_path)
    console.home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs", console.home]).returncode:
        needs.missing("the right to mount a tmpfs")
    try:
        yield console.start()
        console.stop()
    finally:
        subprocess.run(["umount", "--lazy", console.home], check=True)


def sql(console, statement):
    with closing(sqlite3.connect(console.home / "db.sqlite3", timeout=20)) as database:
        return database.execute(statement).fetchall()


@contextmanager
def full(console):
    until(lambda: sql(console, "PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0)  # or writes would reuse the log's room
    ballast = console.home / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    yield
    ballast.unlink()


def test_a_full_disk_refuses_new_work_and_loses_none(console):
    api = console.api("operator")

    def call(method, path, **body):
        return api.request(method, f"{console.url}/api/v1/{path}", json=body or None, timeout=60)

    def launch():
        return call("POST", "runs", agent=agent, provider="demo", prompt="Say hello.")

    def at_rest(run):
        seen = call("GET", f"runs/{run['id']}").json()
        time.sleep(0.2)
        return seen["state"] in ("ready", "released", "refused", "failed") and seen

    ((agent,),) = sql(console, "SELECT agent_name FROM runs_run WHERE launched_at IS NOT NULL LIMIT 1")
    runs = [launch().json() for _ in range(4)]
    with full(console):
        refused = until(lambda: ((reply := launch()).status_code >= 500 and [reply]) or runs.append(reply.json()))[0]
        time.sleep(25)  # longer than a lease
    fates = [until(lambda run=run: at_rest(run), timeout=120) for run in runs]
    print("Refused with", refused.status_code, refused.text, [(run["state"], run["reason"]) for run in fates])

    assert refused.json()["reason"]["code"] == "database_unavailable"
    assert "internal_error" not in [run["reason"]["code"] for run in fates if run["reason"]]
    runs.append(launch().json())
    assert until(lambda: at_rest(runs[-1]), timeout=60)["state"] == "ready"
    for run in runs:
        call("POST", f"runs/{run['id']}/release")
    ids = ", ".join(f"'{run['id']}'" for run in runs)
    owed = f"SELECT id FROM operations_duty WHERE closed_at IS NULL AND subject_id IN ({ids})"
    until(lambda: not sql(console, owed), timeout=60)
    stored = str(sql(console, "SELECT name FROM secretstore_sealedsecret"))
    assert [run["id"] for run in runs if run["id"] in stored] == []
    assert sql(console, "PRAGMA integrity_check") == [("ok",)]
    assert "is intact" in console.run("audit", "verify").stdout
