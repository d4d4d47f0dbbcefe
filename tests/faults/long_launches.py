"""Many launches at once under random faults, while people cancel and release them and pods die."""

import os
import random
import signal
from contextlib import suppress

import pytest
from django.db import connection

from adminui.reasons import Refused
from adminui.runs import reaper, release, turns
from adminui.runs.models import Run
from tests.faults.plans import AtRandom
from tests.faults.scenarios.registry import unique
from tests.faults.scenarios.runs import NEVER_SENT, launch
from tests.fixtures.capabilities import grant

pytestmark = pytest.mark.timeout(7200)

LAUNCHES = int(os.environ.get("FAULTS_LAUNCHES", 500))
"""`make faults` runs this many on each database."""
SEED = os.environ.get("FAULTS_SEED", "1")
AT_ONCE = 20


class WithPeople(AtRandom):
    """Acts while a worker stands at a point, and the others are running."""

    def __init__(self, world, judge):
        super().__init__(SEED, chance=0.02)
        self._world, self._judge, self._dice = world, judge, random.Random(SEED)

    def choose(self, point, row):
        if point.may_pause and self._dice.random() < 0.004 and (live := list(Run.objects.filter(ended_at=None))):
            act = self._dice.choice([self.release, self.cancel, self.follow_up, self.kill_pod])
            with suppress(Refused):
                act(self._dice.choice(live))
                self._judge.totals[f"at a random moment: {act.__name__}"] += 1
        return super().choose(point, row)

    def release(self, run):
        release.end(run)

    def cancel(self, run):
        turns.cancel(run)

    def follow_up(self, run):
        turns.follow_up(run, prompt=unique("prompt"))

    def kill_pod(self, run):
        for pod in self._world.pool.survey():
            if pod.run_id == run.pk and pod.state == pod.State.CLAIMED:
                self._judge.excused.add(str(run.pk))
                os.kill(pod.pid, signal.SIGKILL)


def deadlocks():
    """A worker outlives one, as it does any failed commit, so only the database can tell."""
    if connection.vendor != "postgresql":
        return 0
    with connection.cursor() as cursor:
        cursor.execute("SELECT sum(deadlocks) FROM pg_stat_database")
        return cursor.fetchone()[0]


def test_launches_under_random_faults_break_no_promise(world, judge, agent, repository):
    grant(repository, agent.tags.get())
    judge, violations = judge(), []
    world.plan, world.threads = WithPeople(world, judge), 4
    for done in range(0, LAUNCHES, AT_ONCE):
        count = min(AT_ONCE, LAUNCHES - done)
        runs = [launch(agent, repository=repository.name * (number % 5 == 0)) for number in range(count)]
        world.settle()
        world.beat(reaper.watch_pods)
        for run in runs:
            release.end(run)
        violations += judge.verdict(may_end=[reason.code for reason in NEVER_SENT])
        judge.totals["launches"] += count
        judge.totals["launches answered"] += sum(run.turns.get(number=1).state == "completed" for run in runs)
        print(f"{done + count} launches, {len(world.caused)} faults, {len(violations)} violations", flush=True)
    assert (violations, deadlocks()) == ([], 0)
