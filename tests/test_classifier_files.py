"""The classifier in files, in fresh processes and on the command line."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import warm
from reference import records
from reference.classifier import Summed
from reference.fields import Probe
from reference.notation import sized
from warm._core import Storage
from warm.learn import PhaseClassifier

TESTS = Path(__file__).parent
FRUIT = pd.DataFrame({"grams": [5, 7, 150, 170, 4000], "sugar": [16, 15, 10, 11, 6]})
KINDS = ["grape", "grape", "apple", "apple", "melon"]
# The digests of `PhaseClassifier(256, seed=3)` after `partial_fit` and `fit` on the fruit.
CLASSIFIERS = {
    "v1/classifier-summed.warm": "637ed8f3ee9de11ccfc4407574e3b17c230e385e0bdac5f8da0d5a8c0bf43e5f",
    "v1/classifier-solved.warm": "fa5a547f6951de2ca1bd52fe22d85a2c69f72647aecad30c9a9b06dca5b1dff4",
}
WITHOUT_SKLEARN = "import sys; sys.modules['sklearn'] = None; import warm; "


@pytest.fixture(params=["fit", "partial_fit"])
def model(request):
    return getattr(PhaseClassifier(256, alpha=0.1, seed=3), request.param)(FRUIT, KINDS)


@pytest.fixture
def path(tmp_path):
    return shutil.copy(TESTS / "stores/v1/classifier-summed.warm", tmp_path)


def stored(model):
    """Its settings, and the one entry of its journal."""
    storage, entries = Storage(model._model._native), []
    storage.export(entries.append, None)
    return storage.settings(), *entries


def test_a_saved_model_verifies_and_loads_as_it_was(model, tmp_path):
    model.save(tmp_path / "m.warm")
    report = warm.verify(tmp_path / "m.warm", expect=model.digest())
    assert (report.kind, report.facts, report.replayed) == ("PhaseClassifier", 5, False)
    twin = warm.load(tmp_path / "m.warm")
    assert (twin.digest(), twin.solved_, twin.dim) == (model.digest(), model.solved_, 256)
    assert np.array_equal(twin.decision_function(FRUIT), model.decision_function(FRUIT))
    with pytest.raises(ValueError, match="feature names should match"):
        twin.predict(FRUIT[["sugar", "grams"]])
    if model.solved_:
        assert twin.fit(FRUIT, KINDS).digest() == model.digest()


@pytest.mark.parametrize("labels", [[False, True], [-1, 2**62], [1.0, 2.0], ["", "東"]])
def test_labels_come_back_with_their_type(labels, tmp_path):
    PhaseClassifier(256).fit([[0], [1]], labels).save(tmp_path / "m.warm")
    found = warm.load(tmp_path / "m.warm").predict([[0], [1]]).tolist()
    assert repr(found) == repr(labels)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_an_old_file_scores_as_specified(name, tmp_path):
    path = shutil.copy(TESTS / "stores" / name, tmp_path)
    model, rows = warm.load(path), FRUIT.to_numpy().tolist()
    assert warm.verify(path).digest == model.digest() == CLASSIFIERS[name]
    assert model.predict(FRUIT).tolist() == KINDS
    truth = Summed(rows, KINDS, [(5, 4000), (6, 16)], 256, 3, 0.25, FRUIT.columns)
    if model.solved_:
        keys = [record[1] for record in records.records_of(stored(model)[1])]
        probes = [
            Probe(records.unpack(key[8 + int.from_bytes(key[:4], "little") :])) for key in keys
        ]
        grape = truth.classes["grape"][0]
        scores = [probe.score(probe.product(grape)) / 2**16 for probe in probes]
    else:
        assert model.digest() == truth.digest()
        scores = truth.scores(rows[0])
    assert model.decision_function(FRUIT)[0].tolist() == scores


def test_damaged_bytes_are_refused(model):
    settings, entry = stored(model)
    for end in range(65):
        with pytest.raises(warm.VerificationError):
            Storage.empty(settings[:end])
    _, key, label, _ = next(records.records_of(entry))
    for damaged in (
        entry + entry,
        records.record(records.ADD, key, label, 2),
        records.record(records.ADD_SUMS, key, label, 1),
        records.record(records.ADD_SUMS, key, label, 2**63),
        records.record(records.ADD_SUMS, key + b"\0", label, 2),
        records.record(records.ADD_SUMS, sized(b"\1\0\0"), label, 2),
    ):
        with pytest.raises(warm.VerificationError):
            Storage.empty(settings).replay(damaged, "the entry")


def test_an_open_file_describes_itself_and_points_to_load(path):
    with warm.open(path) as store:
        store.compact()
        assert (len(store), store.digest()) == (5, CLASSIFIERS["v1/classifier-summed.warm"])
        with pytest.raises(AttributeError, match=r"no partial_fit; warm\.load"):
            store.partial_fit(FRUIT, KINDS)
        with pytest.raises(TypeError, match="no history"):
            store.history("grape")


def test_the_commands_work_or_refuse(python, path, tmp_path):
    assert "kind\tPhaseClassifier" in python("-m", "warm", "info", path).stdout
    refused = python("-m", "warm", "recall", path, "7")
    assert refused.returncode != 0
    assert "holds a PhaseClassifier" in refused.stderr
    merged = python("-m", "warm", "merge", path, path, "-o", tmp_path / "twice.warm")
    assert merged.stdout.strip() == warm.load(path).partial_fit(FRUIT, KINDS).digest()


def test_scikit_learn_is_imported_only_for_the_classifier(python, path):
    script = (
        f"import sys, warm; warm.learn; warm.verify({path!r}); print('sklearn' in sys.modules); "
        f"print(type(warm.load({path!r})) is warm.learn.PhaseClassifier)"
    )
    assert python("-c", script).stdout.split() == ["False", "True"]
    for use in ("warm.learn.PhaseClassifier", f"warm.load({path!r})"):
        last_line = python("-c", WITHOUT_SKLEARN + use).stderr.splitlines()[-1]
        assert re.match(r"ImportError: .*pip install .*\[learn\]", last_line)


def test_the_example_tells_the_truth_and_leaves_nothing_behind(python, tmp_path):
    result = python(TESTS.parent / "examples/digits.py", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    solved, summed = map(float, re.findall(r"([\d.]+)% right", result.stdout))
    assert solved > 98.5
    assert summed > 90
    assert re.findall("True|False", result.stdout) == ["True"] * 3
    assert list(tmp_path.iterdir()) == []
