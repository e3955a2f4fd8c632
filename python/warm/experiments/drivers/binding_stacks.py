"""Ways to bind, bundle and read back, behind one interface, and the role-filler task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

import warm
from warm import Codebook, Field, PhaseVector, sparse
from warm.experiments import statistics
from warm.experiments.baselines.hrr import Array, unit
from warm.experiments.declaration import timed
from warm.sparse import BloomBundle, SparseCodebook, SparseVector

CELLS_AN_INDEX = 256


def library_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


@dataclass(frozen=True)
class Stack(ABC):
    """A binding, with the bundle and the readout that go with it."""

    dim: int

    @abstractmethod
    def vectors(self, rng: np.random.Generator, count: int) -> Any: ...

    @abstractmethod
    def store(self, *pairs: tuple[Any, Any]) -> Any:
        """One bundle of all the roles bound to their fillers."""

    @abstractmethod
    def score(self, bundle: Any, role: Any, fillers: Any) -> Array:
        """The evidence that each filler is stored under the role."""

    def nbytes(self, bundle: Any) -> int:
        return int(bundle.nbytes)


class Retriever(Stack):
    @abstractmethod
    def retrieve(self, bundle: Any, roles: Any, symbols: Any) -> Array:
        """For each role, the index of the symbol that is most like what it unbinds."""


@dataclass(frozen=True)
class Dense(Retriever):
    model: ModuleType
    """A baseline with `random`, `bind` and `unbind`."""

    def vectors(self, rng: np.random.Generator, count: int) -> Any:
        return self.model.random(rng, count, self.dim).astype(np.float32)

    def store(self, *pairs: tuple[Array, Array]) -> Array:
        return unit(np.sum([self.model.bind(*pair).sum(axis=0) for pair in pairs], axis=0))

    def score(self, bundle: Array, role: Array, fillers: Array) -> Array:
        return np.asarray(unit(self.model.bind(role, fillers)) @ bundle)

    def retrieve(self, bundle: Array, roles: Array, symbols: Array) -> Array:
        return np.asarray((self.model.unbind(bundle, roles) @ symbols.T).argmax(axis=1))


class Phasors(Retriever):
    def vectors(self, rng: np.random.Generator, count: int) -> PhaseVector:
        return PhaseVector.random(count, self.dim, library_seed(rng))

    def store(self, *pairs: tuple[PhaseVector, PhaseVector]) -> Field:
        return warm.bundle(*(role * fillers for role, fillers in pairs))

    def score(self, bundle: Field, role: PhaseVector, fillers: PhaseVector) -> Array:
        return np.asarray(warm.similarity(bundle, role * fillers))

    def retrieve(self, bundle: Field, roles: PhaseVector, symbols: PhaseVector) -> Array:
        return np.array(Codebook.from_vectors(symbols).cleanup(bundle / roles, force=True).values)

    def nbytes(self, bundle: Field) -> int:
        return bundle.to_array().nbytes


@dataclass(frozen=True)
class _Sparse(Stack):
    method: sparse.Method

    @property
    def active(self) -> int:
        return self.dim // CELLS_AN_INDEX

    def vectors(self, rng: np.random.Generator, count: int) -> SparseVector:
        return SparseVector.random(count, self.dim, self.active, library_seed(rng))

    def bind(self, role: SparseVector, fillers: SparseVector) -> Any:
        return sparse.bind(role, fillers, self.method)

    def bind_all(self, pairs: tuple[tuple[SparseVector, SparseVector], ...]) -> Any:
        return SparseVector.stack([self.bind(*pair) for pair in pairs])


class Union(_Sparse, Retriever):
    """The OR of the bound pairs, read by containment."""

    def kept(self, bound: SparseVector) -> Any:
        return bound

    def store(self, *pairs: tuple[SparseVector, SparseVector]) -> BloomBundle:
        union = BloomBundle(self.dim, self.active, error_rate=1)
        union.update(self.kept(self.bind_all(pairs)))
        return union

    def score(self, bundle: BloomBundle, role: SparseVector, fillers: SparseVector) -> Array:
        return bundle.score_many(self.bind(role, fillers))

    def retrieve(self, bundle: BloomBundle, roles: SparseVector, symbols: SparseVector) -> Array:
        unbound = sparse.unbind(SparseVector.from_dense(bundle.to_array()), roles, self.method)
        return np.array(SparseCodebook.from_vectors(symbols).cleanup(unbound, force=True).values)


class ThinnedUnion(Union):
    def bind(self, role: SparseVector, fillers: SparseVector) -> Any:
        return super().bind(role, fillers).thin(self.active, fixed=True)


class WinnersUnion(Union):
    """Only the busiest half of the cells are kept, so the bundle cannot fill up."""

    def kept(self, bound: SparseVector) -> Any:
        return [sparse.bundle(bound, active=self.dim // 2)]


@dataclass(frozen=True)
class Majority(_Sparse):
    """The busiest cells, as many as a symbol has. They are unbound, and read by Jaccard's index."""

    min_share: float | None = None

    def store(self, *pairs: tuple[SparseVector, SparseVector]) -> Any:
        return sparse.bundle(self.bind_all(pairs), active=self.active, min_share=self.min_share)

    def score(self, bundle: SparseVector, role: SparseVector, fillers: SparseVector) -> Array:
        return np.asarray(sparse.similarity(sparse.unbind(bundle, role, self.method), fillers))

    def nbytes(self, bundle: SparseVector) -> int:
        return int(bundle.active) * np.dtype(np.uint32).itemsize


class Facts(NamedTuple):
    """The symbols under the first role and under the second. No fact has one symbol twice."""

    first: Array
    second: Array

    @classmethod
    def draw(cls, rng: np.random.Generator, symbols: int, count: int) -> "Facts":
        first = rng.integers(symbols, size=count)
        return cls(first, (first + rng.integers(1, symbols, count)) % symbols)


class Probed(NamedTuple):
    bundle: Any
    published: dict[str, float]
    """With every second symbol as a negative."""
    sound: dict[str, float]
    """Without those that some other fact does store under the first role."""
    seconds: float
    nbytes: int


def probe(stack: Stack, roles: Any, symbols: Any, facts: Facts) -> Probed:
    """Store the facts, and ask of both symbols of each whether they are under the first role."""
    first, second = symbols[facts.first], symbols[facts.second]
    bundle = stack.store((roles[0], first), (roles[1], second))
    (right, wrong), seconds = timed(
        lambda: [stack.score(bundle, roles[0], fillers) for fillers in (first, second)],
        2 * len(first),
    )
    unstored = wrong[~np.isin(facts.second, facts.first)]
    published, sound = (statistics.separation(right, scores) for scores in (wrong, unstored))
    return Probed(bundle, published, sound, seconds, stack.nbytes(bundle))
