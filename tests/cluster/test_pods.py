"""What is checked before a pod is trusted, and before it is called gone."""

from datetime import timedelta

import pytest
from django.utils.timezone import now

from adminui.runs import reaper
from adminui.runs.models import Pod, Run
from adminui.runs.pools import ownership, status
from tests.cluster.support import bound, claim, code_of, reach, refuses_with, released, waits_with
from tests.servers.relay import Relay
from tests.waiting import until


@pytest.fixture
def held(make_pool):
    pool = make_pool(warm=1)
    name = claim(pool)
    return pool, name, bound(pool, name)


def ready_run(pool, name, pod):
    run_id, later = ownership.run_id(name), now() + timedelta(hours=1)
    pinned = {"pool": pool.name, "claim": name, "pod_name": pod.name, "pod_uid": pod.uid}
    return Run.objects.create(pk=run_id, agent_id=run_id, state="ready", deadline=later, **pinned)


def test_a_pod_that_was_replaced_under_the_same_name_fails_its_run(cluster, held, worker):
    pool, name, pod = held
    run = ready_run(*held)
    reaper.watch_pods()
    cluster.call("DELETE", f"pods/{pod.name}")
    until(lambda: bound(pool, name).uid != pod.uid)
    assert bound(pool, name).name == pod.name
    until(lambda: reaper.watch_pods() or run.row.exclude(state="ready"))
    assert (reach(worker, run, "failed"), run.reason_detail) == ("pod_lost", "It was replaced.")


def test_a_pod_whose_container_restarted_is_lost(cluster, held):
    pool, name, pod = held
    (container,) = cluster.get(f"pods/{pod.name}")["status"]["containerStatuses"]
    cluster.call(
        "PATCH", f"pods/{pod.name}/status", {"status": {"containerStatuses": [container | {"restartCount": 1}]}}
    )
    assert refuses_with("pod_lost", pool.connect, name, pod.uid).detail == "Its container restarted."
    refuses_with("pod_lost", pool.resolve, name)


@pytest.mark.parametrize("plural", ["pods", "sandboxes"])
def test_a_pod_with_a_broken_chain_of_owners_is_not_pinned(cluster, controller, held, plural):
    pool, name, pod = held
    path = f"{plural}/{pod.name}"
    owners = cluster.get(path)["metadata"]["ownerReferences"]
    with controller.stopped():
        cluster.call("PATCH", path, {"metadata": {"ownerReferences": [owners[0] | {"controller": False}]}})
        refuses_with("kubernetes_pod_untrusted", pool.resolve, name)


def test_the_claims_copy_of_the_address_is_not_believed(cluster, controller, held):
    pool, name, _ = held
    with controller.stopped():
        cluster.call("PATCH", f"sandboxclaims/{name}/status", {"status": {"sandbox": {"podIPs": ["127.0.0.2"]}}})
        waits_with("kubernetes_pod_starting", pool.resolve, name)


def test_a_pod_on_loopback_is_refused_unless_a_setting_allows_it(held, offer):
    pool, name, _ = held
    refuses_with("kubernetes_pod_untrusted", offer(pool.name, loopback_pods=False).resolve, name)


def test_release_waits_for_a_pod_that_is_slow_to_stop(cluster, controller, held):
    pool, name, pod = held
    controller.kubelet.slow_to_stop = True
    assert code_of(pool.release, name) == "pod_still_there"
    controller.kubelet.slow_to_stop = False
    released(pool, name)
    assert cluster.get(f"pods/{pod.name}") is cluster.get(f"sandboxclaims/{name}") is None


def test_release_waits_for_the_pod_of_a_claim_that_someone_else_deleted(cluster, controller, held):
    pool, name, pod = held
    ready_run(*held)
    controller.kubelet.slow_to_stop = True
    cluster.call("DELETE", f"sandboxclaims/{name}")
    assert (cluster.get(f"sandboxclaims/{name}"), code_of(pool.release, name)) == (None, "pod_still_there")
    controller.kubelet.slow_to_stop = False
    released(pool, name)
    assert cluster.get(f"pods/{pod.name}") is None


def test_neither_a_restart_nor_an_outage_of_the_api_server_loses_a_healthy_run(cluster, held, offer, worker, tmp_path):
    pool, name, pod = held
    run = ready_run(*held)
    with Relay(cluster.url) as relay:
        config = cluster.kubeconfig(tmp_path / "config", {"token": cluster.token()}, server=relay.url)
        restarted = offer(pool.name, kubeconfig=config)
        reaper.end_runs_cut_off()
        reaper.watch_pods()
        with relay.cut():
            until(lambda: reaper.watch_pods() or status.readings()[0].reason_code == "kubernetes_unreachable")
            waits_with("kubernetes_unreachable", restarted.connect, name, pod.uid)
            assert code_of(restarted.release, name) == "kubernetes_unreachable"
            assert Pod.objects.get(claim=name).state == "claimed"
        until(lambda: reaper.watch_pods() or status.readings()[0].refusal is None)
    assert run.row.get().state == "ready"
