from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.capabilities.models import Grant, Provider, State
from adminui.identity import gate
from adminui.identity.models import Agent, Organization
from adminui.operations.models import Duty
from adminui.runs.models import Pod, Run
from adminui.web.live import live


class Errand(NamedTuple):
    done: bool
    title: str
    why: str
    path: str


@requires(Permission.VIEW)
def overview(request: HttpRequest) -> HttpResponse:
    warm = Pod.objects.filter(state=Pod.State.WARM).count()
    return live(request, "console/overview.html", lambda: {"warm": warm, **_context()}, version=(log.latest(), warm))


def _context() -> dict[str, Any]:
    agents = [(agent, gate.why_not(agent)) for agent in Agent.objects.order_by("name")]
    runs = list(Run.objects.order_by("-pk")[:8])
    errands = _errands(any(agent.state == Agent.State.ACCEPTED for agent, _ in agents), bool(runs))
    return {
        "errands": [] if runs and errands[0].done else errands,
        "barred": [(agent, refusal) for agent, refusal in agents if refusal],
        "agent_count": len(agents),
        "able_count": sum(refusal is None for _, refusal in agents),
        "live_count": Run.objects.filter(ended_at=None).count(),
        "outstanding": Duty.objects.filter(closed_at=None, state=Duty.State.DUE).count(),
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
