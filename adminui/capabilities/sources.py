"""What every kind of connection does alike."""

from typing import Any, TypeVar

from django.db import IntegrityError

from adminui.audit import log
from adminui.capabilities.events import CapabilityEvent
from adminui.capabilities.models import Connection
from adminui.reasons import Refused
from adminui.reasons import capabilities as reasons

C = TypeVar("C", bound=Connection)


def locked(connection: C) -> C:
    """The row as it is now, held until the transaction ends."""
    return type(connection)._default_manager.select_for_update().get(pk=connection.pk)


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
