"""The reference's verifier accepts what WARM writes, and finds the same memory there."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import warm
from reference import records, verifier
from reference.notation import hashed
from test_reference_support import (
    ENCODERS,
    LABELS,
    both_books,
    both_encoders,
    each_kernel,
    exactly,
    keys_and_cues,
    library_keys,
)


def verified(path, memory):
    """The reference's reading of a file, once it agrees with WARM's and with `memory`."""
    found, report = verifier.verify(path), warm.verify(path)
    assert found.memory.digest() == report.digest == memory.digest()
    assert (found.head, len(found.entries)) == (report.head, report.entries)
    assert len(found.memory) == report.facts == len(memory)
    return found


def reseal(path, change):
    """Change the settings of a file that has no entries, and make every hash fit again."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        ((settings, seal),) = database.execute(
            "SELECT settings.body, seal.body FROM settings, seal"
        )
        settings = change(settings)
        start = hashed("settings", settings)
        seal = seal[:8] + start + seal[40:]
        database.execute("UPDATE settings SET hash = ?, body = ?", (start, settings))
        database.execute("UPDATE seal SET hash = ?, body = ?", (hashed("seal", start + seal), seal))


def actions(entries):
    return [record[0] for entry in entries for record in records.records_of(entry)]


@pytest.mark.parametrize("recipe", ENCODERS, ids=str)
@pytest.mark.parametrize("kind", [warm.PhaseVectorMemory, warm.HolographicMemory])
def test_saved_files(kind, recipe, rng, tmp_path):
    keys, cues = keys_and_cues(recipe, 200 if kind is warm.PhaseVectorMemory else 13, rng)
    values = [LABELS[i * 7 % len(LABELS)] for i in range(len(keys))]
    heads = set()
    for name in each_kernel():
        memory = kind(both_encoders(*recipe)[1], dim=700, seed=4, error_rate=0.01, min_score=0.1)
        memory.insert_many(library_keys(recipe[0], keys + keys[:2]), values + values[:2])
        memory.save(tmp_path / name)
        report = warm.verify(tmp_path / name)
        heads.add((report.head, report.digest))
    reference = verified(tmp_path / name, memory).memory
    assert heads == {(reference.saved_head(), reference.digest())}
    answers = [exactly(memory.top(cue)) for cue in library_keys(recipe[0], cues)]
    assert answers == [exactly(reference.top(cue, 3)) for cue in cues]


@pytest.mark.parametrize("kind", ["hashed", "given", "walsh"])
@pytest.mark.parametrize("levels", [2, 8, 128, 256])
def test_declared_values_and_frozen_memories(kind, levels, tmp_path):
    reference, book = both_books(kind, ["b", 2.5, "a"], 257, seed=8, levels=levels)
    memory = warm.HolographicMemory(values=book)
    memory.insert_many([1, 2], ["a", 2.5])
    for saved in (memory, memory.with_field(memory.field * 2**40)):
        saved.save(tmp_path / "saved")
        found = verified(tmp_path / "saved", saved).memory
        assert np.array_equal(found.declared.entries, reference.entries)
        assert np.array_equal(found.field, saved.field.to_array())


@pytest.mark.parametrize("kind", [warm.PhaseVectorMemory, warm.HolographicMemory])
def test_an_empty_file(kind, tmp_path):
    kind().save(tmp_path / "empty")
    with warm.open(tmp_path / "empty") as store:
        store.insert_many([], [])
        store.merge(kind())
    assert verified(tmp_path / "empty", kind()).entries == []


def test_long_entries_and_pages_in_parts(tmp_path):
    memory = warm.PhaseVectorMemory(dim=64)
    memory.insert_many(range(12), [bytes(2**24), *[bytes(300_000)] * 11])
    memory.save(tmp_path / "long")
    found = verified(tmp_path / "long", memory)
    assert len(found.entries) > 2
    assert found.head == found.memory.saved_head()


@pytest.mark.parametrize("recipe", [["Symbol"], ["Text"], ["Point", 2, 2]], ids=str)
def test_an_open_store_that_grows(recipe, rng, tmp_path):
    keys, _ = keys_and_cues(recipe, 700, rng)
    values = [f"{i % 5:40}" for i in range(700)]
    path, copy = tmp_path / "store", tmp_path / "copy"
    other = warm.PhaseVectorMemory(both_encoders(*recipe)[1], dim=256)
    other.insert_many(keys[:40], values[:40])
    other.save(path)
    with warm.open(path) as store:
        store.insert_many(keys[20:], values[20:])
        store.merge(other)
        store.remove(keys[0], values[0])
        del store[keys[30]]
        store[keys[31]] = "new"
        with store.transaction():
            store.insert(keys[1], 1.5)
            store.remove(keys[699], values[699])
        found = verified(shutil.copy(path, copy), store)
        assert found.head == store.head()
        assert set(actions(found.entries[found.paged :])) == {records.ADD, records.REMOVE}
        # Whole pages go, and others shrink back into their parents.
        with store.transaction():
            for key in store.keys()[5:]:
                del store[key]
    assert verified(path, warm.load(path)).paged > found.paged
    with warm.open(path) as store:
        store.compact()
    compacted = verified(path, warm.load(path))
    assert compacted.head == compacted.memory.saved_head()


@pytest.mark.parametrize("values", [None, ["a", "b", "c"]])
def test_an_open_holographic_store(values, tmp_path):
    path, copy = tmp_path / "store", tmp_path / "copy"
    other = warm.HolographicMemory(resolution=2, dim=1000, values=values)
    other.insert_many([10, 20], ["a", "b"])
    other.save(path)
    vectors = warm.PhaseVector.random(2, 1000, seed=1)
    with warm.open(path) as store:
        store.insert_many([30.5, 30.5], ["c", "c"])
        store.insert_many(vectors, ["a", "b"])
        store.remove(vectors[0], "a")
        store.correct(20, "c")
        store.merge(other)
        found = verified(shutil.copy(path, copy), store)
        assert set(actions(found.entries[found.paged :])) == {1, 2, 3, 4, 5, 6}
    assert verified(path, warm.load(path)).head == found.head


@pytest.mark.parametrize(
    ("damage", "subject"),
    [
        ("PRAGMA user_version = 2", "user_version"),
        ("CREATE TABLE notes (text)", "schema"),
        ("UPDATE seal SET hash = zeroblob(32)", "seal"),
        ("UPDATE settings SET body = zeroblob(50)", "settings"),
        ("UPDATE journal SET body = zeroblob(20)", "entry 1"),
        ("DELETE FROM journal", "head"),
        ("UPDATE pages SET body = zeroblob(20)", "page"),
        ("DELETE FROM pages", "pages"),
        (f"INSERT INTO pages VALUES (x'{hashed('page', b'').hex()}', 0, x'')", "pages"),
    ],
)
def test_both_verifiers_refuse_damage(damage, subject, tmp_path):
    memory = warm.PhaseVectorMemory(resolution=1, dim=64)
    memory.insert(1, "a")
    memory.save(tmp_path / "damaged")
    with closing(sqlite3.connect(tmp_path / "damaged", isolation_level=None)) as database:
        database.execute(damage)
    with pytest.raises(verifier.UnsoundError, match=f"^{subject}$"):
        verifier.verify(tmp_path / "damaged")
    with pytest.raises(warm.StoreError):
        warm.verify(tmp_path / "damaged")
