"""The classifier's encoding, scores and stored form, as docs/spec.md gives them."""

import math
import struct

import numpy as np
from scipy.linalg import hadamard

from reference import evidence, fields, records
from reference.atoms import atom
from reference.notation import hashed, pow2, sized, u64
from reference.streams import stream


def drawn(purpose, seed, label, count):
    return np.frombuffer(stream(purpose, seed, label, count), np.uint8).astype(np.int64)


def encode(row, ranges, dim, seed, width):
    block = max(256, pow2(len(row)))
    steps = 4624918.0 / (math.sqrt(block * sum(low != high for low, high in ranges)) * width)
    position, cells = np.zeros(block, np.int64), []
    for j, sign in enumerate(drawn("feature", seed, b"\0", len(row))):
        low, high = ranges[j]
        gain = 0.0 if low == high else steps / (high - low) * (-1 if sign & 1 else 1)
        u = (row[j] - (low / 2 + high / 2)) * gain
        cells.append(float(round(u / 2**26)))
        position[j] = round(u - cells[j] * 2**26)
    odds = 2 * drawn("feature", seed, b"\1", -(-dim // block) * block) - 255
    walsh = hadamard(block, np.int64)
    turns = (odds.reshape(-1, block) * (walsh @ position % 2**32)) @ walsh
    phases = turns.ravel()[:dim] >> 24
    if any(cells):
        phases += drawn("cell", seed, struct.pack(f"<{len(cells)}d", *cells), dim)
    return (phases % 256).astype(np.uint8)


class Summed:
    def __init__(self, rows, labels, ranges, dim, seed, width, names=()):
        self.recipe, self.names = (ranges, dim, seed, width), names
        self.classes = {}
        for row, label in sorted(zip(rows, labels, strict=True), key=lambda pair: pair[1]):
            self.classes.setdefault(label, []).append(encode(row, *self.recipe))
        self.probes = [fields.Probe(fields.bundle(vectors)) for vectors in self.classes.values()]

    def scores(self, row):
        vector = encode(row, *self.recipe)
        return [
            (probe.product(vector) << 32) // math.isqrt(probe.energy * 127**2 * probe.span) / 2**32
            for probe in self.probes
        ]

    def is_familiar(self, row):
        vector, tests = encode(row, *self.recipe), len(self.probes)
        return any(
            probe.product(vector)
            > evidence.threshold(evidence.crosstalk(probe.energy), tests, 0.001)
            for probe in self.probes
        )

    def settings(self):
        ranges, dim, seed, width = self.recipe
        head = b"\x09" + u64(dim) + u64(seed) + struct.pack("<d", width) + u64(len(ranges))
        names = b"".join(sized(atom(name)) for name in self.names)
        return head + np.array(ranges, "<f8").tobytes() + names

    def digest(self):
        page = b"".join(
            records.record(
                records.ADD_SUMS, sized(records.pack(fields.bundle(rows))), atom(label), len(rows)
            )
            for label, rows in self.classes.items()
        )
        return hashed("digest", hashed("settings", self.settings()) + hashed("page", page)).hex()
