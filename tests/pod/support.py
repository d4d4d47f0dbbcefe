"""What the pod tests share: a console's callback, and a launcher's view of one pod."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import Response

from adminui.clients.agenthost import AgentHostClient
from adminui.clients.http import session
from adminui.clients.turnstream import Delta
from adminui.demo.standins.server import LoopbackServer
from adminui.reasons import Refused
from agenthost.wire.a2a import TurnRequest, TurnSetup
from agenthost.wire.binding import least_binding
from agenthost.wire.configure import CONFIGURE_SECRET_HEADER, ByokProvider, ConfigureRequest, CopilotCredential

RUN = "6eb78548-a627-4897-bf2d-941d8d42a9f6"
TOKEN = SecretStr("turn+token/that-is-a-marker=")
BEARER = {"Authorization": f"Bearer {TOKEN.get_secret_value()}"}


class Callback:
    """Answers every request with `status` and `headers`, and records its path, headers and body."""

    def __init__(self):
        self.status, self.headers, self.calls = 204, {}, []
        self.server = LoopbackServer(self)
        self.url = self.server.url

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        self.calls.append((request.url.path, request.headers, await request.json()))
        await Response(status_code=self.status, headers=self.headers)(scope, receive, send)


@dataclass
class Driver:
    url: str
    provider: ByokProvider
    callback_url: str | None
    secret: SecretStr | None = None
    client: AgentHostClient = field(init=False)

    def __post_init__(self):
        self.client = AgentHostClient(self.url, self.secret)

    def request(self, **changes):
        fields = {
            "run_id": RUN,
            "turn_bearer_token": TOKEN,
            "byok_provider_configuration": self.provider,
            "model_provider_key": "provider-1",
            "tool_approval_api_base_url": self.callback_url,
            "effective_permission_binding": least_binding(RUN),
        }
        return ConfigureRequest(**fields | changes)

    def configure(self, **changes):
        return self.client.configure(self.request(**changes))

    def post_configure(self, **changes):
        """With changes to the JSON itself, which the client's own types would not let through."""
        return self.http("POST", "/configure", self.configure_headers(), json=self.request().to_wire() | changes)

    def configure_headers(self):
        secret = {CONFIGURE_SECRET_HEADER: self.secret.get_secret_value()} if self.secret else {}
        return {"Content-Type": "application/json", **secret}

    def http(self, method, path, headers=None, **options):
        return session().request(method, self.url + path, headers=headers, timeout=30, **options)

    def stream(self, request=None, limits=None):
        return self.client.stream_turn(TOKEN, request or turn(), limits=limits)

    def ask(self, text="Hello", **setup):
        return list(self.stream(turn(text, **setup)))


def turn(text="Hello", **setup):
    defaults = {"run_id": RUN, "effective_permission_binding": least_binding(RUN)}
    return TurnRequest(run_id=RUN, text=text, setup=TurnSetup(**defaults | setup))


def copilot(token="gho_marker", seconds=600, run_id=RUN):
    expiry = datetime.now(UTC) + timedelta(seconds=seconds)
    return CopilotCredential(snapshot_reference="snapshot-1", access_token=token, expires_at=expiry, run_id=run_id)


def spoken(events):
    return "".join(event.text for event in events if isinstance(event, Delta))


def first_delta(events):
    return next(event for event in events if isinstance(event, Delta))


def refusal(action, *arguments, **options):
    with pytest.raises(Refused) as raised:
        action(*arguments, **options)
    return raised.value
