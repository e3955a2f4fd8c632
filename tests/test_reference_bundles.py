"""Bloom and counting bundles, their files and their journals match the reference."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import warm
from reference import blocks, bundles, records, sparse, verifier
from reference.atoms import atom
from reference.notation import hashed, u32, u64
from support import past_capacity
from test_reference_files import actions, reseal
from test_reference_sparse import WIDTHS, batch_of, drawn
from test_reference_support import LABELS, each_kernel
from warm.sparse import BlockVector, BloomBundle, CountingBundle, SparseVector

pytestmark = past_capacity

REFERENCES = {BloomBundle: bundles.Bloom, CountingBundle: bundles.Counting}
ITEMS = [label for label in LABELS if type(label) in (int, str, bytes)]
STRANGERS = [*range(1000, 1010), "no", b"no"]
# Each is dim and active.
SHAPES = [(2, 1), (7, 3), (101, 10), (16384, 64), (16385, 64), (65536, 7), (65537, 130)]


def both_bundles(kind, *shape, **settings):
    return REFERENCES[kind](*shape, **settings), kind(*shape, **settings)


def library_item(item, dim):
    return SparseVector(item, dim) if isinstance(item, list) else item


def state(reference, cues):
    """What `library_state` should give."""
    return {
        "cells": reference.cells.tobytes(),
        "digest": reference.digest(),
        "fullness": (reference.density(), reference.false_positive_rate()),
        "in": [[cue in reference for cue in cues]] * 2,
        "score": [[reference.score(cue).hex() for cue in cues]] * 2,
    }


def library_state(built, cues):
    cues = [library_item(cue, built.dim) for cue in cues]
    return {
        "cells": built.to_array().astype(np.int64).tobytes(),
        "digest": built.digest(),
        "fullness": (built.density, built.false_positive_rate),
        "in": [[cue in built for cue in cues], built.contains_many(cues).tolist()],
        "score": [
            [score.hex() for score in scores]
            for scores in (map(built.score, cues), built.score_many(cues).tolist())
        ],
    }


def verified(path, reference):
    """The reference's reading of a file, once it agrees with WARM's and with `reference`."""
    found, report = verifier.verify(path), warm.verify(path)
    assert found.memory.digest() == report.digest == reference.digest()
    assert (found.head, len(found.entries)) == (report.head, report.entries)
    if isinstance(reference, bundles.Counting):
        assert len(found.memory) == report.facts == len(reference)
    return found


def assert_same_file(reference, built, path):
    built.save(path)
    found = verified(path, reference)
    assert found.head == reference.saved_head()
    assert np.array_equal(warm.load(path).to_array(), reference.cells)
    return found


@pytest.mark.parametrize(("dim", "active"), SHAPES)
@pytest.mark.parametrize("kind", REFERENCES)
def test_labels(kind, dim, active, tmp_path):
    settings = {"seed": 2**64 - dim, "error_rate": 0.25}
    reference, cues = REFERENCES[kind](dim, active, **settings), ITEMS[:9] + STRANGERS
    steps, expected = [[], ITEMS[:1], ITEMS], []
    for items in steps:
        reference.update(items)
        expected.append(state(reference, cues))
    for _ in each_kernel():
        batched, singly = kind(dim, active, **settings), kind(dim, active, **settings)
        for items, after in zip(steps, expected, strict=True):
            batched.update(items)
            for item in items:
                singly.add(item)
            assert library_state(batched, cues) == library_state(singly, cues) == after
    assert_same_file(reference, batched, tmp_path / "saved")


@pytest.mark.parametrize("widths", WIDTHS)
@pytest.mark.parametrize("dim", [2, 101, 16384, 16385, 65536, 65537])
@pytest.mark.parametrize("kind", REFERENCES)
def test_vectors(kind, dim, widths, rng):
    cues = [row for row in drawn(WIDTHS[widths] * 2, dim, rng) if row]
    reference, batch = REFERENCES[kind](dim, 1), batch_of(cues, dim)
    reference.update(cues[:3])
    expected = state(reference, cues)
    for _ in each_kernel():
        built = kind(dim, 1)
        built.update(batch[:2])
        built.add(batch[2])
        assert library_state(built, cues) == expected
        assert built.contains_many(batch).tolist() == expected["in"][0]
        assert [score.hex() for score in built.score(batch).tolist()] == expected["score"][0]


@pytest.mark.parametrize("kind", REFERENCES)
def test_a_block_code_is_its_indices(kind):
    codes = [blocks.random(j, 16384, 64, 1) for j in range(6)]
    rows, batch = [blocks.indices(code, 16384) for code in codes], BlockVector(codes)
    reference = REFERENCES[kind]()
    reference.update(rows[:3])
    for _ in each_kernel():
        built = kind()
        built.update(batch[:3])
        assert built.digest() == reference.digest()
        assert built.score(batch).tolist() == [reference.score(row) for row in rows]


@pytest.mark.parametrize(("dim", "active"), SHAPES[2:])
@pytest.mark.parametrize("kind", REFERENCES)
def test_batches_with_more_indices_than_dim(kind, dim, active):
    labels = np.arange(dim // active + 9)
    reference = REFERENCES[kind](dim, active)
    rows = [reference.indices(label) for label in labels.tolist()]
    reference.update(rows[5:])
    digest, held = reference.digest(), [row in reference for row in rows]
    scores = [reference.score(row) for row in rows[:20]]
    if kind is CountingBundle:
        reference = bundles.Counting(dim, active)
        reference.update(rows[5:7])
    for _ in each_kernel():
        for items in (labels, SparseVector(np.array(rows), dim)):
            built = kind(dim, active)
            built.update(items[5:])
            assert built.digest() == digest
            assert built.contains_many(items).tolist() == held
            assert built.score_many(items)[:20].tolist() == scores
            if kind is CountingBundle:
                built.remove_many(items[7:])
                assert built.digest() == reference.digest()


@pytest.mark.parametrize("kind", REFERENCES)
def test_a_snapshot_in_parts(kind, tmp_path):
    # The second part is empty, the last is short, and the counts of each have their own width.
    dim = 3 * 2**20 + 5
    items = [[0, 2**20 - 1, dim - 1], *[[2**21]] * 256]
    reference = REFERENCES[kind](dim)
    reference.update(items)
    cues = [items[0], [2**20, 2**21], "no"]
    expected = state(reference, cues)
    for _ in each_kernel():
        built = kind(dim)
        built.update(batch_of(items, dim))
        assert library_state(built, cues) == expected
    found = assert_same_file(reference, built, tmp_path / "saved")
    parts = [len(key) for entry in found.entries for _, key, _, _ in records.records_of(entry)]
    assert parts == ([2**17, 2**17, 1] if kind is BloomBundle else [2**20, 2**21, 5, 0])


@pytest.mark.parametrize("kind", REFERENCES)
def test_labels_in_a_large_dim(kind):
    reference, cues = REFERENCES[kind](2**20 + 7), [*ITEMS[:3], "no"]
    reference.update(ITEMS)
    expected = state(reference, cues)
    for _ in each_kernel():
        built = kind(2**20 + 7)
        built.update(ITEMS)
        assert library_state(built, cues) == expected


@pytest.mark.parametrize(("dim", "active"), [(101, 10), (16384, 64)])
@pytest.mark.parametrize("most", [255, 65535])
def test_counters_that_widen_and_narrow(most, dim, active, tmp_path):
    reference, cues = bundles.Counting(dim, active), [7, *STRANGERS]
    reference.add(7)
    reference.cells, reference.items = reference.cells * most, most
    full = state(reference, cues)
    reference.update([7, 7, 8])
    past = state(reference, cues)
    for _ in each_kernel():
        built, at_once = CountingBundle(dim, active), CountingBundle(dim, active)
        built.update(np.full(most, 7))
        assert library_state(built, cues) == full
        built.add(7)
        built.update([7, 8])
        at_once.update(np.append(np.full(most + 2, 7), 8))
        assert library_state(built, cues) == library_state(at_once, cues) == past
        built.remove(8)
        built.remove_many([7, 7])
        assert library_state(built, cues) == full
    assert_same_file(reference, at_once, tmp_path / "saved")


def test_counts_of_every_width(tmp_path):
    reference, built = both_bundles(CountingBundle, 101, 10)
    widths = set()
    for step in range(36):
        reference.merge(reference)
        built.merge(built)
        reference.add(step)
        built.add(step)
        if step % 5 == 0:
            expected = state(reference, [0, step, "no"])
            for _ in each_kernel():
                assert library_state(built, [0, step, "no"]) == expected
            (entry,) = assert_same_file(reference, built, tmp_path / "saved").entries
            widths.add(len(next(records.records_of(entry))[1]) // 101)
    assert widths == {1, 2, 4, 8}


@pytest.mark.parametrize(
    ("held", "item", "fails"),
    [
        ([], [1], True),
        ([[1, 2], [2, 3]], [2, 4], True),
        # It would leave no cell for the item left.
        ([[1], [2]], [1, 2], True),
        ([[1], [2, 3]], [1, 2], False),
        # It would leave a cell and no item.
        ([[1, 2]], [1], True),
        ([[1, 2]], [1, 2], False),
    ],
)
def test_each_way_that_a_removal_fails(held, item, fails):
    reference = bundles.Counting(16, 2)
    reference.update(held)
    assert refuses(reference.remove, item) == fails
    for _ in each_kernel():
        for method, wrap in [("remove", lambda vector: vector), ("remove_many", lambda v: [v])]:
            built = CountingBundle(16, 2)
            built.update([SparseVector(row, 16) for row in held])
            assert refuses(getattr(built, method), wrap(SparseVector(item, 16))) == fails
            assert built.digest() == reference.digest()


def refuses(remove, item):
    try:
        remove(item)
    except KeyError:
        return True
    return False


def test_random_removals_take_all_or_none(rng):
    outcomes = set()
    for _ in range(150):
        rows = drawn(rng.integers(1, 4, 7), 4, rng)
        held, taken = rows[: rng.integers(1, 5)], rows[rng.integers(4, 7) :]
        reference = bundles.Counting(4, 1)
        reference.update(held)
        before = reference.digest()
        fails = any(refuses(reference.remove, row) for row in taken)
        outcomes.add(fails)
        for _ in each_kernel():
            built = CountingBundle(4, 1)
            built.update(batch_of(held, 4))
            assert refuses(built.remove_many, batch_of(taken, 4)) == fails
            assert built.digest() == (before if fails else reference.digest())
    assert outcomes == {False, True}


@pytest.mark.parametrize("kind", REFERENCES)
def test_an_empty_file(kind, tmp_path):
    kind().save(tmp_path / "empty")
    with warm.open(tmp_path / "empty") as store:
        store.update([])
        store.merge(kind())
    assert verified(tmp_path / "empty", REFERENCES[kind]()).entries == []


@pytest.mark.parametrize(("dim", "active"), [(101, 3), (16384, 64), (65537, 10)])
@pytest.mark.parametrize("kind", REFERENCES)
def test_an_open_store(kind, dim, active, tmp_path):
    first, other = both_bundles(kind, dim, active, seed=3)
    first.update(STRANGERS[:2])
    other.update(STRANGERS[:2])
    rows = [sparse.random(j, dim, width, 1) for j, width in enumerate([active, 1, 40])]
    calls = [("add", ["a"]), ("update", ITEMS), ("add", rows[:1]), ("update", [*rows, 5])]
    if kind is CountingBundle:
        calls += [("remove", ["a"]), ("remove", rows[:1]), ("remove_many", [rows[2], *ITEMS[:4]])]
    entries = [b"".join(first.saved())]
    for method, items in calls:
        entries.append(b"".join(bundles.item_record(x, "remove" in method) for x in items))
    entries.append(entries[0])
    reference = REFERENCES[kind](dim, active, seed=3)
    reference.replay(b"".join(entries))
    for name in each_kernel():
        path = tmp_path / name
        other.save(path)
        with warm.open(path) as store:
            for method, items in calls:
                given = [library_item(item, dim) for item in items]
                getattr(store, method)(given[0] if method in ("add", "remove") else given)
            store.merge(other)
            found = verified(shutil.copy(path, tmp_path / "copy"), reference)
            assert (found.entries, found.paged, found.head) == (entries, 1, store.head())
    assert set(actions(entries)) == ({1, 3, 5} if kind is BloomBundle else {1, 2, 3, 4, 5, 6})
    assert verified(path, reference).head == found.head
    with warm.open(path) as store:
        store.update(np.arange(600))
        reference.update(range(600))
        assert verified(shutil.copy(path, tmp_path / "copy"), reference).paged == len(entries) + 1
        store.compact()
    assert verified(path, reference).head == reference.saved_head()


@pytest.mark.parametrize(
    "change",
    [lambda s: s[:-1], lambda s: s + b"\0", lambda s: bytes([s[0] | 0x20]) + s[1:]],
    ids=["cut", "long", "flagged"],
)
@pytest.mark.parametrize("kind", REFERENCES)
def test_both_verifiers_refuse_malformed_settings(kind, change, tmp_path):
    kind().save(tmp_path / "forged")
    reseal(tmp_path / "forged", change)
    with pytest.raises((verifier.UnsoundError, ValueError), match=r"^(settings|kind)$|too soon"):
        verifier.verify(tmp_path / "forged")
    with pytest.raises(warm.StoreError):
        warm.verify(tmp_path / "forged")


def with_entry(kind, record, path):
    """A file of 12 cells whose journal is this record, with every hash fitting."""
    kind(12, 2).save(path)
    entry = records.record(*record)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        ((start, seal),) = database.execute("SELECT settings.hash, seal.body FROM settings, seal")
        head = hashed("entry", start + entry)
        seal = u64(1) + head + seal[40:]
        database.execute("INSERT INTO journal VALUES (1, ?, ?)", (head, entry))
        database.execute("UPDATE seal SET hash = ?, body = ?", (hashed("seal", start + seal), seal))
    return path


@pytest.mark.parametrize("kind", REFERENCES)
def test_a_journal_that_the_reference_wrote(kind, tmp_path):
    reference = REFERENCES[kind](12, 2)
    reference.add([1, 11])
    record = (records.ADD_VECTOR, u32(1) + u32(11), b"", 1)
    assert verified(with_entry(kind, record, tmp_path / "written"), reference).paged == 0


@pytest.mark.parametrize(
    ("kind", "record"),
    [
        (BloomBundle, (records.ADD, atom("a"), b"", 2)),
        (BloomBundle, (records.ADD, atom("a"), atom("b"), 1)),
        (BloomBundle, (records.REMOVE, atom("a"), b"", 1)),
        (BloomBundle, (records.ADD, atom(1.5), b"", 1)),
        (BloomBundle, (records.ADD_SUMS, b"\1\x10", u64(0), 1)),
        (BloomBundle, (records.COUNT, b"", b"", 1)),
        (BloomBundle, (records.ADD_SUMS, b"\1", u64(0), 1)),
        (BloomBundle, (records.ADD_SUMS, b"\1", u64(8), 1)),
        (CountingBundle, (records.REMOVE, atom("a"), b"", 1)),
        (CountingBundle, (records.ADD_VECTOR, b"", b"", 1)),
        (CountingBundle, (records.ADD_VECTOR, u32(2) + u32(1), b"", 1)),
        (CountingBundle, (records.ADD_VECTOR, u32(1) + u32(1), b"", 1)),
        (CountingBundle, (records.ADD_VECTOR, u32(12), b"", 1)),
        (CountingBundle, (records.ADD_SUMS, b"\1\0\0" * 12, u64(0), 1)),
    ],
)
def test_both_verifiers_refuse_malformed_records(kind, record, tmp_path):
    path = with_entry(kind, record, tmp_path / "forged")
    with pytest.raises((KeyError, ValueError)):
        verifier.verify(path)
    with pytest.raises(warm.StoreError):
        warm.verify(path)
