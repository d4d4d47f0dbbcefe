"""Pausing and resuming all launches, from the overview and from the API."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from ninja import Router, Schema

from adminui.accounts.access import START, STOP, VIEW, requires
from adminui.accounts.roles import Permission
from adminui.runs import pause

router = Router(tags=["runs"])


@requires(post=Permission.STOP)
def pause_launches(request: HttpRequest) -> HttpResponse:
    pause.pause()
    return redirect("overview")


@requires(post=Permission.START)
def resume_launches(request: HttpRequest) -> HttpResponse:
    pause.resume()
    return redirect("overview")


class LaunchesOut(Schema):
    paused: bool
    by: str | None = None
    since: datetime | None = None


@router.get("/launches", response=LaunchesOut, auth=VIEW)
def get_launches(request: HttpRequest) -> dict[str, Any]:
    row = pause.current()
    return {"paused": True, "by": row.actor, "since": row.since} if row else {"paused": False}


@router.post("/launches/pause", response=LaunchesOut, auth=STOP)
def pause_all(request: HttpRequest) -> dict[str, Any]:
    """No launch passes the gate until they are resumed. Live runs go on."""
    pause.pause()
    return get_launches(request)


@router.post("/launches/resume", response=LaunchesOut, auth=START)
def resume_all(request: HttpRequest) -> dict[str, Any]:
    pause.resume()
    return get_launches(request)


urlpatterns = [
    path("launches/pause/", pause_launches, name="launches_pause"),
    path("launches/resume/", resume_launches, name="launches_resume"),
]
