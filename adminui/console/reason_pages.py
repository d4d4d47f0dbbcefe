"""A page for each reason."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit.models import Event
from adminui.reasons import by_subject, catalogue
from adminui.web import exports
from adminui.web.navigation import Section, menu_path

_COLUMNS = ("code", "message", "action", "role")


@requires(Permission.VIEW)
def reason_list(request: HttpRequest) -> HttpResponseBase:
    if "format" in request.GET:
        rows = [tuple(getattr(reason, column) for column in _COLUMNS) for reason in catalogue().values()]
        return exports.stream(request, "reasons", _COLUMNS, iter([rows]))
    return render(request, "console/reasons.html", {"subjects": by_subject()})


@requires(Permission.VIEW)
def reason_page(request: HttpRequest, code: str) -> HttpResponse:
    if code not in catalogue():
        raise Http404
    cases = Event.objects.filter(reason_code=code).order_by("-seq")[:20]
    return render(request, "console/reason.html", {"reason": catalogue()[code], "cases": cases})


urlpatterns = [
    menu_path("reasons/", reason_list, name="reasons", section=Section.OVERSIGHT, icon="book-open"),
    path("reasons/<slug:code>/", reason_page, name="reason"),
]
