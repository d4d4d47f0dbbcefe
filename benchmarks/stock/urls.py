"""The same columns as Warmgate's lists. Nothing here is a known slow choice: no filter lists a column's values,
and a search is exact, on an indexed column."""

from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.urls import path

from adminui.audit.models import Event
from adminui.runs.models import Run

site = admin.AdminSite()


@admin.register(Run, site=site)
class RunAdmin(admin.ModelAdmin[Run]):
    list_display = ("title", "reason_code", "state", "agent_name", "provider_name", "launched_by", "created_at")
    list_filter = ("state",)
    list_per_page = 50
    ordering = ("-id",)
    search_fields = ("pod_name__exact",)

    def lookup_allowed(self, *lookup: object) -> bool:
        return True


@admin.register(Event, site=site)
class EventAdmin(admin.ModelAdmin[Event]):
    list_display = ("seq", "code", "reason_code", "data", "subject_name", "actor", "request_id", "at")
    list_per_page = 50
    ordering = ("-seq",)
    search_fields = ("request_id__exact",)


@login_required
def empty(request: HttpRequest) -> HttpResponse:
    return HttpResponse(status=204)


urlpatterns = [path("admin/", site.urls), path("empty/", empty)]
