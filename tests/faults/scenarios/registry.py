"""A scenario is what a person does, start to finish, trying again after a refusal. It can be played many times."""

import importlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from adminui.operations.kinds import KINDS

_SCENARIOS = {}
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Scenario:
    play: Callable
    """Takes the world, and any fixtures by name. It yields whenever the judge is to look."""
    kinds: tuple[str, ...]
    """It must reach every step of these operations."""
    may_end: tuple[str, ...]
    """The refusals that are right even though no service failed."""


def scenario(*kinds, may_end=()):
    def register(play):
        _SCENARIOS[play.__name__] = Scenario(play, kinds, tuple(reason.code for reason in may_end))
        return play

    return register


def scenarios():
    for path in sorted(Path(__file__).parent.glob("*.py")):
        importlib.import_module(f"{__package__}.{path.stem}")
    return _SCENARIOS


def unique(word):
    return f"{word}-{next(_numbers):05}"


def insist(world, ask, done):
    """A refusal must leave things so that asking again works. A try that was hurt does not count against that."""
    unhurt = 0
    while unhurt < 3:
        before = len(world.caused)
        ask()
        world.settle()
        if done():
            return
        unhurt += len(world.caused) == before
    raise AssertionError(f"Asking again never worked, after: {[f'{f} at {p}' for f, p, _ in world.caused[-5:]]}")


def steps_of(kinds=None):
    """From the engine, so that a new step cannot be missed. Kinds that tests define are left out."""
    steps = [(kind.name, step) for kind in KINDS.values() if kinds is None or kind.name in kinds for step in kind.steps]
    return {(kind, step.name) for kind, step in steps if step.run.__module__.startswith("adminui.")}
