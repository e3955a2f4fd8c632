"""Upkeep for an agent's memory: what is recalled grows stronger, and the weakest is forgotten."""

import atexit
import math
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias

from warm import _checks
from warm._core import Match, Matches
from warm.memory import PhaseVectorMemory
from warm.stored import Value

Facts: TypeAlias = list[tuple[Any, Any]]

# A child that is forked in the middle of a cycle would find its memory locked for ever.
_FORK_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_FORK_LOCK.acquire,
        after_in_parent=_FORK_LOCK.release,
        after_in_child=_FORK_LOCK.release,
    )


class Metabolism:
    """Keeps a `PhaseVectorMemory` to `capacity` facts, by forgetting those that are least used.

    A new fact has strength 1, and each recall of it through this object adds 1. Each recall and
    each `cycle` is one tick of a logical clock, and a strength halves in about `half_life` ticks:
    by default, twice the capacity. Strengths and pins belong to the memory, and are saved and
    journaled with it, but change neither its fields nor its digest.

    >>> mem = PhaseVectorMemory()
    >>> mem.insert_many(["name", "city", "lunch"], ["Ada", "Lima", "soup"])
    >>> upkeep = Metabolism(mem, capacity=2)
    >>> upkeep.pin("name")
    >>> upkeep.recall("city").value
    'Lima'
    >>> upkeep.cycle()
    [('lunch', 'soup')]
    """

    def __init__(
        self, mem: PhaseVectorMemory, capacity: int = 1000, *, half_life: float | None = None
    ) -> None:
        if not isinstance(mem, PhaseVectorMemory):
            raise TypeError(
                f"a Metabolism needs a PhaseVectorMemory, which keeps its facts, not {mem!r:.60}"
            )
        capacity = _checks.count("capacity", capacity, least=0)
        if capacity >= 2**64:
            raise ValueError(f"capacity must be below 2**64, not {capacity}")
        if half_life is not None and not half_life >= 1:
            raise ValueError(f"half_life must be at least 1 tick, not {half_life}")
        self._memory, self._capacity = mem, capacity
        self._half_life = float(2 * max(capacity, 1) if half_life is None else half_life)
        self._native = mem._upkeep()
        self._worker: _Worker | None = None

    @property
    def memory(self) -> PhaseVectorMemory:
        return self._memory

    @property
    def capacity(self) -> int:
        return self._capacity

    @property
    def half_life(self) -> float:
        return self._half_life

    @property
    def clock(self) -> int:
        """The recalls and cycles so far, over the memory's whole life."""
        return self._native.clock()

    def recall(self, cue: Any, *, force: bool = False) -> Match | None:
        """What the memory recalls. Unless guessed, the nearest fact with it is reinforced."""
        return self._native.recall(cue, force)

    def recall_many(self, cues: Iterable[Any], *, force: bool = False) -> Matches:
        """What `recall` gives for each cue, in one write."""
        return self._native.recall_many(cues, force)

    def cycle(self) -> Facts:
        """Decay all strengths, and remove the weakest unpinned facts beyond `capacity`.

        It returns a (key, value) pair for each copy that it forgot, weakest first.
        """
        return self._native.cycle(self._capacity, self._half_life)

    def pin(self, key: Any, value: Value | None = None) -> None:
        """Never forget this fact or, with no `value`, whatever this stored key comes to hold."""
        self._native.set_pin(key, value, True)

    def unpin(self, key: Any, value: Value | None = None) -> None:
        """Undo `pin`: for this fact or, with no `value`, for all of the key's."""
        self._native.set_pin(key, value, False)

    def is_pinned(self, key: Any, value: Value | None = None) -> bool:
        """Whether this fact, or else the key's heaviest, is never forgotten."""
        return self._native.standing(key, value)[1]

    def strength(self, key: Any, value: Value | None = None) -> float:
        """The strength of this fact, or else of the key's heaviest."""
        return self._native.standing(key, value)[0]

    def start(
        self, interval: float = 1.0, on_forget: Callable[[Facts], object] | None = None
    ) -> Self:
        """Run `cycle` in a thread every `interval` seconds, until `stop` or the end of a `with`.

        `on_forget` gets what a cycle forgot, in that thread. `stop` raises any error that ended it.
        """
        if not 0 < interval < math.inf:
            raise ValueError(f"interval must be above 0 seconds, not {interval}")
        if not (on_forget is None or callable(on_forget)):
            raise TypeError(f"on_forget must be a function, not {type(on_forget).__name__}")
        if self._worker is not None and self._worker.process == os.getpid():
            raise RuntimeError("it is already running; stop() it first")
        self._worker = _Worker(self.cycle, self._memory._turn() or _FORK_LOCK, interval, on_forget)
        return self

    def stop(self) -> None:
        """End the thread, after any cycle that it has begun."""
        worker, self._worker = self._worker, None
        if worker is not None:
            worker.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._memory, self._capacity, self._half_life)

    def __repr__(self) -> str:
        return f"Metabolism({self._memory!r}, capacity={self._capacity})"


def _restore(mem: PhaseVectorMemory, capacity: int, half_life: float) -> Metabolism:
    return Metabolism(mem, capacity, half_life=half_life)


class _Worker:
    def __init__(
        self,
        cycle: Callable[[], Facts],
        turn: "threading.RLock",
        interval: float,
        on_forget: Callable[[Facts], object] | None,
    ) -> None:
        self._stopping = threading.Event()
        self._error: Exception | None = None

        self.process = os.getpid()

        def cycle_in_turn() -> Facts:
            # Whoever has the turn may be the one who is waiting for this thread to stop.
            while not turn.acquire(timeout=0.02):
                if self._stopping.is_set():
                    return []
            try:
                return cycle()
            finally:
                turn.release()

        def run() -> None:
            try:
                while not self._stopping.wait(min(interval, threading.TIMEOUT_MAX)):
                    if (forgotten := cycle_in_turn()) and on_forget:
                        on_forget(forgotten)
            except Exception as error:
                self._error = error

        # Python waits for other threads before it runs `atexit`, which would then never come.
        self._thread = threading.Thread(target=run, name="warm metabolism", daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    def stop(self) -> None:
        self._stopping.set()
        atexit.unregister(self.stop)
        if threading.current_thread() is not self._thread:
            self._thread.join()
        if self._error is not None:
            raise self._error
