import argparse

from agenthost.identity import terminal

add_arguments = terminal.add_arguments


def run(arguments: argparse.Namespace) -> int:
    return terminal.run(arguments, lambda host: terminal.see_through(host, "prove"))
