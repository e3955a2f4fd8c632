"""Dates and times in a key column, read as whole nanoseconds."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warm import _times
from warm.tables.cells import Cells
from warm.tables.durations import UNITS
from warm.tables.table import DateOrder, TableError, quoted

Times = NDArray[np.datetime64] | list[Any]

# Not the calendar module's, which follow the locale.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = (
    r"(?P<year>-\d{3,9}|\+?\d{4,9})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",
    rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}(,? |[-/]){_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    r"(?P<year>\d{4})[.年년] ?(?P<month>\d\d?)[.月월] ?(?P<day>\d\d?)[.日일]?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
)
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"((t|,? | at )(?P<hour>\d\d?)(:?(?P<minute>\d\d)(:?(?P<sec>\d\d)([.,](?P<part>\d{1,9})0*)?)?)?"
    r"( ?(?P<half>[ap])\.?m\.?)?)?"
    r"((?(hour) ?(z|utc|gmt)?((?P<sign>[-+])(?P<hours>\d\d?)(:?(?P<minutes>[0-5]\d))?)?))"
)
# What NumPy reads correctly into microseconds, one cell a line.
_PLAIN = re.compile(r"(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?\n)*+", re.ASCII)


@cache
def _forms() -> list[re.Pattern[str]]:
    """Slow to compile, and most commands read no date."""
    return [re.compile(_WEEKDAY + date + _CLOCK, re.ASCII) for date in _DATES]


def date_fields(cell: str) -> dict[str, str] | None:
    """The parts of a cell that has the shape of a date."""
    text = " ".join(cell.lower().split())
    for form in _forms():
        if match := form.fullmatch(text):
            return {name: part for name, part in match.groupdict().items() if part}
    return None


def _nanoseconds(fields: dict[str, str]) -> int:
    def number(name: str) -> int:
        return int(fields.get(name, 0))

    if len(fields["year"]) == 2:
        raise ValueError("has no century; write the year in full")
    month, hour = _MONTHS.get(fields["month"]) or number("month"), number("hour")
    try:
        day = np.datetime64(f"{number('year'):04}-{month:02}-{number('day'):02}")
    except ValueError:
        raise ValueError("is not a day of the calendar") from None
    hours = range(1, 13) if "half" in fields else range(24)
    if hour not in hours or max(number("minute"), number("sec")) > 59 or number("hours") > 23:
        raise ValueError("has no such time of day")
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "p")
    offset = (number("hours") * 60 + number("minutes")) * (-1 if fields.get("sign") == "-" else 1)
    seconds = (hour * 60 + number("minute") - offset) * 60 + number("sec")
    fraction = int(fields.get("part", "").ljust(9, "0"))
    return int(day.astype(np.int64)) * UNITS["d"] + seconds * UNITS["s"] + fraction


class DateReader:
    """Reads the key column of one table. All its dates put the day and the month in one order."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self._table = cells, cells.table

    def read(self, lines: Sequence[int], column: int, cells: list[str]) -> Times:
        text = "\n".join(cells) + "\n"
        if text.count("\n") == len(cells) and _PLAIN.fullmatch(text):
            try:
                return np.array(text.replace("Z", "").splitlines(), "datetime64[us]")
            except ValueError:
                pass  # the loop below names the cell
        return [self._one(line, column, cell) for line, cell in zip(lines, cells, strict=True)]

    def _one(self, line: int, column: int, cell: str) -> Any:
        fields, because = date_fields(cell), ""
        if fields and "first" in fields:
            order, because = self._decision
            names = ("day", "month") if order == DateOrder.DMY else ("month", "day")
            fields |= zip(names, (fields["first"], fields["second"]), strict=True)
        try:
            if fields is None:
                raise ValueError("is not a date such as 2024-01-31 or 2024-01-31 13:05:00+01:00")
            return _times.from_nanoseconds(_nanoseconds(fields))
        except OverflowError:
            cause = "has too many digits for a time so far from 1970"
        except ValueError as error:
            cause = f"{error}{because * ('calendar' in str(error))}"
        remedy = self._table.skip_remedy(line) * (";" not in cause)
        raise self._table.error(line, [column], f"{quoted(cell)} {cause}{remedy}")

    @cached_property
    def _decision(self) -> tuple[DateOrder, str]:
        """The order and the reason for it. This reads on until some cell settles it."""
        table = self._table
        if order := table.options.date_order:
            return order, f" with --date-order {order}"
        doubt: TableError | None = None
        for chunk in self._cells.chunks():
            for line, cell in zip(chunk.lines, chunk.columns[0], strict=True):
                fields = date_fields(cell)
                if not fields or "first" not in fields or len(fields["year"]) == 2:
                    continue
                first, second = int(fields["first"]), int(fields["second"])
                if (first > 12) != (second > 12):
                    order = DateOrder.DMY if first > 12 else DateOrder.MDY
                    return order, f" in the order of {quoted(cell)} on {table.row_word} {line}"
                # Those who write dates with dots put the day first.
                if doubt is None and first != second and first <= 12 and fields["mark"] != ".":
                    cause = (
                        f"{quoted(cell)} may have the day or the month first, and no other date "
                        "settles it; pass --date-order dmy or mdy"
                    )
                    doubt = table.error(line, self._cells.keys, cause)
        if doubt:
            raise doubt
        return DateOrder.DMY, ""
