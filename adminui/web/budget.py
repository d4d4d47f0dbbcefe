"""Keeps open pages from taking a whole process, so that a button pressed among hundreds of them acts at once."""

import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

SHARE = 0.25
"""Of one core, over time."""
SAVED_UP = 1.0
"""Seconds of work that may come at once, after a quiet spell."""
AT_ONCE = 2
BUSY_FOR = 10
BUSY_INTERVAL = 3


class Budget:
    def __init__(self) -> None:
        self._slots = threading.BoundedSemaphore(AT_ONCE)
        self._paid_until = self._ran_out_at = -math.inf

    def spend(self, work: Callable[[], T]) -> T | None:
        """None if there is no room for it now."""
        if self._paid_until - time.monotonic() > SAVED_UP / SHARE:
            self._ran_out_at = time.monotonic()
            return None
        if not self._slots.acquire(blocking=False):
            return None
        began = time.thread_time()
        try:
            return work()
        finally:
            self._paid_until = max(self._paid_until, time.monotonic()) + (time.thread_time() - began) / SHARE
            self._slots.release()

    def interval(self, wanted: float) -> float:
        """Pages are told to ask less often for a while after the budget ran out."""
        return max(wanted, BUSY_INTERVAL) if time.monotonic() - self._ran_out_at < BUSY_FOR else wanted


POLLS = Budget()
