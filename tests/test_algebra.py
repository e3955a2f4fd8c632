"""The laws of vectors and fields: which are exact, and how near the rest come."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warm import Field, PhaseVector, bind, bundle, permute, similarity, unbind

LEVELS = [2, 4, 8, 16, 32, 64, 128, 256]
AMPLITUDE = 127

# Three vectors. Their dims straddle the widths of the SIMD lanes.
triples = st.builds(
    PhaseVector.random,
    st.just(3),
    dim=st.sampled_from([1, 7, 31, 64, 65, 255, 1000]),
    seed=st.integers(0, 2**64 - 1),
    levels=st.sampled_from(LEVELS),
)
shifts = st.integers(-(2**40), 2**40)


@given(triples)
def test_binding_is_an_exact_commutative_group(vectors):
    a, b, c = vectors
    assert np.array_equal(bind(a, b).phases, a.phases + b.phases)
    assert a * b == b * a == bind(a, b)
    assert (a * b) * c == a * (b * c)
    assert (a * b) / b == unbind(a * b, b) == a
    assert a * b.inverse() == a / b
    assert not (a / a).phases.any()


@given(triples)
def test_one_vector_broadcasts_and_batches_pair_up(vectors):
    one, backwards = vectors[0], vectors[::-1]
    assert list(one * vectors) == list(vectors * one) == [one * row for row in vectors]
    assert list(one / vectors) == [one / row for row in vectors]
    assert list(vectors / backwards) == [a / b for a, b in zip(vectors, backwards, strict=True)]
    assert list(similarity(one, vectors)) == [similarity(one, row) for row in vectors]


@given(triples, shifts)
def test_permuting_rolls_and_distributes(vectors, shift):
    a, b, _ = vectors
    assert np.array_equal(permute(vectors, shift).phases, np.roll(vectors.phases, shift, axis=1))
    assert permute(permute(a, shift), -shift) == a
    assert permute(a * b, shift) == permute(a, shift) * permute(b, shift)
    assert permute(bundle(vectors), shift) == bundle(permute(vectors, shift))


@given(triples, shifts)
def test_similarity_is_the_mean_cosine_and_survives_binding(vectors, shift):
    a, b, c = vectors
    cosine = np.cos((a.phases - b.phases) * (np.pi / 128)).mean()
    assert similarity(a, a) == 1.0
    assert similarity(a, b) == pytest.approx(cosine, abs=0.5 / AMPLITUDE)
    assert similarity(a, b) == similarity(b, a) == similarity(a * c, b * c)
    assert similarity(a, b) == similarity(permute(a, shift), permute(b, shift))


@given(triples)
def test_bundling_is_exact_addition(vectors):
    a, b, c = vectors
    field = bundle(vectors)
    assert field == a + b + c == c + (b + a) == bundle(a, b, c) == bundle([c, a + b])
    assert field == bundle(row for row in vectors)
    assert field - c == a + b
    assert a - field == -(b + c)
    assert 3 * field == field * 3 == field + field + field
    assert not (field - field).to_array().any()


@given(triples)
def test_binding_distributes_over_bundling_but_for_rounding(vectors):
    a, b, key = vectors
    field = a + b
    assert np.abs((field * key - (a * key + b * key)).to_array()).max() <= 4
    assert np.abs((field * key / key - field).to_array()).max() <= 4
    assert field * key == key * field == bind(key, field) == field.bind(key)
    assert field / key == unbind(field, key) == field.unbind(key)
    assert field.unbind(vectors) == [field / row for row in vectors]


@pytest.mark.parametrize("levels", LEVELS)
def test_every_phase_survives_a_field_and_a_complex_number(levels):
    vector = PhaseVector(np.arange(0, 256, 256 // levels), levels=levels)
    assert bundle(vector).normalize(levels) == (bundle(vector) * 10**15).normalize(levels) == vector
    assert PhaseVector.from_complex(vector.to_complex() * 1e-3, levels=levels) == vector
    assert np.allclose(vector.to_complex(), np.exp(vector.phases * (1j * np.pi / 128)), atol=1e-6)


def test_a_field_is_real_and_imaginary_sums():
    sums = bundle(PhaseVector([[0, 64, 128], [0, 0, 0]])).to_array()
    assert sums.dtype == np.int64
    assert sums.tolist() == [[2 * AMPLITUDE, 0], [AMPLITUDE, AMPLITUDE], [0, 0]]
    assert Field(sums).to_array().tolist() == sums.tolist()


@pytest.mark.parametrize("count", [257, 259, 70_000])
def test_sums_do_not_wrap_at_16_or_24_bits(count):
    copies = PhaseVector(np.tile(np.uint8([0, 192]), (count, 32)))
    expected = [[AMPLITUDE * count, 0], [0, -AMPLITUDE * count]] * 32
    assert bundle(copies).to_array().tolist() == expected


def test_a_bundle_resembles_its_members_and_nothing_else():
    vectors = PhaseVector.random(20, seed=1)
    field = bundle(vectors[:5], vectors[0])
    assert similarity(field, vectors) == pytest.approx([2, 1, 1, 1, 1] + [0] * 15, abs=0.12)
    scores = similarity(field.normalize(), vectors)
    assert scores[:5].min() > 0.2
    assert np.abs(scores[5:]).max() < 0.05


@pytest.mark.parametrize(("levels", "variance"), [(2, 1.0), (4, 0.5), (256, 0.5)])
def test_random_vectors_have_the_crosstalk_that_theory_gives(levels, variance):
    vectors = PhaseVector.random(4001, dim=512, seed=2, levels=levels)
    assert np.unique(vectors.phases).tolist() == list(range(0, 256, 256 // levels))
    assert similarity(vectors[0], vectors[1:]).var() * 512 == pytest.approx(variance, rel=0.1)


def test_two_levels_is_the_bipolar_model(rng):
    signs = rng.choice([-1, 1], (3, 500))
    a, b, c = PhaseVector.from_complex(signs, levels=2)
    assert np.array_equal((a * b).to_complex(), signs[0] * signs[1])
    assert a * b * b == a
    assert np.array_equal((a + b + c).normalize(2).to_complex(), np.sign(signs.sum(axis=0)))
    assert ((a * b).levels, (a * PhaseVector.random(dim=500, levels=8)).levels) == (2, 8)


def test_only_a_seed_makes_random_vectors_repeat():
    assert PhaseVector.random(seed=1) == PhaseVector.random(seed=1) != PhaseVector.random(seed=2)
    assert PhaseVector.random() != PhaseVector.random()


def test_a_symbol_depends_on_its_label_type_and_seed_alone():
    labels = [1, 1.0, True, "1", b"1", "a", "A"]
    symbols = [PhaseVector.symbol(label) for label in labels] + [PhaseVector.symbol(1, seed=1)]
    assert PhaseVector.symbol(np.int8(1)) == symbols[0]
    table = [similarity(symbol, PhaseVector.stack(symbols)) for symbol in symbols]
    assert np.allclose(table, np.eye(len(symbols)), atol=0.05)


@pytest.mark.parametrize(
    "index", [0, -1, np.int64(2), slice(None, None, -2), slice(0), [3, 3, 0], np.arange(5) > 2]
)
def test_a_batch_indexes_like_an_array(index):
    batch = PhaseVector.random(5, dim=9, seed=3)
    assert batch[index].shape == batch.phases[index].shape
    assert np.array_equal(batch[index].phases, batch.phases[index])


def test_arrays_are_copied_in_and_out():
    phases, sums = np.uint8([1, 2]), np.int64([[3, 4]])
    vector, field = PhaseVector(phases), Field(sums)
    for array in (phases, sums, vector.phases, field.to_array()):
        array[...] = 0
    assert (vector.phases.tolist(), field.to_array().tolist()) == ([1, 2], [[3, 4]])


@given(triples)
def test_vectors_and_fields_pickle_and_copy(vectors):
    for thing in (vectors, vectors[0], vectors[:1], vectors[:0], bundle(vectors)):
        assert pickle.loads(pickle.dumps(thing)) == copy.deepcopy(thing) == thing
    assert pickle.loads(pickle.dumps(vectors)).levels == vectors.levels
    assert hash(copy.deepcopy(vectors[0])) == hash(vectors[0])


def test_coarse_phases_are_stored_packed():
    sizes = [len(pickle.dumps(PhaseVector.random(100, seed=1, levels=n))) for n in (2, 16, 256)]
    assert sizes == pytest.approx([100 * 4096 * bits / 8 for bits in (1, 4, 8)], rel=0.01)


class Third:
    def __index__(self):
        return 2


@pytest.mark.parametrize(
    "index",
    [
        *(np.int64(-2), np.uint8(3), Third(), ..., [4, -1, 4], [], np.array([1, 3])[::-1]),
        *(np.arange(5) % 2 == 0, np.nonzero([1, 0, 1, 0, 0]), (slice(1, 3),)),
    ],
)
def test_a_batch_is_indexed_as_its_array_is(index):
    batch = PhaseVector.random(5, dim=8, seed=0)
    assert np.array_equal(batch[index].phases, batch.phases[index])


@pytest.mark.parametrize(
    "index", [5, 2**70, [0, -6], np.uint64(2**63), [True, False], True, (0, 1), 1.0, "a"], ids=repr
)
def test_an_index_that_picks_no_vectors_is_refused(index):
    with pytest.raises(IndexError):
        PhaseVector.random(5, dim=8, seed=0)[index]
