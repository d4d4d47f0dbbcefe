"""Pages that keep themselves current by polling."""

import hashlib
import threading
import time
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

_rendering = threading.BoundedSemaphore(2)


def tick(seconds: float) -> int:
    """A version for what changes with time alone."""
    return int(time.time() // seconds)


def _tag(request: HttpRequest, version: object) -> str:
    return hashlib.blake2s(repr((version, request.get_full_path())).encode(), digest_size=8).hexdigest()


def is_poll(request: HttpRequest) -> bool:
    return request.method == "GET" and "HTTP_X_SEEN" in request.META


def unchanged(request: HttpRequest, version: object) -> HttpResponse | None:
    """The answer to a poll that has this version. A view asks first if it has work to do before it calls `live`."""
    has_it = is_poll(request) and request.META["HTTP_X_SEEN"] == _tag(request, version)
    return HttpResponse(status=204) if has_it else None


def live(
    request: HttpRequest,
    template: str,
    context: Callable[[], dict[str, Any]],
    *,
    version: object,
    every: float | None = 3,
    status: int = 200,
) -> HttpResponse:
    """Render a page whose `content` block polls every so many seconds, or with None no longer.

    `version` is anything cheap that differs whenever the page would. While it is the same, a poll gets 204 and
    `context` is not called. So does one that finds the process busy with other polls.
    """
    if nothing_new := unchanged(request, version):
        return nothing_new

    def page() -> HttpResponse:
        poll = every and {"tag": _tag(request, version), "ms": int(every * 1000)}
        return render(request, template, {**context(), "poll": poll}, status=status)

    if not is_poll(request):
        return page()
    if not _rendering.acquire(blocking=False):
        return HttpResponse(status=204)
    try:
        return page()
    finally:
        _rendering.release()
