"""A group is a generator that prepares inputs of one size, and yields a race for each operation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

DIMS = (256, 1024, 4096, 10_000, 65_536)
# Each keyword that a race takes for a peer, and the peer's name in reports.
SYMBOLIC = {"numpy": "NumPy", "torchhd": "torchhd", "holovec": "holovec"}
OTHERS = {
    "faiss": "faiss",
    "kdtree": "cKDTree",
    "rapidfuzz": "RapidFuzz",
    "rbloom": "rbloom",
    "dict": "dict",
    "matmul": "a matrix product",
    "bytes": "NumPy on bytes",
}
# What WARM cannot do without, and so cannot beat.
FLOORS = {"commit": "a bare commit", "importing": "import numpy"}
PEERS = SYMBOLIC | OTHERS | FLOORS
GROUPS = {}


class Prepared(NamedTuple):
    """A job that needs untimed work before every call."""

    prepare: Callable
    job: Callable


@dataclass
class Race:
    operation: str
    ours: Callable | Prepared
    peers: dict = field(default_factory=dict)
    # What a time is divided by: a number, or a function of the answer. By default, the batch.
    items: int | Callable | None = None
    # The right answer. Without one, each peer must give WARM's.
    expect: object = None
    # The share of each answer that must be right.
    right: float = 1.0
    # Takes from an answer the part that is compared.
    read: Callable | None = None
    target: float | None = None
    # For a cost that comes only now and then: take the mean of so many turns, of one call each.
    turns: int | None = None
    # Makes a row of further figures from the result.
    note: Callable | None = None


def race(operation, ours, **options):
    """A `Race`, with its peers as keywords. A peer that is None or False does not enter."""
    peers = {PEERS[key]: job for key in PEERS if (job := options.pop(key, None))}
    return Race(operation, ours, peers, **options)


class Group(NamedTuple):
    races: Callable
    sizes: list
    # Other ways to run WARM, from `timing.VARIANTS`.
    variants: tuple
    # Its rows are printed one by one, so they are timed for longer than the sweep's.
    is_table: bool


def group(sizes=({},), variants=(), is_table=False):
    def register(races):
        GROUPS[races.__name__] = Group(races, list(sizes), variants, is_table)
        return races

    return register


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def batches(dims=DIMS, phases=2_000_000, **axes):
    """For each dimension: a single call, a small batch, and an odd one of about so many phases."""
    return [
        size for dim in dims for size in grid(dim=[dim], **axes, batch=[1, 13, phases // dim | 1])
    ]


def borrow(races, operation, name, target, **size):
    """One race of another group at any size, under a new name."""
    for found in races(**size):
        if found.operation == operation:
            items = found.items or size.get("batch", 1)
            yield replace(found, operation=name, target=target, items=items, note=None)
            return
    raise LookupError(f"{races.__name__} has no race {operation!r}")
