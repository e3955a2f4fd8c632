"""Ridge regression from the phasors of rows to their classes.

This is the one step in floats: BLAS and LAPACK round differently from machine to machine.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from scipy import linalg
from threadpoolctl import ThreadpoolController

from warm import _core
from warm.learn.model import Array, Model

# Below this the rounding of the similarities outweighs the penalty.
MIN_ALPHA = 1e-5
# Landmarks that become floats at once: few enough to stay in the cache.
_PLANES = 32
# Landmarks may repeat or outnumber the dimensions. This share of the mean diagonal keeps their
# equations solvable.
_JITTER = 1e-9
# Finding the libraries takes milliseconds.
_thread_pools = cache(ThreadpoolController)


def solve(summed: Model, rows: Array, classes: Array, alpha: float, landmarks: int) -> Model:
    """`summed` with weights. It has learned `rows`, and `classes` has the index of each one's."""
    # One thread rounds alike on any number of cores. On a busy machine it is also ten times
    # quicker, since the threads of BLAS wait for each other by spinning.
    with _thread_pools().limit(limits=1, user_api="blas"):
        weights = _weights(*_shares(summed, rows, classes, alpha, landmarks))
    return Model(summed._native.solved(alpha, landmarks, weights))


def _shares(
    summed: Model, rows: Array, classes: Array, alpha: float, landmarks: int
) -> tuple[_core.Landmarks, Array]:
    """The landmarks, and the share of each in each class's weights."""
    native, indices = summed._native, np.arange(classes.max() + 1)
    if len(rows) <= landmarks:
        basis = native.landmarks(rows)
        shares = _through_all(basis, classes[:, None] == indices, alpha)
    else:
        # A field has only twice `dim` numbers, so more landmarks than that add nothing.
        basis = native.landmarks(rows[_choose(classes, min(landmarks, 2 * native.dim))])
        parts = summed.slices(rows, extra=landmarks)
        batches = ((rows[part], classes[part, None] == indices) for part in parts)
        shares = _through_some(basis, batches, alpha)
    return basis, shares


def _choose(classes: Array, count: int) -> Array:
    """Rows at random, with the classes taking turns so that a rare one is not left out."""
    # Unlike NumPy's newer generators, this one promises never to change.
    order = np.random.RandomState(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    turns = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(turns, kind="stable")[:count]]


def _through_all(basis: _core.Landmarks, targets: Array, alpha: float) -> Array:
    """The shares where every row is a landmark."""
    similarities = basis.lower_triangle()
    # Single precision is twice as quick, and enough while the penalty is well above its rounding.
    if alpha < 10 * len(targets) * np.finfo(np.float32).eps:
        similarities = similarities.astype(np.float64)
    return _solve(similarities, alpha, targets)


def _through_some(
    basis: _core.Landmarks, batches: Iterable[tuple[Array, Array]], alpha: float
) -> Array:
    """The same from one pass over batches of rows and targets, by Nystrom's method."""
    normal = alpha * basis.lower_triangle().astype(np.float64)
    moments: Any = 0
    for rows, targets in batches:
        similarities = basis.similarities(rows).astype(np.float64).T
        normal = linalg.blas.dsyrk(1.0, similarities, 1.0, normal.T, overwrite_c=True).T
        moments += similarities @ targets
    return _solve(normal, _JITTER * normal.diagonal().mean(), moments)


def _solve(lower: Array, penalty: float, right: Array) -> Array:
    """Solve a symmetric system with `penalty` on its diagonal, using up its `lower` triangle."""
    lower.flat[:: len(lower) + 1] += penalty
    try:
        factor = linalg.cho_factor(lower.T, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise ValueError("the rows are too alike to be solved at this alpha; raise it") from None
    return np.asarray(linalg.cho_solve(factor, right.astype(lower.dtype), check_finite=False))


def _weights(basis: _core.Landmarks, shares: Array) -> Array:
    """The sum of the landmarks by their shares: integers of shape (classes, dim, 2)."""
    planes: Any = 0
    for start in range(0, len(shares), _PLANES):
        planes += shares[start:][:_PLANES].T @ basis.planes(start, _PLANES).astype(shares.dtype)
    weights = np.rint(planes * (_core.Classifier.UNIT_WEIGHT / basis.AMPLITUDE)).astype(np.int64)
    return np.stack(np.hsplit(weights, 2), axis=-1)
