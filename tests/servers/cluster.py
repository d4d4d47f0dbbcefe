"""A real kube-apiserver, etcd and garbage collector on loopback, with agent-sandbox's CRDs and our manifests."""

import json
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import requests
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from adminui.clients import http
from adminui.console import certificates
from tests.on_postgres import free_port
from tests.servers import programs
from tests.waiting import until

ROOT = Path(__file__).parents[2]
NAMESPACE = "warmgate-pods"

_EXTENSIONS = "/apis/extensions.agents.x-k8s.io/v1beta1"
_PREFIXES = {
    **dict.fromkeys(["sandboxclaims", "sandboxtemplates", "sandboxwarmpools"], _EXTENSIONS),
    **dict.fromkeys(["roles", "rolebindings"], "/apis/rbac.authorization.k8s.io/v1"),
    "sandboxes": "/apis/agents.x-k8s.io/v1beta1",
}
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Cluster:
    """Acts as the cluster's admin. A path with no leading slash is in the pods' namespace: `pods/NAME/status`."""

    def __init__(self, folder):
        self.folder, self.port, self.admin_token = folder, free_port(), secrets.token_hex(16)
        self.url, self.ca = f"https://127.0.0.1:{self.port}", folder / "certs" / "apiserver.crt"
        self.tls = folder / "deploy" / "kubernetes" / "secrets" / "tls"
        self._http = http.session()
        self._http.verify = str(self.ca)
        self._http.headers["Authorization"] = f"Bearer {self.admin_token}"

    def request(self, method, path, body=None, **options):
        if not path.startswith("/"):
            path = f"{_PREFIXES.get(path.partition('/')[0], '/api/v1')}/namespaces/{NAMESPACE}/{path}"
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        return self._http.request(method, self.url + path, json=body, headers=headers, **{"timeout": 30, **options})

    def call(self, method, path, body=None, **params):
        reply = self.request(method, path, body, params=params)
        if not reply.ok:
            raise requests.HTTPError(reply.text, response=reply)
        return reply.json()

    def get(self, path):
        reply = self.request("GET", path)
        return None if reply.status_code == 404 else reply.json()

    def list(self, plural, **params):
        return self.call("GET", plural, **params)["items"]

    def token(self, account="warmgate-worker"):
        return self.call("POST", f"/api/v1/namespaces/warmgate/serviceaccounts/{account}/token", {})["status"]["token"]

    def account_folder(self, folder, account="warmgate-worker"):
        """What Kubernetes mounts in a pod that runs as this service account."""
        folder.mkdir(exist_ok=True)
        shutil.copy(self.ca, folder / "ca.crt")
        (folder / "token").write_text(self.token(account))
        return folder

    def kubeconfig(self, path, user, **cluster):
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [
                {"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.ca)} | cluster}
            ],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *arguments):
        command = [programs.find("kubectl"), f"--kubeconfig={self.folder}/admin", *arguments]
        done = subprocess.run(command, env={"HOME": str(self.folder)}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr  # a warning is a fault too
        return done.stdout

    def is_ready(self):
        try:
            return self.request("GET", "/readyz").ok
        except OSError:
            return False


@contextmanager
def cluster(folder):
    started = Cluster(folder)
    with ExitStack() as stack:
        _start_api_server(started, stack)
        _install_crds(started)
        admin = started.kubeconfig(folder / "admin", {"token": started.admin_token})
        stack.enter_context(
            programs.running(
                folder / "manager.log",
                "kube-controller-manager",
                f"--kubeconfig={admin}",
                "--controllers=garbage-collector-controller,resourcequota-controller",
                "--kube-api-qps=500",
                "--kube-api-burst=500",
                "--leader-elect=false",
                "--secure-port=0",
            )
        )
        _apply_manifests(started)
        yield started


def _start_api_server(started, stack):
    folder, store, peer = started.folder, f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    stack.enter_context(
        programs.running(
            folder / "etcd.log",
            "etcd",
            f"--data-dir={folder}/etcd",
            *(f"--{flag}={store}" for flag in ("listen-client-urls", "advertise-client-urls")),
            *(f"--{flag}={peer}" for flag in ("listen-peer-urls", "initial-advertise-peer-urls")),
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )
    )
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    (folder / "accounts.key").write_bytes(key)
    (folder / "tokens.csv").write_text(f"{started.admin_token},admin,1,system:masters\n")
    log = folder / "apiserver.log"
    server = stack.enter_context(
        programs.running(
            log,
            "kube-apiserver",
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={started.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--cert-dir={folder}/certs",
            f"--client-ca-file={_make_certificates(started)}",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--anonymous-auth=false",
            f"--service-account-issuer={started.url}",
            f"--service-account-key-file={folder}/accounts.key",
            f"--service-account-signing-key-file={folder}/accounts.key",
            "--disable-admission-plugins=ServiceAccount",
            "--profiling=false",
            "--feature-gates=WatchList=false",  # this etcd cannot report a watch's progress
        )
    )
    started.api_server = server
    until(lambda: server.poll() is not None or started.is_ready(), timeout=90)
    assert server.poll() is None, log.read_text()


def _make_certificates(started):
    """The API server trusts the same authority, which gives tests a client certificate for a kubeconfig."""
    shutil.copytree(ROOT / "deploy", started.folder / "deploy", ignore=shutil.ignore_patterns("secrets", ".env"))
    certificates.issue(started.tls, timedelta(days=90))
    return started.tls / "ca" / "tls.crt"


def _install_crds(started):
    for path in (ROOT / "tests" / "cluster" / "crds").glob("*.yaml"):
        crd = yaml.load(path.read_text(), yaml.CSafeLoader)
        # The old version needs the controller's conversion webhook. agent-sandbox 1.0 dropped both.
        crd["spec"].pop("conversion", None)
        crd["spec"]["versions"] = [version for version in crd["spec"]["versions"] if version["name"] == "v1beta1"]
        started.call("POST", _CRDS, crd)
    for plural in ("sandboxclaims", "sandboxtemplates", "sandboxwarmpools", "sandboxes"):
        until(lambda plural=plural: started.request("GET", plural).ok)


def _apply_manifests(started):
    (started.tls.parent / "console.env").write_text("WARMGATE_SESSION_KEY=unused\n")
    started.kubectl("apply", "--kustomize", started.folder / "deploy" / "kubernetes")
