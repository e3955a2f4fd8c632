"""What every format's reader gives: named columns of text, a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

MAX_CELL = 1 << 20
"""Characters in one cell."""
MAX_ROW = 1 << 23
"""Characters in one row of a text file."""
CELL_TOO_LONG = f"a cell has more than {MAX_CELL:,} characters"
TYPE_SUFFIX = ":type"
"""The column `value:type` gives the type of each cell of the column `value`."""


class TableError(ValueError):
    """A table that cannot be read without a guess. The message says where, why and what to do."""


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class LabelType(StrEnum):
    """How a cell spells a value or a symbol."""

    STR = "str"
    INT = "int"
    FLOAT = "float"
    BOOL = "bool"
    BYTES = "bytes"
    ESCAPED = "escaped"


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about a table. None leaves a matter to the table itself."""

    key: str | None = None
    value: str | None = None
    values_from: Path | None = None
    item_separator: str | None = None
    key_type: LabelType = LabelType.STR
    value_type: LabelType = LabelType.STR
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header_line: int | None = None
    no_header: bool = False
    skip_line: Sequence[int] = ()
    keep_line: Sequence[int] = ()
    skip_empty: bool = False

    @property
    def key_names(self) -> list[str]:
        entries = [] if self.key is None else self.key.split(",")
        return [name for entry in entries for name in split_field(entry)[1]]

    @property
    def axis_separator(self) -> str:
        """What joins the coordinates of a point that takes one cell."""
        return ";" if self.decimal == DecimalMark.COMMA else ","

    @property
    def column_names(self) -> list[str]:
        """The names or numbers of the key's columns and the value's, as far as they are given."""
        return [*self.key_names, *filter(None, [self.value])]


def split_field(entry: str) -> tuple[str | None, list[str]]:
    """An entry of --key is a column, or a field's name and columns: `home=lat+lon`."""
    name, mark, columns = entry.partition("=")
    return (name.strip(), columns.split("+")) if mark else (None, [entry])


class Listener:
    """Hears what a reader decides and how far it has come. This one ignores both."""

    def note(self, message: str) -> None:
        pass

    def progress(self, share: float) -> None:
        pass


class Source(NamedTuple):
    """A regular file, which can be read more than once."""

    path: Path
    name: str
    options: ReadOptions
    listener: Listener


class Chunk(NamedTuple):
    """Some rows, by column. A missing cell is an empty string."""

    lines: Sequence[int]
    columns: list[list[str]]

    def keeping(self, wanted: Iterable[bool]) -> "Chunk":
        mask = list(wanted)
        columns = [list(compress(column, mask)) for column in self.columns]
        return Chunk(list(compress(self.lines, mask)), columns)


class Table(ABC):
    names: list[str]
    header_line = 0
    """The line that was taken for the header, in a format where it might have been data."""
    usual_mark: DecimalMark | None = DecimalMark.POINT
    """The decimal mark that goes with this format. It settles `1.234` if no other cell does."""
    has_numbers = False
    """Whether the format has numbers of its own, which always reach us with a decimal point."""
    has_column_order = True
    row_word = "line"

    def __init__(self, name: str, options: ReadOptions, listener: Listener) -> None:
        self.name, self.options, self.listener = name, options, listener

    @abstractmethod
    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        """These columns of every row that is not blank. Each call starts from the top."""

    def late_column(self, name: str) -> list[int]:
        """A column that is not among `names`, if this format lets later rows bring new ones."""
        return []

    def label(self, column: int) -> str:
        """What `--key` or `--value` can call this column."""
        return self.names[column] or str(column + 1)

    def place(self, line: int, columns: Sequence[int] = ()) -> str:
        place = f"{self.name}, {self.row_word} {line}"
        if columns := list(dict.fromkeys(columns)):
            names = ", ".join(quoted(self.label(column)) for column in columns)
            place += f", column{'s' * (len(columns) > 1)} {names}"
        return place

    def error(self, line: int, columns: Sequence[int], cause: str) -> TableError:
        return TableError(f"{self.place(line, columns)}: {cause}")

    def skip_remedy(self, line: int) -> str:
        """The end of a message about a bad cell."""
        return f"; mend it, or leave the row out with --skip-line {line}"


def folded(name: str) -> str:
    """A column's name without what differs between two people's spellings of it."""
    return normalize("NFKC", " ".join(name.split())).casefold()


def quoted(text: str) -> str:
    """A cell as a message shows it: short, and harmless to a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
