"""A HolographicMemory's field, answers and digest match the reference, under every kernel."""

import numpy as np
import pytest

import warm
from reference import records
from reference.atoms import atom
from reference.holographic import Holographic
from reference.memory import FROZEN
from support import past_capacity
from test_reference_support import (
    DIMS,
    ENCODERS,
    LABELS,
    as_field,
    assert_same_answers,
    both_books,
    both_encoders,
    keys_and_cues,
    library_keys,
)

# Overfull memories must agree too.
pytestmark = past_capacity


def compare(recipe, dim, keys, values, cues, books=(None, None), removed=0, **settings):
    name = recipe[0]
    ours, theirs = both_encoders(*recipe)
    reference = Holographic(ours, dim, values=books[0], **settings)
    reference.insert_many(keys, values)
    for key, value in zip(keys[:removed], values, strict=False):
        reference.remove(key, value)

    def build():
        memory = warm.HolographicMemory(theirs, dim=dim, values=books[1], **settings)
        facts = list(zip(library_keys(name, keys), values, strict=True))
        memory.insert(*facts[0])
        memory.insert_many(*zip(*facts[1:], strict=True))
        for fact in facts[:removed]:
            memory.remove(*fact)
        assert memory.field == as_field(reference.field)
        return memory

    assert_same_answers(reference, build, cues, library_keys(name, cues))


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("declared", [False, True])
def test_every_dimension(dim, declared):
    books = (LABELS, LABELS) if declared else (None, None)
    compare(["Symbol"], dim, range(30), LABELS[:30], [0, 1, 9, 29, "no"], books, removed=1, seed=3)


@pytest.mark.parametrize("recipe", ENCODERS, ids=str)
@pytest.mark.parametrize("declared", [False, True])
def test_every_encoder(recipe, declared, rng):
    keys, cues = keys_and_cues(recipe, 30, rng)
    books = (list(range(9)),) * 2 if declared else (None, None)
    compare(recipe, 1000, keys, rng.integers(0, 7, 30).tolist(), cues, books, removed=4)


@pytest.mark.parametrize("kind", ["hashed", "given", "walsh"])
@pytest.mark.parametrize("levels", [2, 8, 256])
def test_declared_codebooks(kind, levels):
    books = both_books(kind, list(range(11)), 515, seed=9, levels=levels)
    compare(["Symbol"], 515, range(11), range(11), range(13), books, seed=1)


@pytest.mark.parametrize("declared", [False, True])
def test_more_values_than_dimensions(declared):
    books = (list(range(300)),) * 2 if declared else (None, None)
    compare(["Symbol"], 129, range(300), range(300), range(8), books, error_rate=0.4, min_score=0.0)


@pytest.mark.parametrize("copies", [259, 1100])
def test_one_fact_many_times(copies):
    compare(["Number", 1], 65, [2.5] * copies + [9], ["a"] * copies + ["b"], [2.5, 2.7, 9, 40])


@pytest.mark.parametrize("values", [1, 3, 40])
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("min_score", [0.05, 0.35])
def test_texts_that_share_a_value(values, declared, min_score, rng):
    keys, cues = keys_and_cues(["Text"], 60, rng)
    books = (list(range(values + 2)),) * 2 if declared else (None, None)
    labels = [i % values for i in range(60)]
    compare(["Text"], 2001, keys, labels, cues, books, min_score=min_score, error_rate=0.2)


@pytest.mark.parametrize("name", ["Symbol", "Text"])
@pytest.mark.parametrize("levels", [2, 256])
def test_ready_vectors_as_keys(name, levels, rng):
    step = 256 // levels
    keys = rng.integers(0, 256, (14, 600), np.uint8) // step * step
    ours, theirs = both_encoders(name)
    reference = Holographic(ours, 600)
    for i, key in enumerate(keys[:12]):
        reference.apply(records.ADD_VECTOR, key.tobytes(), atom(i % 3), 1)

    def build():
        memory = warm.HolographicMemory(theirs, dim=600)
        memory.insert_many(warm.PhaseVector(keys[:12], levels), [i % 3 for i in range(12)])
        return memory

    assert_same_answers(reference, build, list(keys), warm.PhaseVector(keys, levels))


@pytest.mark.parametrize("largest", [0, 127, 128, 2**15, 2**40, 2**63 - 1])
@pytest.mark.parametrize("declared", [None, [0, 1, 2]])
def test_frozen_over_sums_of_every_width(largest, declared, rng):
    ours, theirs = both_encoders("Symbol")
    reference = Holographic(ours, 65, values=declared)
    memory = warm.HolographicMemory(theirs, dim=65, values=declared)
    for either in (reference, memory):
        either.insert_many(["a", "b", "c"], [0, 1, 1])
    for sign in (1, -1):
        sums = sign * rng.integers(0, largest, (65, 2), endpoint=True).astype(object)
        sums[64, 1] = sign * largest
        reference.kind, reference.field = FROZEN, sums
        assert_same_answers(reference, lambda: memory.with_field(as_field(reference.field)), ["a"])


def test_an_empty_memory():
    for values in (None, ["a", "b"]):
        reference = Holographic(both_encoders("Symbol")[0], 64, values=values)
        assert_same_answers(
            reference, lambda v=values: warm.HolographicMemory(dim=64, values=v), [1]
        )
