"""A script of an API server's replies while it starts. The cluster tests and the outages use a real one."""

import pytest
from starlette.responses import JSONResponse

from adminui.clients.kubernetes.access import Access
from adminui.clients.kubernetes.api import PODS, Api
from adminui.clients.kubernetes.errors import PASSING
from adminui.demo.standins.server import LoopbackServer
from adminui.reasons import Refused, kubernetes

POD = {"metadata": {"name": "one"}}
FOUND = 200, POD
DENIED = 403, {"kind": "Status", "message": 'User "worker" cannot get resource "pods" in API group ""'}
NOT_ADMITTED = 403, {"kind": "Status", "message": 'pods "one" is forbidden: not yet ready to handle request'}


@pytest.fixture(scope="module")
def get_pod():
    script = {}

    async def app(scope, receive, send):
        status, body = (script["readyz"], {}) if scope["path"] == "/readyz" else script["replies"].pop(0)
        await JSONResponse(body, status)(scope, receive, send)

    def get_pod(*replies, readyz):
        script.update(replies=list(replies), readyz=readyz)
        try:
            return Api(lambda: Access(server.url, lambda: None), "pods").get(PODS, "one")
        except Refused as refusal:
            return refusal.reason

    with LoopbackServer(app) as server:
        yield get_pod


@pytest.mark.parametrize(("reply", "readyz"), [(DENIED, 403), (DENIED, 500), (NOT_ADMITTED, 500), ((404, {}), 500)])
def test_a_refusal_from_a_server_that_is_not_ready_is_waited_out(get_pod, reply, readyz):
    assert get_pod(reply, readyz=readyz) is kubernetes.NOT_READY
    assert kubernetes.NOT_READY in PASSING


def test_a_server_that_became_ready_just_after_its_denial_is_asked_again(get_pod):
    assert get_pod(DENIED, FOUND, readyz=200) == POD


@pytest.mark.parametrize("readyz", [200, 404])  # a proxy may not pass it on
def test_a_denial_from_a_ready_server_stands(get_pod, readyz):
    assert get_pod(DENIED, DENIED, readyz=readyz) is kubernetes.FORBIDDEN
