"""Fields that keep a few bits of each sum."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from reference.notation import pack_bits, u64

R = [None, 102, 127, 150, 172, 193, 213, 233, 252, 270, 288, 305, 321, 336, 351, 366, 380]
LARGEST = 2**63 - 1


class Quantized(NamedTuple):
    bits: int
    shift: int
    step: int
    levels: list[int]

    def field(self):
        sums = [((2 * level + 1) * self.step >> 17) << self.shift for level in self.levels]
        return np.array([_clamp(n, -LARGEST, LARGEST) for n in sums], object).reshape(-1, 2)

    def settings(self):
        raised = [level + 2 ** (self.bits - 1) for level in self.levels]
        return bytes([self.bits, self.shift]) + u64(self.step) + pack_bits(raised, self.bits)


def quantize(field, n):
    sums = field.ravel().tolist()
    need = max((~s if s < 0 else s).bit_length() + 1 for s in sums)
    shift = max(need - 40, 0)
    sums = [s >> shift for s in sums]
    if need <= n:
        return Quantized(n, shift, 2**16, sums)
    squares = sum(s * s for s in sums)
    reach = min(isqrt((squares << 20) // len(sums)) * R[n], max(map(abs, sums)) << 16)
    width = max(reach >> (n - 1), 2**16)
    levels = [_clamp((s << 16) // width, -(2 ** (n - 1)), 2 ** (n - 1) - 1) for s in sums]
    step = (squares << 17) // sum(
        s * (2 * level + 1) for s, level in zip(sums, levels, strict=True)
    )
    return Quantized(n, shift, step, levels)


def _clamp(n, low, high):
    return min(max(n, low), high)
