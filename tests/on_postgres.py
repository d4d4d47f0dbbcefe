"""`python -m tests.on_postgres ARGUMENTS` runs pytest against a throwaway PostgreSQL on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path


def programs():
    """The folder of PostgreSQL's server programs: on PATH, or where Debian keeps them."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def postgres(*, fsync=False, keep=None):
    """Yields a DATABASE_URL. With `keep`, the data stays in that folder for the next call."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    port = free_port()
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="warmgate-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if not Path(folder, "data").exists():
            run("initdb", "--username=warmgate", "--auth=trust", "--encoding=UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -N 400 -c fsync={'on' if fsync else 'off'}"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", options)
        try:
            yield f"postgres://warmgate@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "fast" if keep else "immediate")


if __name__ == "__main__":
    if not programs():
        print("Install PostgreSQL's server (Debian: postgresql) to run the tests on it.")
        sys.exit(1 if os.environ.get("CI") else 0)
    with postgres() as url:
        sys.exit(
            subprocess.call(
                [sys.executable, "-m", "pytest", *sys.argv[1:]], env={**os.environ, "TEST_DATABASE_URL": url}
            )
        )
