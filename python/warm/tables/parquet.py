"""Parquet files. Importing this module needs pyarrow."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, pairwise
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warm.tables.nested import Nested
from warm.tables.table import CELL_TOO_LONG, MAX_CELL, Chunk, Source, Table, TableError, quoted

_BATCH_ROWS = 8192
_BUFFER_BYTES = 1 << 20
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def _batch_rows(metadata: Any) -> int:
    """Fewer rows at a time if they are long."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = (group.total_byte_size // max(group.num_rows, 1) for group in groups)
    longest: int = max(row_bytes, default=0)
    return min(_BATCH_ROWS, 1 + _BUFFER_BYTES // max(longest, 1))


def _pandas_index(schema: Any, rows: int) -> list[tuple[str, str | range]]:
    """The name of each level of the index, and its field. Evenly spaced ints have no field."""
    levels: list[tuple[str, str | range]] = []
    with suppress(LookupError, TypeError, ValueError, OverflowError):  # not as pandas writes it
        for level in schema.pandas_metadata["index_columns"]:
            if isinstance(level, str):
                if level in schema.names:
                    levels.append(("" if _UNNAMED_INDEX.fullmatch(level) else level, level))
            elif level["name"] is not None and level["name"] not in schema.names:
                steps = range(level["start"], level["stop"], level["step"])
                if len(steps) == rows:
                    levels.append((str(level["name"]), steps))
    return levels


def _extension(field: Any) -> str:
    """The name of the field's extension type, whether or not its package has been imported."""
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    return str(getattr(field.type, "extension_name", unregistered))


def _where_valid(array: Any, cells: Iterable[Any], null: str | None) -> list[Any]:
    pairs = zip(cells, array.is_valid().to_pylist(), strict=True)
    return [cell if is_valid else null for cell, is_valid in pairs]


class Parquet(Table):
    has_numbers = True
    row_word = "row"

    def __init__(self, source: Source) -> None:
        super().__init__(source.name, source.options, source.listener)
        self._path = source.path
        with self._opened() as file:
            schema = file.schema_arrow
            # pandas shows its index first, and writes it last.
            index = _pandas_index(schema, file.metadata.num_rows)
            self._fields = [field for _, field in index]
            others = [name for name in schema.names if name not in self._fields]
        self.names = [name for name, _ in index] + others
        self._fields += others

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._path.open("rb") as stream:
            try:
                # With a buffer, pyarrow does not load a whole row group at once.
                yield pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise TableError(f"{self.name} cannot be read as Parquet: {error}") from None

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        names = {field for n in columns if isinstance(field := self._fields[n], str)}
        skipped = set(self.options.skip_line)
        with self._opened() as file:
            for name in names:
                if self._fields.count(name) > 1:
                    raise TableError(f"{self.name} has two columns {quoted(name)}; rename one")
            first = 1
            for batch in file.iter_batches(_batch_rows(file.metadata), columns=list(names)):
                lines = range(first, first + batch.num_rows)
                first = lines.stop
                cells = [self._cells(lines, n, batch) for n in columns]
                chunk = Chunk(lines, cells)
                if skipped:
                    chunk = chunk.keeping(line not in skipped for line in lines)
                self.listener.progress((first - 1) / file.metadata.num_rows)
                if chunk.lines:
                    yield chunk

    def _cells(self, lines: range, column: int, batch: Any) -> list[str]:
        field = self._fields[column]
        if isinstance(field, range):
            return list(map(str, field[lines.start - 1 : lines.stop - 1]))
        return self._texts(lines, column, batch.column(field), batch.schema.field(field))

    def _lists(self, lines: Sequence[int], column: int, array: Any) -> list[Any]:
        flat, lengths = array.flatten(), pc.list_value_length(array).fill_null(0).to_numpy()
        items: Any
        if pa.types.is_floating(flat.type) or (
            pa.types.is_integer(flat.type) and not flat.null_count
        ):
            items = flat.to_numpy(zero_copy_only=False)
        else:
            item_lines = np.repeat(lines, lengths).tolist()
            texts = self._texts(item_lines, column, flat, array.type.value_field)
            items = _where_valid(flat, texts, None)
        bounds = pairwise(accumulate(lengths.tolist(), initial=0))
        return [items[start:end] for start, end in bounds]

    def _objects(self, lines: Sequence[int], column: int, array: Any) -> list[Any]:
        parts = zip(array.flatten(), array.type, strict=True)
        members = {field.name: self._texts(lines, column, part, field) for part, field in parts}
        return [{name: cells[row] for name, cells in members.items()} for row in range(len(lines))]

    def _texts(self, lines: Sequence[int], column: int, array: Any, field: Any) -> list[str]:
        if not lines:
            return []
        array, extension = getattr(array, "storage", array), _extension(field)
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        kind = array.type
        if pa.types.is_map(kind):
            cause = f"it holds a {kind}; give each part a column of its own"
            raise self.error(lines[0], [column], cause)
        if pa.types.is_nested(kind):
            read = self._objects if pa.types.is_struct(kind) else self._lists
            return _where_valid(array, map(Nested, read(lines, column, array)), "")
        if pa.types.is_duration(kind) or extension == "pandas.period":
            cause = "it holds durations or periods; save them as numbers, timestamps or text"
            raise self.error(lines[0], [column], cause)
        if extension == "arrow.uuid":
            array = pa.array([str(UUID(bytes=cell)) if cell else "" for cell in array.to_pylist()])
        elif "binary" in str(kind):
            array = pa.array([(cell or b"").hex() for cell in array.to_pylist()])
        elif pa.types.is_floating(kind):
            array = pc.if_else(pc.is_nan(array), None, array)
        elif pa.types.is_timestamp(kind) and kind.tz:
            in_utc = array.cast(pa.timestamp(kind.unit)).cast(pa.string())
            array = pc.binary_join_element_wise(in_utc, "Z", "")
        array = array.cast(pa.large_string()).fill_null("")
        too_long = pc.index(pc.greater(pc.utf8_length(array), MAX_CELL), True).as_py()
        if too_long >= 0:
            raise self.error(lines[too_long], [column], CELL_TOO_LONG)
        cells: list[str] = array.to_pylist()
        if pa.types.is_floating(kind):
            # Arrow writes 12345678901 as 1.2345678901e+10.
            return [repr(float(cell)).removesuffix(".0") if "+" in cell else cell for cell in cells]
        return cells
