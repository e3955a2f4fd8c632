"""Finds the separator and the header among the first lines of a CSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import median_low
from typing import TYPE_CHECKING, NamedTuple

from warm.tables.table import MAX_CELL, ReadOptions, Source, TableError, folded

if TYPE_CHECKING:
    from _csv import Reader

HEAD_LINES = 200
# The earlier wins a tie, because commas also turn up inside numbers and prose.
_SEPARATORS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class Layout(NamedTuple):
    separator: str
    names: list[str]
    header_line: int
    """0 if there is no header."""
    data_line: int
    """The first line that may hold data."""
    padded_width: int = 0
    """The cells in a row, if a spreadsheet has padded them all to hold columns without a name."""


class _Row(NamedTuple):
    line: int
    next_line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def reach(self) -> int:
        """The cells up to the last one that is filled."""
        return max(n for n, cell in enumerate(self.cells, 1) if cell.strip())


def csv_reader(lines: Iterable[str], separator: str, options: ReadOptions) -> "Reader":
    csv.field_size_limit(MAX_CELL)
    return csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def find_layout(source: Source, head: list[str]) -> Layout:
    """The reading of `head` whose header has the wanted names and fits the most lines."""
    options = source.options
    separators = _SEPARATORS
    if hint := _EXCEL_HINT.fullmatch(head[0]):
        separators, head = hint[1], ["", *head[1:]]
    if options.separator is not None:
        separators = "\t" if options.separator in ("tab", r"\t") else options.separator
        if len(separators) != 1 or separators in '"\r\n':
            raise TableError("--separator is one character, or the word tab")
    wanted = {folded(name) for name in options.column_names if not name.strip().isdecimal()}

    readings = []
    for separator in separators:
        rows = list(_rows(head, separator, options))
        for header in _possible_headers(rows, wanted, options):
            width = len(header.cells)
            below = (row for row in rows if row.line >= header.line and len(row.cells) == width)
            alike = sum(row.next_line - row.line for row in below)
            readings.append(((_holds(header, wanted), width > 1, alike), separator, header))
    if not readings:
        raise TableError(
            f"{source.name} has no header "
            + (f"on line {options.header_line}" if options.header_line else "that can be read")
            + f"; it must be within the first {HEAD_LINES} lines, with its quotes closed"
        )
    _, separator, header = max(readings, key=lambda reading: reading[0])
    if options.no_header:
        return Layout(separator, [str(n + 1) for n in range(len(header.cells))], 0, header.line)
    names = [cell.strip() for cell in header.cells[: header.reach]]
    widths = {len(row.cells) for row in _rows(head, separator, options) if row.line >= header.line}
    padded_width = len(header.cells) if len(widths) == 1 else 0
    return Layout(separator, names, header.line, header.next_line, padded_width)


def _rows(head: list[str], separator: str, options: ReadOptions) -> Iterator[_Row]:
    reader = csv_reader((line + "\n" for line in head), separator, options)
    while (line := reader.line_num + 1) <= len(head):
        # Bad quoting may only mean that this is the wrong separator. If not, it is reported later.
        with suppress(csv.Error):
            if not is_blank(cells := next(reader)):
                yield _Row(line, reader.line_num + 1, cells)


def _holds(row: _Row, wanted: set[str]) -> bool:
    return wanted <= set(map(folded, row.cells))


def _possible_headers(rows: list[_Row], wanted: set[str], options: ReadOptions) -> list[_Row]:
    if options.no_header:
        return rows[:1]
    if options.header_line is not None:
        return [row for row in rows if row.line == options.header_line]
    if wanted and (holding := [row for row in rows if _holds(row, wanted)]):
        return holding
    # A title fills one cell. So does a pandas Series' header, but its rows follow without a gap.
    starts = {row.line for row in rows}
    filled = [
        row
        for row in rows
        if len(row.filled) > 1 or (row.reach == len(row.cells) == 2 and row.next_line in starts)
    ]
    if not filled:
        return rows[:1]
    usual_reach = median_low(row.reach for row in filled)
    header = next(row for row in filled if row.reach >= usual_reach)
    # Narrower lines are notes only if names follow, and no column was asked for by its number.
    is_numbered = any(name.strip().isdecimal() for name in options.column_names)
    if is_numbered or not all(map(_has_letter, header.filled)):
        header = filled[0]
    # In a single column, a comma fills two cells: in a few texts, or in numbers.
    lone_below = sum(len(row.cells) == 1 for row in rows if row.line > header.line)
    is_one_column = lone_below >= len(filled) or not _has_letter("".join(header.cells))
    return rows[:1] if is_one_column else [header]


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))
