"""The harness is the broker and the beat. It hands messages to worker processes, and hurts them as its plan says."""

import random
import time
from collections import Counter, deque
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import wait

from django.conf import settings
from django.db import connection
from django.utils.timezone import now

from adminui.operations import duties, engine
from adminui.operations.kinds import KINDS
from adminui.operations.models import Duty, Operation
from adminui.reasons import Refused
from agenthost.models import check_provider
from tests.faults.plans import NoFaults
from tests.faults.points import PAUSES, Fault, Moment, Point
from tests.faults.processes import WorkerProcess

MOST_SKIPS = 150
QUIET_SECONDS = 0.3
_PASSED_ON = ("ORIGIN", "SECRET_STORE", "VAULT", "SHARED_WORKSPACE_ROOTS", "MAX_LIVE_RUNS")


@dataclass
class Sleeper:
    process: WorkerProcess
    fault: Fault
    sending: tuple | None
    reports_left: int
    """Of other workers, from when its lease lapses until it wakes in an overlap."""
    lapsed: bool = False


class World:
    def __init__(self, nursery, broker, pool, services):
        self._nursery, self._broker, self._services = nursery, broker, services
        self.pool = pool
        self.plan, self.sabotage, self.threads = NoFaults(), "", 2
        self.actors = []
        """Called whenever the workers have nothing to do: hosts, people and outside services."""
        self.caused, self.reached = [], set()
        """Each fault with its point and row, and each step that a worker began."""
        self.sent, self.pods = [], {}
        """The changing requests that left a worker, with the pod that each went to; and the pod at each address."""
        self._messages, self._idle, self._busy, self._sleepers = deque(), [], [], []
        self._random = random.Random(0)

    def close(self):
        for process in [*self._idle, *self._busy, *(sleeper.process for sleeper in self._sleepers)]:
            process.kill()

    @contextmanager
    def unhurt(self):
        plan, self.plan = self.plan, NoFaults()
        yield
        self.plan = plan

    def run(self, until):
        """Work until the condition holds, skipping every wait and lease."""
        skips, deadline = 0, time.monotonic() + 300
        while not until():
            if self._work():
                continue
            assert skips < MOST_SKIPS, f"Stuck: {self._unfinished()}"
            assert time.monotonic() < deadline, f"Hung: {self._unfinished()}"
            if self._busy or not self._wake(lambda each: each.lapsed and each.fault != Fault.SLEEP):
                skips += not self._busy
                for actor in self.actors:
                    actor()
                if not self._take_nudges() and not until():
                    self.skip_ahead()

    def settle(self):
        """Until every operation has ended."""
        self.run(lambda: not self._busy and not Operation.objects.filter(ended_at=None).exists())
        if self._wake(lambda sleeper: sleeper.fault != Fault.SLEEP):
            self.settle()

    def drain(self):
        self.run(lambda: not (self._busy or self._take_nudges()))

    def wake_everyone(self):
        self._wake(lambda sleeper: True)
        self.drain()

    def beat(self, *tasks):
        self._messages.extend((f"{task.__module__}.{task.__name__}",) for task in tasks)
        self.drain()

    def request(self, ask, *given):
        """What a web process does for a person: one function of `asks`. Nobody repeats it after a fault."""
        self._messages.append((ask.__name__, given))
        self.drain()

    def skip_ahead(self):
        in_hand = [process.row for process in self._busy if process.task == engine._RUN]
        Operation.objects.filter(ended_at=None).exclude(pk__in=in_hand).update(due_at=now())
        Duty.objects.filter(state=Duty.State.DUE).update(due_at=now())
        engine.sweep()
        duties.sweep()
        for sleeper in self._sleepers:
            sleeper.lapsed = True

    def tally(self):
        return Counter(
            f"{fault} {point.moment}" if fault == Fault.KILL else str(fault) for fault, point, _ in self.caused
        )

    def _unfinished(self):
        rows = Operation.objects.filter(ended_at=None)
        return [(each.kind, list(each.progress)[-1:], each.state, each.reason_code) for each in rows]

    def _work(self):
        """Serves the workers until one has finished a message or all are quiet. False if there was nothing to do."""
        worked = False
        while True:
            self._take_nudges()
            while self._messages and len(self._busy) < self.threads:
                self._offer(self._messages.popleft())
                worked = True
            if not (self._busy and (ready := wait(self._busy, QUIET_SECONDS))):
                return worked
            worked = True
            for process in ready:
                what, *parts = process.channel.recv()
                getattr(self, f"_on_{what}")(process, *parts)
                if what == "idle":
                    return True

    def _take_nudges(self):
        while not self._broker.messages.empty() or (not self._busy and self._flush()):
            self._messages.append(self._broker.messages.get())
        return bool(self._messages)

    def _flush(self):
        if message := self._broker._next():
            self._broker.messages.put(message)
        return message

    def _offer(self, message):
        operation = message[0] == engine._RUN and Operation.objects.filter(pk=message[1]).first()
        step = operation and KINDS[operation.kind].next_step(operation)
        fault = step and self._choose(Point(operation.kind, step.name, Moment.MESSAGE), message[1])
        if fault != Fault.LOSE_MESSAGE:
            self._deliver(message)
        if fault == Fault.TWICE:
            self._messages.append(message)

    def _deliver(self, message):
        process = self._idle.pop() if self._idle else self._spawn()
        process.task = message[0]
        process.row = message[-1] if isinstance(message[-1], str) else message[0]
        process.channel.send(message)
        self._busy.append(process)

    def _spawn(self):
        return self._nursery.spawn(
            database={name: connection.settings_dict[name] for name in ("NAME", "OPTIONS")},
            settings={name: getattr(settings, name) for name in _PASSED_ON},
            services=self._services,
            sabotage=self.sabotage,
        )

    def _choose(self, point, row):
        if fault := self.plan.choose(point, row):
            self.caused.append((fault, point, row))
        return fault

    def _wake(self, chosen):
        woken = [sleeper for sleeper in self._sleepers if chosen(sleeper)]
        for sleeper in woken:
            self._sleepers.remove(sleeper)
            self._busy.append(sleeper.process)
            sleeper.process.resume()
            self._on_sending(sleeper.process, sleeper.sending)
        return woken

    # What a worker reports

    def _on_idle(self, process):
        self._busy.remove(process)
        self._idle.append(process)

    def _on_nudge(self, process, name, row):
        self._messages.append((name, row))
        process.channel.send(None)

    def _on_sending(self, process, sending, verdict=None):
        if sending:
            url, body = sending
            self.sent.append((url, body, self.pods.get(url.split("/")[2])))
        process.channel.send(verdict)

    def _on_remote(self, process, name, given, named):
        owner, _, method = name.partition(".")
        try:
            result = (getattr(self.pool, method) if owner == "pool" else check_provider)(*given, **named)
        except Refused as refusal:
            process.channel.send((None, refusal.reason.code, refusal.detail))
            return
        if method == "connect":
            self.pods[result.url.split("/")[2]] = given[1]
        process.channel.send((result, "", ""))

    def _on_point(self, process, point, sending):
        if point.moment == Moment.START:
            self.reached.add((point.kind, point.step))
        for sleeper in self._sleepers:
            sleeper.reports_left -= sleeper.lapsed and sleeper.process.row == process.row
        self._wake(lambda sleeper: sleeper.fault == Fault.OVERLAP and sleeper.reports_left <= 0)
        fault = self._choose(point, process.row)
        if fault == Fault.KILL:
            self._busy.remove(process)
            process.kill()
        elif fault in PAUSES:
            self._busy.remove(process)
            process.pause()
            self._sleepers.append(Sleeper(process, fault, sending, self._random.randint(3, 20)))
        else:
            if fault == Fault.TWICE:
                self._deliver((engine._RUN, process.row))
            self._on_sending(process, fault != Fault.UNREACHABLE and sending, fault)
