"""The sparse substrate beside vectorised NumPy, and a sized Bloom bundle beside rbloom."""

import hashlib
from functools import partial
from itertools import chain

import mmh3
import numpy as np
import pytest
import rbloom

from warm import sparse
from warm.sparse import BlockVector, BloomBundle, CountingBundle, SparseVector

DIM, ACTIVE, BATCH = 16384, 64, 1024
FILLERS, OTHERS = (SparseVector.random(BATCH, seed=seed) for seed in (1, 2))
ROLE = SparseVector.random(seed=3)
# NumPy gets its indices as intp, which it would otherwise convert them to on every call.
INDICES, OTHER_INDICES = FILLERS.indices, OTHERS.indices
ONES = np.ones(ACTIVE, np.float32)

ITEMS = 100_000
LABELS = [f"user:{number}" for number in range(ITEMS)]
STRANGERS = [f"guest:{number}" for number in range(ITEMS)]
STABLE_HASHES = {
    # The one in rbloom's own manual, and the fastest of 128 bits that takes a str.
    "rbloom, SHA-256": lambda text: int.from_bytes(
        hashlib.sha256(text.encode()).digest()[:16], signed=True
    ),
    "rbloom, Murmur3": partial(mmh3.hash128, signed=True),
}


def row_sums(table):
    """A gather and one matrix product, which takes half the time of `table[INDICES].sum(1)`."""
    return table.take(INDICES) @ ONES


@pytest.mark.peers("NumPy")
def test_bind(race, contender):
    every_index = SparseVector(np.arange(DIM)[:, None])
    table = (ROLE * every_index).indices[:, 0].astype(np.uint16)
    job = (lambda: table.take(INDICES)) if contender == "NumPy" else (lambda: ROLE * FILLERS)
    bound = race("sparse bind, one role", 10, contender, job, BATCH)
    assert (SparseVector(bound) if contender == "NumPy" else bound) == ROLE * FILLERS


@pytest.mark.peers("NumPy")
def test_xor(race, contender):
    def with_numpy():
        both = np.sort(np.concatenate([INDICES, OTHER_INDICES], 1, dtype=np.int32), axis=1)
        edges = np.diff(both, axis=1, prepend=-1, append=-1) != 0
        return both[edges[:, :-1] & edges[:, 1:]]

    job = with_numpy if contender == "NumPy" else lambda: sparse.bind(FILLERS, OTHERS, "xor")
    bound = race("sparse bind by XOR, row by row", 10, contender, job, BATCH)
    flat = bound if contender == "NumPy" else np.concatenate(bound.indices)
    assert np.array_equal(flat, with_numpy())


@pytest.mark.peers("NumPy")
def test_similarity_of_one(race, contender):
    own = ROLE.indices

    def with_numpy():
        table = np.zeros(DIM, np.float32)
        table[own] = 1
        shared = row_sums(table)
        return shared / (2 * ACTIVE - shared)

    job = with_numpy if contender == "NumPy" else lambda: sparse.similarity(ROLE, FILLERS)
    scores = race("Jaccard, one against 1,024", 10, contender, job, BATCH)
    assert np.allclose(scores, with_numpy())


@pytest.mark.peers("NumPy")
def test_similarity_of_pairs(race, contender):
    def with_numpy():
        both = np.sort(np.concatenate([INDICES, OTHER_INDICES], 1, dtype=np.int32), axis=1)
        shared = np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1)
        return shared / (2 * ACTIVE - shared)

    job = with_numpy if contender == "NumPy" else lambda: sparse.similarity(FILLERS, OTHERS)
    assert np.allclose(race("Jaccard, row by row", 10, contender, job, BATCH), with_numpy())


@pytest.mark.peers("NumPy")
@pytest.mark.parametrize("kind", [BloomBundle, CountingBundle])
def test_add(race, kind, contender):
    bundle = kind(error_rate=1)
    cells, flat = bundle.to_array(), INDICES.ravel()

    def with_numpy():
        if kind is BloomBundle:
            cells[flat] = True
        else:
            np.add.at(cells, flat, 1)

    job = with_numpy if contender == "NumPy" else lambda: bundle.update(FILLERS)
    race(f"{kind.__name__}.update, ready vectors", 10, contender, job, BATCH)
    filled = cells if contender == "NumPy" else bundle.to_array()
    assert np.array_equal(np.flatnonzero(filled), np.unique(flat))


@pytest.mark.peers("NumPy")
@pytest.mark.parametrize("kind", [BloomBundle, CountingBundle])
def test_score(race, kind, contender):
    bundle = kind()
    bundle.update(FILLERS[:200])
    cells = bundle.to_array().astype(np.float32)
    mean = cells.mean()

    def with_numpy():
        if kind is BloomBundle:
            return np.maximum((row_sums(cells) / ACTIVE - mean) / (1 - mean), 0)
        return (row_sums(cells) - ACTIVE * mean) / np.sqrt(mean)

    job = with_numpy if contender == "NumPy" else lambda: bundle.score(FILLERS)
    scores = race(f"{kind.__name__}.score, ready vectors", 10, contender, job, BATCH)
    assert np.allclose(scores, with_numpy(), atol=1e-4)


@pytest.mark.peers("NumPy")
def test_block_bind(race, contender):
    a, b = (BlockVector.random(BATCH, blocks=128, seed=seed) for seed in (1, 2))
    ours, theirs = (codes.positions.astype(np.uint8) for codes in (a, b))
    job = (lambda: (ours + theirs) & 127) if contender == "NumPy" else lambda: a * b
    bound = race("block bind, 128 blocks of 128", None, contender, job, BATCH)
    assert (BlockVector(bound) if contender == "NumPy" else bound) == a * b


def sized(contender):
    if contender in STABLE_HASHES:
        return rbloom.Bloom(ITEMS, 0.001, STABLE_HASHES[contender])
    return BloomBundle.for_capacity(ITEMS, 0.001)


@pytest.mark.peers(*STABLE_HASHES)
@pytest.mark.parametrize("in_batch", [False, True])
def test_sized_add(race, in_batch, contender):
    def job():
        seen = sized(contender)
        if in_batch:
            seen.update(LABELS)
        else:
            for label in LABELS:
                seen.add(label)
        return seen

    row = f"sized Bloom: {'update' if in_batch else 'add'}"
    seen = race(row, 1 + in_batch, contender, job, ITEMS)
    assert all(label in seen for label in LABELS)


@pytest.mark.peers(*STABLE_HASHES)
@pytest.mark.parametrize("in_batch", [False, True])
def test_sized_look_up(race, note, in_batch, contender):
    seen, asked = (
        sized(contender),
        [*chain(*zip(LABELS, STRANGERS, strict=True))],
    )
    seen.update(LABELS)

    def job():
        if in_batch and contender not in STABLE_HASHES:
            return seen.contains_many(asked)
        return [label in seen for label in asked]

    row = f"sized Bloom: {'contains_many' if in_batch else 'in'}, half members"
    found = np.array(race(row, 1 + in_batch, contender, job, len(asked)))
    assert found[::2].all()
    if in_batch:
        bits = seen.size_in_bits if contender in STABLE_HASHES else seen.dim
        note(f"{contender}: {bits / ITEMS:.2f} bits an item, {found[1::2].mean():.3%} false")
