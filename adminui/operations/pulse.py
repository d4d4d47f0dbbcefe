"""Signs of life from the workers, the beat and whatever else is read on a schedule."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import Celery, signals
from django.db import close_old_connections
from django.utils.timezone import now

from adminui.operations.models import Pulse
from adminui.reasons import Refused, general

logger = logging.getLogger(__name__)

EVERY = 10
LAPSES_AFTER = timedelta(seconds=3.5 * EVERY)
BEAT, BROKER = "beat", "broker"


def worker_name(queue: str) -> str:
    return f"worker:{queue}"


def note(name: str, refusal: Refused | None = None) -> None:
    row = Pulse(name=name, read_at=now(), **Pulse.because(refusal))
    columns = ["read_at", "reason_code", "reason_detail"]
    Pulse.objects.bulk_create([row], update_conflicts=True, unique_fields=["name"], update_fields=columns)


def take(name: str, probe: Callable[[], Refused | None]) -> None:
    """Note what the probe returns or raises."""
    try:
        refusal = probe()
    except Refused as refused:
        refusal = refused
    note(name, refusal)


def has_worker(queue: str) -> bool:
    return Pulse.objects.filter(name=worker_name(queue), read_at__gt=now() - LAPSES_AFTER).exists()


def beat_is_alive() -> None:
    """Only the beat sends this."""
    note(BEAT)


@signals.worker_init.connect
def _worker_started(sender: Any, **signal: Any) -> None:
    """From a thread of its own, so that a worker is seen to be alive when the beat or the broker is not."""
    queues = list(sender.app.amqp.queues.consume_from)
    threading.Thread(target=_pulse_for_ever, args=(sender.app, queues), name="pulse", daemon=True).start()


def _pulse_for_ever(app: Celery, queues: list[str]) -> None:
    while True:
        try:
            for queue in queues:
                note(worker_name(queue))
            note(BROKER, _broker_trouble(app))
        except Exception:
            logger.exception("The worker's pulse was not saved")
        close_old_connections()
        time.sleep(EVERY)


def _broker_trouble(app: Celery) -> Refused | None:
    try:
        with app.connection_for_write(connect_timeout=3) as broker:
            broker.ensure_connection(max_retries=0)
    except Exception:
        return Refused(general.BROKER_DOWN)
    return None
