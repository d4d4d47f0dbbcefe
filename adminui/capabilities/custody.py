"""Keeps a connection's stored secrets in step with its row, on stores that no transaction can roll back.

A new secret gets a new name, which only the committed row points at. Whatever else is there is then removed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

from django.apps import apps
from django.utils.timezone import now

from adminui.audit import log
from adminui.capabilities.models import Connection, State
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.secretstore import store


@contextmanager
def changing_secrets(connection: Connection) -> Iterator[None]:
    """Goes around the transaction, so that the duty stands however that ends."""
    duty = duties.owe(
        UNUSED,
        f"{connection.secret_folder}{uuid4().hex[:8]}",
        connection.subject,
        due_at=now() + timedelta(minutes=5),
        model=connection._meta.label,
    )
    try:
        yield
    finally:
        duties.attempt(duty)


def _remove_unused(duty: Duty) -> None:
    folder = duty.target.rpartition("/")[0] + "/"
    names = store.names(folder)
    with log.change():  # under the row's lock, so that no change is half made
        rows = apps.get_model(duty.data["model"])._default_manager.select_for_update(no_key=True)
        connection = rows.filter(pk=duty.subject_id).exclude(state__in=[State.REVOKED, State.REAUTHORIZE]).first()
        kept_briefly = set(duties.of(duty.subject).filter(closed_at=None).values_list("target", flat=True))
        for name in names:
            if connection is None or not (name.startswith(connection.secret_name()) or name in kept_briefly):
                store.delete(name)


UNUSED = duties.DutyKind("unused_secrets", "Secrets no longer in use", _remove_unused)
