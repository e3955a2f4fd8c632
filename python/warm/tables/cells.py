"""The cells of one key, or of one part of it, such as a record's field or a sequence's items."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warm.tables.table import Chunk, Table


class Cells(NamedTuple):
    table: Table
    keys: list[int]
    """For each column of a chunk, the table's column that it comes from."""
    chunks: Callable[[], Iterator[Chunk]]
    """Each call starts from the top, since a later row may settle how an earlier one is read."""
    prefix: str = ""
    """What `--as` puts before a kind to mean this part, such as `height=`."""

    def through(self, step: Callable[[Chunk], Chunk], keys: list[int]) -> "Cells":
        """What `step` makes of each chunk."""

        def chunks() -> Iterator[Chunk]:
            return (chunk for chunk in map(step, self.chunks()) if chunk.lines)

        return self._replace(keys=keys, chunks=chunks)

    def field(self, positions: Sequence[int]) -> "Cells":
        """Some of the columns, in the rows that fill them."""
        keys = [self.keys[n] for n in positions]
        return self.through(lambda chunk: self.filled(positions, chunk)[0], keys)

    def filled(self, positions: Sequence[int], chunk: Chunk) -> tuple[Chunk, Sequence[int]]:
        """One chunk of `field`, and which rows of the whole chunk it has."""
        part = Chunk(chunk.lines, [chunk.columns[n] for n in positions])
        if all(map(all, part.columns)):
            return part, range(len(part.lines))
        mask = list(map(any, zip(*part.columns, strict=True)))
        part = part.keeping(mask)
        for position, cells in zip(positions, part.columns, strict=True):
            if not all(cells):
                cause = "the cell is empty; fill all of a field's columns, or none"
                raise self.table.error(part.lines[cells.index("")], [self.keys[position]], cause)
        return part, [row for row, is_filled in enumerate(mask) if is_filled]
