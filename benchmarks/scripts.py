"""The baselines for a launch: `requests` alone, with no database, gate, audit log or queue."""

import secrets
import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import requests
from requests.adapters import HTTPAdapter

from agenthost.wire import a2a
from benchmarks.cluster import POOL, Cluster

CLAIMS = "/apis/extensions.agents.x-k8s.io/v1beta1/namespaces/warmgate-pods/sandboxclaims"
SANDBOXES = "/apis/agents.x-k8s.io/v1beta1/namespaces/warmgate-pods/sandboxes"
PODS = "/api/v1/namespaces/warmgate-pods/pods"
UPSTREAM_POLL_SECONDS = 2


class _PodName(HTTPAdapter):
    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **options, assert_hostname="agentweaver-agenthost")


class Launch:
    """It keeps its connections to the API server, and makes one connection to each pod."""

    def __init__(self, cluster: Cluster) -> None:
        self.run_id, self._cluster = str(uuid4()), cluster
        self._claim = f"run-{self.run_id}"

    def _get(self, path: str) -> Any:
        return self._cluster.http.get(self._cluster.url + path, timeout=60).json()

    def claim(self, **metadata: object) -> None:
        body = {"metadata": {"name": self._claim, **metadata}, "spec": {"warmPoolRef": {"name": POOL}}}
        self._cluster.http.post(self._cluster.url + CLAIMS, json=body, timeout=60).raise_for_status()

    def bare(self, prompt: str = "1") -> None:
        """Warmgate's own calls, with its look at the pod before each use."""
        self.claim()
        name = self._get(f"{CLAIMS}?watch=1&fieldSelector=metadata.name={self._claim}")["object"]["status"]["sandbox"][
            "name"
        ]
        self._get(f"{PODS}/{name}")
        self._get(f"{SANDBOXES}/{name}")
        self._use_pod(prompt, lambda: self._get(f"{PODS}/{name}"))

    def upstream(self) -> None:
        """Agentweaver's schedule: the claim, then the pod's address, each read at once and then every 2 s."""
        self.claim()
        while "status" not in (claim := self._get(f"{CLAIMS}/{self._claim}")):
            time.sleep(UPSTREAM_POLL_SECONDS)
        while not self._get(f"{PODS}/{claim['status']['sandbox']['name']}")["status"]["podIP"]:
            time.sleep(UPSTREAM_POLL_SECONDS)
        self._use_pod("1", lambda: None)

    def _use_pod(self, prompt: str, look: Callable[[], object]) -> None:
        tls, url = self._cluster.folder / "console", f"https://127.0.0.1:{self._cluster.pod_port}"
        with requests.Session() as pod:
            pod.trust_env, pod.verify, pod.cert = False, str(tls / "ca.crt"), (f"{tls}/tls.crt", f"{tls}/tls.key")
            pod.mount("https://", _PodName())
            look()
            assert pod.get(f"{url}/healthz", timeout=60).json() == "standby"
            look()
            credentials = {"runId": self.run_id, "turnBearerToken": secrets.token_urlsafe(32)}
            pod.post(f"{url}/configure", json=credentials, timeout=60).raise_for_status()
            look()
            turn = a2a.TurnRequest(run_id=self.run_id, text=prompt).to_wire()
            frames = pod.post(url + a2a.STREAM_PATH, json=turn, stream=True, timeout=60).iter_lines(64 * 1024)
            for frame in filter(None, frames):
                a2a.decode_frame(frame.removeprefix(b"data:"))

    def release(self) -> None:
        self._cluster.http.delete(f"{self._cluster.url}{CLAIMS}/{self._claim}", timeout=60)
