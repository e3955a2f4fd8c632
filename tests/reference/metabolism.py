"""Strengths, pins and the clock: how records change them, and what recalls and cycles do."""

import math

from reference import records
from reference.atoms import atom
from reference.records import DECAY, DROP, PIN, STRENGTH, TICK, UNPIN

ONE = 2**32
WHOLE = 2**63
LN2 = 0.6931471805599453
ANY_VALUE = b""


def times(a, b):
    return a * b >> 63


def share_of(half_life):
    return WHOLE - math.floor(LN2 / (half_life + LN2 / 2) * WHOLE)


class Upkeep:
    """The part of a memory that only its journal has. A fact is its key's and value's bytes."""

    def __init__(self):
        self.strengths, self.pins = {}, set()
        self.clock = self.decayed = 0

    def apply(self, action, key, value, count):
        if action == STRENGTH:
            self.strengths[key, value] = count
        elif action == DROP:
            self.strengths.pop((key, value), None)
        elif action == PIN:
            self.pins.add((key, value))
        elif action == UNPIN:
            self.pins.discard((key, value))
        elif action == TICK:
            self.clock += count
        else:
            self.decay(count)

    def decay(self, share):
        left = WHOLE
        for bit in f"{self.clock - self.decayed:064b}":
            left = times(left, left)
            if bit == "1":
                left = times(left, share)
        self.strengths = {fact: max(times(s, left), 1) for fact, s in self.strengths.items()}
        self.decayed = self.clock

    def strength(self, fact):
        return self.strengths.get(fact, ONE)

    def is_pinned(self, fact):
        return fact in self.pins or (fact[0], ANY_VALUE) in self.pins

    def held(self, facts):
        """The strengths and pins of these facts and their keys."""
        strengths = {fact: s for fact, s in self.strengths.items() if fact in facts}
        return strengths, self.pins & {*facts, *((key, ANY_VALUE) for key, _ in facts)}

    def saved(self, facts):
        strengths, pins = self.held(facts)
        if self.decayed:
            yield records.record(TICK, b"", b"", self.decayed)
            yield records.record(DECAY, b"", b"", WHOLE)
        for fact, strength in sorted(strengths.items()):
            yield records.record(STRENGTH, *fact, strength)
        for pin in sorted(pins):
            yield records.record(PIN, *pin, 1)
        if self.clock > self.decayed:
            yield records.record(TICK, b"", b"", self.clock - self.decayed)


class Metabolism:
    def __init__(self, memory, capacity, half_life):
        self.memory, self.capacity, self.share = memory, capacity, share_of(half_life)
        self.upkeep = memory.upkeep

    def recall(self, cue, force=False):
        self.upkeep.clock += 1
        for match in self.memory.top(cue, 1):
            fact = self.memory.answering_key(cue, atom(match.value)), atom(match.value)
            self.upkeep.strengths[fact] = self.upkeep.strength(fact) + ONE
        return self.memory.top(cue, 1, force)

    def cycle(self):
        """The fact of each copy that goes."""
        upkeep, counts = self.upkeep, self.memory.counts
        upkeep.clock += 1
        upkeep.decay(self.share)
        upkeep.pins = upkeep.held(counts)[1]
        upkeep.strengths = {fact: upkeep.strength(fact) for fact in counts}
        forgotten = []
        while len(self.memory) > self.capacity:
            unpinned = [fact for fact in counts if not upkeep.is_pinned(fact)]
            if not unpinned:
                break
            forgotten.append(min(unpinned, key=lambda fact: (upkeep.strength(fact), fact)))
            self.memory.apply(records.REMOVE, *forgotten[-1], 1)
        upkeep.strengths = upkeep.held(counts)[0]
        return forgotten
