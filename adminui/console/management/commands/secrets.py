from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from adminui.secretstore import keys, store, upkeep
from adminui.web.commands import WarmgateCommand


class Command(WarmgateCommand):
    help = "Look after the secret store; docs/secret-stores.md explains each action."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("check", help="say which store is in use, and whether it answers")
        actions.add_parser("rotate-key", help="seal the database's secrets with a new encryption key")
        actions.add_parser("drop-old-keys", help="remove all but the newest key from the key file")
        move = actions.add_parser("move", help="move the database's secrets to WARMGATE_SECRET_STORE")
        move.add_argument("--prefer", choices=["database", "store"], help="whose value stays where they differ")
        discard = actions.add_parser("discard-unreadable", help="list the secrets that no present key opens")
        discard.add_argument("--yes", action="store_true", help="and delete them")

    def handle(self, *, action: str, prefer: str | None = None, yes: bool = False, **options: Any) -> None:
        self.require_database()
        say = self.stdout.write
        match action:
            case "check":
                store.check()
                say(f"{store.description()}: working.")
            case "rotate-key":
                say(f"Secrets sealed with the new key: {upkeep.rotate_key()}.")
                if settings.ENCRYPTION_KEY:
                    say("Once every replica has the new key first, remove the old from WARMGATE_ENCRYPTION_KEY.")
                else:
                    say(f"Back up {keys.file()}, then run `warmgate secrets drop-old-keys`.")
            case "drop-old-keys":
                say(f"Old keys dropped: {upkeep.drop_old_keys()}.")
            case "move":
                say(f"Secrets moved: {upkeep.move(prefer=prefer)}. They are in {store.description()}.")
            case _ if yes:
                say(f"Secrets discarded: {len(upkeep.discard_unreadable())}. Enter them again in the console.")
            case _:
                names = upkeep.unreadable()
                say("\n".join([*names, "No key opens these. --yes deletes them for good."]) if names else "All open.")
