"""Every refusal, defined once: a stable code, a plain sentence and the next action.

Each module of this package holds the reasons of one subject.
"""

import importlib
import pkgutil
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Literal


@dataclass(frozen=True)
class Reason:
    code: str
    message: str
    action: str
    role: Literal["admin", "operator", "support"] = "operator"
    """The least role that can take the action."""
    status: int = 409
    """The HTTP status when a page or the API refuses a request for this reason."""


class Refused(Exception):
    """Stop, for a reason. `detail` is shown and stored: build it from names, ids and codes, never from a secret."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason.code}: {detail}" if detail else reason.code)
        self.reason = reason
        self.detail = detail

    @property
    def message(self) -> str:
        return f"{self.reason.message} {self.detail}".strip()


@cache
def by_subject() -> dict[str, list[Reason]]:
    """Every reason, under the title of the module that defines it."""
    found: dict[str, list[Reason]] = {}
    for module in pkgutil.iter_modules(__path__):
        names = vars(importlib.import_module(f"{__name__}.{module.name}")).values()
        subject = module.name.capitalize().replace("Github", "GitHub")
        found[subject] = list(dict.fromkeys(reason for reason in names if isinstance(reason, Reason)))
    return found


@cache
def catalogue() -> dict[str, Reason]:
    """Every reason, by code."""
    found: dict[str, Reason] = {}
    for reason in chain.from_iterable(by_subject().values()):
        if found.setdefault(reason.code, reason) is not reason:
            raise ValueError(f"Two reasons share the code {reason.code}")
    return found


def by_code(code: str) -> Reason:
    """A stored code outlives its definition, so one that this version lacks still reads as a refusal."""
    return catalogue().get(code) or Reason(
        code, "This version of Warmgate does not know this reason.", "Quote its code."
    )
