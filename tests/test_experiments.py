"""The harness, its statistics and its report. `make experiments` runs every driver."""

import json
import re
import time
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from scipy import stats

import warm
from warm.cli import main
from warm.experiments import (
    AllOf,
    AnyOf,
    Arm,
    Cell,
    Compare,
    Experiment,
    Note,
    Observation,
    Pick,
    catalogue,
    published,
    run,
    statistics,
)
from warm.experiments.report import write_report


def lines(seed, quick):
    """`high` leads by 1 at x=1 and by 2 at x=2, and seeds add a little to both."""
    for x in (1, 2):
        for arm, slope in [("low", 1), ("high", 2)]:
            yield Observation(arm, f"x={x}", {"y": slope * x + seed % 2 / 5}, 1e-6, 8)


LOW, HIGH = Pick("low"), Pick("high")
YES, NO, UNMEASURED = Compare(HIGH, ">", LOW), Compare(HIGH, "<", LOW), Compare(Pick("no"), "<", 1)
LINES = Experiment(
    name="lines",
    question="Is high higher?",
    method="Two lines.",
    arms=[Arm("low", "Shallow."), Arm("high", "Steep.")],
    metric="y",
    axis="x",
    passes=YES,
    kills=NO,
    trial=lines,
)
RESULT = run(LINES, jobs=1)


def test_seeds_that_share_a_process_each_have_one_thread_and_put_it_back():
    def trial(seed, quick):
        time.sleep(0.02 * (seed + 1))
        yield Observation("low", "x=1", {"y": warm.get_threads()}, 1e-6, 8)

    before = warm.get_threads()
    warm.set_threads(2)
    try:
        with parallel_config("threading"):
            result = run(replace(LINES, trial=trial), quick=True, jobs=2)
        assert list(result.values.values()) == [[1, 1]]
        assert warm.get_threads() == 2
    finally:
        warm.set_threads(before)


def test_statistics_match_scipy(rng):
    a, b = rng.integers(9, size=30), rng.integers(6, size=41)
    assert statistics.auc(a, b) == pytest.approx(stats.mannwhitneyu(a, b).statistic / 30 / 41)
    interval = stats.ttest_1samp(a, 0).confidence_interval()
    assert statistics.estimate(a)[1:3] == pytest.approx(tuple(interval))
    assert statistics.d_prime([2, 4], [-1, 1]) == 3
    assert (statistics.d_prime([0], [1]), statistics.d_prime([1], [0])) == (0, 50)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (YES, True),
        (Compare(HIGH, ">", LOW, plus=1.5), False),
        (Compare(HIGH, ">", LOW, plus=1.5, over="any"), True),
        (Compare(Pick("high", "x=2"), ">", LOW, plus=1.5), True),
        (Compare(Pick("high", "x=1"), ">", LOW, plus=0.5), True),
        (Compare(HIGH, ">", LOW, plus=0.99), True),
        (Compare(HIGH, ">", LOW, plus=0.99, disjoint=True), False),
        (Compare(Pick("low", "x=2"), ">", Pick("low", "x=1"), times=1.5), True),
        (Compare(Pick("low|high"), ">=", 1.2), False),
        (Compare(LOW, ">", HIGH, less_deviations=25), True),
        (UNMEASURED, None),
        (AllOf(YES, UNMEASURED), None),
        (AllOf(NO, UNMEASURED), False),
        (AnyOf(YES, UNMEASURED), True),
        (AnyOf(NO, AllOf(YES, NO)), False),
    ],
    ids=str,
)
def test_conditions(condition, holds):
    assert condition.holds(RESULT.figures, "y") is holds


@pytest.mark.parametrize(
    ("passes", "kills", "verdict"),
    [(YES, NO, "supported"), (YES, YES, "refuted"), (NO, NO, "inconclusive")],
)
def test_the_verdict_comes_from_the_results(passes, kills, verdict):
    assert run(replace(LINES, passes=passes, kills=kills), jobs=1).verdict == verdict


def test_seeds_in_parallel_give_the_same_numbers():
    shares = []
    experiment = replace(catalogue.catalogue()["counting-membership"], seeds=2)
    together = run(experiment, quick=True, jobs=2, progress=shares.append)
    assert together.values == run(experiment, quick=True, jobs=1).values
    assert shares == [0.5, 1]


def test_a_derived_figure_has_an_interval():
    ratio = Cell("high", "", "ratio")

    def derive(means):
        return {ratio: means["high", "x=1", "y"] / means["low", "x=1", "y"]}

    mean, low, high, _ = run(replace(LINES, derive=derive), jobs=1).figures[ratio]
    assert 2.2 / 1.2 < low < mean == pytest.approx(2.1 / 1.1)
    assert mean < high < 2


@pytest.mark.parametrize(
    ("observe", "message"),
    [
        (lambda seed: [Observation("other", "", {"y": 1}, 0, 0)], "not declared"),
        (lambda seed: [Observation("low", "", {"y": np.nan}, 0, 0)], "y is nan"),
        (lambda seed: [Observation("low", "", {"y": 1}, 0, 0)] * 2, "exactly once"),
        (lambda seed: [Observation("low", "", {"y": 1}, 0, 0)] * (seed < 5), "last seeds"),
        (lambda seed: [], "no observations"),
    ],
)
def test_a_faulty_trial_is_named(observe, message):
    with pytest.raises(ValueError, match=message):
        run(replace(LINES, trial=lambda seed, quick: observe(seed)), jobs=1)


@pytest.mark.parametrize(
    ("value", "rounding", "spread", "trials", "agrees"),
    [
        (1.1, 0.05, None, 20, True),
        (1.3, 0.05, None, 20, False),
        (1.3, 0.05, None, 1, True),
        (1.3, 0.05, 0.5, 20, True),
        (1.5, 0.5, None, 20, True),
    ],
)
def test_agreement_allows_for_the_published_error(
    monkeypatch, value, rounding, spread, trials, agrees
):
    figure = published.Published(Cell("low", "x=1", "y"), value, rounding, spread, trials)
    monkeypatch.setattr(published, "published", lambda name: [figure])
    explained = replace(RESULT, experiment=replace(LINES, differences=[Note("Why.", arm="low")]))
    (comparison,) = published.compare(explained)
    assert (comparison.agrees, comparison.explanation) == (agrees, None if agrees else "Why.")


def test_every_published_experiment_is_declared_with_20_seeds_unless_it_trains():
    known = catalogue.catalogue()
    assert len(known) == 36
    assert all(one.seeds >= (3 if "torch" in one.needs else 20) for one in known.values())
    unpublished = [name for name in known if not published.published(name)]
    assert unpublished == ["hrr-capacity", "metabolism", "ring-layout"]


def test_declared_text_stays_text(tmp_path):
    nasty = "<script>x</script> | ![a](b.png) *$_1$* &amp;\n# two"
    arms = [Arm(nasty, nasty)]
    observations = [Observation(nasty, f"{nasty}=1", {"y": 1}, 0, 0)]
    experiment = replace(LINES, question=nasty, remarks=nasty, arms=arms)
    write_report([run(replace(experiment, trial=lambda *_: observations), jobs=1)], tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    shown = "&lt;script&gt;x&lt;/script&gt; | ![a](b.png) *$_1$* &amp;amp; # two"
    assert f"<td>{shown}</td>" in page
    assert "<script" not in page
    assert re.findall(r'src="(.{10})', page) == ["data:image"]


def test_the_command_writes_a_report_and_keeps_an_old_one(tmp_path, capsys):
    arguments = ["reproduce", "kernel-load", "--quick", "--jobs", "1", "--out", str(tmp_path)]
    assert main([*arguments, "--summary", str(tmp_path / "short.md")]) == 0
    results = json.loads((tmp_path / "results.json").read_text("utf-8"))
    names = "experiment arm setting metric published measured low high agrees explanation"
    assert list(results["comparisons"][0]) == names.split()
    assert (tmp_path / "figures" / "kernel-load.png").read_bytes().startswith(b"\x89PNG")
    assert "| kernel-load |" in (tmp_path / "short.md").read_text("utf-8")
    assert main(arguments) == 2
    assert "pass --force" in capsys.readouterr().err


def test_the_command_runs_a_file_of_experiments(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("from test_experiments import LINES\n")
    assert main(["reproduce", str(tmp_path / "mine.py"), "--jobs", "1", "-o", str(tmp_path)]) == 0
    assert capsys.readouterr().out == "lines\tsupported\n"


def test_a_wrong_name_gets_a_hint(capsys):
    assert main(["reproduce", "kernel-lode"]) == 2
    assert "did you mean kernel-load" in capsys.readouterr().err


def test_options_reach_the_trial_and_the_report(tmp_path):
    def trial(seed, quick, height):
        return [Observation("low", "", {"y": height}, 0, 0)]

    experiment = replace(LINES, trial=trial, options={"height": 1})
    result = run(experiment, jobs=1, height=5)
    assert result.figures[Cell("low", "", "y")].mean == 5
    assert run(experiment, jobs=1).figures[Cell("low", "", "y")].mean == 1
    write_report([result], tmp_path)
    assert "The height option is 5." in (tmp_path / "report.md").read_text("utf-8")
    with pytest.raises(TypeError, match="no option width"):
        run(experiment, width=5)


def test_an_option_that_nothing_takes_is_refused(capsys):
    assert main(["reproduce", "kernel-load", "--size", "published"]) == 2
    assert "takes --size" in capsys.readouterr().err


def test_without_torch_its_studies_are_listed_and_the_rest_run(python, tmp_path):
    hidden = (
        "from importlib.machinery import PathFinder; find = PathFinder.find_spec; "
        "PathFinder.find_spec = lambda name, *a: None if name == 'torch' else find(name, *a); "
        "from warm.cli import run; run()"
    )
    listed = python("-c", hidden, "reproduce", "--list").stdout.splitlines()
    assert [line.split()[0] for line in listed if 'pip install ".[torch]"' in line] == [
        "online-phase-memory",
        "hrr-initialised-language-model",
        "spatial-classifier",
        "parallax-variant",
    ]
    arguments = ["--quick", "--jobs", "1", "--device", "auto", "-o", tmp_path]
    assert python("-c", hidden, "reproduce", "ring-layout", *arguments).returncode == 0
    refused = python("-c", hidden, "reproduce", "parallax-variant", *arguments)
    assert (refused.returncode, ".[torch]" in refused.stderr) == (2, True)


def test_a_saving_is_the_sideways_gap_between_two_curves():
    costs = np.array([1, 2, 4, 8])
    for times in (3, 0.1):
        saved = statistics.orders_saved(costs, -np.log(times * costs), -np.log(costs))
        assert saved == pytest.approx((np.log10(times), np.log(10)))
    assert statistics.orders_saved(costs, 0 * costs, 0 * costs + 1) == pytest.approx((0, 0))
