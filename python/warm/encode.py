"""Encoders turn keys into phase vectors, so that similar keys get similar vectors.

For the continuous ones, `resolution` is the smallest gap between keys that must be told apart.
Similarity falls as a Gaussian: to 0.46 at half a resolution, and to 0.04 at a whole one.
"""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from warm import _core, _times
from warm._core import PhaseVector

__all__ = [
    "Angle",
    "Embedding",
    "Encoder",
    "Geo",
    "Number",
    "Point",
    "Record",
    "Sequence",
    "Symbol",
    "Text",
    "Time",
]

# Of latitude, on the sphere that `Geo` takes the Earth for.
KM_PER_DEGREE = 111.195


class Encoder:
    """What all encoders share. Their settings are fixed, and equal settings compare equal."""

    _parameters: tuple[str, ...] = ()

    def __init__(self, name: str, *arguments: float) -> None:
        self._native = _core.Encoder(name, arguments)

    def encode(self, key: Any, dim: int = 4096, seed: int = 0) -> PhaseVector:
        """The vector of one key. A NaN, or a key out of range, raises ValueError."""
        return self._native.encode(key, True, dim, seed)

    def encode_many(self, keys: Iterable[Any], dim: int = 4096, seed: int = 0) -> PhaseVector:
        """A batch with the vector of each key in a list or an array."""
        return self._native.encode(keys, False, dim, seed)

    @property
    def min_score(self) -> float:
        """The score that a memory with this encoder asks of a match, unless told otherwise."""
        return self._native.min_score

    def _arguments(self) -> tuple[Any, ...]:
        return self._native.recipe()[1]

    def _identity(self) -> tuple[Any, ...]:
        return self._native.recipe()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()

    def __repr__(self) -> str:
        pairs = zip(self._parameters, self._arguments(), strict=True)
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in pairs)})"


class _Continuous(Encoder):
    _parameters: tuple[str, ...] = ("resolution",)

    @property
    def resolution(self) -> Any:
        return self._arguments()[0]


class Number(_Continuous):
    """Ints and floats, within 2**80 resolutions of zero. The default `min_score` is 0.2.

    Binding two encodings adds their keys, to within a phase step:

    >>> from warm import similarity
    >>> number = Number(resolution=1)
    >>> round(similarity(number.encode(3) * number.encode(4), number.encode(7)), 2)
    1.0
    """

    def __init__(self, resolution: float) -> None:
        super().__init__("Number", resolution)


class Point(_Continuous):
    """Sequences of `ndim` numbers (at most 64), similar by Euclidean distance.

    Each coordinate has the range of a `Number`. The default `min_score` is 0.2.
    """

    _parameters = ("resolution", "ndim")

    def __init__(self, resolution: float, ndim: int = 2) -> None:
        super().__init__("Point", resolution, ndim)

    @property
    def ndim(self) -> int:
        return int(self._arguments()[1])


class Angle(_Continuous):
    """Numbers round a circle: keys a whole `period` apart are equal.

    The resolution is from 2**-40 to a half of the period. The default `min_score` is 0.2.
    """

    _parameters = ("resolution", "period")

    def __init__(self, resolution: float, period: float = 360) -> None:
        super().__init__("Angle", resolution, period)

    @property
    def period(self) -> Any:
        return self._arguments()[1]


class Geo(Encoder):
    """(latitude, longitude) in degrees, similar by distance on a spherical Earth.

    Latitudes run from -90 to 90 and longitudes from -360 to 360. The resolution is from
    0.04 mm to 20,015 km. The default `min_score` is 0.2.
    """

    _parameters = ("resolution_km",)

    def __init__(self, resolution_km: float) -> None:
        super().__init__("Geo", resolution_km)

    @property
    def resolution_km(self) -> Any:
        return self._arguments()[0]


class Time(_Continuous):
    """A datetime, date or datetime64, exact to the nanosecond. Naive times count as UTC.

    Times lie within 2**80 resolutions of 1970. The default `min_score` is 0.2.
    """

    def __init__(self, resolution: timedelta | np.timedelta64) -> None:
        super().__init__("Time", _times.duration(resolution))

    def _arguments(self) -> tuple[Any, ...]:
        return (_times.from_duration(*super()._arguments()),)


class Text(Encoder):
    """Strings that are spelt alike, in any script, ignoring case and Unicode form.

    Similarity is the share of short runs of letters that two texts have in common. A text has
    at most 65,536 bytes of UTF-8. The default `min_score` is 0.4.
    """

    def __init__(self) -> None:
        super().__init__("Text")


class Symbol(Encoder):
    """A str, int or bytes that is similar only to itself. The default `min_score` is 0.2.

    A key's vector is unrelated to `PhaseVector.symbol` of the same label, which stands for it
    as a value. Binding commutes, so otherwise storing a -> b would also store b -> a.
    """

    def __init__(self) -> None:
        super().__init__("Symbol")


class Embedding(Encoder):
    """Vectors of `size` floats (at most 16,384), similar by their cosine.

    A key is its direction, rounded so that its largest component is 127. The default `min_score`
    is 0.6, which suits sentence embeddings such as all-MiniLM-L6-v2's. In under about 30
    dimensions `error_rate` asks for more, since random directions come that close.
    """

    _parameters = ("size",)

    def __init__(self, size: int) -> None:
        super().__init__("Embedding", size)

    @property
    def size(self) -> int:
        return int(self._arguments()[0])


class _Compound(Encoder):
    def _identity(self) -> tuple[Any, ...]:
        return type(self).__name__, self._arguments()


class Record(_Compound):
    """Dicts with these fields, each with its own encoder. Keys and cues may leave fields out.

    Similarity is the mean over the cue's fields. A batch may be a DataFrame. The default
    `min_score` is 0.45.

    >>> from warm import PhaseVectorMemory
    >>> plants = PhaseVectorMemory(Record(name=Text(), height=Number(20)))
    >>> plants[{"name": "fern", "height": 60}] = "shade"
    >>> plants.recall({"height": 55}).value, plants.recall({"name": "cactus"})
    ('shade', None)
    """

    def __init__(self, /, **encoders: Encoder) -> None:
        fields = [(name, _native_of(encoder, name)) for name, encoder in encoders.items()]
        self._native = _core.Encoder.record(fields)

    @property
    def fields(self) -> dict[str, Encoder]:
        """In the order of their names."""
        return dict(self._arguments())

    def _arguments(self) -> tuple[Any, ...]:
        return tuple((name, _wrap(native)) for name, native in super()._arguments())

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Record, **self.fields), ()

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={one!r}' for name, one in self.fields.items())})"


class Sequence(_Compound):
    """Lists of up to 1,024 keys of `encoder`, similar by the neighbours that they share, in order.

    An item that is changed, put in or left out costs only the pairs around it. The default
    `min_score` is 0.45. The vectors of the first symbols or texts that it meets are kept, in at
    most 1 MB.
    """

    _parameters = ("encoder",)

    def __init__(self, encoder: Encoder) -> None:
        self._native = _core.Encoder.sequence(_native_of(encoder, "encoder"))

    @property
    def encoder(self) -> Encoder:
        return _wrap(self._native.recipe()[1][0])

    def _arguments(self) -> tuple[Any, ...]:
        return (self.encoder,)


def _native_of(encoder: Encoder, name: str) -> _core.Encoder:
    if not isinstance(encoder, Encoder):
        raise TypeError(f"{name} must be an encoder such as encode.Text(), not {encoder!r:.60}")
    return encoder._native


def _wrap(native: _core.Encoder) -> Encoder:
    """The public encoder for a native one, such as a loaded memory's."""
    encoder: Encoder = object.__new__(globals()[native.recipe()[0]])
    encoder._native = native
    return encoder
