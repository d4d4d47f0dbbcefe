"""Expressions that are indexed. Their constants are in the SQL, as SQLite uses no index for a bound parameter."""

from typing import Any

from django.db.models import Func, TextField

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
