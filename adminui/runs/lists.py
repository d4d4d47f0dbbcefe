"""The run list."""

from datetime import datetime
from typing import Any

import django_filters
from django.db import connection
from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponseBase

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit.keys import first_id_at
from adminui.runs import filters as shared
from adminui.runs import proof
from adminui.runs.models import Receipt, Run
from adminui.web import exports, filters
from adminui.web.listing import Listing
from adminui.web.navigation import Section, menu_path

Runs = QuerySet[Run]
_DOUBTS = {"drift": "Drift found", "not_removed": "Not all removed"}
_SHOWN = ("title", "state", "reason_code", "reason_detail", "agent_name", "provider_name", "launched_by", "created_at")


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    state = filters.choice("state", lambda: Run.State.choices, label="State", about=", ".join(Run.State.values))
    agent = shared.agent()
    tag = shared.tag()
    actor = shared.actor("launched_by", "Launched by")
    reason = shared.reason()
    credential = shared.credential("handed")  # before the dates, which narrow the key that it chooses
    doubt = filters.choice(None, _DOUBTS.items, label="Proof", method="in_doubt", about=", ".join(_DOUBTS))
    since = filters.since(method="dated")
    until = filters.until(method="dated")

    class Meta:
        form = filters.PeriodForm

    def handed(self, runs: Runs, name: str, credential: shared.Credential) -> Runs:
        """Walks the receipts' index, so a page costs the same whether one run was handed it or a million."""
        column = "source_name" if credential.kind == "source" else "fingerprint"
        receipts = Receipt.objects.filter(**{column: credential.value})
        if connection.vendor == "postgresql":  # it may merge both indexes, passing every run since an old key's last
            runs = runs.filter(pk__lte=Subquery(receipts.order_by("-run_id").values("run_id")[:1]))
        joined = runs.filter(**{f"receipts__{column}": credential.value})
        keyed = joined.alias(page_key=F("receipts__run_id"), receipt=F("receipts__id"))
        # A replacement pod is handed the credential again, and its run is still one row.
        return keyed.filter(~Exists(receipts.filter(run=OuterRef("pk"), pk__lt=OuterRef("receipt"))))

    def in_doubt(self, runs: Runs, name: str, doubt: str) -> Runs:
        return proof.with_drift(runs) if doubt == "drift" else proof.not_removed(runs)

    def dated(self, runs: Runs, name: str, moment: datetime) -> Runs:
        return exports.bounded(runs, "id", "gte" if name == "since" else "lt", first_id_at(moment))


RUNS = Listing(
    "runs",
    "runs/list.html",
    "-id",
    [
        *("id", "state", "reason_code", "agent_id", "agent_name", "provider_name", "repository_name", "purpose"),
        *("launched_by", "pool", "pod_name", "pod_uid", "retry_of_id", "created_at", "launched_at", "ended_at"),
        *("fence", "cleanup"),
    ],
    RunFilter,
)


@requires(Permission.VIEW)
def run_list(request: HttpRequest) -> HttpResponseBase:
    with_proof = any(map(request.GET.get, ("credential", "doubt", "format")))
    runs = Run.objects.only(*_SHOWN)
    return RUNS.respond(request, proof.judged(runs) if with_proof else runs, context=lambda: {"with_proof": with_proof})


def for_api(request: HttpRequest, runs: Runs, *, after: object, limit: int) -> Any:
    return RUNS.for_api(request, proof.judged(runs), after=after, limit=limit)


urlpatterns = [
    menu_path("runs/", run_list, name="runs", section=Section.WORK, icon="play"),
]
