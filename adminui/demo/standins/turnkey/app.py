"""The stand-in's HTTP face: faults, authentication and routing."""

import json
import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from adminui.demo.standins.server import LostReply
from adminui.demo.standins.turnkey import activities, secrets, users
from adminui.demo.standins.turnkey.queries import QUERIES
from adminui.demo.standins.turnkey.state import Directory, Organization, expires_at, new_id
from adminui.demo.standins.turnkey.switches import Switches
from adminui.demo.standins.turnkey.wire import ApiError, Json, check_stamp, conform

LABEL = "A stand-in for Turnkey, for demos and tests. It is not Turnkey and protects nothing."
MAX_BODY_BYTES = 4 * 2**20


class TurnkeyStandIn:
    """Serve `app`. Each root key becomes a root user, under a threshold of 1, unless `state_file` already exists.

    A request is answered without yielding to the event loop, so requests never interleave.
    """

    def __init__(
        self, root_public_keys: Sequence[str], *, state_file: Path | None = None, switches: Switches | None = None
    ) -> None:
        self.switches = switches or Switches()
        self.requests: Counter[str] = Counter()
        """By endpoint, such as `list_users`, refused ones included."""
        self._state_file = state_file
        self._next_turn = 0.0
        saved = Organization.load(state_file) if state_file and state_file.exists() else None
        self._organization = saved or _found(root_public_keys, self._now())
        self._save()
        self.organization_id = self._organization.directory.organization_id
        self.enclave_signer = secrets.signer(self._organization.directory)
        self.app = Starlette(
            routes=[Route("/", PlainTextResponse(LABEL)), Route("/{path:path}", self._serve, methods=["POST"])]
        )

    def knows(self, public_key: str) -> bool:
        return self._organization.directory.holder(public_key) is not None

    async def _serve(self, request: Request) -> Response:
        prefix, _, endpoint = request.url.path.rpartition("/")
        self.requests[endpoint] += 1
        is_write = prefix == "/public/v1/submit" and endpoint in activities.ENDPOINTS.values()
        try:
            body = await _read(request)
            self._admit()
            if not is_write and not (prefix == "/public/v1/query" and endpoint in QUERIES):
                raise ApiError(404, "Not Found")
            call = self._authenticate(request.headers.get("X-Stamp"), body)
            if self.switches.without_secrets and endpoint.endswith("_secrets"):
                raise ApiError(403, "request not authorized", "REQUEST_NOT_AUTHORIZED")
            if not is_write:
                return _reply(200, QUERIES[endpoint](call))
            answer = activities.submit(call, endpoint)
        except ApiError as error:
            return _reply(error.status, error.body)
        self._save()
        if self.switches.lose_replies > 0:
            self.switches.lose_replies -= 1
            return LostReply()
        return _reply(200, answer)

    def _admit(self) -> None:
        if self.switches.outage:
            raise ApiError(503, "service unavailable")
        if self.switches.rate_limit_next > 0:
            self.switches.rate_limit_next -= 1
        elif self._take_turn():
            return
        raise ApiError(429, "Too many requests. Please wait and try again in a few seconds", "RATE_LIMIT_EXCEEDED")

    def _take_turn(self) -> bool:
        """Allows a second's worth of requests at once, and a little jitter in a client that keeps to the rate."""
        if not self.switches.requests_per_second:
            return True
        now, interval = time.monotonic(), 1 / self.switches.requests_per_second
        if self._next_turn - now > max(1 - interval, 0) + interval / 10:
            return False
        self._next_turn = max(self._next_turn, now) + interval
        return True

    def _authenticate(self, header: str | None, body: bytes) -> activities.Call:
        stamp = check_stamp(header, body)
        try:
            document = json.loads(body.decode())
        except (ValueError, RecursionError):
            raise ApiError(400, "bad request body", "REQUEST_INVALID") from None
        caller = self._organization.directory.holder(stamp.public_key)
        self._check_organization(conform(document, {"organizationId": str})["organizationId"], bool(caller))
        if not caller:
            unknown = f"could not find public key in organization {self.organization_id}"
            if self.switches.unknown_key_status == 403:
                raise ApiError(403, f"authentication failed: {unknown}")
            raise ApiError(401, unknown, "PUBLIC_KEY_NOT_FOUND")
        now, expiry = self._now(), expires_at(caller[1])
        if expiry is not None and expiry <= now:
            raise ApiError(401, f"expired api key publicKey {stamp.public_key}", "API_KEY_EXPIRED")
        return activities.Call(self._organization, self.switches, now, body, document, stamp, caller)

    def _check_organization(self, named: str, key_is_ours: bool) -> None:
        if named == self.organization_id:
            return
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", named):
            raise ApiError(400, "malformed organization ID provided", "INVALID_ORGANIZATION_ID")
        if key_is_ours:
            sides = f"request is targeting organization {named}, but voters are in organization {self.organization_id}"
            raise ApiError(400, f"organization mismatch: {sides}", "ORGANIZATION_MISMATCH")
        raise ApiError(404, "no organization found with the given ID", "ORGANIZATION_NOT_FOUND")

    def _now(self) -> float:
        return time.time() + self.switches.clock_offset

    def _save(self) -> None:
        if self._state_file:
            self._organization.save(self._state_file)


def _found(root_public_keys: Sequence[str], now: float) -> Organization:
    if not root_public_keys:
        raise ValueError("The stand-in needs a root public key.")
    directory = Directory(new_id())
    roots = [
        {
            "userName": "root" if number == 1 else f"root-{number}",
            "apiKeys": [{"apiKeyName": "root-key", "publicKey": public_key}],
            "authenticators": [],
            "oauthProviders": [],
            "userTags": [],
        }
        for number, public_key in enumerate(dict.fromkeys(root_public_keys), 1)
    ]
    try:
        directory.quorum = {"threshold": 1, **users.create_users(directory, {"users": roots}, now)}
    except ApiError:
        raise ValueError("A root public key is a compressed P-256 point: 66 hex characters, from 02 or 03.") from None
    return Organization(directory)


async def _read(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise ApiError(400, "bad request body: too large", "REQUEST_INVALID")
    return bytes(body)


def _reply(status: int, document: Json) -> Response:
    return Response(json.dumps(document), status, {"X-Stand-In": "turnkey"}, "application/json")
