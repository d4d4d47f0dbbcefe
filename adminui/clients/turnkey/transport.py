"""Sends stamped bytes to Turnkey: pacing, timeouts and bounded retries."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import requests
from pydantic import SecretStr, TypeAdapter, ValidationError
from urllib3.exceptions import LocationParseError, MaxRetryError

from adminui.clients.http import session
from adminui.clients.turnkey.errors import TurnkeyRefused, detail_for, reason_for
from adminui.clients.turnkey.models import Activity, ApiKey, Failure, Whoami
from adminui.reasons import Reason
from adminui.reasons import turnkey as reasons

T = TypeVar("T")
CONNECT_TIMEOUT = 5.0
MAX_REPLY_BYTES = 32 * 2**20


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@dataclass(frozen=True)
class Reply:
    """Turnkey's answer, whatever its status. The readers raise `TurnkeyRefused` unless it is a well-formed 200."""

    status: int
    failure: Failure | None
    document: Any = field(repr=False)
    uncertain: bool = False
    """Some try got no reply or a server error, so a write may have taken effect whatever this reply says."""

    @property
    def reason(self) -> Reason | None:
        if self.status != 200:
            return reason_for(self.status, self.failure)
        return None if isinstance(self.document, dict) else reasons.WRONG_SERVICE

    def find(self, *path: str) -> Any:
        if self.reason:
            raise TurnkeyRefused(self.reason, detail_for(self.status, self.failure), uncertain=self._in_doubt)
        value = self.document
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def read(self, shape: type[T], *path: str) -> T:
        try:
            value: T = _adapter(shape).validate_python(self.find(*path))  # type: ignore[arg-type]
        except ValidationError as error:
            where = ".".join(map(str, (*path, *error.errors()[0]["loc"])))
            raise TurnkeyRefused(reasons.MALFORMED_REPLY, f"Field: {where}.", uncertain=True) from None
        return value

    def whoami(self) -> Whoami:
        return self.read(Whoami)

    def api_keys(self) -> list[ApiKey]:
        return self.read(list[ApiKey], "apiKeys")

    def activity(self) -> Activity:
        return self.read(Activity, "activity")

    @property
    def _in_doubt(self) -> bool:
        return self.uncertain or self.status == 200


class Transport:
    def __init__(self, base_url: str, pace: Callable[[], None], timeout: float, retry_waits: Sequence[float]) -> None:
        self._base_url = base_url.strip().rstrip("/")
        self._http = session(through_proxy=self._base_url.lower().startswith("https://"))
        self._pace = pace
        self._timeout = timeout
        self._retry_waits = retry_waits

    def post(self, path: str, body: bytes, stamp: SecretStr) -> Reply:
        """Resending is safe: Turnkey answers identical bytes with the activity that they already made."""
        waits = list(self._retry_waits)
        uncertain = False
        while True:
            self._pace()
            try:
                status, document = self._exchange(path, body, stamp)
            except TurnkeyRefused as refusal:
                uncertain = refusal.uncertain = uncertain or refusal.uncertain
                if refusal.reason is not reasons.REPLY_LOST or not waits:
                    raise
            else:
                uncertain = uncertain or status >= 500
                reply = Reply(status, None if status == 200 else _failure(document), document, uncertain)
                if reply.reason not in reasons.TRANSIENT or not waits:
                    return reply
            time.sleep(waits.pop(0))

    def close(self) -> None:
        self._http.close()

    def _exchange(self, path: str, body: bytes, stamp: SecretStr) -> tuple[int, Any]:
        try:
            with self._http.post(
                f"{self._base_url}/public/v1/{path}",
                data=body,
                headers={"Content-Type": "application/json", "X-Stamp": stamp.get_secret_value()},
                timeout=(min(CONNECT_TIMEOUT, self._timeout), self._timeout),
                stream=True,
            ) as response:
                return response.status_code, _document(self._content(response), stamp)
        except (requests.RequestException, LocationParseError) as error:
            reason = _network_reason(error)
        # Raised out here so that it does not carry the library's exception, which holds the request and its stamp.
        raise TurnkeyRefused(reason, uncertain=reason in (reasons.REPLY_LOST, reasons.TLS_FAILED))

    def _content(self, response: requests.Response) -> bytes:
        content = bytearray()
        for chunk in response.iter_content(2**16):
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise TurnkeyRefused(reasons.MALFORMED_REPLY, "The reply is too large.", uncertain=True)
        return bytes(content)


def _network_reason(error: Exception) -> Reason:
    if isinstance(error, requests.exceptions.InvalidHeader):
        return reasons.STAMP_MISSING
    if isinstance(error, ValueError):
        return reasons.BAD_URL
    if isinstance(error, requests.exceptions.SSLError):
        return reasons.TLS_FAILED
    never_connected = error.args and isinstance(error.args[0], MaxRetryError)
    return reasons.UNREACHABLE if never_connected else reasons.REPLY_LOST


def _document(content: bytes, stamp: SecretStr) -> Any:
    """A server that echoes the request must not get its stamp into a message that is shown or stored."""
    try:
        return json.loads(
            content.replace(stamp.get_secret_value().encode(), b"[stamp]") if len(stamp) > 64 else content
        )
    except (ValueError, RecursionError):
        return None


def _failure(document: Any) -> Failure | None:
    try:
        failure = Failure.model_validate(document)
    except ValidationError:
        return None
    return failure if failure.message and failure.model_fields_set & {"code", "details"} else None
