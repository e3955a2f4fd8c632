"""The vectors of embeddings, and of the terms of records and sequences."""

import functools
import math

import numpy as np

from reference import phases
from reference.notation import u64
from reference.streams import stream

TURNS = [8192, 4836, 2555, 1297, 651, 326]
REACH = 14000


def angle(x, y):
    """The phase of each pair, from an array of each part."""
    t, x, y = np.where(x < 0, 32768, 0), abs(x), np.where(x < 0, -y, y)
    for i, turn in enumerate(TURNS):
        sign = np.where(y < 0, -1, 1)
        t, x, y = t + sign * turn, x + (abs(y) >> i), y - sign * (x >> i)
    return ((t + 128) % 2**16 >> 8).astype(np.uint8)


def rounded(embedding):
    """The signed bytes `q`."""
    e = np.array(embedding, np.float64)
    return np.rint(e / abs(e).max() * 127).astype(np.int8).tobytes()


def signed(q):
    return np.frombuffer(q, np.int8).astype(np.int64)


@functools.lru_cache(maxsize=32)
def weights(size, dim, seed):
    """For each dimension, those of x and those of y."""
    drawn = b"".join(stream("embedding", seed, u64(d), 4 * size) for d in range(dim))
    b = np.frombuffer(drawn, np.uint8).astype(np.int64).reshape(dim, 2, size, 2)
    return (b % 8 + (b >> 4) % 8).sum(axis=-1) - 14


def projected(q, dim, seed):
    gain = (500 << 16) // math.isqrt(int(q @ q))
    return angle(*np.clip((weights(len(q), dim, seed) @ q) * gain >> 16, -REACH, REACH).T)


def cosine(a, b):
    return float(max(a @ b, 0)) / math.sqrt(float(a @ a) * float(b @ b))


def summed(terms):
    gain = (REACH << 16) // (127 * len(terms))
    return angle(*(sum(map(phases.phasors, terms)) * gain >> 16).T)
