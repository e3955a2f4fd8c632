"""An open store in one process: its writes, transactions, history and costs."""

import copy
import os
import pickle
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import warm
from store_support import (
    Child,
    abandon,
    both_memories,
    check_agreement,
    growing,
    holographic,
    saved,
    sql,
)
from support import needs_fork, past_capacity
from warm import HolographicMemory, PhaseVector, StoreError

VECTORS = PhaseVector.random(3, dim=1024, seed=1)
WRITES = [
    (make, write)
    for make in (growing, holographic)
    for write in (
        lambda mem, make: mem.insert(50, b"bytes"),
        lambda mem, make: mem.insert_many(iter([50, 51, 50]), (value for value in (1, 1.0, True))),
        lambda mem, make: mem.remove(3, "v3"),
        lambda mem, make: mem.merge(make(2)),
        lambda mem, make: mem.merge(mem),
    )
] + [
    (growing, lambda mem, _: mem.__setitem__(3, "new")),
    (growing, lambda mem, _: mem.__delitem__(3)),
    (growing, lambda mem, _: mem.insert_many(mem, (mem[key] * 2 for key in mem))),
    (holographic, lambda mem, _: mem.correct(3, "new")),
    (holographic, lambda mem, _: mem.correct(3, "new", old="v3")),
    (holographic, lambda mem, _: mem.insert_many(VECTORS, ["a", "b", "c"])),
    (holographic, lambda mem, _: mem.insert(VECTORS[0], "a")),
    (holographic, lambda mem, _: mem.remove(VECTORS[0], "v3")),
]


@pytest.mark.parametrize(("make", "write"), WRITES)
def test_a_write_is_in_the_file_when_it_returns(make, write, tmp_path):
    path, twin = saved(make(5), tmp_path), make(5)
    write(twin, make)
    assert twin.digest() != make(5).digest()
    with warm.open(path) as store:
        assert isinstance(store, type(twin))
        write(store, make)
        assert warm.load(path).digest() == twin.digest()
        check_agreement(store, path, twin)
    assert warm.verify(path).digest == twin.digest()


@both_memories
def test_open_stores_merge_with_each_other_and_with_memories(make, tmp_path):
    path, twin, plain = saved(make(3), tmp_path), make(3), make(3)
    twin.merge(make(5))
    with warm.open(path) as store, warm.open(saved(make(5), tmp_path, "other.warm")) as other:
        store.merge(other)
        plain.merge(other)
        assert (plain.digest(), len(other)) == (twin.digest(), 5)
        with warm.open(path) as same, store.transaction():
            store.merge(same)
        twin.merge(twin)
        check_agreement(store, path, twin)


@both_memories
def test_a_refused_or_empty_write_leaves_no_entry(make, tmp_path):
    with warm.open(saved(make(5), tmp_path)) as store:
        head = store.head()
        store.insert_many([], [])
        with pytest.raises(KeyError):
            store.remove(1, "absent")
        with pytest.raises(TypeError):
            store.insert_many([8, 9], ["fine", None])
        with pytest.raises(ValueError, match="dim"):
            store.merge(make(dim=512))
        with store.transaction():
            pass
        assert (store.head(), store.digest()) == (head, make(5).digest())


@both_memories
def test_transactions_nest_and_survive_errors_caught_inside(make, tmp_path):
    path, twin = saved(make(), tmp_path), make()
    twin.insert_many([1, 4, 5], ["kept"] * 3)
    with warm.open(path) as store, warm.open(path) as other:
        with store.transaction():
            store.insert(1, "kept")
            with suppress(ZeroDivisionError), store.transaction():
                store.insert(2, "undone")
                with store.transaction():
                    store.remove(1, "kept")
                raise ZeroDivisionError
            with pytest.raises(KeyError):
                store.remove(2, "undone")
            with store.transaction():
                store.insert(4, "kept")
            store.insert(5, "kept")
            assert (store.digest(), store.entries, len(other)) == (twin.digest(), 3, 0)
            head = store.head()
        assert other.head() == head
        with suppress(OSError), store.transaction():
            store.insert(6, "undone")
            raise OSError  # the user's own error is not taken for the store's
        check_agreement(store, path, twin)


def test_transactions_that_overlap_are_undone_and_later_writes_are_kept(tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store:
        first, second = ExitStack(), ExitStack()
        for block in (first, second):
            block.enter_context(store.transaction())
            store.insert(1, "undone")
        for block in (first, second):
            with pytest.raises(StoreError, match="overlap"):
                block.close()
        store[2] = "kept"
        assert warm.load(path).items() == [(2, "kept")]


@pytest.mark.parametrize("name", ["compact", "close", "save"])
def test_what_cannot_be_undone_is_refused_inside_a_transaction(name, tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store, store.transaction():
        store[1] = "kept"
        with pytest.raises(StoreError, match=f"cannot {name} .* inside"):
            getattr(store, name)(*[path] * (name == "save"))
    assert warm.load(path).items() == [(1, "kept")]


def test_history_lists_each_change_to_a_key(tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store:
        store.insert(20, "cool")
        store.insert(21, "other")
        store.insert(20.0, "cool")
        store[20] = "cold"
        store.save(path)  # its own file already has the contents, and keeps its history
    with warm.open(path) as store, store.transaction():
        del store[20]
        assert store.history(20) == [
            (1, "add", "cool", 1),
            (3, "add", "cool", 1),
            (4, "remove", "cool", 2),
            (4, "add", "cold", 1),
            (5, "remove", "cold", 1),
        ]
        assert store.history(22) == []


@pytest.mark.parametrize("key", ["Peru", VECTORS[0]])
def test_a_holographic_store_has_the_history_of_the_keys_that_it_does_not_keep(key, tmp_path):
    with warm.open(saved(holographic(), tmp_path)) as store:
        store.insert(key, "Cusco")
        store.insert(VECTORS[1], "Oslo")
        store.correct(key, "Lima")
        events = [(1, "add", "Cusco", 1), (3, "add", "Lima", 1), (3, "remove", "Cusco", 1)]
        assert sorted(store.history(key)) == events


def test_the_head_covers_the_history_and_the_digest_does_not(tmp_path):
    with warm.open(path := saved(growing(5), tmp_path)) as store:
        digest, head = store.digest(), store.head()
        store[9] = "brief"
        del store[9]
        assert warm.verify(path, expect=digest) == warm.verify(path, expect=store.head().upper())
        with pytest.raises(warm.VerificationError, match="was expected"):
            warm.verify(path, expect=head)


def test_replayed_says_whether_a_snapshot_was_trusted(tmp_path):
    assert warm.verify(saved(growing(5), tmp_path)).replayed
    assert not warm.verify(saved(holographic(5), tmp_path)).replayed
    with warm.open(path := saved(holographic(), tmp_path)) as store:
        store.insert("a", 1)
        assert warm.verify(path).replayed
        store.compact()
        assert not warm.verify(path).replayed


def test_a_frozen_memory_opens_to_be_read(tmp_path):
    frozen = holographic(5).with_field(holographic(4).field)
    with warm.open(path := saved(frozen, tmp_path)) as store:
        assert isinstance(store, warm.FrozenMemory)
        assert not hasattr(store, "insert")
        assert (store.recall(3).value, store.recall(4), store.field) == ("v3", None, frozen.field)
        store.compact()
        check_agreement(store, path, frozen)


@both_memories
def test_a_read_only_store_follows_writers_and_refuses_to_write(make, tmp_path):
    path = saved(make(3), tmp_path)
    with warm.open(path, readonly=True) as reader, warm.open(path) as writer:
        writer.insert(7, "new")
        before = path.read_bytes()
        with reader.transaction():
            assert reader.recall(7).value == "new"
            with pytest.raises(StoreError, match="read-only"):
                reader.insert(8, "no")
        with pytest.raises(StoreError, match="read-only"):
            reader.compact()
        reader.close()
        assert path.read_bytes() == before


@needs_fork
def test_a_store_is_read_in_a_folder_that_cannot_be_written():
    def read(path):
        if os.getuid() == 0:
            os.setgid(65534)
            os.setuid(65534)
        assert not os.access(path.parent, os.W_OK)
        with warm.open(path) as store:
            with pytest.raises(StoreError, match="cannot write") as refusal:
                store[1] = "no"
            assert refusal.type is StoreError
            assert store[1] == "v1"
        with warm.open(path, readonly=True) as store:
            return store[500], store.digest(), warm.verify(path).digest, warm.load(path).digest()

    with tempfile.TemporaryDirectory() as folder:  # others cannot enter pytest's
        store = warm.open(path := saved(growing(300), Path(folder)))
        store[500] = "tail"
        digest = store.digest()
        abandon(store)
        os.chmod(folder, 0o555)
        for mode in (0o444, 0o666):
            path.chmod(mode)
            assert Child(read, path).result() == ("tail", digest, digest, digest)


def test_a_closed_store_refuses_every_call(tmp_path):
    store = warm.open(saved(growing(3), tmp_path))
    store.close()
    store.close()
    assert repr(store).startswith("<closed ")
    for call in (store.digest, store.head, store.compact, store.transaction().__enter__):
        with pytest.raises(StoreError, match="it is closed"):
            call()


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy, copy.deepcopy])
def test_an_open_store_is_not_copied(duplicate, tmp_path):
    with warm.open(saved(growing(), tmp_path)) as store, pytest.raises(TypeError, match="load"):
        duplicate(store)


def test_a_warning_that_is_an_error_stops_the_write(tmp_path):
    with warm.open(path := saved(holographic(), tmp_path)) as store:
        with pytest.raises(warm.CapacityWarning):
            store.insert_many(range(999), range(999))
        check_agreement(store, path, holographic())


@past_capacity
@pytest.mark.parametrize("make", [growing, lambda: HolographicMemory(values=range(999))])
def test_large_settings_values_and_crowds_are_stored_in_parts(make, tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.database._PART_BYTES", 500)
    path, twin = saved(make(), tmp_path), make()
    with warm.open(path) as store:
        for memory in (store, twin):
            memory.insert_many([1] * 999, range(999))
            if make is growing:
                memory.insert_many([n / 4096 for n in range(999)], ["crowd"] * 999)
                memory.insert(5, b"x" * 30_000)
    assert sql(path, "SELECT max(part) FROM pages")[0][0] >= 30
    assert warm.load(path).digest() == twin.digest()
    with warm.open(path) as store:
        for memory in (store, twin):
            memory.remove(1, 7)
        assert store.top(1, 5, force=True) == twin.top(1, 5, force=True)
    assert warm.verify(path).digest == twin.digest()


def test_a_page_that_fills_its_parts_exactly_is_read_back(tmp_path, monkeypatch):
    [(size,)] = sql(saved(growing(3), tmp_path), "SELECT length(body) FROM pages")
    monkeypatch.setattr("warm.store.database._PART_BYTES", size)
    assert warm.load(saved(growing(3), tmp_path)).items() == growing(3).items()
