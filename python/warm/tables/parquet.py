"""Parquet files. Importing this module needs pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warm.tables.table import CELL_TOO_LONG, MAX_CELL, Chunk, Source, Table, TableError, quoted

_BATCH_ROWS = 8192
_BUFFER_BYTES = 1 << 20


def _batch_rows(metadata: Any) -> int:
    """Fewer rows at a time if they are long."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = (group.total_byte_size // max(group.num_rows, 1) for group in groups)
    longest: int = max(row_bytes, default=0)
    return min(_BATCH_ROWS, 1 + _BUFFER_BYTES // max(longest, 1))


class Parquet(Table):
    has_numbers = True
    row_word = "row"

    def __init__(self, source: Source) -> None:
        super().__init__(source.name, source.options, source.listener)
        self._path = source.path
        with self._opened() as file:
            self.names = file.schema_arrow.names

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._path.open("rb") as stream:
            try:
                # With a buffer, pyarrow does not load a whole row group at once.
                yield pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise TableError(f"{self.name} cannot be read as Parquet: {error}") from None

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        names = [self.names[column] for column in columns]
        skipped = set(self.options.skip_line)
        with self._opened() as file:
            for name in names:
                if self.names.count(name) > 1:
                    raise TableError(f"{self.name} has two columns {quoted(name)}; rename one")
            first = 1
            for batch in file.iter_batches(_batch_rows(file.metadata), columns=list(set(names))):
                lines = range(first, first + batch.num_rows)
                first = lines.stop
                cells = [self._cells(lines, n, batch.column(self.names[n])) for n in columns]
                chunk = Chunk(lines, cells)
                if skipped:
                    chunk = chunk.keeping(line not in skipped for line in lines)
                self.listener.progress((first - 1) / file.metadata.num_rows)
                if chunk.lines:
                    yield chunk

    def _cells(self, lines: range, column: int, array: Any) -> list[str]:
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        kind = array.type
        if pa.types.is_nested(kind):
            cause = f"it holds a {kind}; give each part a column of its own"
            raise self.error(lines[0], [column], cause)
        if "binary" in str(kind):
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
        return cells
