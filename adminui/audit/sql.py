"""Plain SQL, for the few statements that each poll or step repeats: the ORM takes longer to build than to run them."""

from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

M = TypeVar("M", bound=Model)


def _bound(value: object) -> Any:
    if isinstance(value, datetime):
        return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def rows(query: str, *values: object) -> list[tuple[Any, ...]]:
    """Columns come as the driver gives them, so ids, times and JSON differ by database."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(query, list(map(_bound, values)))
        return list(cursor.fetchall())


def by_id(model: type[M], pk: object) -> M | None:
    """For a model that inherits no table."""
    query = f"SELECT * FROM {model._meta.db_table} WHERE id = %s"
    return next(model._default_manager.raw(query, [_bound(model._meta.pk.to_python(pk))]).iterator(), None)


def update(model: type[Model], where: dict[str, object], **changes: object) -> int:
    """How many rows it changed. None in `where` matches no row."""
    connection, values = connections[DEFAULT_DB_ALIAS], []
    for name, value in (*changes.items(), *where.items()):
        field = model._meta.get_field(name)
        assert isinstance(field, Field)
        values.append(field.get_db_prep_save(value, connection))
    sets, tests = ([f'"{name}" = %s' for name in names] for names in (changes, where))
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {model._meta.db_table} SET {', '.join(sets)} WHERE {' AND '.join(tests)}", values)
        return int(cursor.rowcount)
