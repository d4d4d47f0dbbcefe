"""From SQLite to PostgreSQL, row for row: the audit chain and sealed secrets survive only an exact copy."""

from contextlib import ExitStack

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from adminui import home
from adminui.accounts.models import User
from adminui.audit import log
from adminui.audit.models import Event
from adminui.console import database
from adminui.runs import pools
from adminui.runs.models import Run

_SOURCE = "source"


def to_postgresql(running: ExitStack) -> tuple[int, int]:
    """All or nothing. Returns how many rows it copied, and how many of them are events."""
    if connection.vendor != "postgresql":
        raise CommandError("Set DATABASE_URL to the PostgreSQL database to fill. The demo cannot be moved.")
    _open_source()
    database.enter(running, alone=True)
    database.migrate()
    if Event.objects.exists() or User.objects.exists():
        raise CommandError("The PostgreSQL database holds a console already. Name an empty one in DATABASE_URL.")
    models = [
        model for model in apps.get_models(include_auto_created=True) if model._meta.managed and not model._meta.proxy
    ]
    with log.change():
        rows = sum(map(_copy, models))
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        verdict = log.verify()
        if verdict.fault:
            raise CommandError(f"Nothing was moved, as the audit chain does not verify. {verdict.fault}")
    return rows, verdict.sound


def _open_source() -> None:
    path = settings.HOME / home.DATABASE
    if not path.exists():
        raise CommandError(f"There is no {path}. Set WARMGATE_HOME to the data folder that `serve` printed.")
    source = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    connections.settings[_SOURCE] = connections.configure_settings({"default": source})["default"]
    migrations = MigrationExecutor(connections[_SOURCE])
    if migrations.migration_plan(migrations.loader.graph.leaf_nodes()):
        raise CommandError("The SQLite database is from an older version. Run `warmgate serve` on it once, first.")
    if live := Run.objects.using(_SOURCE).filter(ended_at=None, pool=pools.LOCAL).count():
        raise CommandError(f"Runs on local pods cannot move, and {live} have not ended. Release them in `serve` first.")


def _copy(model: type[Model]) -> int:
    fields, quote, count = model._meta.local_concrete_fields, connection.ops.quote_name, 0
    table, columns = quote(model._meta.db_table), ", ".join(quote(str(field.column)) for field in fields)
    rows = model._base_manager.using(_SOURCE).order_by().values_list(*(field.attname for field in fields))
    with connection.cursor() as cursor:
        if model._base_manager.exists():  # what migrating puts there, such as content types
            cursor.execute(f"DELETE FROM {table}")
        with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
            for row in rows.iterator(2000):
                copy.write_row(
                    [field.get_db_prep_save(value, connection) for field, value in zip(fields, row, strict=True)]
                )
                count += 1
    return count
