import re
from argparse import ArgumentParser
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from adminui.audit import bundles, checkpoints, signing
from adminui.reasons import Refused
from adminui.reasons import audit as reasons
from adminui.web.commands import WarmgateCommand

_KEY = re.compile(r"(?:0x)?([0-9a-f]{64})")


class Command(WarmgateCommand):
    help = "Verify the audit log or an evidence bundle, sign a checkpoint, or print the key that verifies both."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        verify = actions.add_parser("verify", help="name the first event that is not as it was written")
        verify.add_argument(
            "file",
            nargs="?",
            type=Path,
            metavar="FILE",
            help="an evidence bundle to verify offline, or a saved checkpoint to hold this installation's log to",
        )
        verify.add_argument(
            "--public-key", metavar="KEY", help="64 hex digits, or a file of them (default: this installation's)"
        )
        actions.add_parser("checkpoint", help="sign a checkpoint now and print it")
        actions.add_parser("public-key", help="print the key that verifies checkpoints and bundles")

    def handle(self, *, action: str, **options: Any) -> str:
        if action == "verify":
            key = signing.existing_public_key() if options["public_key"] is None else _key(options["public_key"])
            return self._verify_file(options["file"], key) if options["file"] else self._verify_log(None, key)
        self.require_database()
        return checkpoints.sign().statement if action == "checkpoint" else signing.public_key()

    def _verify_file(self, path: Path, key: str | None) -> str:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                lines = signing.lines(file)
                opening = next(lines, "")
                if signing.parse(opening).get("type") == checkpoints.KIND:
                    return self._verify_log(chain([opening], lines), key)
                return bundles.verify(chain([opening], lines), key)
        except OSError as error:
            raise CommandError(f"Cannot read {error.filename}: {error.strerror}.") from None

    def _verify_log(self, saved: Iterable[str] | None, key: str | None) -> str:
        self.require_database()
        pins = checkpoints.saved(saved, key or "") if saved else []
        result = checkpoints.verify(pins, public_key=key)
        if result.fault:
            raise Refused(reasons.CHAIN_BROKEN, result.fault)
        return result.summary


def _key(given: str) -> str:
    try:
        found = _KEY.fullmatch("".join(given.lower().split())) or _KEY.fullmatch(
            Path(given).read_text(encoding="utf-8-sig").strip().lower()
        )
    except (OSError, ValueError):
        found = None
    if not found:
        raise CommandError("--public-key takes 64 hex digits, or the path of a file that holds them.")
    return found[1]
