"""What `enroll`, `prove`, `rotate` and `watch` share: their arguments, their polling and their output."""

import argparse
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from agenthost.identity.console import Console, Unreachable
from agenthost.identity.host import Host
from agenthost.identity.profiles import HostError, Profiles
from agenthost.wire.enrolment import Ask, Standing

EAGER, EAGER_FOR, IDLE = 0.1, 5, 1.0
"""Seconds: poll eagerly for a while after anything happens, then settle down."""
PATIENCE = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="the console's address")
    parser.add_argument(
        "--profile", metavar="NAME", default="agent", type=_profile_name, help="the tk profile (default: agent)"
    )
    parser.add_argument("--exit-with-stdin", action="store_true", help="exit when standard input closes")


def _profile_name(text: str) -> str:
    if not re.fullmatch(r"[\w.@-]{1,80}", text.strip()):
        raise argparse.ArgumentTypeError("use 1 to 80 letters, digits, dots, hyphens or underscores")
    return text.strip()


def say(line: str) -> None:
    """The console's words reach a terminal, so control characters do not."""
    print(_printable(line), flush=True)


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else " " for character in line)


def run(arguments: argparse.Namespace, command: Callable[[Host], None]) -> int:
    if arguments.exit_with_stdin:
        threading.Thread(target=_exit_with_stdin, daemon=True).start()
    try:
        command(Host(Console(arguments.url), Profiles(Path.home()), arguments.profile, say))
    except HostError as error:
        print(f"warmgate-agent: {_printable(str(error))}", file=sys.stderr)
        return 1
    return 0


def _exit_with_stdin() -> None:
    while os.read(0, 4096):
        pass
    os._exit(1)


def follow(host: Host, ask: Ask | None, *, for_ever: bool = False) -> Iterator[Standing | None]:
    """Yields after each exchange. It rides out a restart of the console, but not an address that never answered."""
    last: object = None
    changed_at = time.monotonic()
    answered_at = None
    while True:
        seen: Standing | str | None
        try:
            seen = host.exchange(ask)
        except HostError as error:
            if answered_at is None:
                may_pass = for_ever and isinstance(error, Unreachable)
            else:
                may_pass = for_ever or (isinstance(error, Unreachable) and time.monotonic() - answered_at < PATIENCE)
            if not may_pass:
                raise
            seen = f"{error} Still trying."
        else:
            answered_at, ask = time.monotonic(), None if seen else ask
            yield seen
        if seen != last:
            if (line := _waiting_for(seen)) and line != _waiting_for(last):
                say(line)
            last, changed_at = seen, time.monotonic()
        time.sleep(EAGER if time.monotonic() - changed_at < EAGER_FOR else IDLE / 3 if seen is None else IDLE)


def _waiting_for(seen: object) -> str:
    if isinstance(seen, Standing):
        is_ours_to_do = seen.challenge or (
            seen.progress and seen.progress.code in ("awaiting_host", "awaiting_new_key", "awaiting_key_switch")
        )
        return f"{seen.progress} {seen.page}" if seen.busy and seen.progress and not is_ours_to_do else ""
    return seen if isinstance(seen, str) else ""


def see_through(host: Host, ask: Ask) -> None:
    """Returns once the agent is accepted with nothing left to do."""
    for standing in follow(host, ask):
        if standing is None and ask != "enroll":
            public_key = host.profiles.get(host.name).key.public_key
            raise HostError(f"No agent has the key {public_key}. Check --profile, or run `warmgate-agent enroll`.")
        if standing and not standing.busy:
            why = standing.reason if ask == "enroll" else standing.progress or standing.reason
            if why:
                raise HostError(f"{standing.name}: {why}")
            say(f"Accepted: {standing.name}")
            for label, value in standing.hand_off.items():
                say(f"  {label:<18} {value}")
            return
