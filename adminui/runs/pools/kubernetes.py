"""A SandboxWarmPool of agent-sandbox. The cluster holds all the state, so any worker can carry on any run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property, partial
from uuid import UUID

from django.utils.timezone import now

from adminui.audit import sql
from adminui.clients.agenthost import AgentHostClient, PodTls
from adminui.clients.kubernetes import access
from adminui.clients.kubernetes.api import CLAIMS, PODS, SANDBOXES, Api
from adminui.clients.kubernetes.errors import PASSING
from adminui.clients.kubernetes.objects import Claim, ClusterPod, controller
from adminui.production import Kubernetes
from adminui.reasons import Refused
from adminui.reasons import kubernetes as reasons
from adminui.reasons import pod as pod_reasons
from adminui.reasons import runs as run_reasons
from adminui.runs.models import Pod
from adminui.runs.pools import ownership, verdicts
from adminui.runs.pools.base import BoundPod, Delayed, NothingClaimed
from adminui.runs.pools.survey import Surveyor

PATIENCE = timedelta(minutes=10)
NETWORK_PATIENCE = timedelta(seconds=30)
SHUTDOWN_GRACE = timedelta(minutes=2)
"""The console ends an overlong run itself, with its reason. The claim's own deadline is for when it cannot."""
WATCH_SECONDS = 2
JUST_MADE = timedelta(seconds=3)

_long_watches = threading.BoundedSemaphore(6)
"""However many pods are slow to start or to stop, they hold only this many of a worker's threads."""


def api_for(settings: Kubernetes) -> Api:
    if settings.kubeconfig:
        return Api(partial(access.from_kubeconfig, settings.kubeconfig, settings.context), settings.namespace)
    return Api(partial(access.in_cluster, settings.account_folder), settings.namespace)


@contextmanager
def _patiently() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.reason in PASSING:
            raise Delayed(refusal, PATIENCE, retry_in=2) from None
        raise


class _ReadyPod(AgentHostClient):
    def health(self, *, timeout: float = 5) -> str:
        try:
            return super().health(timeout=timeout)
        except Refused as refusal:
            if refusal.reason is pod_reasons.POD_UNREACHABLE:
                raise Delayed(Refused(reasons.NETWORK_BLOCKED, f"It tried `{self.url}`."), NETWORK_PATIENCE) from None
            raise


class KubernetesPool:
    def __init__(self, name: str, settings: Kubernetes, api: Api) -> None:
        self.name = name
        self._settings = settings
        self._api = api
        self._surveyor = Surveyor(name, api)
        self._just_made: dict[str, Claim] = {}
        """Replies to creates, so that the next step need not read them again."""

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {ownership.INSTALLATION: ownership.installation(), ownership.POOL: self.name}

    @_patiently()
    def claim(self, claim: str, *, run_id: UUID, deadline: datetime) -> None:
        labels = {"app.kubernetes.io/managed-by": "warmgate", **self._labels, ownership.RUN: str(run_id)}
        lifecycle = {"shutdownTime": (deadline + SHUTDOWN_GRACE).isoformat("T", "seconds"), "shutdownPolicy": "Delete"}
        body = {
            "apiVersion": "extensions.agents.x-k8s.io/v1beta1",
            "kind": "SandboxClaim",
            "metadata": {"name": claim, "labels": labels},
            "spec": {"warmPoolRef": {"name": self.name}, "lifecycle": lifecycle},
        }
        try:
            made = self._api.create(CLAIMS, body)
        except Refused as refusal:
            if refusal.reason not in PASSING:
                raise NothingClaimed(refusal.reason, refusal.detail) from None
            # Quota is checked before uniqueness, so what filled it may be our own earlier create.
            if refusal.reason is reasons.CLAIM_QUOTA and self._ours(claim):
                return
            raise
        if made:
            self._just_made = {name: one for name, one in self._just_made.copy().items() if _is_new(one)}
            self._just_made[claim] = Claim.of(made)
        elif not self._ours(claim):
            raise Refused(reasons.CLAIM_NOT_OURS)

    @_patiently()
    def resolve(self, claim: str) -> BoundPod:
        made = self._just_made.pop(claim, None)
        seen = made if made and _is_new(made) else self._ours(claim)
        seen = seen and self._watch(seen, _is_decided, quick=_is_new(seen))
        if seen is None:
            raise Refused(run_reasons.POD_LOST, "Its claim was deleted.")
        if refusal := verdicts.hopeless(seen):
            raise refusal
        pod = self._pod(seen.sandbox)
        # The claim's address is a copy that can lag, and the controller's Ready ignores a pod's deletion.
        if not (seen.ready and pod and pod.phase == "Running" and pod.address in seen.addresses) or pod.deleting:
            raise Delayed(verdicts.holdup(seen, pod), PATIENCE, retry_in=0.5)
        self._check(seen, pod)
        return BoundPod(pod.name, pod.uid, verdicts.is_cold(seen))

    def _check(self, claim: Claim, pod: ClusterPod) -> None:
        sandbox = self._api.get(SANDBOXES, claim.sandbox)
        if not sandbox or pod.owner != ("Sandbox", claim.sandbox, sandbox["metadata"]["uid"]):
            raise Refused(reasons.POD_UNTRUSTED, "It does not belong to the claim's Sandbox.")
        if controller(sandbox) != ("SandboxClaim", claim.name, claim.uid):
            raise Refused(reasons.POD_UNTRUSTED, "Its Sandbox does not belong to this claim.")
        if pod.restarted:
            raise Refused(run_reasons.POD_LOST, verdicts.loss(pod))
        verdicts.address(pod, loopback=self._settings.loopback_pods)

    @_patiently()
    def connect(self, claim: str, uid: str) -> AgentHostClient:
        pod = self._pod(self._pod_name(claim))
        if pod is None or pod.uid != uid:
            raise Refused(run_reasons.POD_LOST, "It was replaced." if pod else "It was deleted.")
        if how := verdicts.loss(pod):
            raise Refused(run_reasons.POD_LOST, how)
        address, folder = verdicts.address(pod, loopback=self._settings.loopback_pods), self._settings.tls_folder
        tls = PodTls(folder / "ca.crt", folder / "tls.crt", folder / "tls.key") if folder else None
        return _ReadyPod(access.origin("https" if tls else "http", address, self._settings.pod_port), tls=tls)

    def log_tail(self, claim: str) -> str:
        """What the kubelet put in the Pod's status, so the Role needs no right to read logs."""
        pod = self._pod(self._pod_name(claim)) if claim else None
        return pod.last_words if pod else ""

    def release(self, claim: str) -> None:
        seen = self._ours(claim)
        left = seen and self._api.delete(CLAIMS, claim, uid=seen.uid)
        if left and self._watch(Claim.of(left), lambda still_there: False, quick=False):
            raise Refused(run_reasons.POD_STILL_THERE)
        # A claim that someone else deleted, or that expired, goes at once, while its pod lives out its grace period.
        if self._pod(self._pinned_name(claim) or (seen.sandbox if seen else "")):
            raise Refused(run_reasons.POD_STILL_THERE)

    def survey(self) -> list[Pod]:
        return self._surveyor.survey(",".join(f"{key}={value}" for key, value in self._labels.items()))

    def _ours(self, name: str) -> Claim | None:
        item = self._api.get(CLAIMS, name)
        claim = Claim.of(item) if item else None
        labels = {**self._labels, ownership.RUN: str(ownership.run_id(name))}
        return claim if claim and labels.items() <= claim.labels.items() else None

    def _pod(self, name: str) -> ClusterPod | None:
        item = self._api.get(PODS, name) if name else None
        return ClusterPod.of(item) if item else None

    def _pinned_name(self, claim: str) -> str:
        pinned = sql.rows("SELECT pod_name FROM runs_run WHERE id = %s AND claim = %s", ownership.run_id(claim), claim)
        return str(pinned[0][0]) if pinned else ""

    def _pod_name(self, claim: str) -> str:
        return self._pinned_name(claim) or (seen.sandbox if (seen := self._ours(claim)) else "")

    def _watch(self, claim: Claim, settled: Callable[[Claim], bool], *, quick: bool) -> Claim | None:
        """The claim once it has settled, or as it stands a moment from now. None once it is gone."""
        if settled(claim) or not (quick or _long_watches.acquire(blocking=False)):
            return claim
        try:
            for item in self._api.watch(CLAIMS, claim.name, after=claim.version, seconds=WATCH_SECONDS):
                if item is None:
                    return None
                if settled(claim := Claim.of(item)):
                    break
        except Refused as refusal:
            # An object that has not changed for long has a version too old to watch from, and a Role may lack `watch`.
            if refusal.reason not in (reasons.VIEW_EXPIRED, reasons.FORBIDDEN):
                raise
            return self._ours(claim.name)
        finally:
            if not quick:
                _long_watches.release()
        return claim


def _is_new(claim: Claim) -> bool:
    return abs(now() - claim.created_at) < JUST_MADE


def _is_decided(claim: Claim) -> bool:
    return claim.ready or verdicts.hopeless(claim) is not None
