import argparse
import os
import platform
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import launches, pages, sites, starts
from benchmarks.figures import Figure, Sizes
from tests import on_postgres

Part = Callable[[str, Sizes], Iterator[Figure]]
_PAGES: list[Part] = [pages.lists, pages.growth, pages.exports]
_RUNNING: list[Part] = [launches.provisioning, launches.launching, launches.load, launches.memory, starts.starts]
PARTS = {part.__name__: part for part in _PAGES + _RUNNING}
_WITHOUT_TARGET = {"memory", "starts"}
ENGINES = {engine.lower(): engine for engine in (sites.SQLITE, sites.POSTGRESQL)}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure Warmgate beside its baselines.")
    parser.add_argument("--full", action="store_true", help="a million runs and events, and 1,000 launches")
    parser.add_argument("--only", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--database", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--runs", type=int, help="the size of the larger history")
    parser.add_argument("--details", action="store_true", help="print every page's figure, and not only the misses")
    cache = Path(tempfile.gettempdir(), f"warmgate-bench-cache-{os.getuid()}")
    parser.add_argument("--cache", type=Path, default=cache, help=f"keeps seeded databases (default {cache})")
    return parser.parse_args()


def _table(results: dict[str, dict[str, Figure]], engines: list[str]) -> str:
    rows = [["Work", "Target", *engines], ["---"] * (2 + len(engines))]
    for work, by_engine in results.items():
        rows.append([work, next(iter(by_engine.values())).target, *(str(by_engine.get(each, "")) for each in engines)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it started is stopped
    options = _options()
    runs = options.runs or (1_000_000 if options.full else 30_000)
    amounts = (1000, 100_000, 5000, 3) if options.full else (100, 20_000, 1000, 1)
    sizes = Sizes(runs, runs, *amounts, options.cache.resolve())
    engines = [ENGINES[name] for name in options.database]
    if sites.POSTGRESQL in engines and not on_postgres.programs():
        print("PostgreSQL is left out: install its server (Debian: postgresql) to measure it.", file=sys.stderr)
        engines.remove(sites.POSTGRESQL)
    results: dict[str, dict[str, Figure]] = {}
    for part in options.only or [name for name in PARTS if options.full or name not in _WITHOUT_TARGET]:
        for engine in engines:
            print(f"{time.strftime('%X')} {part} on {engine}, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
            for figure in PARTS[part](engine, sizes):
                if options.details or figure.missed or not figure.detail:
                    print(f"  {figure.work}: {figure}", file=sys.stderr)
                if not figure.detail:
                    results.setdefault(figure.work, {})[engine] = figure
    print(f"\n{runs:,} runs, {os.cpu_count()} cores, Python {platform.python_version()}\n\n{_table(results, engines)}")
    if not options.full:
        print("\nThe targets are set for a million runs: `make bench-full` has those sizes, and every part.")


main()
