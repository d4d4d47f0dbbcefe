"""Who is acting. A request, command or operation sets it once, and every event below it bears the name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from uuid import uuid4

import structlog

SYSTEM = "warmgate"
ANONYMOUS = "anonymous"


@dataclass
class Actor:
    name: str = SYSTEM
    request_id: str = field(default_factory=lambda: uuid4().hex)
    note: str = ""
    """A ticket or reason, in the actor's own words."""


_current: ContextVar[Actor] = ContextVar("actor")


def current() -> Actor:
    return _current.get(None) or Actor()


@contextmanager
def acting_as(actor: Actor) -> Iterator[Actor]:
    token = _current.set(actor)
    try:
        with structlog.contextvars.bound_contextvars(request_id=actor.request_id):
            yield actor
    finally:
        _current.reset(token)
