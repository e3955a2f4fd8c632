"""Stores, keys and values that are named on the command line. Keys are read like cells."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import warm
from warm.cli.console import Status
from warm.encode import Encoder
from warm.memory import Memory
from warm.stored import kind_of
from warm.tables.columns import Columns
from warm.tables.facts import Batch, columns_for, read_batches
from warm.tables.kinds import Kind, key_width
from warm.tables.table import Chunk, Listener, ReadOptions, Table, quoted


@contextmanager
def open_memory(path: Path, *, readonly: bool = True) -> Iterator[Any]:
    """A store of one of the kinds that recall from cues."""
    with warm.open(path, readonly=readonly) as memory:
        if not isinstance(memory, Memory):
            raise ValueError(
                f"{path} holds a {kind_of(memory)}, and this command takes a memory that recalls "
                "values from cues; in Python, warm.load reads it"
            )
        yield memory


def as_typed(argument: str) -> str:
    """Under an ASCII locale, Python passes on the bytes of UTF-8 undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


class _Arguments(Table):
    row_word = "argument"

    def __init__(self, rows: list[list[str]], options: ReadOptions) -> None:
        super().__init__("the command line", options, Listener())
        self._rows = rows
        self.names = [""] * len(rows[0])

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        cells = [[row[column] for row in self._rows] for column in columns]
        yield Chunk(range(1, len(self._rows) + 1), cells)

    def place(self, line: int, columns: Sequence[int] = ()) -> str:
        return self.name

    def skip_remedy(self, line: int) -> str:
        return ""


def typed_batch(
    encoder: Encoder, keys: Sequence[str], options: ReadOptions, value: str | None = None
) -> Batch:
    kind, width = Kind.of(encoder), key_width(encoder)
    separator = options.axis_separator
    options = replace(options, item_separator=options.item_separator or separator)
    is_numeric = kind.is_continuous and kind != Kind.TIME
    rows = []
    for key in map(as_typed, keys):
        cells = key.split(separator) if is_numeric else [key]
        if len(cells) != width or (is_numeric and not all(cells)):
            shape = f"{width} numbers joined by {separator!r}" if width > 1 else "one number"
            raise ValueError(f"a key of this store is {shape}, not {quoted(key)}")
        rows.append(cells if value is None else [*cells, as_typed(value)])
        if not all(rows[-1]):
            raise ValueError("a key or a value is empty; the empty text is ' of type escaped")
    columns = Columns(_Arguments(rows, options), [*range(width)], None if value is None else width)
    return next(read_batches(columns, encoder))


@contextmanager
def table_batches(
    encoder: Encoder, path: Path, options: ReadOptions, status: Status, *, with_value: bool
) -> Iterator[Iterator[Batch]]:
    """The rows of a table as keys of an existing store."""
    from warm.tables.formats import open_table  # a typed key needs none of the file readers

    with open_table(path, options, status) as table:
        yield read_batches(columns_for(table, encoder, with_value=with_value), encoder)
