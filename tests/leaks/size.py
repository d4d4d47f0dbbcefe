"""`make test` runs a seeded share of each harness, and `make sweep` all of it."""

import os
import random

import pytest

LONG = bool(os.environ.get("SWEEP"))
long_only = pytest.mark.skipif(not LONG, reason="part of `make sweep`")


def share(cases, quick):
    cases = list(cases)
    return cases if LONG or len(cases) <= quick else random.Random(0).sample(cases, quick)
