from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from adminui.audit import log
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Check the audit log's hash chain, and name the first event that is not as it was written."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["verify"])

    def handle(self, **options: Any) -> None:
        self.require_database()
        verdict = log.verify()
        if verdict.fault:
            raise CommandError(verdict.fault)
        self.stdout.write(f"The chain of {verdict.sound} events is intact.")
