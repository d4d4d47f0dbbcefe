"""Changes to the organization that a person asks for, and follows on one page."""

from typing import Any

from adminui.audit import log
from adminui.audit.models import Subject
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import steps
from adminui.identity.models import Organization
from adminui.identity.remote import session
from adminui.operations import engine
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation


def ask(kind: Kind, subject: Subject, title: str, *, exclusive: str, page: str, **data: Any) -> Operation:
    """A double click gets the first click's operation. `page` names the list that will show the result."""
    session.connected()
    data |= {"title": title, "list": page}
    with log.change():
        Organization.objects.select_for_update().get()
        running = Operation.objects.filter(exclusive=exclusive).first()
        if running and data.items() <= running.data.items():
            return running
        log.record(IdentityEvent.CHANGE_ASKED, subject, change=title)
        return engine.start(kind, subject, exclusive=exclusive, **data)


def ended(operation: Operation) -> None:
    steps.owe_withdrawal(operation)
    if operation.refusal:
        log.record(IdentityEvent.CHANGE_REFUSED, operation.subject, operation.refusal, change=operation.data["title"])
