"""The memory that is a single field."""

import itertools
from collections import Counter

import numpy as np

from reference import codebooks, encoders, fields, phases, records
from reference.atoms import atom, value_of
from reference.evidence import deviations
from reference.memory import HOLOGRAPHIC, Memory


class Holographic(Memory):
    kind = HOLOGRAPHIC

    def __init__(self, encoder, dim, seed=0, error_rate=0.001, min_score=None, values=None):
        super().__init__(encoder, dim, seed, error_rate, min_score)
        self.declared = codebooks.Walsh(values, dim, seed) if isinstance(values, list) else values
        self.field = fields.zeros(dim)
        self.counts = Counter()

    def __len__(self):
        return self.counts.total()

    def apply(self, action, key, value, count):
        if action == records.ADD_SUMS:
            self.field = self.field + records.unpack(key)
            return
        sign = -1 if action in (records.REMOVE, records.REMOVE_VECTOR) else 1
        if self.counts[value] + sign * count < 0:
            raise ValueError("no fact has this value")
        self.counts += Counter({value: sign * count})
        if action in (records.ADD, records.REMOVE):
            self._add(sign, self.encoder.vector(key, self.dim, self.seed), value_of(value))
        elif action != records.COUNT:
            self._add(sign, np.frombuffer(key, np.uint8), value_of(value))

    def _add(self, sign, key, value):
        book = self.declared or codebooks.Hashed([value], self.dim, self.seed)
        self.field = self.field + sign * phases.phasors(key + book[value])

    def codebook(self):
        return self.declared or codebooks.Hashed(map(value_of, self.counts), self.dim, self.seed)

    def top(self, cue, k, force=False):
        """A cue is a key, or a vector."""
        key = cue if isinstance(cue, np.ndarray) else self.encoder.encode(cue, self.dim, self.seed)
        book = self.codebook()
        matches = book.top(self.field, k, key, force, self.error_rate, self.min_score)
        if force or not isinstance(self.encoder, encoders.Text):
            return matches
        return list(itertools.takewhile(lambda match: self._beats_chance(match, book), matches))

    def _beats_chance(self, match, book):
        probe = fields.Probe(self.field, book.span)
        pairs = max(sum(n * (n - 1) for n in self.counts.values()), 2 * len(self), 1)
        chance = 2 * (probe.score(probe.energy) * 2**probe.shift - float(len(self))) / float(pairs)
        chance = min(max(chance, 0.0), 0.25)
        z = float(deviations(len(book.labels), self.error_rate)) / 65536
        bar = max(self.min_score, match.noise * z)
        others = max(self.counts[atom(match.value)] - 1, 0)
        return match.score - float(others) * chance >= bar

    def saved(self):
        """The snapshot."""
        if self.field.any():
            yield records.record(records.ADD_SUMS, records.pack(self.field), b"", 1)
        for value, count in sorted(self.counts.items()):
            yield records.record(records.COUNT, b"", value, count)

    def pages(self):
        return [b"".join(self.saved())]
