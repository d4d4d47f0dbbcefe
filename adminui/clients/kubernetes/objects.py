"""The fields that Warmgate reads from agent-sandbox's objects and from Pods. The rest is dropped."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from adminui.clients.kubernetes.api import Json


def _condition(item: Json, kind: str) -> Json:
    return next((entry for entry in _status(item).get("conditions") or () if entry["type"] == kind), {})


def _status(item: Json) -> Json:
    return item.get("status") or {}


def controller(item: Json) -> tuple[str, str, str]:
    """The kind, name and uid of what controls it."""
    owners = item["metadata"].get("ownerReferences") or ()
    return next(((by["kind"], by["name"], by["uid"]) for by in owners if by.get("controller")), ("", "", ""))


@dataclass(frozen=True, slots=True)
class Claim:
    name: str
    uid: str
    version: str
    labels: dict[str, str]
    created_at: datetime
    deleting: bool
    ready: bool
    reason: str
    """Of its Ready condition; empty until the controller has written one."""
    over_quota: bool
    sandbox: str
    addresses: tuple[str, ...]

    @classmethod
    def of(cls, item: Json) -> Self:
        metadata, ready, sandbox = item["metadata"], _condition(item, "Ready"), _status(item).get("sandbox") or {}
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            version=metadata["resourceVersion"],
            labels=metadata.get("labels") or {},
            created_at=datetime.fromisoformat(metadata["creationTimestamp"]),
            deleting="deletionTimestamp" in metadata,
            ready=ready.get("status") == "True" and bool(sandbox.get("name")),
            reason=ready.get("reason", ""),
            over_quota="exceeded quota" in ready.get("message", ""),
            sandbox=sandbox.get("name", ""),
            addresses=tuple(sandbox.get("podIPs") or ()),
        )


@dataclass(frozen=True, slots=True)
class ClusterPod:
    name: str
    uid: str
    created_at: datetime
    deleting: bool
    owner: tuple[str, str, str]
    image: str
    phase: str
    ready: bool
    address: str
    unschedulable: bool
    restarted: bool
    waiting_for: frozenset[str]
    """Why its containers have not started."""
    last_words: str
    """How its containers ended. This is the pod's own text, to be scrubbed."""

    @classmethod
    def of(cls, item: Json) -> Self:
        metadata, status = item["metadata"], _status(item)
        containers = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
        states = [container.get(which) or {} for container in containers for which in ("lastState", "state")]
        ends = [end for state in states if (end := state.get("terminated")) and end["exitCode"]]
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            created_at=datetime.fromisoformat(metadata["creationTimestamp"]),
            deleting="deletionTimestamp" in metadata,
            owner=controller(item),
            image=item["spec"]["containers"][0].get("image", ""),
            phase=status.get("phase", ""),
            ready=_condition(item, "Ready").get("status") == "True",
            address=status.get("podIP", ""),
            unschedulable=_condition(item, "PodScheduled").get("reason") == "Unschedulable",
            restarted=any(container.get("restartCount") for container in containers),
            waiting_for=frozenset(state["waiting"].get("reason", "") for state in states if state.get("waiting")),
            last_words="\n".join(
                f"{end.get('message', '')}\n{end.get('reason', 'Ended')}: exit status {end['exitCode']}".strip()
                for end in ends
            ),
        )
