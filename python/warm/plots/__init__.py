"""Pictures of a memory: what it recalls where, and how full its fields are.

They need matplotlib, which comes with the `plot` extra. Nothing here uses pyplot: without an
`ax`, a plot gets a `Figure` of its own, which `savefig` writes and a notebook shows.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from warm.memory import Memory, PhaseVectorMemory
from warm.plots.figures import new_figure
from warm.plots.lettering import set_text
from warm.plots.loads import shards
from warm.plots.maps import key_axes, map_height, recall_map

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["overview", "recall_map", "shards"]

_TITLE_LETTERS = 90


def overview(mem: Memory) -> Figure:
    """One figure with whichever of `recall_map` and `shards` can be drawn without more to go on."""
    if len(mem.shards().rows) == 0:
        raise ValueError(f"there is nothing to plot for {mem!r}: it is empty, or has Symbol keys")
    axes = key_axes(mem.encoder)
    if axes and isinstance(mem, PhaseVectorMemory) and len(mem):
        heights = [map_height(axes), 3]
        figure = new_figure(sum(heights))
        above, below = np.ravel(figure.subfigures(2, height_ratios=heights))  # type: ignore[arg-type]
        recall_map(mem, ax=above.subplots())
        shards(mem, below.subplots(1, 2))
    else:
        figure = new_figure(3.5)
        shards(mem, figure.subplots(1, 2))
    # A record's fields are the user's text, and there may be hundreds.
    title = figure.suptitle("", fontweight="bold")
    set_text(title, repr(mem), _TITLE_LETTERS)
    return figure
