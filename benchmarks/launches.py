"""Provisioning, launches and turns on one running console."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from statistics import median

from benchmarks import cluster as rig
from benchmarks import crowd, probe, sites
from benchmarks.cluster import Cluster
from benchmarks.console import Console
from benchmarks.figures import Figure, Sizes, in_turns, timed
from benchmarks.scripts import Launch
from tests.waiting import until

BATCH = 50
BURST = 100


@contextmanager
def _console(engine: str, **settings: str) -> Iterator[tuple[Console, Cluster]]:
    with ExitStack() as running:
        site, cluster = running.enter_context(sites.empty(engine)), running.enter_context(rig.started())
        console = Console(site, running, WARMGATE_MAX_LIVE_RUNS="120", **cluster.settings, **settings)
        console.connect()
        yield console, cluster


@contextmanager
def _ready(engine: str, **settings: str) -> Iterator[tuple[Console, Cluster]]:
    with _console(engine, **settings) as (console, cluster):
        console.provision(["agent-0", "agent-1"])
        console.add_provider()
        yield console, cluster


def provisioning(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with _console(engine) as (console, _), probe.started(console.site) as ask:
        console.turnkey.requests.clear()
        console.provision([f"agent-{number}" for number in range(BATCH)])
        made = console.turnkey.requests.total()
        yield Figure(f"Provisioning {BATCH} agents beside tk's route", made, 7 * BATCH + 2, "requests", at_most=0.5)
        [few] = in_turns(lambda: ask("inside.drift_check"), rounds=7)
        console.provision([f"agent-{number}" for number in range(BATCH, 95)])
        [many] = in_turns(lambda: ask("inside.drift_check"), rounds=7)
        yield Figure(f"Drift check at 95 agents beside {BATCH}", many, few)


def launching(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with _ready(engine, WARMGATE_LOCAL_POOL="true") as (console, cluster):
        until(lambda: _warm(console) == 2, timeout=120)
        yield from _one_at_a_time(console, cluster)
        yield from _burst(console, cluster, sizes.repeats)
        yield from _long_turn(console, cluster, sizes.deltas)


def _warm(console: Console) -> int:
    return sum(pod["pool"] == "local" and pod["state"] == "warm" for pod in console.get("pods"))


def _one_at_a_time(console: Console, cluster: Cluster) -> Iterator[Figure]:
    def ours() -> float:
        pressed, run = time.monotonic(), console.launch()
        took = cluster.came(f"turn/{run}") - pressed
        console.release([console.wait(f"runs/{run}", "ready")["id"]])
        return took

    def scripted(way: Callable[[Launch], None]) -> float:
        pressed, launch = time.monotonic(), Launch(cluster)
        way(launch)
        launch.release()
        return cluster.came(f"turn/{launch.run_id}") - pressed

    def on_a_real_host() -> float:
        until(lambda: _warm(console), timeout=60)
        pressed, run = time.time(), console.wait(f"runs/{console.launch('Hello', pool='local')}", "ready")
        console.release([run["id"]])
        return datetime.fromisoformat(run["turns"][0]["sent_at"]).timestamp() - pressed

    mine, bare = in_turns(ours, lambda: scripted(Launch.bare), rounds=21, warm_up=3)
    [upstream] = in_turns(lambda: scripted(Launch.upstream), rounds=1, warm_up=0)
    yield Figure("Launch beside upstream's waits", mine, upstream, at_most=0.1)
    yield Figure("Launch beside a bare script", mine, bare, at_most=2)
    yield Figure("Launch on a real local host beside one on the rig", in_turns(on_a_real_host, rounds=3)[0], mine)


def _burst(console: Console, cluster: Cluster, repeats: int) -> Iterator[Figure]:
    def until_all_are_sent(launch: Callable[[int], str]) -> tuple[float, list[str]]:
        with ThreadPoolExecutor(BURST) as threads:
            pressed, runs = time.monotonic(), list(threads.map(launch, range(BURST)))
        return max(cluster.came(f"turn/{run}") for run in runs) - pressed, runs

    def ours() -> float:
        took, runs = until_all_are_sent(lambda _: console.launch())
        console.release(runs)
        return took

    def bare() -> float:
        launches = [Launch(cluster) for _ in range(BURST)]

        def launch(number: int) -> str:
            launches[number].bare()
            return launches[number].run_id

        took, _ = until_all_are_sent(launch)
        for each in launches:
            each.release()
        return took

    mine, theirs = in_turns(ours, bare, rounds=repeats, warm_up=0)
    yield Figure(f"Burst of {BURST} launches beside a bare script", mine, theirs, at_most=2)


def _long_turn(console: Console, cluster: Cluster, deltas: int) -> Iterator[Figure]:
    run, launch = console.launch(str(deltas)), Launch(cluster)
    cluster.came(f"turn/{run}")
    until(lambda: time.sleep(0.2) or console.get("runs?state=ready")["items"], timeout=240)  # type: ignore[func-returns-value]
    turn = console.get(f"runs/{run}")["turns"][0]
    assert len(turn["answer"].split()) == deltas
    took = datetime.fromisoformat(turn["ended_at"]) - datetime.fromisoformat(turn["sent_at"])
    bare = timed(lambda: launch.bare(str(deltas)))
    yield Figure(f"Turn of {deltas:,} deltas beside reading them alone", took.total_seconds(), bare, "s")
    short = console.wait(f"runs/{console.launch()}", "ready")["id"]
    with probe.started(console.site) as ask:
        long_page, short_page = in_turns(
            lambda: ask("inside.get", f"/runs/{run}/")["seconds"],
            lambda: ask("inside.get", f"/runs/{short}/")["seconds"],
            rounds=5,
        )
    yield Figure("Its page beside that of a one-word turn", long_page, short_page)


def load(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with _ready(engine) as (console, cluster), probe.started(console.site) as ask:
        agent = console.get("agents?name=agent-1")["items"][0]["id"]

        def until_removal_starts(press: Callable[[str], object]) -> float:
            run = console.launch(agent="agent-1")
            cluster.came(f"turn/{run}")
            console.wait(f"runs/{run}", "ready")
            pressed = time.monotonic()
            press(run)
            return cluster.came(f"delete/run-{run}") - pressed

        def release() -> float:
            return until_removal_starts(lambda run: console.post(f"runs/{run}/release"))

        def lock() -> float:
            took = until_removal_starts(lambda run: console.post(f"agents/{agent}/lock"))
            console.post(f"agents/{agent}/unlock")
            console.wait(f"agents/{agent}", "accepted")
            return took

        def delays() -> list[float]:
            return in_turns(release, lock, rounds=3 * sizes.repeats)

        idle = delays()
        runs = [console.launch("slowly") for _ in range(100)]
        for run in runs:
            cluster.came(f"turn/{run}")
        pages = [*(f"/runs/{run}/" for run in runs), *["/", "/runs/", "/audit/", "/agents/"] * 25]
        with crowd.polling(console.url, ask("inside.credentials")["Cookie"], pages) as gaps:
            loaded = delays()
        assert len(console.get("runs?state=running&limit=200")["items"]) == len(runs)
        for work, busy, quiet in zip(("Release", "Lock"), loaded, idle, strict=True):
            yield Figure(f"{work} under 100 turns and 200 pages beside idle", busy, quiet, at_most=3)
        yield Figure("A live run's page then: time between updates beside its poll interval", 1000 * median(gaps), 250)


def memory(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with _ready(engine) as (console, cluster):
        readings = []
        for _ in range(10):
            for _ in range(sizes.launches // 100):
                runs = [console.launch() for _ in range(10)]
                console.release([console.wait(f"runs/{run}", "ready")["id"] for run in runs])
            readings.append(console.megabytes())
        yield Figure(f"Memory after {sizes.launches:,} launches beside a tenth", readings[-1], readings[0], "MB")
        with probe.started(console.site, **cluster.settings) as ask:
            rounds = []
            console.stop()
            for more in (sizes.claims // 10, sizes.claims - sizes.claims // 10):
                launches = [Launch(cluster) for _ in range(more)]
                for launch in launches:
                    launch.claim(labels={})
                rounds.append(ask("inside.reaper_round", [launch.run_id for launch in launches]))
        yield Figure(f"Reaper's round with {sizes.claims:,} claims beside a tenth", 1000 * rounds[1], 1000 * rounds[0])
