"""Requests to one namespace. Each is safe to repeat, and every failure is a `Refused`."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter

from adminui.clients.http import session
from adminui.clients.kubernetes.access import Access
from adminui.clients.kubernetes.errors import PASSING, Conflict, Missing, from_status
from adminui.reasons import Refused
from adminui.reasons import kubernetes as reasons

Json = dict[str, Any]

CONNECT_SECONDS = 3
REPLY_SECONDS = 10
PAGE_SIZE = 500


@dataclass(frozen=True)
class Resource:
    prefix: str
    plural: str


_EXTENSIONS = "/apis/extensions.agents.x-k8s.io/v1beta1"
CLAIMS = Resource(_EXTENSIONS, "sandboxclaims")
WARM_POOLS = Resource(_EXTENSIONS, "sandboxwarmpools")
SANDBOXES = Resource("/apis/agents.x-k8s.io/v1beta1", "sandboxes")
PODS = Resource("/api/v1", "pods")


class _Connections(HTTPAdapter):
    def __init__(self, server_name: str | None) -> None:
        self._naming = {"server_hostname": server_name, "assert_hostname": server_name} if server_name else {}
        super().__init__(pool_maxsize=32)

    def build_connection_pool_key_attributes(self, *arguments: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments)
        return host, {**pool, **self._naming}


class _Link:
    def __init__(self, access: Access) -> None:
        self.access = access
        # A watch that is left early takes its connection with it. Apart, the others' connections stay open.
        self.calls, self.watches = self._session(), self._session()

    def _session(self) -> requests.Session:
        http = session()
        http.verify, http.cert = self.access.verify, self.access.certificate
        http.mount("https://", _Connections(self.access.server_name))
        if self.access.proxy:
            http.proxies = {"all": self.access.proxy.get_secret_value()}
        return http

    def request(
        self, method: str, path: str, seconds: float, *, stream: bool = False, **options: Any
    ) -> requests.Response:
        proof = self.access.authorization()
        return (self.watches if stream else self.calls).request(
            method,
            self.access.url + path,
            headers={"Authorization": proof.get_secret_value()} if proof else {},
            timeout=(CONNECT_SECONDS, seconds),
            stream=stream,
            **options,
        )


class Api:
    """Any thread may use it. Credentials are loaded at the first request, and again when they are refused."""

    def __init__(self, access: Callable[[], Access], namespace: str) -> None:
        self._access = access
        self._namespace = namespace
        self._link: _Link | None = None
        self._linking = threading.Lock()

    def get(self, resource: Resource, name: str) -> Json | None:
        try:
            return self._call("get", "GET", resource, name)
        except Missing:
            return None

    def create(self, resource: Resource, body: Json) -> Json | None:
        """None if the name is taken."""
        try:
            return self._call("create", "POST", resource, params={"fieldValidation": "Strict"}, json=body)
        except Conflict:
            return None

    def delete(self, resource: Resource, name: str, *, uid: str) -> Json | None:
        """The object lingers until all that it owns is gone. None if it is gone already."""
        options = {"propagationPolicy": "Foreground", "preconditions": {"uid": uid}}
        try:
            left = self._call("delete", "DELETE", resource, name, json=options)
        except (Missing, Conflict):
            return None
        return None if left["kind"] == "Status" else left

    def each(self, resource: Resource, selector: str) -> Iterator[Json]:
        """Every page. If it raises, what it gave so far proves nothing about the rest."""
        params = {"labelSelector": selector, "limit": PAGE_SIZE}
        while True:
            page = self._call("list", "GET", resource, params=params)
            yield from page["items"]
            if not (token := page["metadata"].get("continue")):
                return
            params["continue"] = token

    def watch(self, resource: Resource, name: str, *, after: str, seconds: float) -> Iterator[Json | None]:
        """Each version of one object after the version `after`, and None when it is deleted."""
        params = {
            "watch": 1,
            "fieldSelector": f"metadata.name={name}",
            "resourceVersion": after,
            "timeoutSeconds": math.ceil(seconds),
        }
        with _transport(), self._send("watch", "GET", resource, "", seconds + CONNECT_SECONDS, params=params) as reply:
            for line in filter(None, reply.iter_lines(64 * 1024)):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise from_status(event["object"]["code"], event["object"], verb="watch", resource=resource.plural)
                yield None if event["type"] == "DELETED" else event["object"]

    def _call(self, verb: str, method: str, resource: Resource, name: str = "", **options: Any) -> Json:
        with _transport(), self._send(verb, method, resource, name, REPLY_SECONDS, **options) as reply:
            body: Json = reply.json()
        if not isinstance(body, dict) or "metadata" not in body:
            raise Refused(reasons.UNREACHABLE, "What answered is not an API server.")
        return body

    def _send(
        self, verb: str, method: str, resource: Resource, name: str, seconds: float, **options: Any
    ) -> requests.Response:
        path = f"{resource.prefix}/namespaces/{self._namespace}/{resource.plural}/{quote(name, safe='')}".rstrip("/")

        def attempt() -> requests.Response:
            return self._linked().request(method, path, seconds, stream=verb == "watch", **options)

        def failure(reply: requests.Response) -> Exception | None:
            if reply.status_code < 300:
                return None
            return from_status(reply.status_code, _status(reply), verb=verb, resource=resource.plural)

        reply = self._persist(attempt)
        error = failure(reply)
        if isinstance(error, Refused) and error.reason not in PASSING:
            self._require_ready()
            error = failure(reply := attempt())  # it may have become ready between the two requests
        if error:
            raise error
        return reply

    def _persist(self, attempt: Callable[[], requests.Response]) -> requests.Response:
        try:
            reply = attempt()
        except requests.ConnectionError as error:
            if isinstance(error, requests.Timeout):
                raise
            self._link = None  # kept connections die together, and a certificate may have been replaced
            reply = attempt()
        if reply.status_code == 401:
            reply.close()
            self._link = None
            reply = attempt()
        elif reply.status_code == 429 and reply.headers.get("Retry-After", "1") == "1":
            reply.close()
            time.sleep(1)  # a longer pause is for the caller, which can give its thread back
            reply = attempt()
        return reply

    def _require_ready(self) -> None:
        """A server that has just started denies everything until it has read its roles, in the very words of a real
        denial. Every account may read `/readyz`, so a denial of that tells the two apart."""
        status = self._linked().request("GET", "/readyz", REPLY_SECONDS).status_code
        if status == 403 or status >= 500:
            raise Refused(reasons.NOT_READY, f"`/readyz` gave status {status}.")

    def _linked(self) -> _Link:
        with self._linking:
            link = self._link = self._link or _Link(self._access())
            return link


@contextmanager
def _transport() -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, ValueError) as error:
        # A balancer with no server behind it hangs up in mid-handshake, which is an SSLError too.
        distrust = isinstance(error, requests.exceptions.SSLError) and "certificate" in str(error).lower()
        raise Refused(reasons.UNTRUSTED if distrust else reasons.UNREACHABLE) from None
    except OSError:  # a token or certificate file
        raise Refused(reasons.NO_CREDENTIALS) from None


def _status(reply: requests.Response) -> Json:
    with reply, suppress(ValueError):
        if isinstance(body := reply.json(), dict) and body.get("kind") == "Status":
            return body
    return {}
