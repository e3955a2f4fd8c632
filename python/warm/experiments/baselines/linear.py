"""Stores that are linear in the key: a vector that is solved for, and the Hebbian matrix."""

import numpy as np

from warm.experiments.baselines.hrr import Array


def ridge(keys: Array, targets: Array, penalty: float) -> Array:
    """The vector whose products with the rows of `keys` best fit the targets.

    `penalty` is a share of the mean diagonal of the keys' Gram matrix. With none, this is the
    pseudo-inverse, which is also defined where the keys are fewer than the dimensions.
    """
    facts, dim = keys.shape
    if not penalty:
        return np.linalg.lstsq(keys, targets, rcond=None)[0]
    shrinkage = penalty * np.square(keys).sum() / dim
    # The same vector as from the normal equations, by a system of one row a fact.
    return np.asarray(keys.T @ np.linalg.solve(keys @ keys.T + shrinkage * np.eye(facts), targets))


def calibration(readings: Array, targets: Array) -> tuple[float, float]:
    """The scale and offset that best undo a penalty's shrinkage."""
    scale, offset = np.polyfit(readings, targets, 1)
    return float(scale), float(offset)


def nearest_level(readings: Array, levels: int) -> Array:
    return np.asarray(np.clip(np.rint(readings), 0, levels - 1), np.int64)


def quantize(vector: Array, bits: int) -> Array:
    """Rounded to even steps between its extremes."""
    step = np.ptp(vector) / (2**bits - 1)
    return np.asarray(vector.min() + np.rint((vector - vector.min()) / step) * step)


class Hebbian:
    """The sum of the outer products of each fact's value vector and key."""

    def __init__(self, keys: Array, values: Array, codebook: Array) -> None:
        self.matrix, self._codebook = codebook[values].T @ keys, codebook

    def read(self, cues: Array) -> Array:
        return np.asarray((cues @ self.matrix.T @ self._codebook.T).argmax(axis=1))
