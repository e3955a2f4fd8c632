"""What a classifier has learned, as a file holds it. This much needs no scikit-learn."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from warm import _core
from warm.stored import Stored

Array: TypeAlias = NDArray[Any]

# A slice of rows has about this many features and phases, which bounds the memory of a call and
# its wait for Ctrl-C.
_SLICE = 1 << 22


class UnfamiliarWarning(UserWarning):
    """A classifier had to guess, because a row is like nothing that it learned."""


class Model(Stored, kind=9):
    """The fields of a `PhaseClassifier`. It never changes: learning gives a new one."""

    _native: _core.Classifier

    def __init__(self, native: _core.Classifier) -> None:
        self._native = native

    def with_rows(self, rows: Array, labels: Array, *, adds: bool) -> "Model":
        native = self._native
        if self._is_one_slice(rows):
            return Model(native.with_rows(rows, labels, adds))
        for part in self.slices(rows):
            native = native.with_rows(rows[part], labels[part], adds)
        return Model(native)

    def scores(self, rows: Array) -> Array:
        if self._is_one_slice(rows):
            return self._native.scores(rows)
        return np.concatenate([self._native.scores(rows[part]) for part in self.slices(rows)])

    def verdicts(self, rows: Array) -> tuple[Array, list[int]]:
        """The index of each row's best class, and the indices of the rows that are not familiar."""
        if self._is_one_slice(rows):
            return self._native.verdicts(rows)
        best, strange = np.empty(len(rows), np.int64), []
        for part in self.slices(rows):
            best[part], more = self._native.verdicts(rows[part])
            strange += [part.start + row for row in more]
        return best, strange

    def slices(self, rows: Array, extra: int = 0) -> Iterator[slice]:
        """Cut up `rows`, for work that takes `extra` more numbers a row."""
        step = max(1, _SLICE // (rows.shape[1] + self._native.dim + extra))
        return (slice(start, start + step) for start in range(0, len(rows), step))

    def _is_one_slice(self, rows: Array) -> bool:
        """Cutting up a few rows would take longer than all else."""
        return rows.size + len(rows) * self._native.dim <= _SLICE

    def _loaded(self) -> Any:
        from warm.learn.classifier import PhaseClassifier  # which imports this module

        return PhaseClassifier._from_model(self)

    @classmethod
    def _loaded_name(cls) -> str:
        return "PhaseClassifier"
