"""Print the tables of docs/factorizing.md, and draw its curve. It takes about five minutes."""

import time
from functools import reduce
from operator import mul
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import warm
from warm import Codebook, PhaseVector

DIM = 1024
ENTRIES = [16, 32, 48, 64, 96, 128, 256, 500, 1000, 2000, 3000, 5000]
CLASSIC_SWEEPS = 1000


def pose(sizes, count, seed=100):
    vectors = [PhaseVector.random(size, DIM, 8 * seed + at) for at, size in enumerate(sizes)]
    truth = np.random.default_rng(seed).integers(0, sizes, (count, len(sizes)))
    products = reduce(mul, (book[column] for book, column in zip(vectors, truth.T, strict=True)))
    return list(map(Codebook.from_vectors, vectors)), products, list(map(tuple, truth.tolist()))


def trial(sizes, count, **options):
    """The share solved, the mean sweeps of those, and the seconds a problem."""
    books, products, truth = pose(sizes, count)
    start = time.perf_counter()
    found = warm.factorize(products, books, **options)
    seconds = (time.perf_counter() - start) / count
    assert all(one.labels == labels for one, labels in zip(found, truth, strict=True) if one)
    sweeps = [one.sweeps for one in found if one]
    return len(sweeps) / count, np.mean(sweeps or [0]), seconds


def curve():
    print("| Entries | Combinations | Classic | Resonator | Its sweeps |\n|--:|--:|--:|--:|--:|")
    shares = {"classic": [], "resonator": []}
    for entries in ENTRIES:
        sizes, count = [entries] * 3, 100 if entries <= 1000 else 20
        classic = trial(sizes, count, method="classic", max_sweeps=CLASSIC_SWEEPS)[0]
        solved, sweeps, _ = trial(sizes, count, method="resonator")
        print(f"| {entries:,} | {entries**3:,} | {classic:.0%} | {solved:.0%} | {sweeps:,.0f} |")
        shares["classic"].append(100 * classic)
        shares["resonator"].append(100 * solved)
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    for method, solved in shares.items():
        axes.semilogx([entries**3 for entries in ENTRIES], solved, "o-", label=method)
    axes.set(xlabel="Combinations of three codebooks", ylabel="Solved, %")
    axes.legend()
    figure.savefig(Path(__file__).parent.parent / "docs" / "factorizing.png", dpi=110)


def exact_path():
    print("\n| Clean product | Solved | Milliseconds, one call |\n|---|--:|--:|")
    for sizes in ([1000] * 3, [1000] * 4, [100] * 6):
        books, products, _ = pose(sizes, 21)
        times = []
        for product in products:
            start = time.perf_counter()
            assert warm.factorize(product, books).method == "exact"
            times.append(time.perf_counter() - start)
        solved = trial(sizes, 100)[0]
        print(f"| {len(sizes)} × {sizes[0]:,} | {solved:.0%} | {1000 * np.median(times):.1f} |")


def crowds():
    print("\n| Books | Products | Found | False | Milliseconds |\n|---|--:|--:|--:|--:|")
    for entries, count in [(16, 16), (16, 100), (16, 300), (16, 400), (64, 8), (64, 100)]:
        shares, false, seconds = [], 0, 0
        for seed in range(100, 200):
            books, products, truth = pose([entries] * 3, count, seed)
            field, start = warm.bundle(products), time.perf_counter()
            found = {one.labels for one in warm.unbundle(field, books)}
            seconds += time.perf_counter() - start
            shares.append(len(found & set(truth)) / len(set(truth)))
            false += len(found - set(truth))
        print(f"| 3 × {entries} | {count} | {np.mean(shares):.1%} | {false} | {10 * seconds:.1f} |")


if __name__ == "__main__":
    curve()
    warm.set_threads(1)
    exact_path()
    crowds()
