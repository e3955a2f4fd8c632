"""The encoder of a new store: what `--as`, `--resolution` and `--period` say, or else a survey."""

import math
import shlex
from contextlib import suppress
from itertools import cycle
from typing import Any, NamedTuple

from warm import encode
from warm.tables import survey
from warm.tables.cells import Cells
from warm.tables.columns import Columns, find_columns, names_fields, place_among
from warm.tables.durations import parse_duration
from warm.tables.keys import axes_of, items_of, list_length
from warm.tables.kinds import (
    Kind,
    encoder_options,
    make_encoder,
    options_by_field,
    parse_resolution,
)
from warm.tables.nested import as_list, field_named
from warm.tables.records import as_record, new_fields, with_place
from warm.tables.table import LabelType, Table, TableError, quoted

_DEGREES = 360
_PERIOD_RULE = "--period is a number above 0, and goes with --as angle"


class Wishes(NamedTuple):
    """The text of the options, for a whole key or for one field."""

    kind: str | None = None
    resolution: str | None = None
    period: str | None = None


def choose_encoder(table: Table, wishes: Wishes) -> tuple[Columns, encode.Encoder]:
    """Also finds the columns. The table's listener hears of each choice."""
    columns = _find_key(table, wishes)
    encoder: encode.Encoder
    if columns.fields is None:
        encoder = _encoder(columns.key_cells(), wishes)
        chosen = _unsaid(encoder, wishes)
    else:
        by_field = _by_field(wishes, list(columns.fields))
        encoders = {name: _field_encoder(columns, name, by_field[name]) for name in columns.fields}
        encoder = encode.Record(**encoders)
        unsaid = {name: _unsaid(encoders[name], by_field[name]) for name in encoders}
        chosen = options_by_field(unsaid)
    if table.options.item_separator is not None and not _has_lists(encoder):
        raise ValueError("--item-separator needs a list; name it as in --as steps=sequence")
    if chosen:
        words = [word for name, text in chosen.items() for word in (f"--{name}", str(text))]
        table.listener.note(f"{table.name}: chose {shlex.join(words)}")
    return columns, encoder


def _find_key(table: Table, wishes: Wishes) -> Columns:
    """Columns with `fields` if the key is a record."""
    said = "".join(filter(None, wishes))
    is_record = wishes.kind == Kind.RECORD or "=" in said or "," in (wishes.kind or "")
    if is_record or names_fields(table):
        fields = new_fields(table)
        keys = [column for field in fields for column in field.columns]
        columns = find_columns(table, None, with_value=True, keys=keys)
    else:
        kind, _ = _parse_kind(wishes.kind)
        is_spread = kind in (Kind.POINT, Kind.GEO)
        has_several = len(table.options.key_names) > 1 and not is_spread
        width = kind.width if kind and not has_several else None
        columns = find_columns(table, width, with_value=True)
        if kind in (None, Kind.GEO) and (place := columns.as_place()):
            return place
        if is_spread or len(columns.keys) == 1:
            return columns
        if kind is None and _holds_numbers(columns):
            return columns
        fields = new_fields(table, columns.keys)
    kinds = _entries(wishes.kind)
    # One kind for all the columns, or one for each, leaves no room for a field of two.
    if all("=" in entry for entry in kinds):
        apart = [entry.partition("=")[0] for text in wishes for entry in _entries(text)]
        fields = with_place(table, fields, apart)
    return as_record(columns, fields)


def _holds_numbers(columns: Columns) -> bool:
    """Whether each of the key's columns is mostly numbers, not counting its empty cells."""
    cells = columns._replace(fields={}).key_cells()
    return all(survey.is_mostly_numbers(cells.field([n])) for n in range(len(cells.keys)))


def _entries(text: str | None) -> list[str]:
    entries = [] if text is None else map(str.strip, text.split(","))
    return [entry for entry in entries if entry != Kind.RECORD]


def _by_field(wishes: Wishes, names: list[str]) -> dict[str, Wishes]:
    """Entries are NAME=TEXT. Of --as, one without a name is for the rest, and several in order."""
    spread = []
    for option, text in zip(("--as", "--resolution", "--period"), wishes, strict=True):
        entries = [entry.rpartition("=") for entry in _entries(text)]
        named = {field_named(name, names): said for name, mark, said in entries if mark}
        bare = [said for _, mark, said in entries if not mark]
        rest = [name for name in names if name not in named]
        if bare and (option != "--as" or len(bare) not in (1, len(rest))):
            raise ValueError(
                f"this key is a record with the fields {', '.join(names)}; "
                f"name them as in {option} {names[-1]}={bare[-1]}"
            )
        spread.append(dict(zip(rest, cycle(bare))) | named)
    return {name: Wishes(*(said.get(name) for said in spread)) for name in names}


def _parse_kind(text: str | None) -> tuple[Kind | None, str | None]:
    """The kind, and for `sequence:symbol` what is said of the items."""
    if text is None:
        return None, None
    name, _, item = text.partition(":")
    if name not in list(Kind) or name == Kind.RECORD or (item and name != Kind.SEQUENCE):
        raise ValueError(f"--as takes {', '.join(Kind)} or sequence:KIND, not {quoted(text)}")
    return Kind(name), item or None


def _field_encoder(columns: Columns, name: str, wishes: Wishes) -> encode.Encoder:
    cells = columns.key_cells().field(columns.positions[name])._replace(prefix=f"{name}=")
    try:
        return _encoder(cells, wishes, is_part=True)
    except TableError:
        raise
    except ValueError as error:
        raise ValueError(f"the field {quoted(name)}: {error}") from None


def _encoder(cells: Cells, wishes: Wishes, *, is_part: bool = False) -> encode.Encoder:
    kind, item = _parse_kind(wishes.kind)
    kind = kind or _implied_kind(cells, wishes.resolution, is_part) or survey.choose_kind(cells)
    if len(cells.keys) not in (1, kind.width or len(cells.keys)):
        raise ValueError(f"{kind} keys do not take {len(cells.keys)} columns")
    if kind == Kind.SEQUENCE:
        items = items_of(cells)._replace(prefix=f"{cells.prefix}{kind}:")
        return encode.Sequence(_encoder(items, wishes._replace(kind=item), is_part=True))
    period = _parse_period(kind, wishes.period)
    if not kind.is_continuous:
        if wishes.resolution is not None:
            raise ValueError(f"{kind} keys have no --resolution")
        if kind == Kind.EMBEDDING:
            return encode.Embedding(list_length(cells, survey.first_chunk(cells)))
        return encode.Text() if kind == Kind.TEXT else encode.Symbol()
    if kind.width != 1 and len(cells.keys) == 1:
        cells = axes_of(cells, kind.width or _axes_in_cell(cells))
    gap = (
        survey.choose_resolution(cells, kind, period)
        if wishes.resolution is None
        else parse_resolution(kind, wishes.resolution)
    )
    return make_encoder(kind, gap, len(cells.keys), period)


def _implied_kind(cells: Cells, resolution: str | None, is_part: bool) -> Kind | None:
    options = cells.table.options
    if len(cells.keys) > 1:
        is_place = len(cells.keys) == 2 and place_among(cells.table, cells.keys)
        return Kind.GEO if is_place else Kind.POINT
    if options.item_separator is not None and not is_part:
        return Kind.SEQUENCE
    if options.key_type != LabelType.STR and not is_part and _first_list(cells) is None:
        return Kind.SYMBOL
    if resolution is not None and _first_list(cells) is None:
        return Kind.NUMBER if parse_duration(resolution) is None else Kind.TIME
    return None


def _first_list(cells: Cells) -> Any:
    return next((as_list(chunk.columns[0][0]) for chunk in cells.chunks()), None)


def _axes_in_cell(cells: Cells) -> int:
    return 1 if (first := _first_list(cells)) is None else len(first)


def _parse_period(kind: Kind, text: str | None) -> float:
    if text is None:
        return _DEGREES
    with suppress(ValueError):
        if kind == Kind.ANGLE and 0 < float(text) < math.inf:
            return float(text)
    raise ValueError(_PERIOD_RULE)


def _unsaid(encoder: encode.Encoder, wishes: Wishes) -> dict[str, str | float]:
    said = {"as": wishes.kind, "resolution": wishes.resolution}
    options = encoder_options(encoder)
    if said["as"] != options["as"]:  # `sequence` leaves the items open
        said["as"] = None
    return {name: text for name, text in options.items() if said.get(name, "") is None}


def _has_lists(encoder: encode.Encoder) -> bool:
    if isinstance(encoder, encode.Record):
        return any(map(_has_lists, encoder.fields.values()))
    return isinstance(encoder, encode.Sequence | encode.Embedding)
