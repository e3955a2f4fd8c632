"""Sizes a holographic memory before it is built.

The joint decoder's progress is predicted by state evolution: at each level of crosstalk, the doubt
that is left about the facts gives the next level. Decoding succeeds if that falls all the way.
"""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from warm import _checks, _core

_MAX_DIM = 1 << 20
_MAX_CANDIDATES = 1 << 28
_MAX_VALUES = 1 << 24
_LEAST_DIM = 64
_LADDERS_DB = range(0, 91, 2)
# Levels of crosstalk and rungs of the ladder are both tried this far apart.
_STEP_DB = 0.5


class Plan(NamedTuple):
    """The sizes at which a `HolographicMemory` with declared values reads its facts back."""

    recall_dim: int | None
    """For `recall` to answer 99% of the keys, with no ladder. None if no `dim` is enough."""
    dim: int
    """For `decode` to answer 99.9%, with this `ladder_db` and after `quantize(bits)`."""
    ladder_db: int
    bits: int
    load: float
    """Facts a dimension."""
    efficiency: float
    """Useful bits per stored bit: those of the values over those of the quantized field."""


def plan(facts: int, values: int, noise: float = 0, *, max_bits: int = 8) -> Plan:
    """The smallest field for so many facts, with unrelated keys, out of so many values.

    `noise` is the deviation of whatever will be added to the field, as a share of its own. Of the
    designs within `max_bits` that need nearly the fewest dimensions, it takes the fewest bytes.

    >>> plan(1000, 64, noise=0.1)
    Plan(recall_dim=..., dim=..., ladder_db=..., bits=..., load=..., efficiency=...)
    """
    facts, values = _checks.count("facts", facts), _checks.count("values", values)
    if isinstance(noise, bool) or not isinstance(noise, Real):
        raise TypeError(f"noise must be a number, not {type(noise).__name__}")
    if not 0 <= noise <= 1000:
        raise ValueError(f"noise must be from 0 to 1000 times the field's deviation, not {noise}")
    if facts * values > _MAX_CANDIDATES or values > _MAX_VALUES:
        raise ValueError(
            f"{facts} facts times {values} values are past what one field decodes, which is 2^28 "
            "with at most 2^24 values; split the facts, or use a CodedStore"
        )
    louder = 1 + float(noise) ** 2
    max_bits = _checks.count("max_bits", max_bits)
    _core.rounding_noise(max_bits)  # refuses more bits than quantize takes
    widths = range(1, max_bits + 1)
    # Much of the error of many bits is in the few sums that are clipped, so it varies widely.
    rounding = np.array([_core.rounding_noise(width) * (1 + width**2 / 100) for width in widths])
    noises = louder * (1 + rounding) - 1
    designs = []
    for ladder_db in _LADDERS_DB:
        for width, load in zip(widths, _highest_loads(values, ladder_db, noises), strict=True):
            dims = facts / load * _allowance(facts, values, ladder_db, facts / load)
            if (dim := _whole_periods(dims, values)) <= _MAX_DIM:
                designs.append((dim * width, ladder_db, dim, width))
    if not designs:
        raise ValueError(
            f"no field of up to {_MAX_DIM} dimensions holds {facts} facts at noise {noise}; "
            "split the facts, or use a CodedStore"
        )
    fewest = min(dim for _, _, dim, _ in designs)
    size, ladder_db, dim, width = min(one for one in designs if one[2] <= 1.05 * fewest)
    recall_dim = _whole_periods(_core.dims_for_recall(math.ceil(facts * louder), values), values)
    return Plan(
        recall_dim if recall_dim <= _MAX_DIM else None,
        dim,
        ladder_db,
        width,
        load=round(facts / dim, 3),
        efficiency=round(facts * math.log2(values) / (2 * size), 3),
    )


def _highest_loads(values: int, ladder_db: int, noises: np.ndarray) -> np.ndarray:
    """For each variance of noise, the most facts a dimension that a very large field decodes."""
    powers = 10 ** (np.arange(0, ladder_db + _STEP_DB / 2, _STEP_DB) / 10)
    # The weakest fact must end three deviations over the bar for an answer.
    bar = math.sqrt(2 * math.log(1000 * values)) - 0.5
    levels = 10 ** (np.arange(-20 * math.log10(bar + 3), ladder_db + 3, _STEP_DB) / 10)
    # A fit to the posterior variance among orthogonal codewords, at so many deviations.
    halfway = max(math.sqrt(2 * math.log(values)) - 0.14, 1.33)
    doubt = (1 - np.tanh((np.sqrt(powers / levels[:, None]) - halfway) / 1.1)) / 2
    left = (powers * doubt).mean(axis=1) + noises[:, None] * powers.mean()
    return np.asarray((2 * levels / left).min(axis=1))


def _allowance(facts: int, values: int, ladder_db: int, dims: float) -> float:
    """The spare room for a bad draw, which is fitted to trials.

    Luck averages out over the facts within a few dB, and over the dimensions where values differ.
    """
    telling = dims * max(1 - 1 / values, 0.5)
    variance = (1 + ladder_db / 8) / facts + (3 + ladder_db / 12) / max(telling, _LEAST_DIM / 2)
    return 1.03 + 2.6 * math.sqrt(variance)


def _whole_periods(dims: float, values: int) -> int:
    """The least `dim` from `dims` up that a Walsh codebook of `values` reads all of."""
    least = max(math.ceil(dims), _LEAST_DIM)
    period = min(1 << (values - 1).bit_length(), 1 << (least // 8).bit_length() - 1)
    return -(-least // period) * period
