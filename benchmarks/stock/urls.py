"""The same columns as Warmgate's lists. Nothing here is a known slow choice: no filter lists a column's values,
and a search is exact, on an indexed column."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import path

from adminui.audit.keys import Tail
from adminui.audit.models import INDEXED_FACTS, Event
from adminui.console.oversight.event_list import of_request
from adminui.runs.models import Run

site = admin.AdminSite()


@admin.register(Run, site=site)
class RunAdmin(admin.ModelAdmin[Run]):
    list_display = ("title", "reason_code", "state", "agent_name", "provider_name", "launched_by", "created_at")
    list_filter = ("state",)
    list_per_page = 50
    ordering = ("-id",)
    search_fields = ("pod_name__exact",)
    raw_id_fields = ("retry_of",)  # or its page would list every run

    def lookup_allowed(self, *lookup: object) -> bool:
        return True


@admin.register(Event, site=site)
class EventAdmin(admin.ModelAdmin[Event]):
    list_display = ("seq", "code", "reason_code", "data", "subject_name", "actor", "request_id", "at")
    list_per_page = 50
    ordering = ("-seq",)
    search_fields = ("request_id__exact",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        """Two indexes are on expressions, which a plain lookup would miss."""
        return super().get_queryset(request).alias(fingerprint=INDEXED_FACTS["fingerprint"], tail=Tail("request_id"))

    def get_search_results(self, request: HttpRequest, events: QuerySet[Any], text: str) -> tuple[QuerySet[Any], bool]:
        return of_request(events, text) if text else events, False


@login_required
def empty(request: HttpRequest) -> HttpResponse:
    return HttpResponse(status=204)


urlpatterns = [path("admin/", site.urls), path("empty/", empty)]
