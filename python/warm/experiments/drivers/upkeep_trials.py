"""Trials of a complex holographic memory: how much it holds, and whether upkeep helps it.

Circular convolution is a product of spectra, and the transform keeps inner products. So vectors
are transformed once, and everything after that is done on their spectra.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

import warm
from warm import Field, HolographicMemory, Metabolism, PhaseVectorMemory
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.statistics import percent

VALUES = 64
_DIM, _QUERIES = 1024, 200
_LOADS = (25, 50, 100, 200, 500, 1000, 2000, 4000)

_PHASES = ("rehearsal", "resonance", "whitening", "forgetting")
_ROUNDS, _ARRIVALS, _KEPT = 20, 50, 100
_REPORTED = (100, 200, 400, 600, 800, 1000)
_REHEARSAL_RATE, _DECAY, _THRESHOLD = 0.1, 0.5, 0.5
# A listed fact is a key, a value and its usage, each of 64 bits.
_RECORD_BYTES = 24


def _spectra(seed: int, kind: str, count: int) -> Array:
    """Of the vectors of so many labels, each drawn from the hash of its label as published."""
    twister, phases = np.random.RandomState(), np.empty((count, _DIM), np.float32)
    for index, row in enumerate(phases):
        digest = hashlib.sha256(f"{kind} {index} of seed {seed}".encode()).digest()
        twister.seed(int.from_bytes(digest) % 2**31)
        row[:] = twister.uniform(0, 2 * np.pi, _DIM)
    return np.fft.fft((np.cos(phases) + 1j * np.sin(phases)) / _DIM**0.5).astype(np.complex64)


def _flat(spectra: Array) -> Array:
    return np.asarray(spectra / np.abs(spectra))


def _recall(trace: Array, keys: Array, book: Array, score: Callable[[Array], Array]) -> Array:
    # These are the conjugates of the inner products, which score alike and need no copy of `book`.
    return np.asarray(score((keys * trace.conj()) @ book.T).argmax(axis=1))


def _answers(matches: warm.Matches) -> Array:
    return np.array(matches.values)


def _holographic(values: int, seed: int, ladder_db: int = 0) -> HolographicMemory:
    return HolographicMemory(dim=_DIM, values=range(values), seed=seed, ladder_db=ladder_db)


def _at_load(
    seed: int, keys: Array, book: Array, values: Array, place: str, ladder_db: int | None
) -> Iterator[Observation]:
    """With no `ladder_db`, it does not decode."""
    names = np.arange(len(keys), dtype=np.int64)
    asked = names[:: -(-len(keys) // _QUERIES)]

    def observe(arm: str, read: Callable[[], Array], nbytes: int, of: Array = asked) -> Observation:
        found, seconds = timed(read, len(of))
        metrics = {"recall_pct": percent(found == values[of])}
        return Observation(arm, place, metrics, seconds, nbytes, 100 / len(book))

    floats: dict[str, tuple[Array, Callable[[Array], Array]]] = {
        "magnitude": (keys, np.abs),
        "real-part": (keys, np.real),
        "unitary-keys": (_flat(keys), np.real),
    }
    for arm, (cues, score) in floats.items():
        trace = (cues * book[values]).sum(axis=0)
        yield observe(arm, partial(_recall, trace, cues[asked], book, score), trace.nbytes)

    field, table = _holographic(len(book), seed), PhaseVectorMemory(dim=_DIM, seed=seed)
    field.insert_many(names, values)
    table.insert_many(names, values)
    yield observe(
        "warm-recall", lambda: _answers(field.recall_many(asked, force=True)), field.nbytes
    )
    yield observe("warm-growing", lambda: _answers(table.recall_many(asked)), table.nbytes)
    if ladder_db is not None:
        graded = _holographic(len(book), seed, ladder_db)
        graded.insert_many(names, values)
        nbytes = graded.nbytes + names.nbytes
        yield observe(
            "warm-decode", lambda: _answers(graded.decode(names, force=True)), nbytes, names
        )


def capacity(seed: int, quick: bool) -> Iterator[Observation]:
    loads = _LOADS[:4:2] if quick else _LOADS
    keys, book = _spectra(seed, "key", loads[-1]), _spectra(seed, "value", loads[-1])
    shared = np.random.default_rng(seed).integers(VALUES, size=loads[-1])
    # The ladder that suits one fact a dimension, which is about the most that decodes.
    ladder_db = warm.plan(_DIM, VALUES).ladder_db
    for facts in loads:
        place = partial(setting, facts=facts)
        yield from _at_load(
            seed, keys[:facts], book[:VALUES], shared[:facts], place(values=VALUES), ladder_db
        )
        yield from _at_load(
            seed, keys[:facts], book[:facts], np.arange(facts), place(values="distinct"), None
        )


class _Tended(Protocol):
    """A memory in a stream of numbered facts."""

    @property
    def nbytes(self) -> int: ...
    def add(self, facts: Array) -> None: ...
    def ask(self, facts: Array) -> Array: ...
    def maintain(self) -> None: ...


class _Cycled:
    """The complex memory, with some of the four phases of upkeep."""

    def __init__(
        self,
        keys: Array,
        book: Array,
        values: Array,
        phases: Iterable[str],
        *,
        keeps_phase: bool = False,
        keeps_energy: bool = False,
    ) -> None:
        self._keys, self._book, self._values = keys, book, values
        self._phases, self._keeps_phase, self._keeps_energy = set(phases), keeps_phase, keeps_energy
        self._trace, self._recent = np.zeros(_DIM, np.complex64), np.arange(0)
        self._usage, self._listed = np.zeros(len(keys)), np.zeros(len(keys), bool)

    @property
    def nbytes(self) -> int:
        listed = self._listed.sum() if "forgetting" in self._phases else 0
        recent = len(self._recent) if "rehearsal" in self._phases else 0
        return self._trace.nbytes + _RECORD_BYTES * int(max(listed, recent))

    def add(self, facts: Array) -> None:
        self._trace += self._bindings(facts)
        self._recent, self._listed[facts] = facts, True
        self._note_use(facts)

    def ask(self, facts: Array) -> Array:
        self._note_use(facts)
        return _recall(self._trace, self._keys[facts], self._book, np.abs)

    def maintain(self) -> None:
        if "rehearsal" in self._phases:
            self._trace += _REHEARSAL_RATE * self._bindings(self._recent)
        if "resonance" in self._phases:
            length = np.abs(self._trace)
            gain = length if self._keeps_phase else self._trace.conj()
            # At the same energy, or it would overflow where no whitening follows.
            self._trace *= gain * np.sqrt(np.mean(length**2) / np.mean(length**4))
        if "whitening" in self._phases:
            level = np.linalg.norm(self._trace) / _DIM**0.5 if self._keeps_energy else 1
            self._trace = level * _flat(self._trace)
        if "forgetting" in self._phases:
            stale = self._stale()
            self._trace -= self._bindings(stale)
            self._listed[stale] = False

    def _bindings(self, facts: Array) -> Array:
        return np.asarray((self._keys[facts] * self._book[self._values[facts]]).sum(axis=0))

    def _note_use(self, facts: Array) -> None:
        np.add.at(self._usage, facts, 1)

    def _stale(self) -> Array:
        self._usage *= _DECAY
        return np.flatnonzero(self._listed & (self._usage < _THRESHOLD))


class _Evicting(_Cycled):
    """Keeps the facts that were used last. Its usage is the time of that use."""

    def _note_use(self, facts: Array) -> None:
        np.maximum.at(self._usage, facts, self._usage.max() + 1 + np.arange(len(facts)))

    def _stale(self) -> Array:
        listed = np.flatnonzero(self._listed)
        return listed[np.argsort(self._usage[listed])[:-_KEPT]]


class _Reshaped:
    """A `HolographicMemory`, which is read through a reshaped copy of its field."""

    def __init__(self, values: Array, seed: int, reshape: Callable[[Field], Field]) -> None:
        self._values, self._reshape, self._memory = values, reshape, _holographic(VALUES, seed)

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes

    def add(self, facts: Array) -> None:
        self._memory.insert_many(facts, self._values[facts])

    def ask(self, facts: Array) -> Array:
        view = self._memory.with_field(self._reshape(self._memory.field))
        return _answers(view.recall_many(facts, force=True))

    def maintain(self) -> None:
        """Reshaping leaves the memory itself as it was."""


class _Metabolised:
    def __init__(self, values: Array, seed: int) -> None:
        self._values = values
        self._upkeep = Metabolism(PhaseVectorMemory(dim=_DIM, seed=seed), capacity=_KEPT)

    @property
    def nbytes(self) -> int:
        return self._upkeep.memory.nbytes

    def add(self, facts: Array) -> None:
        self._upkeep.memory.insert_many(facts, self._values[facts])

    def ask(self, facts: Array) -> Array:
        return _answers(self._upkeep.recall_many(facts))

    def maintain(self) -> None:
        self._upkeep.cycle()


def _tended(seed: int, values: Array) -> dict[tuple[str, str], _Tended]:
    """A memory for each arm and variant."""
    facts = _spectra(seed, "key", len(values)), _spectra(seed, "value", VALUES), values
    cycled, reshaped = partial(_Cycled, *facts), partial(_Reshaped, values, seed)
    memories: dict[tuple[str, str], _Tended] = {
        ("none", "main"): cycled([]),
        ("eviction", "main"): _Evicting(*facts, ["forgetting"]),
        ("energy-keeping-cycle", "main"): cycled(_PHASES, keeps_phase=True, keeps_energy=True),
        ("exact-forgetting", "main"): cycled(["forgetting"]),
        ("warm-field", "main"): reshaped(lambda field: field),
        ("warm-field", "only-resonance"): reshaped(Field.resonate),
        ("warm-field", "only-whitening"): reshaped(Field.whiten),
        ("warm-metabolism", "main"): _Metabolised(values, seed),
    }
    for arm, keeps_phase in {"cycle": False, "phase-keeping-cycle": True}.items():
        memories[arm, "main"] = cycled(_PHASES, keeps_phase=keeps_phase)
        memories[arm, "only-resonance"] = cycled(["resonance"], keeps_phase=keeps_phase)
    # Without resonance the two cycles are one, and forgetting alone has its own arm.
    for phase in _PHASES:
        memories["cycle", f"without-{phase}"] = cycled({*_PHASES} - {phase})
    for phase in ("rehearsal", "whitening"):
        memories["cycle", f"only-{phase}"] = cycled([phase])
    return memories


def metabolism(seed: int, quick: bool) -> Iterator[Observation]:
    rng, rounds = np.random.default_rng(seed), 4 if quick else _ROUNDS
    values = rng.integers(VALUES, size=rounds * _ARRIVALS)
    popularity = 1 / (1 + rng.permutation(len(values)))
    memories = _tended(seed, values)
    for facts in range(_ARRIVALS, len(values) + 1, _ARRIVALS):
        asked = rng.choice(facts, _QUERIES, p=popularity[:facts] / popularity[:facts].sum())
        for (arm, variant), memory in memories.items():
            memory.add(np.arange(facts - _ARRIVALS, facts))
            found, seconds = timed(partial(memory.ask, asked), _QUERIES)
            if facts in _REPORTED:
                metrics = {"recall_pct": percent(found == values[asked])}
                place = setting(facts=facts, variant=variant)
                yield Observation(arm, place, metrics, seconds, memory.nbytes)
            memory.maintain()
