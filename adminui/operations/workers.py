"""Celery workers and the beat, as threads of this process."""

import threading

from celery import beat
from celery.worker import WorkController
from django.conf import settings

from adminui.operations.queues import Queue, make_app


def start_workers() -> None:
    """The threads are never joined: any work may be cut off at any point, and leases make up for it."""
    threads = {Queue.DEFAULT: 16, Queue.TURNS: settings.MAX_LIVE_RUNS + 4, Queue.BULK: 4}
    for queue, concurrency in threads.items():
        worker = WorkController(
            app=make_app(),
            hostname=f"{queue}@warmgate",
            queues=[queue.value],
            pool_cls="threads",
            concurrency=concurrency,
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        threading.Thread(target=worker.start, name=f"worker-{queue}", daemon=True).start()


def start_beat() -> None:
    beat.EmbeddedService(make_app(), thread=True, scheduler_cls=beat.Scheduler).start()  # type: ignore[union-attr]
