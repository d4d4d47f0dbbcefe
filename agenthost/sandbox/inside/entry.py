"""Runs a command, and does for the pod what can only be done from inside the sandbox's network.

Arguments: the descriptor of a socket to the pod, `online` or `offline`, and the command.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_LISTENING = "0A"


def main(descriptor: str, network: str, command: str) -> int:
    channel = socket.socket(fileno=int(descriptor))
    proxy_port = _hand_over_listener(channel) if network == "online" else 0
    threading.Thread(target=_answer_probes, args=(channel, proxy_port), daemon=True).start()
    return subprocess.call(["/bin/sh", "-c", command])


def _hand_over_listener(channel: socket.socket) -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(channel, [b"+"], [listener.fileno()])
        port: int = listener.getsockname()[1]
    for name in ("http_proxy", "https_proxy"):
        os.environ[name] = os.environ[name.upper()] = f"http://127.0.0.1:{port}"
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "localhost,127.0.0.1,::1"
    return port


def _answer_probes(channel: socket.socket, proxy_port: int) -> None:
    while asked := channel.recv(4096):
        probe = json.loads(asked)
        port = probe["port"] or min(_listening() - {proxy_port}, default=0)
        status = _status(port, probe["path"]) if port else 0
        channel.send(json.dumps({"number": probe["number"], "port": port, "status": status}).encode())


def _listening() -> set[int]:
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING}


def _status(port: int, path: str) -> int:
    connection = http.client.HTTPConnection("localhost", port, timeout=2)
    with suppress(OSError, http.client.HTTPException):
        connection.request("GET", path, headers={"Connection": "close"})
        with connection.getresponse() as reply:
            return reply.status
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
