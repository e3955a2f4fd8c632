"""Ladders and coupling: the weight and the band that a key's vector gives it."""

import math
import struct
from typing import NamedTuple

from reference.fixed import exp2
from reference.notation import hashed, u64


class Spread(NamedTuple):
    ladder_db: float = 0.0
    coupling: int = 1

    def is_flat(self):
        return self.ladder_db == 0 and self.coupling == 1

    def place(self, vector):
        """The key's weight, and its band as a slice of the dimensions."""
        folded = bytes(sum(vector[i::32].tolist()) % 256 for i in range(32))
        r, b = struct.unpack_from("<II", hashed("place", folded))
        span = math.floor(self.ladder_db / 6.020599913279624 * 256)
        rung = r * (span + 1) >> 32
        weight = ((16 * exp2(rung % 256) << (rung >> 8)) + 2**15) >> 16 if self.ladder_db else 1
        width = math.isqrt(self.coupling)
        band = b * (self.coupling - width + 1) >> 32
        start, stop = (block * len(vector) // self.coupling for block in (band, band + width))
        return weight, slice(start, stop)

    def settings(self):
        return struct.pack("<d", self.ladder_db) + u64(self.coupling)
