"""One figure for each experiment: its metric for each arm, with the published figures."""

import io
from collections import defaultdict
from itertools import cycle

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from warm.experiments.declaration import Cell
from warm.experiments.published import compare, identity
from warm.experiments.running import Result

_STYLES = {"published": "-", "corrected": "--", "added": ":", "warm": "-."}
_MOST_BARS = 24
_MOST_TICKS = 9


# A dollar sign in an arm's name is not a formula.
@rc_context({"text.parse_math": False, "font.size": 9})
def draw(result: Result) -> bytes:
    """A PNG."""
    experiment = result.experiment
    cells = [cell for cell in result.values if cell.metric == experiment.metric] or [*result.values]
    # A quick run may lack the settings that are meant to be shown.
    cells = [cell for cell in cells if cell.matches("*", experiment.shown, "*")] or cells
    theirs = {identity(one.cell): one.published for one in compare(result)}
    published = {cell: theirs[identity(cell)] for cell in cells if identity(cell) in theirs}
    along = {
        axis: on_axis
        for axis in experiment.axis.split("|")
        if (on_axis := [cell for cell in cells if _is_number(cell.parts.get(axis, ""))])
    }
    count = max(len(along), 1) + (experiment.picture is not None)
    figure = Figure(figsize=(5.5 + 2.5 * count, 3.8), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    for axes, (axis, on_axis) in zip(panels, along.items(), strict=False):
        _lines(axes, result, axis, on_axis, published)
    first = panels[0]
    if not along:
        figure.set_figheight(1.3 + 0.24 * min(len(cells), _MOST_BARS))
        _bars(first, result, cells[:_MOST_BARS], published)
    if experiment.picture:
        experiment.picture(panels[-1])
    if published:
        first.scatter([], [], facecolors="none", edgecolors="black", label="as published")
    if (entries := first.get_legend_handles_labels())[0]:
        figure.legend(*entries, loc="outside right upper", frameon=False)
    first.set_title(f"{experiment.name}   {_shared(next(iter(along.values()), cells))}", loc="left")
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100, metadata={"Software": None})
    return picture.getvalue()


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


def _common(cells: list[Cell]) -> set[str]:
    """The parts of the setting that have one value, in those cells that have them."""
    values = defaultdict(set)
    for cell in cells:
        for name, value in cell.parts.items():
            values[name].add(value)
    return {name for name, seen in values.items() if len(seen) == 1}


def _shared(cells: list[Cell]) -> str:
    everywhere = (name for name in cells[0].parts if all(name in cell.parts for cell in cells))
    return ", ".join(
        f"{name}={cells[0].parts[name]}" for name in everywhere if name in _common(cells)
    )


def _label(cell: Cell, left_out: set[str]) -> str:
    return ", ".join([cell.arm, *(f"{k}={v}" for k, v in cell.parts.items() if k not in left_out)])


def _lines(
    axes: Axes, result: Result, axis: str, cells: list[Cell], published: dict[Cell, float]
) -> None:
    kinds = {arm.name: arm.kind for arm in result.experiment.arms}
    lines, left_out = defaultdict(list), _common(cells) | {axis}
    for cell in cells:
        lines[_label(cell, left_out)].append(cell)
    palette = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])

    def place(cell: Cell) -> float:
        return float(cell.parts[axis])

    for (label, line), colour in zip(lines.items(), cycle(palette), strict=False):
        line.sort(key=place)
        xs, (means, lows, highs, _) = (
            [*map(place, line)],
            np.array([result.figures[c] for c in line]).T,
        )
        axes.plot(xs, means, _STYLES[kinds[line[0].arm]], marker=".", color=colour, label=label)
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)
        marked = [cell for cell in line if cell in published]
        heights = [published[cell] for cell in marked]
        axes.scatter(
            [*map(place, marked)], heights, facecolors="none", edgecolors=[colour], zorder=3
        )
    floors = {place(c): result.costs[c.arm, c.setting].chance for c in next(iter(lines.values()))}
    if None not in floors.values():
        axes.plot(
            [*floors], np.array([*floors.values()]), color="grey", linewidth=0.8, label="chance"
        )
    ticks = sorted({*map(place, cells)})
    positive = [tick for tick in ticks if tick > 0]
    if positive and ticks[0] >= 0 and ticks[-1] > 12 * positive[0]:
        axes.set_xscale("symlog", linthresh=positive[0], linscale=0.3)
        axes.xaxis.set_minor_locator(NullLocator())
        least_ratio, kept = (ticks[-1] / positive[0]) ** (1 / _MOST_TICKS), ticks[:1]
        for tick in ticks[1:]:
            kept += [tick] * (tick >= least_ratio * kept[-1])
        axes.set_xticks(kept, [f"{tick:g}" for tick in kept])
    axes.set(xlabel=axis, ylabel=cells[0].metric)


def _bars(axes: Axes, result: Result, cells: list[Cell], published: dict[Cell, float]) -> None:
    settings = [cell.setting for cell in cells]
    cells = sorted(cells, key=lambda cell: settings.index(cell.setting))
    means, lows, highs, _ = np.array([result.figures[cell] for cell in cells]).T
    rows, left_out = np.arange(len(cells)), _common(cells)
    axes.barh(rows, means, xerr=[means - lows, highs - means], color="#9db8d6")
    for row, cell in enumerate(cells):
        if cell in published:
            axes.scatter(published[cell], row, facecolors="none", edgecolors="black", zorder=3)
    if (chance := result.experiment.chance) is not None:
        axes.axvline(chance, color="grey", linewidth=0.8, label="chance")
    axes.set_yticks(rows, [_label(cell, left_out) for cell in cells])
    axes.set(xlabel=cells[0].metric, ylim=(len(cells) - 0.4, -0.6))
