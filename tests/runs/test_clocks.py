import time
from email.utils import formatdate

import pytest

from adminui.clients.agenthost import AgentHostClient
from adminui.demo.standins.github import installations
from tests.fixtures.capabilities import grant


@pytest.fixture
def skewed(upstream, monkeypatch):
    def skew(seconds):
        pod = upstream.pods[0]
        handler = pod._server.RequestHandlerClass
        monkeypatch.setattr(handler, "date_time_string", lambda _: formatdate(time.time() + seconds, usegmt=True))
        return pod

    return skew


@pytest.mark.parametrize(("seconds", "side"), [(300, "ahead of"), (-300, "behind")])
def test_a_pod_whose_clock_is_off_gets_no_credential_that_it_must_time(launch, agent, copilot, skewed, seconds, side):
    grant(copilot, agent.tags.get())
    pod, run = skewed(seconds), launch(provider="copilot")
    assert (run.state, run.reason_code, pod.configures, run.receipts.count()) == ("refused", "pod_clock_wrong", [], 0)
    assert f"s {side} the console's" in run.refusal.message


def test_a_key_with_no_expiry_needs_no_clock_and_our_pod_tells_its_time(launch, request):
    assert abs(AgentHostClient(launch().endpoint).clock().timestamp() - time.time()) < 30
    request.getfixturevalue("skewed")(300)
    assert launch().state == "ready"


def test_a_token_that_has_expired_by_the_consoles_clock_is_not_delivered(
    launch, agent, repository, upstream, monkeypatch
):
    grant(repository, agent.tags.get())
    monkeypatch.setattr(installations, "TOKEN_SECONDS", -60)
    run = launch(repository=repository.name)
    assert (run.reason_code, upstream.pods[0].configures) == ("credential_expired_before_delivery", [])
