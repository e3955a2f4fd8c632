"""The encoders by the names that the command line gives them."""

from enum import StrEnum

from warm import _times, encode
from warm.tables.durations import UNITS, format_duration, parse_duration
from warm.tables.numbers import exact

Options = dict[str, str | float]


class Kind(StrEnum):
    NUMBER = "number"
    POINT = "point"
    ANGLE = "angle"
    GEO = "geo"
    TIME = "time"
    TEXT = "text"
    SYMBOL = "symbol"
    RECORD = "record"
    SEQUENCE = "sequence"
    EMBEDDING = "embedding"

    @classmethod
    def of(cls, encoder: encode.Encoder) -> "Kind":
        return cls(type(encoder).__name__.lower())

    @property
    def is_continuous(self) -> bool:
        return not (self.is_label or self.is_structured)

    @property
    def is_label(self) -> bool:
        return self in (Kind.TEXT, Kind.SYMBOL)

    @property
    def is_structured(self) -> bool:
        return self in (Kind.RECORD, Kind.SEQUENCE, Kind.EMBEDDING)

    @property
    def width(self) -> int | None:
        """The columns in a key. A point has any number."""
        return {Kind.POINT: None, Kind.GEO: 2}.get(self, 1)


def key_width(encoder: encode.Encoder) -> int:
    """The columns that a key takes by itself, or as a field. A record nests in one."""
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


def encoder_options(encoder: encode.Encoder) -> Options:
    """The options of `warm build` that give this encoder."""
    if isinstance(encoder, encode.Sequence):
        item = _part_options(encoder.encoder)
        return item | {"as": f"{Kind.SEQUENCE}:{item['as']}"}
    if isinstance(encoder, encode.Record):
        return options_by_field({name: _part_options(one) for name, one in encoder.fields.items()})
    options: Options = {"as": Kind.of(encoder).value}
    if isinstance(encoder, encode.Geo):
        options["resolution"] = encoder.resolution_km
    elif isinstance(encoder, encode.Time):
        options["resolution"] = format_duration(_times.duration(encoder.resolution))
    elif isinstance(encoder, encode.Number | encode.Point | encode.Angle):
        options["resolution"] = encoder.resolution
    if isinstance(encoder, encode.Angle):
        options["period"] = encoder.period
    return options


def _part_options(encoder: encode.Encoder) -> Options:
    """No option describes the fields of a record inside another key."""
    is_record = isinstance(encoder, encode.Record)
    return {"as": Kind.RECORD.value} if is_record else encoder_options(encoder)


def options_by_field(fields: dict[str, Options]) -> Options:
    """Joins the options of a record's fields, as in `--as name=text,height=number`."""
    entries: dict[str, list[str]] = {}
    for field, options in fields.items():
        for name, text in options.items():
            entries.setdefault(name, []).append(f"{field}={text}")
    return {name: ",".join(entries[name]) for name in sorted(entries)}
