"""Bloom and counting bundles. An item is a label, or a vector as a list of its indices."""

import math
import struct

import numpy as np

from reference import sparse
from reference.atoms import atom, value_of
from reference.memory import BLOOM, COUNTING, Stored
from reference.notation import u32, u64
from reference.records import ADD, ADD_SUMS, ADD_VECTOR, COUNT, REMOVE, REMOVE_VECTOR, record

PART = 2**20
WIDTHS = (1, 2, 4, 8)


def item_record(item, remove=False):
    if isinstance(item, list):
        return record(REMOVE_VECTOR if remove else ADD_VECTOR, b"".join(map(u32, item)), b"", 1)
    return record(REMOVE if remove else ADD, atom(item), b"", 1)


class Bundle(Stored):
    """Each kind has `add`, `remove`, `score`, and for parts `lengths`, `pack` and `add_part`."""

    def __init__(self, dim=16384, active=64, seed=0, error_rate=0.001):
        self.dim, self.active, self.seed, self.error_rate = dim, active, seed, error_rate
        self.cells = np.zeros(dim, np.int64)

    def indices(self, item):
        if isinstance(item, list):
            return item
        if isinstance(item, bool | float):
            raise ValueError("a label is a str, bytes or int")
        return sparse.symbol(item, self.dim, self.active, self.seed)

    def update(self, items):
        for item in items:
            self.add(item)

    def merge(self, other):
        self.replay(b"".join(other.saved()))

    def __contains__(self, item):
        return bool(self.cells[self.indices(item)].all())

    def density(self):
        return int(np.count_nonzero(self.cells)) / self.dim

    def false_positive_rate(self):
        rate, density = 1.0, self.density()
        for bit in f"{self.active:b}":
            rate *= rate
            if bit == "1":
                rate *= density
        return rate

    def settings(self):
        return struct.pack("<BQQQd", self.kind, self.dim, self.active, self.seed, self.error_rate)

    def apply(self, action, key, value, count):
        if count != 1 or len(value) != (8 if action == ADD_SUMS else 0):
            raise ValueError("a bundle has no such count or value")
        if action == ADD_SUMS:
            start = int.from_bytes(value, "little")
            if start not in range(0, self.dim, PART):
                raise ValueError("no part starts there")
            part = self.cells[start : start + PART]
            if len(key) not in self.lengths(len(part)):
                raise ValueError("the cells are not a whole part")
            self.add_part(part, key)
        elif action in (ADD, REMOVE):
            (self.add if action == ADD else self.remove)(value_of(key))
        elif action in (ADD_VECTOR, REMOVE_VECTOR):
            indices = np.frombuffer(key, "<u4").tolist()
            if not indices or indices != sorted(set(indices)) or indices[-1] >= self.dim:
                raise ValueError("the indices are not a vector's")
            (self.add if action == ADD_VECTOR else self.remove)(indices)
        else:
            raise ValueError("a bundle has no such action")

    def saved(self):
        parts = ((start, self.cells[start : start + PART]) for start in range(0, self.dim, PART))
        return [record(ADD_SUMS, self.pack(part), u64(at), 1) for at, part in parts if part.any()]

    def pages(self):
        return [b"".join(self.saved())]


class Bloom(Bundle):
    kind = BLOOM

    def add(self, item):
        self.cells[self.indices(item)] = 1

    def remove(self, item):
        raise ValueError("a BloomBundle cannot remove")

    def score(self, item):
        cells, density = self.cells[self.indices(item)].tolist(), self.density()
        return max((sum(cells) / len(cells) - density) / (1 - density), 0.0) if density < 1 else 0.0

    def lengths(self, cells):
        return [(cells + 7) // 8]

    def pack(self, part):
        return np.packbits(part != 0, bitorder="little").tobytes()

    def add_part(self, part, packed):
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
        if bits[len(part) :].any():
            raise ValueError("the padding is not zeros")
        part |= bits[: len(part)]


class Counting(Bundle):
    kind = COUNTING
    items = 0

    def __len__(self):
        return self.items

    def total(self):
        return sum(self.cells[self.cells != 0].tolist())

    def add(self, item):
        self.cells[self.indices(item)] += 1
        self.items += 1

    def remove(self, item):
        indices = self.indices(item)
        total, items = self.total() - len(indices), self.items - 1
        if indices not in self or total < items or (items == 0 and total > 0):
            raise KeyError(item)
        self.cells[indices] -= 1
        self.items = items

    def score(self, item):
        cells, mean = self.cells[self.indices(item)].tolist(), float(self.total()) / self.dim
        return (float(sum(cells)) - len(cells) * mean) / math.sqrt(mean) if mean else 0.0

    def apply(self, action, key, value, count):
        if action == COUNT and not key and not value:
            self.items += count
        else:
            super().apply(action, key, value, count)

    def saved(self):
        return super().saved() + ([record(COUNT, b"", b"", self.items)] if self.items else [])

    def lengths(self, cells):
        return [width * cells for width in WIDTHS]

    def pack(self, part):
        width = next(width for width in WIDTHS if int(part.max()) < 256**width)
        return part.astype(f"<u{width}").tobytes()

    def add_part(self, part, packed):
        part += np.frombuffer(packed, f"<u{len(packed) // len(part)}").astype(np.int64)


BY_KIND = {BLOOM: Bloom, COUNTING: Counting}
