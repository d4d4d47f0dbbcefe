"""Reads the settings. Each `NAME` may instead be kept in the file that `NAME_FILE` names.

Django has not started yet, so one that cannot be read ends the process with a line that names it, but not its value.
"""

import logging
import math
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar
from zoneinfo import ZoneInfo

import environ

T = TypeVar("T")

_FLAGS = dict.fromkeys(["1", "true", "yes", "y", "on"], True) | dict.fromkeys(["0", "false", "no", "n", "off"], False)


def stop(problem: str) -> NoReturn:
    sys.exit(f"warmgate: {problem}")


def variable(name: str) -> str:
    """Not through `environ.Env`, which takes a key or password that begins with `$` for another variable's name."""
    try:
        return str(environ.FileAwareMapping().get(name, "")).strip()
    except (OSError, UnicodeDecodeError):
        stop(f"{name}_FILE must name a text file that can be read.")


def text(name: str, default: str = "") -> str:
    return variable(f"WARMGATE_{name}") or default


def items(name: str) -> list[str]:
    """Separated by commas or line ends."""
    return [item.strip() for item in text(name).replace("\n", ",").split(",") if item.strip()]


def flag(name: str) -> bool:
    return _parsed(name, False, lambda given: _FLAGS[given.lower()], "true or false", fits=lambda value: True)


def count(name: str, default: int) -> int:
    return _parsed(name, default, int, "a whole number, 0 or more", fits=lambda value: value >= 0)


def within(name: str, allowed: range) -> int:
    """0 if it is not set."""
    wanted = f"a whole number from {allowed[0]} to {allowed[-1]}"
    return _parsed(name, 0, int, wanted, fits=lambda value: value in allowed)


def minutes(name: str, default: float) -> float:
    return _parsed(name, default, float, "a number of minutes above 0", fits=lambda value: 0 < value < math.inf)


def time_zone(name: str) -> str:
    return _parsed(name, "UTC", lambda given: ZoneInfo(given).key, "a zone's name, such as Europe/Berlin")


def log_level(name: str) -> str:
    levels = logging.getLevelNamesMapping()
    return _parsed(name, "WARNING", str.upper, "DEBUG, INFO, WARNING or ERROR", fits=lambda level: level in levels)


def database(url: str) -> dict[str, Any]:
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # the warning quotes the settings
        found: dict[str, Any] = environ.Env.db_url_config(url)
        if found.get("ENGINE") in ("django.db.backends.postgresql", "django.db.backends.sqlite3"):
            return found
    stop("DATABASE_URL must look like postgres://USER:PASSWORD@HOST/NAME.")


def _parsed(name: str, default: T, parse: Callable[[str], T], wanted: str, *, fits: Callable[[T], bool] = bool) -> T:
    given = text(name)
    if not given:
        return default
    with suppress(ValueError, LookupError, OSError):
        if fits(value := parse(given)):
            return value
    stop(f"WARMGATE_{name} must be {wanted}.")
