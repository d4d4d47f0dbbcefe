"""The two functions of a policy's `time` field. Both raise ValueError on an argument that Turnkey refuses."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_CRON_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))


def instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text.upper())
    if moment.utcoffset() != timedelta(0):
        raise ValueError("a timestamp must be in UTC")
    return moment


def in_cron_span(now: datetime, cron: str, duration: str, zone_name: str) -> bool:
    fields = cron.split()
    minutes, hours, days, months, weekdays = (_values(*each) for each in zip(fields, _CRON_RANGES, strict=True))
    either_day = fields[2] != "*" and fields[4] != "*"
    try:
        zone = ZoneInfo(zone_name)
    except (KeyError, OSError):
        raise ValueError("unknown time zone") from None
    for ago in range(_minutes(duration)):
        local = (now - timedelta(minutes=ago)).astimezone(zone)
        day = (any if either_day else all)((local.day in days, local.isoweekday() % 7 in weekdays))
        if day and local.minute in minutes and local.hour in hours and local.month in months:
            return True
    return False


def _values(field: str, bounds: tuple[int, int]) -> set[int]:
    values: set[int] = set()
    for part in field.split(","):
        first, _, last = part.partition("-")
        low, high = bounds if part == "*" else (int(first), int(last or first))
        if not bounds[0] <= low <= high <= bounds[1]:
            raise ValueError("a cron field is out of range")
        values.update(range(low, high + 1))
    return values


def _minutes(duration: str) -> int:
    match = re.fullmatch(r"(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?", duration)
    days, hours, minutes = map(int, match.groups("0")) if match else (0, 0, 0)
    total = (days * 24 + hours) * 60 + minutes
    if not 0 < total <= 7 * 24 * 60:
        raise ValueError("a duration is from 1m to 7d")
    return total
