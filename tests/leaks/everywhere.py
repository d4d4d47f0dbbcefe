"""`pytest -p tests.leaks.everywhere` watches every test for leaks, so each refusal that any test drives is swept."""

from collections import Counter

import pytest

from adminui.reasons import catalogue

# Tests that themselves write a secret where the product never would, and why.
DELIBERATE = {"test_names_that_look_alike_stay_apart_and_are_listed_as_given": "each value is its own name"}
# Reasons that no watched test can drive, and why.
CANNOT_BE_DRIVEN = {}

leaks, reasons, totals = [], set(), Counter()


def pytest_addoption(parser):
    parser.addoption("--every-reason", action="store_true", help="fail unless the watched tests drive every reason")


def pytest_configure(config):
    if config.getoption("numprocesses", None):
        raise pytest.UsageError("The watch sees only its own process. Leave out -n.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    from tests.leaks.watch import Watch  # it needs Django, which is set up after plugins are loaded

    with pytest.MonkeyPatch.context() as patch:
        watch = Watch(patch)
        try:
            result = yield
        finally:
            watch.stop()
    reasons.update(watch.reasons)
    if item.originalname not in DELIBERATE:
        leaks.extend(f"{item.nodeid}: {leak}" for leak in watch.leaks()[:3])
        totals.update(watch.seen.items, tests=1, secrets=len(watch.secrets), bytes=watch.seen.size)
    return result


def gaps(driven):
    """An excuse that is no longer needed is one too."""
    undriven = catalogue().keys() - driven
    return [
        *(f"No test drove {code}." for code in catalogue() if code in undriven - CANNOT_BE_DRIVEN.keys()),
        *(f"Take {code} out of CANNOT_BE_DRIVEN." for code in CANNOT_BE_DRIVEN if code not in undriven),
    ]


def faults(config):
    return leaks + (gaps(reasons) if config.getoption("every_reason") else [])


def pytest_sessionfinish(session):
    if faults(session.config):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("leak sweep")
    summary = f"Searched: {dict(totals)}\nReasons driven: {len(reasons)} of {len(catalogue())}. Leaks: {len(leaks)}"
    for line in (*faults(config), summary):
        terminalreporter.line(line)
