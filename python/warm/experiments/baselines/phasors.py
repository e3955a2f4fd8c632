"""Phasors as complex floats, and the published ways to read a sum of key-value bindings."""

import numpy as np
from scipy import sparse, special

from warm.experiments.baselines.hrr import Array


def from_angles(angles: Array) -> Array:
    angles = angles.astype(np.float32)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).view(np.complex64)[..., 0]


def snap(numbers: Array, levels: int | None) -> Array:
    """Unit length, at the nearest of so many phases (a power of two), or unrounded for None."""
    if levels is None:
        return np.asarray(numbers * (1 / np.maximum(np.abs(numbers), np.float32(1e-30))))
    angles = np.arctan2(numbers.imag.copy(), numbers.real.copy())
    steps = np.rint(angles * np.float32(levels / (2 * np.pi))).astype(np.intp) & (levels - 1)
    return np.asarray(from_angles(np.arange(levels) * (2 * np.pi / levels)).take(steps))


def scores(vectors: Array, book: Array) -> Array:
    """The real part of each vector's inner product with each entry."""
    return np.asarray(vectors.view(np.float32) @ book.view(np.float32).T)


def blend(weights: Array, book: Array) -> Array:
    """The sum of the entries, under each row of real weights."""
    return np.asarray(weights @ book.view(np.float32)).view(np.complex64)


def _soften(scored: Array, sharpness: float, dim: int) -> Array:
    weights = special.softmax(scored * np.float32(sharpness / np.sqrt(dim)), axis=-1)
    # Subnormal numbers would slow the next product a hundredfold.
    return np.where(weights < 1e-20, np.float32(0), weights)


def hopfield(vectors: Array, book: Array, sharpness: float, rounds: int) -> Array:
    """The scores, after each vector has been replaced so often by a soft choice of entries."""
    for _ in range(rounds):
        vectors = blend(_soften(scores(vectors, book), sharpness, book.shape[1]), book)
    return scores(vectors, book)


def soft_cancel(
    field: Array, keys: Array, book: Array, amplitudes: Array, sharpness: float, rounds: int
) -> Array:
    """Each key's weights on the entries, when read against what the other keys leave over."""
    weights, inverses = np.zeros((len(keys), len(book)), np.float32), keys.conj()
    overlaps, amplitudes = scores(book, book), amplitudes[:, None]
    for _ in range(rounds):
        held = amplitudes * weights
        left_over = field - (keys * blend(held, book)).sum(axis=0)
        # The second term gives each fact its own share back.
        scored = scores(left_over * inverses, book) + held @ overlaps
        weights = _soften(amplitudes * scored, sharpness, book.shape[1])
    return weights


def bilinear(vectors: Array, book: Array, pairs: Array) -> Array:
    """Re Σ z[a]·conj(z[b]) over the rows (a, b) of `pairs`, where z is vector·conj(entry)."""
    dim = book.shape[1]
    counts = sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), (dim, dim))
    # This is a quadratic form in the real parts, plus the same in the imaginary ones.
    form = counts.toarray() if len(pairs) > dim * dim / 32 else counts
    columns = book.conj().T.copy()
    parts = ((vector[:, None] * columns).view(np.float32) for vector in vectors)
    sums = np.array([np.einsum("dc,dc->c", part, form @ part) for part in parts])
    return np.asarray(sums[:, ::2] + sums[:, 1::2])
