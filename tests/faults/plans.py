"""Which fault to cause at which point."""

import random
from collections import Counter

from adminui.operations.kinds import KINDS
from tests.faults.points import OF_REMOTES, Moment


class NoFaults:
    def choose(self, point, row):
        return None


class EveryPoint:
    """Each fault at each point, once. The fewer a step takes in one pass, the less one can hide behind another."""

    def __init__(self, kinds, per_step):
        self._spared = KINDS.keys() - kinds
        """These have scenarios of their own."""
        self.caused, self._hurt, self._per_step = set(), Counter(), per_step
        self._remotes_fail = False

    def passes(self):
        """Until one finds nothing new to do. Remotes fail only in the later ones, as that excuses a refusal."""
        for remotes_fail in (False, True):
            self._remotes_fail, before = remotes_fail, -1
            while len(self.caused) > before:
                before = len(self.caused)
                self._hurt.clear()
                yield

    def choose(self, point, row):
        step = row, point.step
        if point.kind in self._spared or (self._hurt[step] >= self._per_step and point.moment != Moment.MESSAGE):
            return None
        for fault in point.distinct_faults:
            if (point, fault) not in self.caused and (self._remotes_fail or fault not in OF_REMOTES):
                self.caused.add((point, fault))
                self._hurt[step] += point.moment != Moment.MESSAGE
                return fault
        return None


class AtRandom:
    """Faults fall on top of each other, and on the recovery from earlier ones."""

    def __init__(self, seed, chance):
        self._random, self._chance = random.Random(seed), chance

    def choose(self, point, row):
        return self._random.choice(point.faults) if self._random.random() < self._chance else None


class Once:
    """The fault strikes at one point whose description holds every one of the words."""

    def __init__(self, fault, *words, skip=0):
        self._fault, self._words, self._skip = fault, words, skip

    def choose(self, point, row):
        if not all(word in f"{point} {point.site}" for word in self._words):
            return None
        self._skip -= 1
        return self._fault if self._skip == -1 else None
