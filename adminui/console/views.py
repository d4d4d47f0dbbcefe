from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path

from adminui.accounts.access import public, requires
from adminui.accounts.roles import Permission
from adminui.console import process
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.web.errors import referring_page


@public
def healthz(request: HttpRequest) -> HttpResponse:
    if process.starting.is_set():
        return HttpResponse("starting\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")


@requires(post=Permission.START)
def press(request: HttpRequest, pk: UUID) -> HttpResponse:
    engine.press(get_object_or_404(Operation, pk=pk), step=request.POST.get("step") or None)
    return redirect(referring_page(request) or "overview")


urlpatterns = [
    path("operations/<uuid:pk>/press/", press, name="operation_press"),
    path("healthz", healthz, name="healthz"),
]
