"""Serves one pod on a socket, with or without mTLS."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from agenthost.host.app import build_app
from agenthost.host.pod import Pod
from agenthost.host.settings import MAX_CONNECTIONS, REQUEST_SECONDS, HostSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MutualTls:
    context: ssl.SSLContext
    client_name: str

    @classmethod
    def load(cls, *, certificate: Path, key: Path, ca: Path, client_name: str) -> "MutualTls":
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca)
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_cert_chain(certificate, key, password="")  # an encrypted key fails, where it would prompt
        return cls(context, client_name)

    def admits(self, certificate: dict[str, Any]) -> bool:
        """The handshake checked chain and usage. Every pod holds a certificate from this CA, so the name counts too."""
        common = [value for part in certificate.get("subject", ()) for kind, value in part if kind == "commonName"]
        alternative = [value for kind, value in certificate.get("subjectAltName", ()) if kind == "DNS"]
        return self.client_name in common + alternative


def _protocol(tls: MutualTls | None) -> type[H11Protocol]:
    class Protocol(H11Protocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._admitted = tls is None or tls.admits(transport.get_extra_info("peercert"))
            if self._admitted:
                self.loop.call_later(REQUEST_SECONDS, self._drop_if_silent)
            else:
                log.warning("Dropped a caller whose certificate has another name")
                transport.abort()

        def _drop_if_silent(self) -> None:
            if self.cycle is None:
                self.transport.abort()

        def data_received(self, data: bytes) -> None:
            if self._admitted:  # a request that came with the handshake is still delivered after the abort
                super().data_received(data)

    return Protocol


class _Server(uvicorn.Server):
    def __init__(self, pod: Pod, tls: MutualTls | None, on_listening: Callable[[], object]) -> None:
        config = uvicorn.Config(
            build_app(pod),
            http=_protocol(tls),
            ws="none",
            loop="asyncio",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        config.load()
        config.ssl = tls.context if tls else None
        super().__init__(config)
        self._pod = pod
        self._on_listening = on_listening

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_listening()
        asyncio.get_running_loop().run_in_executor(None, self._pod.try_sandbox)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._pod.close()  # first, so that an open stream ends by saying that its turn was cancelled
        await super().shutdown(sockets)


def serve(
    listener: socket.socket, settings: HostSettings, *, tls: MutualTls | None = None, on_listening: Callable[[], object]
) -> None:
    """Returns when the process is told to stop."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _Server(Pod(settings), tls, on_listening).run([listener])
