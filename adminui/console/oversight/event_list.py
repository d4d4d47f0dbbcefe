import django_filters
from django.http import HttpRequest, HttpResponseBase

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import chain
from adminui.audit.models import Event, event_labels
from adminui.web.listing import Listing


class EventFilter(django_filters.FilterSet):  # type: ignore[misc]
    code = django_filters.ChoiceFilter(
        label="Event", choices=lambda: sorted(event_labels().items(), key=lambda choice: choice[1]), empty_label="Any"
    )
    actor = django_filters.CharFilter(label="Actor")
    subject = django_filters.CharFilter("subject_id", label="Subject id")


EVENTS = Listing("audit", "console/audit.html", "-seq", [*chain.FIELDS, "hash"], EventFilter)


@requires(Permission.VIEW)
def event_list(request: HttpRequest) -> HttpResponseBase:
    return EVENTS.respond(request, Event.objects.all())
