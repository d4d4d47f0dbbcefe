"""Real servers are taken from the production processes. No lease is skipped, and nothing is restarted by hand."""

import time
from contextlib import ExitStack

import pytest

from adminui.reasons import identity, secrets
from tests.cluster.conftest import _controller, cluster  # noqa: F401
from tests.cluster.test_production import launch, production  # noqa: F401
from tests.faults import outages
from tests.faults.scenarios.registry import unique
from tests.servers import vault
from tests.waiting import until

pytestmark = [pytest.mark.allow_hosts(["127.0.0.0/8"]), pytest.mark.timeout(1800)]

SECONDS_AWAY = 25
"""Longer than a lease."""
REFUSED_BY = {outages.turnkey: identity.FENCE_UNREAD.code, outages.secret_store: secrets.UNAVAILABLE.code}
"""A launch fails closed without these. It waits for the others."""
PATIENCE = 600
"""As long as a launch waits for its pod. A pod's cold start can take minutes on a busy machine."""
AT_REST = ("ready", "released", "refused", "failed")


@pytest.fixture(scope="module")
def console(production):  # noqa: F811
    with ExitStack() as production.later:
        yield production


def seen(console, run):
    return console.call("GET", f"runs/{run['id']}")


def at_rest(console, run):
    """Its state and its reason's code."""
    until(lambda: time.sleep(0.3) or seen(console, run)["state"] in AT_REST, timeout=PATIENCE)
    run = seen(console, run)
    return run["state"], run["reason"] and run["reason"]["code"]


def ready_run(console):
    run = launch(console, unique("prompt"))
    assert at_rest(console, run) == ("ready", None)
    return run


def run_in_mid_turn(console, model):
    run = launch(console, f"{unique('prompt')} [stand-in: hold]")
    assert model.holding.wait(PATIENCE), seen(console, run)
    return run


def assert_recovered(console, model):
    ready_run(console)
    for (run_id,) in console.sql("SELECT id FROM runs_run WHERE ended_at IS NULL"):
        console.call("POST", f"runs/{run_id}/release")

    def left():
        time.sleep(0.5)
        stored = console.vault.root("LIST", f"secret/metadata/{vault.PREFIX}").json()["data"]["keys"]
        return [
            *console.sql("SELECT kind, reason_code FROM operations_operation WHERE ended_at IS NULL"),
            *console.sql("SELECT kind, reason_code FROM operations_duty WHERE closed_at IS NULL"),
            *(each["metadata"]["name"] for kind in ("sandboxclaims", "pods") for each in console.cluster.list(kind)),
            *(name for name in stored if "run" in name),
        ]

    console.cluster.call("PATCH", "sandboxwarmpools/agents", {"spec": {"replicas": 0}})
    until(lambda: not left(), timeout=PATIENCE)
    prompts = [request.prompt for request in model.requests]
    assert len(prompts) == len(set(prompts))
    assert console.sql("SELECT kind FROM operations_operation WHERE reason_code = 'internal_error'") == []
    assert "is intact" in console.terminal("audit", "verify")


@pytest.mark.parametrize(
    "outage", [outages.broker, outages.database, outages.secret_store, outages.turnkey, outages.api_server]
)
def test_an_outage_passes_by_itself(outage, console, model):
    idle, busy = ready_run(console), run_in_mid_turn(console, model)
    alive = [replica for replica in console.replicas.started if replica.alive]

    def ask():
        began = time.monotonic()
        console.call("POST", f"runs/{idle['id']}/release")
        return launch(console, unique("prompt")), time.monotonic() - began

    if outage is outages.database:  # nothing can be asked without it, so it goes in the middle of that work
        new, took = ask()
    with outage(console):
        if outage is not outages.database:
            new, took = ask()
        model.release()
        time.sleep(SECONDS_AWAY)
    back = time.monotonic()
    fates = [at_rest(console, run) for run in (busy, new)]
    console.wait_for(f"runs/{idle['id']}", "released")
    print(
        f"{outage.__name__}: asked in {took:.2f} s, at rest {time.monotonic() - back:.0f} s after its return: {fates}"
    )

    assert_recovered(console, model)
    assert took < 5 or outage is not outages.broker
    assert fates[0] == ("ready", None)
    assert fates[1] == (("refused", REFUSED_BY[outage]) if outage in REFUSED_BY else ("ready", None))
    assert all(replica.alive for replica in alive)


FREEZE = """
import os, signal
from adminui.audit import log, sql
with log.change():
    sql.rows("SELECT pg_advisory_xact_lock(%s)", log._CHAIN_LOCK)
    print("Holding the chain's lock", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


def test_a_process_frozen_inside_a_transaction_holds_up_the_rest_only_briefly(console, model):
    frozen = console.replicas.start("shell", "--no-imports", "--command", FREEZE)
    until(lambda: "Holding" in frozen.output or not frozen.alive, timeout=PATIENCE)
    assert frozen.alive, frozen.output
    began = time.monotonic()
    run = launch(console, unique("prompt"))
    print(f"frozen: a launch was held up for {time.monotonic() - began:.0f} s")
    assert at_rest(console, run) == ("ready", None)
    assert frozen.alive
    assert_recovered(console, model)
    frozen.kill()


def delete_pod(console, run):
    ((name,),) = console.sql("SELECT pod_name FROM runs_run WHERE id = %s", run["id"])
    console.cluster.call("DELETE", f"pods/{name}")


def test_a_run_whose_pod_is_taken_away_fails_with_its_reason(console, model):
    runs = [ready_run(console), run_in_mid_turn(console, model)]
    for run in runs:
        delete_pod(console, run)
    for run in runs:
        assert console.wait_for(f"runs/{run['id']}", "failed")["reason"]
    assert_recovered(console, model)


def test_after_the_whole_console_restarts_only_a_run_whose_pod_is_gone_is_called_lost(console, model):
    idle, lost, busy = ready_run(console), ready_run(console), run_in_mid_turn(console, model)
    for replica in console.replicas.started:
        replica.kill()
    delete_pod(console, lost)
    model.release()

    again = [console.replicas.start("web", f"--port={web.url.rpartition(':')[2]}") for web in console.webs]
    for replica in [*again, console.add_worker(), console.replicas.start("beat")]:
        replica.ready()

    assert console.wait_for(f"runs/{lost['id']}", "failed")["reason"]["code"] == "pod_lost"
    assert [at_rest(console, run) for run in (idle, busy)] == [("ready", None)] * 2
    console.call("POST", f"runs/{idle['id']}/turns", prompt=unique("prompt"))
    assert "1 earlier turn" in console.wait_for(f"runs/{idle['id']}", "ready")["answer"]
    assert_recovered(console, model)
