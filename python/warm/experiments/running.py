"""Runs an experiment's seeds, and turns what they give into figures and a verdict."""

import math
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import warm
from warm.experiments import statistics
from warm.experiments.declaration import Cell, Experiment, Observation, timed
from warm.experiments.statistics import Estimate

QUICK_SEEDS = 2
_RESAMPLES = 400
# Thread limits and warning filters belong to the process, so its trials take turns.
_TURN = threading.RLock()


class Cost(NamedTuple):
    """Of one arm at one setting: medians over the seeds."""

    seconds: float
    nbytes: float
    chance: float | None


@dataclass(frozen=True)
class Result:
    experiment: Experiment
    seeds: range
    quick: bool
    values: Mapping[Cell, list[float]]
    """One for each seed."""
    figures: Mapping[Cell, Estimate]
    """Their means, and what the experiment derives from those."""
    costs: Mapping[tuple[str, str], Cost]
    seconds: float
    options: Mapping[str, object]

    @property
    def passed(self) -> bool | None:
        """None if the figures that the condition needs were not measured."""
        return self.experiment.passes.holds(self.figures, self.experiment.metric)

    @property
    def killed(self) -> bool | None:
        return self.experiment.kills.holds(self.figures, self.experiment.metric)

    @property
    def verdict(self) -> Literal["supported", "refuted", "inconclusive"]:
        return "refuted" if self.killed else "supported" if self.passed else "inconclusive"

    def effect_size(self, cell: Cell) -> float | None:
        """Against the first arm, at the same setting."""
        baseline = self.figures.get(cell._replace(arm=self.experiment.arms[0].name))
        if baseline is None or cell.arm == self.experiment.arms[0].name:
            return None
        return statistics.effect_size(self.figures[cell], baseline)


def run(
    experiment: Experiment,
    *,
    quick: bool = False,
    jobs: int = -1,
    progress: Callable[[float], object] | None = None,
    **options: object,
) -> Result:
    """Run every seed through joblib, so under `joblib.parallel_config("dask")` on a cluster.

    `jobs` is the seeds that run at once, by default one for each core. `progress` is told the
    share that is done. `options` replace the experiment's own.
    """
    if unknown := options.keys() - experiment.options.keys():
        raise TypeError(f"{experiment.name} has no option {min(unknown)}")
    options = {**experiment.options, **options}
    one_seed = partial(experiment.trial, **options)
    seeds = range(QUICK_SEEDS if quick else experiment.seeds)

    def run_all() -> list[list[Observation]]:
        tasks, trials = (delayed(_trial)(one_seed, seed, quick) for seed in seeds), []
        for trial in Parallel(jobs, return_as="generator", batch_size=1)(tasks):
            trials.append(trial)
            if progress:
                progress(len(trials) / len(seeds))
        return trials

    with warnings.catch_warnings():
        # joblib replaces a worker that has grown, as one does by loading a model. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        trials, seconds = timed(run_all)
    values, costs = _gather(experiment, trials)
    figures = {cell: statistics.estimate(each) for cell, each in values.items()}
    figures |= _derived(experiment, values, len(seeds))
    return Result(experiment, seeds, quick, values, figures, costs, seconds, options)


def _trial(trial: Callable[..., object], seed: int, quick: bool) -> list[Observation]:
    """On one thread, so that times compare. Experiments fill memories past capacity on purpose."""
    with _TURN, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", warm.CapacityWarning)
        threads = warm.get_threads()
        warm.set_threads(1)
        try:
            return list(trial(seed, quick))  # type: ignore[call-overload,no-any-return]
        finally:
            warm.set_threads(threads)


def _gather(
    experiment: Experiment, trials: list[list[Observation]]
) -> tuple[dict[Cell, list[float]], dict[tuple[str, str], Cost]]:
    values: dict[Cell, list[float]] = defaultdict(list)
    runs: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    declared = {arm.name for arm in experiment.arms}
    for seed, trial in enumerate(trials):
        for seen in trial:
            place = f"{experiment.name}, seed {seed}, arm {seen.arm!r} at {seen.setting!r}"
            if seen.arm not in declared:
                raise ValueError(f"{place}: that arm was not declared")
            runs[seen.arm, seen.setting].append(seen)
            for metric, value in seen.metrics.items():
                each = values[Cell(seen.arm, seen.setting, metric)]
                if not math.isfinite(value):
                    raise ValueError(f"{place}: {metric} is {value}")
                if len(each) != seed:
                    raise ValueError(f"{place}: every seed must give {metric} exactly once")
                each.append(float(value))
    if short := [cell for cell, each in values.items() if len(each) != len(trials)]:
        raise ValueError(f"{experiment.name}: the last seeds did not give {short[0]}")
    if not values:
        raise ValueError(f"{experiment.name} gave no observations")

    def cost(all_seen: list[Observation]) -> Cost:
        seconds, nbytes = np.median([(seen.seconds, seen.nbytes) for seen in all_seen], axis=0)
        chance = experiment.chance if all_seen[0].chance is None else all_seen[0].chance
        return Cost(float(seconds), float(nbytes), chance)

    return dict(values), {place: cost(all_seen) for place, all_seen in runs.items()}


def _derived(
    experiment: Experiment, values: Mapping[Cell, list[float]], seeds: int
) -> dict[Cell, Estimate]:
    derive, table = experiment.derive, np.array(list(values.values()))
    if derive is None:
        return {}

    def of(chosen: np.ndarray) -> Mapping[Cell, float]:
        return derive(dict(zip(values, table[:, chosen].mean(axis=1).tolist(), strict=True)))

    # Unlike NumPy's newer generators, this one promises never to change.
    replicas = list(map(of, np.random.RandomState(0).randint(seeds, size=(_RESAMPLES, seeds))))
    return {
        cell: statistics.bootstrapped(
            float(value), [one.get(cell, value) for one in replicas], seeds
        )
        for cell, value in of(np.arange(seeds)).items()
    }
