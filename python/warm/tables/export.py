"""Writes facts as a table that reads back as the same facts."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, TextIO

from warm.encode import Encoder
from warm.tables.delimited import header_spellings, looks_like_footer, repeats_header
from warm.tables.kinds import Kind, key_width
from warm.tables.labels import CONTROL, Label, code_point, escape, format_label, json_label
from warm.tables.table import TYPE_SUFFIX, LabelType

Facts = Sequence[tuple[Any, Label]]

# A spreadsheet runs what starts with one of these, also in full width, unless it is just a number.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)[-=+@－＝＋＠]", re.ASCII)


def json_line(record: dict[str, Any]) -> str:
    text = json.dumps(record, ensure_ascii=False, allow_nan=False)
    return CONTROL.sub(code_point, text) + "\n"


def write_jsonl(facts: Facts, encoder: Encoder, out: TextIO) -> None:
    names = _names(encoder)
    for row in _rows(facts, encoder):
        record: dict[str, Label] = {}
        for name, cell in zip(names, row, strict=True):
            # An empty cell would count as missing.
            type_name = LabelType.ESCAPED if cell == "" else type(cell).__name__
            record[name] = "'" if cell == "" else json_label(cell)
            if type_name != LabelType.STR and _holds_labels(name, encoder):
                record[name + TYPE_SUFFIX] = type_name
        out.write(json_line(record))


def write_csv(facts: Facts, encoder: Encoder, out: TextIO) -> None:
    names = _names(encoder)
    labels = [n for n, name in enumerate(names) if _holds_labels(name, encoder)]
    spellings = list(map(header_spellings, names))

    def spelt() -> Iterator[tuple[list[str], dict[int, str]]]:
        for number, row in enumerate(_rows(facts, encoder), 1):
            cells = list(map(format_label, row))
            types = {n: _csv_type(row[n]) for n in labels}
            is_footer = number == len(facts) and looks_like_footer(cells)
            if is_footer or repeats_header(cells, spellings):
                types[0] = LabelType.ESCAPED
            for n in labels:
                if types[n] == LabelType.ESCAPED:
                    cells[n] = "'" + escape(cells[n])
            yield cells, types

    typed = sorted({n for _, types in spelt() for n in labels if types[n] != LabelType.STR})
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(names + [names[n] + TYPE_SUFFIX for n in typed])
    writer.writerows(cells + [types[n] for n in typed] for cells, types in spelt())


def _csv_type(label: Label) -> str:
    if not isinstance(label, str):
        return type(label).__name__
    survives = (
        label
        and label == label.strip()
        and not _FORMULA.match(label)
        # Lines with commas would look like rows that a stray quote has swallowed.
        and not CONTROL.search(label if "," in label else label.replace("\n", ""))
    )
    return LabelType.STR if survives else LabelType.ESCAPED


def _names(encoder: Encoder) -> list[str]:
    kind = Kind.of(encoder)
    if kind == Kind.POINT:
        return [*(f"key{n + 1}" for n in range(key_width(encoder))), "value"]
    return ["lat", "lon", "value"] if kind == Kind.GEO else ["key", "value"]


def _holds_labels(name: str, encoder: Encoder) -> bool:
    return name == "value" or not Kind.of(encoder).is_continuous


def _rows(facts: Facts, encoder: Encoder) -> Iterator[tuple[Label, ...]]:
    kind = Kind.of(encoder)
    for key, value in facts:
        if kind == Kind.TIME:
            key = key.isoformat().replace("+00:00", "Z") if isinstance(key, datetime) else str(key)
        yield (key, value) if kind.width == 1 else (*key, value)
