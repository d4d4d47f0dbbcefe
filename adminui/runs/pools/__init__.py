"""The pools that this process can claim pods from."""

from django.conf import settings

from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.pools.base import Pool
from adminui.runs.pools.kubernetes import KubernetesPool, api_for

LOCAL = "local"

_api = api_for(settings.KUBERNETES)
POOLS: dict[str, Pool] = {name: KubernetesPool(name, settings.KUBERNETES, _api) for name in settings.KUBERNETES.pools}
"""The local pool joins these while it runs."""


def offered() -> list[str]:
    """The names that a launch may choose from, the default first."""
    return [*settings.KUBERNETES.pools, *([LOCAL] if settings.KUBERNETES.with_local_pool else [])]


def chosen(name: str) -> str:
    name = name.strip().lower() or offered()[0]
    if name not in offered():
        raise Refused(reasons.POOL_UNKNOWN)
    return name


def named(name: str) -> Pool:
    if name in POOLS:
        return POOLS[name]
    if name != LOCAL and settings.KUBERNETES.pools:  # it is no longer on offer, but its runs must still be ended
        return KubernetesPool(name, settings.KUBERNETES, _api)
    raise Refused(reasons.POOL_UNAVAILABLE)
