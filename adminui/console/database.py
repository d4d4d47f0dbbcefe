"""Sharing one PostgreSQL database with other processes. On SQLite, the data folder's lock does all this."""

from contextlib import ExitStack

from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, connections

_PRESENCE = 0x7761726D_00000001
_MIGRATING = 0x7761726D_00000002


def enter(running: ExitStack, *, alone: bool) -> None:
    """Replicas share the database with each other. `serve` shares it with nobody: it takes all leases for its own."""
    if connection.vendor != "postgresql":
        return
    holder = connections.create_connection("default")
    running.callback(holder.close)
    try:
        with holder.cursor() as cursor:
            cursor.execute(f"SELECT pg_try_advisory_lock{'' if alone else '_shared'}(%s)", [_PRESENCE])
            (entered,) = cursor.fetchone()
    except OperationalError:
        server = f"{holder.settings_dict['HOST']}:{holder.settings_dict['PORT'] or 5432}"
        raise CommandError(f"Cannot sign in to PostgreSQL at {server}. Start it, or correct DATABASE_URL.") from None
    if not entered:
        raise CommandError(
            "Another Warmgate is using this database, and `serve` cannot be one of several. For replicas, "
            "set CELERY_BROKER_URL and run `warmgate web`, `warmgate worker` and `warmgate beat`."
        )


def migrate() -> None:
    """Replicas that start together take turns."""
    try:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATING])
        call_command("migrate", verbosity=0, skip_checks=True)
    finally:
        connection.close()
