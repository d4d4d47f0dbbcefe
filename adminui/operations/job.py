"""A worker's hold on one operation."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from datetime import timedelta
from functools import cache
from typing import Any

from django.db import close_old_connections
from django.db.models import QuerySet
from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.operations.models import Operation

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=20)
RENEW_EVERY = 2

_held: set["Job"] = set()


class LeaseLost(Exception):
    """The operation was cancelled, or another worker has it now."""


class Job:
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.subject = operation.subject
        self._lease = operation.lease
        self.data: dict[str, Any] = operation.data
        """Carried from step to step and saved by every write. Names and ids, never a secret."""
        self.on_lost: Callable[[], None] = lambda: None
        """Called from another thread when the lease is found gone, to break off a long call."""

    def __enter__(self) -> "Job":
        _start_renewing()
        _held.add(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _held.discard(self)

    @property
    def row(self) -> QuerySet[Operation]:
        """The operation's row, while the lease is ours."""
        return Operation.objects.filter(pk=self.operation.pk, lease=self._lease)

    @contextmanager
    def write(self) -> Iterator[None]:
        """A transaction that commits only under the lease. Hold none across a network call."""
        before = deepcopy(self.data)
        try:
            with log.change():
                self.save()  # first, as it locks the row against a cancel
                yield
                if self.data != before:
                    self.save()
        except Exception:  # or the next write would save what this one rolled back
            self.data.clear()
            self.data.update(before)
            raise

    def save(self, **fields: Any) -> None:
        fields = {"data": self.data, "progress": self.operation.progress, "updated_at": now(), **fields}
        if not sql.update_row(self.operation, {"lease": self._lease}, **fields):
            raise LeaseLost


def held() -> set[Job]:
    """The jobs that this process is working on."""
    return _held.copy()


@cache
def _start_renewing() -> None:
    threading.Thread(target=_renew_for_ever, name="leases", daemon=True).start()


def _renew_for_ever() -> None:
    while True:
        time.sleep(RENEW_EVERY)
        if jobs := held():
            try:
                _renew(jobs)
            except Exception:
                logger.exception("Leases were not renewed")
            close_old_connections()


def _renew(jobs: set[Job]) -> None:
    ours = Operation.objects.filter(
        pk__in=[job.operation.pk for job in jobs], lease__in=[job.operation.lease for job in jobs]
    )
    if ours.update(due_at=now() + LEASE) < len(jobs):
        kept = set(ours.values_list("lease", flat=True))
        for job in jobs:
            if job.operation.lease not in kept:
                job.on_lost()
