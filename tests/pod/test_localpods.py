"""Local pods as processes: their isolation, and that they really go."""

import ctypes
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from adminui.clients.agenthost import AgentHostClient
from adminui.clients.localpods import Nursery
from adminui.reasons.pod import LOCAL_POD_NOT_STARTED
from tests.pod.support import copilot, refusal
from tests.waiting import until

CONSOLE = """
import pathlib, sys
from adminui.clients.localpods import Nursery
nursery = Nursery(pathlib.Path(sys.argv[1]))
pods = [nursery.spawn(), nursery.spawn()]
print(nursery.parent_pid, *(pod.pid for pod in pods), flush=True)
sys.stdin.read()
"""


def exists(pid):
    """True for a zombie too."""
    return Path(f"/proc/{pid}").exists()


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def give_it_a_child(host, runtime, tmp_path, pool):
    """A Copilot runtime that never answers keeps the pod configuring, with a child."""
    noted = tmp_path / "child"
    runtime.write_text(f"#!/bin/sh\necho $$ > {noted}\nexec sleep 60\n")
    runtime.chmod(0o700)
    pool.submit(refusal, host.configure, byok_provider_configuration=None, copilot_credential=copilot())
    try:
        return int(until(lambda: noted.exists() and noted.read_text()))
    finally:
        runtime.unlink()


@pytest.fixture
def adopting_orphans():
    """As a console that is a container's first process does. This machine's own first process may reap nothing."""
    set_child_subreaper, prctl = 36, ctypes.CDLL(None).prctl
    prctl(set_child_subreaper, 1, 0, 0, 0)
    yield
    prctl(set_child_subreaper, 0, 0, 0, 0)


def test_the_parent_rehearses_every_format_with_no_complaint(local_pod, pod_nursery):
    assert (pod_nursery.folder / "parent.log").read_text() == ""


def test_pods_spawned_at_once_are_separate_and_each_is_confirmed_gone(pod_nursery):
    with ThreadPoolExecutor(6) as pool:
        pods = list(pool.map(lambda _: pod_nursery.spawn(), range(6)))
        for name in ("name", "uid", "pid", "url", "configure_secret"):
            assert len({getattr(pod, name) for pod in pods}) == 6
        assert all(pod.alive() and os.getpgid(pod.pid) == pod.pid for pod in pods)
        assert pod_nursery.sweep() == {pod.name for pod in pods}
        assert all(pool.map(lambda pod: pod.stop(), pods * 2))
    assert not any(pod.alive() or exists(pod.pid) or pod.folder.exists() for pod in pods)


def test_a_pod_inherits_nothing_and_keeps_credentials_out_of_files(host, local_pod, model, pod_nursery):
    host.configure()
    host.ask()
    process = Path(f"/proc/{local_pod.pid}")
    names = {entry.partition("=")[0] for entry in (process / "environ").read_text().split("\0") if entry}
    assert {name for name in names if not name.startswith("WARMGATE_POD_")} == {"PATH", "LANG", "HOME"}
    assert (process / "cwd").resolve() == local_pod.folder
    assert local_pod.folder.stat().st_mode & 0o777 == 0o700
    assert "The turn ended" in local_pod.log_tail()
    files = [process / "cmdline", process / "environ", *filter(Path.is_file, pod_nursery.folder.rglob("*"))]
    for secret in (model.key, local_pod.configure_secret.get_secret_value(), "marker"):
        assert not [file for file in files if secret.encode() in file.read_bytes()]


def test_stopping_a_frozen_pod_ends_its_children_too(host, local_pod, copilot_runtime, tmp_path):
    with ThreadPoolExecutor() as pool:
        child = give_it_a_child(host, copilot_runtime, tmp_path, pool)
        os.kill(local_pod.pid, signal.SIGSTOP)
        assert local_pod.stop()
    assert not exists(child)


def test_a_pod_that_crashes_is_seen_dead_and_leaves_no_child(host, local_pod, copilot_runtime, tmp_path, pod_nursery):
    with ThreadPoolExecutor() as pool:
        child = give_it_a_child(host, copilot_runtime, tmp_path, pool)
        os.kill(local_pod.pid, signal.SIGKILL)
    until(lambda: not (local_pod.alive() or exists(child) or exists(local_pod.pid)))
    assert pod_nursery.sweep() == set()
    assert not local_pod.folder.exists()


def test_a_pod_is_not_called_gone_until_it_is_reaped(local_pod, pod_nursery):
    os.kill(pod_nursery.parent_pid, signal.SIGSTOP)
    try:
        assert not local_pod.stop(timeout=0.05)
    finally:
        os.kill(pod_nursery.parent_pid, signal.SIGCONT)
    assert local_pod.stop()


@pytest.mark.slow
def test_a_dead_parent_is_replaced_and_its_pods_live_on(local_pod, pod_nursery, adopting_orphans):
    parent = pod_nursery.parent_pid
    os.kill(parent, signal.SIGKILL)
    fresh = pod_nursery.spawn()
    assert not exists(parent)
    assert [AgentHostClient(pod.url).health() for pod in (local_pod, fresh)] == ["standby"] * 2
    assert fresh.stop()


def test_when_the_console_is_killed_everything_goes_with_it(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CONSOLE, tmp_path], **pipes) as console:
        parent, *pods = map(int, console.stdout.readline().split())
        console.kill()
    until(lambda: not running(parent) and not any(map(exists, pods)))
    assert len(pods) == 2
    assert not list(tmp_path.glob("pod-*"))


def test_a_parent_that_cannot_start_is_a_refusal_that_leaves_nothing(tmp_path):
    with Nursery(tmp_path, {"WARMGATE_POD_TURN_SECONDS": "soon"}) as nursery:
        assert refusal(nursery.spawn).reason is LOCAL_POD_NOT_STARTED
    assert [path.name for path in tmp_path.iterdir()] == ["parent.log"]
    assert "--turn-seconds" in (tmp_path / "parent.log").read_text()


def test_closing_does_not_wait_for_a_parent_that_is_still_loading(tmp_path):
    nursery = Nursery(tmp_path)
    nursery.close()
    assert not exists(nursery.parent_pid)
    assert refusal(nursery.spawn).detail == "The pool is closing."
