"""`warmgate web`, `worker` and `beat` as real processes, each with an empty data folder of its own."""

import itertools
import re
import subprocess

from tests.fixtures.process import BIN
from tests.waiting import until


class Replica:
    def __init__(self, home, environment, *arguments):
        self.log = home.with_suffix(".log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BIN / "warmgate", *arguments], env={**environment, "WARMGATE_HOME": str(home)}, stdout=log, stderr=log
            )

    @property
    def output(self):
        return self.log.read_text()

    @property
    def alive(self):
        return self.process.poll() is None

    def ready(self):
        until(lambda: "Ready on port" in self.output or not self.alive, timeout=120)
        assert self.alive, self.output
        self.url = f"http://127.0.0.1:{re.search(r'Ready on port ([0-9]+)', self.output)[1]}"
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Replicas:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment
        self.started = []
        self._numbers = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for replica in self.started:
            replica.kill()

    def start(self, command, *arguments, **environment):
        home = self.folder / f"{command}-{next(self._numbers)}"
        self.started.append(Replica(home, self.environment | environment, command, *arguments))
        return self.started[-1]

    def run(self, *arguments, **environment):
        environment = {**self.environment, "WARMGATE_HOME": str(self.folder / "terminal"), **environment}
        return subprocess.run([BIN / "warmgate", *arguments], env=environment, capture_output=True, text=True)
