"""Storing Warmgate's own Turnkey key, so that whenever a process dies only the key in use stays in the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils.timezone import now

from adminui.identity.models import ORGANIZATION, Organization
from adminui.identity.remote import session
from adminui.operations import duties
from adminui.operations.models import Duty
from adminui.secretstore import store
from agenthost.wire.stamp import Key


def _remove_if_unused(duty: Duty) -> None:
    if not Organization.objects.filter(public_key=duty.target).exists():
        store.delete(session.secret_name(duty.target))


UNUSED = duties.DutyKind("organization_key", "Organization key no longer in use", _remove_if_unused)


def owe_removal(public_key: str) -> Duty:
    return duties.owe(UNUSED, public_key, ORGANIZATION, due_at=now() + timedelta(minutes=5))


@contextmanager
def storing(key: Key) -> Iterator[None]:
    """Goes around the transaction that takes the key into use."""
    keys = [key.public_key, *Organization.objects.values_list("public_key", flat=True)]
    owe_removal(key.public_key)
    store.put(session.secret_name(key.public_key), key.private_key)
    yield
    duties.settle(duties.of(ORGANIZATION).filter(kind=UNUSED.name, target__in=keys))
