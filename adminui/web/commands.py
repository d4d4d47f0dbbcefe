"""The base of every `warmgate` command."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from adminui.audit import actor
from adminui.audit.models import Event
from adminui.reasons import Refused


class WarmgateCommand(BaseCommand):
    """Acts as `terminal` in the audit log, and turns a refusal into one clear line."""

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

    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            with actor.acting_as(actor.Actor("terminal")):
                return super().execute(*arguments, **options)
        except Refused as refusal:
            raise CommandError(f"{refusal.message} {refusal.reason.action} ({refusal.reason.code})") from None

    def require_database(self) -> None:
        if Event._meta.db_table not in connection.introspection.table_names():
            raise CommandError(
                "There is no console here yet. Set WARMGATE_HOME to the data folder that `serve` or `demo` printed."
            )
