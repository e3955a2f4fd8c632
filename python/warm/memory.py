"""The memories: one that keeps its facts and grows, and one that is a single field."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warm import _core, encode
from warm._core import Codebook, Decoded, Field, Match, Matches
from warm._warnings import over_capacity
from warm._wording import counted
from warm.encode import Encoder
from warm.stored import Stored, Value, wrap


class Shards(NamedTuple):
    """How full a memory's fields are. Each array has one entry a field."""

    rows: NDArray[np.int64]
    """The codewords in use."""
    facts: NDArray[np.int64]
    noise: NDArray[np.float64]
    """One standard deviation of crosstalk, where one clean fact scores 1.0."""


class Memory(Stored):
    """What every memory can do: answer cues and describe itself."""

    _native: _core.Memory

    def recall(self, cue: Any, *, force: bool = False) -> Match | None:
        """The value that the cue points to, or None. `force` gives a guess, however weak."""
        return self._native.recall(cue, force)

    def recall_many(self, cues: Iterable[Any], *, force: bool = False) -> Matches:
        """What `recall` gives for each cue in a list, an array or a batch."""
        return self._native.recall_many(cues, force)

    def top(self, cue: Any, k: int = 3, *, force: bool = False) -> list[Match]:
        """Up to `k` different values that the cue points to, best first."""
        return self._native.top(cue, k, force)

    def shards(self) -> Shards:
        """The load and noise of each field. A `PhaseVectorMemory` of symbols has no fields."""
        return Shards(*self._native.shards())

    @property
    def encoder(self) -> Encoder:
        return encode._wrap(self._native.settings()[0])

    @property
    def dim(self) -> int:
        return self._native.settings()[1]

    @property
    def seed(self) -> int:
        return self._native.settings()[2]

    @property
    def error_rate(self) -> float:
        """At most this share of the cues that are unrelated to every key get an answer."""
        return self._native.settings()[3]

    @property
    def min_score(self) -> float:
        """The least score of an answer from the fields."""
        return self._native.settings()[4]

    def __repr__(self) -> str:
        settings = [f"{name}={value}" for name, value in self._telling().items() if value]
        parts = [repr(self.encoder), *settings, counted(len(self), "fact")]
        return f"{type(self).__name__}({', '.join(parts)})"

    def _telling(self) -> dict[str, object]:
        """The settings that a repr shows, unless they are zero."""
        return {"dim": self.dim, "seed": self.seed}


class _Writable(Memory):
    def insert(self, key: Any, value: Value) -> None:
        """Add one fact. A key may hold several values, and a fact may be added more than once."""
        self._native.insert(key, value)

    def insert_many(self, keys: Iterable[Any], values: Iterable[Value]) -> None:
        """Add a fact for each key and its value: all of them, or on any error none."""
        self._native.insert_many(keys, values)

    def remove(self, key: Any, value: Value) -> None:
        """Take away one copy of a fact, as if it had never been added, or raise KeyError.

        A `HolographicMemory` has no keys, so it can only check that some fact has this value.
        Removing under the wrong key stores that fact's opposite; inserting it undoes that.
        """
        self._native.remove(key, value)

    def merge(self, other: Self) -> None:
        """Add every fact of a memory of the same kind and settings, which is left as it is."""
        self._native.merge(self._mergeable(other))


class PhaseVectorMemory(_Writable, kind=1):
    """A memory that keeps its facts and grows, split over as many small fields as it needs.

    A stored key is answered exactly, and any other cue by the facts that are like it. Keys are
    `Symbol`s unless an `encoder` is given; `resolution=r` is short for `encode.Number(r)`.
    `dim` is the size of each field, from 64 to 65,536.

    >>> mem = PhaseVectorMemory(encode.Text())
    >>> mem["Zürich"] = "CH"
    >>> mem.recall("Zurick").value, mem["ZÜRICH"], "Bern" in mem
    ('CH', 'CH', False)
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        resolution: float | None = None,
        dim: int = 1024,
        seed: int = 0,
        error_rate: float = 0.001,
        min_score: float | None = None,
    ) -> None:
        native = _choose_encoder(encoder, resolution)
        self._native = _core.Memory.growing((native, dim, seed, error_rate, min_score))

    def items(self) -> list[tuple[Any, Any]]:
        """A (key, value) pair for each copy of each fact, sorted. Keys are in canonical form."""
        return self._native.items(False)

    def keys(self) -> list[Any]:
        """Each distinct key, sorted."""
        return self._native.items(True)

    def get(self, key: Any, default: Any = None) -> Any:
        """The heaviest value of exactly this key, or `default`.

        Of equal weights the least value wins: bool, int, float, str, bytes, each ascending.
        """
        value = self._native.get(key)
        return default if value is None else value

    def __getitem__(self, key: Any) -> Any:
        value = self._native.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: Any, value: Value) -> None:
        self._native.set(key, value)

    def __delitem__(self, key: Any) -> None:
        self._native.delete(key)

    def __contains__(self, key: Any) -> bool:
        return self._native.contains(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys())

    def __reversed__(self) -> Iterator[Any]:
        return iter(self.keys()[::-1])

    def _upkeep(self) -> _core.Upkeep:
        return _core.Upkeep(self._native)

    def _turn(self) -> Any:
        """The lock that a transaction holds, if there can be one."""


class _OneField(Memory):
    @property
    def field(self) -> Field:
        """The sum of each key's vector bound to its value's."""
        return self._native.field()

    @property
    def codebook(self) -> Codebook:
        """The vectors of the declared values, or else of those now present."""
        return self._native.codebook()

    @property
    def capacity(self) -> int:
        """The facts up to which `recall` answers at least 99% of keys, if they are unrelated.

        Ready vectors of two levels have twice the crosstalk, so half as many of those fit.
        """
        return self._native.capacity()

    @property
    def bits(self) -> int:
        """The bits of a component: as quantized, or else the fewest that hold every sum."""
        return self._native.bits()

    @property
    def ladder_db(self) -> float:
        """The span of the facts' amplitudes, in decibels."""
        return self._native.design()[0]

    @property
    def coupling(self) -> int:
        """The blocks that the field is cut into. With more than one, a key covers only a few."""
        return self._native.design()[1]

    def decode(
        self, keys: Iterable[Any], *, erased: ArrayLike | None = None, force: bool = False
    ) -> Decoded:
        """The values of all the stored keys, found together. It reads far past `capacity`.

        Keys that it is unsure of give None, unless `force` asks for a guess. The list may have
        strangers in it, or lack a few keys. List a key once for each of its facts. `erased` is a
        mask of `dim` bools, True where the field is lost. Keys that are much like each other are
        answered only if the facts that are found explain the field exactly.

        >>> holo = HolographicMemory(dim=1024, values=range(64), ladder_db=24)
        >>> values = [key * key % 64 for key in range(1000)]
        >>> holo.insert_many(range(1000), values)
        >>> found = holo.decode(range(1000))
        >>> found.values == values, found.certified
        (True, True)
        """
        return cast(Decoded, self._whole().decode(keys, erased, force))

    def _telling(self) -> dict[str, object]:
        ladder_db, coupling, solved = self._native.design()
        design = {"ladder_db": ladder_db, "coupling": coupling * (coupling > 1), "solved": solved}
        return super()._telling() | design

    def quantize(self, bits: int) -> "FrozenMemory":
        """A read-only memory over this field, rounded to 1 to 16 bits a component and packed."""
        return cast(FrozenMemory, wrap(self._native.quantize(bits)))

    def with_field(self, field: Field) -> "FrozenMemory":
        """A read-only memory with these settings and values over another field."""
        return cast(FrozenMemory, wrap(self._native.with_field(field)))


class HolographicMemory(_OneField, _Writable, kind=2):
    """One field of fixed size that keeps no keys. Past its `capacity` it answers less often.

    Keys go through `encoder` (by default `Symbol`), or are `PhaseVector`s already. `values`
    declares every value that may be stored, which makes recall much faster; it may also be a
    `Codebook`. `dim` is by default that codebook's, or 4096.

    Two settings let `decode` read more, at the cost of `recall`. `ladder_db` spreads the facts'
    amplitudes over that many decibels; `warm.plan` chooses it. `coupling` cuts the field into that
    many blocks, and gives each key a few in a row. Both go by a hash of the key, so they take
    symbols or vectors, and cues must be exact.

    >>> holo = HolographicMemory(dim=1024, values=["Lima", "Oslo"])
    >>> holo.insert("Peru", "Lima")
    >>> holo.recall("Peru").value, holo.recall("Chad")
    ('Lima', None)
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        *,
        resolution: float | None = None,
        dim: int | None = None,
        values: Iterable[Value] | Codebook | None = None,
        seed: int = 0,
        error_rate: float = 0.001,
        min_score: float | None = None,
        ladder_db: float = 0,
        coupling: int = 1,
    ) -> None:
        native = _choose_encoder(encoder, resolution)
        if dim is None:
            dim = values.dim if isinstance(values, Codebook) else 4096
        if values is not None and not isinstance(values, Codebook):
            values = Codebook.walsh(values, dim, seed)
        settings = native, dim, seed, error_rate, min_score
        self._native = _core.Memory.holographic(settings, values, ladder_db, coupling)

    @staticmethod
    def solve(
        keys: Iterable[Any],
        values: Iterable[Value],
        dim: int | None = None,
        *,
        encoder: Encoder | None = None,
        resolution: float | None = None,
        seed: int = 0,
    ) -> "FrozenMemory":
        """A field fitted to these facts, so that one read of a key is right far past `capacity`.

        It cannot tell strangers from its keys, so it answers only with `force=True`. It warns if
        some facts do not fit. `dim` is by default that of ready vectors, or 4096.

        >>> solved = HolographicMemory.solve(range(300), [key % 64 for key in range(300)], dim=1024)
        >>> solved.recall(70, force=True).value
        6
        """
        if dim is None:
            first = keys[0] if isinstance(keys, list | tuple) and keys else keys
            dim = first.dim if isinstance(first, _core.PhaseVector) else 4096
        settings = _choose_encoder(encoder, resolution), dim, seed, 0.001, None
        native, wrong = _core.Memory.solve(settings, keys, values)
        if wrong:
            over_capacity(
                f"{wrong} of {native.total()} facts do not fit {dim} dimensions, and are read "
                "wrongly; use a larger dim"
            )
        return cast(FrozenMemory, wrap(native))

    def correct(self, key: Any, value: Value, old: Value | None = None) -> None:
        """Replace a stored key's value: read the old one, cancel it and store the new one.

        It raises KeyError if the key recalls nothing. Past `capacity` the read cannot be
        trusted, so it raises ValueError unless the `old` value is given.
        """
        self._native.correct(key, value, old)


class FrozenMemory(_OneField, kind=3):
    """A holographic memory that can be read and saved, but not changed."""

    def __init__(self) -> None:
        raise TypeError(
            "a FrozenMemory comes from HolographicMemory's with_field, quantize or solve, or from "
            "warm.load"
        )

    def _telling(self) -> dict[str, object]:
        return super()._telling() | {"bits": self.bits}

    @property
    def solved(self) -> bool:
        """Whether the field was fitted to its facts, so that it answers only with `force=True`."""
        return self._native.design()[2]


def _choose_encoder(encoder: Encoder | None, resolution: float | None) -> _core.Encoder:
    if encoder is None:
        encoder = encode.Symbol() if resolution is None else encode.Number(resolution)
    elif resolution is not None:
        raise TypeError("give an encoder or a resolution, not both")
    elif not isinstance(encoder, Encoder):
        raise TypeError(
            f"expected an encoder such as encode.Text(), not {encoder!r:.60}; "
            "resolution and dim are passed by name"
        )
    return encoder._native
