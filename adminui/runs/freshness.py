"""No credential is delivered once it has expired, by the console's clock or by the pod's."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils.timezone import now

from adminui.clients.agenthost import AgentHostClient
from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.models import Receipt
from agenthost.wire.configure import ConfigureRequest

MOST_SKEW = timedelta(minutes=2)


def require(pod: AgentHostClient, request: ConfigureRequest, drafts: Iterable[Receipt]) -> None:
    if any(draft.expires_at and draft.expires_at <= now() for draft in drafts):
        raise Refused(reasons.EXPIRED_BEFORE_DELIVERY)
    copilot = request.copilot_credential  # the only one whose expiry the pod judges for itself
    if copilot and copilot.expires_at and (pod_time := pod.clock()):
        skew = pod_time - now()
        if abs(skew) > MOST_SKEW or copilot.expires_at <= pod_time:
            side = "ahead of" if skew > timedelta() else "behind"
            raise Refused(reasons.POD_CLOCK_WRONG, f"It is {abs(skew).total_seconds():.0f} s {side} the console's.")
