"""Joint decoding beside message passing in NumPy, and the coded store beside a dict."""

import random
import sys
from functools import cache

import numpy as np
import pytest
from scipy.linalg import hadamard

from warm import CodedStore, HolographicMemory, encode

DIM, VALUES, FACTS = 1024, 64, 460
KEYS = 1_000_000


def pass_messages(field, score, combine):
    """AMP for codewords of unit length. It stops once no doubt is left."""
    beliefs, residual = np.zeros((FACTS, VALUES), np.float32), field
    for _ in range(100):
        variance = residual @ residual / np.float32(field.size)
        logits = (beliefs + score(residual)) / variance
        beliefs = np.exp(logits - logits.max(1, keepdims=True))
        beliefs /= beliefs.sum(1, keepdims=True)
        doubt = FACTS - np.vdot(beliefs, beliefs)
        if doubt < 0.01:
            break
        residual = field - combine(beliefs) + residual * (doubt / field.size / variance)
    return beliefs.argmax(1).tolist()


def dense_operations(keys, book):
    matrix = (keys[:, None] * book).reshape(-1, DIM).view(np.float32)
    return lambda x: (matrix @ x).reshape(FACTS, VALUES), lambda weights: weights.ravel() @ matrix


def walsh_operations(keys, book):
    """The same matrix as a product of two small ones, since entries are one mask times signs."""
    signs = hadamard(VALUES, np.float32)
    masked = (keys * book[0]).view(np.float32).reshape(FACTS, -1, VALUES, 2)
    folded = np.ascontiguousarray(masked.transpose(2, 0, 1, 3)).reshape(VALUES, FACTS, -1)

    def score(x):
        bins = x.reshape(-1, VALUES, 2).transpose(1, 0, 2).reshape(VALUES, -1, 1)
        return (folded @ bins)[:, :, 0].T @ signs

    def combine(weights):
        bins = (signs @ weights.T)[:, None, :] @ folded
        return bins.reshape(VALUES, -1, 2).transpose(1, 0, 2).ravel()

    return score, combine


def race_decoders(race, row, target, contender, operations):
    values = np.random.default_rng(7).integers(0, VALUES, FACTS).tolist()
    holo = HolographicMemory(dim=DIM, values=range(VALUES), seed=7)
    with pytest.warns(UserWarning, match="capacity"):
        holo.insert_many(range(FACTS), values)
    if contender != "NumPy":
        assert race(row, target, contender, lambda: holo.decode(range(FACTS)).values, 1) == values
        return
    keys = encode.Symbol().encode_many(range(FACTS), dim=DIM, seed=7).to_complex() / DIM**0.5
    field = (holo.field.to_array().ravel() / 127 / DIM**0.5).astype(np.float32)
    both = operations(keys, holo.codebook.vectors.to_complex())
    assert race(row, target, contender, lambda: pass_messages(field, *both), 1) == values


@pytest.mark.peers("NumPy")
def test_decode_beside_a_dense_matrix(race, contender):
    race_decoders(race, "decode at load 0.45, dense peer", 30, contender, dense_operations)


@pytest.mark.peers("NumPy")
def test_decode_beside_the_same_transform(race, contender):
    race_decoders(race, "decode at load 0.45, Walsh peer", None, contender, walsh_operations)


@cache
def million(keys, values):
    rng = np.random.default_rng(0)
    keys = {
        "str": lambda: [f"user:{number}" for number in range(KEYS)],
        "random int": lambda: rng.integers(0, 2**62, KEYS).tolist(),
        "consecutive int": lambda: list(range(KEYS)),
    }[keys]()
    table = dict(zip(keys, rng.integers(0, values, KEYS).tolist(), strict=True))
    return table, CodedStore(table)


@pytest.mark.peers("dict")
@pytest.mark.parametrize("order", ["shuffled", "as stored"])
@pytest.mark.parametrize("values", [64, 2**32])
@pytest.mark.parametrize("keys", ["str", "random int", "consecutive int"])
def test_coded_store(race, note, keys, values, order, contender):
    table, store = million(keys, values)
    wanted = random.Random(0).sample(list(table), KEYS) if order == "shuffled" else list(table)

    def job():
        return [table[key] for key in wanted] if contender == "dict" else store.get_many(wanted)

    row = f"CodedStore, {keys} keys {order}, {store.value_bits}-bit values"
    assert race(row, 1, contender, job, KEYS) == [table[key] for key in wanted]
    if contender == "dict" and order == "shuffled":
        bits, least = 8 * store.nbytes / KEYS, store.value_bits + store.fingerprint_bits
        size = sum(map(sys.getsizeof, [table, *table])) / KEYS
        note(f"{row}: {bits:.2f} bits a key, {bits / least:.3f} of the least; dict {size:.0f} B")
