"""Who may call what. Every path needs the run's turn token, unless it is listed here."""

import hmac
import logging

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agenthost.host.pod import Pod
from agenthost.host.rejection import Rejection
from agenthost.wire.configure import CONFIGURE_SECRET_HEADER

log = logging.getLogger(__name__)

_UNAUTHORIZED = PlainTextResponse("Unauthorized", 401, {"WWW-Authenticate": 'Bearer realm="agentweaver-agent-host"'})
_NOT_READY = PlainTextResponse("This pod is not configured.", 503)


class Guard:
    def __init__(self, app: ASGIApp, pod: Pod) -> None:
        self._app = app
        self._pod = pod

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._choose(scope["path"], Headers(scope=scope))(scope, receive, send)
        except Rejection as rejection:
            await rejection.response()(scope, receive, send)
        except Exception as error:
            # The server would log the traceback, whose text may quote a credential. Left alone, it answers 500.
            log.error("A request failed (%s)", type(error).__name__)

    def _choose(self, path: str, headers: Headers) -> ASGIApp:
        run, secret = self._pod.run, self._pod.settings.configure_secret
        if path == "/healthz":
            return self._app
        if path == "/configure":
            allowed = secret is None or _matches(headers.get(CONFIGURE_SECRET_HEADER), secret)
            return self._app if allowed else _UNAUTHORIZED
        if run is None:
            return _NOT_READY
        previews = path.startswith("/preview-runner/")
        token = run.config.preview_runner_credential if previews else run.config.turn_bearer_token
        if not _matches(headers.get("Authorization"), token, prefix="Bearer "):
            return _UNAUTHORIZED
        run.refuse_other_runs(headers.get("X-Agentweaver-Run-Id"))
        return self._app


def _matches(offered: str | None, secret: SecretStr | None, *, prefix: str = "") -> bool:
    """A secret that was never given matches nothing."""
    if not offered or not secret:
        return False
    return hmac.compare_digest(offered.encode(), (prefix + secret.get_secret_value()).encode())
