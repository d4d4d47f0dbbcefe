import os
import secrets
import sys
from contextlib import ExitStack

from django.conf import settings
from pydantic import SecretStr

from adminui.accounts import people
from adminui.accounts.models import User
from adminui.accounts.roles import Role
from adminui.console.management.commands import serve
from adminui.demo import scenes, stage


class Command(serve.Command):
    help = "Try Warmgate with sample data and with stand-ins for Turnkey, GitHub and a model."
    is_demo = True

    def prepare(self, running: ExitStack) -> None:
        for stop in scenes.each("stop"):
            running.callback(stop)
        for start in scenes.each("start"):
            start()

    def welcome(self) -> list[str]:
        chosen = os.environ.get("WARMGATE_DEMO_PASSWORD", "").strip()
        password = SecretStr(chosen or secrets.token_urlsafe(9))
        for role in Role.values:
            user = User.objects.filter(username=role).first()
            if user is None:
                people.add(username=role, role=role, password=password)
            elif not (chosen and user.check_password(chosen)):
                people.set_password(user, password)
        if not stage.recall("seeded"):
            stage.remember("seeded", True)  # first: a start that is cut short must not make everything twice
            self.stdout.write("Making sample agents and runs…")
            for seed in scenes.each("seed"):
                seed()
        return [
            "Sign in as   admin, operator, auditor or support",
            f"Password     {'as in WARMGATE_DEMO_PASSWORD' if chosen else password.get_secret_value()}",
            f"API token    WARMGATE_HOME={settings.HOME} {sys.argv[0]} token create operator",
        ]
