"""The pools that this process can claim pods from."""

from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.pools.base import Pool

LOCAL = "local"
POOLS: dict[str, Pool] = {}


def named(name: str) -> Pool:
    if name not in POOLS:
        raise Refused(reasons.POOL_UNAVAILABLE)
    return POOLS[name]
