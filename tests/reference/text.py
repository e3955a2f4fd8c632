"""The features and the vector of a text."""

import functools
from collections import Counter
from unicodedata import normalize

import numpy as np

from reference.notation import ilog2
from reference.streams import words32

EDGE = 0x110000


def fold(text):
    """The canonical key. Python's tables may be older than Unicode 16, so new letters differ."""
    return normalize("NFKC", normalize("NFKD", normalize("NFD", text).casefold()).casefold())


def mix(h, n):
    x = ((h ^ n) + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB % 2**64
    return x ^ (x >> 31)


@functools.lru_cache(maxsize=4096)
def features(key):
    found, letters = Counter(), [EDGE]
    for point in map(ord, normalize("NFD", key)):
        if 0x300 <= point <= 0x36F:
            found[mix(mix(1, letters[-1]), point)] += 1
            continue
        letters.append(point)
        if 0x3400 <= point <= 0x9FFF or 0x20000 <= point <= 0x3FFFF:
            found[mix(0, point)] += 1
    letters.append(EDGE)
    for i in range(len(letters)):
        n = 2 + ilog2(1 + i // 32)
        for length in (n, n + 1):
            if i + length <= len(letters):
                found[functools.reduce(mix, letters[i : i + length], 0)] += 1
    return found


def overlap(a, b):
    return float((features(a) & features(b)).total()) / float((features(a) | features(b)).total())


def vector(key, dim, seed):
    copies = features(key).items()
    tokens = [mix(feature, r) % 2**32 for feature, count in copies for r in range(count)]
    a = words32("text", seed, b"\x01", dim) | np.uint32(1)
    b = words32("text", seed, b"\x00", dim)
    lowest = (a * np.array(tokens, np.uint32)[:, None] + b).min(axis=0)
    return (lowest * np.uint32(0x9E3779B1) >> 24).astype(np.uint8)
