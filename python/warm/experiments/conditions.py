"""Pass and kill conditions: comparisons between figures, which the results decide."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from warm.experiments.declaration import Cell
from warm.experiments.statistics import Estimate

Figures: TypeAlias = Mapping[Cell, Estimate]
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Pick:
    """The figures of some arms at some settings. See `Cell.matches` for the patterns."""

    arm: str
    where: str = ""
    metric: str = ""

    def among(self, figures: Figures, metric: str) -> list[Cell]:
        return [
            cell for cell in figures if cell.matches(self.arm, self.where, self.metric or metric)
        ]

    def __str__(self) -> str:
        details = ", ".join(filter(None, [self.metric, self.where]))
        return self.arm.replace("|", " or ") + (f" ({details})" if details else "")


@dataclass(frozen=True)
class Compare:
    """`left op times * right + plus`, for all the figures that are picked or for any.

    Two picks pair up where their settings agree, apart from parts that they name differently.
    If `disjoint`, the comparison is between the near ends of the 95% intervals.
    """

    left: Pick
    op: Literal["<", "<=", ">", ">="]
    right: Pick | float
    times: float = 1
    plus: float = 0
    less_deviations: float = 0
    """Lowers the right side by so many of its deviations over the seeds."""
    over: Literal["all", "any"] = "all"
    disjoint: bool = False

    def __post_init__(self) -> None:
        if self.op not in _OPERATORS or self.over not in ("all", "any"):
            raise ValueError("op is <, <=, > or >=, and over is 'all' or 'any'")

    def holds(self, figures: Figures, metric: str) -> bool | None:
        """None if there is nothing to compare."""
        outcomes = []
        for left, right in self._pairs(figures, metric):
            if not self.disjoint:
                ours, theirs = left.mean, right.mean
            else:
                ours, theirs = (left.low, right.high) if ">" in self.op else (left.high, right.low)
            bar = self.times * theirs + self.plus - self.less_deviations * right.spread
            outcomes.append(_OPERATORS[self.op](ours, bar))
        return (all if self.over == "all" else any)(outcomes) if outcomes else None

    def _pairs(self, figures: Figures, metric: str) -> Iterable[tuple[Estimate, Estimate]]:
        for left in self.left.among(figures, metric):
            if not isinstance(self.right, Pick):
                yield figures[left], Estimate(self.right, self.right, self.right, 0)
                continue
            ours, theirs = (Cell("", pick.where, "").parts for pick in (self.left, self.right))
            free = {name for name in ours if theirs.get(name, ours[name]) != ours[name]}
            for right in self.right.among(figures, metric):
                shared = (left.parts.keys() & right.parts.keys()) - free
                if right != left and all(left.parts[name] == right.parts[name] for name in shared):
                    yield figures[left], figures[right]

    def __str__(self) -> str:
        right = str(self.right) if isinstance(self.right, Pick) else f"{self.right:g}"
        right = (f"{self.times:g} × " if self.times != 1 else "") + right
        right += f" {'+' if self.plus > 0 else '−'} {abs(self.plus):g}" if self.plus else ""
        right += f" − {self.less_deviations:g} of its deviations" if self.less_deviations else ""
        manner = " anywhere" * (self.over == "any") + ", with disjoint intervals" * self.disjoint
        return f"{self.left} {self.op.replace('<=', '≤').replace('>=', '≥')} {right}{manner}"


class _Joined:
    _WORD: str
    # One part with this outcome decides the whole.
    _DECISIVE: bool

    def __init__(self, *parts: "Condition") -> None:
        self.parts = parts

    def holds(self, figures: Figures, metric: str) -> bool | None:
        outcomes = [part.holds(figures, metric) for part in self.parts]
        if self._DECISIVE in outcomes:
            return self._DECISIVE
        return None if None in outcomes else not self._DECISIVE

    def __str__(self) -> str:
        texts = (f"[{part}]" if isinstance(part, _Joined) else str(part) for part in self.parts)
        return f"; {self._WORD} ".join(texts)


class AllOf(_Joined):
    """Holds if every part does."""

    _WORD, _DECISIVE = "and", False


class AnyOf(_Joined):
    """Holds if some part does."""

    _WORD, _DECISIVE = "or", True


Condition: TypeAlias = Compare | AllOf | AnyOf
