"""The ring layout: a sector for each category, and bands by size."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from warm.experiments.baselines.hrr import Array

SECTORS, BANDS = 12, 16
_GOLDEN = (math.sqrt(5) - 1) / 2
# The share of a sector's angle that holds cards. The rest is a gap between sectors.
_FILL = 0.96


class Layout(NamedTuple):
    sector: Array
    band: Array
    """The largest cards are in band 0, the innermost."""
    position: Array
    """Of shape (cards, 2)."""


def outer_radius(cards: int) -> float:
    """The published rule."""
    radius = 5 * math.sqrt(1700**2 + 1024 * cards / (_FILL * math.tau / SECTORS))
    return min(max(radius, 5500), 60_000)


def ring_layout(categories: ArrayLike, sizes: ArrayLike) -> Layout:
    """`categories` are from 0 to 11. Bands have equal areas and, but for ties, equal counts.

    >>> layout = ring_layout([0, 3, 3, 7], sizes=[10, 500, 20, 20])
    >>> layout.sector.tolist(), layout.band.tolist()
    ([0, 3, 3, 7], [12, 0, 4, 4])
    """
    sector, size = np.asarray(categories), np.asarray(sizes, np.float64)
    if sector.ndim != 1 or sector.shape != size.shape or np.isnan(size).any():
        raise ValueError("every card needs one category, and one size that is a number")
    if not np.isin(sector, range(SECTORS)).all():
        raise ValueError(f"a category is a whole number from 0 to {SECTORS - 1}")
    larger = np.searchsorted(np.sort(-size), -size)
    # Multiples of the golden ratio spread the cards evenly, with no random draw.
    across = (np.arange(len(size)) * _GOLDEN % 1 - 0.5) * _FILL + 0.5
    angle = (sector + across) * math.tau / SECTORS
    # The hole in the middle takes a tenth of the area.
    radius = outer_radius(len(size)) * np.sqrt(0.1 + 0.9 * (larger + 0.5) / max(len(size), 1))
    position = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    return Layout(sector, larger * BANDS // max(len(size), 1), position)
