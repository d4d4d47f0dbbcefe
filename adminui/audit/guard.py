"""Database triggers that keep a table append-only."""

from dataclasses import dataclass

from django.db.backends.base.base import BaseDatabaseWrapper

_VERBS = ("update", "delete", "insert")


@dataclass(frozen=True)
class Guard:
    name: str
    table: str
    key: str
    message: str

    def set(self, connection: BaseDatabaseWrapper, enforced: bool) -> None:
        statements = self._on_sqlite if connection.vendor == "sqlite" else self._on_postgresql
        remove, install = statements()
        with connection.cursor() as cursor:
            for statement in remove + install if enforced else remove:
                cursor.execute(statement)

    def _on_sqlite(self) -> tuple[list[str], list[str]]:
        # REPLACE deletes a row without firing a delete trigger.
        replaces = f"WHEN EXISTS (SELECT 1 FROM {self.table} WHERE {self.key} = NEW.{self.key})"
        return [f"DROP TRIGGER IF EXISTS {self.name}_no_{verb}" for verb in _VERBS], [
            f"CREATE TRIGGER {self.name}_no_{verb} BEFORE {verb} ON {self.table} {replaces if verb == 'insert' else ''}"
            f" BEGIN SELECT RAISE(ABORT, '{self.message}'); END"
            for verb in _VERBS
        ]

    def _on_postgresql(self) -> tuple[list[str], list[str]]:
        return [f"DROP FUNCTION IF EXISTS {self.name}_refuse CASCADE"], [
            f"CREATE FUNCTION {self.name}_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            f"RAISE integrity_constraint_violation USING MESSAGE = '{self.message}'; END $$",
            f"CREATE TRIGGER {self.name}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {self.table} "
            f"EXECUTE FUNCTION {self.name}_refuse()",
        ]


set_append_only = Guard("audit", "audit_event", "seq", "the audit log is append-only").set
