"""The classifier as an estimator: its accuracy, its exact sums, its scale and its refusals."""

import copy
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)
from threadpoolctl import threadpool_info, threadpool_limits

import warm
from reference.classifier import Summed
from warm.learn import PhaseClassifier, UnfamiliarWarning

DIGITS = load_digits(return_X_y=True)
X, X_TEST, Y, Y_TEST = train_test_split(*DIGITS, test_size=0.2, random_state=0, stratify=DIGITS[1])


def summed(rows=X, labels=Y, **settings):
    return PhaseClassifier(**{"dim": 512, "scale": (0, 16)} | settings).partial_fit(rows, labels)


def test_it_passes_the_checks_of_scikit_learn():
    results = check_estimator(PhaseClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50
    check_dataframe_column_names_consistency("PhaseClassifier", PhaseClassifier())


@pytest.mark.parametrize("steps", [[], [StandardScaler()]], ids=["raw", "scaled"])
def test_digits_are_read_as_well_as_promised(steps):
    models = (make_pipeline(*steps, PhaseClassifier(seed=seed)) for seed in range(5))
    assert np.mean([model.fit(X, Y).score(X_TEST, Y_TEST) for model in models]) >= 0.985


def test_frames_of_mixed_units_and_named_classes_cross_validate():
    wine = load_wine(as_frame=True)
    labels = wine.target.map({0: "barolo", 1: "grignolino", 2: "barbera"})
    assert cross_val_score(PhaseClassifier(), wine.data, labels).mean() > 0.95
    model = PhaseClassifier().fit(wine.data, labels)
    assert model.classes_.tolist() == ["barbera", "barolo", "grignolino"]
    assert model.class_count_.tolist() == [48, 59, 71]
    assert not hasattr(model.fit(wine.data.to_numpy(), labels), "feature_names_in_")


def test_a_few_landmarks_fit_every_row_and_miss_no_class():
    labels = np.where(np.arange(len(Y)) < 2, 10, Y)
    rows = np.where(labels[:, None] == 10, 16 - X, X)
    model = PhaseClassifier(landmarks=300).fit(rows, labels)
    assert model.score(X_TEST, Y_TEST) > 0.975
    assert model.predict(rows[:2]).tolist() == [10, 10]
    own = model.decision_function(rows)[np.arange(len(rows)), labels]
    assert 0.7 < own.mean() < 1


def test_many_rows_take_little_more_memory_than_few():
    def peak(count):
        rows, labels = make_blobs(count, centers=[[0, 0], [9, 9]], random_state=0)
        tracemalloc.start()
        model = PhaseClassifier(landmarks=128).fit(rows, labels)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert model.score(rows[:500], labels[:500]) == 1
        return used

    assert peak(22_000) - peak(2_000) < 20_000 * 100


@pytest.mark.parametrize(("features", "dim"), [(1, 1), (3, 700), (257, 130)])
def test_every_kernel_agrees_with_the_specification(rng, features, dim):
    rows, labels = rng.normal(size=(12, features)), ["a", "b", "c"] * 4
    rows[:3, 0] = 1e4, -1e9, 1e200
    ranges = [(-2.0, 3.0 + j) if j != 1 else (5.0, 5.0) for j in range(features)]
    cues = np.vstack([rows[:5], rows[:5] + 0.3, rows[:2] - 400])
    truth = Summed(rows.tolist(), labels, ranges, dim, 7, 0.3)
    scores = [truth.scores(cue) for cue in cues.tolist()]
    familiar = [truth.is_familiar(cue) for cue in cues.tolist()]
    for kernels in warm.available_kernels():
        warm.set_kernels(kernels)
        model = summed(rows, labels, dim=dim, seed=7, width=0.3, scale=np.transpose(ranges))
        assert model.digest() == truth.digest()
        assert model.decision_function(cues).tolist() == scores
        assert model.familiar(cues).tolist() == familiar


@pytest.mark.parametrize("features", [1, 2, 300])
def test_similarity_is_a_gaussian_of_the_stated_width(features):
    rows = np.outer([0, 50, 99], np.ones(features))
    model = summed(rows, [0, 1, 2], dim=16384, scale=(0, 1), width=0.2)
    gaps = np.array([0, 0.1, 0.2, 0.4, 1, 7, 30])
    found = model.decision_function(np.outer(gaps, np.ones(features)))[:, 0]
    assert found == pytest.approx(np.exp(-((gaps / 0.2) ** 2) / 2), abs=0.03)


@pytest.mark.parametrize("landmarks", [100, 400])
def test_kernels_threads_and_batches_change_no_solved_field_or_score(landmarks):
    model = PhaseClassifier(1000, landmarks=landmarks).fit(X[:300], Y[:300])
    scores = np.vstack([model.decision_function(part) for part in np.array_split(X_TEST, 50)])
    for threads, kernels in enumerate(reversed(warm.available_kernels()), 1):
        warm.set_threads(threads)
        warm.set_kernels(kernels)
        assert clone(model).fit(X[:300], Y[:300]).digest() == model.digest()
        assert np.array_equal(model.decision_function(np.asfortranarray(X_TEST, "u1")), scores)
        assert np.array_equal(model.predict(X_TEST), scores.argmax(axis=1))


def test_the_threads_of_blas_change_no_field_and_are_left_as_they_were():
    digests = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            digests.add(PhaseClassifier(512).fit(X[:400], Y[:400]).digest())
            assert threadpool_info() == before
    assert len(digests) == 1


def test_order_batches_and_merging_leave_the_same_sums(rng):
    whole, streamed = summed(dim=4096), PhaseClassifier(scale=(0, 16))
    for part in np.split(rng.permutation(len(X)), [1, 2, 40]):
        streamed.partial_fit(X[part], Y[part])
    low, high = (summed(X[part], Y[part], dim=4096, scale=whole.scale_) for part in (Y < 4, Y >= 4))
    before = high.digest()
    assert whole.digest() == streamed.digest() == low.merge(high).digest()
    assert high.digest() == before
    assert low.merge(low).class_count_.tolist() == (2 * np.bincount(Y)).tolist()


def test_unlearning_leaves_the_model_that_never_saw_the_rows():
    gone = (Y == 3) | (np.arange(len(Y)) % 5 == 0)
    model = summed().unlearn(X[gone], Y[gone])
    assert model.digest() == summed(X[~gone], Y[~gone]).digest()
    assert 3 not in model.classes_
    with pytest.raises(ValueError, match="every row was unlearned"):
        model.unlearn(X[~gone], Y[~gone]).predict(X)
    assert model.partial_fit(X, Y).digest() == summed().digest()


@pytest.mark.parametrize("first", [0, 1, 7])
def test_classes_may_come_one_by_one_with_no_scale_given(first):
    model = PhaseClassifier()
    for digit in np.roll(range(10), -first):
        model.partial_fit(X[digit == Y], Y[digit == Y])
    assert model.digest() == summed(dim=4096, scale=model.scale_).digest()
    assert (model.decision_function(X_TEST).argmax(axis=1) == Y_TEST).mean() > 0.88


def test_one_row_cannot_choose_a_scale():
    model = PhaseClassifier()
    with pytest.raises(ValueError, match=r"1 sample.*scale=\(low, high\)"):
        model.partial_fit(X[:1], Y[:1])
    assert vars(model) == vars(PhaseClassifier())
    assert summed(X[:1], Y[:1]).predict(X[:1]) == Y[:1]


def test_a_constant_feature_is_ignored_by_fit_and_kept_by_partial_fit():
    rows, labels = [[0, 7], [1, 7], [3, 7], [4, 7]], [0, 0, 1, 1]
    assert PhaseClassifier().fit(rows, labels).predict([[0, -1e9], [4, 1e9]]).tolist() == [0, 1]
    model = PhaseClassifier().partial_fit(rows, labels).partial_fit([[0, 10]], [2])
    assert model.scale_.tolist() == [[0, 7], [4, 11]]
    assert model.predict([[0, 7], [0, 10]]).tolist() == [0, 2]
    assert PhaseClassifier().fit([[0.1 + 0.2], [0.3], [0.3]], [0, 1, 1]).predict(
        [[5]]
    ).tolist() == [1]


def test_outliers_and_large_offsets_do_not_squash_a_feature():
    rows, labels = make_blobs(300, centers=[[0], [10]], random_state=0)
    rows += 1e12
    rows[:2, 0] = -1e30, 1e13
    model = PhaseClassifier().fit(rows, labels)
    assert model.scale_.ravel().tolist() == [rows[2:].min(), rows[2:].max()]
    assert model.score(rows[2:], labels[2:]) == 1


def test_far_rows_are_learned_where_they_are_and_never_pass_for_near_ones():
    centres = [0, 1e3, -1e6, 1e12]
    model = summed(np.c_[centres], range(4), dim=4096, scale=(0, 1))
    assert model.predict(np.c_[centres] + 0.1).tolist() == [0, 1, 2, 3]
    strangers = np.c_[np.r_[np.arange(2, 998, 0.2), 2.0 ** np.arange(11, 900)]]
    assert model.familiar(strangers).mean() <= 0.001


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_guess_comes_with_a_warning(method):
    model = getattr(PhaseClassifier(), method)(X[:200], Y[:200])
    rows = np.vstack([X_TEST[:3], X_TEST[:2] * 255])
    assert model.familiar(rows).tolist() == [True, True, True, False, False]
    with pytest.warns(UnfamiliarWarning, match="2 of 5 rows"):
        model.predict(rows)


HUGE = np.vstack([np.tile(X, (6, 1)), np.full(64, 1e308)])
FAILURES = {
    "NaN": lambda model: model.partial_fit(X[:2] * np.nan, Y[:2]),
    "63 features": lambda model: model.partial_fit(X[:, 1:], Y),
    "1e308, which has no place": lambda model: model.partial_fit(HUGE, np.resize(Y, len(HUGE))),
    "'a' is not of the same type": lambda model: model.partial_fit(X[:1], ["a"]),
    "label 9, which is not among": lambda model: model.partial_fit(X, Y, classes=range(9)),
    "class 77, which has 0": lambda model: model.unlearn(X[:2], [Y[0], 77]),
    "never learned": lambda model: model.unlearn(X[Y == 2] + 1, Y[Y == 2]),
    r"seed \(0 and 1\)": lambda model: model.merge(summed(seed=1)),
    r"dim \(512 and 64\)": lambda model: model.merge(summed(dim=64)),
    r"width \(0.25 and 0.5\)": lambda model: model.merge(summed(width=0.5)),
    "scale of feature 0": lambda model: model.merge(summed(scale=(0, 15))),
    "names of their": lambda model: model.merge(summed(pd.DataFrame(X).add_prefix("p"))),
    "solved by fit": lambda model: model.merge(clone(model).fit(X[:30], Y[:30])),
    "continuous": lambda model: model.fit(X[:, :3], Y + 0.5),
    "dim must be": lambda model: model.set_params(dim=0).fit(X[:, :3], Y),
    "width must be": lambda model: model.set_params(width=np.nan).fit(X, Y),
    "alpha must be": lambda model: model.set_params(alpha=0).fit(X, Y),
    "landmarks == 0": lambda model: model.set_params(landmarks=0).fit(X, Y),
    "64 of them": lambda model: model.set_params(scale=([0, 0], 1)).fit(X, Y),
    "from 1.0 to 0.0": lambda model: model.set_params(scale=(1, 0)).fit(X, Y),
    "from 0.0 to inf": lambda model: model.set_params(scale=(0, np.inf)).fit(X, Y),
    "ignore every feature": lambda model: model.set_params(scale=(1, 1)).fit(X, Y),
}


@pytest.mark.parametrize("message", FAILURES)
def test_a_failed_call_explains_itself_and_changes_nothing(message):
    model = summed()
    with pytest.raises(ValueError, match=message):
        FAILURES[message](model)
    assert (model.digest(), model.n_features_in_) == (summed().digest(), 64)


def test_a_solved_model_takes_no_more_and_an_unfitted_one_has_nothing():
    model = PhaseClassifier(64).fit(X[:50], Y[:50])
    assert not hasattr(model, "partial_fit")
    for method in ("partial_fit", "unlearn"):
        with pytest.raises(ValueError, match="solved by fit"):
            getattr(model, method)(X[:5], Y[:5])
    with pytest.raises(TypeError, match="cannot merge a str"):
        model.merge("model")
    with pytest.raises(NotFittedError):
        summed().merge(clone(model))


@pytest.mark.parametrize(
    "twin_of", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_learns_on_by_itself(twin_of):
    model = summed(X[:100], Y[:100])
    assert twin_of(model).partial_fit(X[100:], Y[100:]).digest() == summed().digest()
    assert model.digest() == summed(X[:100], Y[:100]).digest()


def test_labels_on_both_sides_of_2_to_the_63_stay_apart():
    labels = np.array([7, 2**63 + 1, 2**63 + 2], np.uint64)
    model = PhaseClassifier().fit([[0], [1], [2]], labels)
    assert model.predict([[0], [1], [2]]).tolist() == labels.tolist()


def spoiled(value, dtype=float):
    rows = X[:3].astype(dtype)
    rows[-1, -1] = value
    return rows


ARRAYS = {
    "doubles": (X[:3], Y[:3]),
    "singles": (X[:3].astype("f"), Y[:3].astype("B")),
    "ints": (X[:3].astype(int), Y[:3]),
    "by columns": (np.asfortranarray(X[:3]), Y[:3]),
    "strided": (X[:6:2], Y[:6:2]),
    "a NaN": (spoiled(np.nan), Y[:3]),
    "an infinity": (spoiled(-np.inf, "f"), Y[:3]),
    "no rows": (X[:0], Y[:0]),
    "too few columns": (X[:3, 1:], Y[:3]),
    "one axis": (X[0], Y[:1]),
    "too few labels": (X[:3], Y[:2]),
    "a column of labels": (X[:3], Y[:3, None]),
    "measurements": (X[:3], Y[:3] + 0.5),
    "20 new classes": (X[:20], np.arange(20)),
    "21 new classes": (X[:21], np.arange(21)),
    "half as many classes": (X[:40], np.arange(40) % 20),
    "one more": (X[:40], np.arange(40) % 21),
}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("rows", "labels"), ARRAYS.values(), ids=ARRAYS)
def test_plain_arrays_fare_as_if_scikit_learn_had_checked_them(rows, labels, named):
    class Unknown(np.ndarray):
        """Always goes through scikit-learn."""

    def outcomes(rows):
        model = summed(pd.DataFrame(X).add_prefix("pixel") if named else X)
        calls = [lambda: model.predict(rows), lambda: model.partial_fit(rows, labels).classes_]
        for call in calls:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    yield call().tolist()
                except ValueError as error:
                    yield str(error)
            yield [str(warning.message) for warning in caught]
        yield model.digest()

    assert list(outcomes(rows)) == list(outcomes(rows.view(Unknown)))


def test_unfamiliar_rows_are_found_in_every_slice():
    rows, model = X_TEST[:200].copy(), summed(dim=65536)
    rows[[0, 62, 63, 64, 199]] = 1e6
    assert np.flatnonzero(~model.familiar(rows)).tolist() == [0, 62, 63, 64, 199]
