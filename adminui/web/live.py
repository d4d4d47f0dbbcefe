"""Pages that keep themselves current by polling."""

import hashlib
import time
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def tick(seconds: float) -> int:
    """A version for what changes with time alone."""
    return int(time.time() // seconds)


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
    `context` is not called.
    """
    tag = hashlib.blake2s(repr((version, request.get_full_path())).encode(), digest_size=8).hexdigest()
    if request.headers.get("X-Seen") == tag:
        return HttpResponse(status=204)
    poll = every and {"tag": tag, "ms": int(every * 1000)}
    return render(request, template, {**context(), "poll": poll}, status=status)
