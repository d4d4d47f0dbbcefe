from argparse import ArgumentParser
from typing import Any

from adminui.accounts import people
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Let a locked-out admin back in: set a new password, give the admin role and clear the sign-in limit."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", metavar="USER", nargs="?", default="admin", help="added if unknown (default admin)")

    def handle(self, *, user: str, **options: Any) -> None:
        self.require_database()
        password = people.recover(user)
        self.stdout.write(f"Sign in as   {people.named(user).username}")
        self.stdout.write(f"Password     {password.get_secret_value()}  (shown only this once)")
