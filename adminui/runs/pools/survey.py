"""Looking over a Kubernetes pool: its claims, its warm pods and its trouble."""

import copy
import threading
import time

from adminui.clients.kubernetes.api import CLAIMS, PODS, WARM_POOLS, Api
from adminui.clients.kubernetes.objects import Claim, ClusterPod
from adminui.reasons import Refused
from adminui.reasons import kubernetes as reasons
from adminui.runs.models import Pod
from adminui.runs.pools import ownership, status, verdicts

FEW_PODS = 10
"""More than this are quicker to list than to get one by one."""
POD_SECONDS = 20
"""A pod is read when its claim changes, and otherwise this often."""
SLOW_SECONDS = 0.5
"""A survey that takes longer than this is followed by a rest."""
REST_FACTOR = 5

STOPPING = "stopping"

_ANY_SANDBOX_POD = "agents.x-k8s.io/sandbox-name-hash"


class Surveyor:
    def __init__(self, pool: str, api: Api) -> None:
        self._pool = pool
        self._api = api
        self._busy = threading.Lock()
        self._rows: list[Pod] | None = None
        self._rest_until = 0.0
        self._pods: dict[tuple[str, str], ClusterPod | None] = {}
        """By the uid and version of the claim that each was read for."""
        self._pods_until = 0.0

    def survey(self, selector: str) -> list[Pod]:
        """Whole or not at all. While one is under way or resting, the last one stands in."""
        if self._busy.acquire(blocking=False):
            try:
                if (began := time.monotonic()) >= self._rest_until:
                    self._rows = self._read(selector)
                    took = time.monotonic() - began
                    self._rest_until = began + took * REST_FACTOR if took > SLOW_SECONDS else 0
            except Refused as refusal:
                self._rows = None
                status.record(self._pool, refusal)
                raise
            finally:
                self._busy.release()
        if (rows := self._rows) is None:
            raise Refused(reasons.UNREACHABLE, "A survey is still waiting for it.")
        return [copy.copy(row) for row in rows]

    def _read(self, selector: str) -> list[Pod]:
        pool = self._api.get(WARM_POOLS, self._pool)
        state = (pool and pool.get("status")) or {}
        # Warm pods first: one that is claimed meanwhile is then seen twice, rather than not at all.
        members = self._list_pods(state["selector"]) if state.get("selector") else []
        warm = [pod for pod in members if not pod.deleting]
        claims = [Claim.of(item) for item in self._api.each(CLAIMS, selector)]
        rows = [*(self._row(None, pod) for pod in warm), *map(self._row, claims, self._pods_of(claims))]
        if pool is None:  # its claimed pods run on, so the survey does too
            status.record(self._pool, Refused(reasons.POOL_MISSING), desired=0, warm=0)
        else:
            status.record(
                self._pool,
                next(filter(None, map(verdicts.trouble, warm)), None if state else Refused(reasons.CONTROLLER_SILENT)),
                desired=pool["spec"].get("replicas", 1),
                warm=state.get("readyReplicas", 0),
                **({"image": warm[0].image} if warm else {}),
            )
        return list({row.uid: row for row in rows}.values())

    def _list_pods(self, selector: str) -> list[ClusterPod]:
        return [ClusterPod.of(item) for item in self._api.each(PODS, selector)]

    def _pods_of(self, claims: list[Claim]) -> list[ClusterPod | None]:
        if time.monotonic() >= self._pods_until:
            self._pods, self._pods_until = {}, time.monotonic() + POD_SECONDS
        wanted = {claim.sandbox for claim in claims if claim.sandbox and (claim.uid, claim.version) not in self._pods}
        if len(wanted) > FEW_PODS * (1 + len(claims) // 500):
            found = self._list_pods(_ANY_SANDBOX_POD)
        else:
            found = [ClusterPod.of(item) for name in wanted if (item := self._api.get(PODS, name))]
        by_name = {pod.name: pod for pod in found}
        self._pods = {
            (claim.uid, claim.version): self._pods.get((claim.uid, claim.version)) or by_name.get(claim.sandbox)
            for claim in claims
        }
        return list(self._pods.values())

    def _row(self, claim: Claim | None, pod: ClusterPod | None) -> Pod:
        """A claim that has no pod yet stands in for it."""
        thing = pod or claim
        assert thing
        return Pod(
            uid=thing.uid,
            pool=self._pool,
            name=thing.name,
            state=_state(claim, pod),
            address=pod.address if pod else "",
            claim=claim.name if claim else "",
            run_id=ownership.run_id(claim.name) if claim else None,
            started_at=thing.created_at,
        )


def _state(claim: Claim | None, pod: ClusterPod | None) -> str:
    """The reaper looks closer at a run whose pod is anything but `claimed`."""
    if pod and (pod.restarted or verdicts.trouble(pod) or (pod.deleting and not (claim and claim.deleting))):
        return Pod.State.FAILED
    if claim and claim.deleting:
        return STOPPING
    if claim:
        return Pod.State.CLAIMED if claim.ready and pod else Pod.State.STARTING
    return Pod.State.WARM if pod and pod.ready else Pod.State.STARTING
