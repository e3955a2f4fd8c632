"""What the tests of joint decoding, quantized and solved fields and the coded store share."""

import warnings
from typing import NamedTuple

import numpy as np

import warm
from support import ctrl_c
from warm import CodedStore, Field, HolographicMemory

DIM, VALUES = 1024, 64
SEEDS = range(20)


def random_values(count, seed=0, choices=VALUES):
    return np.random.default_rng(seed).integers(choices, size=count).tolist()


def filled(keys, seed=0, *, dim=DIM, choices=VALUES, **settings):
    """A memory with a random value under each key, and those values."""
    memory = HolographicMemory(dim=dim, seed=seed, **{"values": range(choices)} | settings)
    values = random_values(len(keys), seed, choices)
    with warnings.catch_warnings(action="ignore", category=warm.CapacityWarning):
        memory.insert_many(keys, values)
    return memory, values


def at_load(load):
    """The keys of so many facts a dimension."""
    return range(round(load * DIM))


def strangers(count):
    return range(10**6, 10**6 + count)


def with_noise(memory, share, seed):
    """The memory under Gaussian noise of this share of its field's deviation."""
    sums = memory.field.to_array()
    noise = np.random.default_rng([seed, 1]).normal(0, share * sums.std(), sums.shape)
    return memory.with_field(Field(sums + np.rint(noise).astype(np.int64)))


def with_lost(memory, erased, garbage=0):
    sums = memory.field.to_array()
    return memory.with_field(Field(np.where(erased[:, None], garbage, sums)))


class Shares(NamedTuple):
    """Of all the answers. The rest are None."""

    right: float
    wrong: float


def shares(trials):
    """Of (matches, true values) pairs."""
    pairs = [pair for found, values in trials for pair in zip(found.values, values, strict=True)]
    rights = [answer == value for answer, value in pairs if answer is not None]
    return Shares(sum(rights) / len(pairs), (len(rights) - sum(rights)) / len(pairs))


def on_every_machine(job):
    """What `job` gives with each set of kernels, and with one thread and several."""
    results = []
    for threads, kernels in [*enumerate(warm.available_kernels(), 1), (5, warm.get_kernels())]:
        warm.set_threads(threads)
        warm.set_kernels(kernels)
        results.append(job())
    return results


def interrupt(job):
    """Press Ctrl-C in a job, and name the function that it stopped.

    Only the second signal raises. A call that never looks for signals sees just one, at its end.
    """
    seen = []

    def press(number, frame):
        seen.append(number)
        if len(seen) == 2:
            raise KeyboardInterrupt

    warm.set_threads(1)
    with ctrl_c(0.02, every=0.02, press=press) as caught:
        job()
    return caught.traceback[-2].name


NAMES = [f"k{n}" for n in range(12)]
LABELS = [f"v{n % 5}" for n in range(12)]


def _named(**settings):
    memory = HolographicMemory(dim=2048, values=sorted(set(LABELS)), seed=3, **settings)
    memory.insert_many(NAMES, LABELS)
    return memory


# Each makes a structure in which `NAMES` have `LABELS`.
KINDS = {
    "ladder": lambda: _named(ladder_db=6.5),
    "coupled": lambda: _named(coupling=4),
    "quantized": lambda: _named(ladder_db=3, coupling=4).quantize(5),
    "solved": lambda: HolographicMemory.solve(NAMES, LABELS, dim=101),
    "solved and quantized": lambda: HolographicMemory.solve(NAMES, LABELS, dim=101).quantize(3),
    "coded": lambda: CodedStore(NAMES, LABELS, error_rate=1e-6, seed=3),
}
