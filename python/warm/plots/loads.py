"""How full a memory's fields are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from warm._wording import counted
from warm.memory import Memory
from warm.plots.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Past this many, bars cannot be told apart.
_BARS = 40


def shards(mem: Memory, axes: Sequence[Axes] | None = None) -> tuple[Axes, Axes]:
    """The load and the noise of each of a memory's fields, on a pair of axes.

    A few shards get a bar each, and many get histograms. A `HolographicMemory` is one shard.
    """
    fields = mem.shards()
    rows, facts, noise = fields.rows, fields.facts, fields.noise
    if len(rows) == 0:
        raise ValueError(f"{mem!r} has no fields to plot: it is empty, or its keys are Symbols")
    if axes is None:
        axes = list(new_figure(3.5).subplots(1, 2))
    if len(axes) != 2:
        raise ValueError(f"shards draws on 2 axes, for load and for noise, not {len(axes)}")
    load, crosstalk = axes
    noise_label = "noise (one clean fact is 1.0)"
    if len(rows) <= _BARS:
        numbers = np.arange(len(rows))
        load.bar(numbers - 0.2, facts, 0.4, label="facts", color="C0")
        load.bar(numbers + 0.2, rows, 0.4, label="codewords", color="C1")
        crosstalk.bar(numbers, noise, color="C2")
        load.set_ylabel("count")
        crosstalk.set_ylabel(noise_label)
        for ax in axes:
            ax.set(xlabel="shard", xticks=numbers[:: 1 + len(rows) // 12], xlim=(-1, len(rows)))
    else:
        edges = _bin_edges(np.concatenate([facts, rows]), load)
        load.stairs(np.histogram(facts, edges)[0], edges, fill=True, label="facts", color="C0")
        load.stairs(np.histogram(rows, edges)[0], edges, label="codewords", color="C1", lw=2)
        edges = _bin_edges(noise, crosstalk)
        crosstalk.stairs(np.histogram(noise, edges)[0], edges, fill=True, color="C2")
        load.set(xlabel="count in a shard", ylabel="shards")
        crosstalk.set(xlabel=noise_label, ylabel="shards")
    load.margins(y=0.25)  # room for the legend
    load.legend(loc="upper right", ncols=2, frameon=False)
    load.set_title(f"{counted(int(facts.sum()), 'fact')} in {counted(len(rows), 'shard')}")
    crosstalk.set_title(f"Noise: median {np.median(noise):.3g}, highest {noise.max():.3g}")
    return load, crosstalk


def _bin_edges(amounts: NDArray[Any], ax: Axes) -> NDArray[np.float64]:
    """Bins for a histogram on `ax`, whose scale turns logarithmic if crowds give a long tail."""
    whole, highest = amounts.dtype.kind in "iu", float(amounts.max())
    if amounts.min() > 0 and highest > 8 * np.median(amounts):
        ax.set_xscale("log")
        if whole:  # Finer bins than doublings would be empty between small whole numbers.
            return np.array([2.0**bits for bits in range(int(highest).bit_length() + 1)])
        return np.geomspace(float(amounts.min()), highest, _BARS)
    if whole:
        step = 1 + highest // _BARS
        return np.arange(0, highest + step + 1, step) - 0.5
    return np.linspace(0, 1.05 * highest or 1, _BARS)
