from typing import Any

from django.http import HttpRequest, HttpResponse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.console import attention, checklist
from adminui.console.stats.plots import plots
from adminui.identity import gate
from adminui.identity.models import Agent
from adminui.operations.models import Duty
from adminui.runs import pause
from adminui.runs.models import Pod, Run
from adminui.web.live import live, tick
from adminui.web.navigation import Section, menu_path


@requires(Permission.VIEW)
def overview(request: HttpRequest) -> HttpResponse:
    return live(request, "console/overview.html", _context, version=(log.latest(), tick(10)))


def _context() -> dict[str, Any]:
    agents = list(Agent.objects.exclude(state=Agent.State.REVOKED).order_by("name"))
    runs = list(Run.objects.order_by("-pk")[:6])
    errands = checklist.errands()
    return {
        "errands": errands,
        "next": checklist.next_of(errands),
        "concerns": attention.concerns(agents),
        "pause": pause.current(),
        "agent_count": len(agents),
        "able_count": sum(gate.why_not(agent) is None for agent in agents),
        "live_count": Run.objects.filter(ended_at=None).count(),
        "warm": Pod.objects.filter(state=Pod.State.WARM).count(),
        "outstanding": Duty.objects.filter(closed_at=None, state=Duty.State.DUE).count(),
        "plots": plots(),
        "runs": runs,
    }


urlpatterns = [
    menu_path("", overview, name="overview", section=Section.TOP, icon="layout-dashboard"),
]
