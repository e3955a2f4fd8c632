"""The range of each feature, as an array of a row of lows and a row of highs.

A range may overflow here without a warning: the core refuses it, and names its feature.
"""

from typing import Any

import numpy as np

from warm.learn.model import Array

# Outliers are judged from at most this many rows, evenly spaced.
_SAMPLE = 1024
# A value is an outlier this many times further out than the middle 80% of values is wide.
_FENCE = 3
# A range of at most this many units in the last place is only rounding.
_ROUNDING = 4


def given_scale(scale: Any, features: int) -> Array:
    """The user's `(low, high)`, each of which is one number or one for each feature."""
    try:
        low, high = (np.broadcast_to(np.asarray(end, np.float64), features) for end in scale)
    except (TypeError, ValueError):
        raise ValueError(
            f"scale must be (low, high), each a number or {features} of them, not {scale!r:.80}"
        ) from None
    if (low == high).all():
        raise ValueError(f"scale={scale!r:.80} would ignore every feature; give a high above a low")
    return np.array([low, high])


@np.errstate(over="ignore")
def measured_scale(rows: Array) -> Array:
    """Each feature's least and greatest value, leaving out those that would squash the rest."""
    scale = np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)
    floor, ceiling = _fences(rows[:: -(-len(rows) // _SAMPLE)])
    for feature in np.flatnonzero((scale[0] < floor) | (scale[1] > ceiling)):
        values = rows[:, feature].astype(np.float64)
        values = values[(values >= floor[feature]) & (values <= ceiling[feature])]
        scale[:, feature] = values.min(), values.max()
    # 0.3 and 0.1 + 0.2 are one value, not a range.
    is_constant = scale[1] - scale[0] <= _ROUNDING * np.spacing(abs(scale[0]))
    return np.where(is_constant, scale[0], scale)


@np.errstate(over="ignore")
def provisional_scale(rows: Array) -> Array:
    """The same for a first batch, which may show little of how far some features go."""
    scale = measured_scale(rows)
    spans = scale[1] - scale[0]
    if not spans.any():
        raise ValueError(
            f"no scale can be chosen from {len(rows)} sample(s) in which nothing varies; "
            "pass scale=(low, high), or start with a larger batch"
        )
    # Too wide a range mutes one feature, where too narrow a one drowns all the others. So those
    # that have hardly moved yet borrow from their peers.
    wider = np.where(spans == 0, spans.max(), spans)
    quiet = (spans > 0) & ((rows == scale[0]).mean(axis=0) > 0.5)
    if quiet.any():
        wider[quiet] = np.maximum(spans[quiet], np.median(spans[quiet]))
    lows = scale[0, wider > spans]
    scale[1, wider > spans] = np.maximum(lows + wider[wider > spans], np.nextafter(lows, np.inf))
    return scale


def _fences(sample: Array) -> tuple[Array, Array]:
    """Only distinct values count, or all but the zeros of a sparse feature would be outliers."""
    values = np.sort(np.array(sample.T, np.float64, order="C"))
    ranks = np.cumsum(values != np.hstack([values[:, :1], values[:, :-1]]), axis=1, dtype=np.int32)
    last = ranks[:, -1:]
    trimmed = (last + 1) // 10
    low, high = (
        values[np.arange(len(values)), (ranks >= rank).argmax(axis=1)]
        for rank in (trimmed, last - trimmed)
    )
    # Among under ten values none stands out.
    reach = np.where(trimmed[:, 0] > 0, _FENCE * (high - low), np.inf)
    return low - reach, high + reach
