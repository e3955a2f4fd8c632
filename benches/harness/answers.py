"""Compares answers that come as WARM's types, arrays, tensors or lists."""

import numpy as np
import torch

from warm import Factors, Field, Match, Matches, PhaseVector
from warm.sparse import BlockField, BlockVector, SparseVector

AMPLITUDE = 127
# Phases and the table of cosines are rounded to bytes, which moves a result by under 1%.
TOLERANCE = 0.03


def plain(answer):
    match answer:
        case PhaseVector():
            return answer.to_complex()
        case Field():
            return answer.to_array() @ np.array([1, 1j]) / AMPLITUDE
        case Match():
            return answer.value
        case Matches():
            return answer.values
        case Factors():
            return answer.labels
        case BlockVector():
            return answer.positions
        case BlockField():
            return answer.to_array()
        case SparseVector():
            return answer.indices
        case torch.Tensor():
            return answer.as_subclass(torch.Tensor).resolve_conj().numpy()
        case list() if answer and not isinstance(answer[0], str | int):
            return [plain(part) for part in answer]
    return answer


def agreement(answer, expected):
    """The share of the labels that are equal; or for floats, whether they are close."""
    answer, expected = (np.ravel(plain(one)) for one in (answer, expected))
    if answer.shape != expected.shape:
        return 0.0
    if expected.dtype.kind in "fc":
        scale = max(np.linalg.norm(expected), 0.1)
        return float(np.linalg.norm(answer - expected) <= TOLERANCE * scale)
    return float(np.mean(answer == expected)) if expected.size else 1.0


def size(answer):
    """What can be compared where each contender draws its own random vectors."""
    return np.size(plain(answer))
