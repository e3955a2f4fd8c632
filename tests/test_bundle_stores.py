"""Bloom and counting bundles in files, pickles and open stores."""

import copy
import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import warm
from store_support import abandon, check_agreement, forge, parts_of, saved, skip_syncing, sql
from support import both_bundles
from warm import CapacityWarning, Event, StoreError, VerificationError
from warm.sparse import BloomBundle, CountingBundle, SparseVector

VECTORS = SparseVector.random(300, seed=1)
ITEMS = ["Lima", b"Oslo", 7, 2**70, VECTORS[0]]


@pytest.fixture(autouse=True)
def _skip_syncing(monkeypatch):
    skip_syncing(monkeypatch)


def filled(kind, items=ITEMS, **settings):
    bundle = kind(**settings)
    bundle.update(items)
    return bundle


def described(bundle):
    settings = bundle.dim, bundle.active, bundle.seed, bundle.error_rate
    return type(bundle), settings, len(bundle), bundle.density, bundle.digest()


@both_bundles
@pytest.mark.parametrize("dim", [6, 1001, 2**20 + 3])
@pytest.mark.parametrize("copies", [0, 1, 300])
def test_a_bundle_comes_back_from_a_file_a_pickle_and_a_copy(kind, dim, copies, tmp_path):
    items = ["a", SparseVector([dim - 1], dim)] * copies
    bundle = filled(kind, items, dim=dim, active=3, seed=2**64 - 1, error_rate=1)
    path, before = saved(bundle, tmp_path), described(bundle)
    for twin in (warm.load(path), pickle.loads(pickle.dumps(bundle)), copy.copy(bundle)):
        assert described(twin) == before
        assert np.array_equal(twin.to_array(), bundle.to_array())
        twin.add("only in the twin")
    assert described(bundle) == before
    report = warm.verify(path, expect=bundle.digest())
    assert (report.kind, report.facts, report.replayed) == (kind.__name__, len(bundle), not copies)


def test_another_process_finds_the_members(tmp_path, python):
    paths = [saved(filled(kind), tmp_path, kind.__name__) for kind in (BloomBundle, CountingBundle)]
    script = """
import sys, warm
items = ["Lima", b"Oslo", 7, 2**70, warm.sparse.SparseVector.random(seed=1), "Oslo"]
for path in sys.argv[1:]:
    print(warm.load(path).contains_many(items).tolist())
"""
    output = python("-c", script, *paths, env=os.environ | {"PYTHONHASHSEED": "5"}).stdout
    assert output.splitlines() == [str([True] * 5 + [False])] * 2


@both_bundles
@pytest.mark.parametrize("leave", [warm.Store.close, abandon])
def test_every_write_is_durable_and_replays(kind, leave, tmp_path):
    twin = kind()
    path = saved(twin, tmp_path)
    store = warm.open(path)
    for bundle in (store, twin):
        bundle.add("first")
        bundle.update(iter(ITEMS))
        bundle.update(np.arange(100))
        bundle.update(VECTORS)
        if kind is CountingBundle:
            bundle.remove("Lima")
            bundle.remove_many(VECTORS[20:])
    check_agreement(store, path, twin)
    assert store.score_many(ITEMS).tolist() == twin.score_many(ITEMS).tolist()
    leave(store)
    assert described(warm.load(path)) == described(twin)
    assert warm.verify(path).replayed


@both_bundles
def test_open_stores_merge_either_way(kind, tmp_path):
    path, other = saved(filled(kind), tmp_path), filled(kind, ["other"])
    with warm.open(path) as store:
        store.merge(other)
        store.merge(store)
        check_agreement(store, path, filled(kind, [*ITEMS, "other"] * 2))
        empty = kind()
        empty.merge(store)
        assert empty.digest() == store.digest()


def test_history_lists_an_items_changes_until_it_is_compacted(tmp_path):
    path = saved(CountingBundle(), tmp_path)
    with warm.open(path) as store:
        start = store.entries
        store.update(["secret", VECTORS[0]])
        store.remove("secret")
        added, removed = Event(start + 1, "add", None, 1), Event(start + 2, "remove", None, 1)
        assert store.history("secret") == [added, removed]
        assert store.history(VECTORS[0]) == [added]
        assert store.history(b"secret") == []
        store.compact()
        assert store.history("secret") == []
        check_agreement(store, path, filled(CountingBundle, VECTORS[:1]))
    assert b"secret" not in path.read_bytes()


@both_bundles
def test_a_transaction_is_kept_or_undone_whole(kind, tmp_path):
    path = saved(filled(kind), tmp_path)
    with warm.open(path) as store:
        with store.transaction():
            store.add("kept")
            with suppress(ZeroDivisionError), store.transaction():
                store.update(["undone"] * 300)
                assert "undone" in store
                raise ZeroDivisionError
            assert "kept" not in warm.load(path)
        check_agreement(store, path, filled(kind, [*ITEMS, "kept"]))


@pytest.mark.parametrize(
    ("write", "error"),
    [
        (lambda store: store.update(["new", None]), TypeError),
        (lambda store: store.update(range(2000)), CapacityWarning),
        (lambda store: store.remove_many(["Lima", "absent"]), KeyError),
        (lambda store: store.merge(filled(CountingBundle, seed=1)), ValueError),
    ],
)
def test_a_failed_write_leaves_no_trace(write, error, tmp_path):
    path = saved(filled(CountingBundle), tmp_path)
    with warm.open(path) as store:
        with pytest.raises(error):
            write(store)
        store.add("next")
        check_agreement(store, path, filled(CountingBundle, [*ITEMS, "next"]))


@both_bundles
def test_an_overfull_store_warns_its_writer_once_and_no_reader(kind, tmp_path):
    path = saved(kind.for_capacity(10), tmp_path)
    with warm.open(path) as store:
        with pytest.warns(CapacityWarning) as caught:
            store.update(range(50))
        store.update(range(50, 60))
        assert [warning.filename for warning in caught] == [__file__]
        check_agreement(store, path, copy.copy(warm.load(path)))


def test_a_read_only_store_refuses_every_write(tmp_path):
    bundle = filled(CountingBundle)
    with warm.open(saved(bundle, tmp_path), readonly=True) as store:
        writes = {"add": 7, "remove": 7, "update": [7], "remove_many": [7], "merge": bundle}
        for name, argument in writes.items():
            with pytest.raises(StoreError, match="read-only"):
                getattr(store, name)(argument)
        assert store.digest() == bundle.digest()


def test_handles_and_threads_see_each_others_writes(tmp_path):
    path = saved(CountingBundle(), tmp_path)
    with warm.open(path) as first, warm.open(path) as second:

        def work(number):
            ours, theirs = (first, second) if number % 2 else (second, first)
            ours.update(item for item in [number, "passing"] if number not in ours)
            theirs.remove("passing")

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(24)))
        check_agreement(first, path, filled(CountingBundle, range(24)))


@both_bundles
def test_damaged_cells_are_refused_and_repaired(kind, tmp_path):
    bundle = filled(kind)
    path = saved(bundle, tmp_path)
    sql(path, "UPDATE pages SET body = zeroblob(length(body))")
    for read in (warm.load, warm.verify):
        with pytest.raises(VerificationError):
            read(path)
    assert warm.repair(path, tmp_path / "new.warm").digest == bundle.digest()


def record(action, key=b"", value=b"", count=1):
    sized = (struct.pack("<I", len(part)) + part for part in (key, value))
    return bytes([action]) + b"".join(sized) + struct.pack("<Q", count)


def indices(*numbers):
    return np.array(numbers, "<u4").tobytes()


@pytest.mark.parametrize(
    ("kind", "entry", "message"),
    [
        (BloomBundle, record(3, indices(12)), "not 12"),
        (BloomBundle, record(3, indices(2, 2)), "out of order"),
        (BloomBundle, record(3), "no active index"),
        (BloomBundle, record(3, indices(1)) + record(4, indices(1)), "cannot remove"),
        (BloomBundle, record(5, b"\0\x10", bytes(8)), "past the last cell"),
        (BloomBundle, record(6), "out of place"),
        (CountingBundle, record(3, indices(1), count=2), "where none belongs"),
        (CountingBundle, record(4, indices(1)), "does not hold"),
        (CountingBundle, record(5, bytes(36), bytes(8)), "not 12 cells"),
        (CountingBundle, record(5, bytes(12), struct.pack("<Q", 1)), "no part starts"),
        (CountingBundle, record(5, b"\xff" * 96, bytes(8)), r"2\^62"),
        (CountingBundle, record(6, count=2**63), r"2\^40"),
    ],
    ids=lambda part: "entry" if isinstance(part, bytes) else None,
)
def test_a_journal_that_no_bundle_would_write_is_refused(kind, entry, message, tmp_path):
    settings, _, pages = parts_of(kind(dim=12, active=2))
    with pytest.raises(VerificationError, match=message):
        warm.verify(forge(tmp_path / "m.warm", settings, [entry], pages))


@both_bundles
def test_cells_that_the_journal_does_not_give_are_caught(kind, tmp_path):
    settings, entries, _ = parts_of(filled(kind))
    pages = parts_of(filled(kind, [*ITEMS, "planted"]))[2]
    with pytest.raises(VerificationError, match="journal"):
        warm.verify(forge(tmp_path / "m.warm", settings, entries, pages))
