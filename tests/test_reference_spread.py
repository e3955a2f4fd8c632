"""Ladders, coupling, and quantized and solved fields match the reference, under every kernel."""

import numpy as np
import pytest

import warm
from reference import quantized, records, verifier
from reference.atoms import atom
from reference.holographic import Holographic
from support import past_capacity
from test_reference_files import reseal, verified
from test_reference_holographic import compare
from test_reference_support import (
    as_field,
    assert_same_answers,
    both_books,
    both_encoders,
    each_kernel,
    exactly,
)

pytestmark = past_capacity

BOOKS = [None, "hashed", "given", "walsh"]
SPREADS = [{"ladder_db": 18.5}, {"coupling": 6}, {"ladder_db": 12, "coupling": 4}]


def books_of(kind, size, dim):
    return both_books(kind, list(range(size)), dim, seed=9) if kind else (None, None)


def both_memories(kind, dim, facts=12, size=5, name="Symbol", **settings):
    ours, theirs = both_encoders(name)
    books = books_of(kind, size, dim)
    reference = Holographic(ours, dim, values=books[0], **settings)
    memory = warm.HolographicMemory(theirs, dim=dim, values=books[1], **settings)
    for either in (reference, memory):
        either.insert_many([f"key {i}" for i in range(facts)], [i % size for i in range(facts)])
    return reference, memory


def assert_same_file(reference, memory, path):
    memory.save(path)
    found = verified(path, memory)
    assert (found.memory.digest(), found.head) == (reference.digest(), reference.saved_head())
    assert as_field(found.memory.field) == as_field(reference.field) == warm.load(path).field


@pytest.mark.parametrize("spread", SPREADS, ids=str)
@pytest.mark.parametrize("kind", BOOKS)
def test_every_book(kind, spread):
    values, books = [i % 7 for i in range(20)], books_of(kind, 7, 768)
    compare(["Symbol"], 768, range(20), values, range(0, 24, 2), books, removed=3, seed=2, **spread)


@pytest.mark.parametrize("dim", [1, 31, 33, 515])
def test_a_ladder_in_odd_dimensions(dim):
    compare(["Symbol"], dim, range(9), range(9), range(10), books_of("walsh", 9, dim), ladder_db=6)


@pytest.mark.parametrize("ladder_db", [1e-9, 0.03, 6.02, 6.020599913279624, 60, 120])
def test_every_height_of_ladder(ladder_db):
    compare(["Symbol"], 64, range(400), [0, 1] * 200, range(4), ladder_db=ladder_db)


@pytest.mark.parametrize(("coupling", "size"), [(5, 3), (8, 3), (9, 3), (4, 100), (1024, 2)])
def test_every_width_of_band(coupling, size):
    dim = coupling * (128 if size > 64 else 64)
    books = books_of("walsh", size, dim)
    compare(["Symbol"], dim, range(4), [0, 1, 1, size - 1], [3, 4], books, coupling=coupling)


@pytest.mark.parametrize("min_score", [0.0, 0.98, 3.0])
def test_min_score_applies_after_the_weight(min_score):
    compare(["Symbol"], 1024, range(8), range(8), range(9), ladder_db=12, min_score=min_score)


def test_the_shortlist_of_a_band_reaches_as_far_as_that_of_the_whole_field():
    reference, memory = both_memories("hashed", 1024, facts=60, size=200, coupling=16)
    expected = [exactly(reference.top(cue, 1, force=True)) for cue in range(200)]
    for _ in each_kernel():
        assert [
            exactly([match]) for match in memory.recall_many(range(200), force=True)
        ] == expected


def test_ready_vectors_are_binary_or_not_as_a_whole(rng):
    keys = rng.integers(0, 2, (18, 256), np.uint8) * 128
    keys[6:12, :192] = 0
    keys[12:, 192:] += 5
    reference, memory = both_memories(None, 256, ladder_db=10, coupling=4)
    for key in keys:
        reference.apply(records.ADD_VECTOR, key.tobytes(), atom(1), 1)
    memory.insert_many(warm.PhaseVector(keys), [1] * 18)
    assert_same_answers(reference, lambda: memory, list(keys), warm.PhaseVector(keys), ks=[1])


def fields_to_quantize(bits, rng):
    """Gaussian ones of every size, and those at the edges of each rule."""
    half = 2 ** (bits - 1)
    for deviation in [0.4, 3, half / 2, half, 1e6, 2**37, 2**38, 2**60]:
        yield rng.normal(0, deviation, (67, 2)).astype(np.int64)
    # A far outlier leaves the reach to the deviation, and so to R.
    for outlier in [10**8, -(2**39), 2**39, quantized.LARGEST, -quantized.LARGEST]:
        sums = rng.integers(-(10**5), 10**5, (67, 2))
        sums[66, 1] = outlier
        yield sums
    for low, high in [(0, 0), (-half, half - 1), (-half, half), (-half - 1, 0)]:
        yield np.resize([low, high, 0], (67, 2))
    yield np.resize([quantized.LARGEST, -quantized.LARGEST], (67, 2))
    yield np.full((67, 2), -quantized.LARGEST)


@pytest.mark.parametrize("bits", range(1, 17))
def test_quantizing_fields_of_every_size(bits, rng):
    reference, memory = both_memories("walsh", 67)
    for sums in fields_to_quantize(bits, rng):
        expected = reference.with_field(sums.astype(object)).quantize(bits)
        found = memory.with_field(as_field(sums)).quantize(bits)
        assert found.field == as_field(expected.field)
        assert found.digest() == expected.digest()
        assert exactly(found.top(0, force=True)) == exactly(expected.top(0, 3, force=True))


@pytest.mark.parametrize(("kind", "bits"), list(zip(BOOKS, [1, 3, 8, 13], strict=True)))
@pytest.mark.parametrize("spread", [{}, *SPREADS], ids=str)
def test_saved_and_quantized_memories(kind, bits, spread, tmp_path):
    reference, memory = both_memories(kind, 768, **spread)
    assert_same_file(reference, memory, tmp_path / "whole")
    rounded = reference.quantize(bits)
    assert_same_file(rounded, memory.quantize(bits), tmp_path / "rounded")
    cues = ["key 0", "key 7", "key 11", "stranger"]
    assert_same_answers(rounded, lambda: memory.quantize(bits), cues, ks=[1])


def test_quantized_texts():
    reference, memory = both_memories(None, 2000, name="Text")
    cues = ["key 3", "key 11", "kez 11", "key", "qqq"]
    assert_same_answers(reference.quantize(2), lambda: memory.quantize(2), cues)


def test_a_quantized_memory_takes_another_field_or_rounding(tmp_path):
    reference, memory = (either.quantize(3) for either in both_memories(None, 65, ladder_db=6))
    assert_same_file(reference.quantize(7), memory.quantize(7), tmp_path / "again")
    plain = reference.with_field(reference.field)
    assert_same_file(plain, memory.with_field(memory.field), tmp_path / "plain")


def test_an_open_store_with_a_ladder_and_coupling(tmp_path):
    reference, memory = both_memories("walsh", 256, ladder_db=20, coupling=4)
    memory.save(tmp_path / "store")
    with warm.open(tmp_path / "store") as store:
        for either in (reference, store):
            either.insert_many([1, 2, 3], [0, 1, 2])
            either.remove("key 1", 1)
    found = verified(tmp_path / "store", warm.load(tmp_path / "store"))
    assert found.memory.digest() == reference.digest()


def test_solved_memories(tmp_path):
    values = [key * key % 11 for key in range(100)]
    solved = warm.HolographicMemory.solve(range(100), values, dim=256, seed=3)
    # The search is not specified, so the reference is given its result.
    ours = Holographic(both_encoders("Symbol")[0], 256, seed=3, values=sorted(set(values)))
    ours.insert_many(range(100), values)
    ours = ours.with_field(solved.field.to_array().astype(object))
    ours.solved = True
    assert [ours.top(key, 1, force=True)[0].value for key in range(100)] == values
    for reference, memory in [
        (ours, solved),
        (ours.quantize(4), solved.quantize(4)),
        (ours.with_field(ours.field * 3), solved.with_field(solved.field * 3)),
    ]:
        assert_same_file(reference, memory, tmp_path / "solved")
        expected = [exactly(reference.top(key, 3, force=True)) for key in range(90, 110)]
        for _ in each_kernel():
            assert [exactly(memory.top(key, force=True)) for key in range(90, 110)] == expected
        for either in (reference, memory):
            with pytest.raises(ValueError, match="solved"):
                either.top(0, 1)


@pytest.mark.parametrize("first", [0x00, 0x1F, 0x21, 0x42, 0x82, 0x13, 0x24])
def test_both_verifiers_refuse_a_kind_or_flag_that_cannot_be(first, tmp_path):
    warm.HolographicMemory(dim=64).save(tmp_path / "forged")
    # A change that is allowed shows that the hashes are not what is refused.
    reseal(tmp_path / "forged", lambda settings: b"\x03" + settings[1:])
    assert isinstance(warm.load(tmp_path / "forged"), warm.FrozenMemory)
    reseal(tmp_path / "forged", lambda settings: bytes([first]) + settings[1:])
    with pytest.raises(verifier.UnsoundError, match=r"^kind$"):
        verifier.verify(tmp_path / "forged")
    with pytest.raises(warm.StoreError):
        warm.verify(tmp_path / "forged")
