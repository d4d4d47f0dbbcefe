import argparse

from agenthost.identity import terminal
from agenthost.identity.host import Host

add_arguments = terminal.add_arguments


def run(arguments: argparse.Namespace) -> int:
    return terminal.run(arguments, _watch)


def _watch(host: Host) -> None:
    terminal.say(f"Watching {host.console.origin} with the key {host.profiles.get(host.name).key.public_key}")
    said = ""
    for standing in terminal.follow(host, None, for_ever=True):
        line = f"{standing.name} is {standing.state}." if standing else "No agent has this key."
        if line != said:
            terminal.say(said := line)
