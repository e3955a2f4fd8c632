"""A file's bytes as numbered lines of text."""

import codecs
import io
import math
from collections.abc import Iterator
from functools import partial

from warm.tables.table import MAX_ROW, Source, TableError

BLOCK_BYTES = 1 << 16
# In order of preference. Nearly any bytes are valid Windows-1252, and few are valid UTF-8 by luck.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# From this on, on the scale of charset_normalizer, "Windows-1252" is really another script.
_GARBLED = 1.0


def find_encoding(source: Source) -> str:
    if (given := source.options.encoding) is not None:
        try:
            "".encode(given)
        except (LookupError, ValueError):
            raise TableError(f"--encoding {given!r} is not a known text encoding") from None
        return given

    from charset_normalizer import from_bytes

    matches = from_bytes(
        _sample(source), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos >= _GARBLED):
        raise TableError(
            f"{source.name} does not read as UTF-8, UTF-16 or Windows-1252 text; "
            "name its encoding, as in --encoding cp1251"
        )
    if match.encoding == "cp1252":
        source.listener.note(f"{source.name} is not UTF-8; reading it as --encoding cp1252")
    return match.encoding


def _sample(source: Source) -> bytes:
    """The first part of the file that is not ASCII, since only that tells encodings apart."""
    with source.path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), b"") + next(blocks, b"")
        end = len(sample)
        if file.read(1):
            # Stop between characters: after an ASCII byte, and not inside a UTF-16 pair.
            while end and (sample[end - 1] > 0x7F or 0xD8 <= sample[end - 2] <= 0xDB):
                end -= 2
        return sample[:end]


def read_lines(source: Source, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Runs of lines without their ends, each with the number of its first line.

    Lines that the user asked to skip are blank.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    size = source.path.stat().st_size
    first, unfinished, at_end = 1, "", False
    with source.path.open("rb") as file:
        while not at_end:
            block = file.read(BLOCK_BYTES)
            at_end = not block
            try:
                lines = decoder.decode(block, at_end).split("\n")
            except UnicodeError as error:
                raise _undecodable(source, encoding, first, error) from None
            lines[0] = unfinished + lines[0]
            if len(lines[0]) > MAX_ROW:
                raise TableError(f"{source.name}, line {first}: it has over {MAX_ROW:,} characters")
            unfinished = "" if at_end else lines.pop()
            if not lines:
                continue
            if first == 1:
                lines[0] = lines[0].removeprefix("\ufeff")
            for skipped in source.options.skip_line:
                if 0 <= skipped - first < len(lines):
                    lines[skipped - first] = ""
            source.listener.progress(file.tell() / max(size, 1))
            yield first, lines
            first += len(lines)


def _undecodable(source: Source, encoding: str, line: int, error: UnicodeError) -> TableError:
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].decode(encoding, "ignore").count("\n")
    return TableError(
        f"{source.name}, line {line}: its bytes are not {encoding} text; "
        "save the whole file in one encoding, and name it with --encoding"
    )
