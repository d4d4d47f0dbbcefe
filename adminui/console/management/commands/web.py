from contextlib import ExitStack
from socket import socket

from adminui.console import process
from adminui.console.replica import ReplicaCommand


class Command(ReplicaCommand):
    help = "Serve the pages, the API and pods' callbacks. Run any number of these."
    default_port = 8000

    def start(self, running: ExitStack, listener: socket) -> None:
        running.callback(process.start_web(listener))
