"""The sparse substrate beside vectorised NumPy, and a sized Bloom bundle beside rbloom.

NumPy gets its indices as intp, which it would otherwise convert them to on every call.
"""

from functools import partial
from itertools import chain
from math import isqrt

import mmh3
import numpy as np
import rbloom
from benches import inputs
from benches.harness.answers import plain
from benches.harness.declaration import DIMS, grid, group, race

from warm import sparse
from warm.sparse import BlockVector, BloomBundle, CountingBundle, SparseCodebook, SparseVector

SIZES = grid(dim=sorted([*DIMS, 16_384]), batch=[1, 13, 1021])
# The fastest hash of 128 bits that takes a str and, unlike Python's, is the same in every process.
STABLE_HASH = partial(mmh3.hash128, signed=True)


def active_in(dim):
    return min(isqrt(dim), 64)


def random_sets(batch, dim, stream):
    return SparseVector.random(inputs.count(batch), dim, active_in(dim), inputs.seed + stream)


def flat(answer):
    indices = plain(answer)
    return np.concatenate(indices) if isinstance(indices, list) else indices


def row_sums(table, indices, ones):
    """A gather and one matrix product, which takes half the time of `table[indices].sum(-1)`."""
    return table.take(indices) @ ones


@group(SIZES)
def sparse_vectors(dim, batch):
    a, b, role = random_sets(batch, dim, 1), random_sets(batch, dim, 2), random_sets(1, dim, 3)
    ia, ib, own, active = a.indices, b.indices, role.indices, active_in(dim)
    every_index, ones = SparseVector(np.arange(dim)[:, None], dim), np.ones(active, np.float32)
    for name, job in (("bind", role.__mul__), ("unbind", lambda bound: bound / role)):
        table = job(every_index).indices[:, 0].astype(np.uint16)
        yield race(
            f"{name}, one role",
            partial(job, a),
            numpy=partial(table.take, ia),
            read=lambda bound: np.sort(plain(bound)),
        )
    if batch > 1:
        yield race("bind, row by row", lambda: a * b)

    def merged():
        return np.sort(np.concatenate([ia, ib], -1, dtype=np.int32))

    def xor():
        both = merged()
        keep = np.ones(both.shape, bool)
        keep[..., 1:] = differs = both[..., 1:] != both[..., :-1]
        keep[..., :-1] &= differs
        return both[keep]

    def union():
        both = merged()
        keep = np.ones(both.shape, bool)
        keep[..., 1:] = both[..., 1:] != both[..., :-1]
        return both[keep]

    def intersection():
        both = merged()
        return both[..., 1:][both[..., 1:] == both[..., :-1]]

    def jaccard_of_rows():
        both = merged()
        shared = np.count_nonzero(both[..., 1:] == both[..., :-1], axis=None if batch == 1 else 1)
        return shared / (2 * active - shared)

    def jaccard_to_one():
        table = np.zeros(dim, np.float32)
        table[own] = 1
        shared = row_sums(table, ia, ones)
        return shared / (2 * active - shared)

    yield race("bind by XOR", lambda: sparse.bind(a, b, "xor"), numpy=xor, read=flat)
    yield race("union", lambda: a | b, numpy=union, read=flat)
    yield race("intersection", lambda: a & b, numpy=intersection, read=flat)
    yield race("Jaccard, row by row", lambda: sparse.similarity(a, b), numpy=jaccard_of_rows)
    yield race("Jaccard, one against all", lambda: sparse.similarity(role, a), numpy=jaccard_to_one)
    yield race(
        "permute",
        lambda: sparse.permute(a, 37),
        numpy=lambda: (ia + 37) % dim if dim & dim - 1 else (ia + 37) & dim - 1,
        read=lambda moved: np.sort(plain(moved)),
    )
    yield race("bind by hash", lambda: sparse.bind(role, a, "hash"))
    if not dim & dim - 1:
        yield race("bind by involution", lambda: sparse.bind(role, a, "involution"))
    yield race("thin", lambda: a.thin(active // 2))
    yield race("random", lambda: random_sets(batch, dim, 4))
    labels, dense = inputs.names(batch), a.to_dense()
    yield race("symbols", lambda: SparseVector.symbols(labels, dim, active))
    yield race("SparseVector(array)", lambda: SparseVector(ia, dim))
    yield race("indices", lambda: a.indices)
    yield race("from_dense", lambda: SparseVector.from_dense(dense))
    yield race("to_dense", a.to_dense)
    if batch > 1:
        counts = np.bincount(ia.ravel(), minlength=dim)
        yield race(
            "bundle by majority",
            lambda: sparse.bundle(a),
            numpy=lambda: np.argpartition(-np.bincount(ia.ravel(), minlength=dim), active)[:active],
            read=lambda kept: counts[plain(kept)].sum(),  # ties may fall either way
        )
    yield from sparse_cleanup(dim, batch)


def sparse_cleanup(dim, batch, entries=251):
    labels, active = range(entries), active_in(dim)
    yield race("build a codebook", lambda: SparseCodebook(labels, dim, active), items=entries)
    book = SparseCodebook(labels, dim, active)
    truth = inputs.generator().integers(entries, size=inputs.count(batch))
    cues = book.vectors[truth].thin(active // 2)
    # For each index, the entries that have it.
    holders, indices = np.ascontiguousarray(book.vectors.to_dense().T).view(np.uint8), cues.indices
    yield race(
        "cleanup",
        lambda: book.cleanup(cues),
        numpy=lambda: holders.take(indices, 0).sum(-2, np.uint8).argmax(-1),
        expect=truth,
    )
    if batch == 1:
        yield race("top", lambda: book.top(cues, 5, force=True)[0], expect=truth)


@group(SIZES)
def blocks(dim, batch):
    """NumPy has each block's position in a byte."""
    length = isqrt(dim)

    def draw(stream):
        return BlockVector.random(inputs.count(batch), dim, length, inputs.seed + stream)

    a, b = draw(1), draw(2)
    pa, pb = (codes.positions.astype(np.uint8) for codes in (a, b))

    def wrapped(sums):
        return np.minimum(sums, sums - length) if length & length - 1 else sums & length - 1

    yield race("block bind", lambda: a * b, numpy=lambda: wrapped(pa + pb))
    lift = length if length & length - 1 else 0
    yield race(
        "block unbind", lambda: a / b, numpy=lambda: wrapped(pa + lift - pb if lift else pa - pb)
    )
    yield race(
        "block similarity",
        lambda: sparse.similarity(a, b),
        numpy=lambda: np.count_nonzero(pa == pb, axis=None if batch == 1 else 1) / length,
    )
    yield race("random blocks", lambda: draw(3))
    if batch > 1:
        starts, field, key = np.arange(length) * length, sparse.bundle(a), b[0]
        yield race(
            "block bundle",
            lambda: sparse.bundle(a),
            numpy=lambda: np.bincount((pa + starts).ravel(), minlength=dim),
        )
        counts = field.to_array().reshape(length, length).astype(np.int16)
        yield race(
            "normalize a block field",
            field.normalize,
            numpy=lambda: counts.argmax(1),
            items=1,
            read=lambda kept: counts[np.arange(length), plain(kept)],
        )
        yield race("unbind a block field", lambda: field / key, items=1)


@group(size | {"bundle": name} for name in ("BloomBundle", "CountingBundle") for size in SIZES)
def bundles(dim, batch, bundle):
    """The items are ready vectors."""
    kind, active = getattr(sparse, bundle), active_in(dim)
    items, seen = random_sets(batch, dim, 1), kind(dim, active, error_rate=1)
    indices, ones, cells = items.indices, np.ones(active, np.float32), seen.to_array()
    every = indices.ravel()

    def add():
        if kind is BloomBundle:
            cells[every] = True
        else:
            np.add.at(cells, every, 1)
        return cells

    ours = seen.add if batch == 1 else seen.update
    yield race(
        f"{bundle}: add and update",
        lambda: ours(items) or seen,
        numpy=add,
        read=lambda filled: filled.to_array() if filled is seen else filled,
    )
    known = kind(dim, active, error_rate=1)
    known.update(random_sets(dim // active // 2, dim, 1))
    flags, table = known.to_array() > 0, known.to_array().astype(np.float32)
    mean = float(table.mean())

    def score():
        sums = row_sums(table, indices, ones)
        if kind is BloomBundle:
            return np.maximum((sums / active - mean) / (1 - mean), 0)
        return (sums - active * mean) / mean**0.5

    yield race(f"{bundle}: score", lambda: known.score(items), numpy=score)
    yield race(
        f"{bundle}: in and contains_many",
        (lambda: items in known) if batch == 1 else lambda: known.contains_many(items),
        numpy=lambda: flags.take(indices).all(-1),
    )
    if batch == 1:
        more = known.to_array()
        combine = np.logical_or if kind is BloomBundle else np.add
        yield race(
            f"{bundle}: merge",
            lambda: seen.merge(known),
            numpy=lambda: combine(cells, more, out=cells) is None or None,
        )
    if kind is CountingBundle:
        remove = seen.remove if batch == 1 else seen.remove_many
        yield race(
            f"{bundle}: add and remove",
            lambda: ours(items) or remove(items),
            numpy=lambda: np.add.at(cells, every, 1) or np.subtract.at(cells, every, 1),
        )


@group(grid(facts=[10, 100_003, 1_000_000]))
def sized_bundles(facts):
    everyone = inputs.names(2 * facts)
    members, strangers = everyone[:facts], everyone[facts:]
    some = members[:100_003]
    asked = [*chain(*zip(some, strangers, strict=False))]
    ours, theirs = BloomBundle.for_capacity(facts, 0.001), rbloom.Bloom(facts, 0.001, STABLE_HASH)
    for one in (ours, theirs):
        one.update(members)

    def both(operation, job, **options):
        return race(operation, partial(job, ours), rbloom=partial(job, theirs), **options)

    def add(seen):
        for label in some:
            seen.add(label)

    def figures(_):
        rates = (np.mean([label in one for label in strangers]) for one in (ours, theirs))
        return {
            "Bits an item": f"{ours.dim / facts:.1f} and {theirs.size_in_bits / facts:.1f}",
            "Strangers accepted": " and ".join(f"{rate:.2%}" for rate in rates),
        }

    def look_up(seen):
        return [label in seen for label in asked]

    truth = {"items": len(asked), "expect": [True] * len(some), "read": lambda found: found[::2]}
    yield both("add a str", add, items=len(some))
    note = figures if facts == 100_003 else None
    yield both("update", lambda seen: seen.update(members), items=facts, note=note)
    yield both("in", look_up, **truth)
    yield race(
        "contains_many",
        lambda: ours.contains_many(asked),
        rbloom=lambda: look_up(theirs),
        **truth,
    )
    yield race("score_many", lambda: ours.score_many(asked), items=len(asked))
