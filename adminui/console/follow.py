"""Following the audit log. Its numbers have no gaps and commit in order, so a cursor misses nothing."""

from collections.abc import Callable, Collection

from adminui.audit import log
from adminui.audit.models import Event
from adminui.console.models import Cursor

BATCH = 5000


def follow(name: str, codes: Collection[str], handle: Callable[[list[Event]], None]) -> None:
    """Hand each new event with one of these codes over exactly once, in the transaction that moves the cursor.

    It stops if the cursor is gone: a new one would start at the first event.
    """
    newest = log.latest()
    cursor = Cursor.objects.filter(name=name).values_list("seq", flat=True)
    while (seen := cursor.first()) is not None and seen < newest:
        upto = min(seen + BATCH, newest)
        # Filtered here, as a database would otherwise choose the index on `code` and read all of history.
        numbers = Event.objects.filter(seq__gt=seen, seq__lte=upto).values_list("seq", "code")
        events = list(Event.objects.filter(seq__in=[seq for seq, code in numbers if code in codes]).order_by("seq"))
        with log.change():
            if Cursor.objects.filter(name=name, seq=seen).update(seq=upto) and events:
                handle(events)
