"""Opens a file with the reader for its format."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from warm.tables.delimited import Delimited
from warm.tables.jsonl import JsonLines
from warm.tables.matrix import MAGIC, Matrix
from warm.tables.table import Listener, ReadOptions, Source, Table, TableError, quoted
from warm.tables.text import find_encoding, read_lines

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed; pipe it through zcat, and give - as the table",
    b"SQLite format 3": "a database or a store, not a table",
}


@contextmanager
def open_table(path: Path, options: ReadOptions, listener: Listener) -> Iterator[Table]:
    """The table in a file, or for the path `-` on standard input."""
    is_stdin = str(path) == "-"
    name = "standard input" if is_stdin else str(path)
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        if is_stdin or not path.is_file():
            # A later row may settle how an earlier one is read, so a pipe is copied to disk.
            pipe = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
            # Windows cannot delete a copy that is still mapped, which is no reason to fail.
            folder = TemporaryDirectory(prefix="warm-", ignore_cleanup_errors=True)
            path = Path(stack.enter_context(folder), "table")
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        source = Source(path, name, options, listener)
        with path.open("rb") as file:
            magic = file.read(16)
        if suffix == ".npy" or magic.startswith(MAGIC):
            yield Matrix(source, stack.enter_context(_open_values(options, listener)))
        elif options.values_from is not None:
            raise TableError(f"--values-from goes with keys in a .npy file, and {name} is not one")
        else:
            yield _reader(source, suffix, magic)


@contextmanager
def _open_values(options: ReadOptions, listener: Listener) -> Iterator[Table | None]:
    if options.values_from is None:
        yield None
        return
    if options.values_from.suffix.lower() == ".npy":
        raise TableError("--values-from takes CSV, TSV, JSON Lines or Parquet, not a .npy file")
    with open_table(options.values_from, replace(options, values_from=None), listener) as values:
        yield values


def _reader(source: Source, suffix: str, magic: bytes) -> Table:
    if suffix == ".npz":
        raise TableError(f"{source.name} is an archive of arrays; save one with numpy.save")
    if suffix == ".parquet" or magic.startswith(b"PAR1\x15"):
        from warm.tables.parquet import Parquet

        return Parquet(source)
    for start, what in _OTHER_FORMATS.items():
        if magic.startswith(start):
            raise TableError(f"{source.name} is {what}")
    encoding = find_encoding(source)
    lines = (text.strip() for _, texts in read_lines(source, encoding) for text in texts)
    first = next(filter(None, lines), "")
    if not first:
        raise TableError(f"{source.name} is empty")
    if "\0" in first:
        raise TableError(
            f"{source.name} starts with {quoted(first)}, which is not text; "
            "for UTF-16 without a byte-order mark, pass --encoding utf-16-le or utf-16-be"
        )
    if suffix in JSON_SUFFIXES or (suffix not in (".csv", ".tsv") and first.startswith("{")):
        return JsonLines(source, encoding)
    return Delimited(source, encoding)
