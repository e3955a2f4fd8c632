"""WARM: a holographic associative memory in exact integer arithmetic.

>>> mem = PhaseVectorMemory(resolution=10)
>>> mem.insert_many([20, 30, 40], ["cool", "warm", "hot"])
>>> mem.recall(27).value
'warm'
>>> mem.recall(500) is None
True
"""

from warm import _environment, encode
from warm._core import VERSION as _VERSION
from warm._core import (
    CapacityWarning,
    Codebook,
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
from warm.memory import FrozenMemory, HolographicMemory, PhaseVectorMemory
from warm.store import Report, load, verify

__version__ = _VERSION

__all__ = [
    "CapacityWarning",
    "Codebook",
    "Field",
    "FrozenMemory",
    "HolographicMemory",
    "Match",
    "Matches",
    "PhaseVector",
    "PhaseVectorMemory",
    "Report",
    "StoreError",
    "VerificationError",
    "available_kernels",
    "bind",
    "bundle",
    "encode",
    "get_kernels",
    "get_threads",
    "load",
    "permute",
    "set_kernels",
    "set_threads",
    "similarity",
    "unbind",
    "verify",
]

_environment.apply()
