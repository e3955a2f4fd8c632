"""Codebooks in their three forms, and cleanup."""

import pickle

import numpy as np
import pytest

from warm import Codebook, Match, Matches, PhaseVector, bundle, similarity


def from_vectors(labels, dim=4096, seed=0, levels=256):
    return Codebook.from_vectors(PhaseVector.random(len(labels), dim, seed, levels), labels)


@pytest.fixture(params=[Codebook, Codebook.walsh, from_vectors], ids=["hashed", "walsh", "given"])
def form(request):
    return request.param


def test_a_book_acts_like_a_mapping_in_the_order_given(form):
    labels = ["red", 1, 1.0, True, b"red", "green"]
    book = form(labels, dim=256)
    assert repr(book.labels) == repr(list(book)) == repr(labels)
    assert list(book.vectors) == [book[label] for label in labels]
    assert repr(book.cleanup(book.vectors).values) == repr(labels)
    assert ("red" in book, "blue" in book, None in book) == (True, False, False)
    with pytest.raises(KeyError, match="blue"):
        book["blue"]
    assert (len(book), book.dim) == (6, 256)


def test_hashed_entries_are_symbols():
    assert Codebook(["a", "b"], 100, seed=3, levels=4)["b"] == PhaseVector.symbol("b", 100, 3, 4)


def test_given_vectors_are_numbered_by_default():
    vectors = PhaseVector.random(12, seed=1)
    book = Codebook.from_vectors(vectors)
    assert (book.labels, book.vectors) == (list(range(12)), vectors)


def test_walsh_entries_are_orthogonal_in_any_order():
    book, backwards = Codebook.walsh(range(64), 256), Codebook.walsh(range(63, -1, -1), 256)
    assert np.array_equal([similarity(row, book.vectors) for row in book.vectors], np.eye(64))
    assert backwards.vectors == book.vectors[::-1]


@pytest.mark.parametrize("levels", [2, 256])
@pytest.mark.parametrize(("count", "dim"), [(1, 256), (3, 257), (65, 1000), (700, 256), (99, 4099)])
def test_every_entry_is_found_among_noise(form, count, dim, levels):
    book = form(range(count), dim=dim, levels=levels)
    noise = PhaseVector.random(dim=dim, seed=99)
    assert book.cleanup(book.vectors).values == list(range(count))
    assert book.cleanup([entry + noise for entry in book.vectors]).values == list(range(count))


def test_forced_cleanup_agrees_with_a_plain_search(form):
    book, probes = form(range(300), dim=512), PhaseVector.random(200, dim=512, seed=9)
    table = np.array([similarity(probe, book.vectors) for probe in probes])
    found = book.cleanup(probes, force=True)
    assert table[np.arange(200), found.values] == pytest.approx(table.max(axis=1), abs=0.002)
    assert found.scores == pytest.approx(table.max(axis=1), abs=0.002)
    assert list(found) == [book.cleanup(probe, force=True) for probe in probes]


def test_a_match_reports_its_evidence(form):
    book = form(["a", "b", "c", "d"])
    field = bundle(book["c"]) * 3 + book["a"]
    best, second = book.top(field, k=4)
    assert best == book.cleanup(field)
    assert (best.value, second.value, best.exact) == ("c", "a", False)
    assert (best.score, best.margin, second.score) == pytest.approx((3, 2, 1), abs=0.1)
    assert best.noise == pytest.approx(np.sqrt((9 + 1) / (2 * 4096)), rel=0.05)
    assert [len(book.top(field, k, force=True)) for k in (0, 3, 9)] == [0, 3, 4]
    assert [match.value for match in book.top(field, min_score=2)] == ["c"]


def test_a_record_gives_back_each_filler(form):
    book = form(["Lima", "sol", "Spanish", "Oslo"])
    roles = Codebook(["capital", "currency", "language", "anthem"])
    peru = bundle(roles.vectors[:3] * book.vectors[:3])
    assert book.cleanup(peru / roles.vectors).values == ["Lima", "sol", "Spanish", None]


@pytest.mark.parametrize("levels", [2, 256])
@pytest.mark.parametrize("error_rate", [0.001, 0.1])
def test_unrelated_vectors_are_answered_within_the_error_rate(form, levels, error_rate):
    book = form(range(64), dim=256, levels=levels)
    strangers = PhaseVector.random(20_000, dim=256, seed=5, levels=levels)
    assert book.cleanup(strangers, error_rate=error_rate).found.mean() <= error_rate


def test_there_is_nothing_to_find_in_an_empty_field_or_book(form):
    book = form(["a", "b"])
    assert book.cleanup(book["a"] - book["a"]) is None
    assert Codebook([]).cleanup(book["a"], force=True) is None
    assert book.cleanup([]).values == book.cleanup(book.vectors[:0]).values == []


def test_equal_entries_tie_by_the_order_of_labels():
    vector = PhaseVector.random(seed=1)
    found = Codebook.from_vectors([vector, vector], ["b", "a"]).cleanup(vector)
    assert (found.value, found.margin) == ("a", 0)


def test_a_book_pickles(form):
    book = form(["b", "a", 3], dim=100, seed=4, levels=4)
    again = pickle.loads(pickle.dumps(book))
    assert (again.labels, again.vectors, again.levels) == (["b", "a", 3], book.vectors, 4)


def test_matches_are_both_rows_and_columns():
    match = Match("a", 0.75, 0.5, 0.125, False)
    matches = Matches([None, match])
    assert (len(matches), matches[0], matches[-1], list(matches)) == (2, None, match, [None, match])
    assert matches.values == [None, "a"]
    assert matches.scores.tolist() == [0, 0.75]
    assert matches.scores[matches.found].tolist() == [0.75]
    assert pickle.loads(pickle.dumps(matches)) == matches
    with pytest.raises(IndexError, match="2"):
        matches[2]
