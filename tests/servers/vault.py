"""A real Vault on loopback, in memory. `.ci/install-vault` installs the program."""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import requests

from adminui.clients import http
from tests import needs
from tests.on_postgres import free_port
from tests.waiting import until

PREFIX = "warmgate-test"
POLICY = """\
path "secret/data/PREFIX/*"     { capabilities = ["create", "read", "update"] }
path "secret/metadata/PREFIX/*" { capabilities = ["list", "delete"] }
path "secret/destroy/PREFIX/*"  { capabilities = ["update"] }
"""


class Vault:
    def __init__(self, url, root_token, process):
        self.url, self.http, self.process = url, http.session(), process
        self.http.headers["X-Vault-Token"] = root_token

    def root(self, method, path, **body):
        """A request with the root token."""
        return self.http.request(method, f"{self.url}/v1/{path}", json=body or None, timeout=10)

    def ready(self):
        try:
            return self.root("GET", "secret/config").ok
        except requests.ConnectionError:
            return False

    def token(self, prefix=PREFIX):
        """One with only the policy that the docs give."""
        self.root("PUT", f"sys/policies/acl/{prefix}", policy=POLICY.replace("PREFIX", prefix)).raise_for_status()
        return self.root("POST", "auth/token/create", policies=[prefix]).json()["auth"]["client_token"]

    def environment(self, prefix=PREFIX):
        return {
            "WARMGATE_SECRET_STORE": "vault",
            "WARMGATE_VAULT_URL": self.url,
            "WARMGATE_VAULT_PREFIX": prefix,
            "WARMGATE_VAULT_TOKEN": self.token(prefix),
        }


@contextmanager
def server():
    """Yields a `Vault`."""
    program = shutil.which("vault", path="/opt/warmgate-tools/vault/bin") or needs.program(
        "vault", "Vault (.ci/install-vault)"
    )
    address, root_token = f"127.0.0.1:{free_port()}", secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="warmgate-vault-") as folder:
        process = subprocess.Popen(
            [program, "server", "-dev", "-dev-no-store-token", f"-dev-listen-address={address}"],
            env={"HOME": folder, "VAULT_DEV_ROOT_TOKEN_ID": root_token, "DBUS_SESSION_BUS_ADDRESS": "disabled:"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            running = Vault(f"http://{address}", root_token, process)
            until(lambda: process.poll() is not None or running.ready(), timeout=60)
            assert process.poll() is None, "Vault did not start"
            yield running
        finally:
            process.kill()
            process.wait()


@contextmanager
def vault():
    """Yields the environment that makes a console keep its secrets in a fresh Vault."""
    with server() as running:
        yield running.environment()
