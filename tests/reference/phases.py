"""Phase vectors and their algebra. Arrays of uint8 add and subtract modulo 256."""

import functools
import math

import numpy as np

from reference.atoms import atom
from reference.fixed import cos_sin
from reference.notation import u64
from reference.streams import stream

COS = np.array([round(127 * math.cos(2 * math.pi * p / 256)) for p in range(256)], np.int64)
SIN = np.roll(COS, 64)
HALF_STEPS = [cos_sin(j << 55) for j in range(1, 64)]


def draw(purpose, seed, label, dim, levels=256):
    step = 256 // levels
    return np.frombuffer(stream(purpose, seed, label, dim), np.uint8) // step * step


def random(index, dim, seed, levels=256):
    return draw("random", seed, u64(index), dim, levels)


def symbol(label, dim, seed, levels=256):
    return draw("symbol", seed, atom(label), dim, levels)


def bind(a, b):
    return a + b


def unbind(a, b):
    return a - b


def permute(a, shift):
    return np.roll(a, shift % len(a), axis=0)


def similarity(a, b):
    return float(COS[a - b].sum()) / float(127 * len(a))


def phasors(vector):
    """One (cos, sin) row for each dimension."""
    return np.stack([COS[vector], SIN[vector]], axis=-1)


def to_complex(vector):
    # Straight from int64, since going through a double would round twice.
    parts = np.array([cos_sin(p << 56) for p in range(256)], np.int64).astype(np.float32)
    return (parts / np.float32(2**60)).view(np.complex64)[vector, 0]


def from_complex(numbers, levels=256):
    return np.array([nearest(z.real, z.imag, levels) for z in numbers.tolist()], np.uint8)


def nearest(x, y, levels=256):
    """The phase nearest to a pair of ints or of floats."""
    low, high = sorted([abs(x), abs(y)])
    h = _half_steps(math.floor(low / high * 4096) if isinstance(x, float) else (low << 12) // high)
    if abs(y) > abs(x):
        h = 127 - h
    if x < 0:
        h = 255 - h
    if y < 0:
        h = 511 - h
    step = 256 // levels
    return (h + step) // 2 % 256 // step * step


@functools.cache
def _half_steps(slope):
    return sum(slope * c >= s << 12 for c, s in HALF_STEPS)
