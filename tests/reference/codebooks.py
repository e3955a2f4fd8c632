"""The three kinds of codebook, and cleanup."""

from math import isqrt

import numpy as np

from reference import phases
from reference.atoms import atom
from reference.evidence import Match, crosstalk, leads, threshold
from reference.fields import Probe
from reference.notation import hashed, ilog2, pow2, sized, u64
from reference.phases import COS, SIN


class Codebook:
    """Each kind has `labels` and `entries` in order, and `form()`, its bytes in a file."""

    span = None

    def __init__(self, labels, dim, levels):
        self.labels = sorted(labels, key=atom)
        self.dim, self.levels = dim, levels

    def __getitem__(self, label):
        return self.entries[[atom(known) for known in self.labels].index(atom(label))]

    def label_bytes(self):
        return b"".join(sized(atom(label)) for label in self.labels)

    def is_binary(self):
        return self.levels == 2

    def candidates(self, probe, key, k, band):
        return shortlist(self.entries[:, band], probe, key[band], k, len(key))

    def top_of_vector(self, vector, k, **options):
        ones = np.array([(127, 0)] * self.dim, object)
        return self.top(ones, k, key=-vector, **options)

    def top(self, field, k, key=None, force=False, error_rate=0.001, min_score=0.0, band=None):
        if not self.labels:
            return []
        if key is None:
            key = np.zeros(self.dim, np.uint8)
        band = band or slice(self.span)
        probe = Probe(field[band])
        candidates = self.candidates(probe, key, k, band)
        products = {i: probe.product((key + self.entries[i])[band]) for i in candidates}
        ranked = sorted(products, key=lambda i: (-products[i], i))
        doubled = self.is_binary() or (_all_equal(key % 128) and not _all_equal(key))
        noise = crosstalk(probe.energy, doubled)
        bar = threshold(noise, len(self.labels), error_rate)
        matches = []
        for i, lead in zip(ranked[:k], leads([products[i] for i in ranked]), strict=False):
            score = probe.score(products[i])
            if not (force or (products[i] > bar and score >= min_score)):
                break
            matches.append(Match(self.labels[i], score, probe.score(lead), probe.score(noise)))
        return matches


class Hashed(Codebook):
    def __init__(self, labels, dim, seed=0, levels=256):
        super().__init__(labels, dim, levels)
        self.seed = seed
        self.entries = np.array([phases.symbol(label, dim, seed, levels) for label in self.labels])

    def form(self):
        return b"\x01" + u64(self.dim) + u64(self.levels) + u64(self.seed)


class Given(Codebook):
    def __init__(self, labels, vectors, levels=256):
        super().__init__(labels, len(vectors[0]), levels)
        by_atom = dict(zip(map(atom, labels), vectors, strict=True))
        self.entries = np.array([by_atom[atom(label)] for label in self.labels])

    def is_binary(self):
        return self.levels == 2 or any(_all_equal(entry % 128) for entry in self.entries)

    def form(self):
        digits = self.entries.reshape(-1, 1) // (256 // self.levels)
        bits = np.unpackbits(digits, axis=1, count=ilog2(self.levels), bitorder="little")
        packed = np.packbits(bits, bitorder="little").tobytes()
        return b"\x02" + u64(len(self.labels)) + u64(self.dim) + u64(self.levels) + packed


class Walsh(Codebook):
    def __init__(self, labels, dim, seed=0, levels=256):
        super().__init__(labels, dim, levels)
        self.seed = seed
        period = min(pow2(len(self.labels)), max(dim & -dim, 2 ** ilog2(max(dim // 8, 1))))
        self.span = dim // period * period
        name = hashed("labels", self.label_bytes())
        half_turns = np.array([128 * n.bit_count() % 256 for n in range(period)], np.uint8)
        self.entries = np.array(
            [
                phases.draw("mask", seed, name + u64(i // period), dim, levels)
                + half_turns[i % period & np.arange(dim)]
                for i in range(len(self.labels))
            ]
        )

    def candidates(self, probe, key, k, band):
        return range(len(self.labels))

    def form(self):
        return b"\x03" + u64(self.dim) + u64(self.levels) + u64(self.seed)


def shortlist(entries, probe, key, k, dim):
    """The numbers of the entries that are worth an exact product."""

    def small(n):
        return (121 * n + 512) >> 10

    gain = (239 << 16) // (isqrt(int((probe.pairs**2).sum(axis=1).max())) + 1)
    x, y = (probe.pairs.T * gain + 2**15) >> 16
    c, s = COS[key], SIN[key]
    u, w = (x * c + y * s + 1024) >> 11, (y * c - x * s + 1024) >> 11
    rough = (small(COS)[entries] @ u + small(SIN)[entries] @ w).tolist()
    ranked = sorted(range(len(entries)), key=lambda i: (-rough[i], i))
    floor = rough[ranked[:k][-1]] - 40 * isqrt(dim)
    return ranked[: k + 1] + [i for i in ranked[k + 1 :] if rough[i] >= floor]


def _all_equal(array):
    return bool((array == array[0]).all())
