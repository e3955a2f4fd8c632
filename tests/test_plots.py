"""Plots show what the memory answers. Most tests read the colours of the drawn pixels."""

import io
import sys
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from warm import HolographicMemory, PhaseVectorMemory, encode, plots

NOON = datetime(2024, 2, 29, 12)
HOUR = timedelta(hours=1)


def filled(encoder, keys, values="abc", memory=PhaseVectorMemory):
    mem = memory(encoder)
    mem.insert_many(keys, list(values)[: len(keys)])
    return mem


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def shown_at(ax, points):
    """What a reader would take each point to be, by its colour and the legend."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255
    colours = [patch.get_facecolor() for patch in ax.get_legend().get_patches()]
    key = list(zip([None, *labels(ax)], [(1, 1, 1, 1), *colours], strict=True))
    return [
        next((name for name, colour in key if np.allclose(pixels[y, x], colour, atol=0.02)), "?")
        for x, y in ax.transData.transform(points).astype(int)
    ]


LINES = {
    "Number": (encode.Number(10), [0, 10, 50], [1, 9, 30, 52]),
    "Point": (encode.Point(10, ndim=1), [[0], [10], [50]], [1, 9, 30, 52]),
    "Angle": (encode.Angle(30), [0, 30, 180], [355, 28, 100, 185]),
    "Time": (
        encode.Time(HOUR),
        [NOON + n * HOUR for n in (0, 1, 5)],
        date2num([NOON + n * HOUR for n in (0, 1, 3, 5)]),
    ),
    # These axes start at the lower bound, two resolutions below the first key.
    "vast ints": (encode.Number(10.0), [2**70, 2**70 + 10, 2**70 + 50], [21, 29, 50, 72]),
    "nanoseconds": (
        encode.Time(np.timedelta64(10, "ns")),
        np.datetime64(NOON, "ns") + np.array([0, 10, 50], "m8[ns]"),
        [21e-9, 29e-9, 50e-9, 72e-9],
    ),
}


@pytest.mark.parametrize(("encoder", "keys", "places"), LINES.values(), ids=LINES)
def test_a_line_shows_each_value_where_it_is_recalled(encoder, keys, places):
    ax = plots.recall_map(filled(encoder, keys))
    assert shown_at(ax, [(x, 0.4) for x in places]) == ["a", "b", None, "c"]


def test_height_is_the_score():
    ax = plots.recall_map(filled(encode.Number(10), [0, 50, 50], "abb"))
    assert shown_at(ax, [(0, 0.8), (0, 1.2), (50, 1.8), (55, 1.2)]) == ["a", None, "b", None]


def test_points_are_drawn_as_x_and_y():
    ax = plots.recall_map(filled(encode.Point(1), [(0, 0), (5, 0), (5, 2)]))
    assert shown_at(ax, [(0, 0), (5, 0), (5, 2), (0, 2)]) == ["a", "b", "c", None]
    assert (ax.get_xlim(), ax.get_ylim()) == ((-2, 7), (-2, 4))


def test_places_are_drawn_with_north_up_and_never_off_the_globe():
    ax = plots.recall_map(filled(encode.Geo(3000), [(-12, -77), (80, 11), (-37, 175)]))
    assert shown_at(ax, [(-77, -12), (11, 80), (175, -37), (60, 0)]) == ["a", "b", "c", None]
    assert (ax.get_xlim()[1], ax.get_ylim()[1]) == (180, 90)


def test_a_memory_without_keys_needs_bounds():
    holo = filled(encode.Geo(100), [(47, 8)], memory=HolographicMemory)
    for mem in (holo, PhaseVectorMemory(resolution=1)):
        with pytest.raises(ValueError, match="bounds="):
            plots.recall_map(mem)
    mine = Figure().subplots()
    assert plots.recall_map(holo, ((45, 48), (5, 10)), mine) is mine
    assert shown_at(mine, [(8, 47), (6, 46)]) == ["a", None]


def test_bounds_where_nothing_is_recalled_give_a_blank_map():
    ax = plots.recall_map(filled(encode.Time(HOUR), [NOON]), (NOON + 5 * HOUR, NOON + 9 * HOUR))
    assert "0 values" in ax.get_title()
    assert ax.get_xlim() == pytest.approx(date2num([NOON + 5 * HOUR, NOON + 9 * HOUR]), abs=1e-6)


@pytest.mark.parametrize("bounds", [(5, 1), (0, np.inf), (0, np.nan), ((0, 1), (0, 1)), 7], ids=str)
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match=r"bounds.*\(low, high\)"):
        plots.recall_map(filled(encode.Number(1), [0]), bounds)


@pytest.mark.parametrize("encoder", [encode.Text(), encode.Symbol(), encode.Point(1, 3)], ids=repr)
def test_keys_that_cannot_be_drawn_are_refused(encoder):
    with pytest.raises(ValueError, match="line or a surface"):
        plots.recall_map(PhaseVectorMemory(encoder))


def test_many_values_get_no_legend():
    ax = plots.recall_map(filled(encode.Number(1), range(50), range(50)))
    assert ax.get_legend() is None
    assert len(np.unique(ax.collections[0].get_facecolor(), axis=0)) == 50


def test_a_map_too_coarse_to_show_every_key_says_so():
    assert "resolutions apart" in plots.recall_map(filled(encode.Number(1), [0, 1e9])).get_title()
    assert "apart" not in plots.recall_map(filled(encode.Number(1), [0, 1e3])).get_title()


@pytest.mark.parametrize("kind", ["png", "svg"])
def test_values_stay_text(kind):
    values = [r"$\oops{$", "_hidden", "Москва", 1, "1", True, "", "a\0\n", "x" * 999, "東京"]
    ax = plots.recall_map(filled(encode.Number(1), range(10), values))
    ax.figure.savefig(io.BytesIO(), format=kind)
    *plain, long, tokyo = labels(ax)
    assert plain == [r"$\oops{$", "_hidden", "Москва", "1", "'1'", "True", "''", r"a\x00\n"]
    assert len(long) < 30
    assert tokyo in ("東京", r"\u6771\u4eac")  # which depends on the fonts installed


class Sharded(PhaseVectorMemory):
    """A memory that reports whatever shards a test wants, so that it needs no million facts."""

    def __init__(self, rows, facts, encoder=None):
        super().__init__(encoder)
        self.rows, self.facts = np.array(rows, int), np.array(facts, int)

    def shards(self):
        return SimpleNamespace(rows=self.rows, facts=self.facts, noise=np.sqrt(self.rows / 2048))


def test_a_few_shards_get_a_bar_each():
    mine = Figure().subplots(2)
    load, noise = plots.shards(Sharded([2, 8, 1], [5, 8, 1]), mine)
    assert [load, noise] == list(mine)
    assert [bar.get_height() for bar in load.patches] == [5, 8, 1, 2, 8, 1]
    assert [bar.get_height() for bar in noise.patches] == pytest.approx(
        [1 / 32, 1 / 16, 0.0221], 0.01
    )
    assert load.get_title() == "14 facts in 3 shards"


@pytest.mark.parametrize(("crowd", "scale"), [(8, "linear"), (2**20, "log")])
def test_many_shards_get_histograms_that_leave_none_out(crowd, scale, rng):
    rows = rng.integers(1, 9, 200_000)
    load, noise = plots.shards(Sharded(rows, np.r_[crowd, rows[1:]]))
    load.figure.savefig(io.BytesIO())
    steps = [*load.patches, *noise.patches]
    assert [step.get_data().values.sum() for step in steps] == [200_000] * 3
    assert load.get_xscale() == scale


@pytest.mark.parametrize(
    ("encoder", "key", "panels"),
    [(encode.Number(1), 5, 3), (encode.Point(1), (1, 2), 3), (encode.Text(), "Lima", 2)],
)
def test_an_overview_has_the_plots_that_apply(encoder, key, panels):
    mem = Sharded([1], [1], encoder)
    mem.insert(key, "a")
    figure = plots.overview(mem)
    figure.savefig(io.BytesIO())
    titles = [ax.get_title().split()[0] for ax in figure.axes]
    assert titles == ["Recall", "1", "Noise:"][-panels:]


@pytest.mark.parametrize("plot", [plots.shards, plots.overview])
def test_a_memory_without_fields_is_refused(plot):
    with pytest.raises(ValueError, match="Symbol"):
        plot(Sharded([], []))


@pytest.mark.parametrize(("memory", "panels"), [(PhaseVectorMemory, 3), (HolographicMemory, 2)])
def test_an_overview_of_a_real_memory_counts_its_facts(memory, panels):
    figure = plots.overview(filled(encode.Number(1), range(60), range(60), memory))
    figure.savefig(io.BytesIO())
    assert len(figure.axes) == panels
    assert figure.axes[-2].get_title().startswith("60 facts in ")
    with pytest.raises(ValueError, match="Symbol"):
        plots.overview(filled(encode.Symbol(), ["key"]))


def test_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match=r'needs matplotlib; .* pip install "\.\[plot\]"'):
        plots.recall_map(filled(encode.Number(1), [0]))


def test_matplotlib_loads_late_and_pyplot_never(python):
    script = """
import io, sys, warm.plots
print("matplotlib" in sys.modules)
mem = warm.PhaseVectorMemory(resolution=1)
mem[0] = "a"
warm.plots.recall_map(mem).figure.savefig(io.BytesIO())
print("matplotlib" in sys.modules, "matplotlib.pyplot" in sys.modules)
"""
    assert python("-c", script).stdout.split() == ["False", "True", "False"]
