"""Numbers as keys: a field that is asked for the value of the nearest stored one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

import warm
from warm import Codebook, PhaseVector, PhaseVectorMemory
from warm.experiments import statistics
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed

_SPACING, _LEVELS, _DIM = 10, 256, 1024
GRID = _SPACING * np.arange(13)
_QUERIES = np.array([7, 23, 38, 51, 64, 77, 92, 108])
# A query halfway between two keys has no right answer.
_EVERY_OFFSET = np.array([x for x in range(GRID[-1]) if x % _SPACING not in (0, _SPACING // 2)])
_FIRST_DISTRACTOR, _SAMPLED_QUERIES, _ROUNDS, _SHARPNESS = 500, 100, 4, 8
# Frequencies are held in these fractions of a step, so that they need not be whole.
_FINE = 256
WIDTHS = (2, 4, 8, 16, 32, 64)
CORRECTED_WIDTHS = (4, 16)


def _nearest(queries: Array) -> Array:
    return np.asarray((queries + _SPACING // 2) // _SPACING)


def _encode(numbers: Array, frequencies: Array) -> PhaseVector:
    # Sixteen bits hold exactly one turn, so they wrap as phases do.
    turns = np.outer(numbers.astype(np.uint16), frequencies.astype(np.uint16))
    return PhaseVector((turns // _FINE).astype(np.uint8))


def _frequencies(seed: int, dim: int, width: int | None) -> Array:
    """Whole steps from 1 to `width` either way, or with no width any step at all."""
    rng = np.random.default_rng([seed, dim, width or 0])
    if width is None:
        return _FINE * rng.integers(_LEVELS, size=dim)
    return np.asarray(_FINE * rng.integers(1, width + 1, dim) * rng.choice([-1, 1], dim))


def _first_frequencies(seed: int) -> Array:
    """The first study's draw, in which 1 is twice as likely as the others."""
    steps = np.random.default_rng([seed, _DIM]).integers(-4, 5, _DIM)
    return _FINE * np.where(steps == 0, 1, steps)


class _Reading(NamedTuple):
    """The metrics, seconds and bytes of an `Observation`, and its chance."""

    metrics: dict[str, float]
    seconds: float
    nbytes: float
    chance: float


def _graded(
    read: Callable[[Array], Array],
    queries: Array,
    nbytes: int,
    candidates: int = len(GRID),
    metric: str = "recall_pct",
) -> _Reading:
    answers, seconds = timed(lambda: read(queries), len(queries))
    right = statistics.percent(answers == _nearest(queries))
    return _Reading({metric: right}, seconds, nbytes, 100 / candidates)


class _Table:
    """One field of numbers, each bound to its own symbol. The first few are the candidates."""

    def __init__(self, seed: int, frequencies: Array, numbers: Array, candidates: int) -> None:
        keys = _encode(numbers, frequencies)
        symbols = PhaseVector.random(len(numbers), len(frequencies), seed)
        self.frequencies, self.field = frequencies, warm.bundle(keys * symbols)
        self.keys = Codebook.from_vectors(keys[:candidates])
        self.symbols = Codebook.from_vectors(symbols[:candidates])
        self.nbytes = self.field.to_array().nbytes + candidates * len(frequencies)

    @classmethod
    def published(cls, seed: int, frequencies: Array, distractors: int = 0) -> "_Table":
        numbers = np.concatenate([GRID, _FIRST_DISTRACTOR + np.arange(distractors)])
        return cls(seed, frequencies, numbers, len(GRID))

    def recall(self, queries: Array = _QUERIES) -> _Reading:
        return _graded(self._single_pass, queries, self.nbytes, len(self.symbols))

    def snapped(self, snap: Callable[["_Table", PhaseVector], tuple[Array, Array]]) -> _Reading:
        found, seconds = timed(
            lambda: snap(self, _encode(_QUERIES, self.frequencies)), len(_QUERIES)
        )
        symbol, key = (statistics.percent(part == _nearest(_QUERIES)) for part in found)
        nbytes = self.nbytes + self.keys.vectors.phases.nbytes
        metrics = {"recall_pct": symbol, "key_recovery_pct": key}
        return _Reading(metrics, seconds, nbytes, 100 / len(GRID))

    def hard_snap(self, cues: PhaseVector) -> tuple[Array, Array]:
        # Once a key repeats nothing changes, so all the queries can take every round together.
        for _ in range(_ROUNDS):
            symbols = self._best(self.symbols, cues)
            keys = self._best(self.keys, self.symbols.vectors[symbols])
            cues = self.keys.vectors[keys]
        return symbols, keys

    def soft_snap(self, cues: PhaseVector) -> tuple[Array, Array]:
        # Scores are linear, so that of a mixture is the mixture of the scores.
        pairs, symbols = self._symbol_scores(self.keys.vectors), self._symbol_scores(cues)
        for _ in range(_ROUNDS):
            chosen = symbols.argmax(axis=1)
            keys = softmax(_SHARPNESS * symbols, axis=1) @ pairs.T
            symbols = softmax(_SHARPNESS * keys, axis=1) @ pairs
        return chosen, keys.argmax(axis=1)

    def _single_pass(self, queries: Array) -> Array:
        return self._best(self.symbols, _encode(queries, self.frequencies))

    def _best(self, book: Codebook, cues: PhaseVector) -> Array:
        return np.array(book.cleanup(self.field / cues, force=True).values)

    def _symbol_scores(self, cues: PhaseVector) -> Array:
        return np.array([warm.similarity(self.field, cue * self.symbols.vectors) for cue in cues])


def _long_grid(seed: int, distractors: int) -> tuple[Array, Array]:
    """As many keys as the published table has, all on the grid, and queries beside any of them."""
    rng, reach = np.random.default_rng([seed, distractors, 1]), _SPACING // 2 - 1
    numbers = _SPACING * np.arange(len(GRID) + distractors)
    offsets = rng.integers(1, reach + 1, _SAMPLED_QUERIES) * rng.choice([-1, 1], _SAMPLED_QUERIES)
    return numbers, rng.choice(numbers, _SAMPLED_QUERIES) + offsets


def _every_fact(seed: int, frequencies: Array, distractors: int) -> _Reading:
    # Fractional frequencies keep the kernel's shape, and stretch its period past every key.
    fractions = np.random.default_rng([seed, 2]).integers(-_FINE // 2, _FINE // 2, len(frequencies))
    numbers, queries = _long_grid(seed, distractors)
    return _Table(seed, frequencies + fractions, numbers, len(numbers)).recall(queries)


def _memory(seed: int, dim: int, distractors: int) -> _Reading:
    numbers, queries = _long_grid(seed, distractors)
    memory = PhaseVectorMemory(resolution=_SPACING, dim=dim, seed=seed)
    memory.insert_many(numbers, range(len(numbers)))

    def read(cues: Array) -> Array:
        return np.array(memory.recall_many(cues, force=True).values)

    return _graded(read, queries, memory.nbytes, len(numbers))


def _nearest_keys(seed: int, frequencies: Array) -> Iterator[Observation]:
    keys, rng = _encode(GRID, frequencies), np.random.default_rng([seed, 3])
    book = Codebook.from_vectors(keys)

    def by_cosine(queries: Array) -> Array:
        return np.array(book.cleanup(_encode(queries, frequencies), force=True).values)

    def equal_phases(queries: Array) -> Array:
        return np.asarray((_encode(queries, frequencies).phases[:, None] == keys.phases).sum(2))

    def with_random_ties(queries: Array) -> Array:
        lots = rng.random((len(queries), len(GRID)))
        return np.asarray((equal_phases(queries) + lots).argmax(axis=1))

    readers: dict[str, Callable[[Array], Array]] = {
        "cosine": by_cosine,
        "exact-match": lambda queries: equal_phases(queries).argmax(axis=1),
        "exact-match-random-ties": with_random_ties,
    }
    for arm, read in readers.items():
        found = _graded(read, _QUERIES, keys.phases.nbytes, metric="nearest_key_pct")
        yield Observation(arm, setting(dim=_DIM), *found)


def _loads(quick: bool, *more: int) -> tuple[int, ...]:
    return (0, 100, *more) if quick else (0, 25, 100, 400, *more)


def recall(seed: int, quick: bool) -> Iterator[Observation]:
    frequencies = _first_frequencies(seed)
    yield from _nearest_keys(seed, frequencies)
    for load in _loads(quick):
        place = setting(dim=_DIM, distractors=load)
        yield Observation("single-pass", place, *_Table.published(seed, frequencies, load).recall())
        yield Observation("every-fact", place, *_every_fact(seed, frequencies, load))
        yield Observation("memory", place, *_memory(seed, _DIM, load))


def cleanup(seed: int, quick: bool) -> Iterator[Observation]:
    for load in _loads(quick):
        table = _Table.published(seed, _first_frequencies(seed), load)
        place = setting(dim=_DIM, distractors=load)
        yield Observation("single-pass", place, *table.recall())
        yield Observation("hard-snap", place, *table.snapped(_Table.hard_snap))
        yield Observation("soft-snap", place, *table.snapped(_Table.soft_snap))
        yield Observation("memory", place, *_memory(seed, _DIM, load))


def kernel_width(seed: int, quick: bool) -> Iterator[Observation]:
    dims = (512, 1024) if quick else (512, 1024, 2048, 4096)
    for width in (*WIDTHS, None):
        arm, on_grid = f"width-{width}" if width else "random", []
        for dim in dims:
            table = _Table.published(seed, _frequencies(seed, dim, width))
            yield Observation(arm, setting(dim=dim), *table.recall())
            if width in CORRECTED_WIDTHS:
                found = table.recall(_EVERY_OFFSET)
                yield Observation(f"every-offset-{width}", setting(dim=dim), *found)
            found = table.recall(GRID)
            on_grid.append((found.metrics["recall_pct"], found.seconds, found.nbytes))
        # One figure was published for all the dimensions.
        right, seconds, nbytes = np.mean(on_grid, axis=0)
        yield Observation(arm, "", {"on_grid_recall_pct": right}, seconds, nbytes)
    for dim in dims:
        yield Observation("memory", setting(dim=dim), *_memory(seed, dim, 0))


def kernel_load(seed: int, quick: bool) -> Iterator[Observation]:
    for load in _loads(quick, 1000):
        for width, dim in ((4, 1024), (16, 1024), (16, 2048), (16, 4096), (8, 4096)):
            frequencies, place = _frequencies(seed, dim, width), setting(dim=dim, distractors=load)
            table = _Table.published(seed, frequencies, load)
            yield Observation(f"width-{width}", place, *table.recall())
            if width in CORRECTED_WIDTHS:
                found = _every_fact(seed, frequencies, load)
                yield Observation(f"every-fact-{width}", place, *found)
        yield Observation("memory", setting(dim=_DIM, distractors=load), *_memory(seed, _DIM, load))
