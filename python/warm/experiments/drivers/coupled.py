"""Spatially coupled codes against the dense random bundle, under noise and erasure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from warm import Field
from warm.experiments.baselines.hrr import Array
from warm.experiments.baselines.message_passing import GaussianCode, amp, encode
from warm.experiments.conditions import Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment, Note, Observation, setting, timed
from warm.experiments.drivers.decoders_shared import (
    LADDER_DB,
    VALUES,
    decoded,
    field_bytes,
    filled,
    recall,
)
from warm.experiments.statistics import first_fall

_GROUPS = 32
_ROUNDS = 300
_RELIABLE = 0.9
_TALL_BLOCKS = 4
# The nearest size to the frontier's that WARM can cut into blocks.
_WARM_REALS = 1024
_WARM_DESIGNS = {"warm-flat": (0, 1), "warm-ladder": (LADDER_DB, 1), "warm-coupled": (0, 8)}


class _Shape(NamedTuple):
    dim: int
    width: int


class _Damage(NamedTuple):
    kind: str
    share: float


_CROSSING, _FRONTIER = _Shape(986, 3), _Shape(1014, 8)
_CLEAN = [_Damage("noise", 0)]
_DAMAGES = [
    *_CLEAN,
    *(_Damage("noise", share) for share in (0.1, 0.2, 0.4)),
    *(_Damage("dropout", share) for share in (0.1, 0.2, 0.3)),
]
_MAIN_FACTS = 288
_FRONTIER_FACTS = (224, _MAIN_FACTS, 320)
# Two figures were published by load alone. These are the frontier's facts at those loads.
_FACTS_AT_LOAD = {0.25: 253, 0.3: 304}
_HIGH_FACTS = (352, 384, 416, 448)
_DENSE_FACTS = sorted({*_FRONTIER_FACTS, *_FACTS_AT_LOAD.values(), 272})
_ALL_FACTS = sorted({*_FRONTIER_FACTS, *_FACTS_AT_LOAD.values(), *_HIGH_FACTS})
_ADDED_FACTS = (*_FRONTIER_FACTS, *_HIGH_FACTS)
_SWEEPS: Mapping[str, Sequence[int]] = {
    "dense": _DENSE_FACTS,
    "coupled": _ALL_FACTS,
    "ladder": _ADDED_FACTS,
    "redundant-start": _ADDED_FACTS,
    "two-layer": _ADDED_FACTS,
}


def _code(arm: str, normals: Array, shape: _Shape, facts: int) -> GaussianCode:
    groups, width = (1, 1) if arm in ("dense", "ladder") else (_GROUPS, shape.width)
    heights, amplitudes = np.ones(groups + width - 1), np.ones(facts)
    if arm == "ladder":
        amplitudes = 10 ** np.linspace(0, -LADDER_DB / 20, facts)
    elif arm == "redundant-start":
        heights[:_TALL_BLOCKS] = 2
    elif arm == "two-layer":
        amplitudes[1::2] = 0.5
    return GaussianCode(normals, shape.dim, VALUES, amplitudes, heights, width)


def _where(shape: _Shape, facts: int, damage: _Damage | None = None) -> str:
    harm = {damage.kind: damage.share} if damage else {}
    return setting(dim=shape.dim, facts=facts, groups=_GROUPS, width=shape.width, **harm)


def _harm(rng: np.random.Generator, store: Array, damage: _Damage) -> tuple[Array, Array]:
    """The store with its noise, and the mask of its lost rows."""
    if damage.kind == "noise":
        noise = damage.share * store.std() * rng.standard_normal(store.shape)
        return store + noise, np.zeros(len(store), bool)
    return store, rng.permutation(len(store)) < round(damage.share * len(store))


def _float_arm(
    rng: np.random.Generator,
    arm: str,
    code: GaussianCode,
    values: Array,
    damages: Mapping[str, _Damage],
) -> Iterator[Observation]:
    store = encode(code, values)
    harmed = [_harm(rng, store, damage) for damage in damages.values()]
    stores, erased = map(np.array, zip(*harmed, strict=True))
    job = partial(amp, code, stores, _ROUNDS, erased=erased)
    beliefs, seconds = timed(job, len(values) * len(damages))
    for where, answers in zip(damages, beliefs.argmax(axis=-1).T, strict=True):
        yield Observation(arm, where, recall(answers, values), seconds, store.nbytes + code.nbytes)


def _warm_arm(
    rng: np.random.Generator, arm: str, seed: int, values: Array, damages: Mapping[str, _Damage]
) -> Iterator[Observation]:
    ladder_db, coupling = _WARM_DESIGNS[arm]
    memory = filled(values, _WARM_REALS, seed, ladder_db=ladder_db, coupling=coupling)
    for where, damage in damages.items():
        sums, erased = _harm(rng, memory.field.to_array(), damage)
        harmed = memory.with_field(Field(np.rint(sums).astype(np.int64)))
        yield Observation(arm, where, *decoded(harmed, values, erased), field_bytes(harmed))


def _trial(seed: int, quick: bool) -> Iterator[Observation]:
    rng = np.random.default_rng([seed, 0])
    most = _MAIN_FACTS if quick else max(_ALL_FACTS)
    normals = rng.standard_normal(most * VALUES * _FRONTIER.dim, np.float32)
    values = rng.integers(VALUES, size=most)

    def damages(facts: int, is_damaged: bool) -> dict[str, _Damage]:
        chosen = (_DAMAGES[:2] if quick else _DAMAGES) if is_damaged else _CLEAN
        return {_where(_FRONTIER, facts, damage): damage for damage in chosen}

    for arm, sweep in _SWEEPS.items():
        is_published = arm in ("dense", "coupled")
        if is_published and not quick:
            code = _code(arm, normals, _CROSSING, _MAIN_FACTS)
            crossing = {_where(_CROSSING, _MAIN_FACTS): _CLEAN[0]}
            yield from _float_arm(rng, arm, code, values[:_MAIN_FACTS], crossing)
        for facts in [_MAIN_FACTS] if quick else sweep:
            is_damaged = facts in _FRONTIER_FACTS if is_published else facts == _MAIN_FACTS
            code = _code(arm, normals, _FRONTIER, facts)
            yield from _float_arm(rng, arm, code, values[:facts], damages(facts, is_damaged))
    for arm in _WARM_DESIGNS:
        for facts in [_MAIN_FACTS] if quick else _ALL_FACTS:
            chosen = damages(facts, facts in _FRONTIER_FACTS)
            yield from _warm_arm(rng, arm, seed, values[:facts], chosen)


def _derive(means: Mapping[Cell, float]) -> dict[Cell, float]:
    curves: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for cell, mean in means.items():
        if (parts := cell.parts)["dim"] == str(_FRONTIER.dim):
            curves[cell.arm, cell.setting.rpartition(";")[2]][int(parts["facts"])] = mean
    derived = {}
    for (arm, damage), curve in curves.items():
        if curve.keys() >= set(_FRONTIER_FACTS):
            held = [facts for facts, mean in curve.items() if mean >= _RELIABLE]
            derived[Cell(arm, damage, "capacity_load")] = max(held, default=0) / _FRONTIER.dim
        if damage != "noise=0":
            continue
        if (knee := first_fall(curve.items(), _RELIABLE)) is not None:
            where = setting(groups=_GROUPS, status="asserted") if arm == "coupled" else ""
            derived[Cell(arm, where, "knee_load_approx")] = knee / _FRONTIER.dim
        for load, facts in _FACTS_AT_LOAD.items():
            if facts in curve:
                groups = {"groups": _GROUPS} if (arm, load) == ("coupled", 0.3) else {}
                derived[Cell(arm, setting(load=load, **groups), "recall")] = curve[facts]
    return derived


_USEFUL = "facts=288;noise=0|0.1"

EXPERIMENTS = [
    Experiment(
        name="coupled-code-frontier",
        question="At equal storage, does a spatially coupled code hold more facts than a dense "
        "random bundle, and still do so under noise?",
        method="Each fact adds one of its own 64 Gaussian columns to a real vector, and "
        "approximate message passing (AMP) finds all of them together, for up to 300 rounds or "
        "until no belief moves. A dense column fills the vector. A coupled one fills a band of 8 "
        "blocks, which slides along over 32 groups of facts (3 blocks in one run at 986 "
        "dimensions). The vector is read clean, with Gaussian noise relative to its own "
        "deviation, or with known rows lost. The claim passes if coupling wins at 288 facts both "
        "clean and at noise 0.1, and is killed if it wins under no noise. Capacity is the "
        "highest load tried with 90% recall, or 0 if there is none, and the knee is where clean "
        "recall crosses 90%. Figures published with a load but no size are taken at 1,014 "
        "dimensions. The three added codes were never specified, so their designs are ours, "
        "fixed before the run, and they are damaged only at 288 facts. WARM has 512 complex "
        "dimensions, which is 1% more numbers, and loses whole dimensions. Bytes include the "
        "columns that a decoder must hold.",
        arms=[
            Arm("dense", "Every column is spread over the whole vector."),
            Arm("coupled", "Each group of facts touches a band of blocks."),
            Arm("ladder", "Dense, with amplitudes spread evenly over 12 dB.", "added"),
            Arm("redundant-start", "Coupled, with the first four blocks twice as tall.", "added"),
            Arm("two-layer", "Coupled, with every other fact at half the amplitude.", "added"),
            Arm("warm-flat", "WARM's decode of a plain field of bound phasors.", "warm", True),
            Arm("warm-ladder", "The same with a ladder of 12 dB.", "warm", True),
            Arm("warm-coupled", "The same with coupling over 8 blocks.", "warm", True),
        ],
        metric="recall",
        passes=Compare(Pick("coupled", _USEFUL), ">", Pick("dense", _USEFUL), disjoint=True),
        kills=Compare(Pick("coupled", "noise=0.*"), "<=", Pick("dense", "noise=0.*")),
        trial=_trial,
        chance=1 / VALUES,
        axis="facts",
        shown="dim=1014;noise=0",
        derive=_derive,
        remarks="Coupling wins clean and under mild noise but loses under heavy noise, its width "
        "was tuned on this task, and its columns are not bindings, so the decoder must "
        "hold a large matrix. Our taller starting blocks only take rows from the rest and "
        "do harm, two layers hold the most clean facts, and a ladder bears noise best. "
        "WARM's ladder matches the float one with real bindings and no matrix, while its "
        "coupling, over few blocks in so small a field, gains less.",
        differences=[
            Note(
                "At this load a seed either decodes fully or stalls with about half right, so a "
                "mean of six depends on how many were lucky. In 60 further seeds, 7 decoded fully "
                "when clean and 2 at noise 0.1. The published means are what two and one of six "
                "would give.",
                "dense",
                "dim=1014;facts=288;noise=0|0.1",
            ),
            Note(
                "A few seeds stall partway along the chain: 5 of 60 further seeds fell below 90%. "
                "One such seed in five would give the published mean.",
                "coupled",
                "dim=986",
            ),
            Note(
                "This looks like sampling error on both sides: 30 further seeds gave a mean of "
                "0.45, with a deviation of 0.06.",
                "dense",
                "dim=986",
            ),
            Note(
                "How the decoder allowed for lost rows was not published, and it matters: ours "
                "counts only the rows that remain, and in 8 further seeds one that counts them "
                "all got 0.60 and 0.28. The published figures lie between the two, and we could "
                "not find the rule that gives them.",
                "coupled",
                "dropout=0.1|0.2",
            ),
            Note(
                "This knee was asserted with no run behind it. At the only size and width with a "
                "published frontier, recall falls well before it.",
                "coupled",
                "groups=32;status=asserted",
            ),
        ],
        incomparable=[
            Note(
                "It was asserted with no run, and neither its size nor its window was given.",
                "coupled-smooth-window",
            ),
            Note(
                "It was asserted with no run, and neither its size nor its width was given.",
                where="groups=16",
            ),
        ],
    )
]
