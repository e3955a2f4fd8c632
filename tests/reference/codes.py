"""The three forms of a CodedStore's values.

Each has `last`, `code(value)`, `value(code)` for a code up to `last`, and `form()`, its bytes.
"""

import math
import struct

from reference.atoms import atom, value_of
from reference.notation import sized, u64


class Listed:
    def __init__(self, values):
        self.atoms = sorted(set(map(atom, values)))
        self.ranks = {data: rank for rank, data in enumerate(self.atoms)}
        self.last = max(len(self.atoms) - 1, 0)

    def code(self, value):
        return self.ranks[atom(value)]

    def value(self, code):
        return value_of(self.atoms[code])

    def list_bytes(self):
        return b"".join(map(sized, self.atoms))

    def form(self):
        return b"\x01" + u64(len(self.atoms)) + self.list_bytes()


class Ints:
    def __init__(self, least, last):
        self.least, self.last = least, last

    def code(self, value):
        return value - self.least

    def value(self, code):
        return self.least + code

    def form(self):
        return b"\x02" + self.least.to_bytes(16, "little", signed=True) + u64(self.last)


class Floats:
    last = 2**64 - 1

    def code(self, value):
        return int.from_bytes(struct.pack("<d", value or 0.0), "little")

    def value(self, code):
        (value,) = struct.unpack("<d", u64(code))
        return None if math.isnan(value) else value

    def form(self):
        return b"\x03"


def choose(values):
    """The form for the values of the distinct keys."""
    listed, kinds = Listed(values), set(map(type, values))
    if kinds == {float}:
        other = Floats()
    elif kinds == {int} and _fit(min(values), max(values)):
        other = Ints(min(values), max(values) - min(values))
    else:
        return listed
    cost = len(values) * listed.last.bit_length() + 8 * len(listed.list_bytes())
    return other if len(values) * other.last.bit_length() <= cost else listed


def _fit(least, most):
    return least >= -(2**127) and most < 2**127 and most - least < 2**64
