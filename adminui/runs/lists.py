"""The run and pod lists."""

import django_filters
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.identity.models import Agent
from adminui.runs.models import Pod, Run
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
PODS = Listing(
    "pods", "runs/pods.html", "uid", ["uid", "pool", "name", "state", "address", "pid", "run_id", "started_at"]
)


@requires(Permission.VIEW)
def run_list(request: HttpRequest) -> HttpResponseBase:
    return RUNS.respond(request, Run.objects.defer("log_tail", "clearance", "snapshots"))


@requires(Permission.VIEW)
def pod_list(request: HttpRequest) -> HttpResponseBase:
    states = list(Pod.objects.order_by("uid").values_list("uid", "state"))
    counts = {state: sum(seen == state for _, seen in states) for state in Pod.State.values}
    context = {"counts": counts, "pool_size": settings.POOL_SIZE, "max_live_runs": settings.MAX_LIVE_RUNS}
    return PODS.respond(request, Pod.objects.all(), context=lambda: context, version=states)
