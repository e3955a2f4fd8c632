"""The published resonator network, in floating point."""

from dataclasses import dataclass

import numpy as np

from warm.experiments.baselines import phasors
from warm.experiments.baselines.hrr import Array

_PATIENCE = 3


def products(books: Array, choices: Array) -> Array:
    """The last axis of `choices` names one entry of each book."""
    return np.asarray(books[np.arange(len(books)), choices].prod(axis=-2))


@dataclass(frozen=True)
class Resonator:
    levels: int | None
    """The phases that estimates are rounded to, or None to leave them as they are."""
    by_magnitude: bool = False
    """Negating two estimates keeps their product, so a signed reading misses good solutions."""
    stops_early: bool = True
    """Whether to quit once the reading has stood for three sweeps."""

    def factorize(self, inputs: Array, books: Array, sweeps: int) -> Array:
        """For each row of `inputs`, an entry of each book."""
        starts = phasors.snap(books.sum(axis=1), self.levels)
        estimates = [np.tile(start, (len(inputs), 1)) for start in starts]
        found = np.full((len(inputs), len(books)), -1)
        running, unchanged = np.arange(len(inputs)), np.zeros(len(inputs), int)
        for _ in range(sweeps):
            self._sweep(inputs, estimates, books)
            reading = self._read(estimates, books)
            unchanged = (unchanged + 1) * (reading == found[running]).all(axis=1)
            found[running] = reading
            if self.stops_early and not (goes_on := unchanged < _PATIENCE).all():
                running, unchanged, inputs = running[goes_on], unchanged[goes_on], inputs[goes_on]
                estimates = [estimate[goes_on] for estimate in estimates]
                if not len(running):
                    break
        return found

    def peel(self, fields: Array, books: Array, count: int, sweeps: int) -> Array:
        """So many products of each field. Each is subtracted once found, right or wrong."""
        found = []
        for _ in range(count):
            found.append(self.factorize(fields, books, sweeps))
            fields = fields - products(books, found[-1])
        return np.stack(found, axis=1)

    def _sweep(self, inputs: Array, estimates: list[Array], books: Array) -> None:
        for factor, book in enumerate(books):
            unbound = inputs
            for other in estimates[:factor] + estimates[factor + 1 :]:
                unbound = unbound * other.conj()
            blended = phasors.blend(phasors.scores(unbound, book), book)
            estimates[factor] = phasors.snap(blended, self.levels)

    def _read(self, estimates: list[Array], books: Array) -> Array:
        scores = np.stack(list(map(phasors.scores, estimates, books)), axis=1)
        return np.asarray((np.abs(scores) if self.by_magnitude else scores).argmax(axis=-1))
