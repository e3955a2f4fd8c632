"""A field's sums are held in 16, 32 or 64 bits, and no result may show which."""

import pickle

import numpy as np
import pytest

import warm
from reference import fields, phases
from warm import Codebook, Field, PhaseVector

DIM = 131
# On either side of each width's limit, and of the limits for turning within a width.
PEAKS = [
    peak + step
    for limit in (2**15 - 1, 2**31 - 1)
    for peak in (limit // 2, limit * 2 // 3, limit - 127, limit)
    for step in (-1, 0, 1)
]


@pytest.fixture(autouse=True, params=warm.available_kernels())
def _each_kernel(request):
    warm.set_kernels(request.param)


def sums_up_to(peak, rng):
    sums = rng.integers(-peak, peak, (DIM, 2), endpoint=True)
    sums[:64] = rng.choice([-peak, peak], (64, 2))
    sums[64:68] = 0
    return sums


def widened(field, bits):
    """The same sums, held in a width that something larger needed."""
    large = Field(np.full((field.dim, 2), 2**bits))
    return field + large - large


@pytest.mark.parametrize("peak", PEAKS)
@pytest.mark.parametrize("held", [None, 20, 40])
def test_every_operation_is_exact_at_the_edge_of_a_width(peak, held, rng):
    sums, others = sums_up_to(peak, rng), sums_up_to(peak, rng)
    field, other = Field(sums) if held is None else widened(Field(sums), held), Field(others)
    # Eighths of a turn lengthen a part the most.
    turns = np.where(
        np.arange(DIM) < 64, 32 * rng.integers(8, size=DIM), rng.integers(256, size=DIM)
    )
    key, exact = PhaseVector(turns), sums.astype(object)
    for ours, expected in [
        (field + other, sums + others),
        (other - field, others - sums),
        (field + key, sums + phases.phasors(turns)),
        (key - field, phases.phasors(turns) - sums),
        (-field, -sums),
        (field * 3, sums * 3),
        (field * 0, sums * 0),
        (warm.permute(field, 5), np.roll(sums, 5, axis=0)),
        (field * key, fields.bind(exact, turns)),
        (field / key / key, fields.unbind(fields.unbind(exact, turns), turns)),
    ]:
        assert ours.to_array().tolist() == expected.tolist()
    assert field.normalize().phases.tolist() == list(fields.normalize(exact))
    assert warm.similarity(field, key) == fields.similarity(exact, turns)
    assert field == Field(sums) == pickle.loads(pickle.dumps(field)) != other


def test_a_memory_widens_as_copies_pile_up_and_forgets_them_exactly():
    holo, empty = (warm.HolographicMemory(dim=DIM, values=["a", "b"]) for _ in range(2))
    holo.insert("key", "a")
    one = holo.field.to_array()
    with pytest.warns(warm.CapacityWarning):  # noqa: PT031
        for copies in range(2, 600):
            holo.insert("key", "a")
            assert np.array_equal(holo.field.to_array(), copies * one)
            assert holo.recall("key").score == pytest.approx(copies, rel=0.01)
    for _ in range(599):
        holo.remove("key", "a")
    assert holo.digest() == empty.digest()


@pytest.mark.parametrize("make", [Codebook, Codebook.walsh])
def test_a_list_of_fields_is_cleaned_as_each_is_alone(make):
    book = make(range(37), dim=200)
    noisy = [
        (book[label % 37] + PhaseVector.random(dim=200, seed=label)) * 3 ** (label % 25)
        for label in range(100)
    ]
    assert list(book.cleanup(noisy)) == [book.cleanup(field) for field in noisy]
    assert book.cleanup(noisy).values == [label % 37 for label in range(100)]


def test_singles_and_doubles_give_the_same_phases(rng):
    numbers = rng.standard_normal((5, 700, 2)) * 10.0 ** rng.integers(-30, 30, (5, 700, 1))
    singles = numbers.astype(np.float32).view(np.complex64)[..., 0]
    ours = PhaseVector.from_complex(singles)
    assert ours == PhaseVector.from_complex(singles.astype(np.complex128))
    assert ours[4].phases.tolist() == list(phases.from_complex(singles[4].astype(np.complex128)))
    for stray in (0, np.nan, np.inf, complex(1, np.nan), complex(np.nan, 1)):
        singles[4, 699] = stray
        with pytest.raises(ValueError, match="has no phase"):
            PhaseVector.from_complex(singles)
