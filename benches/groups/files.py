"""Saving, loading and verifying, and open stores."""

import pickle
import sqlite3
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benches import inputs
from benches.groups.classifier import blobs
from benches.harness.declaration import DIMS, grid, group, race
from benches.harness.listing import duration
from tests.mnemonic_support import family, taught

import warm
from warm import CodedStore, HolographicMemory, PhaseVectorMemory
from warm.learn import PhaseClassifier
from warm.sparse import BloomBundle
from warm.store.database import WRITING

MEMORIES = ["PhaseVectorMemory", "HolographicMemory"]
# A store makes a checkpoint once in so many writes, so their mean includes one.
WRITES = 512


def filled(kind, dim, facts):
    """A memory with number keys."""
    if kind == "PhaseVectorMemory":
        memory = PhaseVectorMemory(resolution=1, dim=dim)
    else:
        memory = HolographicMemory(dim=dim, values=range(61))
    keys = inputs.generator().permutation(facts)
    memory.insert_many(keys, keys % 61)
    return memory


def saving(kind, stored, path, facts=1):
    def digest(answer):
        return answer.digest if isinstance(answer, warm.Report) else answer.digest()

    def on_disk(_):
        return {"Bytes a fact on disk": f"{path.stat().st_size / facts:,.0f}"}

    stored.save(path)
    same = {"expect": stored.digest(), "read": digest}
    note = on_disk if kind == "PhaseVectorMemory" and facts > 10**5 else None
    yield race(f"{kind}: save", lambda: stored.save(path), note=note)
    yield race(f"{kind}: load", lambda: warm.load(path), **same)
    yield race(f"{kind}: verify", lambda: warm.verify(path), **same)
    if facts < 10**5 and kind in MEMORIES:
        yield race(f"{kind}: pickle and back", lambda: pickle.loads(pickle.dumps(stored)), **same)


@group(
    grid(kind=MEMORIES, dim=DIMS, facts=[10])
    + grid(kind=MEMORIES, dim=[1024], facts=[10_007, 1_000_000])
)
def files(kind, dim, facts):
    memory = filled(kind, dim, facts)
    # An offset takes a cue past the table of facts.
    offset = 0.2 if kind == "PhaseVectorMemory" else 0
    cues = (inputs.generator(1).integers(facts, size=211) + offset).tolist()
    with TemporaryDirectory() as folder:
        path = Path(folder, "m.warm")
        yield from saving(kind, memory, path, facts)

        def first_recall(cue):
            with warm.open(path, readonly=True) as opened:
                return opened.recall(cue) == memory.recall(cue)

        yield race(
            f"{kind}: open and first recall", inputs.in_turn(first_recall, cues), expect=True
        )
        with warm.open(path) as opened:
            opened.recall_many(cues)  # reads their pages
            yield race(
                f"{kind}: recall from an open store",
                lambda: [opened.recall(cue) for cue in cues],
                items=len(cues),
                expect=True,
                read=lambda found: found == list(memory.recall_many(cues)),
            )
            if kind == "PhaseVectorMemory" and facts < 10**5:
                yield race(f"{kind}: history", lambda: len(opened.history(3)), expect=1)
            values = [1] * len(cues)
            yield race(
                f"{kind}: durable insert_many",
                lambda: opened.insert_many(cues, values),
                items=len(cues),
            )

            def in_a_transaction():
                with opened.transaction():
                    for cue in cues:
                        opened.insert(cue, 1)

            yield race(f"{kind}: insert in a transaction", in_a_transaction, items=len(cues))


@group(grid(kind=["CodedStore", "BloomBundle", "Mnemonic", "PhaseClassifier"]))
def other_files(kind):
    names, seen = inputs.names(10_007), BloomBundle.for_capacity(10_007)
    stored = {
        "CodedStore": lambda: CodedStore(names, range(len(names))),
        "BloomBundle": lambda: seen.update(names) or seen,
        "Mnemonic": lambda: taught(family(7, 24, inputs.seed)[0]),
        "PhaseClassifier": lambda: PhaseClassifier().fit(*blobs(101)),
    }[kind]()
    with TemporaryDirectory() as folder:
        yield from saving(kind, stored, Path(folder, "m.warm"))


def bare_database(path):
    bare = sqlite3.connect(path, isolation_level=None)
    for pragma in (*WRITING, "fullfsync = ON"):
        bare.execute(f"PRAGMA {pragma}")
    bare.execute("CREATE TABLE journal (number INTEGER PRIMARY KEY, body BLOB)")
    return closing(bare)


@group(grid(kind=MEMORIES, facts=[100, 1_000_000]), is_table=True)
def durable_writes(kind, facts):
    keys, each = cycle(inputs.generator(1).integers(facts, size=WRITES).tolist()), []

    def write():
        start = time.perf_counter()
        opened.insert(next(keys), 1)
        each.append(time.perf_counter() - start)

    def commit():
        bare.execute("BEGIN IMMEDIATE")
        bare.execute("INSERT INTO journal (body) VALUES (?)", (bytes(64),))
        bare.execute("COMMIT")

    with TemporaryDirectory() as folder, bare_database(Path(folder, "bare.db")) as bare:
        filled(kind, 1024 if kind == MEMORIES[0] else 4096, facts).save(Path(folder, "m.warm"))
        with warm.open(Path(folder, "m.warm")) as opened:
            yield race(
                f"`{kind}` of {facts:,}",
                write,
                commit=commit,
                turns=WRITES,
                target=1 / 3,
                note=lambda _: {"Slowest": duration(max(each))},
            )
            assert len(opened) == facts + len(each)
