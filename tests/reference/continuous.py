"""The vector of a position."""

import functools

import numpy as np

from reference.notation import u64
from reference.streams import words32

SPREAD = 0x65DBF224F0EA8D3A


@functools.cache
def frequency_limbs(axis, dim, seed):
    """f[j][d], with the highest limb first."""
    limbs = []
    for w in words32("axis", seed, u64(axis), 16 * dim).reshape(dim, 16).tolist():
        frequency = ((sum(w[:12]) - 6 * (2**32 - 1)) * SPREAD + w[12] + (w[13] << 32)) % 2**112
        limbs.append(np.frombuffer(frequency.to_bytes(14, "big"), ">u2"))
    return np.array(limbs, np.int64).T.copy()


def vector(position, dim, seed):
    total = np.zeros(dim, np.int64)
    for axis, coordinate in enumerate(position):
        f = frequency_limbs(axis, dim, seed)
        p = np.frombuffer(abs(coordinate).to_bytes(12, "little"), "<u2").astype(np.int64)[:, None]
        turn = (p * f[:-1] + (p * f[1:] >> 16)).sum(axis=0)
        total += -turn if coordinate < 0 else turn
    return ((total + 128) % 2**16 >> 8).astype(np.uint8)
