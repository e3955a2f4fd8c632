"""Reads the cells of a key for any encoder. One that nests splits its cells, and reads those."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any, TypeVar

import numpy as np

from warm import encode
from warm.tables import nested
from warm.tables.cells import Cells
from warm.tables.dates import DateReader
from warm.tables.kinds import Kind, key_width
from warm.tables.labels import Label, parse_label
from warm.tables.numbers import NumberReader
from warm.tables.table import Chunk, LabelType, Table, quoted

Reader = Callable[[Chunk], Any]
"""Gives a key for each row, in a list or an array, as `insert_many` takes them."""
_Parsed = TypeVar("_Parsed")


def key_reader(cells: Cells, encoder: encode.Encoder) -> Reader:
    match encoder:
        case encode.Record():
            names = list(encoder.fields)
            split = _splitter(cells, lambda cell: nested.record_cells(cell, names))
            positions = {name: [position] for position, name in enumerate(names)}
            read = record_reader(cells.through(split, cells.keys * len(names)), encoder, positions)
            return lambda chunk: read(split(chunk))
        case encode.Sequence():
            return _sequence_reader(cells, encoder.encoder)
        case encode.Embedding():
            return lambda chunk: _embeddings(cells, chunk, encoder.size)
    kind, width = Kind.of(encoder), key_width(encoder)
    if kind.width == 1 or len(cells.keys) > 1:
        return plain_reader(cells, kind)
    split = _axis_splitter(cells, width)
    read = plain_reader(axes_of(cells, width), kind)
    return lambda chunk: read(split(chunk))


def plain_reader(cells: Cells, kind: Kind) -> Reader:
    """For keys with a text, a number or a time in each cell."""
    table = cells.table
    if not kind.is_continuous:
        key_type = table.options.key_type
        # Among a record's fields, --key-type int is meant for the symbols.
        if kind == Kind.TEXT and key_type != LabelType.ESCAPED:
            key_type = LabelType.STR
        return lambda chunk: read_labels(table, cells.keys[0], chunk, key_type)
    reader: DateReader | NumberReader = (
        DateReader(cells)
        if kind == Kind.TIME
        else NumberReader(cells, below_thousand=kind == Kind.GEO)
    )

    def read(chunk: Chunk) -> Any:
        axes = []
        for column, texts in zip(cells.keys, chunk.columns, strict=True):
            nested.refuse_nested(table, chunk.lines, column, texts)
            axes.append(reader.read(chunk.lines, column, texts))
        return axes[0] if kind.width == 1 else _points(axes)

    return read


def record_reader(
    cells: Cells, encoder: encode.Record, positions: Mapping[str, Sequence[int]]
) -> Reader:
    """`positions` says which columns of a chunk each field has."""
    encoders = encoder.fields
    readers = {
        name: key_reader(cells.field(own), encoders[name]) for name, own in positions.items()
    }

    def read(chunk: Chunk) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = [{} for _ in chunk.lines]
        for name, own in positions.items():
            part, rows = cells.filled(own, chunk)
            for row, key in zip(rows, readers[name](part) if rows else (), strict=True):
                records[row][name] = key
        return records

    return read


def read_labels(table: Table, column: int, chunk: Chunk, default: LabelType) -> Sequence[Label]:
    """A cell such as {"int": 7} has a type of its own."""
    if default == LabelType.STR and not nested.has_nested(chunk.columns[0]):
        return chunk.columns[0]

    def label(cell: str) -> Label:
        if not isinstance(cell, nested.Nested):
            return parse_label(cell, default)
        if isinstance(cell.content, dict) and len(cell.content) == 1:
            [(type_name, text)] = cell.content.items()
            if type(text) is str:
                return parse_label(text, type_name)
        raise ValueError(nested.NOT_PLAIN)

    return list(_each(table, column, chunk, label))


def items_of(cells: Cells) -> Cells:
    """The items of all the sequences, one after another."""
    return cells.through(lambda chunk: _flattened(cells, chunk)[0], cells.keys)


def axes_of(cells: Cells, width: int) -> Cells:
    """The coordinates of points that take one cell each."""
    return cells.through(_axis_splitter(cells, width), cells.keys * width)


def list_length(cells: Cells, chunk: Chunk) -> int:
    """The items in the chunk's first cell."""
    separator = cells.table.options.item_separator
    lists = _each(cells.table, cells.keys[0], chunk, lambda cell: nested.members(cell, separator))
    return len(next(lists))


def _each(
    table: Table, column: int, chunk: Chunk, parse: Callable[[str], _Parsed]
) -> Iterator[_Parsed]:
    for line, cell in zip(chunk.lines, chunk.columns[0], strict=True):
        try:
            yield parse(cell)
        except ValueError as error:
            remedy = table.skip_remedy(line) * (";" not in str(error))
            raise table.error(line, [column], f"{error}{remedy}") from None


def _splitter(cells: Cells, split: Callable[[str], list[str]]) -> Callable[[Chunk], Chunk]:
    """Makes a column of each part of a cell."""

    def step(chunk: Chunk) -> Chunk:
        rows = _each(cells.table, cells.keys[0], chunk, split)
        return Chunk(chunk.lines, list(map(list, zip(*rows, strict=True))))

    return step


def _axis_splitter(cells: Cells, width: int) -> Callable[[Chunk], Chunk]:
    options = cells.table.options

    def axes(cell: str) -> list[str]:
        if width == 1 and nested.as_list(cell) is None:
            return [cell]
        found = nested.items(cell, options.axis_separator)
        if len(found) != width:
            shape = f"{width} numbers, joined by {options.axis_separator!r} or in a column each"
            raise ValueError(f"this key is {shape}, not {quoted(cell)}")
        return found

    return _splitter(cells, axes)


def _flattened(cells: Cells, chunk: Chunk) -> tuple[Chunk, list[int]]:
    """A row for each item, and the length of each list."""
    separator = cells.table.options.item_separator
    lists = list(_each(cells.table, cells.keys[0], chunk, lambda c: nested.items(c, separator)))
    lengths = list(map(len, lists))
    lines = list(chain.from_iterable(map(repeat, chunk.lines, lengths)))
    return Chunk(lines, [list(chain.from_iterable(lists))]), lengths


def _sequence_reader(cells: Cells, item: encode.Encoder) -> Reader:
    read_items = key_reader(items_of(cells), item)

    def read(chunk: Chunk) -> list[list[Any]]:
        flat, lengths = _flattened(cells, chunk)
        keys = iter(read_items(flat) if flat.lines else ())
        return [list(islice(keys, length)) for length in lengths]

    return read


def _embeddings(cells: Cells, chunk: Chunk, size: int) -> Any:
    """The encoder refuses NaN, infinity and all zeros."""
    separator = cells.table.options.item_separator

    def vector(cell: str) -> Any:
        numbers = nested.members(cell, separator)
        if len(numbers) != size:
            raise ValueError(f"these embeddings have {size:,} numbers, and it has {len(numbers):,}")
        if isinstance(numbers, np.ndarray):
            return numbers
        # float() alone would take true for 1.
        if set(map(type, numbers)) == {str}:
            with suppress(ValueError):
                return np.fromiter(map(float, numbers), np.float64, size)
        misfit = next(item for item in nested.items(cell, separator) if not _is_float(item))
        raise ValueError(f"an embedding holds numbers with a decimal point, not {quoted(misfit)}")

    return np.array(list(_each(cells.table, cells.keys[0], chunk, vector)))


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _points(axes: list[Any]) -> Any:
    if all(isinstance(axis, np.ndarray) for axis in axes):
        return np.column_stack(axes)
    return list(zip(*axes, strict=True))  # an array would round the large ints among them
