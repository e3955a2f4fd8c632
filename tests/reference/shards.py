"""The small field that a leaf's rows are folded into."""

from collections import Counter
from math import isqrt

import numpy as np

from reference import encoders, fields, phases
from reference.evidence import crosstalk
from reference.notation import u64

SIGNS = np.array([[(-1) ** (r & column).bit_count() for column in range(16)] for r in range(16)])


def flat(pairs):
    """All the real parts, then all the imaginary parts."""
    return pairs.T.ravel()


def parts_and_weight(row, encoder, dim, seed):
    copies = Counter()
    for key, _, count in row.facts:
        copies[key] += count
    phasors = {key: phases.phasors(encoder.vector(key, dim, seed)) for key in copies}
    if len(copies) == 1:
        ((key, count),) = copies.items()
        return flat(phasors[key]), (count if isinstance(encoder, encoders.Continuous) else 1) << 16
    probe = fields.Probe(sum(phasors[key].astype(object) * count for key, count in copies.items()))
    g = (127 << 15) // max(isqrt(probe.energy // dim), 1)
    parts = np.clip((probe.pairs * g + 2**14) >> 15, -2047, 2047)
    return flat(parts), 2 ** (probe.shift + 31) // g


class Shard:
    def __init__(self, rows, encoder, dim, seed):
        self.rows = rows
        folded = [parts_and_weight(row, encoder, dim, seed) for row in rows]
        parts, self.weights = zip(*folded, strict=True)
        self.signs = SIGNS[: len(rows), np.arange(2 * dim) // 4 % 16]
        sums = (self.signs * np.array(parts)).sum(axis=0)
        self.gain = (63 << 24) // max(int(abs(sums).max()), 1)
        self.plane = (sums * self.gain + 2**23) >> 24
        self.noise = crosstalk(int((self.plane**2).sum()))
        self.unit = 2**72 // (127**2 * dim * self.gain)

    def product(self, r, cue):
        return int((self.signs[r] * self.plane * flat(phases.phasors(cue))).sum())

    def vote(self, r, n):
        return n * self.unit * self.weights[r]

    def to_bytes(self):
        weights = [*self.weights, *[0] * (16 - len(self.weights))]
        plane = (self.plane + 63).astype(np.uint8).tobytes()
        return u64(self.gain) + b"".join(map(u64, weights)) + plane
