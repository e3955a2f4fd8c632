"""Each cell of the manual's table of laws, evaluated as it is written there."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import warm
from warm import PhaseVector
from warm.sparse import BlockVector, SparseVector

PAGE = (Path(__file__).parents[1] / "docs" / "algebra.md").read_text("utf-8")
LAWS = re.findall(r"(?m)^\| ([A-Z].*?) \| `(.*?)` \| `(.*?)` \| (.*) \|$", PAGE)
# In the order of the table's columns.
ALGEBRAS = [
    PhaseVector.random,
    partial(PhaseVector.random, levels=2),
    BlockVector.random,
    SparseVector.random,
]
# Unrelated vectors of these sizes have a cosine of about 0.02.
ALIKE = 0.2


def components(thing):
    if isinstance(thing, PhaseVector):
        thing = warm.bundle(thing)
    array = thing.to_array() if hasattr(thing, "to_array") else thing.to_dense()
    return array.ravel().astype(float)


def verdict(left, right, vectors):
    names = vars(warm) | dict(zip("abc", vectors, strict=True))
    try:
        left, right = eval(left, names), eval(right, names)
    except TypeError:
        return "absent"
    if left == right:
        return "exact"
    x, y = components(left), components(right)
    return "approximate" if x @ y > ALIKE * np.linalg.norm(x) * np.linalg.norm(y) else "absent"


def test_every_row_is_read():
    section = PAGE.split("## Laws")[1].split("\n## ")[0]
    assert len(LAWS) == section.count("\n| ") - 1


@pytest.mark.parametrize(("name", "left", "right", "stated"), LAWS, ids=[law[0] for law in LAWS])
def test_a_law_holds_as_stated(name, left, right, stated):
    for seed in range(5):
        found = [verdict(left, right, random(3, seed=seed)) for random in ALGEBRAS]
        assert found == stated.split(" | ")
