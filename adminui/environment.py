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

from agenthost.host.settings import LIMIT_RANGE, NETWORK_SETTINGS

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


def for_local_pods() -> dict[str, str]:
    """They inherit nothing else. A pod's own settings keep their names, and those of its network lose the prefix."""
    passed = {name: text(f"POD_{name}") for name in NETWORK_SETTINGS}
    passed |= {f"WARMGATE_{name}": text(name) for name in ("POD_COPILOT_RUNTIME", "POD_COPILOT_MODEL")}
    wanted = f"a whole number from {LIMIT_RANGE[0]} to {LIMIT_RANGE[-1]}"
    for name in ("POD_COMMAND_MEMORY_MIB", "POD_COMMAND_PROCESSES", "POD_COMMAND_FILE_MIB"):
        passed[f"WARMGATE_{name}"] = str(_parsed(name, 0, int, wanted, fits=lambda limit: limit in LIMIT_RANGE) or "")
    return {name: value for name, value in passed.items() if value}


def _parsed(name: str, default: T, parse: Callable[[str], T], wanted: str, *, fits: Callable[[T], bool] = bool) -> T:
    given = text(name)
    if not given:
        return default
    with suppress(ValueError, LookupError, OSError):
        if fits(value := parse(given)):
            return value
    stop(f"WARMGATE_{name} must be {wanted}.")
