"""What the experiments on whole-store decoding have in common."""

import numpy as np

from warm import FrozenMemory, HolographicMemory
from warm.experiments import statistics
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import timed

VALUES = 64
LADDER_DB = 12


def recall(answers: Array, values: Array) -> dict[str, float]:
    return {"recall": statistics.percent(answers == values) / 100}


def filled(
    values: Array, reals: int, seed: int, *, ladder_db: float = 0, coupling: int = 1
) -> HolographicMemory:
    """WARM's memory of so many real numbers, whose keys are the facts' places in `values`."""
    memory = HolographicMemory(
        dim=reals // 2, values=range(VALUES), seed=seed, ladder_db=ladder_db, coupling=coupling
    )
    memory.insert_many(range(len(values)), values.tolist())
    return memory


def decoded(
    memory: HolographicMemory | FrozenMemory, values: Array, erased: Array | None = None
) -> tuple[dict[str, float], float]:
    """The recall of WARM's decoder, forced to answer as the others are, and its time a fact."""
    facts = len(values)
    found, seconds = timed(lambda: memory.decode(range(facts), erased=erased, force=True), facts)
    return recall(np.array(found.values), values), seconds


def field_bytes(memory: HolographicMemory | FrozenMemory) -> int:
    """Packed, at the memory's own `bits`."""
    return 2 * memory.dim * memory.bits // 8
