"""The parent of a local pool: it loads everything once, holds no secret, and forks a pod for each request.

A request is one byte on the control socket with four descriptors: the pod's folder, listener, lifeline and log.
The pod reads its secret from the lifeline, answers with its process id, and dies when the lifeline closes.
"""

import ctypes
import gc
import logging
import os
import select
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from pydantic import SecretStr

from agenthost.host.removal import remove_folder
from agenthost.host.server import serve
from agenthost.host.settings import HostSettings
from agenthost.models.preload import preload

log = logging.getLogger(__name__)

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 2


class ForkServer:
    def __init__(self, control: socket.socket, settings: HostSettings) -> None:
        self._control = control
        self._settings = settings
        self._pods: set[int] = set()
        self._child_ended, self._wakeup = socket.socketpair()

    def run(self) -> None:
        if sys.platform == "linux":  # adopt what a dead pod leaves, since a container's first process may reap nothing
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        preloading = threading.Thread(target=preload, daemon=True)
        preloading.start()
        while preloading.is_alive():
            preloading.join(0.05)
            if self._console_left():
                os._exit(0)
        gc.freeze()  # or each pod's first collection would copy the pages that it shares with this process
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while self._serve_one():
            self._reap()
        self._outlive_pods()

    def _console_left(self) -> bool:
        poller = select.poll()
        poller.register(self._control, select.POLLHUP)
        return bool(poller.poll(0))

    def _serve_one(self) -> bool:
        if self._control not in self._wait([self._control], None):
            return True
        request, descriptors, _, _ = socket.recv_fds(self._control, 1, 4)
        if not request:
            return False
        if (pid := os.fork()) == 0:
            self._become_pod(*descriptors)
        self._pods.add(pid)
        for descriptor in descriptors:
            os.close(descriptor)
        return True

    def _wait(self, others: list[socket.socket], timeout: float | None) -> list[socket.socket]:
        readable, _, _ = select.select([self._child_ended, *others], [], [], timeout)
        if self._child_ended in readable:
            self._child_ended.recv(4096)
        return readable

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                if pid in self._pods:  # a pod that crashed could not end its own children
                    self._pods.remove(pid)
                    _kill_group(pid)

    def _outlive_pods(self) -> None:
        """The console is gone, so every lifeline has closed. A pod that is stuck and did not notice is killed."""
        for _ in ("by itself", "once killed"):
            deadline = time.monotonic() + _GRACE_SECONDS
            while self._pods and (left := deadline - time.monotonic()) > 0:
                self._wait([], left)
                self._reap()
            for pid in self._pods:
                _kill_group(pid)

    def _become_pod(self, folder: int, listener: int, lifeline: int, log_file: int) -> NoReturn:
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for inherited in (self._control, self._child_ended, self._wakeup):
                inherited.close()
            os.fchdir(folder)
            os.dup2(log_file, sys.stdout.fileno())
            os.dup2(log_file, sys.stderr.fileno())
            os.close(folder)
            os.close(log_file)
            _run_pod(self._settings, _private_socket(listener), _private_socket(lifeline))
        except Exception as error:
            log.error("The pod stopped (%s)", type(error).__name__)
        finally:
            _kill_group(os.getpid())
            os._exit(1)


def _run_pod(settings: HostSettings, listener: socket.socket, lifeline: socket.socket) -> None:
    folder = Path.cwd()
    for name in ("home", "tmp", "scratch"):
        (folder / name).mkdir(mode=0o700)
    os.environ.update(HOME=str(folder / "home"), TMPDIR=str(folder / "tmp"))
    tempfile.tempdir = None
    with lifeline.makefile() as lines:
        secret = SecretStr(lines.readline().strip())
    threading.Thread(target=_die_with_console, args=(lifeline, folder), daemon=True).start()
    settings = replace(settings, scratch_root=folder / "scratch", configure_secret=secret)
    log.info("In standby")
    serve(listener, settings, on_listening=lambda: lifeline.sendall(b"%d\n" % os.getpid()))


def _die_with_console(lifeline: socket.socket, folder: Path) -> None:
    with suppress(OSError):
        lifeline.recv(1)
    remove_folder(folder)
    _kill_group(os.getpid())


def _private_socket(descriptor: int) -> socket.socket:
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
