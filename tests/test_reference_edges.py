"""Each rule flips exactly where the reference's does. Random cases rarely land on these edges."""

import itertools

import numpy as np
import pytest

import warm
from reference import encoders, fields, phases, text, trie
from reference.atoms import atom
from reference.growing import Growing
from reference.holographic import Holographic
from test_reference_support import (
    as_field,
    both_books,
    both_encoders,
    each_kernel,
    exactly,
)


def either_side(answer, low, high):
    """The two neighbouring floats between which `answer` changes."""
    at_low = answer(low)
    assert answer(high) != at_low
    while (middle := (low + high) / 2) not in (low, high):
        low, high = (middle, high) if answer(middle) == at_low else (low, middle)
    return low, high


def assert_same_edge(reference, build, cue, setting, low, high):
    def answer(number):
        setattr(reference, setting, number)
        return exactly(reference.top(cue, 1))

    for number in either_side(answer, low, high):
        expected = answer(number)
        for _ in each_kernel():
            assert exactly([build(**{setting: number}).recall(cue)]) == expected


def filled(memory, keys, values):
    memory.insert_many(keys, values)
    return memory


@pytest.mark.parametrize("setting", ["error_rate", "min_score"])
@pytest.mark.parametrize("holographic", [False, True])
def test_the_least_evidence_that_is_answered(holographic, setting):
    ours, theirs = both_encoders("Number", 1)
    facts = [0, 0.8, 1.6, 2.4, 3.2], [0, 1, 2, 3, 4]
    reference = filled((Holographic if holographic else Growing)(ours, 512), *facts)
    kind = warm.HolographicMemory if holographic else warm.PhaseVectorMemory

    def build(**settings):
        return filled(kind(theirs, dim=512, **settings), *facts)

    low, high = {"error_rate": (1e-30, 0.5), "min_score": (0.0, 1.0)}[setting]
    assert_same_edge(reference, build, -0.45, setting, low, high)


@pytest.mark.parametrize(
    "keys",
    [
        ["Springfield", "Springdale", "Kyoto", "Lima", "Oslo", "Accra"],
        # So alike that the allowance is clamped.
        ["Springfield", "Springfields", "Springfield 2"],
    ],
)
def test_the_allowance_for_chance_overlap(keys):
    facts = keys, [0] * len(keys)
    reference = filled(Holographic(encoders.Text(), 1000), *facts)

    def build(**settings):
        memory = warm.HolographicMemory(warm.encode.Text(), dim=1000, **settings)
        return filled(memory, *facts)

    assert_same_edge(reference, build, "Sprinxfiel", "min_score", 0.0, 1.0)


@pytest.mark.parametrize("excess", [0, 1])
def test_a_probe_whose_total_only_just_fits(excess, rng):
    sums = rng.integers(8000, 8777, (1000, 2)).astype(object)
    sums[:, 0] += (2**24 - 2000 - sums.sum()) // 1000
    sums[0, 0] += 2**24 - 2000 - sums.sum() + excess
    assert fields.Probe(sums).shift == excess
    key = rng.integers(0, 256, 1000, np.uint8)
    for _ in each_kernel():
        assert warm.similarity(as_field(sums), warm.PhaseVector(key)) == fields.similarity(
            sums, key
        )


def test_a_key_that_is_binary_only_where_a_walsh_book_reads_it(rng):
    reference, book = both_books("walsh", list(range(8)), 129)
    vector = np.append(rng.choice([0, 128], 128), 5).astype(np.uint8)
    expected = exactly(reference.top_of_vector(vector, 1, force=True))
    assert exactly([book.cleanup(warm.PhaseVector(vector), force=True)]) == expected


@pytest.mark.parametrize(("dim", "size"), [(3, 10), (4, 30), (16, 40)])
def test_ties_and_near_misses_in_the_shortlist(dim, size, rng):
    reference, book = both_books("hashed", list(range(size)), dim)
    vectors = rng.integers(0, 256, (1500, dim), np.uint8)
    expected = [exactly(reference.top_of_vector(vector, 1, force=True)) for vector in vectors]
    for _ in each_kernel():
        found = book.cleanup(warm.PhaseVector(vectors), force=True)
        assert [exactly([match]) for match in found] == expected


def test_the_rounding_of_the_shortlist(rng):
    reference, book = both_books("hashed", list(range(300)), 64)
    # With a clear winner, rough scores alone choose the runner-up.
    sums = rng.integers(-300, 300, (64, 2)).astype(object)
    memory = warm.HolographicMemory(values=book).with_field(as_field(sums))
    keys = fields.normalize(sums) - reference.entries + rng.integers(0, 20, (3, 300, 64), np.uint8)
    keys = keys.reshape(-1, 64)
    expected = [exactly(reference.top(sums, 1, key, force=True)) for key in keys]
    for _ in each_kernel():
        found = memory.recall_many(warm.PhaseVector(keys), force=True)
        assert [exactly([match]) for match in found] == expected


def assert_same_texts_rescored(keys, k, min_score):
    """Keys that overlap the cue equally lose to the earliest that is rescored. Gives its place."""
    facts = keys, range(len(keys))
    expected = filled(Growing(encoders.Text(), 64, min_score=min_score), *facts).top("abc", k, True)
    for _ in each_kernel():
        memory = filled(
            warm.PhaseVectorMemory(warm.encode.Text(), dim=64, min_score=min_score), *facts
        )
        assert exactly(memory.top("abc", k, force=True)) == exactly(expected)
    return expected[-1].value


def test_how_far_down_the_rough_scores_texts_are_rescored():
    cue = text.vector("abc", 64, 0)
    strangers = [str(number) for number in range(4000)]
    strangers.sort(key=lambda key: phases.similarity(cue, text.vector(key, 64, 0)))
    keys = strangers[:40] + strangers[40::40]
    assert assert_same_texts_rescored(keys, 1, min_score=1.0) == len(keys) - 32
    assert 0 < assert_same_texts_rescored([*keys, "abcd"], 2, min_score=0.0) < 40


def test_ties_in_the_rough_scores_of_texts():
    # These have the same features, and so one vector.
    keys = ["--".join(["", *order, ""]) for order in itertools.permutations("vwxyz")]
    keys.sort(key=lambda key: trie.hash_bits(atom(key)), reverse=True)
    assert assert_same_texts_rescored(keys, 1, min_score=1.0) == len(keys) - 32


def test_the_order_in_which_noise_is_added(rng):
    facts = rng.uniform(0, 2, (150, 3)).tolist(), [0] * 150
    cues = rng.uniform(0, 2, (20, 3)).tolist()
    reference = filled(Growing(encoders.Point(1, 3), 512, error_rate=0.5), *facts)
    expected = [exactly(reference.top(cue, 1)) for cue in cues]
    for _ in each_kernel():
        memory = warm.PhaseVectorMemory(warm.encode.Point(1, 3), dim=512, error_rate=0.5)
        assert [exactly([match]) for match in filled(memory, *facts).recall_many(cues)] == expected
