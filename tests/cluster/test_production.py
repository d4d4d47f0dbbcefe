"""The whole product on its production engines. The tests share one installation, and each leaves it whole."""

import re
import secrets
import signal
import time
from contextlib import ExitStack, closing

import pytest

from adminui.clients import http
from adminui.demo.standins.turnkey.app import TurnkeyStandIn
from adminui.operations.job import LEASE
from tests.cluster.production import Production
from tests.fixtures.identity import AgentCommand
from tests.fixtures.turnkey import TurnkeyOrganization
from tests.servers import vault
from tests.waiting import until

HELD = "Say hello. [stand-in: hold]"


@pytest.fixture(scope="module")
def production(cluster, _controller, model_server, tmp_path_factory):
    with ExitStack() as stack:
        production = Production(stack, tmp_path_factory.mktemp("production"), cluster, _controller.kubelet)
        production.turnkey = stack.enter_context(closing(TurnkeyOrganization()))
        connect(production, requests_per_second=50)
        provision(production)
        provider = {"base_url": model_server.url, "model": model_server.name, "api_key": model_server.key}
        production.call("POST", "providers", name="demo", **provider)
        production.call("POST", "grants", source="demo", tag="agent")
        yield production
        assert [one.log.name for one in production.replicas.started if model_server.key in one.output] == []


def connect(production, *, requests_per_second):
    turnkey = production.turnkey
    key = production.call("POST", "organization/key")["public_key"]
    if len(turnkey.root.root_quorum().user_ids) == 1:
        turnkey.add_root_user("warmgate", key)
    address = {"organization_id": turnkey.organization_id, "base_url": turnkey.url}
    change = production.call("POST", "organization/connect", **address, requests_per_second=requests_per_second)
    production.wait_for(f"organization/changes/{change['id']}", "done")


def provision(production):
    host = AgentCommand(production.folder, ["enroll", production.origin])
    try:
        agent = production.call("POST", "agents", name="builder", public_key=host.key())
        production.wait_for(f"agents/{agent['id']}", "accepted")
        assert host.wait() == 0
    finally:
        host.process.kill()


def launch(production, prompt):
    return production.call("POST", "runs", agent="builder", provider="demo", prompt=prompt)


def assert_answered_once(production, run, model):
    answer = production.wait_for(f"runs/{run['id']}", "ready")["answer"]
    assert (answer.count("This is a scripted answer"), answer.endswith("*Capabilities*.")) == (1, True)
    assert [seen.prompt for seen in model.requests].count(HELD) == 1
    events = "SELECT code FROM audit_event WHERE subject_id = %s AND code ~ 'configured|sent|pinned|replaced'"
    assert len(production.sql(events, run["id"])) == 3, production.sql(events, run["id"])


def release_with_nothing_left(production, run):
    def in_vault():
        return run["id"] in production.vault.root("LIST", f"secret/metadata/{vault.PREFIX}").text

    assert in_vault()
    ((pod,),) = production.sql("SELECT pod_name FROM runs_run WHERE id = %s", run["id"])
    production.call("POST", f"runs/{run['id']}/release")
    production.wait_for(f"runs/{run['id']}", "released")
    assert (production.cluster.list("sandboxclaims"), production.cluster.get(f"pods/{pod}")) == ([], None)
    assert not in_vault()
    assert production.sql("SELECT kind FROM operations_duty WHERE closed_at IS NULL AND subject_kind = 'run'") == []


def test_a_run_outlives_a_worker_killed_mid_launch_and_another_killed_mid_turn(production, cluster, controller, model):
    cluster.call("PATCH", "sandboxwarmpools/agents", {"spec": {"replicas": 1}})
    until(lambda: [pod["state"] for pod in production.call("GET", "pods")] == ["warm"], timeout=60)
    with controller.stopped():
        run = launch(production, HELD)
        until(lambda: cluster.list("sandboxclaims"))
        production.holder(run, "launch").kill()
    # This lease is made to lapse, to save time. The next one lapses by itself.
    production.sql("UPDATE operations_operation SET due_at = now() WHERE subject_id = %s", run["id"])
    survivor = production.add_worker()

    assert model.holding.wait(90), production.call("GET", f"runs/{run['id']}")
    cluster.call("PATCH", "sandboxwarmpools/agents", {"spec": {"replicas": 0}})
    second = production.holder(run, "turn")
    survivor.ready()
    second.kill()
    assert sum(worker.alive for worker in production.workers) == 1
    production.add_worker()  # for the tests that follow
    model.release()

    assert_answered_once(production, run, model)
    pinned = production.sql(
        "SELECT endpoint LIKE 'https://127.1.%%', cold_start FROM runs_run WHERE id = %s", run["id"]
    )
    assert pinned == [(True, False)]
    release_with_nothing_left(production, run)
    assert "is intact" in production.terminal("audit", "verify")


def test_a_rolling_restart_hands_a_turn_over_at_once_and_outages_pass_by_themselves(production, controller, model):
    production.broker.close()
    run = launch(production, HELD)
    assert run["state"] == "launching"
    production.start_broker()
    assert model.holding.wait(90), production.call("GET", f"runs/{run['id']}")

    leaving = production.holder(run, "turn")
    leaving.process.send_signal(signal.SIGTERM)
    began = time.monotonic()
    until(lambda: production.holder(run, "turn") is not leaving)
    assert time.monotonic() - began < LEASE.total_seconds() / 4
    assert leaving.process.wait(15) == 0
    replacement = production.add_worker()
    model.release()
    assert_answered_once(production, run, model)

    replacement.ready()
    with production.database.cut():
        until(lambda: all("OperationalError" in worker.output for worker in production.workers if worker.alive))
        assert production.http.get(f"{production.origin}/healthz").ok
    release_with_nothing_left(production, run)


def test_turnkeys_pace_holds_across_workers(production, monkeypatch):
    rate, arrivals, admit = 10, [], TurnkeyStandIn._admit
    connect(production, requests_per_second=rate)
    monkeypatch.setattr(TurnkeyStandIn, "_admit", lambda self: arrivals.append(time.monotonic()) or admit(self))
    changes = [production.call("POST", "tags", name=f"tag-{number}") for number in range(6)]
    for change in changes:
        production.wait_for(f"organization/changes/{change['id']}", "done")
    busy = [worker for worker in production.workers if any(change["id"] in worker.output for change in changes)]
    assert (len(busy), len(arrivals) > rate) == (2, True)
    assert arrivals[-1] - arrivals[0] > 0.9 * (len(arrivals) - 1) / rate


def test_behind_a_tls_proxy(production):
    proxied = {"WARMGATE_ORIGIN": "https://warmgate.example.com", "WARMGATE_POD_CALLBACK_ORIGIN": "http://warmgate.svc"}
    web = production.replicas.start("web", **proxied)
    check = ["check", "--deploy", "--fail-level=WARNING", "--database=default"]
    checked = production.replicas.run(*check, **proxied, **production.worker_environment, WARMGATE_REPLICATED="true")
    assert checked.returncode == 0, checked.stderr

    def send(method, path, *, client="192.0.2.1", scheme="https", headers=None, **options):
        forwarded = {"Host": "warmgate.example.com", "X-Forwarded-For": client, "X-Forwarded-Proto": scheme}
        return http.session().request(
            method, web.url + path, headers=headers or forwarded | options.pop("more", {}), **options
        )

    web.ready()
    page = send("GET", "/accounts/login/")
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    assert send("GET", "/runs/", scheme="http").headers["Location"] == "https://warmgate.example.com/runs/"
    assert send("GET", "/healthz", headers={"Host": "10.1.2.3:8000"}).status_code == 200
    assert send("GET", "/runs/", headers={"Host": "10.1.2.3:8000"}).status_code == 400
    callback = "/api/runs/00000000-0000-7000-8000-000000000000/model-provider/validate"
    assert send("POST", callback, headers={"Host": "warmgate.svc"}).status_code == 401  # heard, and not redirected

    token = re.search(r"csrftoken=(\w+)", page.headers["Set-Cookie"])[1]
    form = {"Cookie": f"csrftoken={token}", "X-CSRFToken": token, "Origin": "https://warmgate.example.com"}

    def is_limited(client):
        guess = {"login": secrets.token_hex(4), "password": "a slip"}
        return send("POST", "/accounts/login/", client=client, more=form, data=guess).status_code == 429

    until(lambda: is_limited("192.0.2.1"), timeout=60)
    assert (is_limited("192.0.2.2, 192.0.2.1"), is_limited("192.0.2.2")) == (True, False)


def test_serve_will_not_join_replicas_and_a_replica_will_not_start_with_another_key(production):
    alone = production.replicas.run("serve", "--port=0", WARMGATE_KUBERNETES_POOLS="", CELERY_BROKER_URL="")
    assert (alone.returncode, "`serve` cannot be one of several" in alone.stderr) == (1, True)
    stranger = production.replicas.run("beat", WARMGATE_ENCRYPTION_KEY="another key, as long as any that is real")
    assert (stranger.returncode, "(warmgate.encryption_key)" in stranger.stderr) == (1, True)


def test_a_preview_is_started_probed_and_stopped_through_different_replicas(production, controller, model):
    """Calls go to the web replicas in turn, and whichever worker is free talks to the pod."""
    run = launch(production, "Say hello.")
    production.wait_for(f"runs/{run['id']}", "ready")
    preview = f"runs/{run['id']}/preview"
    production.call("POST", preview, command="python3 -m http.server 8000")
    first = production.wait_for(preview, "running")
    production.call("POST", f"{preview}/probe")
    until(lambda: production.call("GET", preview)["probed_at"] != first["probed_at"])
    assert production.call("GET", preview)["status_code"] == 200
    production.call("POST", f"{preview}/stop")
    production.wait_for(preview, "stopped")
    release_with_nothing_left(production, run)
