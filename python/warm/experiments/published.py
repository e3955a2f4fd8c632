"""The published figures, and whether ours agree with them."""

import csv
import math
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from importlib import resources
from typing import NamedTuple

from warm.experiments import statistics
from warm.experiments.declaration import Cell, Note
from warm.experiments.running import Result


class Published(NamedTuple):
    cell: Cell
    value: float
    rounding: float
    """Half a unit of its last digit."""
    spread: float | None
    trials: int


class Comparison(NamedTuple):
    experiment: str
    arm: str
    setting: str
    metric: str
    published: float
    measured: float
    low: float
    high: float
    agrees: bool
    explanation: str | None

    @property
    def cell(self) -> Cell:
        return Cell(self.arm, self.setting, self.metric)


@cache
def published(experiment: str) -> list[Published]:
    text = resources.files("warm.experiments").joinpath("published.csv").read_text("utf-8")
    return [
        Published(
            Cell(row["arm"], row["setting"], row["metric"]),
            float(row["value"]),
            10.0 ** int(Decimal(row["value"]).as_tuple().exponent) / 2,
            float(row["spread"]) if row["spread"] else None,
            int(row["trials"] or 1),
        )
        for row in csv.DictReader(text.splitlines())
        if row["experiment"] == experiment
    ]


def compare(result: Result) -> list[Comparison]:
    """Each comparable figure that was rerun.

    Two agree if they differ by no more than the published one's rounding, and what the sampling
    errors of both give 95% of the time. Where no spread was published, ours stands in for it.
    """
    experiment, seeds = result.experiment, len(result.seeds)
    ours = {identity(cell): estimate for cell, estimate in result.figures.items()}
    theirs = [one for one in published(experiment.name) if identity(one.cell) in ours]
    theirs = [one for one in theirs if not _note_on(one.cell, experiment.incomparable)]
    comparisons = []
    for figure in theirs:
        mean, low, high, spread = ours[identity(figure.cell)]
        own = spread if figure.spread is None else figure.spread
        error = math.sqrt(spread**2 / seeds + own**2 / figure.trials)
        gap = abs(mean - figure.value) - figure.rounding * (1 + 1e-9)
        agrees, explanation = gap <= statistics.critical(seeds) * error, None
        if not agrees:
            explanation = _note_on(figure.cell, experiment.differences)
        if not agrees and result.quick:
            explanation = "Two seeds say too little about the sampling error."
        if not (agrees or explanation) and gap <= statistics.critical(seeds, len(theirs)) * error:
            explanation = f"It is within what chance gives in one of {len(theirs)} comparisons."
        comparisons.append(
            Comparison(
                experiment.name, *figure.cell, figure.value, mean, low, high, agrees, explanation
            )
        )
    return comparisons


def not_compared(result: Result) -> list[tuple[Published, str]]:
    """The other published figures, each with the reason."""
    ours, left = set(map(identity, result.figures)), []
    for figure in published(result.experiment.name):
        reason = _note_on(figure.cell, result.experiment.incomparable)
        if reason or identity(figure.cell) not in ours:
            left.append((figure, reason or "It was not run."))
    return left


def identity(cell: Cell) -> tuple[str, frozenset[tuple[str, str]], str]:
    """The same for two cells whose settings differ only in order."""
    return cell.arm, frozenset(cell.parts.items()), cell.metric


def _note_on(cell: Cell, notes: Sequence[Note]) -> str | None:
    return next((note.text for note in notes if note.covers(cell)), None)
