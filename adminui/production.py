"""The settings for Kubernetes, for replicas and for a TLS proxy. docs/deploy.md and docs/kubernetes.md list them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adminui.environment import count, flag, text

YEAR = 365 * 24 * 60 * 60


@dataclass(frozen=True)
class Kubernetes:
    pools: tuple[str, ...] = ()
    """SandboxWarmPool names, the default first."""
    with_local_pool: bool = True
    namespace: str = "warmgate-pods"
    kubeconfig: Path | None = None
    context: str = ""
    account_folder: Path = Path("/var/run/secrets/kubernetes.io/serviceaccount")
    pod_port: int = 8088
    tls_folder: Path | None = Path("/mnt/a2a-tls")
    """None sends credentials to pods in the clear."""
    loopback_pods: bool = False


@dataclass(frozen=True)
class Serving:
    replicated: bool
    proxies: int
    """How many proxies in front of the console add to X-Forwarded-For."""


def kubernetes(*, demo: bool) -> Kubernetes:
    pools = tuple(dict.fromkeys(re.findall(r"[^\s,;]+", text("KUBERNETES_POOLS").lower())))
    if demo or not pools:
        return Kubernetes()
    tls_folder = Path(text("KUBERNETES_TLS_DIR", str(Kubernetes.tls_folder))).expanduser()
    return Kubernetes(
        pools=pools,
        with_local_pool=flag("LOCAL_POOL"),
        namespace=text("KUBERNETES_NAMESPACE", Kubernetes.namespace).lower(),
        kubeconfig=Path(text("KUBECONFIG")).expanduser() if text("KUBECONFIG") else None,
        context=text("KUBERNETES_CONTEXT"),
        account_folder=Path(text("KUBERNETES_ACCOUNT_DIR", str(Kubernetes.account_folder))),
        pod_port=count("KUBERNETES_POD_PORT", Kubernetes.pod_port),
        tls_folder=None if flag("KUBERNETES_INSECURE_HTTP") else tls_folder,
        loopback_pods=flag("KUBERNETES_LOOPBACK_PODS"),
    )


def serving(origin: str) -> Serving:
    return Serving(
        replicated=flag("REPLICATED"),
        proxies=count("TRUSTED_PROXIES", 1 if origin.startswith("https://") else 0),
    )


def adjust(settings: dict[str, Any]) -> None:
    """Django's own settings that follow from the origin and the database."""
    settings["MIDDLEWARE"].insert(1, "django.middleware.clickjacking.XFrameOptionsMiddleware")
    if settings["ORIGIN"].startswith("https://"):
        settings.update(SECURE_SSL_REDIRECT=True, SECURE_HSTS_SECONDS=YEAR, SECURE_HSTS_INCLUDE_SUBDOMAINS=True)
        # Browsers preload whole registered domains only, which is not a console's to ask for.
        settings.setdefault("SILENCED_SYSTEM_CHECKS", []).append("security.W021")
    database = settings["DATABASES"]["default"]
    if database["ENGINE"] == "django.db.backends.postgresql":
        # Without these, a server that vanishes holds each thread for as long as the kernel keeps trying.
        patience = {"connect_timeout": 5, "keepalives_idle": 20, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
        database["OPTIONS"] = {"application_name": "warmgate", **patience, **database.get("OPTIONS", {})}
