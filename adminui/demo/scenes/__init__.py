"""One scene for each subject, in the order that they depend on each other. A scene offers:

- `start(running)`, at each start of the demo, before the workers: serve its stand-ins; `running` undoes the rest;
- `seed()`, on the first start, once the console is up: make sample data through the real flows;
- `urlpatterns`, for buttons that only the demo has.
"""

from importlib import import_module
from types import ModuleType


def scenes() -> list[ModuleType]:
    names = ("identity", "capabilities", "runs", "console", "people", "exports")
    return [import_module(f"{__name__}.{name}") for name in names]
