"""Where the API server is, and how to prove who we are. Nothing is read that a setting did not name."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from adminui.reasons import Refused
from adminui.reasons import kubernetes as reasons


@dataclass(frozen=True)
class Access:
    url: str
    authorization: Callable[[], SecretStr | None]
    """Called for each request, as tokens rotate."""
    verify: str | bool = True
    certificate: tuple[str, str] | None = None
    server_name: str | None = None
    proxy: SecretStr | None = None


def origin(scheme: str, address: str, port: object) -> str:
    return f"{scheme}://[{address}]:{port}" if ":" in address else f"{scheme}://{address}:{port}"


def in_cluster(account_folder: Path) -> Access:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    token = account_folder / "token"
    if not host or not token.is_file():
        raise Refused(reasons.NO_CREDENTIALS, "No service account token is mounted here.")
    return Access(
        origin("https", host, port),
        lambda: SecretStr(f"Bearer {token.read_text().strip()}"),
        verify=str(account_folder / "ca.crt"),
    )


def from_kubeconfig(path: Path, context: str = "") -> Access:
    from kubernetes import client, config  # slow to import, and not needed in a cluster

    loaded: Any = client.Configuration()
    loaded.proxy = None  # it starts from the environment's
    try:
        config.load_kube_config(str(path), context or None, loaded, persist_config=False)  # type: ignore[no-untyped-call]
    except Exception:  # its errors are of many kinds, and quote the file
        which = f"the context `{context}`" if context else "a current context"
        raise Refused(reasons.NO_CREDENTIALS, f"`{path}` cannot be read as a kubeconfig with {which}.") from None

    def authorization() -> SecretStr | None:
        bearer = loaded.auth_settings().get("BearerToken")  # which runs an exec plugin again once its token expires
        return SecretStr(bearer["value"]) if bearer else None

    return Access(
        loaded.host.rstrip("/"),
        authorization,
        verify=loaded.verify_ssl and (loaded.ssl_ca_cert or True),
        certificate=(loaded.cert_file, loaded.key_file) if loaded.cert_file else None,
        server_name=loaded.tls_server_name,
        proxy=SecretStr(loaded.proxy) if loaded.proxy else None,
    )
