"""The sandbox's walls, as bubblewrap's arguments, and the test of whether this machine can put them up."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from pathlib import Path

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
SEARCH_PATH = f"{PYTHON.parent}:/usr/local/bin:/usr/bin:/bin"
PROGRAMS = Path(__file__).parent / "inside"
PROGRAMS_INSIDE = "/run/warmgate"

# A new session, or `kill 0` would reach the pod through its process group.
_WALLS = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
SEAL = ["--remount-ro", "/dev", "--remount-ro", "/"]
"""After the last mount. Both are kept in memory, where files would count against no limit."""
_NOT_PROGRAMS = {"local", "src", "etc", "var"}
_ETC = (
    "alternatives group ld.so.cache localtime mime.types nsswitch.conf os-release passwd protocols services "
    "ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust"
)


class Problem(StrEnum):
    NOT_LINUX = "sandbox_needs_linux"
    NOT_INSTALLED = "sandbox_not_installed"
    TOO_OLD = "sandbox_too_old"
    FORBIDDEN = "sandbox_forbidden"


def program() -> str | None:
    return shutil.which("bwrap")


def command(hidden: Iterable[Path] = ()) -> list[str]:
    """Programs and libraries, read-only. A hidden folder that lies among them is covered with an empty one."""
    arguments = [program() or "bwrap", *_WALLS, "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    for path in _system():
        is_link = path.is_symlink() and path.parent == Path("/")
        arguments += ["--symlink", str(path.readlink()), str(path)] if is_link else ["--ro-bind", str(path), str(path)]
    for folder in hidden:
        if folder.is_dir() and any(folder.is_relative_to(path) for path in _system()):
            arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    hosts = ["--ro-bind", str(PROGRAMS / "hosts"), "/etc/hosts"]
    return [*arguments, *hosts, "--ro-bind", str(PROGRAMS), PROGRAMS_INSIDE]


def probe() -> Problem | None:
    """Starts a real sandbox, with Python in it."""
    if sys.platform != "linux":
        return Problem.NOT_LINUX
    if program() is None:
        return Problem.NOT_INSTALLED
    folder = os.open(PROGRAMS, os.O_RDONLY)
    trial = [*command(), "--ro-bind-fd", str(folder), "/workspace", *SEAL, str(PYTHON), "-V"]
    try:
        done = subprocess.run(
            trial, env={}, stdin=subprocess.DEVNULL, capture_output=True, pass_fds=[folder], timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return Problem.FORBIDDEN
    finally:
        os.close(folder)
    if done.returncode == 0:
        return None
    return Problem.TOO_OLD if b"Unknown option" in done.stderr else Problem.FORBIDDEN


@cache
def _system() -> list[Path]:
    """Not the whole of /usr or /etc: applications keep their settings there too."""
    programs = [
        path for top in ("/usr", "/usr/local") for path in Path(top).glob("*") if path.name not in _NOT_PROGRAMS
    ]
    roots = [Path("/", name) for name in ("bin", "sbin", "lib", "lib32", "lib64")]
    python = [PYTHON.parent, Path(sys.base_prefix, "lib").resolve()]
    listed = [*programs, *roots, *(Path("/etc", name) for name in _ETC.split())]
    listed += [path for path in python if not any(path.is_relative_to(other) for other in programs)]
    return [path for path in listed if path.exists()]
