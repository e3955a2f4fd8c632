"""How much of one field can be read back: from damaged cues, and by cleverer readers."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import fmean

from warm.experiments.conditions import AllOf, Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment, Note, setting
from warm.experiments.drivers import readout_trials as trials
from warm.experiments.drivers.key_value import CHANCE, DIM

_TASK = (
    "One field of 1,024 dimensions sums random keys, each bound to one of 64 value vectors; the "
    "load is facts for each complex dimension. "
)
_MATCHED = "Picks the value whose binding with the key overlaps the field most."


def _hash_over_loads(means: Mapping[Cell, float]) -> dict[Cell, float]:
    """The hash's figures were published for no load in particular."""
    recalls = defaultdict(list)
    for cell, mean in means.items():
        if cell.arm == "exact-hash":
            where = setting(corruption=cell.parts["corruption"], status="asserted")
            recalls[cell._replace(setting=where)].append(mean)
    return {cell: fmean(each) for cell, each in recalls.items()}


def _knees(means: Mapping[Cell, float]) -> dict[Cell, float]:
    """The last load at which recall reaches a level. If none does, the first load bounds it."""
    curves: dict[str, dict[float, float]] = defaultdict(dict)
    for cell, mean in means.items():
        curves[cell.arm][float(cell.parts["load"])] = mean
    knees = {}
    for arm, curve in curves.items():
        for level in (50, 90):
            held = [load for load, recall in curve.items() if recall >= level]
            metric = f"knee_{level}_load" + ("" if held else "_upper_bound")
            knees[Cell(arm, setting(dim=DIM), metric)] = max(held, default=min(curve))
    return knees


def _low_load(means: Mapping[Cell, float]) -> dict[Cell, float]:
    return {
        cell._replace(setting=setting(**cell.parts | {"load": "low"})): mean
        for cell, mean in means.items()
        if cell.matches("bilinear", "load=0.1", "*")
    }


_LIGHT = "load=0.05|0.1|0.2;corruption=0.2"
NOISY_CUE = Experiment(
    name="noisy-cue",
    question="Does a field still answer a damaged key, where an exact hash cannot?",
    method=_TASK
    + (
        "About 40 keys are asked, after each of their phases is redrawn with the probability "
        "called corruption. The field is WARM's, whose cosine table has a scale of 127 where the "
        "published one had 16,384. The hash's published figures were only asserted; we measure "
        "them. We take near chance to be at most twice chance, and since no pass was published, "
        "ours is that the field's interval lies above that and above the hash."
    ),
    arms=[
        Arm("8-bit", "The matched filter, with 256 phases.", integer=True),
        Arm("4-bit", "The matched filter, with 16 phases.", integer=True),
        Arm("exact-hash", "A dictionary of whole keys.", integer=True),
        Arm("nearest-key", "Keeps every key, and takes the most similar.", "corrected", True),
        Arm(
            "nearest-key-small",
            "The same, with only as much of each key as fits in the bytes of the bare field.",
            "corrected",
            True,
        ),
    ],
    metric="recall_pct",
    passes=AllOf(
        Compare(Pick("8-bit|4-bit", _LIGHT), ">", 2 * CHANCE, disjoint=True),
        Compare(Pick("8-bit|4-bit", _LIGHT), ">", Pick("exact-hash", _LIGHT), disjoint=True),
    ),
    kills=Compare(Pick("8-bit|4-bit", _LIGHT), "<=", 2 * CHANCE, over="any"),
    trial=trials.noisy_cue,
    derive=_hash_over_loads,
    chance=CHANCE,
    axis="corruption",
    shown="load=0.2",
    remarks=(
        "The field degrades gently, and as well with 16 phases as with 256, but an exact hash is a "
        "weak rival. A search for the nearest key never errs here, and beats the field even when "
        "its keys are cut down to fit in the field's bytes."
    ),
)

_CHALLENGERS = Pick("whiten|hopfield-*|ens?|sparse-*", metric="knee_50_load")
CAMPAIGN = Experiment(
    name="readout-campaign",
    question="Can any of four changes to the readout make one field hold more facts?",
    method=_TASK
    + (
        "Every arm answers the same 48 or so keys. An arm's knee is the greatest load tried at "
        "which its mean recall is still 50%, or 90%. We take a knee near 0.5 to be one of at least "
        "0.45. The published ensembles had a bug, which is rerun as it was and also mended."
    ),
    arms=[
        Arm("base", _MATCHED, integer=True),
        Arm("whiten", "Gives every dimension of the field one length first.", integer=True),
        *(
            Arm(name, f"Cleans up by 12 rounds of softmax over the values, at sharpness {beta}.")
            for name, beta in trials.SHARPNESS.items()
        ),
        *(
            Arm(
                f"ens{n}", f"Adds the scores of {n} sub-fields, of which one holds the true values."
            )
            for n in trials.SUBFIELDS
        ),
        *(
            Arm(f"sparse-{density}", f"Keys keep {density:.0%} of their components.")
            for density in trials.DENSITIES
        ),
        *(
            Arm(f"ens{n}-mended", f"All {n} sub-fields hold the true values.", "corrected")
            for n in trials.SUBFIELDS
        ),
        Arm(
            "warm-decode",
            f"WARM's decoder, given every key, on a field with a {trials.LADDER_DB} dB ladder.",
            "warm",
            True,
        ),
    ],
    metric="recall_pct",
    passes=Compare(_CHALLENGERS, ">=", 0.45, over="any"),
    kills=Compare(_CHALLENGERS, "<=", Pick("base", metric="knee_50_load"), plus=0.05),
    trial=trials.campaign,
    derive=_knees,
    chance=CHANCE,
    axis="load",
    remarks=(
        "The ensembles' collapse is their bug, and once mended they are the matched filter again; "
        "the Hopfield rounds only confirm its first choice. No reader of one key at a time gains "
        "anything. WARM's decoder goes far beyond them, but needs all the keys, and facts that "
        "were written at graded strengths."
    ),
    differences=[
        Note(
            "The published figure appears to be a high draw of five seeds. The same study measured "
            "this matched filter on every fact in joint-decode and got 38%, which agrees with "
            "ours. The Hopfield arms repeat its answers.",
            "base|hopfield-*",
            "load=0.5",
        )
    ],
)

JOINT_DECODE = Experiment(
    name="joint-decode",
    question="Does reading all the facts together recover more than reading each alone?",
    method=_TASK
    + (
        "The soft decoder keeps a weighting of the values for every key. In each of 14 rounds, "
        "all keys at once are scored against the field less the others' weighted guesses, and a "
        "softmax of fixed sharpness gives their new weights. Every fact is scored, and we add a "
        "load of 0.4. The decoders' bytes include the keys. No pass was published: ours is a lead "
        "over the matched filter at some load, with disjoint intervals."
    ),
    arms=[
        Arm("matched-filter", _MATCHED, integer=True),
        Arm("soft-flat", "The soft decoder, on facts of equal strength."),
        Arm("soft-ladder", "The soft decoder, on facts whose amplitudes span a factor of 16."),
        Arm(
            "amp-flat",
            "True approximate message passing, by WARM's decode, on facts of equal strength.",
            "corrected",
            True,
        ),
        Arm("amp-ladder", "The same on WARM's ladder, of the same span.", "warm", True),
    ],
    metric="recall_pct",
    passes=Compare(Pick("soft-*"), ">", Pick("matched-filter"), over="any", disjoint=True),
    kills=Compare(Pick("soft-*"), "<=", Pick("matched-filter")),
    trial=trials.joint_decode,
    derive=_knees,
    chance=CHANCE,
    axis="load",
    remarks=(
        "The published decoder has no Onsager term and never adapts to the noise, so past its "
        "threshold it falls far below the matched filter. Message passing with both goes further "
        "on equal facts than the published ladder does, and further again on a ladder. All of "
        "them need the whole list of keys, and loads for each real number are half of these."
    ),
)


def _at_low_load(pairs: int) -> Pick:
    return Pick("bilinear", setting(load=0.1, pairs=pairs))


BILINEAR = Experiment(
    name="bilinear-readout",
    question="Does scoring pairs of dimensions read more than the matched filter?",
    method=_TASK
    + (
        "For each of about 24 keys and each value, the binding is taken out of the field, and the "
        "score sums one dimension times the conjugate of another over random pairs. Smaller sets "
        "of pairs are part of the larger. The published figures are for an unstated low load, "
        "which we take to be 0.1. We take holding to be a recall of 50% at a load of 0.75, and "
        "tracking the matched filter to be never leading it by more than 5 points."
    ),
    arms=[
        Arm("matched-filter", _MATCHED, integer=True),
        Arm("bilinear", "The second-order score, over a sample of pairs."),
        Arm("all-pairs", "Its limit: the squared magnitude of the overlap.", "corrected"),
    ],
    metric="recall_pct",
    passes=AllOf(
        *(
            Compare(_at_low_load(more), ">", _at_low_load(fewer))
            for fewer, more in pairwise(trials.PAIRS)
        ),
        Compare(Pick("bilinear", "load=0.75"), ">=", 50, over="any"),
    ),
    kills=Compare(Pick("bilinear"), "<=", Pick("matched-filter"), plus=5),
    trial=trials.bilinear,
    derive=_low_load,
    chance=CHANCE,
    axis="load",
    remarks=(
        "More pairs help only by approaching the squared magnitude of the matched filter's "
        "overlap. That has lost the sign and gained the noise of the imaginary part, so even all "
        "the pairs read less than the matched filter."
    ),
)

EXPERIMENTS = [NOISY_CUE, CAMPAIGN, JOINT_DECODE, BILINEAR]
