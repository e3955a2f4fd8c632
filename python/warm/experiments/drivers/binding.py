"""Which binding tells a filler's role, in a bundle of many facts."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from warm.experiments.baselines import bipolar, hrr
from warm.experiments.conditions import AllOf, AnyOf, Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment, Note, Observation, setting, timed
from warm.experiments.drivers.binding_stacks import (
    Dense,
    Facts,
    Majority,
    Phasors,
    Retriever,
    Stack,
    ThinnedUnion,
    Union,
    WinnersUnion,
    probe,
)

_DIM, _SYMBOLS = 16384, 2048
# XOR's query is cheaper than the hash's, and spends the difference on so many times the cells.
_WIDENING = 8
_CONTROLS: Mapping[str, Stack] = {
    "xor-native": Majority(_DIM, "xor", min_share=0.5),
    "xor-thinned": ThinnedUnion(_DIM, "xor"),
    "hash-permutation": Union(_DIM, "hash"),
    "involution": Union(_DIM, "involution"),
    "xor-union": Union(_DIM, "xor"),
    "xor-kwta": Majority(_DIM, "xor"),
    "xor-kwta-equal-latency": Majority(_WIDENING * _DIM, "xor"),
    "hash-kwta": WinnersUnion(_DIM, "hash"),
    "permutation": Union(_DIM, "permutation"),
}
# A union's density depends on the facts and not on the dimension, so both experiments share it.
_KNEE = "facts=320"


def controls(seed: int, quick: bool) -> Iterator[Observation]:
    loads = (40, 320) if quick else (40, 80, 160, 320, 640, 1280)
    for arm, stack in _CONTROLS.items():
        vectors = stack.vectors(np.random.default_rng([seed, 0]), 2 + _SYMBOLS)
        withdrawn = (5, 10, 20) if arm == "hash-permutation" and not quick else ()
        for count in (*withdrawn, *loads):
            facts = Facts.draw(np.random.default_rng([seed, count]), _SYMBOLS, count)
            found = probe(stack, vectors[:2], vectors[2:], facts)
            sound = {f"{name}_true_negatives": value for name, value in found.sound.items()}
            place = setting(dim=_DIM, facts=count) + ";status=withdrawn" * (count in withdrawn)
            yield Observation(arm, place, found.published | sound, found.seconds, found.nbytes)


def ratios_to_xor(means: Mapping[Cell, float]) -> dict[Cell, float]:
    ratios = {}
    for cell, value in means.items():
        if cell.arm in ("xor-native", "xor-thinned") and cell.metric == "d_prime" and value:
            hashed = cell._replace(arm="hash-permutation")
            name = f"d_prime_ratio_to_{cell.arm.replace('-', '_')}"
            ratios[hashed._replace(metric=name)] = means[hashed] / value
    return ratios


def baselines(seed: int, quick: bool) -> Iterator[Observation]:
    for dim in (2048,) if quick else (512, 2048, 8192):
        yield from _race(seed, dim, 512, (20, 320) if quick else (20, 40, 80, 160, 320))
    yield from _race(seed, 2048, 1024, (40,) if quick else (40, 80, 160, 320), run="first")


def _race(
    seed: int, dim: int, size: int, loads: tuple[int, ...], **run: str
) -> Iterator[Observation]:
    stacks: dict[str, Retriever] = {
        "hrr": Dense(dim, hrr),
        "map": Dense(dim, bipolar),
        "sparse": Union(dim, "involution"),
        "phasor": Phasors(dim),
    }
    rng = np.random.default_rng([seed, dim, size])
    retrieved = [count for count in loads if dim == 2048 and count <= 160 and not run]
    vectors = {
        arm: (stack.vectors(rng, max([2, *retrieved])), stack.vectors(rng, size))
        for arm, stack in stacks.items()
    }
    for count in loads:
        facts, place = Facts.draw(rng, size, count), setting(dim=dim, symbols=size, facts=count)
        place += f";{setting(**run)}" if run else ""
        dense = []
        for arm, stack in stacks.items():
            roles, symbols = vectors[arm]
            found = probe(stack, roles, symbols, facts)
            published, sound = found.published, found.sound
            if count in retrieved:
                answer, seconds = timed(partial(stack.retrieve, found.bundle, roles[:1], symbols))
                published["retrieval_approx"] = float(np.mean(answer == facts.first))
                if isinstance(stack, Dense):
                    dense.append((published["retrieval_approx"], seconds, found.nbytes))
                keyed = stack.store((roles[:count], symbols[facts.first]))
                answers = stack.retrieve(keyed, roles[:count], symbols)
                sound["keyed_retrieval"] = float(np.mean(answers == facts.first))
            yield Observation(arm, place, published, found.seconds, found.nbytes)
            yield Observation(f"{arm}-sound", place, sound, found.seconds, found.nbytes)
        if dense:
            share, seconds, nbytes = np.mean(dense, axis=0)
            metrics = {"retrieval_approx": share}
            yield Observation("hrr-and-map", place, metrics, seconds, nbytes, 1 / size)


_HASH, _XOR = Pick("hash-permutation", _KNEE), Pick("xor-native|xor-thinned", _KNEE)
_MAIN_KNEE = f"dim=2048;symbols=512;{_KNEE}"
_SPARSE, _DENSE = (Pick(arms, _MAIN_KNEE, "d_prime") for arms in ("sparse", "hrr|map"))
_SOUND = "with true negatives only, and a key for each fact in retrieval"

EXPERIMENTS = [
    Experiment(
        name="binding-controls",
        question="Does a sparse binding lose track of roles because it is its own inverse?",
        method=(
            "Each fact puts two of 2,048 sparse symbols (64 indices of 16,384) under two roles, "
            "and all facts share one bundle. Both symbols are then offered under the first role, "
            "and d′ says how well the right one stands out. The true-negative figures leave out "
            "wrong symbols that another fact does store there. We place the knee at 320 facts, "
            "where a union is nine tenths full. The claim also fails if the involution, which is "
            "its own inverse, comes within 0.5 of the hash. For equal latency, XOR gets a "
            "k-winners-take-all readout and eight times the cells and indices, a fixed factor so "
            "that reruns match. The race against dense bindings is in binding-baselines. Bytes "
            "are those of the bundle."
        ),
        arms=[
            Arm("xor-native", "Symmetric difference, majority bundle, Jaccard", integer=True),
            Arm("xor-thinned", "XOR pairs cut to 64 indices, in an OR-union", integer=True),
            Arm("hash-permutation", "The role hashes each index; OR-union", integer=True),
            Arm("involution", "Each index XOR the role's mask; OR-union", integer=True),
            Arm("xor-union", "Whole XOR pairs in an OR-union, fillers kept", "corrected", True),
            Arm("xor-kwta", "XOR; the 64 busiest cells win before the overlap", "added", True),
            Arm("xor-kwta-equal-latency", "The same, in 131,072 cells", "added", True),
            Arm("hash-kwta", "The hash; the busiest half win before the overlap", "added", True),
            Arm("permutation", "WARM's default: the role's own permutation", "warm", True),
        ],
        metric="d_prime",
        passes=Compare(_HASH, ">=", _XOR, plus=0.5, disjoint=True),
        kills=AnyOf(
            Compare(_HASH, "<", _XOR, plus=0.5, over="any"),
            Compare(Pick("xor-kwta*", _KNEE), ">=", _HASH, over="any"),
            Compare(_HASH, "<", Pick("involution", _KNEE), plus=0.5),
        ),
        trial=controls,
        chance=0,
        axis="facts",
        shown=f"dim={_DIM};facts=80|160|320|640|1280",
        derive=ratios_to_xor,
        remarks=(
            "Moving a filler's indices beats XOR at the knee, but the involution is its own "
            "inverse and does better still, so that property is not the cause: a bundle of XOR "
            "pairs shows that a filler is there, and hardly under which role. The majority is "
            "already nearly a k-winners-take-all, so that readout adds nothing to XOR. With more "
            "cells XOR is still behind at the knee, and overtakes the hash only when its union is "
            "full, where the hash with the same readout stays ahead."
        ),
        differences=[
            Note(
                "This figure was withdrawn as unstable, and is above the limit of 50 that the "
                "later ones are held to, as ours is. With five facts the scores hardly vary, and "
                "without the limit one seed's d′ ranges into the hundreds.",
                where="facts=5",
            ),
            Note(
                "At 40 facts, about half of the seeds have a negative that is in fact stored, "
                "which cuts d′ sharply. Over 500 seeds our means stay near those shown, and with "
                "true negatives only they come close to the published ones. So the eight published "
                "seeds probably had few such negatives.",
                arm="involution|hash-permutation",
                where="facts=40",
            ),
        ],
    ),
    Experiment(
        name="binding-baselines",
        question="Does the sparse stack tell a filler's role better than dense bindings do?",
        method=(
            "The facts and probes are those of binding-controls, over 512 symbols, or 1,024 in "
            "the first run. Dense arms add the bound pairs up and score by cosine, and the "
            "sparse one takes their OR and scores by containment. Retrieval unbinds the first "
            "role and counts the facts whose symbol is the single best match. The sound arms "
            "drop negatives that are in fact stored, and retrieve from a bundle in which each "
            "fact has its own key. The verdict is read at the knee of 320 facts in 2,048 "
            "dimensions, where we count a sparse AUC no higher than a dense one as a tie. Bytes "
            "are those of the bundle."
        ),
        arms=[
            Arm("hrr", "Gaussian vectors under circular convolution"),
            Arm("map", "Vectors of ±1 under the elementwise product"),
            Arm("sparse", "Sparse vectors under the involution, in an OR-union", integer=True),
            Arm("hrr-and-map", "The mean retrieval of the two dense arms"),
            Arm("hrr-sound", f"HRR {_SOUND}", "corrected"),
            Arm("map-sound", f"MAP {_SOUND}", "corrected"),
            Arm("sparse-sound", f"The sparse stack {_SOUND}", "corrected", True),
            Arm("phasor", "WARM's phase vectors, in an integer field", "warm", True),
            Arm("phasor-sound", f"Phase vectors {_SOUND}", "warm", True),
        ],
        metric="auc",
        passes=AllOf(
            Compare(_SPARSE, ">=", _DENSE, plus=0.2),
            Compare(_SPARSE, ">", _DENSE, disjoint=True),
        ),
        kills=AnyOf(
            Compare(_SPARSE, "<", _DENSE, plus=0.2, over="any"),
            Compare(Pick("sparse", _MAIN_KNEE), "<=", Pick("hrr|map", _MAIN_KNEE), over="any"),
        ),
        trial=baselines,
        chance=0.5,
        axis="facts",
        shown="dim=2048;symbols=512",
        remarks=(
            "The sparse stack leads in d′ at low loads because every member scores exactly 1, but "
            "its AUC ties there and is the lowest at the knee. Much of the published loss is "
            "negatives that are in fact stored, and the published retrieval gives one answer for "
            "all the facts. With both mended every arm does far better, and at the knee phase "
            "vectors have the best AUC, though their field is much the largest."
        ),
        differences=[
            Note(
                "Sampling error. At 20 facts the figure depends on whether any negative is in fact "
                "stored, which all the arms of a seed share. Our 20 seeds had few, and the mean of "
                "200 seeds lies between ours and the published one.",
                where="symbols=512;facts=20",
                metric="d_prime|auc",
            ),
            Note(
                "Sampling error in our 20 seeds: the mean of 200 seeds is within the published "
                "figure's own error.",
                where="symbols=512;facts=80|320",
                metric="d_prime|auc",
            ),
        ],
    ),
]
