"""Celery workers and the beat, as threads of this process."""

import logging
import socket
import threading
import time
from contextlib import suppress

from celery import beat, signals
from celery.worker import WorkController
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.timezone import now

from adminui.operations import engine, job, queues
from adminui.operations.kinds import KINDS
from adminui.operations.models import Operation
from adminui.operations.queues import Queue, make_app

logger = logging.getLogger(__name__)

IDLE_CONNECTIONS = 6
FINISH_SECONDS = 10
"""How long a worker that is told to stop lets short steps finish."""
LINGER_SECONDS = 0.3

_idle: list[BaseDatabaseWrapper] = []


def threads() -> dict[Queue, int]:
    return {Queue.DEFAULT: 16, Queue.TURNS: settings.MAX_LIVE_RUNS + 4, Queue.BULK: 4}


def start_workers() -> list[threading.Thread]:
    """The threads are never joined: any work may be cut off at any point, and leases make up for it."""
    signals.task_prerun.connect(_lend_connection)
    signals.task_postrun.connect(_take_connection_back)
    consumers = []
    for queue, concurrency in threads().items():
        worker = WorkController(
            app=make_app(),
            hostname=f"{queue}@{socket.gethostname()}",
            queues=[queue.value],
            pool_cls="threads",
            concurrency=concurrency,
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        consumers.append(threading.Thread(target=worker.start, name=f"worker-{queue}", daemon=True))
        consumers[-1].start()
    return consumers


def start_beat() -> threading.Thread:
    clock = beat.EmbeddedService(make_app(), thread=True, scheduler_cls=beat.Scheduler)
    assert isinstance(clock, threading.Thread)
    clock.start()
    return clock


def _lend_connection(**signal: object) -> None:
    """A connection belongs to a task, not to a thread: an idle worker holds a few, however many threads it has."""
    with suppress(IndexError):
        connections[DEFAULT_DB_ALIAS] = _idle.pop()
    connections[DEFAULT_DB_ALIAS].close_if_unusable_or_obsolete()


def _take_connection_back(**signal: object) -> None:
    used = connections[DEFAULT_DB_ALIAS]
    del connections[DEFAULT_DB_ALIAS]
    if len(_idle) >= IDLE_CONNECTIONS:
        used.close()
        return
    if not used.allow_thread_sharing:
        used.inc_thread_sharing()
    _idle.append(used)


def leave() -> None:
    """Hand this process's work to the other workers, without making them wait for its leases to lapse.

    A turn goes at once, as its pod keeps its events. A short step may be about to record a remote write, so it
    gets a moment to finish.
    """
    queues.leaving.set()
    deadline, given = time.monotonic() + FINISH_SECONDS, set[job.Job]()
    try:
        while kept := job.held() - given:
            late = time.monotonic() > deadline
            going = {held for held in kept if late or KINDS[held.operation.kind].queue == Queue.TURNS}
            for held in going:
                held.row.update(state=Operation.State.QUEUED, lease=None, due_at=now())
                engine.wake(Operation.objects.filter(pk=held.operation.pk))
            given |= going
            time.sleep(0.02)
    except Error:
        logger.warning("The database did not take the leases back; they will lapse")
    time.sleep(LINGER_SECONDS)  # for the last nudges, and for a turn that was just marked as sent
