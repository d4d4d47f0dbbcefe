import socket
from contextlib import ExitStack

import pytest

from adminui.clients.localpods import Nursery
from adminui.demo.standins.server import LoopbackServer
from agenthost.host.app import build_app
from agenthost.host.pod import Pod
from agenthost.host.settings import HostSettings
from tests.pod.support import Callback, Driver


@pytest.fixture(scope="session")
def copilot_runtime(tmp_path_factory):
    """Where the shared pool's pods look for Copilot's runtime. Nothing is there unless a test puts it there."""
    return tmp_path_factory.mktemp("copilot") / "runtime"


@pytest.fixture(scope="session")
def pod_nursery(tmp_path_factory, copilot_runtime):
    settings = {"WARMGATE_POD_HEARTBEAT_SECONDS": "0.05", "WARMGATE_POD_COPILOT_RUNTIME": str(copilot_runtime)}
    with Nursery(tmp_path_factory.mktemp("pods"), settings) as nursery:
        yield nursery


@pytest.fixture(scope="session")
def callback_server():
    callback = Callback()
    with callback.server:
        yield callback


@pytest.fixture
def callback(callback_server):
    callback_server.status, callback_server.headers, callback_server.calls = 204, {}, []
    return callback_server


@pytest.fixture
def local_pod(pod_nursery):
    pod = pod_nursery.spawn()
    yield pod
    log = pod.log_tail(10**6)
    assert pod.stop()
    assert not [word for word in ("Traceback", "marker", "sk-stand-in", "A request failed") if word in log], log


@pytest.fixture
def host(local_pod, model, callback):
    """Our host, as a process of its own, in standby."""
    return Driver(local_pod.url, model.provider(), callback.url, local_pod.configure_secret)


@pytest.fixture
def upstream(strict_pod, model, callback):
    return Driver(strict_pod.url, model.provider(), callback.url)


@pytest.fixture(params=["host", "upstream"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def host_with(tmp_path, model, callback):
    """Our host inside this process, for settings that the shared pool lacks."""
    with ExitStack() as servers:

        def start(**settings):
            app = build_app(Pod(HostSettings(scratch_root=tmp_path, **settings)))
            return Driver(servers.enter_context(LoopbackServer(app)).url, model.provider(), callback.url)

        yield start


@pytest.fixture
def dead_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"
