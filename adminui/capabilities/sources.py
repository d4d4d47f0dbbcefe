"""What every kind of connection does alike.

An operation carries the version that it was started for, and writes nothing once the connection has moved on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.db import IntegrityError
from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit import log
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Connection, State
from adminui.operations import duties, engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.reasons import capabilities as reasons
from adminui.secretstore import store

C = TypeVar("C", bound=Connection)

KEPT_AT_MOST = timedelta(hours=2)


def locked(connection: C) -> C:
    """The row as it is now, held until the transaction ends."""
    return _lock(type(connection), connection.pk)


def _lock(model: type[C], pk: object) -> C:
    # A full lock would block the foreign-key check of a launch that already holds the audit chain: a deadlock.
    return model._default_manager.select_for_update(no_key=True).get(pk=pk)


def add(connection: C, **facts: object) -> C:
    try:
        with log.change():
            connection.save(force_insert=True)
            log.record(CapabilityEvent.ADDED, connection.subject, **facts)
    except IntegrityError:
        raise Refused(reasons.NAME_TAKEN) from None
    return connection


def update(connection: Connection, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(connection, name, value)
    connection.save(update_fields=list(fields))


def advance(connection: Connection, state: State, **fields: Any) -> None:
    """Make a new version of a locked connection. Runs that were launched with the old one stop."""
    update(connection, state=state, version=connection.version + 1, **connection.because(None), **fields)


def start(kind: Kind, connection: Connection, **data: Any) -> None:
    engine.start(kind, connection.subject, version=connection.version, **data)


def latest_operation(connection: Connection) -> Operation | None:
    return engine.of(connection.subject).filter(data__version=connection.version).last()


def target(model: type[C], job: Job) -> C:
    found = model._default_manager.filter(pk=job.subject.id, version=job.data["version"]).first()
    if found is None:
        raise Refused(general.CANCELLED)
    return found


@contextmanager
def writing(model: type[C], job: Job) -> Iterator[C]:
    with job.write():
        connection = unchanged(model, job.operation)
        if connection is None:
            raise Refused(general.CANCELLED)
        yield connection


def unchanged(model: type[C], operation: Operation) -> C | None:
    connection = _lock(model, operation.subject_id)
    return connection if connection.version == operation.data["version"] else None


def keep_briefly(connection: Connection, secret: SecretStr) -> None:
    """Store a secret that only the current operation needs."""
    name = brief_secret(connection)
    duties.owe(duties.STORED_SECRET, name, connection.subject, due_at=now() + KEPT_AT_MOST)
    store.put(name, secret)


def brief_secret(connection: Connection, version: int | None = None) -> str:
    return f"{connection.secret_folder}pending-{version or connection.version}"


def connected(connection: Connection, **facts: Any) -> None:
    update(connection, state=State.ACTIVE, **facts)
    log.record(CapabilityEvent.CONNECTED, connection.subject, **facts)


def connecting_ended(model: type[Connection], operation: Operation) -> None:
    """A connection that still has its earlier secret goes on working with that."""
    connection = _lock(model, operation.subject_id)
    kept = duties.of(operation.subject).filter(target=brief_secret(connection, operation.data["version"]))
    duties.settle(kept)
    refusal = operation.refusal
    if refusal and connection.version == operation.data["version"] and connection.state == State.CONNECTING:
        update(
            connection, state=State.ACTIVE if connection.fingerprint else State.REFUSED, **connection.because(refusal)
        )
        log.record(CapabilityEvent.NOT_CONNECTED, connection.subject, refusal)
