"""`warmgate standin turnkey`."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from adminui.demo.standins.server import LoopbackServer
from adminui.demo.standins.turnkey.app import LABEL, TurnkeyStandIn
from adminui.demo.standins.turnkey.switches import Switches


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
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


def serve(arguments: argparse.Namespace) -> dict[str, object]:
    switches = Switches(**{switch.name: getattr(arguments, switch.name) for switch in fields(Switches)})
    keys = [key.strip().lower().removeprefix("0x") for key in arguments.root_public_key]
    stand_in = TurnkeyStandIn(keys, state_file=arguments.state_file, switches=switches)
    if not all(map(stand_in.knows, keys)):
        print("The saved organization lacks a root key given here. Delete its file to start anew.", file=sys.stderr)
    url = LoopbackServer(stand_in.app, arguments.port).url
    return {
        "organizationId": stand_in.organization_id,
        "url": url,
        "enclaveSigner": stand_in.enclave_signer,
        "note": LABEL,
    }
