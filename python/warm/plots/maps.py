"""What a memory recalls at each point of a line or a surface."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from warm import _times, encode
from warm._wording import counted
from warm.memory import Memory, PhaseVectorMemory
from warm.plots.figures import new_figure
from warm.plots.lettering import set_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A key is heard to 0.7 of a resolution, so a grid this fine cannot step over it.
_CUES_PER_RESOLUTION = 4
# The fewest and the most cues along each axis, for maps of one and of two dimensions.
_CUES = {1: (1000, 100_000), 2: (300, 1000)}
# Past this many, colours cannot be matched to a legend.
_LEGEND_VALUES = 10
_LABEL_LETTERS = 28
# From here up floats are whole numbers, and only ints can step between keys.
_ALL_WHOLE = 2**52


@dataclass(frozen=True)
class Axis:
    """One coordinate of the keys. Times are whole nanoseconds."""

    name: str
    resolution: float
    limits: tuple[float, float] = (-np.inf, np.inf)


def recall_map(mem: Memory, bounds: Sequence[Any] | None = None, ax: Axes | None = None) -> Axes:
    """Colour each cue by the value that it recalls, and leave it blank where the answer is None.

    For `Number`, `Angle`, `Time` and one-axis `Point` keys, `bounds` is (low, high) and height
    shows the score. For `Geo` and two-axis `Point` keys it is one such pair for each coordinate,
    in the order of the key: ((south, north), (west, east)) for `Geo`. By default it takes in
    the stored keys, so a memory that keeps none must be given it.

    Up to ten values get a legend, where letters that no installed font has appear as escapes.
    The map asks at most 100,000 cues along a line, or 1,000 along each side. If they are over a
    resolution apart they can miss a key, and the title says so; narrow the bounds to see it.
    """
    axes = key_axes(mem.encoder)
    if not axes:
        raise ValueError(
            f"a recall map needs keys on a line or a surface, not {mem.encoder!r}; "
            "it takes Number, Angle, Time, Geo, and Point with ndim 1 or 2"
        )
    spans = _extent(mem, axes) if bounds is None else _parse(bounds, mem.encoder, len(axes))
    counts = [_cue_count(span, axis, len(axes)) for span, axis in zip(spans, axes, strict=True)]
    if ax is None:
        ax = new_figure(map_height(axes)).subplots()
    values = (_draw_line if len(axes) == 1 else _draw_surface)(ax, mem, axes, spans, counts)

    title = f"Recall of {counted(len(values), 'value')}, blank where the answer is None"
    gap = max(
        (high - low) / count / axis.resolution
        for (low, high), count, axis in zip(spans, counts, axes, strict=True)
    )
    ax.set_title(title + (f"\n(cues are {gap:,.1f} resolutions apart)" if gap > 1 else ""))
    if 0 < len(values) <= _LEGEND_VALUES:
        _legend(ax, values)
    return ax


def map_height(axes: list[Axis]) -> float:
    return 3.5 if len(axes) == 1 else 5.5


def key_axes(encoder: encode.Encoder) -> list[Axis]:
    """The coordinates of this encoder's keys, or none if they cannot be drawn."""
    match encoder:
        case encode.Number() | encode.Point(ndim=1):
            return [Axis("cue", encoder.resolution)]
        case encode.Point(ndim=2):
            return [Axis("x", encoder.resolution), Axis("y", encoder.resolution)]
        case encode.Angle():
            return [Axis("angle", encoder.resolution, (0, encoder.period))]
        case encode.Time():
            return [Axis("time (UTC)", _times.duration(encoder.resolution))]
        case encode.Geo():
            degrees = encoder.resolution_km / encode.KM_PER_DEGREE
            return [Axis("latitude", degrees, (-90, 90)), Axis("longitude", degrees, (-180, 180))]
    return []


def _extent(mem: Memory, axes: list[Axis]) -> list[tuple[Any, Any]]:
    keys = list(mem) if isinstance(mem, PhaseVectorMemory) else []
    if not keys:
        raise ValueError(f"{mem!r} has no stored keys to take the bounds from; pass bounds=")
    if isinstance(mem.encoder, encode.Angle):
        return [axes[0].limits]  # a key near zero is also heard at the far end
    if isinstance(mem.encoder, encode.Time):
        keys = [_times.nanoseconds(key) for key in (keys[0], keys[-1])]
    columns = zip(*keys, strict=True) if isinstance(keys[0], tuple) else [tuple(keys)]
    spans = []
    for column, axis in zip(columns, axes, strict=True):
        low, high = min(column), max(column)
        margin = max(2 * axis.resolution, (high - low) // 50)
        if abs(low) >= _ALL_WHOLE:
            margin = math.ceil(margin)
        spans.append((max(low - margin, axis.limits[0]), min(high + margin, axis.limits[1])))
    return spans


def _parse(bounds: Sequence[Any], encoder: encode.Encoder, ndim: int) -> list[tuple[Any, Any]]:
    def number(bound: Any) -> float:
        if isinstance(encoder, encode.Time):
            return _times.nanoseconds(bound)
        return int(bound) if isinstance(bound, int | np.integer) else float(bound)

    shape = "(low, high)" if ndim == 1 else "((low, high), (low, high))"
    complaint = f"bounds for {encoder!r} are {shape}, finite and rising, not {bounds!r:.100}"
    try:
        spans = [(number(low), number(high)) for low, high in ([bounds] if ndim == 1 else bounds)]
    except (TypeError, ValueError) as error:
        raise ValueError(complaint) from error
    if len(spans) != ndim or not all(-np.inf < low < high < np.inf for low, high in spans):
        raise ValueError(complaint)
    return spans


def _cue_count(span: tuple[Any, Any], axis: Axis, ndim: int) -> int:
    fewest, most = _CUES[ndim]
    wanted = _CUES_PER_RESOLUTION * (span[1] - span[0]) / axis.resolution
    return int(min(max(wanted, fewest), most))


def _centres(width: Any, count: int) -> NDArray[np.float64]:
    """Where the middles of `count` equal steps lie, from the start of `width`."""
    return (np.arange(count) + 0.5) * (float(width) / count)


def _colours(answers: list[Any]) -> tuple[list[Any], NDArray[np.float64]]:
    """The distinct values as they first appear, and an RGBA colour for each answer."""
    # The type is part of a value: 1, 1.0 and True differ.
    numbers: dict[tuple[type, Any], int] = {(type(None), None): -1}
    codes = [numbers.setdefault((type(value), value), len(numbers) - 1) for value in answers]
    values = [value for _, value in numbers][1:]
    return values, np.vstack([_palette(len(values)), np.zeros(4)])[codes]


def _palette(count: int) -> NDArray[np.float64]:
    from matplotlib import colormaps
    from matplotlib.colors import hsv_to_rgb

    steps = np.arange(count)
    if count <= _LEGEND_VALUES:
        return np.asarray(colormaps["tab10"](steps)).reshape(count, 4)
    # Irrational steps keep values that appear one after another far apart in colour.
    shades = [steps * 0.618034 % 1, 0.5 + steps * 0.414214 % 0.4, 0.9 - steps * 0.173205 % 0.35]
    return np.column_stack([hsv_to_rgb(np.stack(shades, axis=1)), np.ones(count)])


def _draw_line(
    ax: Axes, mem: Memory, axes: list[Axis], spans: list[tuple[Any, Any]], counts: list[int]
) -> list[Any]:
    from matplotlib.collections import PolyCollection

    cues, x, name = _line_cues(ax, mem.encoder, axes[0], spans[0], counts[0])
    answers = mem.recall_many(cues)
    values, colours = _colours(answers.values)
    changes = np.flatnonzero((colours[1:] != colours[:-1]).any(axis=1)) + 1
    half_step, outlines, fills = (x[-1] - x[0]) / (len(x) - 1) / 2, [], []
    for start, end in zip([0, *changes], [*changes, len(x)], strict=True):
        if answers.found[start]:
            left, right = x[start] - half_step, x[end - 1] + half_step
            scores = answers.scores[start:end]
            across = np.r_[left, left, x[start:end], right, right]
            outlines.append(np.c_[across, np.r_[0, scores[0], scores, scores[-1], 0]])
            fills.append(colours[start])
    # An edge keeps a sliver that is narrower than a pixel visible.
    ax.add_collection(PolyCollection(outlines, facecolors=fills, edgecolors=fills, linewidths=0.4))
    ax.axhline(mem.min_score, color="0.25", linestyle=":", linewidth=1)
    ax.set(xlim=(x[0] - half_step, x[-1] + half_step), ylim=(0, 1.1 * max(1, answers.scores.max())))
    ax.set(xlabel=name, ylabel="score (dotted: min_score)")
    return values


def _line_cues(
    ax: Axes, encoder: encode.Encoder, axis: Axis, span: tuple[Any, Any], count: int
) -> tuple[Any, NDArray[np.float64], str]:
    """The cues, where each is drawn, and what to call that axis."""
    low, high = span
    offsets = _centres(high - low, count)
    # Far from zero, floats are too coarse for the steps, so the axis starts at `low`.
    too_fine = high - low < 1e-9 * abs(low)
    if not isinstance(encoder, encode.Time):
        if not too_fine:
            return low + offsets, low + offsets, axis.name
        steps = offsets.tolist() if abs(low) < _ALL_WHOLE else map(round, offsets.tolist())
        return [low + step for step in steps], offsets, f"{axis.name} - {low}"

    from matplotlib import dates

    unit, tick = ("ns", 1) if max(-low, high) < 2**62 else ("us", 1000)
    cues = (low // tick + (offsets // tick).astype(np.int64)).astype(f"datetime64[{unit}]")
    if too_fine:
        return cues, offsets / 1e9, f"seconds after {np.array(low // tick, cues.dtype)} UTC"
    locator = dates.AutoDateLocator(tz="UTC")  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, "UTC"))  # type: ignore[no-untyped-call]
    return cues, dates.date2num(cues), axis.name  # type: ignore[no-untyped-call]


def _draw_surface(
    ax: Axes, mem: Memory, axes: list[Axis], spans: list[tuple[Any, Any]], counts: list[int]
) -> list[Any]:
    lines = [low + _centres(high - low, n) for (low, high), n in zip(spans, counts, strict=True)]
    cues = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    values, colours = _colours(mem.recall_many(cues.reshape(-1, 2)).values)
    image, across, up, aspect = colours.reshape(*counts, 4), 1, 0, 1.0
    if isinstance(mem.encoder, encode.Geo):
        # Degrees of longitude shrink towards the poles.
        aspect = 1 / max(np.cos(np.radians(sum(spans[0]) / 2)), 0.2)
    else:
        image, across, up = image.swapaxes(0, 1), 0, 1
    (left, right), (bottom, top) = spans[across], spans[up]
    shape = aspect * (top - bottom) / (right - left)
    ax.imshow(
        image,
        origin="lower",
        extent=(float(left), float(right), float(bottom), float(top)),
        aspect=aspect if 0.1 < shape < 10 else "auto",
    )
    ax.set(xlabel=axes[across].name, ylabel=axes[up].name)
    return values


def _legend(ax: Axes, values: list[Any]) -> None:
    from matplotlib.patches import Patch

    patches = [Patch(color=colour) for colour in _palette(len(values)).tolist()]
    # Labels are set afterwards, because a legend drops those that start with an underscore.
    legend = ax.legend(
        patches, ["value"] * len(values), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    spellings = Counter(map(str, values))
    for text, value in zip(legend.get_texts(), values, strict=True):
        label = str(value) if str(value).strip() and spellings[str(value)] == 1 else repr(value)
        set_text(text, label, _LABEL_LETTERS)
