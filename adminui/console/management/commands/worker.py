from contextlib import ExitStack
from socket import socket

from adminui.console import checks, process
from adminui.console.replica import ReplicaCommand
from adminui.operations import workers


class Command(ReplicaCommand):
    help = "Carry out provisioning, launches, turns and clean-up. Run any number of these."

    def start(self, running: ExitStack, listener: socket) -> None:
        checks.require(checks.PODS)
        process.start_workers()
        running.callback(workers.leave)
        process.answer_probes(listener)
