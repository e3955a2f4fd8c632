"""Joint decoding beside message passing in NumPy, and the coded store beside a dict."""

import sys

import numpy as np
from benches import inputs
from benches.harness.answers import AMPLITUDE
from benches.harness.declaration import DIMS, borrow, grid, group, race
from benches.harness.timing import AVX2
from scipy.linalg import hadamard

import warm
from warm import CodedStore, HolographicMemory, encode

LOADS = [(256, 71), (1024, 10), (1024, 460), (4096, 1801), (10_000, 1009), (65_536, 151)]


def pass_messages(field, shape, score, combine):
    """AMP for codewords of unit length. It stops once no doubt is left."""
    beliefs, residual = np.zeros(shape, np.float32), field
    for _ in range(100):
        variance = residual @ residual / np.float32(field.size)
        logits = (beliefs + score(residual)) / variance
        beliefs = np.exp(logits - logits.max(1, keepdims=True))
        beliefs /= beliefs.sum(1, keepdims=True)
        doubt = len(beliefs) - np.vdot(beliefs, beliefs)
        if doubt < 0.01:
            break
        residual = field - combine(beliefs) + residual * (doubt / field.size / variance)
    return beliefs.argmax(1).tolist()


def dense_operations(keys, book):
    matrix = (keys[:, None] * book).reshape(-1, book.shape[1]).view(np.float32)
    return lambda x: (matrix @ x).reshape(len(keys), -1), lambda weights: weights.ravel() @ matrix


def walsh_operations(keys, book):
    """The same matrix as a product of two small ones, since entries are one mask times signs."""
    facts, values = len(keys), len(book)
    signs = hadamard(values, np.float32)
    masked = (keys * book[0]).view(np.float32).reshape(facts, -1, values, 2)
    folded = np.ascontiguousarray(masked.transpose(2, 0, 1, 3)).reshape(values, facts, -1)

    def score(x):
        bins = x.reshape(-1, values, 2).transpose(1, 0, 2).reshape(values, -1, 1)
        return (folded @ bins)[:, :, 0].T @ signs

    def combine(weights):
        bins = (signs @ weights.T)[:, None, :] @ folded
        return bins.reshape(values, -1, 2).transpose(1, 0, 2).ravel()

    return score, combine


@group({"dim": dim, "facts": facts} for dim, facts in LOADS)
def decoding(dim, facts, operations=walsh_operations):
    count = 16 if dim % 64 else 64
    keys, values = range(facts), inputs.generator().integers(count, size=facts).tolist()
    holo = HolographicMemory(dim=dim, values=range(count), seed=inputs.seed)
    holo.insert_many(keys, values)
    vectors = encode.Symbol().encode_many(keys, dim, inputs.seed).to_complex() / dim**0.5
    field = (holo.field.to_array().ravel() / AMPLITUDE / dim**0.5).astype(np.float32)
    both = operations(vectors, holo.codebook.vectors.to_complex())
    yield race(
        "decode",
        lambda: holo.decode(keys).values,
        numpy=lambda: pass_messages(field, (facts, count), *both),
        expect=values,
    )


@group(variants=[AVX2], is_table=True)
def dense_decoding():
    size = {"dim": 1024, "facts": 460, "operations": dense_operations}
    yield from borrow(decoding, "decode", "460 facts in 1,024 dimensions", 30, **size)


@group(grid(dim=DIMS))
def designs(dim):
    """Fields that are built to hold more."""
    facts = min(dim // 5, 503)
    keys, values = inputs.names(facts), inputs.generator().integers(61, size=facts).tolist()
    ladder = HolographicMemory(dim=dim, values=range(61), ladder_db=17)
    ladder.insert_many(keys, values)
    yield race("decode a ladder", lambda: ladder.decode(keys), expect=values)
    yield race("insert_many into a ladder", lambda: ladder.insert_many(keys, values), items=facts)
    yield race(
        "solve",
        lambda: HolographicMemory.solve(keys, values, dim),
        expect=values,
        read=lambda solved: solved.recall_many(keys, force=True),
    )
    yield race("plan", lambda: warm.plan(dim, 61))


@group(
    grid(keys=["str"], facts=[10, 10_007], bits=[6])
    + grid(keys=["str", "random ints", "consecutive ints"], facts=[1_000_000], bits=[6, 32])
)
def coded(keys, facts, bits):
    rng = inputs.generator()
    stored = {
        "str": lambda: [f"user:{number}" for number in range(facts)],
        "random ints": lambda: rng.integers(2**62, size=facts).tolist(),
        "consecutive ints": lambda: list(range(facts)),
    }[keys]()
    values = rng.integers(2**bits, size=facts).tolist()
    table, store = dict(zip(stored, values, strict=True)), CodedStore(stored, values)

    def sizes(_):
        theirs = sum(map(sys.getsizeof, [table, *table]))
        return {
            "Bits a key": f"{8 * store.nbytes / facts:,.1f}",
            "A dict's bytes, before its values": f"{theirs / facts:,.0f}",
        }

    yield race(
        "build",
        lambda: len(CodedStore(stored, values)),
        dict=lambda: len(dict(zip(stored, values, strict=True))),
        items=facts,
        note=sizes if facts == 1_000_000 else None,
    )
    shuffled = inputs.sample(stored, facts)
    for order, wanted in (("shuffled", shuffled), ("in stored order", stored)):
        yield race(
            f"get_many, {order}",
            lambda wanted=wanted: store.get_many(wanted),
            dict=lambda wanted=wanted: [table[key] for key in wanted],
            items=facts,
        )
    some = shuffled[:50_021]
    ours, theirs = (lambda one=one: [one[key] for key in some] for one in (store, table))
    yield race("store[key]", ours, dict=theirs, items=len(some))
    if keys != "str":
        array = np.array(shuffled)
        yield race("get_many of an array", lambda: store.get_many(array), items=facts)
