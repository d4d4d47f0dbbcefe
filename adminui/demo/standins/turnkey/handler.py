"""How one type of activity is described to the stand-in."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from adminui.demo.standins.turnkey.state import Directory
from adminui.demo.standins.turnkey.wire import Json


@dataclass(frozen=True)
class Handler:
    name: str
    """The type without its prefix, such as CREATE_USERS_V4."""
    resource: str
    shape: Json
    apply: Callable[[Directory, Json, float], Json]
    """Given the directory, the parameters and the time, makes the change and returns the result."""
    params: Callable[[Json], Json] = lambda parameters: {}
    """What policies see as `activity.params`."""
    result_version: str = ""
    parts: Callable[[Directory, Json], list[Json]] = lambda directory, parameters: []
    """For a batch that policies judge item by item: the further keywords of each item."""

    @property
    def type(self) -> str:
        return f"ACTIVITY_TYPE_{self.name}"

    @property
    def kind(self) -> str:
        return re.sub(r"_V\d+$", "", self.name)

    @property
    def action(self) -> str:
        return self.kind.partition("_")[0]

    @property
    def intent_key(self) -> str:
        return f"{self._camel_case}Intent{self.name.removeprefix(self.kind).lstrip('_')}"

    @property
    def result_key(self) -> str:
        return f"{self._camel_case}Result{self.result_version}"

    @property
    def _camel_case(self) -> str:
        return re.sub(r"_(.)", lambda match: match[1].upper(), self.kind.lower())
