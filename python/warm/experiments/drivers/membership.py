"""How much a bundle of counts holds: of sparse items, and of block codes."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

import warm
from warm import Codebook, HolographicMemory, PhaseVector
from warm.experiments import statistics
from warm.experiments.baselines.hrr import Array
from warm.experiments.conditions import Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment, Observation, setting, timed
from warm.sparse import BlockVector, BloomBundle, CountingBundle, SparseCodebook, SparseVector

_DIM, _ACTIVE, _PROBES = 16384, 64, 200
_ITEMS = (100, 200, 400, 700, 1000, 1500, 2000, 3000, 4000, 6000, 8000)


def membership(seed: int, quick: bool) -> Iterator[Observation]:
    loads = (700, 1000, 4000) if quick else _ITEMS
    labels = np.arange(_PROBES + max(loads))
    indices = np.random.default_rng([seed, 0]).integers(_DIM, size=(len(labels), _ACTIVE))
    vectors = SparseVector(indices, _DIM)
    for count in loads:
        counting = CountingBundle(_DIM, _ACTIVE, error_rate=1)
        arms: dict[str, tuple[BloomBundle | CountingBundle, Any]] = {
            "binary": (BloomBundle(_DIM, _ACTIVE, error_rate=1), vectors),
            "counting": (counting, vectors),
            "bloom-tuned": (_tuned_bloom(_DIM, count, seed), labels),
            "bloom-equal-bytes": (_tuned_bloom(8 * counting.nbytes, count, seed), labels),
            "bloom-for-capacity": (BloomBundle.for_capacity(count, seed=seed), labels),
        }
        for arm, (bundle, items) in arms.items():
            # The strangers come first, and the members after them.
            bundle.update(items[_PROBES : _PROBES + count])
            probes = items[: _PROBES + min(_PROBES, count)]
            scores, seconds = timed(partial(bundle.score_many, probes), len(probes))
            metrics = {"auc": statistics.auc(scores[_PROBES:], scores[:_PROBES])}
            yield Observation(arm, setting(dim=_DIM, items=count), metrics, seconds, bundle.nbytes)


def _tuned_bloom(bits: int, items: int, seed: int) -> BloomBundle:
    active = min(max(round(bits / items * math.log(2)), 1), _ACTIVE)
    return BloomBundle(bits, active, seed=seed, error_rate=1)


def walls(means: Mapping[Cell, float]) -> dict[Cell, float]:
    """The first load at which an arm's AUC is under each bar, if there is one."""
    found: dict[Cell, float] = {}
    for cell, auc in means.items():
        for bar in (0.95, 0.99):
            if auc < bar:
                wall = Cell(cell.arm, setting(dim=_DIM, auc_below=bar), "wall_items")
                found[wall] = min(found.get(wall, math.inf), int(cell.parts["items"]))
    return found


_POSITIONS, _SUBJECTS, _RELATIONS, _OBJECTS = 16, 100, 15, 10
_SYMBOLS = _SUBJECTS + _RELATIONS + _OBJECTS
# Unbinding makes a whole field for each key.
_KEYS_AT_ONCE = 25


def block_codes(seed: int, quick: bool) -> Iterator[Observation]:
    sizes = [(_DIM, count) for count in ((200, 1500) if quick else (200, 500, 1000, 1500))]
    sizes += [(dim, 500) for dim in ((4096,) if quick else (4096, 8192, 32768))]
    for dim, count in sizes:
        subject, relation = np.divmod(np.arange(count), _RELATIONS)
        thing = (3 * subject + 7 * relation + subject * relation) % _OBJECTS
        facts = np.array([subject, _SUBJECTS + relation, _SUBJECTS + _RELATIONS + thing])
        blocks, stored = dim // _POSITIONS, set(zip(*facts.tolist(), strict=True))
        books: dict[str, SparseCodebook | Codebook] = {
            "block": SparseCodebook.from_vectors(BlockVector.random(_SYMBOLS, dim, blocks, seed)),
            "phasor-equal-positions": _phasors(blocks, seed),
            "phasor-equal-counters": _phasors(dim // 2, seed),
        }
        readers = {arm: _bundled(book, facts) for arm, book in books.items()}
        readers["decode"] = _decoded(dim // 2, seed, facts)
        for arm, (read, nbytes) in readers.items():
            answers, seconds = timed(read, count)
            are_wrong = np.array(answers) != facts[2]
            # A confound is a wrong answer that some other fact makes true.
            claims = zip(facts[0], facts[1], answers, strict=True)
            confounds = int(np.sum(are_wrong & [claim in stored for claim in claims]))
            metrics = {
                "recall_pct": statistics.percent(~are_wrong),
                "crosstalk_errors": int(are_wrong.sum()) - confounds,
                "confound_errors": confounds,
            }
            yield Observation(arm, setting(dim=dim, facts=count), metrics, seconds, nbytes)


def _phasors(dim: int, seed: int) -> Codebook:
    return Codebook.from_vectors(PhaseVector.random(_SYMBOLS, dim, seed))


def _bundled(book: SparseCodebook | Codebook, facts: Array) -> tuple[Callable[[], list[int]], int]:
    """A job that reads every fact back from one field, and the bytes of that field."""
    subjects, relations, things = (book.vectors[part] for part in facts)
    keys = subjects * relations
    field: Any = warm.bundle(keys * things)

    def read() -> list[int]:
        batches = (keys[at : at + _KEYS_AT_ONCE] for at in range(0, len(keys), _KEYS_AT_ONCE))
        return [one for cues in batches for one in book.cleanup(field / cues, force=True).values]

    return read, field.to_array().nbytes


def _decoded(dim: int, seed: int, facts: Array) -> tuple[Callable[[], list[int]], int]:
    memory, keys = HolographicMemory(dim=dim, values=range(_SYMBOLS), seed=seed), facts.shape[1]
    memory.insert_many(range(keys), facts[2])
    return lambda: memory.decode(range(keys), force=True).values, memory.nbytes


_COUNTING_WALL, _BINARY_WALL = (
    Pick(arm, "auc_below=0.95", "wall_items") for arm in ("counting", "binary")
)
_FULLEST = Pick("block", f"dim={_DIM};facts=1500")

EXPERIMENTS = [
    Experiment(
        name="counting-membership",
        question="Does a bundle of counts know its members for longer than a bundle of bits?",
        method=(
            "Each item is 64 random draws from 16,384 cells, where a cell that is drawn twice "
            "counts once. The items are bundled, and up to 200 of them are scored against 200 "
            "strangers. An arm's wall is the first load at which its mean AUC is under the bar. "
            "The Bloom arms hash each item to the number of cells that suits the load."
        ),
        arms=[
            Arm("binary", "The OR of the items, scored by containment", integer=True),
            Arm("counting", "The sum of the items, scored by the Poisson z-sum", integer=True),
            Arm("bloom-tuned", "The same bits, with the best indices an item", "corrected", True),
            Arm("bloom-equal-bytes", "Tuned, in the bytes of 8-bit counters", "corrected", True),
            Arm("bloom-for-capacity", "BloomBundle.for_capacity, sized to the load", "warm", True),
        ],
        metric="auc",
        passes=Compare(_COUNTING_WALL, ">=", _BINARY_WALL, times=1.5),
        kills=Compare(_COUNTING_WALL, "<=", _BINARY_WALL, times=1.2),
        trial=membership,
        chance=0.5,
        axis="items",
        shown=f"dim={_DIM}",
        derive=walls,
        remarks=(
            "Counts outlast bits only because 64 indices an item is far too many for a filter of "
            "this size. A tuned Bloom filter reaches the same wall in an eighth of the bytes, and "
            "at equal bytes it meets no wall at these loads. The published counters had 32 bits, "
            "which is more unequal still."
        ),
    ),
    Experiment(
        name="block-codes",
        question="Do block codes let one bundle hold more facts?",
        method=(
            "A symbol is one position of 16 in each block, binding adds positions, and the bundle "
            "counts them. Each fact binds one of 100 subjects, one of 15 relations and one of 10 "
            "objects. Every fact is asked for its object, with all 125 symbols as candidates. No "
            "threshold was published, so we ask for 90% recall at the highest load, which is "
            "under a tenth of a fact a counter. The dimension in a setting is the number of "
            "counters, and bytes are those of the field."
        ),
        arms=[
            Arm("block", "Block codes in a field of counts", integer=True),
            Arm("phasor-equal-positions", "Phasors, one for each block", "corrected", True),
            Arm("phasor-equal-counters", "Phasors, in a field of as many sums", "corrected", True),
            Arm("decode", "HolographicMemory.decode of as many sums, given all keys", "warm", True),
        ],
        metric="recall_pct",
        passes=Compare(_FULLEST, ">=", 90),
        kills=Compare(_FULLEST, "<", 90),
        trial=block_codes,
        chance=100 / _SYMBOLS,
        axis="facts",
        shown=f"dim={_DIM}",
        remarks=(
            "Block codes hold about as much as phasors whose field has as many sums, and no more; "
            "they only look better if a block of 16 counters is counted as one dimension. No key "
            "has two objects, so there can be no confounds. Decoding all the facts together "
            "recalls every one, but needs the list of keys."
        ),
    ),
]
