"""The base of every `warmgate` command."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import InterfaceError, OperationalError, connection, connections

from adminui.audit import actor
from adminui.audit.models import Event
from adminui.environment import stop
from adminui.reasons import Refused, general
from adminui.secretstore.shapes import masked


class WarmgateCommand(BaseCommand):
    """Acts as `terminal` in the audit log, and turns every error into one line that begins `warmgate:`."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def run_from_argv(self, argv: list[str]) -> None:
        """Django's would begin the line with the name of the exception's class, or with the usage."""
        program, name, *arguments = argv
        try:
            options = self.create_parser(program, name).parse_args(arguments)
        except CommandError as error:
            stop(f"{masked(str(error)).removeprefix('Error: ')}. See `warmgate {name} --help`.")
        try:
            self.execute(**vars(options))
        except CommandError as error:
            stop(str(error))
        finally:
            connections.close_all()

    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            with actor.acting_as(actor.Actor("terminal")):
                return super().execute(*arguments, **options)
        except Refused as refused:
            refusal = refused
        except (InterfaceError, OperationalError):
            refusal = Refused(general.DATABASE_UNAVAILABLE)
        raise CommandError(f"{refusal.message} {refusal.reason.action} ({refusal.reason.code})")

    def require_database(self) -> None:
        if Event._meta.db_table not in connection.introspection.table_names():
            raise CommandError(
                "There is no console here yet. Set WARMGATE_HOME to the data folder that `serve` or `demo` printed."
            )
