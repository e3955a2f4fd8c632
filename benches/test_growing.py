"""PhaseVectorMemory beside SciPy's k-d tree, and how it grows."""

from functools import cache
from itertools import cycle

import numpy as np
import pytest
from scipy.spatial import cKDTree

from warm import PhaseVectorMemory

KEYS = 100_000
RANDOM = np.random.default_rng(0)
NEAREST = RANDOM.integers(0, KEYS, 100_000)
CUES = NEAREST + RANDOM.uniform(-0.4, 0.4, len(NEAREST))


def build(keys):
    mem = PhaseVectorMemory(resolution=1)
    mem.insert_many(keys, keys)
    return mem, mem.nbytes  # measuring folds every field, which recall would otherwise do


@cache
def contenders():
    return build(np.arange(KEYS))[0], cKDTree(np.arange(KEYS)[:, None])


@pytest.mark.peers("cKDTree")
def test_recall_one(race, contender):
    mem, tree = contenders()
    cues = CUES[:20_000].tolist()  # enough different cues that their fields are not in cache

    def job():
        if contender == "cKDTree":
            return [tree.query([cue])[1] for cue in cues]
        return [mem.recall(cue).value for cue in cues]

    found = race("100,000 numeric keys: `recall`", 3, contender, job, len(cues))
    assert np.mean(found == NEAREST[: len(cues)]) >= 0.999


@pytest.mark.peers("cKDTree")
@pytest.mark.parametrize("size", [1024, 100_000])
def test_recall_many(race, contender, size):
    mem, tree = contenders()
    starts = cycle(range(0, len(CUES) - size + 1, size))

    def job():
        start = next(starts)
        cues = CUES[start : start + size]
        if contender == "cKDTree":
            return start, tree.query(cues[:, None])[1]
        return start, mem.recall_many(cues).values

    row = f"100,000 numeric keys: `recall_many` of {size:,}"
    start, found = race(row, 0.5, contender, job, size)
    assert np.mean(found == NEAREST[start : start + size]) >= 0.99


@pytest.mark.parametrize("facts", [100_000, 1_000_000])
def test_growth(benchmark, note, facts):
    keys = RANDOM.permutation(facts)
    mem, nbytes = benchmark.pedantic(build, (keys,), rounds=3)
    assert len(mem) == facts
    nanoseconds = benchmark.stats["median"] / facts * 1e9
    note(f"{facts:,} shuffled facts: {nanoseconds:,.0f} ns and {nbytes / facts:.0f} bytes a fact")


def test_sizes(note):
    mem, tree = contenders()
    # A node of the tree is nine words.
    tree_bytes = tree.data.nbytes + tree.indices.nbytes + 72 * tree.size
    assert len(mem) == tree.n
    note(f"bytes a numeric key: WARM {mem.nbytes / KEYS:.0f}, cKDTree {tree_bytes / KEYS:.0f}")
