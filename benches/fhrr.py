"""FHRR in tuned NumPy, and the same vectors for torchhd and holovec.

It views complex64 as float32, so that scoring is one real matrix product, and it writes into
arrays made beforehand. WARM allocates its results inside the timed call.
"""

import hashlib

import holovec
import numpy as np
import torch
import torchhd
from benches import inputs

CIRCLE = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64)
# So many angles stay in the cache between their cosines and their sines.
CHUNK = 16384
# Up to here a hash's own output is quicker than seeding a generator from it.
SHORT_SYMBOL = 4096


def real(array):
    return array.view(np.float32)


def tensor(array):
    return torchhd.ensure_vsa_tensor(torch.from_numpy(array), "FHRR")


def forms(vectors):
    """WARM's vectors, then the same as an array and as a tensor."""
    array = vectors.to_complex()
    return vectors, array, tensor(array)


def holovec_model(dim):
    return holovec.VSA.create("FHRR", dim=dim, backend="numpy")


def scratch(*shape):
    return np.ones(shape, np.complex64)


def normalize(sums, out=None):
    """Multiplying by reciprocals is several times quicker than a complex division."""
    return np.multiply(sums, 1 / np.abs(sums), out=out)


def draw(bits, out):
    """Random phasors, from the bytes of a bit generator."""
    phases = bits.random_raw(out.size // 8).view(np.uint8)
    return CIRCLE.take(phases.reshape(out.shape), out=out, mode="wrap")


def symbol(label, out):
    """A vector that is a pure function of its label."""
    hashed = hashlib.shake_128(str(label).encode())
    if len(out) > SHORT_SYMBOL:
        return draw(np.random.SFC64(int.from_bytes(hashed.digest(8))), out)
    return CIRCLE.take(np.frombuffer(hashed.digest(len(out)), np.uint8), out=out, mode="wrap")


def best(scores, k):
    places = np.argpartition(scores, -k)[-k:] if len(scores) > 256 else np.arange(len(scores))
    return places[scores[places].argsort()[: -k - 1 : -1]]


class Encoder:
    """`one` and `many` write the vectors of keys into `out`."""

    def many(self, keys, out):
        for key, row in zip(keys, out, strict=True):
            self.one(key, row)
        return out


class Symbols(Encoder):
    one = staticmethod(symbol)

    def __init__(self, dim):
        """It has no tables."""


class Powers(Encoder):
    """Fractional powers in float32, with a Gaussian kernel. `place` turns keys into coordinates."""

    def __init__(self, dim, axes=1, deviation=2.5, place=np.asarray):
        self.frequencies = inputs.generator(1).standard_normal((axes, dim), np.float32) * deviation
        self.place, self.is_scalar = place, axes == 1

    def one(self, key, out):
        point = self.place(key).astype(np.float32)
        angles = point * self.frequencies[0] if self.is_scalar else point @ self.frequencies
        out.real, out.imag = np.cos(angles), np.sin(angles)
        return out

    def many(self, keys, out):
        points = self.place(keys).astype(np.float32).reshape(len(out), -1)
        axes, dim = self.frequencies.shape
        # A matrix product with many axes needs many rows to reach its speed.
        step = max(CHUNK // dim, 1, axes)
        combine = np.multiply if self.is_scalar else np.matmul
        for at in range(0, len(out), step):
            angles, rows = combine(points[at : at + step], self.frequencies), out[at : at + step]
            rows.real, rows.imag = np.cos(angles), np.sin(angles)
        return out


class Grams(Encoder):
    """The normalized sum of a key's runs of `n` tokens, from tables that are rolled beforehand."""

    TOKENS = 64

    def __init__(self, dim, n, tokens):
        table = inputs.vectors(self.TOKENS, dim, 90).to_complex()
        self.tables, self.tokens = [np.roll(table, shift, 1) for shift in range(n)], tokens

    def one(self, key, out):
        tokens = self.tokens(key)
        runs = len(tokens) - len(self.tables) + 1
        grams = self.tables[0].take(tokens[:runs], 0)
        for at, table in enumerate(self.tables[1:], 1):
            grams *= table.take(tokens[at : at + runs], 0)
        return normalize(grams.sum(0), out)


class Records(Encoder):
    """The normalized sum of each field bound to its role."""

    def __init__(self, dim, **encoders):
        self.encoders, self.fields = encoders, scratch(len(encoders), dim)
        self.roles = inputs.vectors(len(encoders), dim, 91).to_complex()

    def one(self, key, out):
        for (name, encoder), row in zip(self.encoders.items(), self.fields, strict=True):
            encoder.one(key[name], row)
        self.fields *= self.roles
        return normalize(self.fields.sum(0), out)
