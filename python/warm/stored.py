"""What everything that goes into a `.warm` file has in common."""

from importlib import import_module
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from warm import _core

Value: TypeAlias = str | int | float | bool | bytes | np.generic
Path: TypeAlias = str | PathLike[str]

_CLASSES: dict[int, type["Stored"]] = {}
# Kinds whose classes `import warm` leaves out, and the modules that define them.
_LAZY = {9: "warm.learn.model"}


class Stored:
    """A structure that can be hashed, saved, pickled and copied."""

    _native: _core.Stored

    def __init_subclass__(cls, kind: int | None = None) -> None:
        """`kind` is the number that a file gives this class."""
        if kind is not None:
            _CLASSES[kind] = cls

    def digest(self) -> str:
        """A hash, in hex, of the settings, the contents and the fields, but not their history."""
        return self._native.digest()

    def save(self, path: Path, *, overwrite: bool = True) -> None:
        """Write one file that `warm.load` reads. A failure leaves an existing file as it was."""
        from warm import store  # which imports this module

        store.save(self, path, overwrite=overwrite)

    @property
    def nbytes(self) -> int:
        """About how much RAM it holds."""
        return self._native.nbytes()

    def __len__(self) -> int:
        """The number of facts, counting copies."""
        return self._native.total()

    def __reduce__(self) -> tuple[Any, ...]:
        from warm.store import pickling

        return pickling.reduce(self)

    def _whole(self) -> Any:
        """A native half with all the contents, only to be read."""
        return self._native

    def _mergeable(self, other: object) -> Any:
        """The contents of `other`, which must be of this kind."""
        if not (isinstance(other, Stored) and other._native.kind == self._native.kind):
            raise TypeError(f"cannot merge a {type(other).__name__} into a {kind_of(self)}")
        return other._whole()

    def _loaded(self) -> Any:
        """What `warm.load` returns."""
        return self

    @classmethod
    def _loaded_name(cls) -> str:
        return cls.__name__


def _class_of(kind: int) -> type[Stored]:
    if kind not in _CLASSES:
        import_module(_LAZY[kind])
    return _CLASSES[kind]


def kind_of(stored: Stored) -> str:
    """The name of its class, or for an open store, of the class that `load` would give."""
    return _class_of(stored._native.kind)._loaded_name()


def wrap(native: _core.Stored) -> Any:
    stored = object.__new__(_class_of(native.kind))
    stored._native = native
    return stored
