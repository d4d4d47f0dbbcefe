"""Database triggers that keep the event table append-only."""

from django.db.backends.base.base import BaseDatabaseWrapper

# SQLite's REPLACE deletes a row without firing a delete trigger.
_SQLITE = {"update": "", "delete": "", "insert": "WHEN EXISTS (SELECT 1 FROM audit_event WHERE seq = NEW.seq)"}
_INSTALL = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_{verb} BEFORE {verb} ON audit_event {when} "
        "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
        for verb, when in _SQLITE.items()
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE integrity_constraint_violation USING MESSAGE = 'the audit log is append-only'; END $$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_event "
        "EXECUTE FUNCTION audit_refuse()",
    ],
}
_REMOVE = {
    "sqlite": [f"DROP TRIGGER IF EXISTS audit_no_{verb}" for verb in _SQLITE],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_refuse CASCADE"],
}


def set_append_only(connection: BaseDatabaseWrapper, enforced: bool) -> None:
    with connection.cursor() as cursor:
        for statement in _REMOVE[connection.vendor] + (_INSTALL[connection.vendor] if enforced else []):
            cursor.execute(statement)
