import inspect
import time
from collections import Counter
from urllib.parse import urlsplit

import pytest

from adminui.demo.standins.receiver import StandInReceiver
from adminui.demo.standins.server import LoopbackServer
from tests.faults.judge import Judge
from tests.faults.processes import Nursery
from tests.faults.world import World


@pytest.fixture(scope="session")
def nursery(tmp_path_factory):
    nursery = Nursery(tmp_path_factory.mktemp("workers"))
    yield nursery
    nursery.close()


@pytest.fixture(scope="session")
def receiver():
    receiver = StandInReceiver()
    with LoopbackServer(receiver.app) as server:
        receiver.url = server.url
        yield receiver


@pytest.fixture
def approver(desk, accepted_agent):
    """A client with the key of a person who votes on exports, which the agents are granted."""
    desk.grant()
    return desk.approver()


@pytest.fixture
def world(nursery, worker, organization, pool, turnkey, github, model, receiver, settings):
    urls = {"turnkey": turnkey.url, "github": github.url, "webhook": receiver.url, "vault": settings.VAULT["url"]}
    world = World(nursery, worker, pool, {urlsplit(url).port: name for name, url in urls.items()})
    yield world
    world.close()


@pytest.fixture
def judge(world, turnkey, github, model, request, record_property):
    """Call it once everything is set up. What it saw is printed at the end of a verbose run."""
    judges, began = [], time.monotonic()

    def make():
        judges.append(Judge(world, turnkey, github, model))
        return judges[-1]

    yield make
    for made in judges:
        made.chain()
        figures = {
            "faults": world.tally(),
            "endings": {f"{kind}: {ending}": count for (kind, ending), count in made.endings.items()},
            "faults in each test": {request.node.name: len(world.caused)},
            "in all": {"faults": len(world.caused), "seconds": round(time.monotonic() - began), **made.totals},
        }
        # Plain dictionaries, as nothing else can be sent from a parallel worker.
        record_property("figures", {title: dict(counts) for title, counts in figures.items()})


@pytest.fixture
def stage(world, judge, request):
    """`stage(scenario)` is a function that plays the scenario once, and returns the violations."""

    def stage(scenario):
        fixtures = {name: request.getfixturevalue(name) for name in inspect.signature(scenario.play).parameters}
        its_judge = judge()

        def play():
            found = [each for _ in scenario.play(**fixtures) for each in its_judge.verdict(may_end=scenario.may_end)]
            its_judge.start()
            return found

        return play

    return stage


def pytest_terminal_summary(terminalreporter):
    sums = {}
    for reports in terminalreporter.stats.values():
        for report in (each for each in reports if getattr(each, "when", "") == "teardown"):
            for title, counts in dict(report.user_properties).get("figures", {}).items():
                sums.setdefault(title, Counter()).update(counts)
    for title, counts in sums.items() if terminalreporter.verbosity > 0 else ():
        terminalreporter.section(title)
        for name, count in sorted(counts.items()):
            terminalreporter.line(f"{count:7,}  {name}")
