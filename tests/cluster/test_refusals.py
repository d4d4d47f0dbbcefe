"""What the controller may say of a claim, written to a real API server while the stand-in controller is stopped."""

import pytest

from adminui.reasons import Refused
from adminui.runs.pools import kubernetes
from tests.cluster.support import claim, refuses_with, waits_with


@pytest.mark.parametrize(
    ("said", "ends_so", "code"),
    [
        ("ReconcilerError", waits_with, "kubernetes_controller_error"),
        ("PodFailed", refuses_with, "kubernetes_container_failed"),
        ("InvalidMetadata", refuses_with, "kubernetes_rejected"),
    ],
)
def test_a_claims_condition_gives_a_reason_and_its_message_is_not_kept(
    cluster, make_pool, controller, monkeypatch, said, ends_so, code
):
    monkeypatch.setattr(kubernetes, "WATCH_SECONDS", 1)
    pool, marker = make_pool(), "a-registry-password-in-an-error"
    with controller.stopped():
        name = claim(pool)
        ready = {"type": "Ready", "status": "False", "reason": said, "message": marker}
        ready["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        cluster.call("PATCH", f"sandboxclaims/{name}/status", {"status": {"conditions": [ready]}})
        ends_so(code, pool.resolve, name)
        with pytest.raises(Refused) as refused:
            pool.resolve(name)
    assert marker not in refused.value.message
