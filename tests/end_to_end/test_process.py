"""Starting, stopping and restarting the one process."""

import os
import signal
from pathlib import Path

import pytest

from tests.fixtures.process import Console
from tests.runs.checks import is_running
from tests.waiting import until

pytestmark = pytest.mark.slow


def descendants(pid):
    children = [
        int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
    ]
    return children + [each for child in children for each in descendants(child)]


def test_a_killed_demo_leaves_no_process_and_restarts_with_its_data(tmp_path):
    console = Console(tmp_path).start()
    http = console.api("operator")
    body = {"agent": "release-notes", "provider": "demo", "prompt": "[stand-in: hold]"}
    run_id = http.post(f"{console.url}/api/v1/runs", json=body).json()["id"]
    until(lambda: http.get(f"{console.url}/api/v1/runs/{run_id}").json()["answer"])
    before = {run["id"] for run in http.get(f"{console.url}/api/v1/runs").json()["items"]}
    pods = descendants(console.process.pid)
    assert len(pods) > 2
    console.stop(signal.SIGKILL)
    until(lambda: not any(map(is_running, pods)))

    api = f"{console.start().url}/api/v1"
    run = until(lambda: (run := http.get(f"{api}/runs/{run_id}").json())["state"] == "failed" and run)
    assert (run["reason"]["code"], bool(run["answer"])) == ("console_restarted", True)
    assert before <= {run["id"] for run in http.get(f"{api}/runs").json()["items"]}
    retried = http.post(f"{api}/runs", json=body | {"prompt": "Again."}).json()["id"]
    until(lambda: http.get(f"{api}/runs/{retried}").json()["state"] == "ready", timeout=30)

    pods = descendants(console.process.pid)
    os.killpg(console.process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
    assert console.process.wait(20) == 0
    until(lambda: not any(map(is_running, pods)), timeout=2)
    assert "Traceback" not in console.log.read_text()
    assert console.run("audit", "verify").returncode == 0
    assert "holds the demo" in console.run("serve", "--port", "0").stderr
