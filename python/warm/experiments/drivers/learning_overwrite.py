"""The trial that gives new values to some keys of a memory."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from warm import HolographicMemory
from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.statistics import percent

VALUES = 60
_DIM, _KEYS, _CHANGED, _SUCCESSIVE = 2048, 16, 8, 3


class _Store(Protocol):
    """It starts with one value for each of the keys 0, 1, 2 and so on."""

    @property
    def nbytes(self) -> int: ...
    def overwrite(self, key: int, value: int) -> None: ...
    def read_all(self) -> Array: ...


class _Trace:
    """A real holographic memory. `cancels` is what it takes away before it writes."""

    def __init__(self, keys: Array, book: Array, values: Array, cancels: str) -> None:
        self._keys, self._book, self._cancels = keys, book, cancels
        self._trace = hrr.bind(keys, book[values]).sum(axis=0)
        self.nbytes = self._trace.nbytes

    def overwrite(self, key: int, value: int) -> None:
        raw = hrr.unbind(self._trace, self._keys[key])
        old = {"nothing": 0, "codeword": self._book[self._clean(raw)], "raw": raw}[self._cancels]
        self._trace += hrr.bind(self._keys[key], self._book[value] - old)

    def read_all(self) -> Array:
        return self._clean(hrr.unbind(self._trace, self._keys))

    def _clean(self, noisy: Array) -> Array:
        return np.asarray((noisy @ self._book.T).argmax(axis=-1))


class _Shipped:
    """A `HolographicMemory`, read one key at a time or with all the keys together."""

    def __init__(self, values: Array, seed: int, *, jointly: bool) -> None:
        self._keys, self._jointly = np.arange(len(values), dtype=np.int64), jointly
        self._memory = HolographicMemory(dim=_DIM, values=range(VALUES), seed=seed)
        self._memory.insert_many(self._keys, values)

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes + self._keys.nbytes * self._jointly

    def overwrite(self, key: int, value: int) -> None:
        # Where it cannot trust its read it refuses, and the old value stays.
        with suppress(KeyError, ValueError):
            self._memory.correct(key, value, self.read_all()[key] if self._jointly else None)

    def read_all(self) -> Array:
        read = self._memory.decode if self._jointly else self._memory.recall_many
        return np.array(read(self._keys, force=True).values)


def _overwritten(seed: int, facts: int, successive: int, place: str) -> Iterator[Observation]:
    rng = np.random.default_rng([seed, facts, successive])
    # Row k has the values that key k takes in turn, which all differ.
    history = rng.permuted(np.tile(np.arange(VALUES), (facts, 1)), axis=1)[:, :successive]
    first, changed = history[:, 0], history[:_CHANGED]
    trace = partial(_Trace, hrr.random(rng, facts, _DIM), hrr.random(rng, VALUES, _DIM), first)
    builders: dict[str, Callable[[], _Store]] = {
        "naive": partial(trace, "nothing"),
        "error-correcting": partial(trace, "codeword"),
        "raw-read": partial(trace, "raw"),
        "warm-correct": partial(_Shipped, first, seed, jointly=False),
        "warm-decode": partial(_Shipped, first, seed, jointly=True),
    }
    for arm, build in builders.items():
        store = build()
        for values in changed.T[1:].tolist():
            for key, value in enumerate(values):
                store.overwrite(key, value)
        found, seconds = timed(store.read_all, facts)
        metrics = {
            "new_value_pct": percent(found[:_CHANGED] == changed[:, -1]),
            "old_value_pct": percent((found[:_CHANGED, None] == changed[:, :-1]).any(axis=1)),
            "untouched_pct": percent(found[_CHANGED:] == first[_CHANGED:]),
        }
        yield Observation(arm, place, metrics, seconds, store.nbytes)


def overwrite(seed: int, quick: bool) -> Iterator[Observation]:
    for facts in (_KEYS, 64) if quick else (_KEYS, 32, 64, 128, 256):
        yield from _overwritten(seed, facts, 2, setting(dim=_DIM, keys=facts, changed=_CHANGED))
    yield from _overwritten(seed, _KEYS, _SUCCESSIVE, setting(successive_values=_SUCCESSIVE))
