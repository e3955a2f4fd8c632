"""`PhaseVectorMemory`, beside a matrix of encoded keys and the plain tool for each kind of key."""

import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
from benches import fhrr, inputs, kinds
from benches.fhrr import real
from benches.harness.declaration import DIMS, PEERS, Prepared, grid, group, race
from benches.harness.listing import duration
from benches.harness.timing import OURS
from benches.inputs import in_turn
from benches.kinds import KINDS
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy.spatial import cKDTree

from warm import Metabolism, PhaseVectorMemory

# The matrix of keys enters up to this many phasors, beyond which it takes GBs and is far behind.
LARGEST_MATRIX = 11_000_000
# A misspelt name may be nearer to another, and a narrow field of the peer's is noisy.
RIGHT = 0.9
TREE_NODE_BYTES = 72
OTHER_DIMS = [dim for dim in DIMS if dim != 1024]


class Matrix:
    """What torchhd's `Memory` does: a row for each key, and the most similar row answers."""

    def __init__(self, kind, dim, room):
        self.encoder, self.rows = kind.in_numpy(dim), fhrr.scratch(room + 1, dim)
        self.cue, self.known = fhrr.scratch(dim), real(self.rows[:room])

    def fill(self, keys):
        self.encoder.many(keys, self.rows[:-1])

    def scores(self, cue, known):
        return known @ real(self.encoder.one(cue, self.cue))

    def recall(self, cue):
        return self.scores(cue, self.known).argmax()

    def top(self, cue):
        return fhrr.best(self.scores(cue, self.known), 3)[0]

    def recall_many(self, cues, out):
        return (real(self.encoder.many(cues, out)) @ self.known.T).argmax(1)

    def churn(self, key, cue):
        self.encoder.one(key, self.rows[-1])
        return self.scores(cue, real(self.rows)).argmax()


def build(kind, dim, keys, values):
    mem = PhaseVectorMemory(kind.encoder, dim=dim)
    mem.insert_many(keys, values)
    return mem if mem.nbytes else None  # measuring folds every field, as recalls otherwise would


class Tool(NamedTuple):
    """From a cue, and from many, to the places of the nearest keys."""

    one: Callable
    many: Callable
    # Builds the index again, and gives its length.
    build: Callable | None = None
    nbytes: Callable | None = None


def plain_tools(name, keys):
    if place := KINDS[name].place:

        def points(some):
            return place(some).reshape(len(some), -1)

        tree = cKDTree(points(keys))
        point = (lambda cue: [cue]) if name == "Number" else lambda cue: place(cue).ravel()
        return {
            "kdtree": Tool(
                lambda cue: tree.query(point(cue))[1],
                lambda cues: tree.query(points(cues))[1],
                lambda: cKDTree(points(keys)).n,
                lambda: tree.data.nbytes + tree.indices.nbytes + TREE_NODE_BYTES * tree.size,
            )
        }
    if name == "Text":
        scorer = Levenshtein.distance
        return {
            "rapidfuzz": Tool(
                lambda cue: process.extractOne(cue, keys, scorer=scorer)[2],
                lambda cues: process.cdist(cues, keys, scorer=scorer, dtype=np.uint8).argmin(1),
            )
        }
    if name == "Embedding":
        index = faiss.IndexFlatIP(kinds.EMBEDDING)
        index.add(keys)
        return {
            "faiss": Tool(
                lambda cue: index.search(cue[None], 1)[1],
                lambda cues: index.search(np.asarray(cues), 1)[1],
            ),
            # faiss's own BLAS may not know a new CPU.
            "matmul": Tool(
                lambda cue: (keys @ cue).argmax(),
                lambda cues: (np.asarray(cues) @ keys.T).argmax(1),
            ),
        }
    if name == "Symbol":

        def tabulate():
            return dict(zip(keys, range(len(keys)), strict=True))

        table = tabulate()
        return {
            "dict": Tool(
                table.get,
                lambda cues: [table[c] for c in cues],
                lambda: len(tabulate()),
                lambda: sum(map(sys.getsizeof, [table, *table, *table.values()])),
            )
        }
    return {}


def sizes(mem, tools, result):
    return {
        "Inserting and folding, a fact": duration(result.seconds[OURS]),
        "Bytes a fact": f"{mem.nbytes / len(mem):,.0f}",
        "Another tool's": ", ".join(
            f"{tool.nbytes() / len(mem):,.0f} in a {PEERS[peer]}"
            for peer, tool in tools.items()
            if tool.nbytes
        ),
    }


def each(job):
    return lambda cues: [job(cue) for cue in cues]


@group(
    grid(keys=[name for name in KINDS if name != "Angle"], dim=[1024], facts=[10, 1009])
    + grid(keys=["Number", "Text"], dim=OTHER_DIMS, facts=[151])
    + grid(keys=["Text", "Embedding", "Record", "Sequence"], dim=[1024], facts=[10_007])
    + grid(keys=["Number", "Geo", "Symbol"], dim=[1024], facts=[100_003])
    + grid(keys=["Number", "Symbol"], dim=[1024], facts=[1_000_000])
)
def growing(keys, dim, facts, batch=None):
    name, kind = keys, KINDS[keys]
    everything = kind.keys(facts + 1)
    keys, values = everything[:facts], np.arange(facts)
    tools, mem = plain_tools(name, keys), build(kind, dim, keys, values)
    matrix = facts * dim <= LARGEST_MATRIX and Matrix(kind, dim, facts)
    if matrix:
        matrix.fill(keys)
    yield race(
        f"{name}: insert_many and fold",
        lambda: len(build(kind, dim, keys, values)),
        numpy=matrix and (lambda: matrix.fill(keys) or facts),
        **{peer: tool.build for peer, tool in tools.items()},
        items=facts,
        note=partial(sizes, mem, tools) if facts > 10_000 else None,
    )

    def asking(operation, batch, ours, with_matrix, with_tools, is_list=True):
        """Each call gets other cues, so that a large memory is not read from the cache."""
        truth = inputs.sample(values, batch * (1 + min(facts, 20_000) // batch), 3)
        cues = kind.near([keys[at] for at in truth] if isinstance(keys, list) else keys[truth])
        if is_list:
            cues = list(cues) if name == "Embedding" else kinds.listed(cues)
        parts = [cues[at : at + batch] for at in range(0, len(cues), batch)]
        return race(
            f"{name}: {operation}",
            in_turn(ours, parts),
            numpy=matrix and in_turn(with_matrix, parts),
            **{peer: in_turn(job, parts) for peer, job in with_tools.items()},
            items=batch,
            expect=truth[:batch],
            right=RIGHT,
        )

    singly = {peer: each(tool.one) for peer, tool in tools.items()}
    together = {peer: tool.many for peer, tool in tools.items()}
    yield asking("recall", 23, each(mem.recall), matrix and each(matrix.recall), singly)
    first = each(lambda cue: next(iter(mem.top(cue)), None))
    yield asking("top", 23, first, matrix and each(matrix.top), {})
    batch = batch or (211 if dim <= 4096 else 23)
    out = fhrr.scratch(batch, dim)
    for form in ("a list",) if isinstance(keys, list) else ("a list", "an array"):
        yield asking(
            f"recall_many, {form}",
            batch,
            mem.recall_many,
            lambda cues: matrix.recall_many(cues, out),
            together,
            form == "a list",
        )

    extra, cue = kinds.listed(everything[facts:])[0], kind.near(everything[facts:])[0]

    def churn():
        mem.insert(extra, facts)
        found = mem.recall(cue)
        mem.remove(extra, facts)
        return found

    with_matrix = matrix and (lambda: matrix.churn(extra, cue))
    yield race(f"{name}: insert, recall and remove", churn, numpy=with_matrix, expect=facts)


@group(
    grid(keys=["Number", "Text", "Symbol"], facts=[10, 10_007])
    + grid(keys=["Symbol"], facts=[1_000_000])
)
def exact_keys(keys, facts):
    kind = KINDS[keys]
    keys = kinds.listed(kind.keys(facts))
    mem, table = build(kind, 1024, keys, range(facts)), dict(zip(keys, range(facts), strict=True))
    some = inputs.sample(keys, min(facts, 5003), 3)

    def both(operation, job, **options):
        ours, theirs = (lambda one=one: job(one) for one in (mem, table))
        return race(operation, ours, dict=theirs, **{"items": len(some)} | options)

    def replace(one):
        for key in some:
            one[key] = 1

    def delete_and_set(one):
        for key in some:
            del one[key]
            one[key] = 1

    def insert_and_remove():
        for key in some:
            mem.insert(key, "more")
            mem.remove(key, "more")

    yield both("mem[key]", lambda one: [one[key] for key in some])
    yield both("key in mem", lambda one: [key in one for key in some])
    yield both("items", lambda one: list(one.items()), items=facts, read=len)
    yield race("shards", mem.shards)
    half = facts // 2
    parts = [build(kind, 1024, part, range(len(part))) for part in (keys[:half], keys[half:])]
    merged = [None]

    def start_from_half():
        merged[0] = copy.copy(parts[0])

    merge = Prepared(start_from_half, lambda: merged[0].merge(parts[1]) or merged[0].nbytes)
    yield race("merge and fold", merge, items=facts - half)
    yield race("digest, after a write", Prepared(lambda: mem.insert(keys[0], 1), mem.digest))
    yield both("mem[key] = value", replace)
    yield both("del and set", delete_and_set)
    yield race("insert and remove", insert_and_remove, items=len(some))


@group(grid(keys=["Number", "Text", "Symbol"], facts=[10, 10_007]))
def metabolism(keys, facts):
    kind = KINDS[keys]
    keys = kinds.listed(everything := kind.keys(facts + 1))
    mem = build(kind, 1024, keys[:facts], range(facts))
    upkeep, cues = Metabolism(mem, facts), kinds.listed(kind.near(everything[: min(facts, 211)]))
    truth = {"items": len(cues), "expect": np.arange(len(cues)), "right": RIGHT}
    yield race("Metabolism.recall", lambda: each(upkeep.recall)(cues), **truth)
    yield race("Metabolism.recall_many", lambda: upkeep.recall_many(cues), **truth)
    yield race("pin and unpin", lambda: upkeep.pin(keys[0]) or upkeep.unpin(keys[0]))
    yield race("strength", lambda: upkeep.strength(keys[0]))
    yield race("insert and cycle", lambda: mem.insert(keys[-1], 0) or len(upkeep.cycle()), expect=1)
