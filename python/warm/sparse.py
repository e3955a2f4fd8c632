"""The sparse substrate: sets of active indices, block codes, and bundles that test membership.

>>> colour, red = SparseVector.symbols(["colour", "red"])
>>> seen = BloomBundle()
>>> seen.add(colour * red)
>>> colour * red in seen, red * colour in seen
(True, False)
"""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from warm import _core
from warm._core import BlockField, BlockVector, SparseCodebook, SparseVector, permute, similarity
from warm._wording import counted
from warm.stored import Stored

__all__ = [
    "BlockField",
    "BlockVector",
    "BloomBundle",
    "CountingBundle",
    "SparseCodebook",
    "SparseVector",
    "bind",
    "bundle",
    "permute",
    "similarity",
    "unbind",
]

Method: TypeAlias = Literal["permutation", "xor", "involution", "hash"]
Item: TypeAlias = str | bytes | int | np.generic | SparseVector | BlockVector
_Operand: TypeAlias = SparseVector | BlockVector | BlockField


def bind(role: _Operand, filler: _Operand, method: Method | None = None) -> Any:
    """Move the filler's indices by the role's own permutation. Block codes add their positions.

    Batches pair up row by row, and one vector pairs with every row. The other methods are "xor",
    the symmetric difference, which leaves both operands in plain sight; "involution", which XORs
    each index with the role's mask; and "hash", which may merge indices and has no inverse.

    >>> role, filler = SparseVector.random(2, seed=1)
    >>> unbind(bind(role, filler), role) == filler
    True
    >>> round(similarity(bind(role, filler, method="xor"), filler), 1)
    0.5
    """
    return _core.sparse_bind(role, filler, method)


def unbind(bound: _Operand, role: _Operand, method: Method | None = None) -> Any:
    """Undo `bind` with the same method, exactly."""
    return _core.sparse_unbind(bound, role, method)


def bundle(
    *items: _Operand | Iterable[_Operand],
    active: int | None = None,
    min_share: float | None = None,
) -> Any:
    """The majority of sparse vectors, or the exact sum of block codes as a `BlockField`.

    The majority keeps the `active` indices that most vectors have, by default as many as the
    largest has. `min_share=0.5` also drops those that under half of them have.

    >>> bundle(SparseVector([[1, 2, 3], [1, 2, 4], [1, 5, 6]]), min_share=0.5).indices
    array([1, 2])
    """
    return _core.sparse_bundle(items, active, min_share)


class _Bundle(Stored):
    _native: _core.Filter
    _COUNTS: ClassVar[bool]

    def __init__(
        self, dim: int = 16384, active: int = 64, *, seed: int = 0, error_rate: float = 0.001
    ) -> None:
        self._native = _core.Filter.create(dim, active, seed, error_rate, self._COUNTS)

    @classmethod
    def for_capacity(cls, items: int, error_rate: float = 0.001, *, seed: int = 0) -> Self:
        """The smallest bundle whose `in` keeps to `error_rate` up to so many different items."""
        return cls(*_core.Filter.sizes_for(items, error_rate), seed=seed, error_rate=error_rate)

    def add(self, item: Item) -> None:
        """Add a str, bytes or int, which stands for its `SparseVector.symbol`, or any vector."""
        self._native.add(item)

    def update(self, items: Iterable[Item]) -> None:
        """Add each item of a list, an array or a batch: all of them, or on any error none."""
        self._native.add_many(items)

    def merge(self, other: Self) -> None:
        """Add everything in a bundle of the same kind and settings, which is left as it is."""
        self._native.merge(other._whole() if type(other) is type(self) else self._mergeable(other))

    def __contains__(self, item: Item) -> bool:
        """True for every member, and for a stranger at the `false_positive_rate`."""
        return self._native.contains(item)

    def contains_many(self, items: Iterable[Item]) -> NDArray[np.bool_]:
        """What `in` gives for each item of a list, an array or a batch."""
        return self._native.contains_many(items)

    def score(self, item: Item) -> Any:
        """The evidence for an item, which may be a damaged vector. A batch gives an array."""
        return self._native.score(item)

    def score_many(self, items: Iterable[Item]) -> NDArray[np.float64]:
        """What `score` gives for each item of a list, an array or a batch."""
        return self._native.score_many(items)

    def to_array(self) -> NDArray[Any]:
        """A copy of the `dim` cells: bools, or int64 counts."""
        return self._native.cells()

    @property
    def dim(self) -> int:
        return self._native.settings()[0]

    @property
    def active(self) -> int:
        """The indices of a str, bytes or int."""
        return self._native.settings()[1]

    @property
    def seed(self) -> int:
        return self._native.settings()[2]

    @property
    def error_rate(self) -> float:
        """The `false_positive_rate` past which it warns, once."""
        return self._native.settings()[3]

    @property
    def density(self) -> float:
        """The share of the cells that are not zero."""
        return self._native.fullness()[0]

    @property
    def false_positive_rate(self) -> float:
        """The chance now that `in` accepts a stranger with `active` indices."""
        return self._native.fullness()[1]

    def __iter__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} keeps no items, so it cannot list them")

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(dim={self.dim}, active={self.active}, "
            f"{'' if self._COUNTS else 'about '}{counted(len(self), 'item')}, "
            f"false_positive_rate={self.false_positive_rate:.2g})"
        )


class BloomBundle(_Bundle, kind=5):
    """The OR of its items' vectors, at a bit a cell. Adding an item again changes nothing.

    `score` is the containment: the share of an item's indices that are set, corrected for density
    so that a member has 1 and a stranger about 0. `len` estimates the different items. Once every
    bit is set, all scores are 0 and that estimate stops.

    >>> seen = BloomBundle.for_capacity(1000, error_rate=1e-6)
    >>> seen.update(["Lima", "Oslo"])
    >>> "Lima" in seen, "Rome" in seen, seen.score("Oslo")
    (True, False, 1.0)
    """

    _COUNTS = False


class CountingBundle(_Bundle, kind=6):
    """The sum of its items' vectors, so that items can be removed. Counters widen as they must.

    `score` is the Poisson z-sum: each of an item's counts less the mean, over the mean's root. A
    stranger's is 0 give or take `active ** 0.5`. It tells members from strangers long after `in`
    accepts everything. `len` counts copies.

    >>> seen = CountingBundle()
    >>> seen.update(["Lima", "Lima", "Oslo"])
    >>> seen.remove_many(["Lima", "Oslo"])
    >>> "Lima" in seen, "Oslo" in seen, len(seen)
    (True, False, 1)
    """

    _COUNTS = True

    def remove(self, item: Item) -> None:
        """Take away one copy, as if it had never been added, or raise KeyError if there is none.

        A stranger that `in` accepts cannot be told from a member. Removing one takes counts from
        members, which may then be missed; adding it back undoes that.
        """
        self._native.remove(item)

    def remove_many(self, items: Iterable[Item]) -> None:
        """Take away one copy of each item: all of them, or on any error none."""
        self._native.remove_many(items)
