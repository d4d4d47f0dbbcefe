"""Whether agents can run commands."""

from adminui.reasons import Refused, by_code
from adminui.reasons import workspace as reasons
from adminui.runs import pools
from adminui.runs.models import Run, Turn
from agenthost.sandbox import bubblewrap


def check() -> Refused | None:
    """For a worker: it starts a real sandbox, as a local pod would. Of other pools it knows what pods last said."""
    if pools.LOCAL not in pools.offered():
        answered = Run.objects.filter(turns__state=Turn.State.COMPLETED).exclude(workspace=Run.Workspace.NONE)
        code = answered.order_by("-pk").values_list("sandbox_problem", flat=True).first()
        return Refused(by_code(code)) if code else None
    problem = bubblewrap.probe()
    return Refused(reasons.BY_POD_CODE[problem]) if problem else None
