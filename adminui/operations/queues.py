"""Celery: the queues, the nudges and the periodic work."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from functools import cache, wraps
from typing import Any

from celery import Celery, shared_task
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)


class Queue(StrEnum):
    """Each has its own threads, so that slow work on one never delays another."""

    DEFAULT = "default"
    TURNS = "turns"
    BULK = "bulk"


_schedule: dict[str, dict[str, Any]] = {}
_sender = ThreadPoolExecutor(1, thread_name_prefix="nudge")


def make_app() -> Celery:
    app = Celery("warmgate", broker=settings.BROKER_URL, set_as_current=False)
    in_memory = settings.BROKER_URL.startswith("memory://")
    app.conf.update(
        beat_schedule=_schedule,
        broker_connection_max_retries=None,
        broker_transport_options={"polling_interval": 0.01} if in_memory else {},
        task_default_queue=Queue.DEFAULT.value,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        # The in-memory transport stalls when prefetch is limited.
        worker_prefetch_multiplier=0 if in_memory else 1,
    )
    return app


_sending_app = cache(make_app)


def task(function: Callable[..., None]) -> str:
    """Register a task, and return its name."""
    name = f"{function.__module__}.{function.__name__}"

    @wraps(function)
    def guarded(*arguments: str) -> None:
        try:
            function(*arguments)
        except Exception:  # Celery would log the exception's text
            logger.exception("Task %s failed", name)

    shared_task(name=name)(guarded)
    return name


def every(seconds: float, queue: Queue = Queue.DEFAULT) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Run a function on the beat. Two runs can overlap, so it must be safe beside itself."""

    def register(function: Callable[[], None]) -> Callable[[], None]:
        name = task(function)
        _schedule[name] = {"task": name, "schedule": seconds, "options": {"queue": queue.value, "expires": seconds * 2}}
        return function

    return register


def nudge(task_name: str, row_id: object, queue: Queue) -> None:
    """Once the transaction commits, tell a worker to look at a row. A sweep makes up for a lost nudge."""
    transaction.on_commit(lambda: _sender.submit(send, task_name, str(row_id), queue))


def send(task_name: str, row_id: str, queue: Queue) -> None:
    """Runs off the caller's thread, so that a page answers at once while the broker is down."""
    try:
        _sending_app().send_task(task_name, [row_id], queue=queue.value, retry=False)
    except Exception:
        logger.warning("The broker did not take a nudge; the sweep will send it again")
