"""Print the tables of docs/sparse.md. It takes under a minute."""

import math

import numpy as np
from scipy.stats import mannwhitneyu

from warm import sparse
from warm.sparse import BloomBundle, CountingBundle, SparseVector

SEEDS = range(20)
BYTES = 16384


def d_prime(right, wrong):
    return (right.mean() - wrong.mean()) / max(math.sqrt((right.var() + wrong.var()) / 2), 0.001)


def auc(members, strangers):
    return mannwhitneyu(members, strangers).statistic / len(members) / len(strangers)


def separation(method, facts, seed):
    """Facts are pairs of symbols under two roles. The wrong probe has the other role's filler."""
    rng, vectors = np.random.default_rng(seed), SparseVector.random(2050, seed=seed)
    first = rng.integers(2048, size=facts)
    a, b = vectors[first], vectors[(first + rng.integers(1, 2048, facts)) % 2048]
    role, other = vectors[2048], vectors[2049]

    def bind(role, fillers):
        bound = sparse.bind(role, fillers, method.split(",")[0])
        return bound.thin(64, fixed=True) if "thinned" in method else bound

    if method == "xor":
        majority = sparse.bundle(bind(role, a), bind(other, b), active=64, min_share=0.5)
        return d_prime(*(sparse.similarity(majority ^ role, probe) for probe in (a, b)))
    union = BloomBundle(error_rate=1)
    union.update(SparseVector.stack([bind(role, a), bind(other, b)]))
    return d_prime(*(union.score(bind(role, probe)) for probe in (a, b)))


def membership(kind, dim, active, items, seed):
    """The share of strangers that `in` accepts, and the AUC of the score."""
    bundle = kind(dim, active, seed=seed, error_rate=1)
    bundle.update(np.arange(items))
    members, strangers = np.arange(min(items, 2000)), -1 - np.arange(2000)
    assert bundle.nbytes <= BYTES
    return bundle.false_positive_rate, auc(*map(bundle.score_many, (members, strangers)))


def best_active(dim, items):
    return min(max(round(dim / items * math.log(2)), 1), 64)


if __name__ == "__main__":
    counts = [40, 160, 640]
    print("| Method |", *(f"{facts} facts |" for facts in counts), "\n|---|--:|--:|--:|")
    for method in ["permutation", "involution", "hash", "xor", "xor, thinned"]:
        means = (np.mean([separation(method, facts, seed) for seed in SEEDS]) for facts in counts)
        print(f"| {method} |", *(f"{mean:.2f} |" for mean in means))
    counts = [1000, 3000, 10_000, 30_000]
    print("\n| Bundle | Bytes |", *(f"{items:,} items |" for items in counts))
    print("|---|--:|--:|--:|--:|--:|")
    for kind, dim, active in [
        (BloomBundle, 16384, 64),
        (CountingBundle, 16384, 64),
        (CountingBundle, 16384, None),
        (BloomBundle, 8 * BYTES, 64),
        (BloomBundle, 8 * BYTES, None),
    ]:
        print(f"| `{kind.__name__}({dim}, {active or 'best'})` | {kind(dim).nbytes:,} |", end="")
        for items in counts:
            trials = [(kind, dim, active or best_active(dim, items), items, s) for s in SEEDS]
            rate, area = np.mean([membership(*trial) for trial in trials], axis=0)
            print(f" {rate:.2g}, {area:.3f} |", end="")
        print()
