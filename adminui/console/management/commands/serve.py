import secrets
from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from pydantic import SecretStr

from adminui.accounts import people
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.console import process
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Run the console in one process: pages, API, workers, beat and a local pool of pods."
    is_demo = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks a free one")
        parser.add_argument("--bind", default="127.0.0.1", metavar="ADDR", help="default 127.0.0.1")

    def handle(self, *, bind: str, port: int, **options: Any) -> None:
        if self.is_demo != settings.DEMO:
            raise CommandError(f"{settings.HOME} holds the demo. Point WARMGATE_HOME at another folder.")
        with process.until_interrupted() as running:
            process.starting.set()
            listener = process.take_over(running, bind, port)
            self.prepare(running)
            process.start_work(running, listener)
            lines = [f"Warmgate is ready at {settings.ORIGIN}", *self.welcome(), f"Data folder  {settings.HOME}"]
            process.starting.clear()
            self.stdout.write("\n  ".join(["", *lines, "Ctrl-C stops it.\n"]))
            self.stdout.flush()

    def prepare(self, running: ExitStack) -> None:
        """Runs once the database is ready, before any work starts."""

    def welcome(self) -> list[str]:
        if User.objects.exists():
            return []
        password = SecretStr(secrets.token_urlsafe(15))
        people.add(username="admin", role=Role.ADMIN, password=password)
        return ["Sign in as   admin", f"Password     {password.get_secret_value()}  (shown only this once)"]
