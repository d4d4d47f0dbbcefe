"""What `web`, `worker` and `beat` share."""

from argparse import ArgumentParser
from contextlib import ExitStack
from socket import socket
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from adminui.console import process, webserver
from adminui.web.commands import WarmgateCommand


class ReplicaCommand(WarmgateCommand):
    default_port = 0
    """Workers and the beat listen only to answer probes."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, default=self.default_port, help="default %(default)s; 0 picks a free one"
        )
        parser.add_argument("--bind", default="127.0.0.1", metavar="ADDR", help="default 127.0.0.1")

    def handle(self, *, bind: str, port: int, **options: Any) -> None:
        if settings.DEMO:
            raise CommandError(f"{settings.HOME} holds the demo. Point WARMGATE_HOME at another folder.")
        with process.until_interrupted() as running:
            process.join_replicas(running)
            listener = webserver.listen(bind, port)
            self.start(running, listener)
            self.stdout.write(f"Ready on port {listener.getsockname()[1]}.")
            self.stdout.flush()

    def start(self, running: ExitStack, listener: socket) -> None:
        raise NotImplementedError
