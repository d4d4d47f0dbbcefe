"""The launcher's client for one pod: ours, or an upstream AgentHost."""

import json
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import requests
from pydantic import SecretStr
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, MaxRetryError
from urllib3.util import create_urllib3_context

from adminui.clients.http import session
from adminui.clients.turnstream import TurnLimits, TurnStream
from adminui.reasons import Reason, Refused
from adminui.reasons import pod as reasons
from agenthost.wire import a2a
from agenthost.wire.configure import CONFIGURE_SECRET_HEADER, STATE_HEADER, ConfigureRequest, McpTokenRequest

CONNECT_SECONDS = 5
MAX_REPLY_BYTES = 64 * 1024

_STATES = ("standby", "configuring", "failed")
_RUN_ROUTE_REFUSALS = {401: reasons.POD_TOKEN_REJECTED, 503: reasons.POD_NOT_READY}
_TURN_REFUSALS = {**_RUN_ROUTE_REFUSALS, 400: reasons.TURN_REJECTED, 413: reasons.TURN_PROMPT_TOO_LARGE}
_REPLAY_REFUSALS = {**_RUN_ROUTE_REFUSALS, 404: reasons.TURN_NOT_REPLAYABLE}
_CONFIGURE_REFUSALS = {
    **dict.fromkeys((400, 413, 415, 422), reasons.CONFIGURE_REJECTED),
    **dict.fromkeys((401, 403), reasons.CONFIGURE_FORBIDDEN),
    **dict.fromkeys((409, 500, 507), reasons.POD_SETUP_FAILED),
    # These come from something between us and the pod, and say nothing of what the pod did.
    **dict.fromkeys((502, 503, 504), reasons.CONFIGURE_REPLY_LOST),
}


@dataclass(frozen=True)
class PodTls:
    """PEM files. A pod's certificate cannot hold its address, so it is checked against `server_name`."""

    ca: Path
    certificate: Path
    key: Path
    server_name: str = "agentweaver-agenthost"


@lru_cache(maxsize=4)
def _context(tls: PodTls, *digests: bytes) -> ssl.SSLContext:
    """Loading the files costs as much as a handshake. Keyed by their digests, so a renewal is used at once."""
    context = create_urllib3_context()
    context.load_verify_locations(tls.ca)
    context.load_cert_chain(tls.certificate, tls.key)
    return context


class _NamedPeer(HTTPAdapter):
    def __init__(self, tls: PodTls) -> None:
        context = _context(tls, *(sha256(file.read_bytes()).digest() for file in (tls.ca, tls.certificate, tls.key)))
        self._trust: dict[str, Any] = {"ssl_context": context, "assert_hostname": tls.server_name}
        super().__init__()

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        kwargs |= self._trust
        super().init_poolmanager(*args, **kwargs)

    def cert_verify(self, *request: object) -> None:
        """It would add the public authorities to the context."""


class AgentHostClient:
    """It keeps no state and never resends, so any thread may use it. Every failure is a `Refused`."""

    def __init__(self, url: str, configure_secret: SecretStr | None = None, tls: PodTls | None = None) -> None:
        if tls and not url.startswith("https://"):
            raise ValueError("A pod that is reached over mTLS needs an https:// URL.")
        self.url = url.rstrip("/")
        self._configure_secret = configure_secret
        self._tls = tls

    def health(self, *, timeout: float = 5) -> str:
        """`standby` or `ready`. Our host may also be `configuring` or `failed`, which upstream calls `standby`."""
        with self._request("GET", "/healthz", timeout=timeout) as reply:
            body, state = _json(reply), reply.headers.get(STATE_HEADER)
        if reply.status_code != 200 or body not in ("standby", "ready"):
            raise Refused(reasons.POD_BAD_REPLY)
        return str(state if body == "standby" and state in _STATES else body)

    def clock(self) -> datetime | None:
        """The pod's time, to the second, if its `Date` header tells it."""
        with self._request("GET", "/healthz") as reply, suppress(ValueError, OverflowError):
            return parsedate_to_datetime(reply.headers.get("Date", "")).replace(tzinfo=UTC)
        return None

    def configure(self, request: ConfigureRequest, *, timeout: float = 300) -> str | None:
        """Delivers the run's credentials, and returns the effective working directory: the pod's text, to be scrubbed.

        After POD_UNREACHABLE nothing was sent. After CONFIGURE_REPLY_LOST, ask `holds_token`. Giving up early spoils
        an upstream pod, hence the long timeout.
        """
        secret = self._configure_secret
        headers = {CONFIGURE_SECRET_HEADER: secret.get_secret_value()} if secret else {}
        lost = reasons.CONFIGURE_REPLY_LOST
        with self._request("POST", "/configure", headers, request.to_wire(), timeout=timeout, lost=lost) as reply:
            body = _json(reply)
        if reply.status_code == 409 and isinstance(body, str):
            raise Refused(reasons.POD_TAKEN)
        if reply.status_code // 100 != 2:
            raise _refusal(reply, body, _CONFIGURE_REFUSALS)
        if _field(body, "runId") not in (None, request.run_id):
            raise Refused(reasons.POD_RUN_MISMATCH)
        directory = _field(body, "effectiveWorkingDirectory")
        return directory if isinstance(directory, str) else None

    def holds_token(self, turn_token: SecretStr) -> bool:
        """Proof that the pod was configured by us: it is ready, lets our token in, and lets nobody in without it."""
        if self.health() != "ready":
            return False
        path = f"/tool-approvals/{uuid4()}"
        with self._request("GET", path) as stranger:
            if stranger.status_code != 401:
                return False
        with self._request("GET", path, _bearer(turn_token)) as reply:
            return reply.status_code == 404 and _field(_json(reply), "state") == "unknown"

    def renew_mcp_token(self, turn_token: SecretStr, mcp_broker_token: SecretStr) -> None:
        body = McpTokenRequest(mcp_broker_token=mcp_broker_token).to_wire()
        with self._request("POST", "/configure/mcp-token", _bearer(turn_token), body) as reply:
            if reply.status_code != 204:
                raise _refusal(reply, _json(reply), {**_RUN_ROUTE_REFUSALS, 400: reasons.MCP_TOKEN_REJECTED})

    def cancel(self, turn_token: SecretStr, *, run_id: str, message_id: str | None = None) -> bool:
        """True if the pod says that the turn is over. Otherwise, as always upstream, only removing the pod stops it."""
        body = a2a.TurnReference(run_id=run_id, message_id=message_id).to_wire()
        try:
            with self._request("POST", a2a.CANCEL_PATH, _bearer(turn_token), body) as reply:
                return reply.status_code == 200
        except Refused:
            return False

    def call(
        self,
        method: str,
        path: str,
        token: SecretStr,
        body: dict[str, Any] | None,
        *,
        missing: Reason,
        timeout: float,
        limit: int,
    ) -> object:
        """Any other route of a configured pod: its JSON. `missing` is what a 404 means."""
        with self._request(method, path, _bearer(token), body, timeout=timeout) as reply:
            said = _json(reply, limit)
        if reply.status_code != 200:
            raise _refusal(reply, said, {**_RUN_ROUTE_REFUSALS, 404: missing})
        return said

    def stream_turn(
        self, turn_token: SecretStr, turn: a2a.TurnRequest, *, limits: TurnLimits | None = None
    ) -> TurnStream:
        """The turn is sent when iteration starts. Upstream needs the run's binding in `turn.setup`."""
        return self._stream(a2a.STREAM_PATH, turn_token, turn.to_wire(), _TURN_REFUSALS, limits or TurnLimits())

    def reattach(
        self, turn_token: SecretStr, *, run_id: str, message_id: str, after: int, limits: TurnLimits | None = None
    ) -> TurnStream:
        """Rejoins a turn on our host, after the event numbered `after`. Upstream gives TURN_NOT_REPLAYABLE."""
        body = a2a.TurnReference(run_id=run_id, message_id=message_id, after=after).to_wire()
        return self._stream(a2a.REPLAY_PATH, turn_token, body, _REPLAY_REFUSALS, limits or TurnLimits())

    def _stream(
        self, path: str, token: SecretStr, body: dict[str, Any], refusals: dict[int, Reason], limits: TurnLimits
    ) -> TurnStream:
        @contextmanager
        def send() -> Iterator[requests.Response]:
            headers = {**_bearer(token), "Accept": "text/event-stream", "A2A-Version": "1.0"}
            # The stream applies its own limits first. This one only frees a thread that never got its headers.
            timeout = limits.idle_seconds + CONNECT_SECONDS
            with self._request(
                "POST", path, headers, body, timeout=timeout, lost=reasons.TURN_CONNECTION_LOST
            ) as reply:
                if reply.status_code != 200:
                    raise _refusal(reply, _json(reply), refusals)
                if not reply.headers.get("Content-Type", "").startswith("text/event-stream"):
                    raise Refused(reasons.POD_BAD_REPLY)
                yield reply

        return TurnStream(send, limits)

    @contextmanager
    def _request(
        self,
        method: str,
        path: str,
        headers: dict[str, str] | None = None,
        body: dict[str, Any] | None = None,
        *,
        timeout: float = 5,
        lost: Reason = reasons.POD_NO_REPLY,
    ) -> Iterator[requests.Response]:
        """Each has its own connection: on a reused one, "never arrived" cannot be told from "reply lost"."""
        try:
            with (
                self._session() as http,
                http.request(
                    method,
                    self.url + path,
                    headers={"Accept-Encoding": "identity", **(headers or {})},
                    json=body,
                    timeout=(min(CONNECT_SECONDS, timeout), timeout),
                    stream=True,
                ) as reply,
            ):
                yield reply
            return
        except OSError as error:
            reason = _transport_reason(error) or lost
        raise Refused(reason)  # outside the handler: the exception holds the request, and may quote the reply

    def _session(self) -> requests.Session:
        http = session()
        if self._tls:
            http.mount("https://", _NamedPeer(self._tls))
        return http


def _transport_reason(error: OSError) -> Reason | None:
    if not isinstance(error, requests.RequestException):
        return reasons.POD_TLS_FAILED  # a certificate file is missing or unreadable
    cause = error.args[0] if error.args else None
    if not isinstance(cause, MaxRetryError):
        return None
    if isinstance(cause.reason, ConnectTimeoutError):  # which includes a refused connection
        return reasons.POD_UNREACHABLE
    return reasons.POD_TLS_FAILED if isinstance(error, requests.exceptions.SSLError) else None


def _bearer(token: SecretStr) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.get_secret_value()}"}


def _json(reply: requests.Response, limit: int = MAX_REPLY_BYTES) -> object:
    """None for a body that is too long or is not JSON."""
    body = bytearray()
    for chunk in reply.iter_content(MAX_REPLY_BYTES):
        body += chunk
        if len(body) > limit:
            return None
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _field(body: object, name: str) -> object:
    return body.get(name) if isinstance(body, dict) else None


def _refusal(reply: requests.Response, body: object, by_status: dict[int, Reason]) -> Refused:
    return reasons.pod_refusal(_field(body, "error"), otherwise=by_status.get(reply.status_code, reasons.POD_BAD_REPLY))
