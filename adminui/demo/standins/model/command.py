"""`warmgate standin model`."""

import argparse
import json
import sys
import threading
from contextlib import suppress

from adminui.demo.standins.model import MODEL, StandInModel
from adminui.demo.standins.server import LoopbackServer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1; default: a free one")
    parser.add_argument("--pace", type=float, default=0.04, metavar="SECONDS", help="between words: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    model = StandInModel(pace=arguments.pace)
    try:
        server = LoopbackServer(model.app, arguments.port)
    except (OSError, OverflowError):
        print(f"Cannot listen on port {arguments.port}. Choose another with --port.", file=sys.stderr)
        return 1
    with server, suppress(KeyboardInterrupt):
        # The key is made up, and opens nothing but this process.
        print(json.dumps({"url": f"{server.url}/v1", "model": MODEL, "key": model.key, "standIn": True}), flush=True)
        threading.Event().wait()
    return 0
