from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Router, Schema

from adminui.accounts.access import VIEW, requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.console.health import readings
from adminui.web.live import live, tick
from adminui.web.navigation import Section, menu_path
from adminui.web.schemas import Reasoned

router = Router(tags=["health"])


def _health() -> dict[str, Any]:
    return {"parts": readings.parts(), "expiring": readings.expiring()}


@requires(Permission.VIEW)
def health(request: HttpRequest) -> HttpResponse:
    return live(request, "console/health.html", _health, version=(log.latest(), tick(5)))


class ReadingOut(Reasoned):
    name: str
    state: str
    about: str
    read_at: datetime | None


class ExpiringOut(Schema):
    what: str
    expires_at: datetime


class HealthOut(Schema):
    parts: list[ReadingOut]
    expiring: list[ExpiringOut]


@router.get("/health", response=HealthOut, auth=VIEW)
def get_health(request: HttpRequest) -> dict[str, Any]:
    return _health()


urlpatterns = [
    menu_path("health/", health, name="health", section=Section.OVERSIGHT, icon="heart-pulse"),
]
