"""`warmgate standin github`."""

import argparse
import json
import sys
import threading
from contextlib import suppress
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="0, the default, takes a free port")
    parser.add_argument("--state-file", type=Path, metavar="FILE", help="keep apps and tokens here across restarts")


def run(arguments: argparse.Namespace) -> int:
    # Imported here so that other `warmgate` commands do not pay for a web server.
    from adminui.demo.standins.github import state, wire
    from adminui.demo.standins.github.app import GitHubStandIn
    from adminui.demo.standins.server import LoopbackServer

    try:
        server = LoopbackServer(GitHubStandIn(arguments.state_file).app, arguments.port)
    except (ValueError, OSError, OverflowError) as error:
        print(f"Cannot start the GitHub stand-in: {error}", file=sys.stderr)
        return 1
    repositories = [f"{state.ACCOUNT}/{name}" for name in state.REPOSITORIES]
    facts = {"url": server.url, "copilotClientId": state.COPILOT_CLIENT_ID, "repositories": repositories}
    with server, suppress(KeyboardInterrupt):
        print(json.dumps({**facts, "note": wire.LABEL}), flush=True)
        threading.Event().wait()
    return 0
