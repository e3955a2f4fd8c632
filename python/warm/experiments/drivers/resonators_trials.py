"""The trials in which products of three codebooks are taken apart, alone or from a sum."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import warm
from warm.experiments.baselines import phasors
from warm.experiments.baselines.hrr import Array
from warm.experiments.baselines.resonator import Resonator, products
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.statistics import percent

FACTORS = 3
BITS = (8, 6, 4, 3, 2)
RESONATORS = {
    "float": Resonator(None),
    **{f"{bits}-bit": Resonator(2**bits) for bits in BITS},
    "float-mended": Resonator(None, by_magnitude=True, stops_early=False),
    "4-bit-mended": Resonator(16, by_magnitude=True, stops_early=False),
}
_MAIN_ARMS = ("float", "8-bit", "4-bit", "float-mended", "4-bit-mended")
_SWEEP_ARMS = ("float", *(f"{bits}-bit" for bits in BITS))
_INPUTS = 32
_SWEEPS = 40
_PEELING_SWEEPS = 20


class _Books:
    """One draw of the codebooks. Each arm rounds the same phases, so that the arms are paired."""

    def __init__(self, rng: np.random.Generator, entries: int, dim: int) -> None:
        # Far finer than any arm's levels, and whole, so that WARM's arms see no float.
        self._phases = rng.integers(2**16, size=(FACTORS, entries, dim))
        self._exact = phasors.from_angles(self._phases * (2 * np.pi / 2**16))

    def floats(self, levels: int | None) -> Array:
        return phasors.snap(self._exact, levels)

    def shipped(self) -> list[warm.Codebook]:
        rounded = ((self._phases + 128) >> 8).astype(np.uint8)
        return [warm.Codebook.from_vectors(warm.PhaseVector(book)) for book in rounded]

    def nbytes(self, levels: int | None) -> float:
        """Packed, or with a 32-bit float for each phase."""
        return self._phases.size * (32 if levels is None else levels.bit_length() - 1) / 8


def _bound(books: Sequence[warm.Codebook], triples: Array) -> warm.PhaseVector:
    a, b, c = (book.vectors[chosen] for book, chosen in zip(books, triples.T, strict=True))
    return a * b * c


def factorization(seed: int, quick: bool) -> Iterator[Observation]:
    for stream, run in enumerate(("main", "sweep", "fresh")):
        dims = (1024,) if quick or run == "main" else (512, 1024, 2048)
        for dim, entries in product(dims, (16, 32) if quick else (16, 24, 32, 40, 48)):
            rng = np.random.default_rng([seed, stream, dim, entries])
            books, triples = _Books(rng, entries, dim), rng.integers(entries, size=(_INPUTS, 3))
            where = setting(run=run, dim=dim, codebook=entries)
            for arm, found, seconds, nbytes in _factorized(books, triples, run == "main"):
                metrics = {"accuracy_pct": percent((found == triples).all(axis=1))}
                yield Observation(arm, where, metrics, seconds, nbytes, 100 / entries**FACTORS)


def _factorized(
    books: _Books, triples: Array, is_main: bool
) -> Iterator[tuple[str, Array, float, float]]:
    """Each arm, with its answers, its seconds for one and its bytes."""
    for arm in _MAIN_ARMS if is_main else _SWEEP_ARMS:
        resonator = RESONATORS[arm]
        floats = books.floats(resonator.levels)
        job = partial(resonator.factorize, products(floats, triples), floats, _SWEEPS)
        yield arm, *timed(job, len(triples)), books.nbytes(resonator.levels)
    if not is_main:
        return
    shipped = books.shipped()
    factorize = partial(warm.factorize, _bound(shipped, triples), shipped)
    for arm, job in {
        "warm-classic": partial(factorize, method="classic", max_sweeps=_SWEEPS),
        "warm-resonator": partial(factorize, method="resonator"),
    }.items():
        answers, seconds = timed(job, len(triples))
        found = np.array([one.labels if one else (-1,) * FACTORS for one in answers])
        yield arm, found, seconds, books.nbytes(256)


def peeling(seed: int, quick: bool) -> Iterator[Observation]:
    published, planned = (16, 2, (1, 4, 8, 16)), (24, 4 if quick else 16, (1, 4, 8, 16, 24))
    for entries, bundles, counts in (published, planned):
        for count in (1, 8) if quick else counts:
            rng = np.random.default_rng([seed, entries, count])
            books, combinations = _Books(rng, entries, 1024), entries**FACTORS
            drawn = [rng.choice(combinations, count, replace=False) for _ in range(bundles)]
            stored = np.stack(np.unravel_index(drawn, (entries,) * FACTORS), axis=-1)
            where = setting(dim=1024, codebook=entries, facts=count)
            for arm, found, seconds, nbytes in _peeled(books, stored):
                metrics = {"recovered_pct": _recovered(stored, found)}
                yield Observation(arm, where, metrics, seconds, nbytes, 100 * count / combinations)


def _peeled(books: _Books, stored: Array) -> Iterator[tuple[str, Iterable[Any], float, float]]:
    """Each arm, with the triples that it finds in each bundle, its seconds for one and bytes."""
    for arm in _MAIN_ARMS:
        resonator = RESONATORS[arm]
        floats = books.floats(resonator.levels)
        sums = products(floats, stored).sum(axis=1)
        job = partial(resonator.peel, sums, floats, stored.shape[1], _PEELING_SWEEPS)
        yield arm, *timed(job, len(stored)), books.nbytes(resonator.levels) + sums[0].nbytes
    shipped = books.shipped()
    fields = [warm.bundle(_bound(shipped, triples)) for triples in stored]
    answers, seconds = timed(partial(warm.unbundle, fields, shipped), len(stored))
    found = [[one.labels for one in answer] for answer in answers]
    yield "warm-unbundle", found, seconds, books.nbytes(256) + fields[0].to_array().nbytes


def _recovered(stored: Array, found: Iterable[Any]) -> float:
    sets = ({*map(tuple, triples)} for triples in found)
    return percent(
        [tuple(triple) in ours for held, ours in zip(stored, sets, strict=True) for triple in held]
    )
