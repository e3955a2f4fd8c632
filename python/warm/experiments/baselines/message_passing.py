"""Decoders of a real store that is the sum of one column for each fact: AMP, VAMP and descent.

Beliefs and scores have the shape (facts, stores, values), so that one pass over a code's columns
serves several damaged copies of a store.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import fft

from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array

_KEPT = 0.3
_LEAST_VARIANCE = 1e-10
# A decoder has settled once no belief is this far from its next value.
_SETTLED = 2e-3
# Lower log-odds would give subnormal floats, which are many times slower.
_LEAST_LOG_ODDS = -40


class Code(Protocol):
    values: int
    edges: Array
    """The first row of each block, and then the number of rows."""
    variances: Array
    """Of an entry of each fact's columns in each block."""

    def score(self, stores: Array) -> Array:
        """The product of every column with each store."""

    def mix(self, beliefs: Array) -> Array:
        """The stores that are the sums of the columns, weighted by the beliefs."""


class GaussianCode:
    """Independent Gaussian columns. Each group of facts touches `width` blocks in a row.

    The columns are cut from `normals`, which several codes may share since drawing them is slow.
    `heights` are the blocks' shares of the rows, and `amplitudes` has one for each fact.
    """

    def __init__(
        self, normals: Array, dim: int, values: int, amplitudes: Array, heights: Array, width: int
    ) -> None:
        facts, groups = len(amplitudes), len(heights) - width + 1
        self.values = values
        self.edges = np.rint(np.cumsum([0, *heights]) * dim / heights.sum()).astype(int)
        self.variances = np.zeros((facts, len(heights)), np.float32)
        self._scales = np.empty((facts, 1, 1), np.float32)
        self._groups: list[tuple[slice, slice, Array]] = []
        used = 0
        for group in range(groups):
            members = slice(group * facts // groups, (group + 1) * facts // groups)
            rows = slice(self.edges[group], self.edges[group + width])
            height = rows.stop - rows.start
            size = (members.stop - members.start) * values * height
            columns = normals[used : used + size].reshape(-1, values, height)
            used += size
            self._groups.append((members, rows, columns))
            self._scales[members, 0, 0] = amplitudes[members] / np.sqrt(height)
            self.variances[members, group : group + width] = self._scales[members, 0] ** 2
        self.nbytes = used * normals.itemsize

    # One small product for each fact is about twice as fast as one tall and thin product.
    def score(self, stores: Array) -> Array:
        scores = [stores[:, rows] @ each.transpose(0, 2, 1) for _, rows, each in self._groups]
        return np.asarray(np.concatenate(scores) * self._scales)

    def mix(self, beliefs: Array) -> Array:
        weights = beliefs * self._scales
        stores = np.zeros((beliefs.shape[1], self.edges[-1]), np.float32)
        for members, rows, columns in self._groups:
            stores[:, rows] += (weights[members] @ columns).sum(axis=0)
        return stores


class HrrCode:
    """Each column is a unitary key bound to a unit value vector."""

    def __init__(self, keys: Array, codebook: Array) -> None:
        self._keys, self._codebook = keys.astype(np.float32), codebook.astype(np.float32)
        self._spectra = fft.rfft(self._keys)[:, None]
        self.values, self.dim = codebook.shape
        self.edges = np.array([0, self.dim])
        self.variances = np.full((len(keys), 1), 1 / self.dim, np.float32)

    def score(self, stores: Array) -> Array:
        unbound = fft.irfft(fft.rfft(stores) * self._spectra.conj(), self.dim)
        return np.tensordot(unbound, self._codebook, (2, 1))

    def mix(self, beliefs: Array) -> Array:
        spectra = fft.rfft(np.tensordot(beliefs, self._codebook, 1)) * self._spectra
        return np.asarray(fft.irfft(spectra.sum(axis=0), self.dim))

    def columns(self) -> Array:
        """Of the shape (facts, values, dim)."""
        return hrr.bind(self._keys[:, None], self._codebook)

    def gram(self) -> Array:
        """The products of the rows. Between two frequencies it is the keys' times the values'."""
        keys, values = fft.fft(self._keys), fft.fft(self._codebook)
        spectral = (keys.T @ keys.conj()) * (values.T @ values.conj())
        return np.asarray(fft.fft(fft.ifft(spectral, axis=0), axis=1).real / self.dim)


def encode(code: Code, values: Array) -> Array:
    """The store of one value for each fact."""
    return np.asarray(code.mix(np.eye(code.values, dtype=np.float32)[values, None])[0])


def amp(
    code: Code,
    stores: Array,
    rounds: int,
    *,
    erased: Array | None = None,
    temperature: Callable[[int], float] = lambda _: 1,
) -> Array:
    """The beliefs of damped approximate message passing. `erased` marks each store's lost rows."""
    starts, heights = code.edges[:-1], np.diff(code.edges)
    intact = np.ones(stores.shape, np.float32) if erased is None else (~erased).astype(np.float32)
    counts = np.add.reduceat(intact, starts, axis=1)
    residuals = stores.astype(np.float32) * intact
    targets = residuals.copy()
    means = np.zeros((len(code.variances), len(stores), code.values), np.float32)
    answers, live = means.copy(), np.arange(len(stores))
    for step in range(rounds):
        energies = np.add.reduceat(residuals**2, starts, axis=1)
        noise = np.maximum(energies / np.maximum(counts[live], 1), _LEAST_VARIANCE)
        precisions = code.variances @ (counts[live] / noise).T
        whitened = residuals / np.repeat(noise, heights, axis=1)
        log_odds = precisions[..., None] * means + code.score(whitened)
        answers[:, live] = beliefs = _softmax(log_odds / temperature(step))
        onsager = np.repeat(_doubt(beliefs).T @ code.variances, heights, axis=1) * whitened
        unexplained = (targets[live] - code.mix(beliefs) + onsager) * intact[live]
        moving = (np.abs(beliefs - means).max(axis=(0, 2)) > _SETTLED) | (temperature(step) != 1)
        if not moving.any():
            break
        means, residuals = _damped(means, beliefs)[:, moving], _damped(residuals, unexplained)
        residuals, live = residuals[moving], live[moving]
    return answers


def vamp(code: HrrCode, store: Array, rounds: int) -> Array:
    """The beliefs of vector AMP, for a noiseless store. It allows for correlated rows."""
    inverse, facts = np.linalg.inv(code.gram()), len(code.variances)
    columns_a_row = facts * code.values / code.dim
    beliefs = prior = np.full((facts, 1, code.values), 1 / code.values, np.float32)
    for _ in range(rounds):
        residual = store - code.mix(prior)
        whitened = residual @ inverse
        error = float(np.vdot(residual, whitened)) / code.dim
        noise = max(error * (columns_a_row - 1), _LEAST_VARIANCE)
        evidence = prior + columns_a_row * code.score(whitened)
        before, beliefs = beliefs, _softmax(evidence / noise)
        if np.abs(beliefs - before).max() <= _SETTLED * (1 - _KEPT):
            break
        # Each half passes on only what it did not get from the other.
        slope = min(float(_doubt(beliefs).mean()) / code.values / noise, 0.99)
        prior = _damped(prior, (beliefs - slope * evidence) / (1 - slope))
    return beliefs


def descend(columns: Array, store: Array, starts: Array, sweeps: int) -> tuple[Array, Array]:
    """Give one fact at a time the value that leaves the least, until none changes.

    `starts` has a row of values for each attempt. Gives the best one's values and residual norm.
    """
    guesses = starts.T.copy()
    residuals = store - columns[np.arange(len(columns)), starts].sum(axis=1)
    for _ in range(sweeps):
        before = guesses.copy()
        for choices, guess in zip(columns, guesses, strict=True):
            residuals += choices[guess]
            # The columns are all of one length, so the best match is also the nearest.
            guess[:] = (residuals @ choices.T).argmax(axis=1)
            residuals -= choices[guess]
        if np.array_equal(before, guesses):
            break
    norms = np.linalg.norm(residuals, axis=1)
    return guesses[:, norms.argmin()], norms.min()


def _softmax(log_odds: Array) -> Array:
    odds = np.exp(np.maximum(log_odds - log_odds.max(axis=-1, keepdims=True), _LEAST_LOG_ODDS))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _doubt(beliefs: Array) -> Array:
    """The total variance of each fact's beliefs."""
    return np.asarray((beliefs * (1 - beliefs)).sum(axis=-1))


def _damped(old: Array, new: Array) -> Array:
    return _KEPT * old + (1 - _KEPT) * new
