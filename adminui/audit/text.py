"""Text from outside made fit for a database column, and stored values made fit for a reader."""

import re
from datetime import datetime

from django.utils.timezone import get_default_timezone

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MOMENT = re.compile(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and neither database takes half of a surrogate pair."""
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def exact(moment: datetime) -> str:
    return f"{moment.astimezone(get_default_timezone()):%Y-%m-%d %H:%M:%S %Z}"


def readable(value: object) -> str:
    """One value of an event's data."""
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(map(readable, value))
        case str() if _MOMENT.fullmatch(value):
            try:
                return exact(datetime.fromisoformat(value))
            except ValueError:  # a name that only looks like a time
                return value
    return str(value)
