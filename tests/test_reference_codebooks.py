"""Codebooks and cleanup match the reference, under every kernel."""

import numpy as np
import pytest

import warm
from reference import codebooks, fields
from test_reference_support import DIMS, LABELS, LEVELS, as_field, both_books, each_kernel, exactly

KINDS = ["hashed", "given", "walsh"]


def assert_same_cleanup(reference, book, sums, vectors, **options):
    cues = [as_field(field) for field in sums] + [warm.PhaseVector(v, book.levels) for v in vectors]
    for force in (False, True):
        expected = {
            k: [exactly(reference.top(field, k, force=force, **options)) for field in sums]
            + [exactly(reference.top_of_vector(v, k, force=force, **options)) for v in vectors]
            for k in (1, 4)
        }
        for _ in each_kernel():
            for k, answers in expected.items():
                assert [exactly(book.top(c, k, force=force, **options)) for c in cues] == answers
            singly = [book.cleanup(cue, force=force, **options) for cue in cues]
            assert [exactly([match]) for match in singly] == expected[1]
            assert list(book.cleanup(cues, force=force, **options)) == singly


def noisy_cues(reference, rng):
    """Fields and vectors that point strongly, weakly and not at all to some entries."""
    picks = reference.entries[rng.integers(0, len(reference.labels), 6)]
    step = 256 // reference.levels
    strangers = rng.integers(0, 256, (4, reference.dim), np.uint8) // step * step
    few = fields.bundle([*picks[:3], picks[0], strangers[0]])
    faint = fields.bundle(picks[3:4]) + 9 * fields.bundle(strangers)
    sums = [few, -few, few * 2**52, faint, fields.zeros(reference.dim)]
    worn = np.where(rng.random(reference.dim) < 0.6, strangers[1], picks[4])
    binary = picks[5] // 128 * 128
    return sums, [picks[5], worn, strangers[2], binary, binary * 0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", DIMS)
def test_books_of_every_dimension(kind, dim, rng):
    reference, book = both_books(kind, LABELS[::-1], dim, seed=dim)
    for _ in each_kernel():
        _, book = both_books(kind, LABELS[::-1], dim, seed=dim)
        assert np.array_equal(book.vectors.phases[::-1], reference.entries)
    assert_same_cleanup(reference, book, *noisy_cues(reference, rng))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("levels", LEVELS)
def test_books_of_every_level(kind, levels, rng):
    reference, book = both_books(kind, list(range(9)), 129, levels=levels)
    assert np.array_equal(book.vectors.phases, reference.entries)
    assert_same_cleanup(reference, book, *noisy_cues(reference, rng))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "dim"), [(1, 64), (2, 200), (300, 64), (130, 100), (600, 512)])
def test_few_values_and_more_than_there_are_dimensions(kind, size, dim, rng):
    reference, book = both_books(kind, list(range(size)), dim)
    assert np.array_equal(book.vectors.phases, reference.entries)
    assert_same_cleanup(reference, book, *noisy_cues(reference, rng))


@pytest.mark.parametrize(("error_rate", "min_score"), [(0.5, 0.0), (1e-300, 0.0), (0.03, 0.9)])
def test_error_rates_and_least_scores(error_rate, min_score, rng):
    reference, book = both_books("hashed", list(range(20)), 2000)
    cues = noisy_cues(reference, rng)
    assert_same_cleanup(reference, book, *cues, error_rate=error_rate, min_score=min_score)


@pytest.mark.parametrize("dim", [17, 129, 1000])
@pytest.mark.parametrize("spread", [1, 6, 24])
def test_close_rivals_and_twins(dim, spread, rng):
    centre = rng.integers(0, 256, dim, np.uint8)
    vectors = centre + rng.integers(0, spread, (70, dim), np.uint8, endpoint=True)
    vectors[40] = vectors[7]
    reference = codebooks.Given(range(70), vectors)
    book = warm.Codebook.from_vectors(warm.PhaseVector(vectors))
    sums, cues = noisy_cues(reference, rng)
    assert_same_cleanup(reference, book, sums, [*cues, centre, vectors[40]])


def test_margins_come_from_the_shortlist_and_not_the_whole_book(rng):
    reference, book = both_books("hashed", list(range(500)), 64)
    vectors = reference.entries[:40]
    sums = [fields.bundle([vector]) for vector in vectors]
    # The test needs cues whose true runner-up is left off the shortlist.
    assert any(reference.top(field, 1)[0] != reference.top(field, 500)[0] for field in sums)
    assert_same_cleanup(reference, book, sums, vectors)


def test_one_binary_entry_doubles_the_noise_of_a_given_book(rng):
    vectors = rng.integers(0, 256, (5, 200), np.uint8)
    vectors[3] = vectors[3] // 128 * 128 + 9
    reference = codebooks.Given(range(5), vectors)
    book = warm.Codebook.from_vectors(warm.PhaseVector(vectors))
    assert_same_cleanup(reference, book, *noisy_cues(reference, rng))
