from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.capabilities.models import Grant, Provider, State
from adminui.console import attention
from adminui.console.stats.plots import plots
from adminui.identity import gate
from adminui.identity.models import Agent, Organization
from adminui.operations.models import Duty
from adminui.runs import pause
from adminui.runs.models import Pod, Run
from adminui.web.live import live, tick
from adminui.web.navigation import Section, menu_path


class Errand(NamedTuple):
    done: bool
    title: str
    why: str
    path: str


@requires(Permission.VIEW)
def overview(request: HttpRequest) -> HttpResponse:
    return live(request, "console/overview.html", _context, version=(log.latest(), tick(10)))


def _context() -> dict[str, Any]:
    agents = list(Agent.objects.exclude(state=Agent.State.REVOKED).order_by("name"))
    runs = list(Run.objects.order_by("-pk")[:6])
    errands = _errands(any(agent.state == Agent.State.ACCEPTED for agent in agents), bool(runs))
    return {
        "errands": [] if runs and errands[0].done else errands,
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


def _errands(has_agent: bool, has_run: bool) -> list[Errand]:
    providers = Provider.objects.filter(state=State.ACTIVE)
    return [
        Errand(
            Organization.objects.exclude(connected_at=None).exists(),
            "Connect your Turnkey organization",
            "Warmgate makes its own API key, and you register the public half.",
            "/organization/",
        ),
        Errand(has_agent, "Provision an agent", "Its key is made on its own host, fenced, and proven.", "/agents/new/"),
        Errand(
            Grant.objects.filter(revoked_at=None, source__in=providers).exists(),
            "Add a model provider and grant it to a tag",
            "An identity grants nothing by itself.",
            "/capabilities/",
        ),
        Errand(has_run, "Launch a run", "It gets a warm pod and one-time credentials.", "/runs/new/"),
    ]


urlpatterns = [
    menu_path("", overview, name="overview", section=Section.TOP, icon="layout-dashboard"),
]
