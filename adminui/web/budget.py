"""Keeps open pages from taking a whole process, so that a button pressed among hundreds of them acts at once."""

import math
import time
from collections.abc import Callable

from django.http import HttpResponse

from adminui.audit import actor

SHARE = 0.25
"""Of one core, over time."""
SAVED_UP = 0.5
"""Seconds of work that may come at once, after a quiet spell."""
BUSY_FOR = 10
BUSY_INTERVAL = 3


class Budget:
    def __init__(self) -> None:
        self._paid_until = self._ran_out_at = -math.inf

    def answer(self, poll: Callable[[], HttpResponse]) -> HttpResponse:
        """With no room for it, a poll gets 204 before even its session is read. Pages then ask less often."""
        if self._paid_until - time.monotonic() > SAVED_UP / SHARE:
            self._ran_out_at = time.monotonic()
            response = HttpResponse(status=204)
        else:
            began = time.thread_time()
            response = poll()
            if actor.current().name != actor.ANONYMOUS:  # or a stranger could stop everyone's pages
                self._paid_until = max(self._paid_until, time.monotonic()) + (time.thread_time() - began) / SHARE
        if time.monotonic() - self._ran_out_at < BUSY_FOR:
            response["Retry-After"] = BUSY_INTERVAL
        return response


POLLS = Budget()
