"""`warm.open`: memories whose every write is in the file before it returns."""

import os
from collections.abc import Callable, Iterable, Sized
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, NoReturn, Self, cast

from warm import _core
from warm._core import StoreError
from warm.coded import CodedStore
from warm.memory import FrozenMemory, HolographicMemory, Memory, PhaseVectorMemory
from warm.mnemonic import Mnemonic, MnemonicCollection
from warm.sparse import BloomBundle, CountingBundle
from warm.store.connection import DEFAULT_TIMEOUT
from warm.store.handle import Handle
from warm.stored import Path, Stored

_WRITES = frozenset(
    {"add", "add_many", "correct", "delete", "insert", "insert_many"}
    | {"merge", "remove", "remove_many", "set"}
)
_UPKEEP_WRITES = frozenset({"cycle", "recall", "recall_many", "set_pin"})


class Event(NamedTuple):
    """One change to a key."""

    entry: int
    """The journal entry that made it, from 1."""
    action: Literal["add", "remove"]
    value: Any
    """None for an item of a bundle."""
    copies: int


class _Routed:
    """Stands in for a native object, and makes each of its calls through the handle.

    `prepare` runs just before each, in the same transaction.
    """

    def __init__(
        self,
        handle: Handle,
        native: Any,
        writes: frozenset[str],
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        self._handle, self._native, self._writes, self._prepare = handle, native, writes, prepare

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._native, name)
        if name in ("kind", "settings"):  # these never change
            setattr(self, name, method)
            return method

        def job(*arguments: Any) -> Any:
            self._prepare()
            return method(*arguments)

        def routed(*arguments: Any) -> Any:
            if name.endswith("_many"):
                arguments = tuple(map(_gathered, arguments))
            return self._handle.call(lambda: job(*arguments), write=name in self._writes)

        return routed


def _gathered(items: Any) -> Any:
    """What is lazy may be slow or may read this store, so it runs before the lock is taken."""
    is_lazy = isinstance(items, Memory) or not isinstance(items, Sized)
    return list(iter(items)) if is_lazy and isinstance(items, Iterable) else items


class Store(Stored):
    """What `warm.open` adds to a memory. Threads and processes may share the file."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._native = cast(_core.Stored, _Routed(handle, handle.mirror.storage.memory, _WRITES))

    def transaction(self) -> AbstractContextManager[None]:
        """Make the writes in a `with` block durable together at its end, or on an exception none.

        Other writers wait, and other processes read the store as it was. Transactions nest.
        """
        return self._handle.transaction()

    def history(self, key: Any) -> list[Event]:
        """Each change to exactly this key, oldest first. It reads the whole journal."""
        mirror = self._handle.mirror
        found = self._handle.call(lambda: mirror.storage.history(key, mirror.journal()))
        return [Event(at, "add" if adds else "remove", value, n) for at, adds, value, n in found]

    def head(self) -> str:
        """A hash, in hex, of the settings and the whole journal."""
        return self._handle.call(self._handle.mirror.tip).head.hex()

    @property
    def entries(self) -> int:
        """The length of the journal."""
        return self._handle.call(self._handle.mirror.tip).entries

    def compact(self) -> None:
        """Rewrite the journal as the present contents, and erase what was removed from the file.

        The digest stays, the history goes, and so the head changes.
        """
        self._handle.compact()

    def close(self) -> None:
        """Let go of the file. Every write is already durable."""
        self._handle.close()

    def save(self, path: Path, *, overwrite: bool = True) -> None:
        """Write the present contents to another file. The store's own file already has them."""
        if not (overwrite and os.path.exists(path) and self._is_at(path)):
            super().save(path, overwrite=overwrite)
        elif self._handle.call(lambda: self._handle.in_transaction):
            raise StoreError(f"cannot save {self._handle.path!r} inside its own transaction")

    def _is_at(self, path: Path) -> bool:
        own = self._handle.mirror.db.path
        return own.exists() and own.samefile(path)

    def _whole(self) -> _core.Stored:
        return self._handle.call(self._handle.mirror.snapshot)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        shown = f"closed {type(self).__name__}" if self._handle.closed else super().__repr__()
        return f"<{shown} at {self._handle.path!r}>"

    def __reduce__(self) -> NoReturn:
        # A worker that wrote to a copy would believe its writes to be durable.
        raise TypeError("an open store cannot be pickled or copied; open or load its path instead")


class OpenPhaseVectorMemory(Store, PhaseVectorMemory):
    def _upkeep(self) -> _core.Upkeep:
        mirror = self._handle.mirror
        native = _core.Upkeep(cast(_core.Memory, mirror.storage.memory))
        routed = _Routed(self._handle, native, _UPKEEP_WRITES, prepare=mirror.restore_upkeep)
        return cast(_core.Upkeep, routed)

    def _turn(self) -> Any:
        return self._handle.turn


class OpenHolographicMemory(Store, HolographicMemory):
    pass


class OpenFrozenMemory(Store, FrozenMemory):
    pass


class OpenCodedStore(Store, CodedStore):
    def history(self, key: Any) -> NoReturn:
        raise TypeError("a CodedStore keeps no keys and never changes, so it has no history")


class OpenBloomBundle(Store, BloomBundle):
    pass


class OpenCountingBundle(Store, CountingBundle):
    pass


class _OpenMnemonics(Store):
    def history(self, key: Any) -> NoReturn:
        raise TypeError("a mnemonic has examples in place of keys, so no key has a history")


class OpenMnemonic(_OpenMnemonics, Mnemonic):
    pass


class OpenMnemonicCollection(_OpenMnemonics, MnemonicCollection):
    pass


class OpenPhaseClassifier(Store):
    """It describes its file, and neither learns nor predicts."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"an open PhaseClassifier has no {name}; warm.load gives the model")

    def history(self, key: Any) -> NoReturn:
        raise TypeError("a PhaseClassifier keeps no rows, so it has no history")


_KINDS: dict[int, type[Store]] = {
    1: OpenPhaseVectorMemory,
    2: OpenHolographicMemory,
    3: OpenFrozenMemory,
    4: OpenCodedStore,
    5: OpenBloomBundle,
    6: OpenCountingBundle,
    7: OpenMnemonic,
    8: OpenMnemonicCollection,
    9: OpenPhaseClassifier,
}


def open(path: Path, *, readonly: bool = False, timeout: float = DEFAULT_TIMEOUT) -> Any:
    """The memory in a saved file, as a `Store`: each write is durable when it returns.

    It reads only the pages that calls need, and checks the hash of each. A call waits up to
    `timeout` seconds for another process's lock. To start a new store, save an empty memory.
    """
    if not timeout >= 0:
        raise ValueError(f"timeout must be at least 0 seconds, not {timeout}")
    handle = Handle(path, readonly=readonly, timeout=timeout)
    return _KINDS[handle.mirror.storage.memory.kind](handle)
