"""The CodedStore: a binary fuse filter whose cells hold values."""

import itertools
import struct
from fractions import Fraction

from reference import codes
from reference.fixed import log2
from reference.memory import CODED, Stored
from reference.notation import pack_bits, u64
from reference.quick import hash128, seeds_of


class Coded(Stored):
    """One attempt's shape. `build` finds its `table`, and the verifier reads one."""

    kind = CODED
    table = None

    def __init__(self, count, values, attempt, seed, error_rate):
        self.count, self.values, self.attempt = count, values, attempt
        self.seed, self.error_rate = seed, error_rate
        self.seeds = seeds_of("coded", u64(seed) + bytes([attempt]))
        log = log2(float(max(count, 2)))
        self.segment = 2 ** min(((log * 37761 >> 16) + (9 << 14)) >> 16, 18)
        room = max(896 + (5102 << 16) // log, 1152) + 16 * (attempt // 4)
        self.starts = max(-(-count * room // (1024 * self.segment)), 3) - 2
        self.size = (self.starts + 2) * self.segment
        rate = Fraction(error_rate)
        self.fingerprint_bits = next(f for f in itertools.count() if rate * 2**f >= 1)
        self.value_bits = values.last.bit_length()
        self.cell_bits = self.value_bits + self.fingerprint_bits

    def __len__(self):
        return self.count

    def hash(self, key):
        return hash128(self.seeds, key)

    def spot(self, key):
        """The key's three cells, and its fingerprint."""
        place, check = divmod(self.hash(key), 2**64)
        length = self.segment
        first = place * self.starts * length >> 64
        second = (first + length) ^ (place % length)
        third = (first + 2 * length) ^ ((check >> 40) % length)
        return (first, second, third), check % 2**self.fingerprint_bits

    def fill(self, facts):
        """Set the table, and say whether this attempt succeeded."""
        if len(set(map(self.hash, facts))) < len(facts):
            return False
        spots = {key: self.spot(key) for key in facts}
        peeled = _peel({key: cells for key, (cells, _) in spots.items()}, self.size)
        if len(peeled) < len(facts):
            return False
        self.table = [0] * self.size
        for key, at in reversed(peeled):
            cells, fingerprint = spots[key]
            word = (self.values.code(facts[key]) << self.fingerprint_bits) + fingerprint
            one, other = (self.table[cell] for cell in cells if cell != at)
            self.table[at] = word ^ one ^ other
        return True

    def get(self, key):
        (a, b, c), fingerprint = self.spot(key)
        word = self.table[a] ^ self.table[b] ^ self.table[c]
        code, low = divmod(word, 2**self.fingerprint_bits)
        if self.count == 0 or low != fingerprint or code > self.values.last:
            return None
        return self.values.value(code)

    def settings(self):
        return b"".join(
            [
                struct.pack("<BQdQB", CODED, self.seed, self.error_rate, self.count, self.attempt),
                self.values.form(),
                pack_bits(self.table, self.cell_bits),
            ]
        )

    def apply(self, *record):
        raise ValueError("a CodedStore has no records")

    def saved(self):
        return []

    def pages(self):
        return [b""]


def build(facts, seed=0, error_rate=0.001):
    """The store of a dict."""
    values = codes.choose(list(facts.values()))
    for attempt in itertools.count():
        store = Coded(len(facts), values, attempt, seed, error_rate)
        if store.fill(facts):
            return store


def _peel(cells_of, size):
    """Each key that can be peeled and the cell it is peeled at, in order."""
    keys_at = [set() for _ in range(size)]
    for key, cells in cells_of.items():
        for cell in cells:
            keys_at[cell].add(key)
    peeled = []
    for start in range(size):
        stack = [start]
        while stack:
            at = stack.pop()
            if len(keys_at[at]) != 1:
                continue
            (key,) = keys_at[at]
            peeled.append((key, at))
            for cell in cells_of[key]:
                keys_at[cell].remove(key)
                if cell < start and len(keys_at[cell]) == 1:
                    stack.append(cell)
    return peeled
