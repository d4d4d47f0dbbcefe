import secrets
from typing import Any

from django.core.management.base import CommandError
from pydantic import SecretStr

from adminui.accounts import people
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.web.commands import WarmgateCommand


def make_first() -> list[str]:
    """The lines that tell how to sign in. None if the console has people already."""
    if User.objects.exists():
        return []
    password = SecretStr(secrets.token_urlsafe(15))
    people.add(username="admin", role=Role.ADMIN, password=password)
    return ["Sign in as   admin", f"Password     {password.get_secret_value()}  (shown only this once)"]


class Command(WarmgateCommand):
    help = "Make the first admin, and print the password once. `web` does not, as its output is a log."

    def handle(self, **options: Any) -> None:
        self.require_database()
        if not (lines := make_first()):
            raise CommandError("This console has people already. An admin adds others on the People page.")
        self.stdout.write("\n".join(lines))
