"""WARM: a holographic associative memory in exact integer arithmetic.

>>> mem = PhaseVectorMemory(resolution=10)
>>> mem.insert_many([20, 30, 40], ["cool", "warm", "hot"])
>>> mem.recall(27).value
'warm'
>>> mem.recall(500) is None
True
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from warm import _environment, encode, sparse
from warm._core import VERSION as _VERSION
from warm._core import (
    CapacityWarning,
    Codebook,
    Decoded,
    Field,
    Match,
    Matches,
    PhaseVector,
    StoreError,
    VerificationError,
    available_kernels,
    bind,
    bundle,
    get_kernels,
    get_threads,
    permute,
    set_kernels,
    set_threads,
    similarity,
    unbind,
)
from warm.coded import CodedStore
from warm.factor import Factors, factorize, unbundle
from warm.memory import FrozenMemory, HolographicMemory, PhaseVectorMemory, Shards
from warm.metabolism import Metabolism
from warm.mnemonic import Chain, Mnemonic, MnemonicCollection, Wire
from warm.planning import Plan, plan

if _TYPE_CHECKING:
    from warm import learn as learn
    from warm.store import Event, Report, Store, load, repair, verify
    from warm.store import open as open  # not in __all__, where * would hide the built-in
else:
    # These wait for their first use: the store brings SQLite, and the others need extras.
    _LAZY_MODULES = ("distributed", "experiments", "learn", "plots", "store")
    _OF_THE_STORE = ("Event", "Report", "Store", "load", "open", "repair", "verify")

    def __getattr__(name: str) -> object:
        if name in _LAZY_MODULES:
            return _import_module(f"warm.{name}")
        if name in _OF_THE_STORE:
            return globals().setdefault(name, getattr(_import_module("warm.store"), name))
        raise AttributeError(f"module 'warm' has no attribute {name!r}")

    def __dir__() -> list[str]:
        # Without those that need extras, since `help` fetches every name.
        return sorted({*globals(), *_OF_THE_STORE, "store"})


__version__ = _VERSION

__all__ = [
    "CapacityWarning",
    "Chain",
    "Codebook",
    "CodedStore",
    "Decoded",
    "Event",
    "Factors",
    "Field",
    "FrozenMemory",
    "HolographicMemory",
    "Match",
    "Matches",
    "Metabolism",
    "Mnemonic",
    "MnemonicCollection",
    "PhaseVector",
    "PhaseVectorMemory",
    "Plan",
    "Report",
    "Shards",
    "Store",
    "StoreError",
    "VerificationError",
    "Wire",
    "available_kernels",
    "bind",
    "bundle",
    "encode",
    "factorize",
    "get_kernels",
    "get_threads",
    "load",
    "permute",
    "plan",
    "repair",
    "set_kernels",
    "set_threads",
    "similarity",
    "sparse",
    "unbind",
    "unbundle",
    "verify",
]

_environment.apply()
