"""Turns the chosen columns of a table into batches of keys and values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from warm.tables.columns import Columns, type_column
from warm.tables.dates import DateReader
from warm.tables.kinds import Kind
from warm.tables.labels import Label, parse_label
from warm.tables.numbers import NumberReader
from warm.tables.table import LabelType, Table

# The core's errors carry a note that says which item of a batch it refused.
_BLAME = re.compile(r"at (keys|cues|values)\[(\d+)")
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

    @contextmanager
    def blaming(self, row: int | None = None) -> Iterator[None]:
        """Names the cell that a memory refuses inside this block: by default, any of the batch."""
        try:
            yield
        except (ValueError, TypeError) as error:
            at_fault = self.columns.used
            if blame := _BLAME.search(" ".join(getattr(error, "__notes__", ()))):
                row = int(blame[2])
                at_fault = at_fault[-1:] if blame[1] == "values" else self.columns.keys
            if row is None:
                raise
            raise self.columns.table.error(self.lines[row], at_fault, str(error)) from None


def read_batches(columns: Columns, kind: Kind, *, report: bool = True) -> Iterator[Batch]:
    """Every row of the table. With `report`, the listener hears of rows that are left out."""
    table, options = columns.table, columns.table.options
    if kind == Kind.GEO:
        columns = columns.as_place() or columns
    keys, used = columns.keys, columns.used
    if options.key_type != LabelType.STR and kind.is_continuous:
        raise ValueError(f"--key-type is for symbols and text, and these keys are of kind {kind}")
    typed = {n: found for n in used if (found := type_column(table, n)) is not None}
    reader: DateReader | NumberReader = (
        DateReader(columns)
        if kind == Kind.TIME
        else NumberReader(columns, below_thousand=kind == Kind.GEO)
    )
    for lines, cells in columns.chunks(list(typed.values()), report=report):
        types = dict(zip(typed, cells[len(used) :], strict=True))
        key_cells = cells[: len(keys)]
        parsed: Any
        if kind.is_continuous:
            axes = [reader.read(lines, *pair) for pair in zip(keys, key_cells, strict=True)]
            parsed = axes[0] if kind.width == 1 else _points(axes)
        else:
            parsed = _labels(table, lines, keys[0], cells[0], types, options.key_type)
        values: Sequence[Label] = []
        if columns.value is not None:
            value_cells = cells[len(keys)]
            values = _labels(table, lines, columns.value, value_cells, types, options.value_type)
        yield Batch(columns, lines, key_cells, parsed, values)


def joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Fewer and larger batches. A memory sorts each one, and files a large one much the faster."""
    group: list[Batch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch._replace(key_cells=[]))
        rows += len(batch.lines)
        size += sum(sum(map(len, cells)) for cells in batch.key_cells) + _size(batch.values)
        if rows >= _JOINED_ROWS or size >= _JOINED_CHARACTERS:
            yield _join(group)
            group, rows, size = [], 0, 0
    if group:
        yield _join(group)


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


def _points(axes: list[Any]) -> Any:
    if all(isinstance(axis, np.ndarray) for axis in axes):
        return np.column_stack(axes)
    return list(zip(*axes, strict=True))  # an array would round the large ints among them


def _labels(
    table: Table,
    lines: Sequence[int],
    column: int,
    cells: list[str],
    types: dict[int, list[str]],
    default: LabelType,
) -> Sequence[Label]:
    if default == LabelType.STR and not any(types.get(column, ())):
        return cells
    labels = []
    for line, cell, name in zip(lines, cells, types.get(column, [""] * len(cells)), strict=True):
        try:
            labels.append(parse_label(cell, name or default))
        except ValueError as error:
            raise table.error(line, [column], f"{error}{table.skip_remedy(line)}") from None
    return labels
