"""One control plane for all these tests. Warmgate always acts as the service account that our manifests give it."""

import copy
import itertools
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from adminui.production import Kubernetes
from adminui.runs import pools, reaper
from adminui.runs.pools.kubernetes import KubernetesPool, api_for
from tests.servers import cluster as control_plane
from tests.servers.kubelet import IDLE
from tests.servers.sandboxes import Controller
from tests.waiting import until

_numbers = itertools.count(1)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.allow_hosts(["127.0.0.0/8"]))  # each pod has a loopback address of its own
            item.add_marker(pytest.mark.timeout(300))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with control_plane.cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.call("PATCH", "sandboxwarmpools/agents", {"spec": {"replicas": 0}})  # until a test wants real hosts
        yield started


@pytest.fixture(scope="session")
def _controller(cluster):
    with Controller(cluster) as controller:
        yield controller


@pytest.fixture
def controller(_controller, cluster):
    yield _controller
    _controller.kubelet.slow_to_start = _controller.kubelet.slow_to_stop = False
    cluster.call("PATCH", "sandboxwarmpools/agents", {"spec": {"replicas": 0}})
    cluster.call("DELETE", "sandboxwarmpools", fieldSelector="metadata.name!=agents")
    for plural in ("resourcequotas", "sandboxclaims"):
        cluster.call("DELETE", plural)
    until(lambda: not cluster.list("pods"))


@pytest.fixture
def no_grace(monkeypatch):
    """The reaper takes an orphan however young."""
    monkeypatch.setattr(reaper, "YOUNG", timedelta(0))


@pytest.fixture
def in_cluster(cluster, controller, tmp_path, monkeypatch):
    """The settings of a worker in the cluster."""
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    return Kubernetes(
        account_folder=cluster.account_folder(tmp_path / "account"),
        pod_port=controller.kubelet.port,
        tls_folder=cluster.tls / "console",
        loopback_pods=True,
    )


@pytest.fixture
def offer(in_cluster, database, settings, monkeypatch):
    """Offers the named pool to launches, whether or not the cluster has it."""

    def offer(name, **changes):
        settings.KUBERNETES = replace(in_cluster, pools=(*settings.KUBERNETES.pools, name), **changes)
        pool = KubernetesPool(name, settings.KUBERNETES, api_for(settings.KUBERNETES))
        monkeypatch.setitem(pools.POOLS, name, pool)
        return pool

    return offer


@pytest.fixture
def make_pool(cluster, offer):
    """A copy of the shipped pool, on offer. `image=None` keeps the real image, and `pod` changes the pod's spec."""

    def make_pool(*, warm=0, image=IDLE, pod=None, name=None, **changes):
        name = name or f"pool-{next(_numbers)}"
        template, pool = (
            copy.deepcopy(cluster.get(f"{kind}/agents")) for kind in ("sandboxtemplates", "sandboxwarmpools")
        )
        spec = template["spec"]["podTemplate"]["spec"]
        spec |= pod or {}
        spec["containers"][0] |= {"image": image} if image else {}
        pool["spec"] |= {"replicas": warm, "sandboxTemplateRef": {"name": name}}
        cluster.call("POST", "sandboxtemplates", {**template, "metadata": {"name": name}})
        cluster.call("POST", "sandboxwarmpools", {**pool, "metadata": {"name": name}})
        if image in (IDLE, None):
            until(lambda: _ready(cluster.get(f"sandboxwarmpools/{name}")) == warm, timeout=60)
        return offer(name, **changes)

    return make_pool


def _ready(pool):
    return pool["status"].get("readyReplicas", 0) if "status" in pool else None
