"""Stores that are solved for instead of summed."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from warm import CodedStore, HolographicMemory, PhaseVectorMemory, encode
from warm.experiments import statistics
from warm.experiments.baselines import hrr, linear
from warm.experiments.baselines.hrr import Array
from warm.experiments.conditions import AllOf, Compare, Pick
from warm.experiments.declaration import Arm, Experiment, Observation, setting, timed
from warm.experiments.drivers.decoders_shared import VALUES, field_bytes

_DIM = 256
_HALF = _DIM // 2
_SLIGHT_PENALTY = 1e-6
# An exact key reads this near to a whole number, and a cue does so once in 25 times.
_WHOLE = 0.02


class _Store(NamedTuple):
    read: Callable[[Array], Array]
    nbytes: float


# For each metric, the store that is asked and the queries.
_Tests: TypeAlias = Mapping[str, tuple[_Store, Array]]


def _facts(rng: np.random.Generator, load: float) -> tuple[Array, Array]:
    count = round(load * _DIM)
    return rng.standard_normal((count, _DIM)), rng.integers(VALUES, size=count)


def _observe(arm: str, where: str, values: Array, tests: _Tests) -> Observation:
    metrics, seconds = {}, 0.0
    for metric, (store, queries) in tests.items():
        answers, taken = timed(partial(store.read, queries), len(values))
        metrics[metric] = statistics.percent(answers == values)
        seconds += taken / len(tests)
    stores = {store for store, _ in tests.values()}
    return Observation(arm, where, metrics, seconds, sum(store.nbytes for store in stores))


def _rounding(vector: Array, bits: int) -> _Store:
    return _Store(lambda keys: linear.nearest_level(keys @ vector, VALUES), len(vector) * bits / 8)


def _ridge(keys: Array, values: Array, penalty: float, levels: int = VALUES) -> _Store:
    """It reads as many of a query's first coordinates as `keys` has."""
    vector = linear.ridge(keys, values, penalty)
    scale, offset = linear.calibration(keys @ vector, values)
    return _Store(
        lambda cues: linear.nearest_level(
            scale * (cues[:, : len(vector)] @ vector) + offset, levels
        ),
        vector.nbytes,
    )


def _hebbian(rng: np.random.Generator, keys: Array, values: Array, size: int) -> _Store:
    """It takes the last `size` coordinates of a key."""
    store = linear.Hebbian(keys[:, -size:], values, rng.standard_normal((VALUES, size)))
    return _Store(lambda cues: store.read(cues[:, -size:]), store.matrix.nbytes)


def _hrr(rng: np.random.Generator, keys: Array, values: Array) -> _Store:
    codebook = hrr.unitary(rng, VALUES, _DIM)
    bundle = hrr.bind(keys, codebook[values]).sum(axis=0)
    return _Store(lambda cues: (hrr.unbind(bundle, cues) @ codebook.T).argmax(1), bundle.nbytes)


def _corrected(base: _Store, keys: Array, values: Array) -> _Store:
    """The base's answer, plus a solved correction wherever that reads as a whole number."""
    vector = linear.ridge(keys[:, :_HALF], values - base.read(keys), _SLIGHT_PENALTY)

    def read(cues: Array) -> Array:
        corrections = cues[:, :_HALF] @ vector
        whole = np.rint(corrections)
        return np.asarray(base.read(cues) + whole * (np.abs(corrections - whole) < _WHOLE))

    return _Store(read, base.nbytes + vector.nbytes)


def _warm_memory(keys: Array, values: Array, seed: int) -> _Store:
    memory = PhaseVectorMemory(encode.Embedding(_DIM), seed=seed)
    memory.insert_many(keys, values.tolist())
    return _Store(lambda cues: np.array(memory.recall_many(cues, force=True).values), memory.nbytes)


def _pseudo_inverse_trial(seed: int, quick: bool) -> Iterator[Observation]:
    rng = np.random.default_rng([seed, 0])
    for load in (0.3, 1, 1.2) if quick else (0.3, 0.5, 0.8, 1, 1.2, 1.5, 2):
        keys, values = _facts(rng, load)
        vector, names = linear.ridge(keys, values, 0), np.arange(len(values))
        stores = {
            "exact": (_rounding(vector, 64), keys),
            "quantized": (_rounding(linear.quantize(vector, 12), 12), keys),
            "six-bit": (_rounding(linear.quantize(vector, 6), 6), keys),
            "warm-solve": (_warm_solved(names, values, seed), names),
            "warm-coded": (_warm_coded(names, values, seed), names),
        }
        for arm, test in stores.items():
            seen = _observe(arm, setting(dim=_DIM, load=load), values, {"recall_pct": test})
            useful_bits = seen.metrics["recall_pct"] / 100 * len(values) * np.log2(VALUES)
            efficiency = useful_bits / (8 * seen.nbytes)
            yield seen._replace(metrics={**seen.metrics, "efficiency": efficiency})


def _warm_solved(names: Array, values: Array, seed: int) -> _Store:
    memory = HolographicMemory.solve(names.tolist(), values.tolist(), _HALF, seed=seed).quantize(6)
    return _Store(
        lambda keys: np.array(memory.recall_many(keys, force=True).values), field_bytes(memory)
    )


def _warm_coded(names: Array, values: Array, seed: int) -> _Store:
    store = CodedStore(names.tolist(), values.tolist(), error_rate=1, seed=seed)
    return _Store(lambda keys: np.array(store.get_many(keys)), store.nbytes)


def _ridge_trial(seed: int, quick: bool) -> Iterator[Observation]:
    rng = np.random.default_rng([seed, 1])
    for load in (0.5,) if quick else (0.3, 0.5, 0.8, 1):
        keys, values = _facts(rng, load)
        noisy, bits = keys + 0.5 * rng.standard_normal(keys.shape), values % 2
        memory = _warm_memory(keys, values, seed)
        # It has no penalty, so its one result stands beside each.
        unpenalised = _observe("warm-noisy-key", "", values, {"recall_pct": (memory, noisy)})
        for penalty in 0, 0.001, 0.01, 0.1, 1:
            where = setting(dim=_DIM, **{"lambda": penalty}, load=load)
            store, binary = _ridge(keys, values, penalty), _ridge(keys, bits, penalty, 2)
            yield _observe("exact-key", where, values, {"recall_pct": (store, keys)})
            yield _observe("noisy-key", where, values, {"recall_pct": (store, noisy)})
            for arm, queries in ("binary-exact-key", keys), ("binary-noisy-key", noisy):
                seen = _observe(arm, where, bits, {"recall_pct": (binary, queries)})
                yield seen._replace(chance=50)
            yield unpenalised._replace(setting=where)


def _fusion_trial(seed: int, quick: bool) -> Iterator[Observation]:
    rng = np.random.default_rng([seed, 2])
    for load in (0.3, 0.75) if quick else (0.1, 0.3, 0.5, 0.75, 1):
        keys, values = _facts(rng, load)
        cues = np.where(rng.random(keys.shape) < 0.3, rng.standard_normal(keys.shape), keys)
        base = _hebbian(rng, keys, values, _HALF)
        # One store answers both kinds of query, except in the fused arm.
        stores = {
            "coded": [_ridge(keys, values, _SLIGHT_PENALTY)],
            "hebbian": [_hebbian(rng, keys, values, _DIM)],
            "fused": [_ridge(keys[:, :_HALF], values, _SLIGHT_PENALTY), base],
            "equal-storage": [_hrr(rng, keys, values)],
            "residual": [_corrected(base, keys, values)],
            "warm": [_warm_memory(keys, values, seed)],
        }
        for arm, parts in stores.items():
            tests = {"exact_recall_pct": (parts[0], keys), "cue_recall_pct": (parts[-1], cues)}
            yield _observe(arm, setting(dim=_DIM, load=load), values, tests)


_KEEPS_KEYS = "WARM's growing memory of embeddings, which keeps its keys"
_BOTH = "exact_recall_pct|cue_recall_pct"
_SOME_PENALTY, _NO_PENALTY = "lambda=0.*|1", "lambda=0"

EXPERIMENTS = [
    Experiment(
        name="pseudo-inverse-store",
        question="How many facts does a vector hold if it is solved for instead of summed?",
        method="Keys are Gaussian vectors of 256 reals, and values are whole numbers below 64. "
        "The store is the least-squares vector whose product with each key is its value, and a "
        "read rounds that product. We take about 100% to mean 99% or more. Efficiency is the "
        "bits of the values that are right over the bits stored. WARM's arms take named keys.",
        arms=[
            Arm("exact", "The solution in double precision."),
            Arm("quantized", "The solution rounded to 12 bits."),
            Arm("six-bit", "The solution rounded to the 6 bits that a value has.", "corrected"),
            Arm("warm-solve", "WARM's solved field of as many numbers, at 6 bits.", "warm", True),
            Arm("warm-coded", "WARM's CodedStore, which grows with the facts.", "warm", True),
        ],
        metric="recall_pct",
        passes=Compare(Pick("exact", "load=0.*|1"), ">=", 99),
        kills=Compare(Pick("exact", "load=0.*"), "<", 90, over="any"),
        trial=_pseudo_inverse_trial,
        remarks="The vector holds a fact a dimension only by spending 12 or 64 bits on each value "
        "of 6: rounded to 6 bits it fails at every load, and any write needs all the keys "
        "and a new solve. WARM's solved field is also past its capacity at these loads. "
        "Its CodedStore is exact at all of them, and is the better use of bits.",
        chance=100 / VALUES,
        axis="load",
    ),
    Experiment(
        name="ridge-store",
        question="Does a ridge penalty on a solved store trade capacity for tolerance of noisy "
        "keys?",
        method="Gaussian keys of 256 reals are regressed on values below 64, with a penalty "
        "lambda relative to the keys' mean energy, or by the pseudo-inverse where it is 0. A "
        "fitted scale and offset undo the shrinkage before a reading is rounded. Noisy keys have "
        "Gaussian noise of deviation 0.5. We take a rise in noisy recall to be a gain of 5 points "
        "from some penalty at some load. No kill was published, and ours is that noisy recall "
        "stays under 10% everywhere.",
        arms=[
            Arm("exact-key", "Read with the stored keys."),
            Arm("noisy-key", "Read with noisy keys."),
            Arm("binary-exact-key", "Two values, read with the stored keys.", "corrected"),
            Arm("binary-noisy-key", "Two values, whose gap can outlast the noise.", "corrected"),
            Arm("warm-noisy-key", f"{_KEEPS_KEYS} and has no penalty.", "warm", True),
        ],
        metric="recall_pct",
        passes=Compare(
            Pick("noisy-key", _SOME_PENALTY),
            ">",
            Pick("noisy-key", _NO_PENALTY),
            plus=5,
            over="any",
        ),
        kills=Compare(Pick("noisy-key"), "<", 10),
        trial=_ridge_trial,
        remarks="The penalty costs capacity and buys nothing, since noise of this size moves a "
        "reading over many of the 64 levels. With two values the promised trade does "
        "appear at high loads. WARM's memory answers the noisy keys, but it keeps every "
        "key and so is far larger.",
        chance=100 / VALUES,
        axis="lambda",
        shown="load=0.8",
    ),
    Experiment(
        name="base-plus-residual",
        question="Can one store be both exact for stored keys and tolerant of corrupted ones?",
        method="The 256 coordinates of a Gaussian key go to a solved vector, to a Hebbian matrix, "
        "or half to each. The matrix sums outer products of keys with 64 Gaussian value vectors. "
        "A cue is a key with three in ten of its coordinates drawn afresh. No thresholds were "
        "published. We take the fused store to do both if it gets 90% of both kinds of query up "
        "to load 0.3, and at some load beats the matrix alone on exact keys, without which its "
        "solved half adds nothing. It is killed if the matrix alone is never worse at either.",
        arms=[
            Arm("coded", "A solved vector over the whole key."),
            Arm("hebbian", "A square Hebbian matrix over the whole key."),
            Arm("fused", "Half of each, with a reader that is told which to ask."),
            Arm("equal-storage", "A summed HRR vector as small as the solved one.", "corrected"),
            Arm(
                "residual",
                "The solved half stores the matrix's errors, and the reader is told nothing.",
                "corrected",
            ),
            Arm("warm", f"{_KEEPS_KEYS}.", "warm", True),
        ],
        metric="cue_recall_pct",
        passes=AllOf(
            Compare(Pick("fused", "load=0.1|0.3", _BOTH), ">=", 90),
            Compare(
                Pick("fused", metric="exact_recall_pct"),
                ">",
                Pick("hebbian", metric="exact_recall_pct"),
                over="any",
            ),
        ),
        kills=AllOf(
            *(
                Compare(Pick("hebbian", metric=metric), ">=", Pick("fused", metric=metric))
                for metric in _BOTH.split("|")
            )
        ),
        trial=_fusion_trial,
        remarks="The comparison is confounded, since the matrix holds 256 times as many numbers "
        "as the solved vector, and a summed store of the vector's size does badly at both "
        "tasks. The fused store keeps no residual and is told which kind of query it has. "
        "One that does keep a residual needs no telling and degrades gently, but it too "
        "is no better than the whole matrix.",
        chance=100 / VALUES,
        axis="load",
    ),
]
