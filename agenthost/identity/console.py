"""Calls to the console, signed with the agent's key. There is no other credential."""

from collections.abc import Callable
from urllib.parse import urlsplit

import requests
from pydantic import ValidationError

from agenthost.identity.profiles import HostError
from agenthost.wire import enrolment
from agenthost.wire.enrolment import Call, Reply
from agenthost.wire.stamp import Key

Post = Callable[[bytes, dict[str, str]], tuple[int, bytes]]
NONCE_TRIES = 8
"""Two commands that share a key spend each other's nonces."""


class Unreachable(HostError):
    """It may answer later."""


def origin_of(url: str) -> str:
    """Any page's address will do."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return f"{parts.scheme}://{parts.netloc.lower()}".removesuffix(":443" if parts.scheme == "https" else ":80")
    except ValueError:
        pass
    raise HostError("Give the console's address, starting with http:// or https://.")


class Console:
    def __init__(self, url: str, post: Post | None = None) -> None:
        self.origin = origin_of(url)
        self._post = post or self._over_http
        self._nonce = ""
        self._http = requests.Session()
        self._http.trust_env = self.origin.startswith("https://")

    def call(self, key: Key, call: Call) -> Reply:
        body = call.model_dump_json().encode()
        for _ in range(NONCE_TRIES):
            reply = self._send(key, body)
            self._nonce = reply.nonce
            if not (reply.refusal and reply.refusal.code == "host_nonce_spent"):
                return reply
        raise Unreachable("The console refuses every nonce. Check the clocks of its replicas.")

    def _send(self, key: Key, body: bytes) -> Reply:
        stamp = key.stamp(enrolment.signed_text(self.origin, self._nonce, body))
        headers = {
            enrolment.ORIGIN_HEADER: self.origin,
            enrolment.NONCE_HEADER: self._nonce,
            enrolment.STAMP_HEADER: stamp.get_secret_value(),
        }
        status, content = self._post(body, headers)
        if status >= 500 or status == 429:
            raise Unreachable(f"The console at {self.origin} cannot answer now (HTTP {status}).")
        try:
            return Reply.model_validate_json(content)
        except ValidationError:
            raise HostError(f"{self.origin} did not answer as a Warmgate console does (HTTP {status}).") from None

    def _over_http(self, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        headers = {**headers, "Content-Type": "application/json"}
        try:
            reply = self._http.post(
                self.origin + enrolment.PATH, body, headers=headers, timeout=(5, 30), allow_redirects=False
            )
        except requests.exceptions.SSLError:
            raise HostError(f"{self.origin} has no trusted certificate. Set REQUESTS_CA_BUNDLE.") from None
        except requests.RequestException:
            raise Unreachable(f"Cannot reach the console at {self.origin}.") from None
        return reply.status_code, reply.content
