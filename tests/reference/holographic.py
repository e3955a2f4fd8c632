"""The memory that is a single field."""

import copy
import itertools
import math
from collections import Counter

import numpy as np

from reference import codebooks, fields, phases, quantized, records
from reference.atoms import atom, value_of
from reference.cues import beats_chance
from reference.evidence import Match, deviations
from reference.memory import FROZEN, HOLOGRAPHIC, QUANTIZED, SOLVED, SPREAD, Memory
from reference.spread import Spread


class Holographic(Memory):
    kind = HOLOGRAPHIC
    quantized = None
    solved = False

    def __init__(
        self,
        encoder,
        dim,
        seed=0,
        error_rate=0.001,
        min_score=None,
        values=None,
        ladder_db=0.0,
        coupling=1,
    ):
        super().__init__(encoder, dim, seed, error_rate, min_score)
        self.declared = codebooks.Walsh(values, dim, seed) if isinstance(values, list) else values
        self.spread = Spread(ladder_db, coupling)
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
        weight, band = self.spread.place(key)
        self.field = self.field.copy()
        self.field[band] += sign * weight * phases.phasors(key + book[value])[band]

    def with_field(self, field):
        frozen = copy.deepcopy(self)
        frozen.kind, frozen.field, frozen.quantized = FROZEN, field, None
        return frozen

    def quantize(self, bits):
        rounded = quantized.quantize(self.field, bits)
        frozen = self.with_field(rounded.field())
        frozen.quantized = rounded
        return frozen

    def flagged(self):
        flagged = {}
        if not self.spread.is_flat():
            flagged[SPREAD] = self.spread.settings()
        if self.quantized:
            flagged[QUANTIZED] = self.quantized.settings()
        if self.solved:
            flagged[SOLVED] = b""
        return flagged

    def codebook(self):
        return self.declared or codebooks.Hashed(map(value_of, self.counts), self.dim, self.seed)

    def top(self, cue, k, force=False):
        """A cue is a key, or a vector."""
        if self.solved and not force:
            raise ValueError("a solved memory answers only when forced")
        key = cue if isinstance(cue, np.ndarray) else self.encoder.encode(cue, self.dim, self.seed)
        book = self.codebook()
        weight, band = self.spread.place(key)
        if self.spread.coupling == 1:
            band = slice(book.span)
        matches = [
            Match(value, score / float(weight), margin / float(weight), noise / float(weight))
            for value, score, margin, noise, _ in book.top(
                self.field, k, key, force, self.error_rate, band=band
            )
        ]
        if force:
            return matches
        matches = list(itertools.takewhile(lambda match: match.score >= self.min_score, matches))
        if self.encoder.most_chance is None:
            return matches
        return list(itertools.takewhile(lambda match: self._beats_chance(match, book), matches))

    def _beats_chance(self, match, book):
        probe = fields.Probe(self.field, book.span)
        pairs = max(sum(n * (n - 1) for n in self.counts.values()), 2 * len(self), 1)
        chance = 2 * (probe.score(probe.energy) * 2**probe.shift - float(len(self))) / float(pairs)
        chance = min(max(chance, 0.0), self.encoder.most_chance)
        z = float(deviations(len(book.labels), self.error_rate)) / 65536
        bar = max(self.min_score, match.noise * z)
        others = max(self.counts[atom(match.value)] - 1, 0)
        own, sizes = match.score - float(others) * chance, self.encoder.embedding_sizes()
        if own < bar or not sizes:
            return own >= bar
        is_clear = match.margin >= self.min_score / 3
        cosine = min(own / math.sqrt(others + 1), 1.0)
        return is_clear and beats_chance(cosine, min(sizes), len(self.counts), self.error_rate)

    def saved(self):
        """The snapshot."""
        if self.field.any() and not self.quantized:
            yield records.record(records.ADD_SUMS, records.pack(self.field), b"", 1)
        for value, count in sorted(self.counts.items()):
            yield records.record(records.COUNT, b"", value, count)

    def pages(self):
        return [b"".join(self.saved())]
