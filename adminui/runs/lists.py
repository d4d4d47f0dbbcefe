"""The run list."""

import django_filters
from django.http import HttpRequest, HttpResponseBase

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.identity.models import Agent
from adminui.runs.models import Run
from adminui.web.listing import Listing


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    state = django_filters.ChoiceFilter(label="State", choices=Run.State.choices, empty_label="Any")
    agent = django_filters.ChoiceFilter(
        "agent_name",
        label="Agent",
        choices=lambda: Agent.objects.order_by("name").values_list("name", "name"),
        empty_label="Any",
    )
    actor = django_filters.CharFilter("launched_by", label="Launched by")
    reason = django_filters.CharFilter("reason_code", label="Reason code")


RUNS = Listing(
    "runs",
    "runs/list.html",
    "-id",
    [
        *("id", "state", "reason_code", "agent_id", "agent_name", "provider_name", "repository_name", "purpose"),
        *("launched_by", "pool", "pod_name", "pod_uid", "retry_of_id", "created_at", "launched_at", "ended_at"),
    ],
    RunFilter,
)


@requires(Permission.VIEW)
def run_list(request: HttpRequest) -> HttpResponseBase:
    return RUNS.respond(request, Run.objects.defer("log_tail", "clearance", "snapshots"))
