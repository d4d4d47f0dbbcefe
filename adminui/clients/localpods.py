"""Starts the processes of a local warm pool. The other half is `agenthost.host.forkserver`."""

import fcntl
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self
from uuid import uuid4

from pydantic import SecretStr

from adminui.reasons import Refused
from adminui.reasons.pod import LOCAL_POD_NOT_STARTED
from agenthost.host.removal import remove_folder

START_SECONDS = 60
_LOG = "pod.log"


class LocalPod:
    def __init__(self, *, uid: str, pid: int, port: int, folder: Path, secret: SecretStr, lifeline: socket.socket):
        self.name = folder.name
        self.uid = uid
        self.pid = pid
        self.url = f"http://127.0.0.1:{port}"
        self.folder = folder
        self.configure_secret = secret
        self._lifeline = lifeline
        self._lock = threading.RLock()
        self._gone = False

    def alive(self) -> bool:
        """Asks the lifeline, which only this pod holds: a process id may by now be another program's."""
        with self._lock:
            try:
                return bool(self._lifeline.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
            except OSError as error:
                return isinstance(error, BlockingIOError)

    def log_tail(self, size: int = 4096) -> str:
        """The end of the pod's log, which holds fixed sentences and codes. It is removed by `stop`."""
        try:
            with (self.folder / _LOG).open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - size))
                return log.read(size).decode(errors="replace")
        except FileNotFoundError:
            return ""

    def stop(self, timeout: float = 5) -> bool:
        """True only when the pod's whole process group is gone and reaped, and its folder removed. Safe to repeat."""
        with self._lock:
            if self.alive():
                with suppress(ProcessLookupError):
                    os.killpg(self.pid, signal.SIGKILL)
            self._lifeline.close()
        deadline = time.monotonic() + timeout
        while not self._gone and _group_exists(self.pid):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        self._gone = True
        return remove_folder(self.folder)


class Nursery:
    """Forks pods from one preloaded parent, which starts loading at once. Any thread may call any method."""

    def __init__(self, folder: Path, environment: Mapping[str, str] | None = None) -> None:
        """`environment` adds settings to every pod's otherwise clean environment. It must hold no secret."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self._environment = {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", **(environment or {})}
        self._lock = threading.Lock()
        self._pods: list[LocalPod] = []
        self._closed = False
        self._start_parent()

    @property
    def parent_pid(self) -> int:
        return self._parent.pid

    def spawn(self) -> LocalPod:
        """Returns once the pod listens, or raises Refused. The first call also waits for the parent to load."""
        # A second try, because the parent may have died with the first request in its hands.
        pod = self._try_spawn() or self._try_spawn()
        if pod is None:
            raise Refused(LOCAL_POD_NOT_STARTED)
        with self._lock:
            if not self._closed:
                self._pods = [*(other for other in self._pods if other.folder.exists()), pod]
                return pod
        pod.stop()
        raise Refused(LOCAL_POD_NOT_STARTED, "The pool is closing.")

    def sweep(self) -> set[str]:
        """Removes the folders of dead pods, an earlier console's too. A pod that is not named in the result is gone."""
        with self._lock:
            return {folder.name for folder in self.folder.glob("pod-*") if _in_use(folder) or not remove_folder(folder)}

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pod in self._pods:
            pod.stop()
        self._control.close()
        try:
            self._parent.wait(5)
        except subprocess.TimeoutExpired:
            self._parent.kill()
            self._parent.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start_parent(self) -> None:
        """By exec: a fork of the console would hand every pod the console's memory, with its keys."""
        self._control, theirs = socket.socketpair()
        with theirs, (self.folder / "parent.log").open("wb") as log:
            self._parent = subprocess.Popen(
                [sys.executable, "-P", "-m", "agenthost", "host", "--pool-socket", str(theirs.fileno())],
                env={**self._environment, "HOME": str(self.folder)},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _try_spawn(self) -> LocalPod | None:
        uid, secret = uuid4(), SecretStr(secrets.token_urlsafe(32))
        folder = self.folder / f"pod-{uid.hex[:12]}"
        with ExitStack() as undo:
            undo.callback(remove_folder, folder)
            try:
                lifeline, theirs = socket.socketpair()
                undo.enter_context(lifeline)
                with theirs:
                    lifeline.sendall(secret.get_secret_value().encode() + b"\n")
                    port = self._request_fork(folder, theirs)
                lifeline.settimeout(START_SECONDS)
                pid = int(lifeline.recv(32))
            except (OSError, ValueError):
                return None
            undo.pop_all()
        lifeline.settimeout(None)
        return LocalPod(uid=str(uid), pid=pid, port=port, folder=folder, secret=secret, lifeline=lifeline)

    def _request_fork(self, folder: Path, lifeline: socket.socket) -> int:
        with self._lock, ExitStack() as ours:
            if self._closed:
                raise Refused(LOCAL_POD_NOT_STARTED, "The pool is closing.")
            if self._parent_died():
                self._control.close()
                self._start_parent()
            folder.mkdir(mode=0o700)
            directory = os.open(folder, os.O_RDONLY)
            ours.callback(os.close, directory)
            log = ours.enter_context((folder / _LOG).open("ab"))
            fcntl.flock(log, fcntl.LOCK_EX)  # it goes with the descriptor, so it is held for as long as the pod lives
            listener = ours.enter_context(socket.create_server(("127.0.0.1", 0)))
            socket.send_fds(self._control, [b"+"], [directory, listener.fileno(), lifeline.fileno(), log.fileno()])
            return int(listener.getsockname()[1])

    def _parent_died(self) -> bool:
        """Its socket closes a moment before its exit status can be had."""
        try:
            self._control.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except ConnectionError:
            pass
        self._parent.wait()
        return True


def _group_exists(leader: int) -> bool:
    with suppress(ChildProcessError):
        os.waitpid(-leader, os.WNOHANG)  # orphans come to us when the console is a container's first process
    try:
        os.killpg(leader, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _in_use(folder: Path) -> bool:
    try:
        with (folder / _LOG).open("rb") as log:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False
