"""Plain SQL, for the few reads that every poll repeats. The ORM takes five times as long to build one as to run it."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection


def _bound(value: object) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def rows(query: str, *values: object) -> list[tuple[Any, ...]]:
    """Columns come as the driver gives them, which differs by database: good for a version, not for a page."""
    with connection.cursor() as cursor:
        cursor.execute(query, list(map(_bound, values)))
        return list(cursor.fetchall())
