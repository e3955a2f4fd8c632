"""The trials that read the key-value task in different ways."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

import warm
from warm.experiments.baselines import phasors
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation
from warm.experiments.drivers.decoders_shared import field_bytes
from warm.experiments.drivers.key_value import DIM, VALUES, Task, random_phases

SHARPNESS = {"hopfield-lo": 2, "hopfield-hi": 8}
SUBFIELDS = (2, 4)
DENSITIES = (0.5, 0.25, 0.1)
PAIRS = (DIM, 16 * DIM, 128 * DIM)
LADDER_DB = 24
_LOADS = (0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
_QUICK_LOADS = (0.1, 0.3, 0.75)
# A field of complex floats, and the value vectors at a byte a phase.
_FLOAT_BYTES = 8 * DIM + VALUES * DIM


def _tasks(
    seed: int, stream: int, loads: Sequence[float], queries: int | None = None, levels: int = 256
) -> Iterator[tuple[Task, np.random.Generator]]:
    for load in loads:
        rng = np.random.default_rng([seed, stream, levels, int(load * DIM)])
        yield Task.draw(rng, load, queries, levels), rng


def _recall(memory: warm.HolographicMemory | warm.FrozenMemory, cues: warm.PhaseVector) -> Array:
    """The matched filter."""
    return np.array(memory.recall_many(cues, force=True).values)


def _matched_filter(task: Task, arm: str) -> Observation:
    return task.observe(arm, partial(_recall, task.memory, task.cues), task.nbytes)


def noisy_cue(seed: int, quick: bool) -> Iterator[Observation]:
    for bits in (8, 4):
        loads = (0.05, 0.2) if quick else (0.05, 0.1, 0.2, 0.3)
        for task, rng in _tasks(seed, 0, loads, 40, 2**bits):
            for corruption in (0, 0.1, 0.2, 0.4):
                intact = task.cues.phases
                redrawn = random_phases(rng, len(intact), 2**bits)
                phases = np.where(rng.random(intact.shape) < corruption, redrawn, intact)
                cues = warm.PhaseVector(phases, 2**bits)
                answer = partial(_recall, task.memory, cues)
                yield task.observe(f"{bits}-bit", answer, task.nbytes, corruption=corruption)
                if bits == 8:
                    yield from _rivals(task, cues, corruption)


def _rivals(task: Task, cues: warm.PhaseVector, corruption: float) -> Iterator[Observation]:
    """Stores that keep each key, and a byte for its value."""
    observe, facts = partial(task.observe, corruption=corruption), len(task.truth)
    table = dict(zip(map(bytes, task.keys.phases), task.truth.tolist(), strict=True))
    yield observe(
        "exact-hash", lambda: [table.get(bytes(cue), -1) for cue in cues.phases], facts * (DIM + 1)
    )
    affordable = field_bytes(task.memory) // facts - 1
    for arm, width in {"nearest-key": DIM, "nearest-key-small": affordable}.items():
        keys, starts = (warm.PhaseVector(whole.phases[:, :width]) for whole in (task.keys, cues))
        answer = partial(_nearest, warm.Codebook.from_vectors(keys), task.truth, starts)
        yield observe(arm, answer, facts * (width + 1))


def _nearest(keys: warm.Codebook, values: Array, cues: warm.PhaseVector) -> Array:
    return np.asarray(values[keys.cleanup(cues, force=True).values])


def campaign(seed: int, quick: bool) -> Iterator[Observation]:
    for task, rng in _tasks(seed, 1, _QUICK_LOADS if quick else _LOADS, 48):
        yield _matched_filter(task, "base")
        whitened = task.memory.with_field(task.memory.field.whiten())
        yield task.observe("whiten", partial(_recall, whitened, task.cues), task.nbytes)
        for arm, sharpness in SHARPNESS.items():
            yield _hopfield(task, arm, sharpness)
        for count in SUBFIELDS:
            strays = rng.integers(VALUES, size=(count - 1, len(task.truth)))
            yield _ensemble(task, f"ens{count}", [task.truth, *strays])
            yield _ensemble(task, f"ens{count}-mended", [task.truth] * count)
        for density in DENSITIES:
            yield _sparse_keys(task, f"sparse-{density}", rng.random(task.keys.shape) < density)
        yield _shipped_decoder(task, "warm-decode", LADDER_DB)


def _hopfield(task: Task, arm: str, sharpness: float) -> Observation:
    field, cues, book = task.float_field(), task.cues.to_complex(), task.values.to_complex()
    return task.observe(
        arm,
        lambda: phasors.hopfield(field * cues.conj(), book, sharpness, 12).argmax(axis=1),
        _FLOAT_BYTES,
    )


def _ensemble(task: Task, arm: str, stored: Sequence[Array]) -> Observation:
    """Each sub-field has its own share of the dimensions, and holds its own row of `stored`."""
    shares = [
        list(map(warm.PhaseVector, np.hsplit(vectors.phases, len(stored))))
        for vectors in (task.keys, task.values)
    ]
    subfields = [
        (warm.bundle(keys * book[held]), keys[task.asked], book)
        for keys, book, held in zip(*shares, stored, strict=True)
    ]

    def answer() -> Array:
        scores = [
            [warm.similarity(unbound, book) for unbound in field / cues]
            for field, cues, book in subfields
        ]
        return np.asarray(np.sum(scores, axis=0).argmax(axis=1))

    return task.observe(arm, answer, task.nbytes)


def _sparse_keys(task: Task, arm: str, kept: Array) -> Observation:
    field, book = task.float_field(kept), task.values.to_complex()
    cues = task.cues.to_complex() * kept[task.asked]
    return task.observe(
        arm, lambda: phasors.scores(field * cues.conj(), book).argmax(axis=1), _FLOAT_BYTES
    )


def _shipped_decoder(task: Task, arm: str, ladder_db: float) -> Observation:
    """With WARM's own value vectors, which are computed and need no storing."""
    memory = task.stored_in(
        warm.HolographicMemory(dim=DIM, values=range(VALUES), ladder_db=ladder_db)
    )
    return task.observe(
        arm,
        lambda: np.array(memory.decode(task.keys, force=True).values)[task.asked],
        field_bytes(memory) + task.keys.phases.nbytes,
    )


def joint_decode(seed: int, quick: bool) -> Iterator[Observation]:
    for task, _ in _tasks(seed, 2, _QUICK_LOADS if quick else sorted((*_LOADS, 0.4))):
        yield _matched_filter(task, "matched-filter")
        rank = np.arange(len(task.truth), dtype=np.float32) / len(task.truth)
        yield _soft_decoder(task, "soft-flat", np.ones_like(rank))
        yield _soft_decoder(task, "soft-ladder", 2 ** (-4 * rank))
        yield _shipped_decoder(task, "amp-flat", 0)
        yield _shipped_decoder(task, "amp-ladder", LADDER_DB)


def _soft_decoder(task: Task, arm: str, amplitudes: Array) -> Observation:
    field = task.float_field(amplitudes[:, None])
    keys, book = task.keys.to_complex(), task.values.to_complex()
    return task.observe(
        arm,
        lambda: phasors.soft_cancel(field, keys, book, amplitudes, 3, 14).argmax(axis=1),
        _FLOAT_BYTES + task.keys.phases.nbytes,
    )


def bilinear(seed: int, quick: bool) -> Iterator[Observation]:
    for task, rng in _tasks(seed, 3, _QUICK_LOADS if quick else _LOADS, 24):
        yield _matched_filter(task, "matched-filter")
        yield from _second_order(task, rng.integers(DIM, size=(max(PAIRS), 2), dtype=np.uint16))


def _second_order(task: Task, pairs: Array) -> Iterator[Observation]:
    field, cues, book = task.float_field(), task.cues.to_complex(), task.values.to_complex()

    def sampled(count: int) -> Array:
        return np.asarray(phasors.bilinear(field * cues.conj(), book, pairs[:count]).argmax(axis=1))

    for count in PAIRS:
        nbytes = _FLOAT_BYTES + pairs[:count].nbytes
        yield task.observe("bilinear", partial(sampled, count), nbytes, pairs=count)
    yield task.observe(
        "all-pairs", lambda: np.abs((field * cues.conj()) @ book.conj().T).argmax(1), _FLOAT_BYTES
    )
