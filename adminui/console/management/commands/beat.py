from contextlib import ExitStack
from socket import socket

from adminui.console import process
from adminui.console.replica import ReplicaCommand


class Command(ReplicaCommand):
    help = "Tell the workers when periodic work is due. Run one; a second only doubles the sweeps."

    def start(self, running: ExitStack, listener: socket) -> None:
        process.start_beat()
        process.answer_probes(listener)
