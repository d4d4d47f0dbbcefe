import json
import ssl
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import pytest
import trustme

from adminui.secretstore import azure, store
from tests.servers import vault as vault_server
from tests.stores import keyvault


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def answer(self):
        body, address = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
        request = SimpleNamespace(method=self.command, headers=self.headers, json=body and json.loads(body))
        request.origin, request.path, request.query = self.server.url, address.path, dict(parse_qsl(address.query))
        self.server.requests.append(request)
        status, reply, *headers = self.server.app(request)
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **dict(*headers),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *line):
        pass


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def serve(authority):
    """`serve(app)` answers on loopback with `app(request)`: a status, JSON, and perhaps headers."""
    servers = []

    def serve(app, *, tls=False):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.app, server.requests = app, []
        server.url = f"http{'s' * tls}://127.0.0.1:{server.server_port}"
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def _vault():
    with vault_server.server() as running:
        yield running


@pytest.fixture
def vault(_vault, database, settings):
    """Chooses a real Vault, under a fresh prefix and with only the documented policy."""
    prefix = f"test-{uuid4().hex[:8]}"
    settings.SECRET_STORE = "vault"
    settings.VAULT = settings.VAULT | {"url": _vault.url, "prefix": prefix, "token": _vault.token(prefix)}
    return _vault


@pytest.fixture
def key_vault(serve, authority, database, settings, monkeypatch, tmp_path):
    """Chooses the Key Vault stand-in, through the real SDK and with an explicit credential. It is the server."""
    server = serve(keyvault.KeyVault(), tls=True)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(azure, "credential", lambda settings: keyvault.Credential())
    monkeypatch.setattr(azure, "SecretClient", partial(azure.SecretClient, verify_challenge_resource=False))
    store._azure.cache_clear()
    settings.SECRET_STORE = "azure"
    settings.AZURE = settings.AZURE | {"url": server.url, "prefix": "test"}
    return server
