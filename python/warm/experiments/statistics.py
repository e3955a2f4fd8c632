"""Every statistic that the experiments use."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Estimate(NamedTuple):
    """A mean over seeds, and its 95% interval."""

    mean: float
    low: float
    high: float
    spread: float
    """The deviation of one seed's value."""


def estimate(values: ArrayLike) -> Estimate:
    """By Student's t."""
    numbers = np.asarray(values, np.float64)
    count, mean = len(numbers), math.fsum(numbers) / len(numbers)
    spread = math.sqrt(math.fsum((numbers - mean) ** 2) / max(count - 1, 1))
    reach = critical(count) * spread / math.sqrt(count)
    return Estimate(mean, mean - reach, mean + reach, spread)


def bootstrapped(value: float, replicas: ArrayLike, seeds: int) -> Estimate:
    """For a figure of all the seeds together, from its values on resamples of them."""
    low, high = np.percentile(np.asarray(replicas), [2.5, 97.5])
    spread = float(np.std(np.asarray(replicas))) * math.sqrt(seeds)
    return Estimate(value, min(float(low), value), max(float(high), value), spread)


def critical(seeds: int, tests: int = 1) -> float:
    """The standard errors that chance passes once in twenty, in any of so many tests."""
    return float(stats.t.ppf(1 - 0.025 / tests, max(seeds - 1, 1)))


def effect_size(ours: Estimate, baseline: Estimate) -> float | None:
    """Cohen's d, or None if neither varies."""
    pooled = math.sqrt((ours.spread**2 + baseline.spread**2) / 2)
    return (ours.mean - baseline.mean) / pooled if pooled > 1e-12 else None


def percent(are_right: ArrayLike) -> float:
    return 100 * float(np.mean(np.asarray(are_right)))


def d_prime(members: ArrayLike, strangers: ArrayLike) -> float:
    """The gap between the means in their average deviation, held to 0 to 50 as published."""
    ours, theirs = np.asarray(members, np.float64), np.asarray(strangers, np.float64)
    spread = max(math.sqrt((ours.var() + theirs.var()) / 2), 0.001)
    return float(np.clip((ours.mean() - theirs.mean()) / spread, 0, 50))


def auc(members: ArrayLike, strangers: ArrayLike) -> float:
    """The chance that a member outscores a stranger, where a tie counts half."""
    ours, theirs = np.asarray(members), np.sort(np.asarray(strangers))
    below = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return float(below.sum() / (2 * len(ours) * len(theirs)))


def separation(members: ArrayLike, strangers: ArrayLike) -> dict[str, float]:
    """Both measures, since d′ alone misleads where scores are not Gaussian."""
    return {"d_prime": d_prime(members, strangers), "auc": auc(members, strangers)}


def orders_saved(costs: ArrayLike, ours: ArrayLike, baseline: ArrayLike) -> tuple[float, float]:
    """The powers of ten by which one loss curve lies left of another, and their fall for each.

    Two parallel lines are fitted to loss against the logarithm of the cost. The saving means
    something only if they fall.

    >>> np.round(orders_saved([1, 10, 100], ours=[4, 3, 2], baseline=[6, 5, 4]), 9).tolist()
    [2.0, 1.0]
    """
    both = np.array([ours, baseline], np.float64)
    fall = -float(np.polyfit(np.log10(np.asarray(costs)), both.mean(axis=0), 1)[0])
    return float((both[1] - both[0]).mean() / fall) if fall > 1e-9 else 0.0, fall


def first_fall(curve: Iterable[tuple[int, float]], bar: float) -> float | None:
    """Where a curve first falls through `bar`, between its points on either side."""
    for (fewer, above), (more, below) in pairwise(sorted(curve)):
        if above >= bar > below:
            return fewer + (more - fewer) * (above - bar) / (above - below)
    return None
