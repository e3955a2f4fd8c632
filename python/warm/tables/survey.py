"""Chooses the encoder and the resolution from the keys.

Both depend only on which keys there are, not on their order or on how the file is laid out.
The arithmetic avoids the platform's libm, so every machine makes the same choice.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from statistics import median_low
from typing import Any

import numpy as np

from warm import _times
from warm.tables.columns import Columns
from warm.tables.dates import date_fields
from warm.tables.durations import UNITS
from warm.tables.facts import read_batches
from warm.tables.kinds import Kind
from warm.tables.numbers import exact, is_number
from warm.tables.table import TableError, quoted

MOST_KEYS = 1 << 16
"""The resolution comes from this many of the lowest keys, which bounds the memory used."""
_PROBES = 255
_KM_PER_DEGREE = 111.195
_FINEST_KM, _COARSEST_KM = 1e-6, 10_000
_FINEST_SHARE_OF_CIRCLE = 1e-11
_CODE = re.compile(r"(?=\S*\d)\S+|[A-Z]{1,3}")
_PADDED = re.compile(r"0\d+")
_ROUND_COUNTS = {"min": (30, 15, 10, 5, 2, 1), "h": (12, 6, 3, 2, 1), "d": (365, 30, 7, 2, 1)}
_ROUND_TIMES = [n * UNITS[unit] for unit, counts in _ROUND_COUNTS.items() for n in counts]


def choose_kind(columns: Columns) -> Kind:
    """Reads the whole table if the key is one column."""
    if len(columns.keys) > 1:
        return Kind.GEO if columns.as_place() else Kind.POINT
    total = codes = 0
    padded = False
    counts = {Kind.NUMBER: 0, Kind.TIME: 0}
    misfits: dict[Kind, tuple[int, str]] = {}
    for lines, (cells, *_) in columns.chunks():
        total += len(cells)
        codes += sum(map(bool, map(_CODE.fullmatch, cells)))
        padded = padded or any(map(_PADDED.fullmatch, cells))
        numbers = list(map(is_number, cells))
        # 20240131 could be either, and counts as a number.
        dates = [
            not number and bool(date_fields(cell))
            for cell, number in zip(cells, numbers, strict=True)
        ]
        for kind, fits in ((Kind.NUMBER, numbers), (Kind.TIME, dates)):
            counts[kind] += sum(fits)
            if not all(fits):
                row = fits.index(False)
                misfits.setdefault(kind, (lines[row], cells[row]))
    if not total:
        raise _no_rows(columns)
    kind = Kind.TIME if 2 * counts[Kind.TIME] >= total else Kind.NUMBER
    if 2 * counts[kind] < total:
        return Kind.SYMBOL if 2 * codes >= total else Kind.TEXT
    if kind in misfits:
        line, cell = misfits[kind]
        cause = (
            f"{quoted(cell)} is not a {kind}, as {counts[kind]:,} of the {total:,} keys are; "
            f"pass --as symbol or --as text, or leave the row out with --skip-line {line}"
        )
        raise columns.table.error(line, columns.keys, cause)
    return Kind.SYMBOL if kind == Kind.NUMBER and padded else kind


def choose_resolution(columns: Columns, kind: Kind, period: float) -> int | float:
    """The median distance between neighbouring keys, rounded down to a round figure."""
    distinct: set[Any] = set()
    for batch in read_batches(columns, kind, report=False):
        distinct.update(_comparable(batch.keys, kind, period))
        if len(distinct) > 4 * MOST_KEYS:
            distinct = set(sorted(distinct)[:MOST_KEYS])
    keys = sorted(distinct)[:MOST_KEYS]
    if not keys:
        raise _no_rows(columns)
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


def _no_rows(columns: Columns) -> TableError:
    return TableError(f"{columns.table.name} has no rows to choose --as and --resolution from")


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
                steps *= _KM_PER_DEGREE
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
