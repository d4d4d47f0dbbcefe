"""Writing millions of rows. Django's `bulk_create` spends ten times as long on each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import Model

from adminui.audit.chain import canonical

Row = dict[str, Any]


def _moment(value: datetime) -> str:
    return str(value).removesuffix("+00:00")


_AS_TEXT: dict[str, Callable[[Any], str]] = {
    "DateTimeField": _moment,
    "JSONField": canonical,
    "UUIDField": lambda value: str(value).replace("-", ""),
}


class _Table:
    def __init__(self, model: type[Model]) -> None:
        fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
        names = [field.attname for field in fields]
        kinds = [getattr(field, "target_field", field).get_internal_type() for field in fields]
        self.rows: list[Row] = []
        self._defaults = {field.attname: field.get_default() for field in fields}
        self._in_order = itemgetter(*names)
        self._converted = [(place, _AS_TEXT[kind]) for place, kind in enumerate(kinds) if kind in _AS_TEXT]
        self._target = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, names))})"
        self._marks = ", ".join("?" * len(names))

    def _values(self, row: Row) -> list[Any]:
        values = list(self._in_order(self._defaults | row))
        for place, as_text in self._converted:
            if values[place] is not None:
                values[place] = as_text(values[place])
        return values

    def flush(self) -> None:
        if connection.vendor == "sqlite":
            insert = f"INSERT INTO {self._target} VALUES ({self._marks})"
            connection.connection.executemany(insert, map(self._values, self.rows))
        else:
            with connection.connection.cursor() as cursor, cursor.copy(f"COPY {self._target} FROM STDIN") as copy:
                for row in self.rows:
                    copy.write_row(self._values(row))
        self.rows.clear()


class Tables:
    """A column that a row leaves out gets its default. Times are in UTC. Name a table before those that refer to it."""

    def __init__(self, models: Sequence[type[Model]]) -> None:
        self._tables = {model: _Table(model) for model in models}

    def add(self, model: type[Model], **row: Any) -> None:
        self._tables[model].rows.append(row)

    def flush(self) -> None:
        for table in self._tables.values():
            table.flush()


@contextmanager
def without_indexes(models: Sequence[type[Model]], each_built: Callable[[int], object]) -> Iterator[None]:
    """An index is built sooner than it is grown. Call this in a transaction; `each_built` gets how many there are."""
    editor = connection.schema_editor()
    indexes = [(model, index) for model in models for index in model._meta.indexes]
    with connection.cursor() as cursor:
        for _, index in indexes:
            cursor.execute(f"DROP INDEX {index.name}")
        yield
        for model, index in indexes:
            cursor.execute(str(index.create_sql(model, editor)))
            each_built(len(indexes))


def prepare_session() -> None:
    """For a large load, by the database's only user. These last until the next connection."""
    settings = {
        # A write-ahead log would hold a second copy of everything until the commit.
        "sqlite": [
            "PRAGMA journal_mode=DELETE",
            "PRAGMA cache_size=-400000",
            "PRAGMA secure_delete=OFF",
            "PRAGMA threads=2",
        ],
        "postgresql": ["SET maintenance_work_mem='400MB'"],
    }
    with connection.cursor() as cursor:
        for statement in settings[connection.vendor]:
            cursor.execute(statement)
