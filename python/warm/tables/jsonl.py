"""JSON Lines files: one object a line, whose fields are the columns."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import Any

from warm.tables.table import CELL_TOO_LONG, MAX_CELL, TYPE_SUFFIX, Chunk, Source, Table
from warm.tables.text import read_lines

MAX_NESTING = 64
_NAMING_ROWS = 200
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_BRACKET = re.compile(r"[][{}]")
_REPEATED = object()
_WORDS = {None: "", True: "true", False: "false"}


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields = {}
        for name, cell in pairs:
            fields[name] = _REPEATED if name in fields else cell
    return fields


# Numbers keep their spelling, so none is rounded. NaN is how pandas writes a missing cell.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda word: None if word == "NaN" else word,
    object_pairs_hook=_fields,
)


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return False
    brackets = _BRACKET.finditer(_STRING.sub("", text))
    depths = accumulate(1 if bracket[0] in "[{" else -1 for bracket in brackets)
    return any(depth > MAX_NESTING for depth in depths)


class JsonLines(Table):
    has_numbers = True
    has_column_order = False

    def __init__(self, source: Source, encoding: str) -> None:
        super().__init__(source.name, source.options, source.listener)
        self._source, self._encoding = source, encoding
        head = islice((row for _, rows in self._rows() for row in rows), _NAMING_ROWS)
        names = dict.fromkeys(name for row in head for name in row)
        # Any row may give a type, even if none of the first ones does.
        self.names = list(names | dict.fromkeys(name + TYPE_SUFFIX for name in names))

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        for lines, rows in self._rows():
            if rows:
                yield Chunk(lines, [self._cells(lines, rows, column) for column in columns])

    def _rows(self) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
        for first, texts in read_lines(self._source, self._encoding):
            lines = [line for line, text in enumerate(texts, first) if text.strip()]
            yield lines, [self._row(line, texts[line - first]) for line in lines]

    def _row(self, line: int, text: str) -> dict[str, Any]:
        if _too_deep(text):
            raise self.error(line, (), f"its JSON is nested more than {MAX_NESTING} deep")
        try:
            row = _DECODER.decode(text)
            if isinstance(row, dict):
                return row
            cause = "it is not a JSON object"
        except json.JSONDecodeError as error:
            cause = f"it is not JSON ({error.msg}: character {error.colno})"
        remedy = (
            "; turn an array into lines with jq -c '.[]'"
            if text.lstrip().startswith("[")
            else self.skip_remedy(line)
        )
        raise self.error(line, (), f"{cause}, and JSON Lines has one object a line{remedy}")

    def _cells(self, lines: list[int], rows: list[dict[str, Any]], column: int) -> list[str]:
        name = self.names[column]
        cells: list[Any] = [row.get(name, "") for row in rows]
        if set(map(type, cells)) == {str} and max(map(len, cells)) <= MAX_CELL:
            return cells
        return [self._text(line, column, cell) for line, cell in zip(lines, cells, strict=True)]

    def _text(self, line: int, column: int, cell: object) -> str:
        if cell is None or isinstance(cell, bool):
            return _WORDS[cell]
        if cell is _REPEATED:
            cause = "the object has this field twice; remove one"
        elif not isinstance(cell, str):
            cause = "it holds an array or an object; give each part a field of its own"
        elif len(cell) > MAX_CELL:
            cause = CELL_TOO_LONG
        else:
            return cell
        raise self.error(line, [column], cause)
