"""Turns the chosen columns of a table into batches of keys and values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from warm import encode
from warm.tables.columns import Columns, find_columns, type_column
from warm.tables.keys import Reader, key_reader, read_labels, record_reader
from warm.tables.kinds import Kind, key_width
from warm.tables.labels import Label
from warm.tables.matrix import Matrix
from warm.tables.nested import Nested, has_nested, refuse_nested
from warm.tables.records import find_record_columns
from warm.tables.table import Chunk, LabelType, Table, TableError

# The core's errors carry a note that says which item of a batch it refused.
_BLAME = re.compile(r"at (keys|cues|values)\[(\d+)")
_MATRIX_KINDS = (Kind.EMBEDDING, Kind.POINT, Kind.GEO, Kind.SEQUENCE)
_NUMBER_SIZE = 8
_JOINED_ROWS = 1 << 18
_JOINED_CHARACTERS = 1 << 24


class Batch(NamedTuple):
    columns: Columns
    lines: Sequence[int]
    key_cells: list[list[str]]
    keys: Any
    """A list or an array, as `insert_many` takes them."""
    values: Sequence[Label]
    """Empty in a table of cues."""

    def cues(self) -> Iterable[str]:
        """Each key as it was written. A list may be long, so it goes by its line."""
        word, shown = self.columns.table.row_word, []
        for cells in self.key_cells:
            pairs = zip(self.lines, cells, strict=True)
            shown.append([f"{word} {n}" if isinstance(c, Nested) else c for n, c in pairs])
        rows = zip(*shown, strict=True)
        if self.columns.fields is None:
            return map(",".join, rows)
        fields = self.columns.positions.items()
        return (
            ",".join(
                f"{name}={','.join(row[n] for n in own)}" for name, own in fields if row[own[0]]
            )
            for row in rows
        )

    @contextmanager
    def blaming(self, row: int | None = None) -> Iterator[None]:
        """Names the cell that a memory refuses inside this block: by default, any of the batch."""
        try:
            yield
        except (ValueError, TypeError) as error:
            at_fault, notes = self.columns.used, getattr(error, "__notes__", ())
            if blame := _BLAME.search(" ".join(notes)):
                row = int(blame[2])
                at_fault = at_fault[-1:] if blame[1] == "values" else self.columns.keys
            for name, own in (self.columns.fields or {}).items():
                if f"in the field '{name}'" in notes:
                    at_fault = own
            if row is None:
                raise
            raise self.columns.table.error(self.lines[row], at_fault, str(error)) from None


def columns_for(table: Table, encoder: encode.Encoder, *, with_value: bool) -> Columns:
    """The columns of a table of facts or cues for an existing store."""
    kind = Kind.of(encoder)
    if isinstance(table, Matrix) and kind not in _MATRIX_KINDS:
        raise TableError(
            f"{table.name} is a matrix of numbers, and this store's keys are of kind {kind}"
        )
    if isinstance(encoder, encode.Record):
        return find_record_columns(table, encoder, with_value=with_value)
    return find_columns(table, key_width(encoder), with_value=with_value)


def read_batches(columns: Columns, encoder: encode.Encoder) -> Iterator[Batch]:
    """Every row of the table."""
    table, options = columns.table, columns.table.options
    kind = Kind.of(encoder)
    if kind == Kind.GEO:
        columns = columns.as_place() or columns
    if options.key_type != LabelType.STR and (kind.is_continuous or kind == Kind.EMBEDDING):
        raise ValueError(f"--key-type is for symbols and text, and these keys are of kind {kind}")
    if isinstance(table, Matrix) and table.numbers_its_rows and columns.value is not None:
        table.listener.note(
            f"{table.name}: the values are the row numbers, from 0 (else pass --values-from TABLE)"
        )
    read_keys, labels = _key_reading(columns, encoder)
    used, width = columns.used, len(columns.keys)
    labels += range(width, len(used))
    typed = {n: found for n in labels if (found := type_column(table, used[n])) is not None}
    for lines, cells in columns.chunks(list(typed.values()), report=True):
        if columns.value is not None:
            refuse_nested(table, lines, columns.value, cells[width])
        key_cells = cells[:width]
        for position, types in zip(typed, cells[len(used) :], strict=True):
            cells[position] = _with_types(cells[position], types)
        keys = read_keys(Chunk(lines, cells[:width]))
        values: Sequence[Label] = []
        if columns.value is not None:
            chunk = Chunk(lines, [cells[width]])
            values = read_labels(table, columns.value, chunk, options.value_type)
        yield Batch(columns, lines, key_cells, keys, values)


def _key_reading(columns: Columns, encoder: encode.Encoder) -> tuple[Reader, list[int]]:
    """The reader, and where a chunk has texts or symbols, to which a column may give types."""
    cells = columns.key_cells()
    if isinstance(encoder, encode.Record) and columns.fields is not None:
        fields, positions = encoder.fields, columns.positions
        labels = [own[0] for name, own in positions.items() if Kind.of(fields[name]).is_label]
        return record_reader(cells, encoder, positions), labels
    return key_reader(cells, encoder), [0] * Kind.of(encoder).is_label


def _with_types(cells: list[str], types: list[str]) -> list[str]:
    if not any(types):
        return cells
    pairs = zip(cells, types, strict=True)
    return [Nested({name: cell}) if name and cell else cell for cell, name in pairs]


def joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Fewer and larger batches. A memory sorts each one, and files a large one much the faster."""
    group: list[Batch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch._replace(key_cells=[]))
        rows += len(batch.lines)
        size += sum(map(_cells_size, batch.key_cells)) + _size(batch.values)
        if rows >= _JOINED_ROWS or size >= _JOINED_CHARACTERS:
            yield _join(group)
            group, rows, size = [], 0, 0
    if group:
        yield _join(group)


def _cells_size(cells: list[str]) -> int:
    lists = [cell for cell in cells if isinstance(cell, Nested)] if has_nested(cells) else []
    return sum(map(len, cells)) + _NUMBER_SIZE * sum(len(cell.content) for cell in lists)


def _size(values: Sequence[Any]) -> int:
    try:
        return sum(map(len, values))
    except TypeError:  # there are numbers among them
        return sum(len(value) for value in values if isinstance(value, str | bytes))


def _join(group: list[Batch]) -> Batch:
    _, lines, _, keys, values = zip(*group, strict=True)
    kinds = {part.dtype if isinstance(part, np.ndarray) else None for part in keys}
    # Joining arrays of unlike types could round ints, or overflow times.
    is_uniform = len(kinds) == 1 and isinstance(keys[0], np.ndarray)
    all_keys = np.concatenate(keys) if is_uniform else list(chain(*keys))
    return Batch(group[0].columns, list(chain(*lines)), [], all_keys, list(chain(*values)))
