"""Fields, and the probes that they are read through."""

from math import isqrt

import numpy as np

from reference import phases
from reference.notation import towards_zero


def zeros(dim):
    return np.zeros((dim, 2), object)


def bundle(vectors):
    return sum(phases.phasors(vector) for vector in vectors).astype(object)


def bind(field, key):
    return _rotate(field, phases.phasors(key))


def unbind(field, key):
    return _rotate(field, phases.phasors(key) * [1, -1])


def _rotate(field, phasors):
    def r(n):
        return towards_zero(n - 63 if n < 0 else n + 63, 127)

    pairs = zip(field.tolist(), phasors.tolist(), strict=True)
    return np.array([(r(x * c - y * s), r(x * s + y * c)) for (x, y), (c, s) in pairs], object)


def normalize(field, levels=256):
    nearest = [phases.nearest(x, y, levels) if x or y else 0 for x, y in field.tolist()]
    vector = np.array(nearest, np.uint8)
    ties = phases.draw("tie", 0, vector.tobytes(), len(vector), levels)
    return np.where((field == 0).all(axis=1), ties, vector)


def _lengths(field):
    """Each pair with its length, and the mean length."""
    pairs = [(x, y, isqrt(x * x + y * y)) for x, y in field.tolist()]
    return pairs, max(sum(length for _, _, length in pairs) // len(pairs), 1)


def resonate(field, keep_phase=True):
    pairs, mean = _lengths(field)
    products = [(x * n, y * n) if keep_phase else (n * n, 0) for x, y, n in pairs]
    return np.array([[towards_zero(part, mean) for part in pair] for pair in products], object)


def whiten(field):
    pairs, mean = _lengths(field)
    scaled = [[towards_zero(part * mean, max(n, 1)) for part in (x, y)] for x, y, n in pairs]
    return np.array(scaled, object)


def similarity(field, vector):
    probe = Probe(field)
    return probe.score(probe.product(vector))


class Probe:
    """A field's first `span` dimensions, scaled down to 15 bits."""

    def __init__(self, field, span=None):
        field = field[:span]
        self.span = len(field)
        sizes = abs(field)
        largest, total = sizes.max(), sizes.sum()
        self.shift = 0
        while largest >> self.shift >= 2**14 or (total >> self.shift) + 2 * self.span > 2**24:
            self.shift += 1
        rounded = ((sizes + (2**self.shift >> 1)) >> self.shift).astype(np.int64)
        self.pairs = np.where(field < 0, -rounded, rounded)
        self.energy = int((self.pairs**2).sum())

    def product(self, vector):
        return int((self.pairs * phases.phasors(vector[: self.span])).sum())

    def score(self, n):
        return float(n) * 2**self.shift / float(127**2 * self.span)
