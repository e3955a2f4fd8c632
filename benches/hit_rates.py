"""Print the table of docs/metabolism.md."""

from functools import lru_cache

import numpy as np

from warm import Metabolism, PhaseVectorMemory

REQUESTS, KEYS, CAPACITY, SEEDS = 30_000, 5000, 200, range(5)


def stream(skew, drifts, seed):
    odds = 1 / np.arange(1, KEYS + 1) ** skew
    keys = np.random.default_rng(seed).choice(KEYS, REQUESTS, p=odds / odds.sum())
    return (keys + drifts * KEYS * (np.arange(REQUESTS) // 1000)).tolist()


def with_lru(keys):
    fetch = lru_cache(CAPACITY)(abs)
    for key in keys:
        fetch(key)
    return fetch.cache_info().hits / len(keys)


def with_metabolism(keys):
    memory, hits = PhaseVectorMemory(), 0
    upkeep = Metabolism(memory, CAPACITY)
    for key in keys:
        if upkeep.recall(key):
            hits += 1
        else:
            memory[key] = True
            upkeep.cycle()
    return hits / len(keys)


if __name__ == "__main__":
    print("| Skew | LRU | Metabolism | LRU, with drift | Metabolism, with drift |")
    print("|--:|--:|--:|--:|--:|")
    for skew in (0.6, 1.0, 1.4):
        rates = [
            np.mean([policy(stream(skew, drifts, seed)) for seed in SEEDS])
            for drifts in (False, True)
            for policy in (with_lru, with_metabolism)
        ]
        print(f"| {skew} |", *(f"{rate:.1%} |" for rate in rates))
