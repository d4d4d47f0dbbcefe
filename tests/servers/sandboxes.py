"""A stand-in for the agent-sandbox controller, written from its source at v0.5.6. The real one has not been run."""

import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import requests

from tests.servers.kubelet import Kubelet

WARM = "agents.x-k8s.io/warm-pool-sandbox"
NAME_HASH = "agents.x-k8s.io/sandbox-name-hash"
CLAIM_UID = "agents.x-k8s.io/claim-uid"
_KINDS = ("sandboxtemplates", "sandboxwarmpools", "sandboxclaims", "sandboxes", "pods")


class Controller:
    """One loop looks at everything whenever anything changes."""

    def __init__(self, cluster):
        self.cluster, self.kubelet = cluster, Kubelet(cluster)
        self._changed, self._closed, self._turn = threading.Event(), threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        for plural in _KINDS[1:]:
            threading.Thread(target=self._watch, args=[plural], daemon=True).start()
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._thread.join()
        self.kubelet.close()

    @contextmanager
    def stopped(self):
        with self._turn:
            yield

    def _watch(self, plural):
        while not self._closed.is_set():
            with suppress(OSError):
                for _ in self.cluster.request("GET", plural, params={"watch": 1}, stream=True).iter_lines():
                    self._changed.set()
            self._closed.wait(0.1)

    def _run(self):
        while not self._closed.is_set():
            self._changed.wait(0.25)  # processes, deadlines and quotas send no event
            self._changed.clear()
            with self._turn, suppress(requests.RequestException):  # a lost race or an outage passes by a later round
                self._reconcile()

    def _reconcile(self):
        self._seen = {plural: {_name(item): item for item in self.cluster.list(plural)} for plural in _KINDS}
        self._errors = {}
        for sandbox in _living(self._seen["sandboxes"]):
            self._keep_pod(sandbox)
        for claim in _living(self._seen["sandboxclaims"]):
            self._bind(claim)
        self.kubelet.sync(self._seen["pods"].values())
        for pool in _living(self._seen["sandboxwarmpools"]):
            self._fill(pool)

    def _keep_pod(self, sandbox):
        """A pod that is deleted is made again: the same name, a new uid."""
        name, template = _name(sandbox), sandbox["spec"]["podTemplate"]
        if name in self._seen["pods"]:
            return
        labels = {**template.get("metadata", {}).get("labels", {}), NAME_HASH: _hash(name)}
        labels |= {key: value for key, value in sandbox["metadata"].get("labels", {}).items() if key == WARM}
        node = {} if "nodeSelector" in template["spec"] else {"nodeName": "stand-in"}
        metadata = {"name": name, "labels": labels, "ownerReferences": _owned_by(sandbox)}
        reply = self.cluster.request("POST", "pods", {"metadata": metadata, "spec": template["spec"] | node})
        if not reply.ok:
            self._errors[name] = reply.json()["message"]

    def _fill(self, pool):
        members, template = self._owned(pool), self._template(pool)
        for extra in members[pool["spec"]["replicas"] :]:
            self.cluster.call("DELETE", f"sandboxes/{_name(extra)}")
        if template and len(members) < pool["spec"]["replicas"]:
            naming = {"generateName": f"{_name(pool)}-", "labels": {WARM: _hash(_name(pool))}}
            self._make_sandbox(pool, template, naming)
        ready = sum(_is_ready(self._pod(member)) for member in members)
        status = {"selector": f"{WARM}={_hash(_name(pool))}", "replicas": len(members), "readyReplicas": ready}
        if {key: value for key, value in status.items() if value} != pool.get("status"):
            patch = {"status": {key: value or None for key, value in status.items()}}
            self.cluster.call("PATCH", f"sandboxwarmpools/{_name(pool)}/status", patch)

    def _bind(self, claim):
        lifecycle = claim["spec"].get("lifecycle", {})
        if datetime.fromisoformat(lifecycle.get("shutdownTime", "9999-01-01T00:00:00Z")) <= datetime.now(UTC):
            assert lifecycle["shutdownPolicy"] == "Delete", "The stand-in does not retain claims."
            return self.cluster.call("DELETE", f"sandboxclaims/{_name(claim)}")
        if claim["spec"].get("env"):
            return self._report(claim, "EnvVarsInjectionRejected")
        if owned := self._owned(claim):
            return self._report_pod(claim, owned[0])
        pool = self._seen["sandboxwarmpools"].get(claim["spec"]["warmPoolRef"]["name"])
        if not pool or not self._template(pool):
            return self._report(claim, "TemplateNotFound" if pool else "WarmPoolNotFound")
        members = [member for member in self._owned(pool) if self._pod(member).get("status", {}).get("podIP")]
        if not members:
            naming = {"name": _name(claim), "labels": {CLAIM_UID: claim["metadata"]["uid"]}}
            return self._make_sandbox(claim, self._template(pool), naming)
        sandbox = max(members, key=lambda member: _is_ready(self._pod(member)))
        moved = {"ownerReferences": _owned_by(claim), "labels": {WARM: None, CLAIM_UID: claim["metadata"]["uid"]}}
        sandbox |= self.cluster.call("PATCH", f"sandboxes/{_name(sandbox)}", {"metadata": moved})
        self.cluster.call("PATCH", f"pods/{_name(sandbox)}", {"metadata": {"labels": {WARM: None}}})
        return self._report_pod(claim, sandbox)

    def _report_pod(self, claim, sandbox):
        name, pod = _name(sandbox), self._pod(sandbox)
        status = pod.get("status", {})
        bound = {"name": name, "podIPs": [entry["ip"] for entry in status.get("podIPs", [])]}
        if name in self._errors:
            return self._report(claim, "ReconcilerError", bound, f"Error seen: {self._errors[name]}")
        waiting = "PodFailed" if status.get("phase") == "Failed" else "DependenciesNotReady"
        return self._report(claim, "DependenciesReady" if _is_ready(pod) else waiting, bound)

    def _report(self, claim, reason, sandbox=None, message=""):
        ready = {"type": "Ready", "status": str(reason == "DependenciesReady"), "reason": reason, "message": message}
        ready["lastTransitionTime"] = claim["metadata"]["creationTimestamp"]
        status = {"conditions": [ready], **({"sandbox": sandbox} if sandbox else {})}
        if status != claim.get("status"):
            self.cluster.call("PATCH", f"sandboxclaims/{_name(claim)}/status", {"status": status})

    def _make_sandbox(self, owner, template, naming):
        body = {
            "apiVersion": "agents.x-k8s.io/v1beta1",
            "kind": "Sandbox",
            "metadata": {**naming, "ownerReferences": _owned_by(owner)},
            "spec": {"podTemplate": template["spec"]["podTemplate"]},
        }
        self.cluster.call("POST", "sandboxes", body)

    def _owned(self, owner):
        return [
            sandbox
            for sandbox in _living(self._seen["sandboxes"])
            if sandbox["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
        ]

    def _pod(self, sandbox):
        return self._seen["pods"].get(_name(sandbox), {})

    def _template(self, pool):
        return self._seen["sandboxtemplates"].get(pool["spec"]["sandboxTemplateRef"]["name"])


def _name(item):
    return item["metadata"]["name"]


def _living(items):
    return [item for item in items.values() if "deletionTimestamp" not in item["metadata"]]


def _is_ready(pod):
    conditions = pod.get("status", {}).get("conditions", [])
    return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)


def _owned_by(owner):
    who = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": _name(owner)}
    return [{**who, "uid": owner["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}]


def _hash(name):
    """32-bit FNV-1a."""
    value = 0x811C9DC5
    for byte in name.encode():
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return f"{value:08x}"
