"""Lists beside stock admin, polls beside an empty view, and every route and export beside itself at a tenth."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import geometric_mean

from benchmarks import probe, sites
from benchmarks.figures import Figure, Sizes, in_turns
from benchmarks.probe import Probe


def _timer(ask: Probe, address: str, status: int = 200, **headers: str) -> Callable[[], float]:
    def seconds() -> float:
        reply = ask("inside.get", address, headers)
        assert reply["status"] == status, (address, reply)
        return float(reply["seconds"])

    return seconds


def _summed_up(subject: str, each: list[Figure], mean_at_most: float | None = None) -> Iterator[Figure]:
    yield from each
    worst = max(each, key=lambda figure: figure.ratio)
    means = (geometric_mean(getattr(figure, side) for figure in each) for side in ("ours", "baseline"))
    yield Figure(f"{subject}: geometric mean", next(means), next(means), at_most=mean_at_most)
    yield replace(worst, work=f"{subject}: the worst of {len(each)}", detail=False)


def lists(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with (
        sites.seeded(engine, sizes.runs, sizes.cache) as site,
        probe.started(site) as ours,
        probe.started(site, probe.STOCK) as stock,
    ):
        for side in (ours, stock):  # signing in adds events, which would move the deep page
            side("inside.credentials")
        each = [_list(name, ours, stock, *pair) for name, pair in ours("addresses.lists").items()]
        yield from _summed_up("Lists beside stock admin", each, 1 / 6)
        polls = [_poll(name, ours, stock, address) for name, address in ours("addresses.live_pages").items()]
        yield from _summed_up("Polls beside an empty view", polls)


def _list(name: str, ours: Probe, stock: Probe, address: str, stock_address: str) -> Figure:
    shown, stock_shown = ours("inside.get", address), stock("inside.get", stock_address)
    assert stock_shown["rows"], name
    assert shown["rows"] == stock_shown["rows"] or name == "runs: search", name
    rounds = 3 if stock_shown["seconds"] > 0.3 else 9
    steps = [_timer(stock, stock_address)]
    if name == "runs: search":  # both sides end on the run's own page
        steps.append(_timer(stock, stock("addresses.stock_page_of_the_run_found")))
    mine, theirs = in_turns(_timer(ours, address), lambda: sum(step() for step in steps), rounds=rounds)
    return Figure(f"List of {name}", mine, theirs, at_most=1 / 3, detail=True)


def _poll(name: str, ours: Probe, stock: Probe, address: str) -> Figure:
    version = {"X-Seen": "", "HX-Request": "true"}

    def unchanged() -> float:
        while (reply := ours("inside.get", address, version))["status"] != 204:  # some versions move with the clock
            version["X-Seen"] = reply["seen"]
            assert reply["seen"], (address, reply)
        return float(reply["seconds"])

    mine, theirs = in_turns(unchanged, _timer(stock, "/empty/", 204), rounds=100, warm_up=5)
    return Figure(f"Poll of the {name} page", mine, theirs, at_most=2, detail=True)


def growth(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with (
        sites.seeded(engine, sizes.runs, sizes.cache) as large_site,
        sites.seeded(engine, sizes.runs // 10, sizes.cache) as small_site,
        probe.started(large_site) as large,
        probe.started(small_site) as small,
    ):
        here, there = _answering(large), _answering(small)
        each = []
        for name in here:
            timers = _timer(large, here[name]), _timer(small, there[name])
            mine, theirs = in_turns(*timers, rounds=5, warm_up=0)
            figure = Figure(f"Growth of {name}", mine, theirs, at_most=1.2, detail=True)
            if figure.ratio > 1.1:  # a longer look tells noise from growth, and stands whatever it shows
                mine, theirs = in_turns(*timers, rounds=3 if mine > 100 else 31)
                figure = replace(figure, ours=mine, baseline=theirs)
            each.append(figure)
        yield from _summed_up("Pages and routes beside a tenth of the runs", each)
        queries = [
            sum(ask("inside.get", address)["queries"] for address in found.values())
            for ask, found in ((large, here), (small, there))
        ]
        yield Figure("Their queries, in all", queries[0], queries[1], "queries", at_most=1)


def _answering(ask: Probe) -> dict[str, str]:
    ask("addresses.live_pages")  # which gives both histories one live run
    found = {name: pair[0] for name, pair in ask("addresses.lists").items()}
    for shape, addresses in ask("addresses.routes").items():
        if address := next((each for each in addresses if ask("inside.get", each)["status"] == 200), None):
            found[shape] = address
    return found


def exports(engine: str, sizes: Sizes) -> Iterator[Figure]:
    with sites.seeded(engine, sizes.runs, sizes.cache) as site:
        for work in ("export", "verify"):
            with probe.started(site) as ask:
                ask(f"inside.{work}", 2000)
                few, many = (ask(f"inside.{work}", count) for count in (sizes.events // 10, sizes.events))
            name = f"{work.capitalize()} of {sizes.events:,} events beside a tenth"
            each = (1e6 * cost["seconds"] / count for cost, count in ((many, sizes.events), (few, sizes.events / 10)))
            yield Figure(f"{name}: time for each", next(each), next(each), "µs", at_most=1.2)
            yield Figure(f"{name}: peak memory", many["memory"] / 1024, few["memory"] / 1024, "MB", at_most=1.2)
