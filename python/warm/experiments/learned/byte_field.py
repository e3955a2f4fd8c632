"""A WARM field as an online memory of 64 bytes. Nothing in it is trained."""

import numpy as np

import warm
from warm import Field, PhaseVector
from warm.experiments.baselines.hrr import Array
from warm.experiments.learned.episodes import KEYS

_DIM, _AMPLITUDE = 32, 127
# A signed byte holds each part in eighths of a fact, so it has room for sixteen facts in phase.
_STEPS = 8


class ByteField:
    """A bit is a key's score: 1 or -1. A state is an array of signed bytes, of shape (32, 2)."""

    def __init__(self, seed: int, *, corrects: bool) -> None:
        self._keys = [warm.bundle(PhaseVector.symbol(key, _DIM, seed)) for key in range(KEYS)]
        self._vectors = [key.normalize() for key in self._keys]
        self._corrects = corrects

    def remember(self, keys: Array, bits: Array) -> Array:
        state = np.zeros((_DIM, 2), np.int8)
        for key, bit in zip(keys.tolist(), bits.tolist(), strict=True):
            state = self.write(state, key, bit)
        return state

    def write(self, state: Array, key: int, bit: int) -> Array:
        """A correcting write adds only what the key's score lacks."""
        field, sign = self._field(state), 2 * bit - 1
        lack = max(_STEPS - sign * self._score(field, key), 0) if self._corrects else _STEPS
        sums = (field + self._keys[key] * (sign * round(lack))).to_array()
        return ((sums + _AMPLITUDE // 2) // _AMPLITUDE).clip(-128, 127).astype(np.int8)

    def read(self, state: Array, key: int) -> float:
        return self._score(self._field(state), key)

    def _field(self, state: Array) -> Field:
        return Field(state.astype(np.int64) * _AMPLITUDE)

    def _score(self, field: Field, key: int) -> float:
        return float(warm.similarity(field, self._vectors[key]))
