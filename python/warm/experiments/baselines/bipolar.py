"""Gayler's multiply-add-permute model: vectors of ±1, bound by their elementwise product."""

import numpy as np

from warm.experiments.baselines.hrr import Array


def random(rng: np.random.Generator, *shape: int) -> Array:
    return (2 * rng.integers(2, size=shape, dtype=np.int8) - 1).astype(np.float32)


def bind(a: Array, b: Array) -> Array:
    return np.asarray(a * b)


# Each vector is its own inverse.
unbind = bind
