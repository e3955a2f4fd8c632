"""Cleanup of sparse vectors, block codes and their fields. An entry is a list of indices."""

import math
from collections import Counter

from reference.atoms import atom
from reference.evidence import Match, leads
from reference.fixed import log2
from reference.notation import ilog2, pow2

LN2 = 0.6931471805599453


class Weights:
    """What cleanup reads: `weights` by index, with their `total`, `variance` and `reach`."""

    def score(self, entry):
        s = float(sum(self.weights[index] for index in entry))
        k, dim, total = float(len(entry)), float(self.dim), float(self.total)
        return (s * dim - k * total) / (k * (dim - k)) if 0 < k < dim else 0.0

    def unit(self, k):
        return k * (1 - k / self.dim)

    def noise(self, k):
        return math.sqrt(k * self.variance) / self.unit(k) if self.unit(k) else 0.0

    def surprise(self, score, k):
        excess, v = score * self.unit(k), k * self.variance
        if not (excess > 0 and v > 0):
            return 0.0
        u = self.reach * excess / v
        return v / (self.reach * self.reach) * ((1 + u) * (log2(1 + u) / 65536) - u / LN2)

    def top(self, entries, k=3, force=False, error_rate=0.001, min_score=0.0):
        """`entries` has a (label, indices) pair for each."""
        scored = [(self.score(entry), label, len(entry)) for label, entry in entries]
        scored.sort(key=lambda row: (-row[0], atom(row[1])))
        margins = leads([score for score, _, _ in scored])
        bar = ((ilog2(pow2(len(entries))) << 16) - log2(error_rate)) / 65536
        matches = []
        for (score, label, size), margin in zip(scored[:k], margins, strict=False):
            if not (force or (self.surprise(score, size) > bar and score >= min_score)):
                break
            matches.append(Match(label, score, margin, self.noise(size)))
        return matches


class OfVector(Weights):
    def __init__(self, indices, dim):
        self.weights, self.total, self.dim = Counter(indices), len(indices), dim
        mean = self.total / dim
        self.variance, self.reach = mean * (1 - mean), 1 - mean


class OfField(Weights):
    def __init__(self, field):
        self.weights, self.dim = field.ravel().tolist(), field.size
        self.total = sum(self.weights)
        length, rows = field.shape[1], field.tolist()
        spread = sum(sum(n * n for n in row) * length - sum(row) ** 2 for row in rows)
        self.variance = float(spread) / float(length * self.dim)
        self.reach = float(max(max(row) * length - sum(row) for row in rows)) / float(length)
