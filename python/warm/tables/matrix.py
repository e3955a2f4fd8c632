"""NumPy's .npy files: a key in each row, with its number or a table's cell for the value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from tokenize import TokenError

import numpy as np

from warm.tables.columns import find_value, type_column
from warm.tables.nested import Nested
from warm.tables.table import TYPE_SUFFIX, Chunk, Source, Table, TableError

MAGIC = np.lib.format.MAGIC_PREFIX
_CHUNK_BYTES = 1 << 20
_VALUE = 1


class Matrix(Table):
    """Rows count from 0, as in NumPy."""

    has_numbers = True
    row_word = "row"

    def __init__(self, source: Source, values: Table | None) -> None:
        options = source.options
        if options.key is not None:
            raise TableError(f"the keys of {source.name} are its rows; leave out --key")
        if options.value is not None and values is None:
            raise TableError(f"{source.name} has no columns; name a table with --values-from")
        super().__init__(source.name, replace(options, key="key", value="value"), source.listener)
        self._rows, self._values = _mapped(source), values
        self.names = ["key", "value"]
        if values is not None:
            self._columns = [find_value(values)]
            if (types := type_column(values, self._columns[0])) is not None:
                self._columns.append(types)
                self.names.append("value" + TYPE_SUFFIX)
            self._lines = self._lines_of(values)

    @property
    def numbers_its_rows(self) -> bool:
        return self._values is None

    def _lines_of(self, values: Table) -> list[int]:
        lines = [line for chunk in values.chunks(self._columns) for line in chunk.lines]
        if len(lines) != len(self._rows):
            lacks_header = values.header_line and len(lines) + 1 == len(self._rows)
            raise TableError(
                f"{self.name} has {len(self._rows):,} rows and {values.name} has {len(lines):,} "
                "that are not blank; each key needs one value, in the same order"
                + f" (if line {values.header_line} is a value, pass --no-header)"
                * lacks_header
            )
        return lines

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        total = len(self._rows)
        step = 1 + _CHUNK_BYTES // max(self._rows[:1].nbytes, 1)
        values = self._value_rows()
        for start in range(0, total, step):
            rows = range(start, min(start + step, total))
            keys: list[str] = list(map(Nested, self._rows[start : rows.stop]))
            cells = [keys, *map(list, zip(*islice(values, step), strict=True))]
            chunk = Chunk(rows, [cells[column] for column in columns])
            self.listener.progress(rows.stop / total)
            # With a table of values, --skip-line is about that table.
            if self.numbers_its_rows and self.options.skip_line:
                chunk = chunk.keeping(row not in self.options.skip_line for row in rows)
            yield chunk

    def _value_rows(self) -> Iterator[tuple[str, ...]]:
        if self._values is None:
            return ((str(row),) for row in range(len(self._rows)))
        chunks = self._values.chunks(self._columns)
        return chain.from_iterable(zip(*chunk.columns, strict=True) for chunk in chunks)

    def place(self, line: int, columns: Sequence[int] = ()) -> str:
        if self._values is not None and list(columns) == [_VALUE]:
            return self._values.place(self._lines[line], self._columns[:1])
        return f"{self.name}, row {line} (counting from 0)"

    def skip_remedy(self, line: int) -> str:
        return super().skip_remedy(line) * self.numbers_its_rows


def _mapped(source: Source) -> np.ndarray:
    try:
        # A map holds no copy of the file, and cannot unpickle.
        array = np.asarray(np.lib.format.open_memmap(source.path, mode="r"))
    except (ValueError, SyntaxError, TokenError) as error:
        raise TableError(
            f"{source.name} is not a whole .npy file of numbers ({error}); "
            "save a matrix of floats with numpy.save"
        ) from None
    if array.dtype.kind not in "fiu" or array.dtype.itemsize > 8:
        raise TableError(f"{source.name} holds {array.dtype}; save floats or ints of up to 64 bits")
    if array.ndim not in (1, 2) or array.shape[-1] == 0:
        raise TableError(f"{source.name} has the shape {array.shape}; save one row for each key")
    if array.ndim == 1:
        source.listener.note(f"{source.name} has the shape {array.shape}; taking it for one key")
    return np.atleast_2d(array)
