"""The list of agents, an agent's page, and its buttons."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

import django_filters
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.utils.timezone import now

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log, sql
from adminui.audit.models import Event
from adminui.identity import agents, gate
from adminui.identity.drift import compare, fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.exports import drift as export_drift
from adminui.identity.handoff import hand_off
from adminui.identity.hosts import own_origin
from adminui.identity.models import Agent, Tag
from adminui.identity.pages import common
from adminui.operations import duties
from adminui.operations.kinds import KINDS
from adminui.operations.models import Duty
from adminui.web import filters
from adminui.web.listing import Listing
from adminui.web.live import live, unchanged
from adminui.web.navigation import Section, menu_path

HOST_ONLINE_WITHIN = timedelta(seconds=10)
MILESTONES = [code for code in IdentityEvent if code.startswith("agent.") and not code.startswith("agent.proof_")]


class AgentFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter(label="Name, key or user id", method="search", max_length=filters.LONGEST)
    state = django_filters.ChoiceFilter(
        label="State", choices=[*Agent.State.choices, ("locked", "Locked")], empty_label="Any", method="in_state"
    )
    tag = django_filters.ModelChoiceFilter(
        "tags", label="Tag", queryset=Tag.objects.order_by("name"), empty_label="Any"
    )

    def search(self, rows: QuerySet[Agent], name: str, text: str) -> QuerySet[Agent]:
        return rows.filter(Q(name__icontains=text) | Q(public_key__startswith=text.lower()) | Q(user_id=text.lower()))

    def in_state(self, rows: QuerySet[Agent], name: str, state: str) -> QuerySet[Agent]:
        locked = Q(locked_at__isnull=False) & ~Q(state__in=Agent.ENDED)
        return rows.filter(locked) if state == "locked" else rows.filter(state=state).exclude(locked)


AGENTS = Listing(
    "agents",
    "identity/agents.html",
    "-id",
    [
        *("id", "name", "state", "reason_code", "locked_at", "public_key", "user_id", "host", "profile", "created_at"),
        *("acceptance__tag_id", "acceptance__deny_id", "acceptance__accepted_at"),
    ],
    AgentFilter,
)


@requires(Permission.VIEW)
def agent_list(request: HttpRequest) -> HttpResponseBase:
    rows = Agent.objects.select_related("acceptance")
    rows = rows if "format" in request.GET else rows.prefetch_related("tags")
    return AGENTS.respond(request, rows, context=common.overview, version=common.overview_version())


def _version(pk: UUID) -> object:
    query = "SELECT batch_id, host_seen_at > %s FROM identity_agent WHERE id = %s"
    [(batch_id, online)] = sql.rows(query, now() - HOST_ONLINE_WITHIN, pk) or [(None, None)]
    query = "SELECT state, MAX(updated_at) FROM operations_operation WHERE subject_id IN (%s, %s) GROUP BY 1 ORDER BY 1"
    return log.latest(), online, sql.rows(query, str(pk), str(UUID(str(batch_id or pk)))), common.overview_version()


@requires(Permission.VIEW)
def agent_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    version = _version(pk)  # first, so that it is never newer than the page
    if nothing_new := unchanged(request, version):
        return nothing_new
    agent = get_object_or_404(Agent, pk=pk)
    operation = agents.operations(agent).last()
    agent.refresh_from_db()
    busy = operation is not None and not operation.ended_at
    online = bool(agent.host_seen_at and now() - agent.host_seen_at < HOST_ONLINE_WITHIN)

    def context() -> dict[str, Any]:
        title = KINDS[operation.kind].title if operation else ""
        shown = {"operation": operation, "operation_title": title, "busy": busy, "host_online": online}
        return shown | _details(agent) | {"origin": own_origin(request)}

    every = 0.25 if common.is_checking() or (busy and (online or not agent.user_id)) else 1 if busy else 2
    return live(request, "identity/agent.html", context, version=version, every=every)


def _details(agent: Agent) -> dict[str, Any]:
    directory = Directory.load()
    overview = common.overview(directory)
    findings = list(agent.findings.filter(resolved_at=None).order_by("pk"))
    differences = []
    if agent.user_id and agent.state in (Agent.State.REFUSED, Agent.State.DRIFTED):
        standing = fence.standing(overview["organization"], directory.tags, directory.policies)
        differences = compare.of_agent(agent, standing, directory)
    return overview | {
        "agent": agent,
        "ended": agent.state in Agent.ENDED,
        "why_not": gate.why_not(agent),
        "findings": findings,
        "differences": differences,
        "only_exports_differ": differences and all(each.reason in export_drift.REASONS for each in differences),
        "tags": agent.tags.order_by("name"),
        "witnessed": agent.acceptances.exclude(witnessed_at=None).order_by("pk").last(),
        "hand_off": hand_off(agent),
        "outstanding": duties.of(agent.subject).filter(state=Duty.State.DUE).exclude(reason_code=""),
        "events": Event.objects.filter(subject_id=str(agent.pk), code__in=MILESTONES).order_by("-seq")[:6],
    }


def _button(permission: Permission, act: Callable[[Agent, HttpRequest], object]) -> Callable[..., HttpResponse]:
    @requires(post=permission)
    def view(request: HttpRequest, pk: UUID) -> HttpResponse:
        act(get_object_or_404(Agent, pk=pk), request)
        return redirect("agent", pk)

    return view


# Revoking cannot be undone, so it takes more than the right to stop things.
BUTTONS = {
    "retry": _button(Permission.START, lambda agent, _: agents.provision(name=agent.name, public_key=agent.public_key)),
    "prove": _button(Permission.START, lambda agent, _: agents.prove(agent)),
    "repair": _button(
        Permission.START, lambda agent, request: agents.repair(agent, stepwise="stepwise" in request.POST)
    ),
    "rotate": _button(Permission.START, lambda agent, _: agents.rotate(agent)),
    "confirm": _button(Permission.START, lambda agent, request: agents.confirm_key(agent, request.POST.get("key", ""))),
    "unlock": _button(Permission.START, lambda agent, _: agents.unlock(agent)),
    "revoke": _button(Permission.START, lambda agent, _: agents.revoke(agent)),
    "lock": _button(Permission.STOP, lambda agent, _: agents.lock(agent)),
    "cancel": _button(Permission.STOP, lambda agent, _: agents.cancel(agent)),
}


urlpatterns = [
    menu_path("agents/", agent_list, name="agents", section=Section.IDENTITY, icon="bot"),
    path("agents/<uuid:pk>/", agent_page, name="agent"),
    *(path(f"agents/<uuid:pk>/{name}/", view, name=f"agent_{name}") for name, view in BUTTONS.items()),
]
