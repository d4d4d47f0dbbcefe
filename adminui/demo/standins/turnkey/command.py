"""Serve a stand-in for Turnkey on loopback, until interrupted."""

import argparse
import json
import signal
import sys
import threading
from dataclasses import fields
from pathlib import Path

from adminui.demo.standins.turnkey.switches import Switches


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, default=0, metavar="N", help="0, the default, takes a free port")
    add("--root-public-key", action="append", required=True, metavar="HEX", help="repeat for more root users")
    add("--state-file", type=Path, metavar="FILE", help="keep the organization here across restarts")
    add("--unknown-key-status", type=int, choices=(401, 403), default=401, help="how an unknown key is refused")
    add("--duplicate-check-first", action="store_true", help="refuse a duplicate key before evaluating policies")
    add("--pending-first-reply", action="store_true", help="answer each new activity as PENDING")
    add("--denial-without-detail", action="store_true", help="name no policy in a denial")
    add("--without-secrets", action="store_true", help="refuse every Secrets endpoint")
    add("--outage", action="store_true", help="answer everything with 503")
    add("--lose-replies", type=int, default=0, metavar="N", help="lose the replies to the first N activities")
    add("--rate-limit-next", type=int, default=0, metavar="N", help="answer the first N requests with 429")
    add("--requests-per-second", type=float, default=0, metavar="N", help="answer 429 above this rate")
    add("--clock-offset", type=float, default=0, metavar="SECONDS", help="run the clock ahead or behind")


def run(arguments: argparse.Namespace) -> int:
    # Imported here so that other `warmgate` commands do not pay for a web server.
    from adminui.demo.standins.server import LoopbackServer
    from adminui.demo.standins.turnkey.app import LABEL, TurnkeyStandIn

    switches = Switches(**{switch.name: getattr(arguments, switch.name) for switch in fields(Switches)})
    keys = [key.strip().lower().removeprefix("0x") for key in arguments.root_public_key]
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        stand_in = TurnkeyStandIn(keys, state_file=arguments.state_file, switches=switches)
        server = LoopbackServer(stand_in.app, arguments.port)
    except (ValueError, OSError, OverflowError) as error:
        print(f"Cannot start the Turnkey stand-in: {error}", file=sys.stderr)
        return 1
    with server:
        where = {"organizationId": stand_in.organization_id, "url": server.url}
        print(json.dumps({**where, "enclaveSigner": stand_in.enclave_signer, "note": LABEL}), flush=True)
        if not all(map(stand_in.knows, keys)):
            print("The saved organization lacks a root key given here. Delete its file to start anew.", file=sys.stderr)
        stopping.wait()
    return 0
