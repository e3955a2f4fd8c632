"""CSV and TSV files."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import itemgetter

from warm.tables.layout import HEAD_LINES, csv_reader, find_layout, is_blank
from warm.tables.table import (
    CELL_TOO_LONG,
    MAX_CELL,
    MAX_ROW,
    Chunk,
    DecimalMark,
    Source,
    Table,
    TableError,
    folded,
    quoted,
)
from warm.tables.text import read_lines

_USUAL_MARKS = {",": DecimalMark.POINT, ";": DecimalMark.COMMA}
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal):?")
_NOTE = re.compile(r"(sources?|notes?|quelle|fuente|fonte) ?:")
_AMOUNT = re.compile(r"\W{0,3}\d[\d\W]*")
_QUOTE_REMEDY = 'write a quote inside quotes as "", or pass --no-quotes if quotes are plain text'

_Rows = tuple[Sequence[int], list[list[str]]]


def looks_like_footer(row: Sequence[str]) -> str | None:
    """What a last row seems to be, if not data."""
    label, *rest = [cell.strip() for cell in row if cell.strip()] or [""]
    if _TOTAL.fullmatch(folded(label)) and any(map(_AMOUNT.fullmatch, rest)):
        return "a row of totals"
    return "a note below the table" if _NOTE.match(folded(label)) else None


def header_spellings(name: str) -> set[str]:
    """How a name comes again in files that were joined, each with its own byte-order mark."""
    cases = {name, name.lower(), name.upper(), name.title(), name.capitalize()}
    return {form.format(case) for case in cases for form in ("{}", "\ufeff{}", '\ufeff"{}"')}


def repeats_header(row: Sequence[str], spellings: Sequence[set[str]]) -> bool:
    return all(cell.strip() in forms for cell, forms in zip(row, spellings, strict=False))


class Delimited(Table):
    def __init__(self, source: Source, encoding: str) -> None:
        super().__init__(source.name, source.options, source.listener)
        self._source, self._encoding = source, encoding
        head: list[str] = []
        for _, lines in read_lines(source, encoding):
            head += lines[: HEAD_LINES - len(head)]
            if len(head) == HEAD_LINES or sum(map(len, head)) > MAX_ROW:
                break
        self._layout = layout = find_layout(source, head)
        self.names, self.header_line = layout.names, layout.header_line
        if len(self.names) > 1:
            self.usual_mark = _USUAL_MARKS.get(layout.separator)
        above = head[: (layout.header_line or layout.data_line) - 1]
        for line, text in enumerate(above, 1):
            if not text.replace(layout.separator, "").strip():
                continue
            if self.options.no_header and not text.lower().lstrip('"').startswith("sep="):
                raise self.error(line, (), f"its quotes do not pair up; {_QUOTE_REMEDY}")
            self.listener.note(f"{self.place(line)}: left out {quoted(text)}, above the table")

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        last = None
        spellings = list(map(header_spellings, self.names))
        may_repeat = self.header_line and len(self.names) > 1
        for lines, rows in self._rows():
            if set(map(len, rows)) != {len(self.names)}:
                lines, rows = self._of_full_width(lines, rows)
            cells = [list(map(str.strip, map(itemgetter(column), rows))) for column in columns]
            chunk = Chunk(lines, cells)
            if not all(cells[0]):
                filled = [not is_blank(row) for row in rows]
                chunk, rows = chunk.keeping(filled), list(compress(rows, filled))
            if rows:
                if may_repeat and not spellings[columns[0]].isdisjoint(chunk.columns[0]):
                    for line, row in zip(chunk.lines, rows, strict=True):
                        if repeats_header(row, spellings):
                            self._doubt(line, "it repeats the header")
                last = chunk.lines[-1], rows[-1]
                yield chunk
        if last and (footer := looks_like_footer(last[1])):
            self._doubt(last[0], f"it looks like {footer}")

    def _rows(self) -> Iterator[_Rows]:
        """The rows below the header, and the line that each starts on."""
        start, waiting = self._layout.data_line, []
        for first, lines in read_lines(self._source, self._encoding):
            waiting += lines[max(start - first, 0) :]
            try:
                rows = list(csv_reader(waiting, self._layout.separator, self.options))
            except csv.Error:
                rows = []
            if len(rows) == len(waiting):
                starts: Sequence[int] = range(start, start + len(rows))
                used = len(rows)
            else:
                starts, rows, used = self._rows_spanning_lines(start, waiting)
            yield starts, rows
            start, waiting = start + used, waiting[used:]
            if sum(map(len, waiting)) > MAX_ROW:
                raise self.error(start, (), f"the row has over {MAX_ROW:,} characters")
        if waiting:
            raise self._bad_quote(start, waiting[0], "a quote opens here and never closes")

    def _rows_spanning_lines(
        self, start: int, lines: list[str]
    ) -> tuple[list[int], list[list[str]], int]:
        """Also counts the lines used, since the last row may end in a later block."""
        reader = csv_reader((line + "\n" for line in lines), self._layout.separator, self.options)
        starts, rows, used = [], [], 0
        try:
            for row in reader:
                if reader.line_num - used > 1:
                    self._refuse_swallowed_rows(start + used, lines[used : reader.line_num])
                starts.append(start + used)
                rows.append(row)
                used = reader.line_num
        except csv.Error as error:
            if "field limit" in str(error):
                cause = f"{CELL_TOO_LONG}, or a quote never closes"
                raise self.error(start + used, (), cause) from None
            if "unexpected end" not in str(error):
                cause = f"text follows the closing quote on line {start + reader.line_num - 1}"
                raise self._bad_quote(start + used, lines[used], cause) from None
        return starts, rows, used

    def _refuse_swallowed_rows(self, line: int, lines: list[str]) -> None:
        """Two stray quotes make valid CSV, in which the rows between them are one cell."""
        separator = self._layout.separator
        if self.options.quotes or len(self.names) == 1:
            return
        fit = all(text.count(separator) == len(self.names) - 1 for text in lines if text)
        # A space after a comma is a sign of prose, such as an address.
        if fit and not any(separator + " " in text for text in lines[1:]):
            raise self.error(
                line,
                self._quoted_column(lines[0]),
                f"a quoted cell runs to line {line + len(lines) - 1} and takes in what look like "
                "rows; pass --quotes if it is one cell, or --no-quotes if quotes are plain text",
            )

    def _quoted_column(self, text: str) -> list[int]:
        """The column of the last quote that opens on this line."""
        separator = self._layout.separator
        cells = next(csv.reader([text[:MAX_CELL]], delimiter=separator, skipinitialspace=True))
        open_ended = text.count('"') % 2 == 1 and len(cells) <= len(self.names)
        return [len(cells) - 1] if open_ended else []

    def _bad_quote(self, line: int, text: str, cause: str) -> TableError:
        return self.error(line, self._quoted_column(text), f"{cause}; {_QUOTE_REMEDY}")

    def _of_full_width(self, lines: Sequence[int], rows: list[list[str]]) -> _Rows:
        """Drops blank rows, and allows other ones nothing but empty cells past the last column."""
        width = len(self.names)
        fitting = (width, self._layout.padded_width)
        for line, row in zip(lines, rows, strict=True):
            if len(row) not in fitting and not is_blank(row if len(row) < width else row[width:]):
                remedy = (
                    f"it lacks column {quoted(self.names[len(row)])}; complete it"
                    if len(row) < width
                    else f"put quotes round a cell that holds {self._layout.separator!r}"
                )
                raise self.error(
                    line,
                    (),
                    f"the row has {len(row)} cell{'s' * (len(row) > 1)} and the table {width}: "
                    f"{remedy}, or leave it out with --skip-line {line}",
                )
        full = [len(row) >= width for row in rows]
        return list(compress(lines, full)), list(compress(rows, full))

    def _doubt(self, line: int, cause: str) -> None:
        if line not in self.options.keep_line:
            raise self.error(line, (), f"{cause}; pass --skip-line {line} or --keep-line {line}")
