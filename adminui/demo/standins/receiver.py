"""A stand-in for whatever receives webhooks. It checks each signature with the Standard Webhooks library."""

import base64
import secrets
from collections import deque
from typing import Any

from standardwebhooks.webhooks import Webhook, WebhookVerificationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


class StandInReceiver:
    def __init__(self, secret: str | None = None) -> None:
        self.secret = secret or f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        self.taken: deque[tuple[str, dict[str, Any]]] = deque(maxlen=100)
        """The id and body of each message that verified."""
        self.statuses: deque[int] = deque()
        """What to answer the next messages with, in place of 204."""
        self.app = Starlette(routes=[Route("/{path:path}", self._receive, methods=["POST"])])

    async def _receive(self, request: Request) -> Response:
        try:
            body = Webhook(self.secret).verify(await request.body(), dict(request.headers))
        except WebhookVerificationError:
            return Response(status_code=401)
        self.taken.append((request.headers["webhook-id"], body))
        return Response(status_code=self.statuses.popleft() if self.statuses else 204)
