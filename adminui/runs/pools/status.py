"""How each pool stood when it was last surveyed. Pages read this, and never the pool."""

from datetime import timedelta

from django.conf import settings
from django.utils.timezone import now

from adminui.reasons import Refused
from adminui.runs import pools
from adminui.runs.models import Pod
from adminui.runs.pools.models import PoolReading

REWRITE_AFTER = timedelta(seconds=10)
"""A reading that says nothing new is written only this often."""


def readings() -> list[PoolReading]:
    """One for each pool on offer, with `name`, `desired`, `warm`, `read_at` and `refusal`.

    The counts and the time are None for a pool that was never read.
    """
    stored = PoolReading.objects.in_bulk(settings.KUBERNETES.pools)
    return [_local() if name == pools.LOCAL else stored.get(name) or PoolReading(name=name) for name in pools.offered()]


def _local() -> PoolReading:
    warm = Pod.objects.filter(pool=pools.LOCAL, state=Pod.State.WARM).count()
    read_at = now() if pools.LOCAL in pools.POOLS else None
    return PoolReading(name=pools.LOCAL, desired=settings.POOL_SIZE, warm=warm, read_at=read_at)


def record(name: str, trouble: Refused | None, **facts: object) -> None:
    fields = {**facts, **PoolReading.because(trouble)}
    if not PoolReading.objects.filter(name=name, read_at__gt=now() - REWRITE_AFTER, **fields).exists():
        PoolReading.objects.bulk_create(
            [PoolReading(name=name, read_at=now(), **fields)],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["read_at", *fields],
        )
