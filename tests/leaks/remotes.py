"""Loopback servers that misbehave as careless real ones do."""

import base64
from contextlib import contextmanager
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from adminui.demo.standins.server import LoopbackServer

CREDENTIAL_HEADERS = ("authorization", "x-stamp", "x-api-key", "api-key", "x-team-token", "x-vault-token")


class Bystander:
    """Nothing should ever reach it. It is where redirects point, and the proxy that the environment names."""

    def __init__(self):
        self.requests = []
        self.server = LoopbackServer(self)
        self.url = self.server.url

    async def __call__(self, scope, receive, send):
        self.requests.append((scope["method"], scope["path"]))
        await Response(status_code=502)(scope, receive, send)


class Careless:
    """Stands before a stand-in. While it fails, each reply quotes the request's credentials in four spellings."""

    def __init__(self, app, bystander):
        self.app, self.bystander = app, bystander
        self.status, self.spared, self.failed = None, 0, 0
        self.received = []
        self.server = LoopbackServer(self)
        self.url = self.server.url

    @contextmanager
    def failing(self, status, *, after=0):
        self.status, self.spared = status, after
        try:
            yield
        finally:
            self.status = None

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        body = await request.body()
        self.received.append((request.headers, body))
        self.spared -= 1
        if self.status and self.spared < 0:
            self.failed += 1
            return await self.echo(request, body)(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def again():
            return unread.pop() if unread else await receive()

        return await self.app(scope, again, send)

    def echo(self, request, body):
        given = [request.headers[name] for name in CREDENTIAL_HEADERS if name in request.headers]
        text = " ".join(given) or f"{request.url.path} {body.decode()}"
        forms = [text, base64.b64encode(text.encode()).decode(), text.encode().hex(), quote(text, safe="")]
        first = self.failed % len(forms)  # a client may keep only the start of a message
        said = " ".join(forms[first:] + forms[:first])
        fields = dict.fromkeys(["message", "error_description", "name", "login", "turnkeyErrorCode"], said)
        error = said if "/login/" in request.url.path else {"message": said, "type": said, "code": said}
        headers = {"Location": f"{self.bystander.url}{request.url.path}", "X-Request-Id": text[:200]}
        return JSONResponse({**fields, "code": 3, "details": [], "error": error}, self.status, headers)
