"""HolographicMemory: one field, its capacity and its error rate."""

import string

import numpy as np
import pytest

from support import past_capacity
from warm import (
    CapacityWarning,
    Codebook,
    Field,
    FrozenMemory,
    HolographicMemory,
    PhaseVector,
    bundle,
    encode,
)

DIM = 1000
BOOKS = {
    "undeclared": lambda seed: None,
    "declared": lambda seed: range(64),
    "more values than dims": lambda seed: range(3000),
    "hashed": lambda seed: Codebook(range(64), DIM, seed),
    "two-level hashed": lambda seed: Codebook(range(64), DIM, seed, levels=2),
    "two-level walsh": lambda seed: Codebook.walsh(range(64), DIM, seed, levels=2),
}


@pytest.fixture
def capitals():
    holo = HolographicMemory(dim=1024)
    holo.insert_many(["Peru", "Norway", "Chad"], ["Lima", "Oslo", "N'Djamena"])
    return holo


def test_recall_reports_its_evidence(capitals):
    found = capitals.recall("Peru")
    assert (found.value, found.exact) == ("Lima", False)
    assert found.score == pytest.approx(1, abs=0.12)
    assert found.noise == pytest.approx(np.sqrt(3 / (2 * 1024)), rel=0.05)
    assert capitals.recall_many(["Mali", "Lima"]).values == [None, None]
    assert capitals.recall("Mali", force=True).score < 0.15


def test_the_field_is_the_bundle_of_keys_bound_to_values():
    keys, values = [3, 1.5, 40], ["a", "b", "a"]
    holo, ready = (HolographicMemory(resolution=2, values=["a", "b"], seed=7) for _ in range(2))
    holo.insert_many(keys, values)
    vectors = encode.Number(2).encode_many(keys, seed=7)
    ready.insert_many(vectors, values)
    assert holo.field == bundle(vectors * PhaseVector.stack(holo.codebook[v] for v in values))
    assert ready.digest() == holo.digest()
    assert holo.recall_many(list(vectors)) == holo.recall_many(keys)
    assert holo.recall(vectors[2]) == holo.recall(40)


def test_vectors_may_come_from_a_generator():
    keys, holo = PhaseVector.random(3, seed=1), HolographicMemory()
    holo.insert_many((key for key in keys), range(3))
    assert holo.recall_many(iter(keys)).values == [0, 1, 2]


def test_a_key_may_hold_several_values(capitals):
    capitals.insert_many(["Bolivia"] * 3, ["La Paz", "Sucre", "Sucre"])
    scores = {match.value: match.score for match in capitals.top("Bolivia", k=5)}
    assert list(scores) == ["Sucre", "La Paz"]
    assert list(scores.values()) == pytest.approx([2, 1], abs=0.2)


def test_an_undeclared_label_leaves_with_its_last_fact(capitals):
    capitals.remove("Peru", "Lima")
    assert (len(capitals), capitals.codebook.labels) == (2, ["N'Djamena", "Oslo"])
    with pytest.raises(KeyError, match="Lima"):
        capitals.remove("Peru", "Lima")


def test_removing_under_the_wrong_key_is_undone_by_inserting(capitals):
    before = capitals.digest()
    capitals.remove("Mali", "Lima")
    assert capitals.digest() != before
    capitals.insert("Mali", "Lima")
    assert capitals.digest() == before


def test_correct_leaves_no_trace_of_the_old_value(capitals):
    before = capitals.digest()
    capitals.correct("Peru", "Cusco")
    assert [match.value for match in capitals.top("Peru")] == ["Cusco"]
    capitals.correct("Peru", "Lima", old="Cusco")
    with pytest.raises(KeyError, match="old="):
        capitals.correct("Mali", "Bamako")
    assert capitals.digest() == before


@past_capacity
def test_past_capacity_correct_needs_the_old_value():
    holo, right = HolographicMemory(dim=256), HolographicMemory(dim=256)
    holo.insert_many(range(100), [0] * 100)
    right.insert_many(range(100), [1] + [0] * 99)
    with pytest.raises(ValueError, match="old="):
        holo.correct(0, 1)
    holo.correct(0, 1, old=0)
    assert holo.digest() == right.digest()


def test_with_field_gives_a_read_only_memory_that_stands_alone(capitals):
    lima = encode.Symbol().encode("Peru", dim=1024) * capitals.codebook["Lima"]
    frozen = capitals.with_field(capitals.field - lima)
    capitals.remove("Norway", "Oslo")
    assert isinstance(frozen, FrozenMemory)
    assert frozen.recall_many(["Peru", "Norway"]).values == [None, "Oslo"]
    assert not {"insert", "insert_many", "remove", "merge", "correct"} & set(dir(frozen))


@past_capacity
def test_the_size_is_fixed():
    holo = HolographicMemory(dim=1024, values=range(64))
    holo.insert(0, 0)
    before = holo.nbytes
    holo.insert_many(range(10_000), np.arange(10_000) % 64)
    assert holo.nbytes == before < 32 * 1024


def test_the_warning_comes_with_the_first_fact_past_capacity():
    holo = HolographicMemory(dim=512, values=[0])
    holo.insert_many(range(holo.capacity), [0] * holo.capacity)
    with pytest.warns(CapacityWarning, match=f"capacity of {holo.capacity} "):
        holo.insert(-1, 0)


def share_recalled(book, key_levels, load, rng):
    """Over many seeds, with `load` times as many facts as the memory says it can hold."""
    right = []
    for seed in range(60):
        holo = HolographicMemory(dim=DIM, values=BOOKS[book](seed), seed=seed)
        keys = PhaseVector.random(int(load * holo.capacity), DIM, seed, key_levels)
        values = rng.integers(0, len(holo.codebook) or 10**6, len(keys))
        holo.insert_many(keys, values)
        right.extend(holo.recall_many(keys).values == values)
    return np.mean(right)


@past_capacity
@pytest.mark.parametrize("book", BOOKS)
def test_capacity_is_safe_and_not_timid(book, rng):
    assert share_recalled(book, 256, 1, rng) >= 0.99
    assert share_recalled(book, 256, 2, rng) < 0.95


@pytest.mark.parametrize("book", ["two-level hashed", "two-level walsh"])
def test_capacity_holds_for_two_level_keys(book, rng):
    assert share_recalled(book, 2, 1, rng) >= 0.99


@pytest.mark.parametrize("book", ["declared", "undeclared"])
def test_half_as_many_two_level_keys_fit_a_fine_codebook(book, rng):
    assert share_recalled(book, 2, 0.5, rng) >= 0.99
    holo = HolographicMemory(dim=DIM, values=BOOKS[book](0))
    with pytest.warns(CapacityWarning, match="two-level keys"):
        holo.insert_many(PhaseVector.random(holo.capacity, DIM, 0, 2), [0] * holo.capacity)


DAMAGE = {
    "none": lambda sums, rng: sums,
    "half erased": lambda sums, rng: sums * (rng.random((DIM, 1)) < 0.5),
    "imaginary parts lost": lambda sums, rng: sums * [1, 0],
    "offset": lambda sums, rng: sums + 5000,
    "spikes": lambda sums, rng: sums + 2**40 * (rng.random(sums.shape) < 0.003),
    "signs only": lambda sums, rng: np.sign(sums),
    "replaced": lambda sums, rng: rng.integers(-(2**60), 2**60, sums.shape),
}


@past_capacity
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("levels", [2, 256])
@pytest.mark.parametrize("book", ["undeclared", "declared", "two-level hashed", "two-level walsh"])
def test_strangers_are_answered_within_the_error_rate(book, levels, damage, rng):
    # With no min_score, the estimate of the noise is the only guard.
    holo = HolographicMemory(dim=DIM, values=BOOKS[book](0), error_rate=0.01, min_score=0)
    keys = PhaseVector.random(300, DIM, seed=1, levels=levels)
    duplicates = rng.zipf(1.5, 2000) % 300
    holo.insert_many(keys[duplicates], duplicates % 64)
    damaged = holo.with_field(Field(DAMAGE[damage](holo.field.to_array(), rng)))
    strangers = PhaseVector.random(4000, DIM, seed=2, levels=levels)
    assert damaged.recall_many(strangers).found.mean() <= 0.01


@past_capacity
def test_the_error_rate_sets_the_threshold():
    rates = []
    for error_rate in (0.001, 0.05, 0.5):
        holo = HolographicMemory(dim=256, values=range(64), error_rate=error_rate)
        holo.insert_many(range(500), np.arange(500) % 64)
        rates.append(holo.recall_many(range(500, 50_500)).found.mean() / error_rate)
    assert all(0.02 < share_of_allowance <= 1 for share_of_allowance in rates)


@pytest.mark.parametrize("damage", ["half erased", "imaginary parts lost"])
def test_facts_survive_the_loss_of_half_the_field(damage, rng):
    holo = HolographicMemory(dim=DIM, values=range(64))
    holo.insert_many(range(8), range(8))
    damaged = holo.with_field(Field(DAMAGE[damage](holo.field.to_array(), rng)))
    assert damaged.recall_many(range(8)).values == list(range(8))


@past_capacity
@pytest.mark.parametrize("spacing", [0.01, 1, 256])
@pytest.mark.parametrize("facts", [100, 5000])
def test_numbers_far_from_every_key_are_answered_within_the_error_rate(facts, spacing, rng):
    holo = HolographicMemory(resolution=1, dim=1024, values=range(2))
    holo.insert_many(spacing * np.arange(facts), np.arange(facts) % 2)
    assert holo.recall_many(-rng.uniform(2, 10**6, 20_000)).found.mean() <= holo.error_rate


def test_random_texts_are_answered_within_the_error_rate(cities, rng):
    holo = HolographicMemory(encode.Text(), values=["north", "south"])
    south = cities.positions[::340, 0] < 0
    holo.insert_many(cities.names[::340], np.where(south, "south", "north"))
    cues = ["".join(row) for row in rng.choice(list(string.ascii_lowercase), (5000, 10))]
    assert holo.recall_many(cues).found.mean() <= holo.error_rate


def test_stored_texts_are_not_answered_wrongly_within_capacity(cities):
    holo = HolographicMemory(encode.Text(), values=["north", "south"])
    names = cities.names[::200][: holo.capacity]
    values = np.where(cities.positions[::200, 0][: len(names)] < 0, "south", "north")
    holo.insert_many(names, values)
    answers = holo.recall_many(names)
    assert np.mean(answers.found & (answers.values != values)) <= 0.01
