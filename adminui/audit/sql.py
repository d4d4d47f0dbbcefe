"""The statements that each launch, step or poll repeats. The ORM takes ten times longer to build than to run them."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.functions import Upper
from django.db.models.lookups import Exact

from adminui.audit import writers

M = TypeVar("M", bound=Model)
R = TypeVar("R")

_ROWS_AT_ONCE = 500


def _bound(value: object) -> Any:
    if isinstance(value, datetime):
        return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def rows(query: str, *values: object) -> list[tuple[Any, ...]]:
    """Columns come as the driver gives them, so ids, times and JSON differ by database."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(query, list(map(_bound, values)))
        return list(cursor.fetchall())


class _Argument(Expression):
    def __init__(self, place: int) -> None:
        super().__init__(Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def prepared(build: Callable[..., QuerySet[Any, R]]) -> Callable[..., list[R]]:
    """Builds a query once, with a placeholder for each argument. An id must be given as a UUID, and none is None.

    The query gives `values_list` tuples or whole rows of one model, with nothing joined, left out or added.
    """

    @cache
    def compiled(count: int) -> Callable[[Sequence[object]], list[Any]]:
        query = build(*map(_Argument, range(count))).query
        compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
        text, fixed = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        model: Any = query.model

        def run(given: Sequence[object]) -> list[Any]:
            found = rows(text, *(given[each.place] if isinstance(each, _Argument) else each for each in fixed))
            values = compiler.apply_converters(found, converters)
            return [model.from_db(DEFAULT_DB_ALIAS, (), row) if query.default_cols else tuple(row) for row in values]

        return run

    return lambda *given: compiled(len(given))(given)


@cache
def _field(model: type[Model], name: str) -> Any:
    return model._meta.get_field(name)


@cache
def _finder(model: type[M], names: tuple[str, ...], nulls: tuple[str, ...]) -> Callable[..., list[M]]:
    base = model._default_manager.filter(**dict.fromkeys(nulls)).order_by(*model._meta.ordering or ["pk"])
    return prepared(lambda *values: base.filter(**dict(zip(names, values, strict=True))))


def find(model: type[M], **equal: object) -> list[M]:
    """As `list(model.objects.filter(**equal))`, in the model's order or else by key."""
    given = {name: _field(model, name).to_python(value) for name, value in equal.items() if value is not None}
    return _finder(model, tuple(given), tuple(name for name in equal if name not in given))(*given.values())


@cache
def _namer(model: type[M]) -> Callable[..., list[M]]:
    return prepared(lambda name: model._default_manager.filter(Exact(Upper("name"), Upper(name))).order_by("pk"))


def named(model: type[M], name: str) -> list[M]:
    """In any letter case, oldest first."""
    return _namer(model)(name)


def by_id(model: type[M], pk: object) -> M | None:
    return next(iter(find(model, **{model._meta.pk.attname: pk})), None)


def get(model: type[M], pk: object) -> M:
    if (row := by_id(model, pk)) is None:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    return row


def _write(statement: str, values: list[tuple[Any, object]]) -> int:
    connection = connections[DEFAULT_DB_ALIAS]
    with writers.turn(), connection.cursor() as cursor:
        cursor.execute(statement, [field.get_db_prep_save(value, connection) for field, value in values])
        return int(cursor.rowcount)


def update(model: type[Model], where: Mapping[str, object], **changes: object) -> int:
    """How many rows it changed. In `where`, a tuple matches any of its values, and None matches NULL."""
    values, tests = [(_field(model, name), value) for name, value in changes.items()], []
    sets = ", ".join(f'"{field.column}" = %s' for field, _ in values)
    for name, wanted in where.items():
        field, choices = _field(model, name), wanted if isinstance(wanted, tuple) else (wanted,)
        if wanted is None:
            tests.append(f'"{field.column}" IS NULL')
        else:
            tests.append(f'"{field.column}" IN ({", ".join(["%s"] * len(choices))})')
            values += [(field, choice) for choice in choices]
    return _write(f"UPDATE {model._meta.db_table} SET {sets} WHERE {' AND '.join(tests)}", values)


def update_row(row: Model, only_if: Mapping[str, object] | None = None, /, **changes: object) -> bool:
    """In the database, and not on `row`."""
    return bool(update(type(row), {"id": row.pk, **(only_if or {})}, **changes))


def insert(*new: Model, on_conflict: str = "") -> int:
    """How many rows went in. They are of one model that inherits no table, and an automatic key is not read back."""
    meta, count = new[0]._meta, 0
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    into = "INSERT INTO {} ({}) VALUES ".format(meta.db_table, ", ".join(f'"{field.column}"' for field in fields))
    places, ending = f"({', '.join(['%s'] * len(fields))})", on_conflict and f" ON CONFLICT {on_conflict}"
    for first in range(0, len(new), _ROWS_AT_ONCE):
        batch = new[first : first + _ROWS_AT_ONCE]
        values = [(field, field.pre_save(row, True)) for row in batch for field in fields]
        count += _write(into + ", ".join([places] * len(batch)) + ending, values)
    for row in new:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return count
