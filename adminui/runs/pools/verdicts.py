"""What a SandboxClaim and its Pod say about a run's pod. Nothing here makes a request."""

from ipaddress import ip_address

from adminui.clients.kubernetes.objects import Claim, ClusterPod
from adminui.reasons import Refused
from adminui.reasons import kubernetes as reasons
from adminui.reasons import runs as run_reasons

_FINAL = {
    "WarmPoolNotFound": reasons.POOL_MISSING,
    "TemplateNotFound": reasons.TEMPLATE_MISSING,
    **dict.fromkeys(
        ["InvalidMetadata", "InvalidConfiguration", "EnvVarsInjectionRejected", "VolumeClaimTemplatesError"],
        reasons.REJECTED,
    ),
    **dict.fromkeys(["ClaimExpired", "SandboxExpired"], run_reasons.POD_LOST),
    **dict.fromkeys(["PodSucceeded", "PodFailed"], reasons.CONTAINER_FAILED),
    **dict.fromkeys(["SandboxSuspended", "MultiplePods"], reasons.POD_UNTRUSTED),
}
"""Any other reason, known or not, means that the controller is still at work."""

_CONTAINER_TROUBLE = {
    **dict.fromkeys(["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"], reasons.IMAGE_PULL),
    **dict.fromkeys(
        ["CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError"],
        reasons.CONTAINER_FAILED,
    ),
}


def hopeless(claim: Claim) -> Refused | None:
    if claim.deleting:
        return Refused(run_reasons.POD_LOST, "Its claim is being deleted.")
    if claim.reason in _FINAL:
        return Refused(_FINAL[claim.reason], f"The claim says `{claim.reason}`.")
    return None


def is_cold(claim: Claim) -> bool:
    """A pod that was made for its claim bears the claim's name."""
    return claim.sandbox == claim.name


def holdup(claim: Claim, pod: ClusterPod | None) -> Refused:
    """Why a claim that may yet be bound is not."""
    if not claim.reason:
        return Refused(reasons.CONTROLLER_SILENT)
    if claim.reason == "ReconcilerError":
        return Refused(reasons.POD_QUOTA if claim.over_quota else reasons.CONTROLLER_ERROR)
    return (pod and trouble(pod)) or Refused(reasons.COLD_START if is_cold(claim) else reasons.POD_STARTING)


def trouble(pod: ClusterPod) -> Refused | None:
    if pod.unschedulable:
        return Refused(reasons.UNSCHEDULABLE)
    for waiting in sorted(pod.waiting_for & _CONTAINER_TROUBLE.keys()):
        return Refused(_CONTAINER_TROUBLE[waiting], f"Its image is `{pod.image}`.")
    return Refused(reasons.CONTAINER_FAILED) if pod.phase in ("Failed", "Succeeded") else None


def loss(pod: ClusterPod) -> str:
    """Why a pod that was running can no longer be trusted with a run, if that is so."""
    if pod.deleting:
        return "It is being deleted."
    if pod.restarted:
        return "Its container restarted."
    return "" if pod.phase == "Running" else "It has stopped."


def address(pod: ClusterPod, *, loopback: bool) -> str:
    """Credentials go to this address, so it must be one that a pod can have."""
    try:
        ip = ip_address(pod.address)
    except ValueError:
        raise Refused(reasons.POD_UNTRUSTED, "It has no IP address.") from None
    ip = getattr(ip, "ipv4_mapped", None) or ip
    if ip.is_link_local or ip.is_multicast or ip.is_unspecified or (ip.is_loopback and not loopback):
        raise Refused(reasons.POD_UNTRUSTED, f"`{ip}` is not a pod's address.")
    return str(ip)
