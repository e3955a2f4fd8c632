"""The one source of randomness."""

import functools
import struct

import numpy as np

from reference.notation import hashed, u64

MASK = 2**64 - 1


def sfc64(a, b, c, steps):
    outputs = []
    for n in range(steps):
        out = (a + b + n) & MASK
        a, b, c = b ^ (b >> 11), (9 * c) & MASK, ((c << 24 | c >> 40) + out) & MASK
        outputs.append(out)
    return outputs


@functools.lru_cache(maxsize=4096)
def stream(purpose, seed, label, length):
    """The first `length` bytes."""
    words = struct.unpack("<24Q", hashed(purpose, u64(seed) + label, 192))
    steps = -(-length // 64)
    generators = [sfc64(words[i], words[8 + i], words[16 + i], steps) for i in range(8)]
    return np.array(generators, "<u8").T.tobytes()[:length]


def words32(purpose, seed, label, count):
    return np.frombuffer(stream(purpose, seed, label, 4 * count), "<u4")
