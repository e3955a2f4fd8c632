"""The scikit-learn estimator."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from warm._wording import missing

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_scalar
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(missing("scikit-learn 1.6 or newer", "learn")) from error

from warm import _core
from warm.learn.model import Array, Model, UnfamiliarWarning
from warm.learn.scale import given_scale, measured_scale, provisional_scale
from warm.learn.solve import MIN_ALPHA, solve
from warm.stored import Path

_Method = TypeVar("_Method", bound=Callable[..., Any])
# Of more labels than this, scikit-learn warns if over half are different.
_FEW_LABELS = 20


class _SolvedError(ValueError, AttributeError):
    """Like `NotFittedError`, it also makes `hasattr` false."""


class _UnlessSolved:
    """A method that `fit` takes away. scikit-learn expects any method that it finds to work."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if getattr(model, "solved_", False):
            raise _SolvedError(
                f"a classifier that was solved by fit has no {self._method.__name__}; fit it "
                "again on all the rows, or train a new one with partial_fit alone"
            )
        return self._method.__get__(model, owner)


def _unless_solved(method: _Method) -> _Method:
    return cast(_Method, _UnlessSolved(method))


class PhaseClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that encodes rows of numbers as phases, and keeps a field for each class.

    `partial_fit` adds rows to exact sums, which can `merge` and `unlearn`. `fit` solves for fields
    that are more accurate and can do neither. Both predict in integers.

    >>> model = PhaseClassifier().fit([[0, 1], [1, 1], [8, 3], [9, 4]], ["a", "a", "b", "b"])
    >>> model.predict([[2, 1], [7, 4]]).tolist()
    ['a', 'b']

    Parameters
    ----------
    dim : int
        The dimensions of each field.
    width : float
        Rows that differ by this share of the range in every feature have a similarity of 0.61.
    scale : (low, high), optional
        The range of the features: two numbers, two arrays, or another model's `scale_`. Values
        may lie outside it. By default `fit`, or the first `partial_fit`, measures it.
    alpha : float
        The ridge penalty of `fit`. Raise it for noisy labels.
    landmarks : int
        `fit` combines at most this many rows into the fields, though it fits them to every row.
    seed : int
        Chooses the encoding.

    Attributes
    ----------
    classes_, class_count_ : array
        The labels that have rows, in order, and how many each has.
    scale_ : array of shape (2, n_features_in_)
        The lows and the highs. A feature whose two are equal is ignored.
    solved_ : bool
        Whether `fit` made the model.
    n_features_in_, feature_names_in_
        As in any estimator.
    """

    def __init__(
        self,
        dim: int = 4096,
        *,
        width: float = 0.25,
        scale: Any = None,
        alpha: float = 0.03,
        landmarks: int = 2048,
        seed: int = 0,
    ) -> None:
        self.dim = dim
        self.width = width
        self.scale = scale
        self.alpha = alpha
        self.landmarks = landmarks
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start afresh, and solve for the fields that best tell the classes apart.

        The solving is in floats, so another machine may find slightly different fields. Once
        found they are integers, and give the same scores everywhere.
        """
        check_scalar(self.alpha, "alpha", Real)
        check_scalar(self.landmarks, "landmarks", Integral, min_val=1, max_val=2**32)
        if not MIN_ALPHA <= self.alpha < np.inf:
            raise ValueError(f"alpha must be finite and at least {MIN_ALPHA}, not {self.alpha}")
        empty, rows, labels = self._start(X, y, measured_scale)
        summed = empty.with_rows(rows, labels, adds=True)
        classes = np.unique(labels, return_inverse=True)[1]
        return self._adopt(solve(summed, rows, classes, float(self.alpha), int(self.landmarks)))

    @_unless_solved
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add rows to the sums of their classes. Order and batches make no difference.

        The first call fixes the settings and the scale. New classes may come at any time, so
        `classes` is not needed: if it is given, `y` is only checked against it.
        """
        if self.__sklearn_is_fitted__():
            model, (rows, labels), adopt = self._model, self._examples(X, y), self._count
        else:
            (model, rows, labels), adopt = self._start(X, y, provisional_scale), self._adopt
        if classes is not None and (stray := {*labels.tolist()} - {*np.asarray(classes).tolist()}):
            raise ValueError(f"y has the label {min(stray)!r}, which is not among classes")
        return adopt(model.with_rows(rows, labels, adds=True))

    def unlearn(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Leave exactly the model, at this scale, that `partial_fit` never gave these rows.

        No rows are kept, so one that was never learned is not always noticed.
        """
        model = self._fitted()
        return self._count(model.with_rows(*self._examples(X, y), adds=False))

    def merge(self, other: "PhaseClassifier") -> Self:
        """Add all that `partial_fit` gave a model of the same settings and scale."""
        if not isinstance(other, PhaseClassifier):
            raise TypeError(f"cannot merge a {type(other).__name__} into a PhaseClassifier")
        return self._count(Model(self._fitted()._native.merged(other._fitted()._native)))

    def predict(self, X: ArrayLike) -> Array:
        """The best class for each row. An `UnfamiliarWarning` tells if any is only a guess."""
        best, strange = self._fitted().verdicts(self._rows(X))
        if strange:
            warnings.warn(
                f"{len(strange)} of {len(best)} rows are like nothing that was "
                "learned, so their classes are guesses; familiar(X) tells which. If they are "
                "ordinary rows, raise width or dim, or widen the scale",
                UnfamiliarWarning,
                stacklevel=2,
            )
        return self.classes_[best]

    def familiar(self, X: ArrayLike) -> Array:
        """Whether each row resembles some class. One far from all has a 0.1% chance at most."""
        best, strange = self._fitted().verdicts(self._rows(X))
        familiar = np.ones(len(best), bool)
        familiar[strange] = False
        return familiar

    def decision_function(self, X: ArrayLike) -> Array:
        """Each row's score for each class, or with two classes the second's lead.

        After `partial_fit` a score is a cosine. After `fit` it is about 1 for the right class and
        0 for the others. Neither is a probability.
        """
        scores = self._fitted().scores(self._rows(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def digest(self) -> str:
        """A hash, in hex, of the settings, the scale, the classes and their fields."""
        return self._fitted().digest()

    def save(self, path: Path, *, overwrite: bool = True) -> None:
        """Write one file that `warm.load` reads. A failure leaves an existing file as it was."""
        self._fitted().save(path, overwrite=overwrite)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fitted(self) -> Model:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        return self._model

    def _rows(self, X: ArrayLike) -> Array:
        # Validation takes far longer than a few rows do, so what it would only pass skips it.
        is_plain = self._model._native.takes(X)
        return np.asarray(X if is_plain else validate_data(self, X, reset=False))

    def _examples(self, X: Any, y: Any) -> tuple[Array, Array]:
        if self._model._native.takes(X) and _are_plain_labels(y, len(X)):
            return X, y
        return _validated(self, X, y, reset=False)

    def _start(
        self, X: ArrayLike, y: ArrayLike, measure: Callable[[Array], Array]
    ) -> tuple[Model, Array, Array]:
        """A model with no rows yet, and the checked rows and labels."""
        # Validation notes the columns on the estimator, which must not change before success.
        draft = PhaseClassifier()
        rows, labels = _validated(draft, X, y, reset=True)
        scale = measure(rows) if self.scale is None else given_scale(self.scale, rows.shape[1])
        names = getattr(draft, "feature_names_in_", [])
        native = _core.Classifier.empty(self.dim, self.seed, self.width, scale.T.tolist(), names)
        return Model(native), rows, labels

    def _adopt(self, model: Model) -> Self:
        native = model._native
        *_, ranges, solver = native.settings()
        names, self.classes_ = native.names(), _classes(model)
        self.scale_, self.n_features_in_ = np.array(ranges).T, len(ranges)
        self.solved_ = solver is not None
        if names:
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self._count(model)

    def _count(self, model: Model) -> Self:
        """Adopt a model that differs only by more rows, or only by fewer."""
        self.class_count_ = model._native.counts()
        if len(self.class_count_) != len(self.classes_):
            self.classes_ = _classes(model)
        self._model = model
        return self

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        dim, seed, width, ranges, solver = model._native.settings()
        loaded = cls(dim, width=width, scale=np.array(ranges).T, seed=seed)
        if solver is not None:
            loaded.alpha, loaded.landmarks = solver
        return loaded._adopt(model)


def _classes(model: Model) -> Array:
    labels = model._native.labels()
    # NumPy would take ints on both sides of 2**63 for floats.
    is_unsigned = any(type(label) is int and label >= 2**63 for label in labels)
    return np.array(labels, (np.uint64 if min(labels) >= 0 else object) if is_unsigned else None)


def _are_plain_labels(y: object, count: int) -> bool:
    """Whether scikit-learn would have nothing to say about these labels of `count` rows."""
    if type(y) is not np.ndarray or y.shape != (count,) or y.dtype.kind not in "biuU":
        return False
    return count <= _FEW_LABELS or 2 * len(set(y.tolist())) <= count


def _validated(
    estimator: PhaseClassifier, X: ArrayLike, y: ArrayLike, *, reset: bool
) -> tuple[Array, Array]:
    rows, labels = validate_data(estimator, X, y, reset=reset)
    check_classification_targets(labels)
    return rows, labels
