"""Times and durations as whole nanoseconds, without ever passing through a float."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NAIVE_EPOCH = datetime(1970, 1, 1)
_EPOCH = _NAIVE_EPOCH.replace(tzinfo=UTC)
_MISSING = "NaT is not a time; drop or fill the missing entries"
_SECOND = 10**9
_DAY = 86_400 * _SECOND
_NANOSECONDS = {
    "W": 7 * _DAY,
    "D": _DAY,
    "h": 3600 * _SECOND,
    "m": 60 * _SECOND,
    "s": _SECOND,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}


def ticks(times: NDArray[Any]) -> tuple[NDArray[np.int64], int]:
    """An array of datetime64 or timedelta64 as counts, and the nanoseconds in one count."""
    if np.isnat(times).any():
        raise ValueError(_MISSING)
    unit, step = np.datetime_data(times.dtype)
    if times.dtype.kind == "M" and unit in ("Y", "M", "generic"):
        days = times.astype("datetime64[D]")
        if (days.astype(times.dtype) != times).any():  # NumPy wraps round silently
            raise ValueError("a date is out of range: its count of days must fit 64 bits")
        times, unit, step = days, "D", 1
    if unit not in _NANOSECONDS:
        raise ValueError(f"{times.dtype} is not whole nanoseconds; use a unit from weeks to ns")
    return times.astype(np.int64), step * _NANOSECONDS[unit]


def _of_numpy(time: object) -> int:
    count, tick = ticks(np.asarray(time))
    return int(count) * tick


def duration(span: object) -> int:
    if isinstance(span, timedelta):
        microseconds = (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds
        # A pandas Timedelta is a timedelta with three more digits.
        return microseconds * 1000 + getattr(span, "nanoseconds", 0)
    if isinstance(span, np.timedelta64):
        return _of_numpy(span)
    raise TypeError(f"the resolution of Time is a timedelta, not {type(span).__name__}")


def nanoseconds(time: object) -> int:
    """Since 1970 began in UTC."""
    if isinstance(time, datetime):
        if time != time:  # pandas' NaT passes for a datetime
            raise ValueError(_MISSING)
        return duration(time - (_NAIVE_EPOCH if time.utcoffset() is None else _EPOCH))
    if isinstance(time, date):
        return duration(time - _EPOCH.date())
    if isinstance(time, np.datetime64):
        return _of_numpy(time)
    raise TypeError(f"a key of Time is a datetime, date or datetime64, not {type(time).__name__}")


def _coarsest(count: int) -> tuple[int, Any]:
    """Nanoseconds in the largest NumPy unit that loses nothing."""
    unit = next(unit for unit, tick in _NANOSECONDS.items() if count % tick == 0)
    return count // _NANOSECONDS[unit], unit


def from_duration(count: int) -> timedelta | np.timedelta64:
    if count % 1000 == 0 and count < timedelta.max.days * _DAY:
        return timedelta(microseconds=count // 1000)
    return np.timedelta64(*_coarsest(count))


def from_nanoseconds(count: int) -> datetime | np.datetime64:
    """A datetime in UTC, or a datetime64 if a datetime cannot hold it."""
    if count % 1000 == 0 and nanoseconds(datetime.min) <= count <= nanoseconds(datetime.max):
        return _EPOCH + timedelta(microseconds=count // 1000)
    return np.datetime64(*_coarsest(count))
