"""The published mnemonic: one real vector that turns a situation into its procedure.

Situations and procedures are given as rows of word numbers, one for each role or slot.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array


@dataclass(frozen=True)
class Frame:
    """The roles of a situation or the slots of a procedure, and the words that may fill them."""

    places: Array
    codebook: Array

    def encode(self, words: Array) -> Array:
        """Rows that are too short leave the last places out."""
        pairs = hrr.bind(self.places[: words.shape[-1]], self.codebook[words])
        return hrr.unit(hrr.unit(pairs).sum(axis=-2))

    def scores(self, vectors: Array) -> Array:
        """For each vector, place and word."""
        fillers = hrr.unbind(vectors[:, None], self.places)
        flat = fillers.reshape(-1, fillers.shape[-1]) @ self.codebook.T
        return np.asarray(flat.reshape(*fillers.shape[:-1], -1))

    def decode(self, vectors: Array) -> Array:
        return np.asarray(self.scores(vectors).argmax(axis=-1))


@dataclass(frozen=True)
class Schema:
    """Roles and slots over one codebook."""

    roles: Frame
    slots: Frame

    @classmethod
    def random(cls, rng: np.random.Generator, slots: int, codebook: Array) -> Self:
        """With one role more than it has slots."""
        roles, places = (hrr.random(rng, count, codebook.shape[1]) for count in (slots + 1, slots))
        return cls(Frame(roles, codebook), Frame(places, codebook))

    def relations(self, situations: Array, procedures: Array) -> Array:
        return hrr.unit(hrr.unbind(self.slots.encode(procedures), self.roles.encode(situations)))

    @property
    def nbytes(self) -> int:
        return self.roles.places.nbytes + self.slots.places.nbytes + self.slots.codebook.nbytes


class FloatMnemonic:
    def __init__(self, schema: Schema, situations: Array, procedures: Array) -> None:
        self.schema = schema
        self.vector = hrr.unit(schema.relations(situations, procedures).sum(axis=0))
        self.nbytes = self.vector.nbytes + schema.nbytes

    def apply(self, encoded: Array) -> Array:
        """The noisy procedures of encoded situations."""
        return hrr.unit(hrr.bind(self.vector, encoded))

    def derive(self, situations: Array) -> Array:
        return self.schema.slots.decode(self.apply(self.schema.roles.encode(situations)))


class NearestExample:
    """Keeps every example as two vectors."""

    def __init__(self, schema: Schema, situations: Array, procedures: Array) -> None:
        self.schema = schema
        self.situations = schema.roles.encode(situations)
        self.procedures = schema.slots.encode(procedures)
        self.nbytes = self.situations.nbytes + self.procedures.nbytes + schema.nbytes

    def derive(self, situations: Array) -> Array:
        return self.schema.slots.decode(self.procedures[self._nearest(situations)])

    def adapt(self, situations: Array) -> Array:
        """The nearest example's procedure, with its situation's fillers swapped for the new."""
        roles, recalled = self.schema.roles, self.derive(situations)
        old = roles.decode(self.situations[self._nearest(situations)])
        new = roles.decode(roles.encode(situations))
        return np.take_along_axis(new, (recalled[..., None] == old[:, None]).argmax(-1), axis=1)

    def _nearest(self, situations: Array) -> Array:
        return np.asarray((self.schema.roles.encode(situations) @ self.situations.T).argmax(axis=1))


def count_wiring(situations: Array, procedures: Array) -> Array:
    """For each slot, the role whose filler it most often holds."""
    return np.asarray((procedures[..., None] == situations[:, None]).sum(axis=0).argmax(axis=1))
