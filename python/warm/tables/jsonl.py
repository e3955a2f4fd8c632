"""JSON Lines files: one object a line, whose fields are the columns."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from warm.tables.nested import as_cell, decode
from warm.tables.table import MAX_CELL, TYPE_SUFFIX, Chunk, Source, Table
from warm.tables.text import read_lines

_NAMING_ROWS = 200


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

    def late_column(self, name: str) -> list[int]:
        if name in self.names:
            return []
        self.names += [name, name + TYPE_SUFFIX]
        return [self.names.index(name)]

    def _rows(self) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
        for first, texts in read_lines(self._source, self._encoding):
            lines = [line for line, text in enumerate(texts, first) if text.strip()]
            yield lines, [self._row(line, texts[line - first]) for line in lines]

    def _row(self, line: int, text: str) -> dict[str, Any]:
        try:
            row = decode(text)
            if isinstance(row, dict):
                return row
            cause = "it is not a JSON object"
        except json.JSONDecodeError as error:
            cause = f"it is not JSON ({error.msg}: character {error.colno})"
        except ValueError as error:
            raise self.error(line, (), str(error)) from None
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
        try:
            return as_cell(cell)
        except ValueError as error:
            raise self.error(line, [column], str(error)) from None
