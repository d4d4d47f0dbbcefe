"""The audit log as a list."""

from datetime import datetime
from functools import cache

import django_filters
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import chain, log
from adminui.audit.keys import TAIL, Tail
from adminui.audit.models import INDEXED_FACTS, Event, event_labels
from adminui.identity.events import IdentityEvent
from adminui.runs import filters as shared
from adminui.runs.events import RunEvent
from adminui.web import filters
from adminui.web.listing import Listing
from adminui.web.navigation import Section, menu_path

Events = QuerySet[Event]
COLUMNS = [*chain.FIELDS, "hash"]

# An event has no state of its own. It is the moment at which a run or an agent entered one.
_ENTERS: dict[str, list[str]] = {
    "launching": [RunEvent.REQUESTED],
    "running": [RunEvent.TURN_REQUESTED],
    "ready": [RunEvent.TURN_ENDED],
    "releasing": [RunEvent.ENDING],
    "released": [RunEvent.RELEASED],
    "refused": [RunEvent.REFUSED, IdentityEvent.STOPPED_SHORT],
    "failed": [RunEvent.FAILED],
    "provisioning": [IdentityEvent.PROVISION_STARTED, IdentityEvent.ADOPTION_STARTED],
    "accepted": [IdentityEvent.ACCEPTED],
    "drifted": [IdentityEvent.DRIFTED],
    "repairing": [IdentityEvent.REPAIR_STARTED],
    "locked": [IdentityEvent.LOCKED],
    "revoking": [IdentityEvent.REVOKE_STARTED],
    "revoked": [IdentityEvent.REVOKED],
}


@cache
def _codes() -> list[tuple[str, str]]:
    return sorted(event_labels().items(), key=lambda choice: choice[1])


def _subject(text: str) -> str:
    return str(shared.as_uuid(text) or text)


def of_request(events: Events, request_id: str) -> Events:
    """By the whole id, or by the end that pages show."""
    # With a plain equality beside it, SQLite would fold the tail to a constant and scan the table.
    return events.alias(tail=Tail("request_id")).filter(tail=request_id[-TAIL:], request_id__endswith=request_id)


class DatedEvents(django_filters.FilterSet):  # type: ignore[misc]
    class Meta:
        form = filters.PeriodForm

    def dated(self, events: Events, name: str, moment: datetime) -> Events:
        """As a range of numbers, which every index of the table ends in."""
        return events.filter(**{"seq__gte" if name == "since" else "seq__lt": log.first_at(moment)})


class EventFilter(DatedEvents):
    code = filters.choice("code", _codes, label="Event", about="An event's code, such as `run.released`.")
    state = filters.choice(
        None,
        lambda: [(state, state.capitalize()) for state in _ENTERS],
        label="State entered",
        about=f"The events at which a run or an agent entered a state: {', '.join(_ENTERS)}.",
        method="entered",
    )
    agent = shared.agent()
    tag = shared.tag()
    actor = shared.actor("actor", "Actor")
    reason = shared.reason()
    credential = shared.credential("naming")
    subject = filters.Text("subject_id", label="Subject id", parse=_subject)
    request = filters.Text(label="Request id", about="Whole, or its last 8 characters.", method="requested")
    since = filters.since(method="dated")
    until = filters.until(method="dated")

    def requested(self, events: Events, name: str, text: str) -> Events:
        return of_request(events, text.lstrip("….").replace("-", ""))

    def entered(self, events: Events, name: str, state: str) -> Events:
        return events.filter(code__in=_ENTERS[state])

    def naming(self, events: Events, name: str, credential: shared.Credential) -> Events:
        return events.alias(fact=INDEXED_FACTS[credential.kind]).filter(fact=credential.value)


EVENTS = Listing("audit", "console/audit.html", "-seq", COLUMNS, EventFilter)


@requires(Permission.VIEW)
def event_list(request: HttpRequest) -> HttpResponseBase:
    return EVENTS.respond(request, Event.objects.all())


urlpatterns = [
    menu_path("audit/", event_list, name="audit", section=Section.OVERSIGHT, icon="scroll-text"),
]
