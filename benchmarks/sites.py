"""Installations to measure: a data folder and a database."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.on_postgres import postgres

SQLITE, POSTGRESQL = "SQLite", "PostgreSQL"
BIN = Path(sys.executable).parent
_NOT_INHERITED = ("WARMGATE_", "DATABASE_URL", "CELERY_", "KUBERNETES_", "DJANGO_")


@dataclass(frozen=True)
class Site:
    home: Path
    database_url: str

    @property
    def environment(self) -> dict[str, str]:
        """No setting of a real installation is passed on."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        return kept | {"WARMGATE_HOME": str(self.home), "DATABASE_URL": self.database_url}

    def warmgate(self, *arguments: str) -> str:
        return subprocess.check_output([BIN / "warmgate", *arguments], env=self.environment, text=True).strip()


@contextmanager
def _site(engine: str, folder: Path) -> Iterator[Site]:
    """Both databases keep their shipped settings, and wait for the disk at each commit."""
    with ExitStack() as running:
        url = ""
        if engine == POSTGRESQL:
            (folder / "postgres").mkdir(parents=True, exist_ok=True)
            url = running.enter_context(postgres(fsync=True, keep=folder / "postgres"))
        yield Site(folder / "home", url)


@contextmanager
def empty(engine: str) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(prefix="warmgate-bench-") as folder:
        Path(folder).chmod(0o711)  # PostgreSQL may run as another user
        with _site(engine, Path(folder)) as site:
            yield site


@contextmanager
def seeded(engine: str, runs: int, cache: Path) -> Iterator[Site]:
    cache.mkdir(0o711, parents=True, exist_ok=True)  # PostgreSQL may run as another user
    folder = cache / f"{engine.lower()}-{runs}"
    whole = folder / "seeded"
    if folder.exists() and not whole.exists():
        shutil.rmtree(folder)
    with _site(engine, folder) as site:
        if whole.exists():
            site.warmgate("migrate", "--verbosity=0", "--skip-checks")
        else:
            site.warmgate("seed", f"--runs={runs}")
            whole.touch()
        yield site
