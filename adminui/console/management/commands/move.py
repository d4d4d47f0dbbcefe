from contextlib import ExitStack
from typing import Any

from django.conf import settings

from adminui.console import moving, process
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Copy the SQLite database in WARMGATE_HOME into the empty PostgreSQL database at DATABASE_URL."

    def handle(self, **options: Any) -> None:
        with ExitStack() as running:
            process.lock_data_folder(running)
            rows, events = moving.to_postgresql(running)
        self.stdout.write(f"Copied {rows} rows. The chain of {events} events is intact.")
        self.stdout.write(f"Keep the keys and checkpoints.jsonl in {settings.HOME}: they are not in the database.")
