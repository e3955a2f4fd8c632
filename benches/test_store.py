"""Open stores: a durable write beside a bare SQLite commit, opening, and recall."""

import shutil
import sqlite3
import time
from contextlib import closing
from itertools import cycle

import numpy as np
import pytest

import warm
from warm import HolographicMemory, PhaseVectorMemory
from warm.store.database import WRITING

pytestmark = pytest.mark.filterwarnings("ignore::warm.CapacityWarning")
RANDOM = np.random.default_rng(0)
# The mean then includes four checkpoints.
WRITES = 2048
STORES = [(kind, n) for kind in (PhaseVectorMemory, HolographicMemory) for n in (100, 1_000_000)]


@pytest.fixture(scope="module", params=STORES, ids=lambda s: f"{s[0].__name__}-{s[1]}")
def store(request, tmp_path_factory):
    """A description, the memory, and a file of it."""
    kind, facts = request.param
    memory = kind(resolution=1) if kind is PhaseVectorMemory else kind(values=range(64))
    memory.insert_many(np.arange(facts), np.arange(facts) % 64)
    path = tmp_path_factory.mktemp("stores") / "m.warm"
    memory.save(path)
    return f"{kind.__name__} of {facts:,}", memory, path


def cues_for(memory, count):
    offset = 0.2 if isinstance(memory, PhaseVectorMemory) else 0  # to pass the table of facts
    return (RANDOM.integers(0, len(memory), count) + offset).tolist()


def test_durable_write(benchmark, note, store, tmp_path):
    name, memory, path = store
    keys, bare_seconds = iter(RANDOM.integers(0, len(memory), WRITES).tolist()), []
    bare = sqlite3.connect(tmp_path / "bare.db", isolation_level=None)
    for pragma in (*WRITING, "fullfsync = ON"):
        bare.execute(f"PRAGMA {pragma}")
    bare.execute("CREATE TABLE journal (number INTEGER PRIMARY KEY, body BLOB)")

    def commit_bare():
        """Takes turns with the store, so that both see the disk in the same state."""
        start = time.perf_counter()
        bare.execute("BEGIN IMMEDIATE")
        bare.execute("INSERT INTO journal (body) VALUES (?)", (bytes(64),))
        bare.execute("COMMIT")
        bare_seconds.append(time.perf_counter() - start)

    with closing(bare), warm.open(shutil.copy(path, tmp_path)) as opened:
        opened.insert(0, 1)  # its commit also syncs the copy
        benchmark.pedantic(lambda: opened.insert(next(keys), 1), setup=commit_bare, rounds=WRITES)
        assert len(opened) == len(memory) + 1 + WRITES
    ours, theirs = benchmark.stats["mean"], np.mean(bare_seconds)
    note(
        f"{name}: a durable write takes {ours * 1e6:,.0f} µs, {ours / theirs:.2f} times a bare "
        f"commit (target: at most 3); the slowest takes {benchmark.stats['max'] * 1e3:,.0f} ms"
    )


@pytest.mark.parametrize("recalls", [False, True], ids=["open", "first recall"])
def test_open(benchmark, note, store, recalls):
    name, memory, path = store
    cues = cycle(cues_for(memory, 1000))

    def job():
        with warm.open(path, readonly=True) as opened:
            return (cue := next(cues)), opened.recall(cue) if recalls else len(opened)

    cue, found = benchmark(job)
    assert found == (memory.recall(cue) if recalls else len(memory))
    work = "opening and a first recall" if recalls else "opening"
    note(f"{name}: {work}, {benchmark.stats['median'] * 1e6:,.0f} µs")


def test_recall_through_an_open_store(benchmark, note, store):
    name, memory, path = store
    cues = cues_for(memory, 1000)
    expected = [memory.recall(cue) for cue in cues]
    with warm.open(path, readonly=True) as opened:
        opened.recall_many(cues)  # reads their pages
        assert benchmark(lambda: [opened.recall(cue) for cue in cues]) == expected
    microseconds = benchmark.stats["median"] / len(cues) * 1e6
    note(f"{name}: `recall` through an open store, {microseconds:.1f} µs")
