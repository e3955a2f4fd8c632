"""Vectors and fields match the reference byte for byte, under every kernel."""

import numpy as np
import pytest

import warm
from reference import fields, phases
from test_reference_support import DIMS, LABELS, LEVELS, as_field, each_kernel

MOST = 2**63 - 1


def sums_within(rng, dim, largest):
    """Random sums, with the extremes and zeros among them."""
    sums = rng.integers(-largest, largest, (dim, 2), endpoint=True)
    special = rng.choice([largest, -largest, 0], (dim, 2))
    return np.where(rng.random((dim, 1)) < 0.3, special, sums).astype(object)


@pytest.mark.parametrize("dim", DIMS)
def test_random_vectors_and_their_algebra(dim):
    for levels, seed in zip(LEVELS, [0, 1, 2, 3, 2**32, 2**63, 2**64 - 1, 7], strict=True):
        a, b, c = (phases.random(i, dim, seed, levels) for i in range(3))
        shifts = [0, 1, -1, 17, dim, -3 * dim - 5, 2**62 + 1]
        for _ in each_kernel():
            batch = warm.PhaseVector.random(3, dim, seed, levels)
            x, y, _ = batch
            assert np.array_equal(batch.phases, [a, b, c])
            assert np.array_equal(warm.PhaseVector.random(None, dim, seed, levels).phases, a)
            assert np.array_equal((x * y).phases, phases.bind(a, b))
            assert np.array_equal((batch / y).phases, [phases.unbind(v, b) for v in (a, b, c)])
            assert warm.similarity(x, y) == phases.similarity(a, b)
            assert list(warm.similarity(batch, y)) == [phases.similarity(v, b) for v in (a, b, c)]
            for shift in shifts:
                assert np.array_equal(warm.permute(x, shift).phases, phases.permute(a, shift))


@pytest.mark.parametrize("levels", LEVELS)
def test_symbols_of_every_kind_of_atom(levels):
    expected = [phases.symbol(label, 65, 5, levels) for label in [*LABELS, -0.0]]
    for _ in each_kernel():
        found = [warm.PhaseVector.symbol(label, 65, 5, levels).phases for label in [*LABELS, -0.0]]
        assert np.array_equal(found, expected)


def test_every_phase_as_a_complex_number():
    every = np.arange(256, dtype=np.uint8)
    assert warm.PhaseVector(every).to_complex().tobytes() == phases.to_complex(every).tobytes()


@pytest.mark.parametrize("levels", LEVELS)
def test_the_nearest_phase_at_every_slope(levels, rng):
    slopes = np.array([(4096, m) for m in range(4097)] + [(m, 4096) for m in range(4097)])
    sums = (slopes * rng.choice([-1, 1], slopes.shape)).astype(object)
    numbers = (sums @ [1, 1j]).astype(complex) * 10.0 ** rng.integers(-300, 300, len(sums))
    from_ints, from_floats = fields.normalize(sums, levels), phases.from_complex(numbers, levels)
    for _ in each_kernel():
        assert np.array_equal(as_field(sums).normalize(levels).phases, from_ints)
        assert np.array_equal(warm.PhaseVector.from_complex(numbers, levels).phases, from_floats)


@pytest.mark.parametrize("dim", DIMS)
def test_bundles_past_what_sixteen_bits_hold(dim, rng):
    # 259 copies of one phasor are the first to pass 2^15.
    different = rng.integers(0, 256, (20, dim), np.uint8)
    for copies in (1, 258, 259, 600):
        vectors = np.vstack([different[1:], np.tile(different[0], (copies, 1))])
        expected = fields.bundle(different[1:]) + copies * fields.bundle(different[:1])
        for _ in each_kernel():
            assert warm.bundle(warm.PhaseVector(vectors)) == as_field(expected)


@pytest.mark.parametrize("dim", DIMS[:-2])
@pytest.mark.parametrize("largest", [1, 2**14 - 1, 2**14, 2**15 - 1, 2**31, 2**52, 2**62, MOST])
def test_fields_of_every_size(dim, largest, rng):
    sums, key = sums_within(rng, dim, largest), rng.integers(0, 256, dim, np.uint8)
    # A whole pair at the limit fits only after a multiple of a quarter turn.
    turn = key // 64 * 64 if largest == MOST else key
    bound, unbound = fields.bind(sums, turn), fields.unbind(sums, turn)
    normalized = {levels: fields.normalize(sums, levels) for levels in (2, 16, 256)}
    similarity = fields.similarity(sums, key)
    for _ in each_kernel():
        field = as_field(sums)
        assert field.bind(warm.PhaseVector(turn)) == as_field(bound)
        assert field.unbind(warm.PhaseVector(turn)) == as_field(unbound)
        assert warm.permute(field, -7) == as_field(phases.permute(sums, -7))
        assert warm.similarity(field, warm.PhaseVector(key)) == similarity
        for levels, expected in normalized.items():
            assert np.array_equal(field.normalize(levels).phases, expected)


@pytest.mark.parametrize("dim", [511, 512, 513, 4096, 10000])
@pytest.mark.parametrize("size", [2**14 - 1, 2**15 - 1, MOST])
def test_the_largest_products_of_a_probe(dim, size):
    sums = np.full((dim, 2), size, object)
    keys = np.repeat(np.array([[32], [160], [0]], np.uint8), dim, axis=1)
    expected = [fields.similarity(sums, key) for key in keys]
    for _ in each_kernel():
        assert list(warm.similarity(as_field(sums), warm.PhaseVector(keys))) == expected
