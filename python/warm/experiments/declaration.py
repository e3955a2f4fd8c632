"""An experiment as data: what it asks, and what would count as an answer."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from warm.experiments.conditions import Condition, Pick

T = TypeVar("T")


class Cell(NamedTuple):
    """The name of one figure."""

    arm: str
    setting: str
    """Such as `dim=1024;load=0.1`."""
    metric: str

    @property
    def parts(self) -> dict[str, str]:
        return parts_of(self.setting)

    def matches(self, arm: str, where: str, metric: str) -> bool:
        """Each pattern may have wildcards and `|` between choices. `where` names some parts,
        and an empty choice matches a part that is absent."""
        parts, wanted = self.parts, parts_of(where).items()
        return (
            _fits(self.arm, arm)
            and _fits(self.metric, metric)
            and all(
                _fits(parts[name], pattern) if name in parts else "" in pattern.split("|")
                for name, pattern in wanted
            )
        )


def _fits(text: str, pattern: str) -> bool:
    return any(fnmatchcase(text, choice) for choice in pattern.split("|"))


def parts_of(setting: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in setting.split(";") if part)


def setting(**parts: object) -> str:
    """The text of a setting.

    >>> setting(dim=1024, load=1.0, run="main")
    'dim=1024;load=1;run=main'
    """
    return ";".join(f"{k}={v:g}" if isinstance(v, float) else f"{k}={v}" for k, v in parts.items())


@dataclass(frozen=True)
class Arm:
    """One of the things that an experiment compares."""

    name: str
    about: str
    kind: Literal["published", "corrected", "added", "warm"] = "published"
    """As published, with a flaw mended, planned or new, or what WARM ships for the job."""
    integer: bool = False
    """Whether it gives the very same numbers on any machine."""


class Observation(NamedTuple):
    """What one arm gave at one setting, on one seed."""

    arm: str
    setting: str
    metrics: Mapping[str, float]
    seconds: float
    """For one query. Zero where a figure comes from no queries."""
    nbytes: float
    """All that it stores to answer one."""
    chance: float | None = None
    """Of the experiment's metric, if it is not the experiment's own."""


@dataclass(frozen=True)
class Note:
    """Why the published figures that match differ from ours, or cannot be compared."""

    text: str
    arm: str = "*"
    where: str = ""
    metric: str = "*"

    def covers(self, cell: Cell) -> bool:
        return cell.matches(self.arm, self.where, self.metric)


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """All but its functions is data, which is fixed before anything runs."""

    name: str
    question: str
    method: str
    arms: Sequence[Arm]
    """The first is the baseline of the effect sizes."""
    metric: str
    """The one that is plotted, and that conditions read unless they name another."""
    passes: "Condition"
    kills: "Condition"
    trial: Callable[..., Iterable[Observation]]
    """Takes a seed, whether to run only a few quick settings, and `options` by name."""
    options: Mapping[str, object] = field(default_factory=dict)
    """What a run may choose, such as a device, with the defaults."""
    seeds: int = 20
    chance: float | None = None
    axis: str = ""
    """The part of the setting that is plotted along x. With none there are bars, and `a|b` gives
    a panel for each."""
    shown: str = ""
    """The settings that are plotted, such as `dim=1024`."""
    picture: Callable[["Axes"], object] | None = None
    """Draws one more panel."""
    headlines: Sequence["Pick"] = ()
    """The figures that a summary gives."""
    derive: Callable[[Mapping[Cell, float]], Mapping[Cell, float]] | None = None
    """Figures that follow from the means over seeds, such as a knee or a ratio."""
    remarks: str = ""
    """What a reader should know beside the verdict, such as a flaw of the protocol."""
    differences: Sequence[Note] = ()
    incomparable: Sequence[Note] = ()
    needs: Mapping[str, str] = field(default_factory=dict)
    """The extra that installs each module that it imports."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", self.name) or self.name == "all":
            raise ValueError(f"a name is lower-case letters, digits and hyphens, not {self.name!r}")
        names = [arm.name for arm in self.arms]
        if not names or len(set(names)) < len(names):
            raise ValueError(f"{self.name} needs at least one arm, each with its own name")
        if self.seeds < 2:
            raise ValueError(f"{self.name} needs at least 2 seeds for an interval")


def timed(job: Callable[[], T], queries: int = 1) -> tuple[T, float]:
    """What `job` returns, and the seconds that it takes for each of so many queries."""
    start = time.perf_counter()
    return job(), (time.perf_counter() - start) / max(queries, 1)
