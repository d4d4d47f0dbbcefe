"""The data folder, and the key files in it."""

import os
import secrets
from pathlib import Path

import platformdirs

from adminui.environment import stop
from agenthost.disk import write_whole

DEMO_MARKER = "demo.json"
DATABASE = "db.sqlite3"


def folder(*, demo: bool = False) -> Path:
    default = platformdirs.user_data_path("warmgate-demo" if demo else "warmgate")
    path = Path(os.environ.get("WARMGATE_HOME") or default).expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        stop(f"Cannot use {path} as the data folder: {error.strerror}. Point WARMGATE_HOME at another.")
    return path


def key_file(path: Path) -> str:
    """The key in this 0600 file, made on first use. Of two racing makers, only one wins."""
    if not path.exists():
        write_whole(path, secrets.token_urlsafe(48), replace=False)
    return path.read_text().strip()
