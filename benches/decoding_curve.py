"""Print the tables of docs/capacity.md, and draw its curves. It takes about five minutes."""

import math
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import warm
from warm import Field, HolographicMemory

DIM, VALUES, SEEDS = 1024, 64, 20


class Outcome(NamedTuple):
    right: float
    wrong: float
    forced: float
    certified: float
    bits: float


def trial(load, seed, *, read="decode", dim=DIM, noise=0, erased=0, bits=None, **design):
    rng, keys = np.random.default_rng(seed), np.arange(int(load * dim))
    values = rng.integers(0, VALUES, len(keys))
    if read == "solve":
        holo = HolographicMemory.solve(keys, values, dim, seed=seed)
    else:
        holo = HolographicMemory(dim=dim, values=range(VALUES), seed=seed, **design)
        holo.insert_many(keys, values)
    sums, lost = holo.field.to_array(), rng.permutation(dim) < erased * dim
    if noise or erased:
        sums += np.rint(rng.normal(0, noise * sums.std(), sums.shape)).astype(np.int64)
        holo = holo.with_field(Field(np.where(lost[:, None], 0, sums)))
    holo = holo.quantize(bits) if bits else holo
    if read == "decode":
        found, guessed = (holo.decode(keys, erased=lost, force=force) for force in (False, True))
    else:
        found, guessed = (holo.recall_many(keys, force=force) for force in (read == "solve", True))
    right, forced = (np.array(one.values) == values for one in (found, guessed))
    certified = getattr(found, "certified", False)
    return right.mean(), (found.found & ~right).mean(), forced.mean(), certified, holo.bits


def measure(load, seeds=SEEDS, **setting):
    return Outcome(*np.mean([trial(load, seed, **setting) for seed in range(seeds)], axis=0))


def table(rows):
    print("\n| Setting | Load | Right | Wrong | Forced | Certified | Bits | Efficiency |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, load, setting in rows:
        one = measure(load, **setting)
        useful = one.right * load * math.log2(VALUES) / (2 * one.bits)
        print(
            f"| {name} | {load} | {one.right:.2%} | {one.wrong:.2%} | {one.forced:.2%} "
            f"| {one.certified:.0%} | {one.bits:.0f} | {useful:.2f} |",
            flush=True,
        )


def curves():
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    loads = np.geomspace(0.02, 4, 70)
    for label, setting in {
        "recall": {"read": "recall"},
        "solve": {"read": "solve"},
        "decode": {},
        "24 dB, 8 bits": {"ladder_db": 24, "bits": 8},
        "60 dB": {"ladder_db": 60},
    }.items():
        outcomes = [measure(load, seeds=4, **setting) for load in loads]
        (line,) = axes.semilogx(loads, [100 * one.right for one in outcomes], label=label)
        axes.semilogx(loads, [100 * one.forced for one in outcomes], ":", color=line.get_color())
    ticks = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 4]
    axes.set_xticks(ticks, map(str, ticks), minor=False)
    axes.set(xlabel="Facts a dimension", ylabel="Right, % (dotted: forced)")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "decoding.png", dpi=110)


def coupling():
    print("\n| Dimensions | Load | Flat | 8 dB | 12 dB | 16 blocks | 64 blocks |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    designs = [{}, {"ladder_db": 8}, {"ladder_db": 12}, {"coupling": 16}, {"coupling": 64}]
    for dim, load in [(4096, 0.55), (4096, 0.6), (16384, 0.6), (16384, 0.63), (16384, 0.65)]:
        shares = [measure(load, seeds=5, dim=dim, noise=0.2, **one).right for one in designs]
        print(f"| {dim:,} | {load} |", *(f"{share:.1%} |" for share in shares), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", warm.CapacityWarning)
    table(
        [
            ("`recall`", 0.038, {"read": "recall"}),
            ("`recall`", 0.45, {"read": "recall"}),
            ("`solve`", 0.33, {"read": "solve"}),
            ("`solve`, 4 bits", 0.33, {"read": "solve", "bits": 4}),
            ("`solve`", 0.5, {"read": "solve"}),
            ("Flat", 0.45, {}),
            ("Flat, 4 bits", 0.45, {"bits": 4}),
            ("Flat", 0.5, {}),
            ("Flat", 0.55, {}),
            ("Flat", 0.6, {}),
            ("14 dB, noise of 10%", 0.7, {"ladder_db": 14, "noise": 0.1}),
            ("16 dB, a tenth erased", 0.7, {"ladder_db": 16, "erased": 0.1}),
            ("24 dB, 8 bits", 1.0, {"ladder_db": 24, "bits": 8}),
            ("24 dB, 8 bits", 1.3, {"ladder_db": 24, "bits": 8}),
            ("60 dB", 2.0, {"ladder_db": 60}),
            ("60 dB, 14 bits", 2.0, {"ladder_db": 60, "bits": 14}),
            ("60 dB", 3.0, {"ladder_db": 60}),
        ]
    )
    coupling()
    curves()
