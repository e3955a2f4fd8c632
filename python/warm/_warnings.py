"""Warnings that point at the user's own line, however deep in the package they arise."""

import sys
import warnings
from types import FrameType

from warm._core import CapacityWarning


def over_capacity(message: str) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("warm."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CapacityWarning, stacklevel=level)
