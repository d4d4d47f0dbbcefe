"""Starting the rig, and reaching it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import requests
import trustme
from requests.adapters import HTTPAdapter

from adminui.console import certificates

POOL = "bench"


@dataclass(frozen=True)
class Cluster:
    folder: Path
    api_port: int
    pod_port: int

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.api_port}"

    @property
    def settings(self) -> dict[str, str]:
        return {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self.api_port),
            "WARMGATE_KUBERNETES_ACCOUNT_DIR": str(self.folder),
            "WARMGATE_KUBERNETES_LOOPBACK_PODS": "true",
            "WARMGATE_KUBERNETES_POD_PORT": str(self.pod_port),
            "WARMGATE_KUBERNETES_POOLS": POOL,
            "WARMGATE_KUBERNETES_TLS_DIR": str(self.folder / "console"),
        }

    @cached_property
    def http(self) -> requests.Session:
        http = requests.Session()
        http.trust_env, http.verify = False, str(self.folder / "ca.crt")
        http.mount("https://", HTTPAdapter(pool_maxsize=100))
        return http

    def came(self, name: str) -> float:
        return float(self.http.get(f"{self.url}/came/{name}", timeout=200).json())


@contextmanager
def started() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="warmgate-rig-") as name:
        folder, authority = Path(name), trustme.CA()
        certificates.issue(folder, timedelta(days=90))
        authority.cert_pem.write_to_path(folder / "ca.crt")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "api.pem")
        (folder / "token").write_text("unchecked")
        with subprocess.Popen([sys.executable, "-m", "benchmarks.rig", name], stdout=subprocess.PIPE) as rig:
            try:
                assert rig.stdout
                yield Cluster(folder, *map(int, rig.stdout.readline().split()))
            finally:
                rig.kill()
