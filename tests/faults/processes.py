"""Real worker processes, as the harness holds them."""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Listener
from pathlib import Path


class Nursery:
    def __init__(self, folder):
        self.log = folder / "workers.log"
        self._listener = Listener(str(folder / "socket"), backlog=16)
        self._listener._listener._socket.settimeout(90)
        with self.log.open("w") as log:
            self._parent = subprocess.Popen(
                [sys.executable, "-m", "tests.faults.nursery", self._listener.address],
                env=os.environ
                | {
                    "DJANGO_SETTINGS_MODULE": "adminui.settings",
                    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
                },
                cwd=Path(__file__).parents[2],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
            )

    def spawn(self, **given):
        self._parent.stdin.write(b"\n")
        return WorkerProcess(self._listener.accept(), given)

    def close(self):
        self._parent.communicate()
        self._listener.close()


class WorkerProcess:
    def __init__(self, channel, given):
        self.channel, self.pid = channel, channel.recv()
        self.task = self.row = None
        """From the message that it is working on."""
        channel.send(given)
        assert channel.recv() == ("idle",)

    def fileno(self):
        return self.channel.fileno()

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        with suppress(EOFError, OSError):  # its end of the channel closes as it dies
            while select.select([self], [], [], 30)[0]:
                self.channel.recv()
        self.channel.close()

    def pause(self):
        os.kill(self.pid, signal.SIGSTOP)

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)
