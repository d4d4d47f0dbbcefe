import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import Any

from adminui.web.commands import WarmgateCommand

STAND_INS = {
    "turnkey": "Turnkey's API, with one organization",
    "model": "a model, with scripted answers in the formats of OpenAI, Azure and Anthropic",
    "github": "GitHub's apps, device flow, Git and pull requests",
}


class Command(WarmgateCommand):
    help = "Run one stand-in alone, on loopback. Its first line of output is JSON that says how to reach it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choices = parser.add_subparsers(required=True)
        for name, summary in STAND_INS.items():
            module = import_module(f"adminui.demo.standins.{name}.command")
            command = choices.add_parser(name, help=summary, description=f"A stand-in for {summary}.")
            module.add_arguments(command)
            command.set_defaults(run=module.run)

    def handle(self, **options: Any) -> None:
        sys.exit(options["run"](Namespace(**options)))
