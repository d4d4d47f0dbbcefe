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
GIVE_WAY_FOR = 0.2


class Budget:
    def __init__(self) -> None:
        self._paid_until = self._ran_out_at = self._stop_pressed_at = -math.inf

    def give_way(self) -> None:
        """Someone is stopping something. A busy process sets its polls aside for that."""
        if self._is_busy():
            self._stop_pressed_at = time.monotonic()

    def _is_busy(self) -> bool:
        return time.monotonic() - self._ran_out_at < BUSY_FOR

    def answer(self, poll: Callable[[], HttpResponse]) -> HttpResponse:
        """With no room for it, a poll gets 204 before even its session is read. Pages then ask less often."""
        if self._paid_until - time.monotonic() > SAVED_UP / SHARE:
            self._ran_out_at = time.monotonic()
            response = HttpResponse(status=204)
        elif time.monotonic() - self._stop_pressed_at < GIVE_WAY_FOR:
            response = HttpResponse(status=204)
        else:
            began = time.thread_time()
            response = poll()
            if actor.current().name != actor.ANONYMOUS:  # or a stranger could stop everyone's pages
                self._paid_until = max(self._paid_until, time.monotonic()) + (time.thread_time() - began) / SHARE
        if self._is_busy():
            response["Retry-After"] = BUSY_INTERVAL
        return response


POLLS = Budget()
