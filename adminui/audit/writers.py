"""SQLite has one writer at a time. Left to itself, each of the others sleeps for up to 100 ms between tries."""

import threading
from contextlib import ExitStack

from django.db import DEFAULT_DB_ALIAS, OperationalError, connections

_writing = threading.Lock()


def turn() -> ExitStack:
    """Waits for this process's other writers, and wakes the next as soon as the stack is closed."""
    connection, held = connections[DEFAULT_DB_ALIAS], ExitStack()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        if not _writing.acquire(timeout=connection.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        held.callback(_writing.release)
    return held
