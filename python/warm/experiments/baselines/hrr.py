"""Plate's holographic reduced representations: real vectors, bound by circular convolution."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def random(rng: np.random.Generator, *shape: int) -> Array:
    """Gaussian vectors of unit length, along the last axis."""
    return unit(rng.standard_normal(shape))


def unitary(rng: np.random.Generator, *shape: int) -> Array:
    """Vectors with a flat spectrum, which unbind exactly."""
    spectrum = np.fft.rfft(rng.standard_normal(shape))
    return np.fft.irfft(spectrum / np.abs(spectrum), shape[-1])


def bind(a: Array, b: Array) -> Array:
    return np.fft.irfft(np.fft.rfft(a) * np.fft.rfft(b), a.shape[-1])


def unbind(bound: Array, key: Array) -> Array:
    """Circular correlation."""
    return np.fft.irfft(np.fft.rfft(bound) * np.fft.rfft(key).conj(), key.shape[-1])
