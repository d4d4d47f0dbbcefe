from argparse import ArgumentParser, ArgumentTypeError
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from rich.console import Console
from rich.progress import Progress

from adminui.console import database, process
from adminui.demo.seeding import history
from adminui.web.commands import WarmgateCommand

MOST = 10_000_000


def _count(text: str) -> int:
    digits = "".join(text.split()).replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 10 and 0 < int(digits) <= MOST):
        raise ArgumentTypeError(f"give a whole number from 1 to {MOST:,}")
    return int(digits)


class Command(WarmgateCommand):
    help = "Add a year of made-up runs to the demo, to an empty data folder, or to an empty DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--runs", type=_count, required=True, metavar="N", help="a million take about 4 GB")

    def handle(self, *, runs: int, **options: Any) -> str:
        with ExitStack() as running:
            process.lock_data_folder(running)
            database.enter(running, alone=True)
            if not settings.DEMO and history.holds_real_data():
                raise CommandError("The database holds real data, so nothing was seeded. Name an empty one.")
            database.migrate()
            with Progress(console=Console(stderr=True)) as bar:
                task = bar.add_task(f"Seeding {runs:,} runs", total=1)
                history.add(runs, partial(bar.advance, task))
                bar.update(task, completed=1)
        how = "warmgate demo" if settings.DEMO else "warmgate serve, and the same DATABASE_URL"
        return f"Added {runs:,} runs. Open them with WARMGATE_HOME={settings.HOME} {how}"
