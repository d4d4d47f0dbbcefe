"""Claims, and each reason for having no pod. The API server gives its refusals for real."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.clients import http
from adminui.clients.kubernetes import api
from adminui.operations import engine
from adminui.runs import reaper, release
from adminui.runs.pools import kubernetes, status
from adminui.runs.pools.models import Installation
from tests.cluster.support import bound, claim, code_of, reach, refuses_with, released, waits_with
from tests.runs.checks import assert_nothing_left
from tests.servers.cluster import NAMESPACE
from tests.servers.kubelet import MISSING
from tests.waiting import until


@pytest.fixture(autouse=True)
def _short_watches(monkeypatch):
    monkeypatch.setattr(kubernetes, "WATCH_SECONDS", 1)


def quota(cluster, resource, limit):
    cluster.call("POST", "resourcequotas", {"metadata": {"name": "test"}, "spec": {"hard": {resource: str(limit)}}})
    until(lambda: cluster.get("resourcequotas/test")["status"].get("used"))


def test_a_claim_is_named_labelled_and_dated_and_carries_no_environment(cluster, make_pool):
    pool, deadline = make_pool(warm=1), now().replace(microsecond=0) + timedelta(hours=1)
    name = claim(pool, deadline=deadline)
    made = cluster.get(f"sandboxclaims/{name}")
    assert made["spec"] == {
        "warmPoolRef": {"name": pool.name},
        "lifecycle": {"shutdownPolicy": "Delete", "shutdownTime": (deadline + timedelta(minutes=2)).isoformat()},
    }
    assert made["metadata"]["labels"] == {
        "app.kubernetes.io/managed-by": "warmgate",
        "warmgate/installation": str(Installation.objects.get().label),
        "warmgate/pool": pool.name,
        "warmgate/run": name.removeprefix("run-"),
    }


def test_a_warm_claim_takes_one_create_one_watch_and_two_reads(make_pool, monkeypatch):
    pool, sent, send = make_pool(warm=1), [], api.Api._send
    monkeypatch.setattr(api.Api, "_send", lambda *given, **options: sent.append(given[1]) or send(*given, **options))
    monkeypatch.setattr(kubernetes, "WATCH_SECONDS", 10)
    assert not pool.resolve(claim(pool)).cold
    assert sent == ["create", "watch", "get", "get"]


def test_a_cold_start_is_shown_as_one(make_pool, controller):
    pool, controller.kubelet.slow_to_start = make_pool(), True
    name = claim(pool)
    waits_with("kubernetes_cold_start", pool.resolve, name)
    controller.kubelet.slow_to_start = False
    assert bound(pool, name).cold


def test_another_consoles_claim_is_neither_adopted_listed_nor_deleted(cluster, make_pool, offer, worker):
    theirs = make_pool()
    name = claim(theirs)
    Installation.objects.all().delete()
    ours = offer(theirs.name)
    refuses_with("kubernetes_claim_not_ours", claim, ours, name)
    assert ours.survey() == []
    ours.release(name)
    assert "deletionTimestamp" not in cluster.get(f"sandboxclaims/{name}")["metadata"]


def test_a_full_claim_quota_is_waited_out_and_does_not_hide_our_own_claim(cluster, make_pool):
    pool = make_pool()
    first = claim(pool)
    quota(cluster, "count/sandboxclaims.extensions.agents.x-k8s.io", 1)
    waits_with("kubernetes_claim_quota", claim, pool)
    assert code_of(claim, pool, first) is None
    released(pool, first)
    until(lambda: code_of(claim, pool) is None)


def test_a_full_pod_quota_has_its_own_reason(cluster, make_pool):
    pool = make_pool()
    quota(cluster, "pods", 0)
    waits_with("kubernetes_pod_quota", pool.resolve, claim(pool))


@pytest.mark.parametrize(
    ("template", "code"),
    [
        ({"image": MISSING}, "kubernetes_image_pull"),
        ({"pod": {"nodeSelector": {"a": "b"}}}, "kubernetes_unschedulable"),
    ],
)
def test_a_pod_that_cannot_start_says_why_to_the_launch_and_on_the_page(cluster, make_pool, signed_in, template, code):
    pool = make_pool(**template)
    cluster.call("PATCH", f"sandboxwarmpools/{pool.name}", {"spec": {"replicas": 1}})
    until(lambda: pool.survey() and status.readings()[0].reason_code == code)
    assert f'data-reason="{code}"' in signed_in("support").get("/pods/").text
    waits_with(code, pool.resolve, claim(pool))


def test_a_silent_controller_is_named(make_pool, controller):
    pool = make_pool()
    with controller.stopped():
        waits_with("kubernetes_controller_silent", pool.resolve, claim(pool))


def test_a_missing_pool_or_template_refuses_the_launch(cluster, make_pool, offer, launch, worker):
    absent, broken = offer("absent"), make_pool()
    cluster.call("DELETE", f"sandboxtemplates/{broken.name}")
    assert reach(worker, launch(pool="Absent "), "refused") == "kubernetes_pool_missing"
    assert reach(worker, launch(pool=broken.name), "refused") == "kubernetes_template_missing"
    assert_nothing_left(absent)
    assert (status.readings()[0].reason_code, cluster.list("sandboxclaims")) == ("kubernetes_pool_missing", [])


def test_a_role_with_no_rights_refuses_the_launch_at_once(cluster, make_pool, launch, tmp_path):
    pool = make_pool(account_folder=cluster.account_folder(tmp_path / "web", "warmgate"))
    run = launch()
    assert (run.state, run.reason_code) == ("refused", "kubernetes_forbidden")
    assert run.reason_detail == "It may not create `sandboxclaims`."
    assert code_of(pool.release, run.claim) == code_of(pool.survey) == "kubernetes_forbidden"


@contextmanager
def before_it_has_read_its_roles(cluster):
    """An API server that has just started knows no binding, not even those that open `/readyz` to every account."""
    everyones = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:"
    paths = [f"{everyones}discovery", f"{everyones}public-info-viewer", "rolebindings/warmgate-worker"]
    bindings = {path: cluster.get(path) for path in paths}
    for path in paths:
        cluster.call("DELETE", path)
    worker = {"Authorization": f"Bearer {cluster.token()}"}

    def statuses():
        urls = [f"{cluster.url}/readyz", f"{cluster.url}/api/v1/namespaces/{NAMESPACE}/pods"]
        with http.session() as client:
            return {client.get(url, headers=worker, verify=str(cluster.ca), timeout=30).status_code for url in urls}

    try:
        until(lambda: statuses() == {403})
        yield
    finally:
        for path, binding in reversed(bindings.items()):  # the server is ready only once it knows them all
            del binding["metadata"]["resourceVersion"]
            cluster.call("POST", path.rpartition("/")[0], binding)
            until(lambda: 200 in statuses())
        until(lambda: statuses() == {200})


def test_a_server_that_has_just_started_is_waited_for_and_never_read_as_gone(cluster, make_pool, launch, worker):
    pool = make_pool(warm=1, image=None)
    name = claim(pool)
    pod = bound(pool, name)
    with before_it_has_read_its_roles(cluster):
        run = launch()
        assert (run.state, engine.of(run.subject).get().reason_code) == ("launching", "kubernetes_not_ready")
        waits_with("kubernetes_not_ready", pool.connect, name, pod.uid)
        assert code_of(pool.release, name) == code_of(pool.survey) == "kubernetes_not_ready"
    reach(worker, run, "ready")


def test_a_missing_crd_refuses_the_launch_and_is_never_read_as_gone(make_pool, launch, monkeypatch):
    pool = make_pool()
    name = claim(pool)
    monkeypatch.setattr(
        kubernetes, "CLAIMS", api.Resource("/apis/extensions.agents.x-k8s.io/v1alpha1", "sandboxclaims")
    )
    run = launch()
    assert (run.state, run.reason_code) == ("refused", "kubernetes_crd_missing")
    assert code_of(pool.release, name) == code_of(pool.connect, name, "uid") == "kubernetes_crd_missing"


def test_a_missing_namespace_is_named(cluster, offer, tmp_path):
    admin = cluster.kubeconfig(tmp_path / "config", {"token": cluster.admin_token})
    refuses_with("kubernetes_namespace_missing", claim, offer("agents", namespace="absent", kubeconfig=admin))


def test_a_blocked_network_path_has_its_own_reason_and_nothing_is_sent(make_pool, launch, worker, monkeypatch):
    monkeypatch.setattr(kubernetes, "NETWORK_PATIENCE", timedelta(seconds=0.2))
    pool = make_pool(warm=1)
    run = launch()
    assert reach(worker, run, "refused") == "kubernetes_network_blocked"
    assert (run.configure_sent, run.receipts.count()) == (False, 0)
    assert_nothing_left(pool)


def test_the_cap_queues_launches_in_order_without_claiming(cluster, make_pool, launch, worker, settings):
    settings.MAX_LIVE_RUNS = 1
    make_pool(warm=1)
    first, second, third = launch(), launch(), launch()
    assert [engine.of(run.subject).get().reason_code for run in (second, third)] == ["no_capacity"] * 2
    release.end(first)
    reach(worker, first, "released")
    worker.skip_ahead()
    assert [made["metadata"]["name"] for made in cluster.list("sandboxclaims")] == [f"run-{second.pk}"]


def test_the_reaper_finds_orphans_on_every_page(make_pool, worker, no_grace, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 5)
    pool = make_pool(warm=1)
    names = {claim(pool) for _ in range(12)}
    until(lambda: sorted(pod.state for pod in pool.survey()) == ["claimed"] * 12 + ["warm"])
    assert {pod.claim for pod in pool.survey()} == names | {""}
    assert [(one.name, one.desired, one.warm, one.refusal) for one in status.readings()[:1]] == [
        (pool.name, 1, 1, None)
    ]

    until(lambda: reaper.watch_pods() or worker.skip_ahead() or [pod.state for pod in pool.survey()] == ["warm"])
