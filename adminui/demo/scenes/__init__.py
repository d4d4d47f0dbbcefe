"""One scene for each subject, in the order that they depend on each other. A scene offers those of these that it needs:

- `start()`, at each start of the demo, before the workers: serve its stand-ins;
- `stop()`, as the demo ends;
- `seed()`, on the first start, once the console is up: make sample data through the real flows;
- `urlpatterns`, for buttons that only the demo has.
"""

from importlib import import_module
from typing import Any, Literal

_NAMES = ("identity", "capabilities", "runs", "console", "people", "exports")


def each(part: Literal["start", "stop", "seed", "urlpatterns"]) -> list[Any]:
    scenes = (vars(import_module(f"{__name__}.{name}")) for name in _NAMES)
    return [scene[part] for scene in scenes if part in scene]
