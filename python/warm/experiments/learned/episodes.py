"""Episodes for the online memories: a stream of keys with one bit each, and then one question."""

from typing import NamedTuple

import numpy as np

from warm.experiments.baselines.hrr import Array

KEYS = 128
ALL_KEYS = np.arange(KEYS)
SCENARIOS = ("independent", "grouped8", "grouped16", "broken-group", "rewrite")


class Episodes(NamedTuple):
    keys: Array
    """Of shape (episodes, writes), as is `bits`."""
    bits: Array
    query: Array
    target: Array
    """The bit that was last written under the query."""


def episodes(
    rng: np.random.Generator, scenario: str, count: int, length: int, among: Array = ALL_KEYS
) -> Episodes:
    keys, bits = rng.choice(among, (count, length)), rng.integers(2, size=(count, length))
    rows, asked = np.arange(count), rng.integers(length - (scenario == "rewrite"), size=count)
    query = keys[rows, asked]

    def latest(writes: int) -> Array:
        are_asked = keys[:, :writes] == query[:, None]
        return np.asarray(bits[rows, (are_asked * np.arange(1, writes + 1)).argmax(axis=1)])

    if scenario.startswith("grouped"):
        groups = keys // int(scenario.removeprefix("grouped"))
        bits = rng.integers(2, size=(count, KEYS))[rows[:, None], groups]
    elif scenario == "rewrite":
        keys[:, -1], bits[:, -1] = query, 1 - latest(length - 1)
    return Episodes(keys, bits, query, latest(length))
