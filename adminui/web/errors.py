"""How a refusal or an error reaches the person or program that asked."""

import sys
from typing import TypeVar
from urllib.parse import urlsplit

from django.contrib import messages
from django.db import InterfaceError, OperationalError
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme

from adminui.audit import actor, log, sql
from adminui.audit.models import Subject
from adminui.reasons import Refused, general
from adminui.web.events import WebEvent
from adminui.web.schemas import ReasonOut

M = TypeVar("M", bound=Model)


def found(model: type[M], pk: object) -> M:
    if (row := sql.by_id(model, pk)) is None:
        raise Http404
    return row


def record_refusal(request: HttpRequest, refusal: Refused) -> None:
    route = request.resolver_match.view_name if request.resolver_match else ""
    subject = Subject("request", route, request.path[:200])
    log.record(WebEvent.ACTION_REFUSED, subject, refusal, method=request.method)


def refuse(request: HttpRequest, refusal: Refused) -> HttpResponse:
    """A button goes back to its page, with the reason. Anything else gets the reason as its reply."""
    if request.method not in ("GET", "HEAD") or refusal.reason is general.NOT_PERMITTED:
        record_refusal(request, refusal)
    page = referring_page(request)
    if request.method == "POST" and page and refusal.reason is not general.NOT_PERMITTED and not _is_api(request):
        messages.error(request, f"{refusal.message} {refusal.reason.action}")
        return redirect(page)
    return show(request, refusal)


def show(request: HttpRequest, refusal: Refused) -> HttpResponse:
    if _is_api(request):
        return JsonResponse({"reason": ReasonOut.of(refusal).model_dump()}, status=refusal.reason.status)
    return render(request, "refused.html", {"refusal": refusal}, status=refusal.reason.status)


def referring_page(request: HttpRequest) -> str:
    """The path and query of our own page that sent this request, or an empty string."""
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return ""
    page = urlsplit(referrer)._replace(scheme="", netloc="").geturl()
    return page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else ""


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return show(request, Refused(general.STALE_FORM))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, Refused(general.NOT_FOUND))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "It was too large, malformed, or addressed to a host name that is not WARMGATE_ORIGIN."
    return _bare(request, Refused(general.INVALID_INPUT, detail), 400)


def server_error(request: HttpRequest) -> HttpResponse:
    no_database = isinstance(sys.exception(), InterfaceError | OperationalError)
    reason = general.DATABASE_UNAVAILABLE if no_database else general.INTERNAL_ERROR
    return _bare(request, Refused(reason, f"The request id is `{actor.current().request_id}`."), reason.status)


def _bare(request: HttpRequest, refusal: Refused, status: int) -> HttpResponse:
    """Touches neither the session nor the database, as either may be what failed."""
    if _is_api(request):
        return JsonResponse({"reason": ReasonOut.of(refusal).model_dump()}, status=status)
    return HttpResponse(render_to_string("error.html", {"refusal": refusal}), status=status)
