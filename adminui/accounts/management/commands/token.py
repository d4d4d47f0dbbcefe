from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from adminui.accounts import people, tokens
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Create an API token that acts with a person's role. It is printed once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["create"])
        parser.add_argument("user", metavar="USER", help="the person whose role it has")
        parser.add_argument("--name", default="API token", help="what it is for")
        parser.add_argument("--days", type=int, default=90, help="how long it lasts (default 90, at most 366)")

    def handle(self, *, user: str, name: str, days: int, **options: Any) -> None:
        if not 1 <= days <= 366:
            raise CommandError("--days takes a number from 1 to 366.")
        self.require_database()
        self.stdout.write(tokens.create(people.named(user), name=name[:80], days=days).get_secret_value())
