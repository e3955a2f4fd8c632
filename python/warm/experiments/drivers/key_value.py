"""The key-value task: random keys, each bound to one of 64 shared values, in one field."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

import warm
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.drivers.decoders_shared import field_bytes
from warm.experiments.statistics import percent

DIM = 1024
VALUES = 64
CHANCE = 100 / VALUES


def random_phases(rng: np.random.Generator, count: int, levels: int) -> Array:
    """In WARM's 256 steps to a turn."""
    return (rng.integers(levels, size=(count, DIM)) * (256 // levels)).astype(np.uint8)


@dataclass(frozen=True)
class Task:
    load: float
    keys: warm.PhaseVector
    values: warm.PhaseVector
    truth: Array
    """The value of each key."""
    asked: Array
    """The facts that are scored."""

    @classmethod
    def draw(
        cls, rng: np.random.Generator, load: float, queries: int | None = None, levels: int = 256
    ) -> Self:
        """It asks for about so many evenly spaced facts, or for all."""
        facts = int(load * DIM)
        keys, values = (
            warm.PhaseVector(random_phases(rng, count, levels), levels) for count in (facts, VALUES)
        )
        asked = np.arange(0, facts, max(facts // queries, 1) if queries else 1)
        return cls(load, keys, values, rng.integers(VALUES, size=facts), asked)

    @cached_property
    def cues(self) -> warm.PhaseVector:
        return self.keys[self.asked]

    @cached_property
    def memory(self) -> warm.HolographicMemory:
        return self.stored_in(
            warm.HolographicMemory(values=warm.Codebook.from_vectors(self.values))
        )

    @property
    def nbytes(self) -> int:
        """Of the field and the value vectors."""
        return field_bytes(self.memory) + self.values.phases.nbytes

    def stored_in(self, memory: warm.HolographicMemory) -> warm.HolographicMemory:
        memory.insert_many(self.keys, self.truth.tolist())
        return memory

    def float_field(self, gains: Array | float = 1) -> Array:
        """The field in complex floats, with each fact, or each of its components, scaled."""
        bound = (self.keys * self.values[self.truth]).to_complex()
        return np.asarray((bound * gains).sum(axis=0), np.complex64)

    def observe(
        self, arm: str, answer: Callable[[], ArrayLike], nbytes: float, **parts: object
    ) -> Observation:
        """`answer` gives a value for each fact that is asked."""
        answers, seconds = timed(answer, len(self.asked))
        metrics = {"recall_pct": percent(np.asarray(answers) == self.truth[self.asked])}
        return Observation(arm, setting(dim=DIM, load=self.load, **parts), metrics, seconds, nbytes)
