"""Checks of arguments that never reach the core, which makes its own."""

import operator
from typing import SupportsIndex


def count(name: str, number: int, least: int = 1) -> int:
    if isinstance(number, bool) or not isinstance(number, SupportsIndex):
        raise TypeError(f"{name} is how many there are, as an int, not {type(number).__name__}")
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return operator.index(number)
