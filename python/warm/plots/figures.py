"""Figures that need no pyplot."""

from __future__ import annotations

from typing import TYPE_CHECKING

from warm import _wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 10


def new_figure(height: float) -> Figure:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(_wording.missing("matplotlib", "plot")) from error
    return Figure(figsize=(_WIDTH, height), dpi=120, layout="constrained")
