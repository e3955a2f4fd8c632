"""Lengths of time such as `90s` and `1.5h`, as whole nanoseconds."""

import re
from fractions import Fraction

_SECOND = 10**9
UNITS = {
    "w": 7 * 86_400 * _SECOND,
    "d": 86_400 * _SECOND,
    "h": 3600 * _SECOND,
    "min": 60 * _SECOND,
    "s": _SECOND,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}
_OTHER_NAMES = {"week": "w", "day": "d", "hour": "h", "minute": "min", "second": "s", "sec": "s"}
_DURATION = re.compile(r"(\d{1,30}(?:\.\d{1,30})?) ?([a-zA-Z]+)", re.ASCII)


def parse_duration(text: str) -> int | None:
    """None if the text is not a number and a unit of time."""
    if not (match := _DURATION.fullmatch(text.strip())):
        return None
    # A small m is a minute, while a capital one may be a month.
    name = "min" if match[2] == "m" else match[2].lower()
    unit = UNITS.get(_OTHER_NAMES.get(name.removesuffix("s"), name))
    if unit is None:
        return None
    count = Fraction(match[1]) * unit
    if count.denominator != 1:
        raise ValueError(f"{text} is not a whole number of nanoseconds")
    return count.numerator


def format_duration(nanoseconds: int) -> str:
    name = next(name for name, unit in UNITS.items() if nanoseconds % unit == 0)
    return f"{nanoseconds // UNITS[name]}{name}"
