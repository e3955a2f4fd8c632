"""Trials that classify scikit-learn's 8×8 digits, all at once or one class at a time."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.statistics import percent

CLASSES = 10
_DIM, _TRAINING, _LEVELS, _COMPONENTS = 1024, 1257, 17, 32
_HIDDEN, _EPOCHS, _RATE, _BATCH = 64, 10, 0.05, 32

_Encoder: TypeAlias = Callable[[Array], Array]


class _Images(NamedTuple):
    pixels: Array
    labels: Array

    def where(self, chosen: Array) -> "_Images":
        return _Images(self.pixels[chosen], self.labels[chosen])


class _Model(NamedTuple):
    predict: Callable[[Array], Array]
    nbytes: int


@cache
def _digits() -> _Images:
    from sklearn.datasets import load_digits  # an extra, which listing experiments does not need

    pixels, labels = load_digits(return_X_y=True)
    return _Images(pixels.astype(np.int64), labels)


def _split(seed: int) -> tuple[_Images, _Images]:
    order = np.random.default_rng([seed, 0]).permutation(len(_digits().labels))
    return _digits().where(order[:_TRAINING]), _digits().where(order[_TRAINING:])


def _encoder(kind: str, training: Array, dim: int, seed: int) -> _Encoder:
    """From pixels to unit vectors."""
    rng, width = np.random.default_rng([seed, 1, dim]), training.shape[1]
    if kind in ("structured", "graded"):
        positions, levels = hrr.random(rng, width, 1, dim), hrr.random(rng, _LEVELS, dim)
        if kind == "graded":
            # The brighter a level, the more of its components are those of the brightest.
            is_bright = np.arange(dim) < np.linspace(0, dim, _LEVELS)[:, None]
            levels = np.where(is_bright, levels[-1], levels[0])
        pairs = hrr.unit(hrr.bind(positions, levels))
        table, one_hot = pairs.reshape(-1, dim).astype(np.float32), np.eye(_LEVELS, dtype="f4")
        return lambda pixels: hrr.unit(one_hot[pixels].reshape(len(pixels), -1) @ table)
    centre, axes = np.zeros(width), np.eye(width)
    if kind == "pca":
        centre = training.mean(axis=0)
        axes = np.linalg.svd(training - centre, full_matrices=False)[2][:_COMPONENTS]
    projection = axes.T @ hrr.random(rng, len(axes), dim)
    return lambda pixels: hrr.unit((pixels - centre) @ projection).astype(np.float32)


def _nearest(prototypes: Array) -> _Model:
    directions = hrr.unit(prototypes)
    return _Model(lambda codes: (codes @ directions.T).argmax(axis=1), directions.nbytes)


def _class_sums(codes: Array, labels: Array) -> Array:
    return np.array([codes[labels == label].sum(axis=0) for label in np.unique(labels)])


def _bundle(codes: Array, labels: Array) -> _Model:
    return _nearest(_class_sums(codes, labels))


def _cancel(codes: Array, labels: Array, seed: int, *, centred: bool = False) -> _Model:
    names = hrr.random(np.random.default_rng([seed, 2]), CLASSES, codes.shape[1]).astype("f4")
    centre = codes.mean(axis=0) * centred
    # Unbinding is linear, so a class's examples can be summed first.
    memory = hrr.unbind(names, _class_sums(codes - centre, labels)).sum(axis=0)
    cleanup = _nearest(names).predict
    return _Model(
        lambda codes: cleanup(hrr.bind(memory, codes - centre)),
        memory.nbytes + centre.nbytes * centred,
    )


def _logistic(codes: Array, labels: Array) -> _Model:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(max_iter=1000).fit(codes, labels)
    return _Model(fitted.predict, fitted.coef_.nbytes + fitted.intercept_.nbytes)


def _phase_classifier(seed: int) -> Any:
    from warm.learn import PhaseClassifier

    return PhaseClassifier(_DIM, scale=(0, _LEVELS - 1), seed=seed)


def _shipped(classifier: Any) -> _Model:
    # The estimator has no public size.
    return _Model(classifier.predict, classifier._fitted().nbytes)


def _observe(
    arm: str, place: str, model: _Model, inputs: Array, labels: Array, encoding: float = 0
) -> Observation:
    """`encoding` is the seconds that each of the `inputs` has already cost."""
    guesses, seconds = timed(partial(model.predict, inputs), len(labels))
    metrics = {
        "accuracy_pct": percent(guesses == labels),
        "first_class_retention_pct": percent(guesses[labels == 0] == 0),
    }
    chance = 100 / len(np.unique(labels))
    return Observation(arm, place, metrics, encoding + seconds, model.nbytes, chance)


def _encoded(
    kind: str, dim: int, train: _Images, test: _Images, seed: int
) -> tuple[Array, Array, float]:
    """The codes of both sets, and the seconds that one takes."""
    encode = _encoder(kind, train.pixels, dim, seed)
    return encode(train.pixels), *timed(partial(encode, test.pixels), len(test.labels))


def _contest(seed: int, kinds: tuple[str, ...]) -> Iterator[Observation]:
    train, test = _split(seed)
    learners: dict[int, dict[str, Callable[[Array, Array], _Model]]] = {
        _DIM: {
            "bundle": _bundle,
            "cancel": partial(_cancel, seed=seed),
            "logistic": _logistic,
            "cancel-centred": partial(_cancel, seed=seed, centred=True),
        },
        _DIM // CLASSES: {"bundle-equal-size": _bundle},
    }
    for kind in kinds:
        for dim, arms in learners.items():
            codes, queries, encoding = _encoded(kind, dim, train, test, seed)
            for arm, learn in arms.items():
                model = learn(codes, train.labels)
                yield _observe(arm, setting(input=kind), model, queries, test.labels, encoding)
    for arm, classifier in {
        "warm-summed": _phase_classifier(seed).partial_fit(*train),
        "warm-solved": _phase_classifier(seed).fit(*train),
    }.items():
        yield _observe(arm, setting(input="raw"), _shipped(classifier), *test)


def cancel_versus_bundle(seed: int, quick: bool) -> Iterator[Observation]:
    for seen in _contest(seed, ("raw", "pca", "structured", "graded")[: 3 if quick else None]):
        yield seen._replace(metrics={"accuracy_pct": seen.metrics["accuracy_pct"]})


class _Network:
    """One hidden layer, which plain gradient descent trains further on each lesson."""

    def __init__(self, seed: int) -> None:
        from sklearn.neural_network import MLPClassifier

        self._layers = MLPClassifier(
            (_HIDDEN,),
            solver="sgd",
            momentum=0,
            learning_rate_init=_RATE,
            batch_size=_BATCH,
            # A plain number would give every epoch the same order.
            random_state=np.random.RandomState(seed),
        )

    def learn(self, lesson: _Images, kept_bytes: int = 0) -> _Model:
        layers, white = self._layers, _LEVELS - 1
        for _ in range(_EPOCHS):
            layers.partial_fit(lesson.pixels / white, lesson.labels, classes=range(CLASSES))
        nbytes = sum(part.nbytes for part in layers.coefs_ + layers.intercepts_)
        return _Model(lambda pixels: layers.predict(pixels / white), nbytes + kept_bytes)


def continual_classes(seed: int, quick: bool) -> Iterator[Observation]:
    train, test = _split(seed)
    codes, queries, encoding = _encoded("structured", _DIM, train, test, seed)
    sums, summed = [], _phase_classifier(seed)
    forgetful, replayed = _Network(seed), _Network(seed)
    for newest in range(3 if quick else CLASSES):
        is_new, is_known = train.labels == newest, train.labels <= newest
        is_asked, place = test.labels <= newest, setting(classes=newest + 1)
        exam, known = test.where(is_asked), train.where(is_known)
        sums.append(codes[is_new].sum(axis=0))
        for arm, model in {
            "bundle": _nearest(np.array(sums)),
            "bundle-batch": _bundle(codes[is_known], known.labels),
        }.items():
            yield _observe(arm, place, model, queries[is_asked], exam.labels, encoding)
        for arm, model in {
            "gradient-network": forgetful.learn(train.where(is_new)),
            # A byte holds each pixel and each label that is kept for replay.
            "network-replay": replayed.learn(known, known.pixels.size + known.labels.size),
            "warm-summed": _shipped(summed.partial_fit(*train.where(is_new))),
        }.items():
            yield _observe(arm, place, model, *exam)
