"""Celery: the queues, the nudges and the periodic work."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from functools import cache, wraps
from typing import Any

from celery import Celery, current_task, shared_task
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

leaving = threading.Event()
"""Set once this process is about to exit. It then starts no task, and passes nudges on."""

_TRANSPORT_OPTIONS: dict[str, dict[str, Any]] = {
    "memory": {"polling_interval": 0.01},
    # Without these, a Redis that vanishes with no goodbye is waited on for ever.
    "redis": {"socket_timeout": 10, "socket_connect_timeout": 3, "socket_keepalive": True},
}


def in_memory() -> bool:
    return bool(settings.BROKER_URL.startswith("memory://"))


def make_app() -> Celery:
    app = Celery("warmgate", broker=settings.BROKER_URL, set_as_current=False)
    transport = settings.BROKER_URL.partition(":")[0].replace("rediss", "redis")
    app.conf.update(
        beat_schedule=_schedule,
        broker_connection_max_retries=None,
        broker_transport="adminui.operations.inprocess:Transport" if in_memory() else None,
        broker_transport_options=_TRANSPORT_OPTIONS.get(transport, {}),
        task_default_queue=Queue.DEFAULT.value,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        # With no event loop, a worker that reaches its prefetch limit stalls for seconds before it acknowledges.
        worker_prefetch_multiplier=0,
        # Otherwise Celery opens a database connection for each task. The workers keep a few instead.
        CELERY_DB_REUSE_MAX=10**18,
    )
    return app


_sending_app = cache(make_app)


def task(function: Callable[..., None]) -> str:
    """Register a task, and return its name."""
    name = f"{function.__module__}.{function.__name__}"

    @wraps(function)
    def guarded(*arguments: str) -> None:
        if leaving.is_set():
            for row_id in arguments:
                _sender.submit(send, name, row_id, current_queue())
            return
        if arguments:
            logger.info("Nudged about %s", *arguments)
        try:
            function(*arguments)
        except Exception:  # Celery would log the exception's text
            logger.exception("Task %s failed", name)

    shared_task(name=name)(guarded)
    return name


def current_queue() -> Queue:
    return Queue((current_task.request.delivery_info or {}).get("routing_key") or Queue.DEFAULT)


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
