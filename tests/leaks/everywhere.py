"""`pytest -p tests.leaks.everywhere` watches every test for leaks, so each refusal that any test drives is swept.

Given no tests to run, it chooses them itself, and also fails unless they drive every reason.
"""

from collections import Counter

import pytest

from adminui.reasons import catalogue

# Their console is another process, which the watch cannot see. A pod's refusals do pass through this one.
ELSEWHERE = (
    "end_to_end",
    "package",
    "cluster/test_moving.py",
    "cluster/test_production.py",
    "faults/test_faults.py",
    "pages/test_every_page.py",
)
UNWATCHED = {
    "test_names_that_look_alike_stay_apart_and_are_listed_as_given": "each secret is its own name",
    "test_a_json_log_line_carries_the_request_id_of_its_reply": "it replaces the log's handlers",
}
# Reasons that no watched test can drive, and why.
CANNOT_BE_DRIVEN = {}

leaks, reasons, totals = [], set(), Counter()


def is_whole(config):
    chosen = config.args_source is pytest.Config.ArgsSource.ARGS or config.option.keyword or config.option.markexpr
    return not (chosen or config.option.collectonly)


def pytest_ignore_collect(collection_path, config):
    tests = config.rootpath / "tests"
    return {tests / "cluster": False, **{tests / path: True for path in ELSEWHERE}}.get(collection_path)


def pytest_configure(config):
    if config.getoption("numprocesses", None):
        raise pytest.UsageError("The watch sees only its own process. Leave out -n.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    from tests.leaks.watch import Watch  # it needs Django, which is set up after plugins are loaded

    if item.originalname in UNWATCHED:
        return (yield)
    with pytest.MonkeyPatch.context() as patch:
        watch = Watch(patch)
        try:
            result = yield
        finally:
            watch.stop()
    reasons.update(watch.reasons)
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
    return leaks + (gaps(reasons) if is_whole(config) else [])


def pytest_sessionfinish(session):
    if faults(session.config):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("leak sweep")
    summary = f"Searched: {dict(totals)}\nReasons driven: {len(reasons)} of {len(catalogue())}. Leaks: {len(leaks)}"
    for line in (*faults(config), summary):
        terminalreporter.line(line)
