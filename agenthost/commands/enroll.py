import argparse

from agenthost.identity import terminal
from agenthost.identity.host import Host

add_arguments = terminal.add_arguments


def run(arguments: argparse.Namespace) -> int:
    return terminal.run(arguments, _enroll)


def _enroll(host: Host) -> None:
    terminal.say(f"Public key: {host.profiles.ensure(host.name).key.public_key}")
    terminal.say(f"Its private half stays on this machine, in the tk profile {host.name}.")
    terminal.say(f"Paste the public key at {host.console.origin}/agents/new/ and leave this running.")
    terminal.see_through(host, "enroll")
