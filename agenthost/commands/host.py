"""`warmgate-agent host`."""

import argparse
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from agenthost.host.forkserver import ForkServer
from agenthost.host.server import MutualTls, serve
from agenthost.host.settings import LIMIT_RANGE, CommandLimits, HostSettings
from agenthost.models.preload import preload

TLS_FOLDER = Path("/mnt/a2a-tls")
SCRATCH_VOLUME = Path("/local-workspace")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--bind", metavar="ADDR", help="default: 0.0.0.0, or 127.0.0.1 with --insecure-http")
    add("--port", type=int, default=8088, metavar="N", help="default: %(default)s; 0 takes a free one")
    add("--insecure-http", action="store_true", help="run alone, with no mTLS and no /configure secret: for testing")
    for flag, name in (("--tls-cert", "tls.crt"), ("--tls-key", "tls.key"), ("--tls-ca", "ca.crt")):
        add(flag, type=Path, default=TLS_FOLDER / name, metavar="PEM", help="default: %(default)s")
    add("--tls-client-name", default="agentweaver-worker", metavar="NAME", help="the one caller; default: %(default)s")
    add("--scratch-root", type=Path, metavar="DIR", help=f"default: {SCRATCH_VOLUME}, or else a temporary folder")
    limits = CommandLimits()
    for flag, kind, default, meaning in (
        ("turn-seconds", seconds, HostSettings.turn_seconds, "the longest turn"),
        ("idle-seconds", seconds, HostSettings.idle_seconds, "the model's longest silence"),
        ("heartbeat-seconds", seconds, HostSettings.heartbeat_seconds, "the pause between a quiet stream's heartbeats"),
        ("command-memory-mib", limit, limits.memory_mib, "the most memory for one process of a command"),
        ("command-processes", limit, limits.processes, "the most processes and threads of a command"),
        ("command-file-mib", limit, limits.file_mib, "the largest file that a command may write"),
    ):
        add(f"--{flag}", type=kind, default=_setting(flag) or default, metavar="N", help=f"{meaning}: %(default)s")
    add("--copilot-runtime", default=_setting("copilot-runtime"), metavar="PATH", help="default: copilot on PATH")
    add("--copilot-model", default=_setting("copilot-model"), metavar="ID", help="for Copilot turns that name none")
    add("--pool-socket", type=int, help=argparse.SUPPRESS)


def _setting(flag: str) -> str | None:
    return os.environ.get("WARMGATE_POD_" + flag.upper().replace("-", "_"))


def seconds(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be a number above 0")
    return float(text)


def limit(text: str) -> int:
    if int(text) not in LIMIT_RANGE:
        raise argparse.ArgumentTypeError(f"must be from {LIMIT_RANGE[0]} to {LIMIT_RANGE[-1]}")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("agenthost").setLevel(logging.INFO)
    settings = HostSettings(
        scratch_root=(arguments.scratch_root or SCRATCH_VOLUME).absolute(),
        alone=arguments.insecure_http,
        turn_seconds=arguments.turn_seconds,
        idle_seconds=arguments.idle_seconds,
        heartbeat_seconds=arguments.heartbeat_seconds,
        command_limits=CommandLimits(
            arguments.command_memory_mib, arguments.command_processes, arguments.command_file_mib
        ),
        copilot_runtime=arguments.copilot_runtime,
        copilot_model=arguments.copilot_model,
    )
    if arguments.pool_socket is not None:
        ForkServer(socket.socket(fileno=arguments.pool_socket), settings).run()
        os._exit(0)  # unloading the model libraries takes a second, and the console is waiting
    tls = None if arguments.insecure_http else _load_tls(arguments)
    listener = _listen(arguments.bind or ("0.0.0.0" if tls else "127.0.0.1"), arguments.port)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the temporary folder is removed
    with tempfile.TemporaryDirectory(prefix="warmgate-pod-") as temporary:
        if not arguments.scratch_root and not SCRATCH_VOLUME.is_dir():
            settings = replace(settings, scratch_root=Path(temporary))
        serve(listener, settings, tls=tls, on_listening=lambda: _announce(listener, secure=tls is not None))
    return 0


def _load_tls(arguments: argparse.Namespace) -> MutualTls:
    certificate, key, ca = arguments.tls_cert, arguments.tls_key, arguments.tls_ca
    advice = "Mount the files, name them with --tls-cert, --tls-key and --tls-ca, or test with --insecure-http."
    if missing := [str(path) for path in (certificate, key, ca) if not path.is_file()]:
        _stop(f"Cannot serve mTLS without {', '.join(missing)}. {advice}")
    try:
        return MutualTls.load(certificate=certificate, key=key, ca=ca, client_name=arguments.tls_client_name)
    except OSError:
        _stop(f"Cannot serve mTLS: {certificate}, {key} and {ca} must be a PEM certificate, its key and a CA.")


def _listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, OverflowError) as error:
        _stop(f"Cannot listen on {address} port {port}: {error}. Choose another with --bind or --port.")


def _announce(listener: socket.socket, *, secure: bool) -> None:
    address, port = listener.getsockname()[:2]
    host = f"[{address}]" if ":" in address else address
    print(f"In standby on {'https' if secure else 'http'}://{host}:{port}", flush=True)
    threading.Thread(target=preload, daemon=True).start()


def _stop(problem: str) -> NoReturn:
    sys.exit(f"warmgate-agent: {problem}")
