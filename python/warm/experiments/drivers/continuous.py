"""Recall by the nearest stored number, and what limits it."""

from collections import defaultdict
from collections.abc import Mapping

from warm.experiments.conditions import AllOf, AnyOf, Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment, Note, setting
from warm.experiments.drivers import continuous_trials as trials
from warm.experiments.statistics import first_fall

_CHANCE, _TOLERABLE_PCT = 100 / len(trials.GRID), 90


def tolerable_loads(means: Mapping[Cell, float]) -> dict[Cell, float]:
    """The facts at which recall first falls through the bar, between the loads on either side."""
    curves = defaultdict(list)
    for cell, recall in means.items():
        facts = len(trials.GRID) + int(cell.parts["distractors"])
        curves[cell.arm, cell.parts["dim"]].append((facts, recall))
    return {
        Cell(arm, setting(dim=dim), "tolerable_facts"): facts_at_bar
        for (arm, dim), curve in curves.items()
        if (facts_at_bar := first_fall(curve, _TOLERABLE_PCT)) is not None
    }


def _tolerable(dim: int) -> Pick:
    return Pick("width-16", setting(dim=dim), "tolerable_facts")


def _width_arm(width: int) -> Arm:
    return Arm(f"width-{width}", f"Frequencies from 1 to {width}, of either sign", integer=True)


_SINGLE_PASS = Arm("single-pass", "One matched filter over the 13 grid symbols", integer=True)
_MEMORY = Arm("memory", "PhaseVectorMemory, asked beside any of as many grid keys", "warm", True)
_EVERY_FACT = (
    "The corrected task puts all the keys on one long grid, with fractional frequencies so that "
    "they do not wrap, makes every symbol a candidate, and asks 100 queries beside random keys."
)
_COSINE, _EXACT = (Pick(arm, metric="nearest_key_pct") for arm in ("cosine", "exact-match"))
_LOADED = "dim=1024;distractors=25|100|400|1000"
_LUCKY_SEEDS = Note(
    "Sampling error in our 20 seeds of eight queries: with no distractors the mean of 500 seeds is "
    "85, within the published figure's own error.",
    arm="width-4",
    where="dim=1024",
)

EXPERIMENTS = [
    Experiment(
        name="continuous-recall",
        question="Can integer phase vectors find the stored number that is nearest to a query?",
        method=(
            "A number turns each of 1,024 phases by a whole frequency of at most 4 steps in 256. "
            "The keys are the 13 multiples of ten up to 120, and eight queries fall between them. "
            "First the nearest key is picked from the keys themselves. Then each key is bound to "
            "an independent symbol in one field, distractors are added, and a query must recall "
            f"its nearest key's symbol. {_EVERY_FACT} Only a kill was published, so the claim "
            "passes if the cosine wins."
        ),
        arms=[
            Arm("exact-match", "The key with most equal phases; the first wins ties", integer=True),
            Arm("cosine", "The key with the highest summed cosine", integer=True),
            _SINGLE_PASS,
            Arm(
                "exact-match-random-ties", "Exact match, with ties drawn by lot", "corrected", True
            ),
            Arm("every-fact", "A long period, and every fact a candidate", "corrected", True),
            _MEMORY,
        ],
        metric="recall_pct",
        passes=Compare(_COSINE, ">", _EXACT),
        kills=Compare(_COSINE, "<=", _EXACT),
        trial=trials.recall,
        chance=_CHANCE,
        axis="distractors",
        shown="dim=1024",
        remarks=(
            "Exact match scores nothing only because its ties go to the first key, and drawn by "
            "lot it is near chance. The published keys repeat every 256, and the distractors "
            "cannot be chosen, which flatters recall at the highest load. The memory that WARM "
            "ships adds fields as it grows, and answers every query of the corrected task."
        ),
    ),
    Experiment(
        name="hard-snap-cleanup",
        question="Does snapping in turn to the best symbol and the best key improve recall?",
        method=(
            "The fields and queries are those of continuous-recall. The query picks the best "
            "symbol, that symbol picks the best grid key, and the key takes the query's place, "
            "for up to four rounds. The soft arm passes on a softmax mixture in place of each "
            "winner, with an inverse temperature of 8 where one clean fact scores 1."
        ),
        arms=[
            _SINGLE_PASS,
            Arm("hard-snap", "The best symbol and the best key, in turn", integer=True),
            Arm("soft-snap", "Mixtures of symbols and of keys, in turn", "corrected"),
            _MEMORY,
        ],
        metric="recall_pct",
        passes=Compare(Pick("hard-snap"), ">", Pick("single-pass")),
        kills=Compare(Pick("hard-snap"), "<=", Pick("single-pass")),
        trial=trials.cleanup,
        chance=_CHANCE,
        axis="distractors",
        shown="dim=1024",
        remarks=(
            "A snap forgets the query, so it can drift to a neighbouring key and rarely mends a "
            "mistake; the losses are small beside the error of eight queries a seed. Soft "
            "mixtures, at the one temperature that we tried, drift further. The memory that WARM "
            "ships needs no cleanup, even on the harder corrected task of continuous-recall."
        ),
    ),
    Experiment(
        name="kernel-width",
        question="Is it the width of the kernel that makes a field of only 13 numbers err?",
        method=(
            "The field of continuous-recall has no distractors here, and its frequencies reach up "
            "to a chosen width; the higher they go, the faster similarity falls with distance. "
            "The on-grid figure asks for the stored keys themselves, and is the mean over the "
            "dimensions. The corrected arms ask every whole number that is off the grid and has "
            "one nearest key. Only a kill was published, so the claim passes if some width is "
            "clearly above its bar."
        ),
        arms=[
            # The first study's width is the baseline.
            *map(_width_arm, sorted(trials.WIDTHS, key=lambda width: width != 4)),
            Arm("random", "Any frequency at all", integer=True),
            *(
                Arm(f"every-offset-{width}", f"Width {width}, at every offset", "corrected", True)
                for width in trials.CORRECTED_WIDTHS
            ),
            _MEMORY,
        ],
        metric="recall_pct",
        passes=Compare(Pick("width-*", "dim=1024"), ">", 85, over="any", disjoint=True),
        kills=Compare(Pick("width-*", "dim=1024"), "<=", 85),
        trial=trials.kernel_width,
        chance=_CHANCE,
        axis="dim",
        remarks=(
            "A wide kernel confuses neighbouring keys, and one that is too narrow does not reach a "
            "query between them. The plateaus of the narrow kernels come from the offsets of the "
            "eight fixed queries, but width 16 stays almost perfect at every offset. WARM's "
            "encoder takes its width from the resolution that it is given."
        ),
        differences=[
            Note(
                "The gap is two queries in 160. All our 20 seeds get exactly seven of eight, which "
                "leaves no spread to allow for it; over 500 seeds a few get the eighth, and the "
                "mean is 88.",
                arm="width-32",
                where="dim=2048",
            ),
            _LUCKY_SEEDS,
            Note(
                "Both figures are guesses: over 500 seeds ours is the chance of one in 13.",
                arm="random",
            ),
        ],
    ),
    Experiment(
        name="kernel-load",
        question="Do a sharper kernel and more dimensions both keep recall up as a field fills?",
        method=(
            "The fields of kernel-width take up to 1,000 distractors. No measure of the tolerable "
            f"load was published, so we take the facts at which recall falls to {_TOLERABLE_PCT}%, "
            "by linear interpolation. As the loads are far apart, a rise by half counts as "
            f"doubling. {_EVERY_FACT}"
        ),
        arms=[
            *map(_width_arm, (4, 8, 16)),
            *(
                Arm(f"every-fact-{width}", f"Width {width}, on all the facts", "corrected", True)
                for width in trials.CORRECTED_WIDTHS
            ),
            _MEMORY,
        ],
        metric="recall_pct",
        passes=AllOf(
            Compare(Pick("width-16", "dim=1024"), ">", Pick("width-4", "dim=1024")),
            Compare(_tolerable(2048), ">=", _tolerable(1024), times=1.5),
            Compare(_tolerable(4096), ">=", _tolerable(2048), times=1.5),
        ),
        kills=AnyOf(
            Compare(Pick("width-16", _LOADED), "<=", Pick("width-4", _LOADED)),
            Compare(_tolerable(4096), "<=", _tolerable(1024)),
        ),
        trial=trials.kernel_load,
        chance=_CHANCE,
        axis="distractors",
        shown="dim=1024",
        derive=tolerable_loads,
        remarks=(
            "Doubling the dimension about doubles the tolerable load, but as published, width 16 "
            "does not lead at the highest load, where eight queries a seed are too few to rank the "
            "widths. When every fact is asked for and every symbol is a candidate, recall under "
            "heavy load is far below the published figures. The memory that WARM ships stays "
            "perfect by adding fields, at a cost in bytes."
        ),
        differences=[
            Note(
                "The gap is one or two queries in 160. All our 20 seeds are perfect, which leaves "
                "no spread to allow for it; over 500 seeds about one query in 500 fails.",
                arm="width-16",
                where="dim=4096;distractors=100",
            ),
            _LUCKY_SEEDS,
        ],
    ),
]
