import json
import signal
import threading
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import Any

from django.core.management.base import CommandError

from adminui.web.commands import WarmgateCommand

STAND_INS = {
    "turnkey": "Turnkey's API, with one organization",
    "model": "a model, with scripted answers in the formats of OpenAI, Azure and Anthropic",
    "github": "GitHub's apps, device flow, Git and pull requests",
}


class Command(WarmgateCommand):
    help = "Run one stand-in alone, on loopback. Its first line of output is JSON that says how to reach it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choices = parser.add_subparsers(dest="name", required=True)
        for name, summary in STAND_INS.items():
            module = import_module(f"adminui.demo.standins.{name}.command")
            command = choices.add_parser(name, help=summary, description=f"A stand-in for {summary}.")
            command.add_argument("--port", type=int, default=0, metavar="N", help="0, the default, takes a free port")
            module.add_arguments(command)
            command.set_defaults(serve=module.serve)

    def handle(self, **options: Any) -> None:
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        try:
            how_to_reach_it = options["serve"](Namespace(**options))
        except (ValueError, OSError, OverflowError) as error:
            raise CommandError(f"Cannot start the stand-in: {error}") from None
        print(json.dumps(how_to_reach_it), flush=True)
        stopping.wait()
