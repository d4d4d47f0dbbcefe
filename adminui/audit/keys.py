"""Keys that lists and search look rows up by. Constants are in the SQL: SQLite matches no index to a parameter."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import FloatField, Func, TextField, UUIDField

TAIL = 8


class Tail(Func):
    """The end of an id, as pages show it."""

    template = f"right(%(expressions)s::text, {TAIL})"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template=f"substr(%(expressions)s, -{TAIL})")


class Fact(Func):
    """One value of an event's data: `Fact("data", name="source")`. The name is SQL, so it is never a user's."""

    template = "(%(expressions)s ->> '%(name)s')"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_extract(%(expressions)s, '$.%(name)s')")


class AsUuid(Func):
    """A subject's id, in the form of a UUID column."""

    template = "%(expressions)s::uuid"
    output_field = UUIDField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="replace(%(expressions)s, '-', '')")


class Seconds(Func):
    """The first time less the second. On SQLite, Django subtracts with a Python function, unfit for an index."""

    template = "extract(epoch from %(expressions)s)::float"
    arg_joiner = " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        days = {"template": "((julianday(%(expressions)s)) * 86400)", "arg_joiner": ") - julianday("}
        return self.as_sql(compiler, connection, **days)


def first_id_at(moment: datetime) -> UUID:
    """Ids begin with their time in milliseconds, so a range of dates is a range of keys."""
    return UUID(int=max(int(moment.timestamp() * 1000), 0) << 80)
