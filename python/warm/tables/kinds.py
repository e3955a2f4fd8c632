"""The encoders by the names that the command line gives them."""

from enum import StrEnum

from warm import _times, encode
from warm.tables.durations import UNITS, format_duration, parse_duration
from warm.tables.numbers import exact


class Kind(StrEnum):
    NUMBER = "number"
    POINT = "point"
    ANGLE = "angle"
    GEO = "geo"
    TIME = "time"
    TEXT = "text"
    SYMBOL = "symbol"

    @classmethod
    def of(cls, encoder: encode.Encoder) -> "Kind":
        name = type(encoder).__name__.lower()
        if name not in list(cls):
            raise ValueError(f"the command line cannot read or write keys of {encoder!r}")
        return cls(name)

    @property
    def is_continuous(self) -> bool:
        return self not in (Kind.TEXT, Kind.SYMBOL)

    @property
    def width(self) -> int | None:
        """The columns in a key. A point has any number."""
        return {Kind.POINT: None, Kind.GEO: 2}.get(self, 1)


def key_width(encoder: encode.Encoder) -> int:
    return encoder.ndim if isinstance(encoder, encode.Point) else Kind.of(encoder).width or 1


def parse_resolution(kind: Kind, text: str) -> int | float:
    """In the unit of the keys: kilometres for places, and nanoseconds for times."""
    if kind == Kind.TIME:
        if (nanoseconds := parse_duration(text)) is None:
            units = ", ".join(UNITS)
            raise ValueError(f"--resolution for times needs a unit ({units}), as in 15min")
        return nanoseconds
    try:
        return exact(text.removesuffix("km") if kind == Kind.GEO else text)
    except ValueError:
        unit = " of kilometres" * (kind == Kind.GEO)
        raise ValueError(f"--resolution for {kind} keys is a number{unit}, not {text!r}") from None


def make_encoder(kind: Kind, resolution: float, width: int, period: float) -> encode.Encoder:
    """An encoder of continuous keys."""
    match kind:
        case Kind.POINT:
            return encode.Point(resolution, width)
        case Kind.ANGLE:
            return encode.Angle(resolution, period)
        case Kind.GEO:
            return encode.Geo(resolution)
        case Kind.TIME:
            return encode.Time(_times.from_duration(int(resolution)))
        case _:
            return encode.Number(resolution)


def encoder_options(encoder: encode.Encoder) -> dict[str, str | float]:
    """The options of `warm build` that give this encoder."""
    options: dict[str, str | float] = {"as": Kind.of(encoder).value}
    if isinstance(encoder, encode.Geo):
        options["resolution"] = encoder.resolution_km
    elif isinstance(encoder, encode.Time):
        options["resolution"] = format_duration(_times.duration(encoder.resolution))
    elif isinstance(encoder, encode.Number | encode.Point | encode.Angle):
        options["resolution"] = encoder.resolution
    if isinstance(encoder, encode.Angle):
        options["period"] = encoder.period
    return options
