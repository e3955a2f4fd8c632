"""Writes facts as a table that reads back as the same facts."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TextIO

from warm import encode
from warm.tables.dates import date_fields
from warm.tables.delimited import header_spellings, looks_like_footer, repeats_header
from warm.tables.kinds import Kind, key_width
from warm.tables.labels import (
    CONTROL,
    Label,
    escape,
    format_label,
    json_label,
    json_line,
    json_text,
)
from warm.tables.records import WHOLE_KEY, column_names
from warm.tables.table import TYPE_SUFFIX, LabelType, folded

Facts = Sequence[tuple[Any, Label]]

# A spreadsheet runs what starts with one of these, also in full width, unless it is just a number.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)[-=+@－＝＋＠]", re.ASCII)
# What reads back as the name of a column, and is no formula.
_HEADING = re.compile(r'[^\W\d]([^,;|":=]*[^\s,;|":=])?')


class _Layout(NamedTuple):
    """The columns of a key."""

    names: list[str]
    labels: list[int]
    """Those with texts or symbols, which may need a type."""
    cells: Callable[[Any], list[Any]]
    """Each is a label, None if it is empty, or a list or a dict for JSON."""


def write_jsonl(facts: Facts, encoder: encode.Encoder, out: TextIO) -> None:
    names, labels, cells_of = _with_value(_layout(encoder))
    for row in map(cells_of, facts):
        record: dict[str, Any] = {}
        for n, (name, cell) in enumerate(zip(names, row, strict=True)):
            # An empty cell would count as missing.
            type_name = LabelType.ESCAPED if cell == "" else type(cell).__name__
            record[name] = "'" if cell == "" else json_label(cell)
            if type_name != LabelType.STR and n in labels and cell is not None:
                record[name + TYPE_SUFFIX] = type_name
        out.write(json_line(record))


def write_csv(facts: Facts, encoder: encode.Encoder, out: TextIO) -> None:
    names, labels, cells_of = _with_value(_layout(encoder))
    spellings = list(map(header_spellings, names))

    def spelt() -> Iterator[tuple[list[str], dict[int, str]]]:
        for number, row in enumerate(map(cells_of, facts), 1):
            cells = list(map(_csv_cell, row))
            has_commas = "," in "".join(cells)
            types = {n: _csv_type(row[n], has_commas) for n in labels}
            is_footer = number == len(facts) and looks_like_footer(cells)
            if is_footer or repeats_header(cells, spellings):
                types[next(n for n, cell in enumerate(cells) if cell.strip())] = LabelType.ESCAPED
            for n in labels:
                if types[n] == LabelType.ESCAPED:
                    cells[n] = "'" + escape(cells[n])
            yield cells, types

    typed = sorted({n for _, types in spelt() for n in labels if types[n] != LabelType.STR})
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(names + [names[n] + TYPE_SUFFIX for n in typed])
    writer.writerows(cells + [types[n] for n in typed] for cells, types in spelt())


def _csv_cell(cell: Any) -> str:
    if isinstance(cell, list | tuple | dict):
        return json_text(cell)
    return "" if cell is None else format_label(cell)


def _csv_type(label: Label | None, row_has_commas: bool) -> str:
    if label is None:
        return LabelType.STR
    if not isinstance(label, str):
        return type(label).__name__
    survives = (
        label
        and label == label.strip()
        and not _FORMULA.match(label)
        # Lines with commas would look like rows that a stray quote has swallowed.
        and not CONTROL.search(label if row_has_commas else label.replace("\n", ""))
    )
    return LabelType.STR if survives else LabelType.ESCAPED


def _with_value(key: _Layout) -> _Layout:
    labels = [*key.labels, len(key.names)]
    return _Layout([*key.names, "value"], labels, lambda fact: [*key.cells(fact[0]), fact[1]])


def _layout(encoder: encode.Encoder) -> _Layout:
    if isinstance(encoder, encode.Record):
        return _record_layout(encoder)
    axes = [f"key{n + 1}" for n in range(key_width(encoder))]
    names = {Kind.POINT: axes, Kind.GEO: ["lat", "lon"]}.get(Kind.of(encoder), ["key"])
    return _field_layout(names, encoder)


def _field_layout(names: list[str], encoder: encode.Encoder) -> _Layout:
    kind, spell = Kind.of(encoder), _speller(encoder)
    if kind.is_label:
        return _Layout(names, [0], lambda key: [key])
    return _Layout(names, [], (lambda key: [spell(key)]) if kind.width == 1 else list)


def _record_layout(encoder: encode.Record) -> _Layout:
    fields = {
        name: _field_layout(column_names(name, own), own) for name, own in encoder.fields.items()
    }
    names: list[str] = []
    labels: list[int] = []
    for field in fields.values():
        labels += [len(names) + n for n in field.labels]
        names += field.names
    headings = {*names, *fields}
    is_distinct = len({*map(folded, names), "value"}) > len(names)
    if not (is_distinct and all(map(_can_head_column, headings))):
        return _field_layout([WHOLE_KEY], encoder)

    def cells(key: dict[str, Any]) -> list[Any]:
        row: list[Any] = []
        for name, field in fields.items():
            row += field.cells(key[name]) if name in key else [None] * len(field.names)
        return row

    return _Layout(names, labels, cells)


def _can_head_column(name: str) -> bool:
    return bool(_HEADING.fullmatch(name)) and name.isprintable() and date_fields(name) is None


def _speller(encoder: encode.Encoder) -> Callable[[Any], Any]:
    """Gives a key as JSON holds it."""
    match encoder:
        case encode.Record():
            fields = {name: _speller(own) for name, own in encoder.fields.items()}
            return lambda key: {name: fields[name](member) for name, member in key.items()}
        case encode.Sequence():
            item = _speller(encoder.encoder)
            return lambda key: list(map(item, key))
        case encode.Time():
            return _spell_time
        case encode.Text() | encode.Symbol():
            return _spell_label
    return lambda key: key


def _spell_time(time: Any) -> str:
    return time.isoformat().replace("+00:00", "Z") if isinstance(time, datetime) else str(time)


def _spell_label(label: Label) -> Any:
    """Inside a list or an object, where no column can give its type."""
    return label if isinstance(label, str) and label else {type(label).__name__: json_label(label)}
