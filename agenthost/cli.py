"""`warmgate-agent`: what runs on an agent's host or in its pod."""

import argparse
import importlib
import sys
from importlib.metadata import version

# A command's module is imported only when it is chosen. It offers `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "enroll": ("agenthost.commands.enroll", "make this host's key, print its public half and wait to be accepted"),
    "prove": ("agenthost.commands.prove", "answer a request for a new witnessed acceptance"),
    "watch": ("agenthost.commands.watch", "stay connected and answer such requests unattended"),
    "rotate": ("agenthost.commands.rotate", "make a new key and replace the old one with it"),
    "host": ("agenthost.commands.host", "run an AgentHost: wait in standby for one run's configuration"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="warmgate-agent", description="The agent's side of Warmgate.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('warmgate')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if sys.argv[1:2] == [name]:
            module = importlib.import_module(module_name)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args()
    try:
        sys.exit(arguments.run(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
