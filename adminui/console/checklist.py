"""The steps from an empty console to its first run."""

from typing import NamedTuple

from adminui.accounts.roles import Permission
from adminui.capabilities.models import Grant, Provider, State
from adminui.identity.models import Agent, Organization
from adminui.runs.models import Run


class Errand(NamedTuple):
    done: bool
    title: str
    why: str
    path: str
    needs: Permission


def errands() -> list[Errand]:
    """Empty once a run has been launched. A refused launch does not count."""
    is_connected = Organization.objects.exclude(connected_at=None).exists()
    has_run = Run.objects.exclude(launched_at=None).exists()
    if is_connected and has_run:
        return []
    providers = Provider.objects.filter(state=State.ACTIVE)
    latest = providers.order_by("pk").last()
    return [
        Errand(
            is_connected,
            "Connect your Turnkey organization",
            "Warmgate makes its own API key, and you register the public half.",
            "/organization/",
            Permission.ADMINISTER,
        ),
        Errand(
            Agent.objects.filter(state=Agent.State.ACCEPTED).exists(),
            "Provision an agent",
            "Its key is made on its own host, fenced, and proven.",
            "/agents/new/",
            Permission.START,
        ),
        Errand(
            Grant.objects.filter(revoked_at=None, source__in=providers).exists(),
            "Grant your provider to a tag" if latest else "Add a model provider and grant it to a tag",
            "An identity grants nothing by itself.",
            f"/capabilities/providers/{latest.pk}/" if latest else "/capabilities/",
            Permission.ADMINISTER,
        ),
        Errand(has_run, "Launch a run", "It gets a warm pod and one-time credentials.", "/runs/new/", Permission.START),
    ]


def next_of(listed: list[Errand]) -> Errand | None:
    return next((errand for errand in listed if not errand.done), None)
