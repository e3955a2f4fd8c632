"""Chooses the encoder and the resolution from the keys.

Both depend only on which keys there are, not on their order or on how the file is laid out.
The arithmetic avoids the platform's libm, so every machine makes the same choice.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from statistics import median_low
from typing import Any

import numpy as np

from warm import _times, encode
from warm.tables import nested
from warm.tables.cells import Cells
from warm.tables.dates import date_fields
from warm.tables.durations import UNITS
from warm.tables.keys import plain_reader
from warm.tables.kinds import Kind
from warm.tables.numbers import are_simple_numbers, exact, is_number
from warm.tables.table import Chunk, TableError, quoted

MOST_KEYS = 1 << 16
"""The resolution comes from this many of the lowest keys, which bounds the memory used."""
_PROBES = 255
# The fields of records repeat themselves, and a date is slow to recognise.
_REMEMBERED_CELLS = 4096
# Up to this many numbers may well be a point or a place.
_MOST_AXES = 3
_FINEST_KM, _COARSEST_KM = 1e-6, 10_000
_FINEST_SHARE_OF_CIRCLE = 1e-11
_CODE = re.compile(r"(?=\S*\d)\S+|[A-Z]{1,3}")
_DIGIT = re.compile(r"\d")
_PADDED = re.compile(r"0\d+")
_ROUND_COUNTS = {"min": (30, 15, 10, 5, 2, 1), "h": (12, 6, 3, 2, 1), "d": (365, 30, 7, 2, 1)}
_ROUND_TIMES = [n * UNITS[unit] for unit, counts in _ROUND_COUNTS.items() for n in counts]


def is_mostly_numbers(cells: Cells) -> bool:
    def numbers(texts: list[str]) -> int:
        return len(texts) if are_simple_numbers(texts) else sum(map(is_number, texts))

    return sum(2 * numbers(texts) - len(texts) for _, (texts,) in cells.chunks()) >= 0


def first_chunk(cells: Cells) -> Chunk:
    if (chunk := next(cells.chunks(), None)) is None:
        raise _no_rows(cells)
    return chunk


def choose_kind(cells: Cells) -> Kind:
    """The kind of keys that take one column. It reads the whole table."""
    total = codes = 0
    padded = False
    counts = {Kind.NUMBER: 0, Kind.TIME: 0}
    misfits: dict[Kind, tuple[int, str]] = {}
    lists = _Lists()
    for lines, (texts,) in cells.chunks():
        total += len(texts)
        padded = padded or any(map(_PADDED.fullmatch, texts))
        looks: Sequence[Kind | None]
        if are_simple_numbers(texts):
            codes += len(texts)
            looks = [Kind.NUMBER] * len(texts)
        else:
            lists.count(lines, texts)
            codes += sum(map(bool, map(_CODE.fullmatch, texts)))
            looks = [_number_or_time(cell) if _DIGIT.search(cell) else None for cell in texts]
        for kind in counts:
            fitting = looks.count(kind)
            counts[kind] += fitting
            if fitting < len(looks):
                row = next(row for row, look in enumerate(looks) if look != kind)
                misfits.setdefault(kind, (lines[row], texts[row]))
    if not total:
        raise _no_rows(cells)
    if 2 * lists.total > total:
        return lists.kind(cells)
    if lists.first_nested is not None:
        raise cells.table.error(lists.first_nested, cells.keys, nested.NOT_PLAIN)
    kind = Kind.TIME if 2 * counts[Kind.TIME] >= total else Kind.NUMBER
    if 2 * counts[kind] < total:
        return Kind.SYMBOL if 2 * codes >= total else Kind.TEXT
    if kind in misfits:
        line, cell = misfits[kind]
        cause = (
            f"{quoted(cell)} is not a {kind}, as {counts[kind]:,} of the {total:,} keys are; "
            f"pass --as {cells.prefix}symbol or --as {cells.prefix}text, "
            f"or leave the row out with --skip-line {line}"
        )
        raise cells.table.error(line, cells.keys, cause)
    return Kind.SYMBOL if kind == Kind.NUMBER and padded else kind


@lru_cache(maxsize=_REMEMBERED_CELLS)
def _number_or_time(cell: str) -> Kind | None:
    # 20240131 could be either, and counts as a number.
    return Kind.NUMBER if is_number(cell) else Kind.TIME if date_fields(cell) else None


class _Lists:
    """What is known of the cells that hold lists."""

    def __init__(self) -> None:
        self.total = 0
        self.first_nested: int | None = None
        self._first = 0
        self._lengths: Counter[int] = Counter()
        """Of the lists of numbers."""
        self._has_fractions = False

    def count(self, lines: Sequence[int], texts: list[str]) -> None:
        if "[" not in "".join(texts) and not nested.has_nested(texts):
            return
        for line, cell in zip(lines, texts, strict=True):
            if self.first_nested is None and isinstance(cell, nested.Nested):
                self.first_nested = line
            if (members := nested.as_list(cell)) is None:
                continue
            self._first = self._first if self.total else line
            self.total += 1
            if isinstance(members, np.ndarray):
                self._has_fractions |= members.dtype.kind == "f"
            elif (text := _numbers_joined(members)) is not None:
                self._has_fractions |= "." in text
            else:
                continue
            self._lengths[len(members)] += 1

    def kind(self, cells: Cells) -> Kind:
        length = max(self._lengths, key=lambda n: (self._lengths[n], n), default=0)
        if not length or 2 * self._lengths[length] <= self.total:
            return Kind.SEQUENCE
        if self._has_fractions and length > _MOST_AXES:
            return Kind.EMBEDDING
        cause = f"lists of {length} numbers may be an embedding, point, geo or sequence; pass --as"
        raise cells.table.error(self._first, cells.keys, cause)


def _numbers_joined(members: list[Any]) -> str | None:
    """None unless they look like numbers. This is a glance: reading them checks each one."""
    try:
        text = "".join(members)
    except TypeError:  # a null, a bool or a deeper level
        return None
    if not (members and is_number(members[0])):
        return None
    return None if text.encode(errors="replace").translate(None, b"0123456789+-.eE") else text


def choose_resolution(cells: Cells, kind: Kind, period: float) -> int | float:
    """The median distance between neighbouring keys, rounded down to a round figure."""
    distinct: set[Any] = set()
    for some in map(plain_reader(cells, kind), cells.chunks()):
        distinct.update(_comparable(some, kind, period))
        if len(distinct) > 4 * MOST_KEYS:
            distinct = set(sorted(distinct)[:MOST_KEYS])
    keys = sorted(distinct)[:MOST_KEYS]
    if not keys:
        raise _no_rows(cells)
    if len(keys) == 1:
        gap: int | float = UNITS["d"] if kind == Kind.TIME else 1
    elif kind.width == 1:
        gap = median_low(higher - lower for lower, higher in pairwise(keys))
    else:
        gap = _median_nearest(keys, kind)
    if kind == Kind.TIME and gap >= min(_ROUND_TIMES):
        return max(time for time in _ROUND_TIMES if time <= gap)
    if kind == Kind.ANGLE:
        gap = min(max(gap, period * _FINEST_SHARE_OF_CIRCLE), period / 4)
    elif kind == Kind.GEO:
        gap = min(max(gap, _FINEST_KM), _COARSEST_KM)
    return _round_down(gap)


def _no_rows(cells: Cells) -> TableError:
    table = cells.table
    if cells.prefix:
        return TableError(
            f"{table.name} has nothing in column {quoted(table.label(cells.keys[0]))} to choose "
            f"from; leave it out of --key, or pass --as {cells.prefix}KIND and any --resolution"
        )
    return TableError(f"{table.name} has no rows to choose --as and --resolution from")


def _comparable(keys: Any, kind: Kind, period: float) -> Iterable[Any]:
    """Python numbers or tuples of them, which are exact at any size."""
    if kind == Kind.TIME:
        if isinstance(keys, list):
            return map(_times.nanoseconds, keys)
        counts, tick = _times.ticks(keys)
        return (count * tick for count in counts.tolist())
    keys = keys if isinstance(keys, list) else keys.tolist()
    if kind == Kind.ANGLE:
        return (key % period for key in keys)
    return keys if kind.width == 1 else map(tuple, keys)


def _median_nearest(keys: list[tuple[float, ...]], kind: Kind) -> float:
    """The median distance from some evenly spread keys to the nearest other one."""
    # Measuring from the first key keeps the small gaps between large ints.
    origin = (0, 0) if kind == Kind.GEO else keys[0]
    axes = np.array([[key[n] - zero for key in keys] for n, zero in enumerate(origin)], np.float64)
    distances = []
    with np.errstate(all="ignore"):  # keys that overflow here are refused by the encoder
        for probe in axes.T[:: -(-len(keys) // _PROBES)]:
            steps = axes - probe[:, None]
            if kind == Kind.GEO:
                # Bhaskara's formula for the cosine of the latitude.
                shrink = (32400 - 4 * probe[0] * probe[0]) / (32400 + probe[0] * probe[0])
                steps[1] = ((steps[1] + 180) % 360 - 180) * shrink
                steps *= encode.KM_PER_DEGREE
            squares = sum((step * step for step in steps), np.zeros(len(keys)))
            distances.append(float(np.sqrt(squares.min(where=squares > 0, initial=np.inf))))
    return median_low(distances)


def _round_down(gap: float) -> int | float:
    """To 1, 2 or 5 times a power of ten."""
    # Three digits forgive the rounding in 0.3 - 0.2, which falls just short of 0.1.
    rounded = Decimal(f"{gap:.2e}")
    if not rounded.is_finite():
        return 1
    leading = max(digit for digit in (1, 2, 5) if digit <= rounded.as_tuple().digits[0])
    return exact(f"{leading}e{rounded.adjusted()}")
