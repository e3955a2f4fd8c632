"""Numbers in key columns, with either decimal mark and with or without groups of thousands."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from warm.tables.cells import Cells
from warm.tables.table import DecimalMark, TableError, quoted

Numbers = NDArray[np.float64] | list[int | float]

_EXACT_FLOATS = 2**53
_WIDEST_INT = 2**127
_MARKS = {DecimalMark.POINT: b".", DecimalMark.COMMA: b","}
_PLAIN_BYTES = b"0123456789+-eE"
_SIMPLE = re.compile(r"[-+]?\d+(?:[.,]\d*)?", re.ASCII)
_SIMPLE_LINES = re.compile(rf"(?:{_SIMPLE.pattern}\n)*+", re.ASCII)
# What could be a number, however badly grouped.
_NUMBER_LIKE = re.compile(r"\s*\(?[-+−－]?[.,]?\d[\d.,．，'’\s]*+([eE][-+]?\d+)?[-)]?\s*")


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    # Groups of two before the last three are Indian: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{group}' ])(\d\d(?P=group))*\d{{3}}((?P=group)\d{{3}})*"
    return re.compile(rf"[-+]?(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII)


_GRAMMARS = {DecimalMark.POINT: _grammar(".", ","), DecimalMark.COMMA: _grammar(",", ".")}


def spelling(cell: str, mark: DecimalMark) -> str | None:
    """The cell as Python would write it, if it is a number with this decimal mark."""
    text = cell.strip()
    if not text.isascii():
        if not _NUMBER_LIKE.fullmatch(text):  # NFKC would turn 10² into 102
            return None
        text = normalize("NFKC", text).replace("−", "-").replace("’", "'")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not (match := _GRAMMARS[mark].fullmatch(text)):
        return None
    return text.replace(match["group"] or " ", "").replace(",", ".")


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    if not _NUMBER_LIKE.fullmatch(cell):
        return False
    return bool(_SIMPLE.fullmatch(cell)) or any(spelling(cell, mark) for mark in _GRAMMARS)


def are_simple_numbers(cells: list[str]) -> bool:
    """Whether all are like 12 or -0.5, which is much faster to see than `is_number` of each."""
    text = "\n".join(cells) + "\n"
    return text.count("\n") == len(cells) and bool(_SIMPLE_LINES.fullmatch(text))


def exact(text: str) -> int | float:
    """A whole number as an int with all its digits, and any other as the nearest float."""
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{quoted(text)} is not a finite number")
    if abs(number) < _EXACT_FLOATS:
        return int(number) if number.is_integer() else number
    precise = Decimal(text)
    whole = precise == precise.to_integral_value()
    # The core refuses an int that is too wide, which is better than rounding it.
    return (
        int(precise) if whole and (abs(number) < _WIDEST_INT or "e" not in text.lower()) else number
    )


class NumberReader:
    """Reads the key columns of one table. They all have the same decimal mark."""

    def __init__(self, cells: Cells, *, below_thousand: bool = False) -> None:
        self._cells, self._table = cells, cells.table
        self._below_thousand = below_thousand

    def read(self, lines: Sequence[int], column: int, cells: list[str]) -> Numbers:
        marks = "".join(cells).encode(errors="replace").translate(None, _PLAIN_BYTES)
        if not marks or not marks.strip(_MARKS[self._decision[0]]):
            plain = " ".join(cells).replace(",", ".").split() if b"," in marks else cells
            try:
                numbers = np.fromiter(map(float, plain), np.float64, len(plain))
                # Below 2**53 a float holds every int exactly. Larger ones are read again as ints.
                return numbers if np.abs(numbers).max() < _EXACT_FLOATS else list(map(exact, plain))
            except ValueError:
                pass  # the loop below accepts more spellings, and names the cell that it cannot
        return [self._one(line, column, cell) for line, cell in zip(lines, cells, strict=True)]

    def _one(self, line: int, column: int, cell: str) -> int | float:
        mark, reason = self._decision
        if text := spelling(cell, mark):
            try:
                return exact(text)
            except ValueError as error:
                cause = str(error)
        elif is_number(cell):
            cause = f"{quoted(cell)} is no number with a decimal {mark}, which {reason}"
        else:
            cause = f"{quoted(cell)} is not a number"
        raise self._table.error(line, [column], cause + self._table.skip_remedy(line))

    @cached_property
    def _decision(self) -> tuple[DecimalMark, str]:
        """The decimal mark and the reason for it. This reads on until some cell settles it."""
        table, keys = self._table, self._cells.keys
        if table.options.decimal:
            return table.options.decimal, "--decimal asks for"
        doubt: TableError | None = None
        for chunk in self._cells.chunks():
            for column, cells in zip(keys, chunk.columns, strict=True):
                for line, cell in zip(chunk.lines, cells, strict=True):
                    if cell.isdigit():
                        continue
                    point, comma = (spelling(cell, mark) for mark in DecimalMark)
                    if point == comma:
                        continue
                    # In 1.234 and 1,234 both readings work. This is the one with a fraction.
                    is_point = point and (not comma or "." in point)
                    mark = DecimalMark.POINT if is_point else DecimalMark.COMMA
                    settled = not (point and comma) or self._below_thousand
                    if table.has_numbers:
                        settled = mark == DecimalMark.POINT
                    if settled:
                        return mark, f"{quoted(cell)} on {table.row_word} {line} has"
                    if doubt is None and mark != table.usual_mark:
                        readings = " or ".join(filter(None, (point, comma)))
                        cause = f"{quoted(cell)} may be {readings}; pass --decimal point or comma"
                        doubt = table.error(line, [column], cause)
        if doubt:
            raise doubt
        return table.usual_mark or DecimalMark.POINT, "this format has"
