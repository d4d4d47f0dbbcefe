"""Reasons about the Kubernetes API, agent-sandbox and the pods that it makes."""

from adminui.reasons import Reason


def _reason(code: str, message: str, action: str) -> Reason:
    return Reason(f"kubernetes_{code}", message, action, role="admin", status=503)


# The API server

NO_CREDENTIALS = _reason(
    "no_credentials",
    "Warmgate has no usable credentials for Kubernetes.",
    "Run it in the cluster under its service account, or set WARMGATE_KUBECONFIG.",
)
UNREACHABLE = _reason(
    "unreachable",
    "The Kubernetes API server did not answer.",
    "Warmgate keeps trying. Check the API server, and that workers may connect to it.",
)
NOT_READY = _reason(
    "not_ready",
    "The Kubernetes API server is starting, or is not ready.",
    "Warmgate keeps trying. If it lasts, check the API server, and that Warmgate's account may read `/readyz`.",
)
UNTRUSTED = _reason(
    "untrusted",
    "No TLS connection could be made to the Kubernetes API server.",
    "Check the cluster's address and certificate authority in the kubeconfig or service account.",
)
UNAUTHORIZED = _reason(
    "unauthorized", "Kubernetes does not accept Warmgate's credentials.", "Renew the token or the kubeconfig."
)
FORBIDDEN = _reason(
    "forbidden",
    "Warmgate's Kubernetes role lacks a permission.",
    "Apply the Role and RoleBinding in `deploy/kubernetes` to the pods' namespace.",
)
THROTTLED = _reason(
    "throttled",
    "Kubernetes is throttling Warmgate's requests.",
    "Warmgate keeps trying. If it lasts, give its service account a higher API priority level.",
)
VIEW_EXPIRED = _reason(
    "view_expired",
    "Kubernetes no longer holds the version that a watch or a list began from.",
    "Warmgate reads it afresh. If it lasts, check etcd's compaction interval.",
)
NOT_INSTALLED = _reason(
    "crd_missing",
    "The cluster does not serve agent-sandbox's v1beta1 resources.",
    "Install agent-sandbox 0.5.4 or later, with its extensions.",
)
NAMESPACE_MISSING = _reason(
    "namespace_missing",
    "The pods' namespace does not exist or is being deleted.",
    "Create it, or correct WARMGATE_KUBERNETES_NAMESPACE.",
)
REJECTED = _reason(
    "rejected",
    "Kubernetes or the agent-sandbox controller rejected Warmgate's request.",
    "Look for an admission policy on SandboxClaims, and check agent-sandbox's version.",
)

# Claims

CLAIM_QUOTA = _reason(
    "claim_quota",
    "The namespace's quota allows no more SandboxClaims.",
    "The launch goes on when there is room. Release a run, or raise the ResourceQuota.",
)
POD_QUOTA = _reason(
    "pod_quota",
    "The namespace's quota has no room for another pod.",
    "The launch goes on when there is room. Release a run, or raise the ResourceQuota.",
)
CLAIM_NOT_OURS = _reason(
    "claim_not_ours", "A SandboxClaim has this run's name, but was not made for it.", "Retry the run."
)
POOL_MISSING = _reason(
    "pool_missing",
    "The SandboxWarmPool does not exist.",
    "Create it in the pods' namespace, or correct WARMGATE_KUBERNETES_POOLS.",
)
TEMPLATE_MISSING = _reason(
    "template_missing", "The pool's SandboxTemplate does not exist.", "Create it, or correct the pool's reference."
)
CONTROLLER_SILENT = _reason(
    "controller_silent",
    "The agent-sandbox controller has not answered.",
    "Check that the controller is running, with `--extensions`.",
)
CONTROLLER_ERROR = _reason(
    "controller_error",
    "The agent-sandbox controller could not make the pod, and is retrying.",
    "`kubectl describe sandboxclaim` shows its error.",
)

# Pods

COLD_START = _reason(
    "cold_start",
    "The pool had no warm pod, so one is starting cold.",
    "The launch goes on once it is ready. A larger pool avoids the wait.",
)
POD_STARTING = _reason(
    "pod_starting", "The claimed pod is not ready.", "The launch goes on once it is. If it lasts, describe the pod."
)
IMAGE_PULL = _reason(
    "image_pull",
    "The pod's image cannot be pulled.",
    "Check the image's name and the pull secret in the pool's SandboxTemplate.",
)
UNSCHEDULABLE = _reason(
    "unschedulable", "No node can take the pod.", "Add nodes, or ease the SandboxTemplate's requests and selectors."
)
CONTAINER_FAILED = _reason(
    "container_failed",
    "The pod's container did not start, or has stopped.",
    "`kubectl describe pod` and `kubectl logs` show why.",
)
POD_UNTRUSTED = _reason(
    "pod_untrusted",
    "The pod behind the claim failed a check, so it was given nothing.",
    "Find out what else writes Pods or Sandboxes in the namespace, then retry the run.",
)
NETWORK_BLOCKED = _reason(
    "network_blocked",
    "Kubernetes says that the pod is ready, but the worker cannot connect to it.",
    "Let workers reach the pods' port: agent-sandbox's default NetworkPolicy does not. "
    "From outside the cluster, pod addresses must be routable.",
)
