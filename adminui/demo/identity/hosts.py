"""Real `warmgate-agent` processes on this machine, each with a HOME of its own inside the data folder."""

import re
import subprocess
import sys
import threading
from pathlib import Path
from uuid import uuid4

from django.conf import settings

from adminui.demo import stage
from adminui.identity.models import Agent
from adminui.reasons import Refused, general

MOST_AT_ONCE = 12

_running: dict[tuple[Path, str], "subprocess.Popen[bytes]"] = {}
_lock = threading.Lock()


def new_home() -> Path:
    home = settings.HOME / "hosts" / uuid4().hex[:12]
    home.mkdir(0o700, parents=True)
    return home


def home_of(agent: Agent) -> Path | None:
    for public_key in agent.own_keys:
        for key_file in (settings.HOME / "hosts").glob(f"*/.config/turnkey/tk/api-keys/{public_key}.json"):
            return key_file.parents[4]
    return None


def is_running(home: Path, command: str) -> bool:
    process = _running.get((home, command))
    return process is not None and process.poll() is None


def start(home: Path, command: str) -> None:
    """The process reads a pipe from this one, so it exits with the console, even a killed one."""
    with _lock:
        if is_running(home, command):
            return
        alive = [key for key in _running if is_running(*key)]
        if len(alive) >= MOST_AT_ONCE:
            _end(_running.pop(alive[0]))
        with (home / "output").open("a") as output:
            print(f"$ warmgate-agent {command} {settings.ORIGIN}", file=output, flush=True)
            _running[home, command] = subprocess.Popen(
                [sys.executable, "-m", "agenthost", command, settings.ORIGIN, "--exit-with-stdin"],
                env={"HOME": str(home), "PYTHONUTF8": "1"},
                cwd=home,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )


def stop(home: Path | None = None) -> None:
    with _lock:
        for key in [key for key in _running if home in (None, key[0])]:
            _end(_running.pop(key))


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()


def output(home: Path) -> str:
    log = home / "output"
    return log.read_text() if log.exists() else ""


def enroll(count: int) -> list[str]:
    """Start so many hosts, and return the public keys that they print."""
    homes = [new_home() for _ in range(count)]
    for home in homes:
        start(home, "enroll")
    return [_printed_key(home) for home in homes]


def _printed_key(home: Path) -> str:
    stage.until(lambda: "Its private half" in output(home) or not is_running(home, "enroll"), "a local host")
    printed = re.search(r"Public key: (\w+)", output(home))
    if printed is None:
        raise Refused(general.INTERNAL_ERROR, f"The local host did not start. See {home / 'output'}.")
    return printed[1]
