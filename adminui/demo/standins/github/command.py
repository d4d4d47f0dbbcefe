"""`warmgate standin github`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adminui.demo.standins.github import state, wire
from adminui.demo.standins.github.app import GitHubStandIn
from adminui.demo.standins.server import LoopbackServer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--state-file", type=Path, metavar="FILE", help="keep apps and tokens here across restarts")


def serve(arguments: Namespace) -> dict[str, object]:
    url = LoopbackServer(GitHubStandIn(arguments.state_file).app, arguments.port).url
    repositories = [f"{state.ACCOUNT}/{name}" for name in state.REPOSITORIES]
    return {"url": url, "copilotClientId": state.COPILOT_CLIENT_ID, "repositories": repositories, "note": wire.LABEL}
