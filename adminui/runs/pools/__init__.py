"""The pools that this process can claim pods from."""

from adminui.reasons import Refused
from adminui.reasons import runs as reasons
from adminui.runs.pools import models  # noqa: F401
from adminui.runs.pools.base import Pool

LOCAL = "local"
POOLS: dict[str, Pool] = {}


def offered() -> list[str]:
    """The names that a launch may choose from, the default first."""
    return [LOCAL]


def chosen(name: str) -> str:
    name = name.strip().lower() or offered()[0]
    if name not in offered():
        raise Refused(reasons.POOL_UNKNOWN)
    return name


def named(name: str) -> Pool:
    if name not in POOLS:
        raise Refused(reasons.POOL_UNAVAILABLE)
    return POOLS[name]
