from argparse import ArgumentParser
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from adminui.console import certificates
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Make the certificates for mTLS between workers and pods. On the same folder again, it renews them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR", help="gets the folders ca, console and pod")
        parser.add_argument("--days", type=int, default=365, help="how long they last; default 365")

    def handle(self, *, folder: Path, days: int, **options: Any) -> None:
        if not 0 < days < certificates.AUTHORITY_LIFE.days:
            raise CommandError(f"--days takes 1 to {certificates.AUTHORITY_LIFE.days - 1}.")
        try:
            until = certificates.issue(folder, timedelta(days=days))
        except (certificates.Unusable, OSError) as error:
            raise CommandError(str(error)) from None
        self.stdout.write(
            f"The certificates last until {until:%Y-%m-%d}.\n"
            f"  {folder}/console  for the console\n"
            f"  {folder}/pod      for pods\n"
            f"  {folder}/ca       for renewing them: keep it safe, and out of the cluster"
        )
