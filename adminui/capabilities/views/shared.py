"""The list, and what the pages of providers, repositories and apps have in common."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import django_filters
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.audit.models import Event
from adminui.capabilities import grants, revocation, sources
from adminui.capabilities.models import Connection, GitHubApp, Grant, Provider, Source, State, source_kinds
from adminui.identity.models import Agent, Tag
from adminui.operations import timeline
from adminui.operations.events import OperationEvent
from adminui.web import filters
from adminui.web.listing import Listing
from adminui.web.live import live
from adminui.web.navigation import Section, menu_path

EVENTS_SHOWN = 15
_ROUTINE = [OperationEvent.DUTY_OPENED, OperationEvent.DUTY_DONE]


class SourceFilter(django_filters.FilterSet):  # type: ignore[misc]
    name = django_filters.CharFilter(label="Name", lookup_expr="icontains", max_length=filters.LONGEST)
    kind = django_filters.ChoiceFilter(label="Type", choices=source_kinds, empty_label="Any")
    state = django_filters.ChoiceFilter(label="State", choices=State.choices, empty_label="Any")


_EXPORT = ["id", "name", "kind", "state", "reason_code", "version", "fingerprint", "created_at", "repository__access"]
_EXPORT += [f"provider__{column}" for column in ("model", "base_url", "test_state", "login", "token_expires_at")]
SOURCES = Listing("capabilities", "capabilities/list.html", "name", _EXPORT, SourceFilter)


@requires(Permission.VIEW)
def source_list(request: HttpRequest) -> HttpResponseBase:
    def context() -> dict[str, Any]:
        agents = list(Agent.objects.only("name").order_by("name"))
        wanted = request.GET.get("agent", "").strip().lower()
        chosen = next((agent for agent in agents if wanted in (agent.name.lower(), str(agent.pk))), None)
        return {"agents": agents, "agent": chosen, "apps": GitHubApp.objects.order_by("name")}

    granted = Prefetch("grants", grants.live(), to_attr="live_grants")
    rows = Source.objects.select_related("provider", "repository").prefetch_related(granted)
    return SOURCES.respond(request, rows, context=context)


def detail(request: HttpRequest, connection: Connection, more: Callable[[], dict[str, Any]] = dict) -> HttpResponse:
    subject = connection.subject

    def context() -> dict[str, Any]:
        history = Event.objects.filter(subject_id=str(subject.id)).exclude(code__in=_ROUTINE)
        events = history.order_by("-seq")[:EVENTS_SHOWN]
        shown = {"it": connection, "operation": sources.latest_operation(connection), "events": events}
        return shown | (_grants_of(connection) if isinstance(connection, Source) else {}) | more()

    testing = isinstance(connection, Provider) and connection.test_state == Provider.Test.CHECKING
    busy = testing or connection.state == State.CONNECTING
    # The row was read before the log, so its own state is part of the version.
    version = (log.latest(), busy and timeline.last_moved(subject), connection.state, connection.version)
    return live(request, f"capabilities/{subject.kind}.html", context, version=version, every=0.5 if busy else 3)


def _grants_of(source: Source) -> dict[str, Any]:
    granted = list(grants.live().filter(source=source))
    return {"grants": granted, "tags": Tag.objects.exclude(pk__in=[row.tag_id for row in granted]).order_by("name")}


@requires(post=Permission.ADMINISTER)
def revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    connection = GitHubApp.objects.filter(pk=pk).first() or get_object_or_404(Source, pk=pk).details
    revocation.revoke(connection)
    return redirect(connection.url)


@requires(post=Permission.ADMINISTER)
def grant(request: HttpRequest, pk: UUID) -> HttpResponse:
    source, tag = get_object_or_404(Source, pk=pk), grants.find_tag(request.POST.get("tag", ""))
    grants.grant(source, tag, allow_network="allow_network" in request.POST)
    messages.success(request, f"Agents with the tag `{tag.name}` may now use `{source.name}`.")
    return redirect(source.url)


@requires(post=Permission.ADMINISTER)
def grant_revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(Grant, pk=pk)
    grants.revoke(row)
    return redirect(row.source.url)


urlpatterns = [
    menu_path("capabilities/", source_list, name="capabilities", section=Section.WORK, icon="key-round"),
    path("capabilities/<uuid:pk>/revoke/", revoke, name="capability_revoke"),
    path("capabilities/<uuid:pk>/grants/", grant, name="grant_new"),
    path("capabilities/grants/<uuid:pk>/revoke/", grant_revoke, name="grant_revoke"),
]
