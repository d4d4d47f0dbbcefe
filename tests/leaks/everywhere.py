"""`pytest -p tests.leaks.everywhere` watches every test for leaks, so each refusal that any test drives is swept."""

from collections import Counter

import pytest

from adminui.reasons import by_subject, catalogue

# Tests that themselves write a secret where the product never would, and why.
DELIBERATE = {"test_names_that_look_alike_stay_apart_and_are_listed_as_given": "each value is its own name"}

leaks, reasons, totals = [], set(), Counter()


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


def pytest_sessionfinish(session):
    if leaks:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("leak sweep")
    lines = [f"Searched: {dict(totals)}", f"Reasons driven: {len(reasons)} of {len(catalogue())}. Not driven:"]
    for subject, defined in by_subject().items():
        missed = [reason.code for reason in defined if reason.code not in reasons]
        lines.append(f"  {subject}, {len(missed)} of {len(defined)}: {' '.join(missed)}")
    for line in (*lines, *leaks, f"Leaks: {len(leaks)}"):
        terminalreporter.line(line)
