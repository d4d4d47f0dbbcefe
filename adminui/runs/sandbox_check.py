"""Whether agents can run commands."""

from adminui.reasons import Refused
from adminui.reasons import workspace as reasons
from agenthost.sandbox import bubblewrap


def check() -> Refused | None:
    """For a worker: it starts a real sandbox, as a local pod would."""
    problem = bubblewrap.probe()
    return Refused(reasons.BY_POD_CODE[problem]) if problem else None
