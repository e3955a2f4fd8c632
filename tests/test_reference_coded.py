"""A CodedStore's table, digest, file and look-ups match the reference."""

import bisect
import math

import numpy as np
import pytest

import warm
from reference import coded, codes, verifier
from test_reference_files import reseal, verified
from test_reference_support import LABELS

# Each way of hashing a key, the same bytes under several, and each of XXH3's ranges of length.
KEYS = [
    *[0, -1, 2**63 - 1, -(2**63), 2**63, -(2**63) - 1, 2**64, 2**127, -(2**200), 10**900],
    *["", "\0" * 8, "é", "東京", "😀"],
    *[b"", bytes(8), "é".encode()],
    *["k" * length for length in [1, 3, 4, 8, 9, 16, 17, 128, 129, 240, 241, 1025, 3000]],
]
STRANGERS = [*range(-400, -1), *[f"no {i}" for i in range(50)], b"no", 2**90, -(2**90)]
# The value of key i.
VALUES = {
    codes.Listed: lambda i: LABELS[i * 11 % len(LABELS)],
    codes.Ints: lambda i: i * i % 1000 - 500,
    codes.Floats: lambda i: (i - 1.5) / 7,
}


@pytest.fixture
def compare(tmp_path):
    def run(facts, **settings):
        """Gives the reference's store, once the library's agrees with it."""
        reference, store = coded.build(facts, **settings), warm.CodedStore(facts, **settings)
        store.save(tmp_path / "coded")
        found = verified(tmp_path / "coded", store)
        assert (found.memory.attempt, found.memory.table) == (reference.attempt, reference.table)
        assert (store.digest(), found.head) == (reference.digest(), reference.saved_head())
        assert store.value_bits == reference.value_bits
        assert store.fingerprint_bits == reference.fingerprint_bits
        cues = [*facts, *STRANGERS]
        expected = [reference.get(cue) for cue in cues]
        assert expected[: len(facts)] == list(facts.values())
        # Their reprs tell 1 from 1.0 and True, and 0.0 from -0.0.
        for answers in (store.get_many(cues), map(store.get, cues), map(found.memory.get, cues)):
            assert list(map(repr, answers)) == list(map(repr, expected))
        return reference

    return run


@pytest.mark.parametrize("form", VALUES)
@pytest.mark.parametrize("count", [1, 2, 3, 100, 3000])
def test_every_form_and_size(form, count, compare):
    facts = {i: VALUES[form](i) for i in range(count)}
    assert isinstance(compare(facts, seed=count, error_rate=0.1).values, form)


def test_both_sides_of_each_doubling_of_the_segments(tmp_path):
    def segment(count):
        return coded.Coded(count, codes.Floats(), 0, 0, 1.0).segment

    for power in range(3, 12):
        edge = bisect.bisect_left(range(10**5), 2**power, key=segment)
        for count in (edge - 1, edge):
            keys = np.arange(count)
            store = warm.CodedStore(keys, keys)
            store.save(tmp_path / "coded")
            found, sample = verified(tmp_path / "coded", store).memory, keys[:50].tolist()
            assert [found.get(key) for key in sample] == sample


@pytest.mark.parametrize("error_rate", [1.0, 0.001])
def test_no_keys(error_rate, compare):
    assert isinstance(compare({}, error_rate=error_rate).values, codes.Listed)


@pytest.mark.parametrize("seed", [0, 2**64 - 1])
def test_every_kind_of_key(seed, compare):
    compare({key: i for i, key in enumerate(KEYS)}, seed=seed)


@pytest.mark.parametrize("form", VALUES)
@pytest.mark.parametrize(
    ("error_rate", "bits"),
    [(1.0, 0), (0.999, 1), (0.5, 1), (2**-8, 8), (math.nextafter(2**-8, 0), 9), (1e-12, 40)],
)
def test_every_error_rate(form, error_rate, bits, compare):
    facts = {i: VALUES[form](i) for i in range(40)}
    assert compare(facts, error_rate=error_rate).fingerprint_bits == bits


def test_cells_of_no_bits(compare):
    assert compare(dict.fromkeys(range(50), "same"), error_rate=1.0).cell_bits == 0


@pytest.mark.parametrize(
    ("values", "form"),
    [
        ([-(2**127), -(2**127) + 1], codes.Ints),
        ([-(2**127) - 1, -(2**127)], codes.Listed),
        ([2**127 - 2, 2**127 - 1], codes.Ints),
        ([2**127 - 1, 2**127], codes.Listed),
        ([-5, 2**64 - 6], codes.Ints),
        ([-5, 2**64 - 5], codes.Listed),
        ([False, True], codes.Listed),
        ([0, True], codes.Listed),
        ([1, 1.5], codes.Listed),
        ([-0.0, 5e-324, math.inf, -math.inf], codes.Floats),
        # The list takes 120 bits and saves one for each key.
        ([0, 2] * 60, codes.Ints),
        ([0, 2] * 60 + [0], codes.Listed),
        # The list takes 208 bits and saves 63 for each key.
        ([0.5, 1.5, 0.5], codes.Floats),
        ([0.5, 1.5, 0.5, 0.5], codes.Listed),
    ],
)
def test_the_choice_of_form(values, form, compare):
    assert isinstance(compare(dict(enumerate(values))).values, form)


@pytest.mark.parametrize(
    "values", [["a", "b", "c"], [0, 1, 2], [1.0, 2.0, 1.5, -1.5, -2.0, math.inf]], ids=str
)
def test_strangers_whose_code_stands_for_no_value(values, compare):
    # With no fingerprint, only the code can refuse a stranger.
    reference = compare(dict(enumerate(values)), seed=1, error_rate=1.0)
    assert None in [reference.get(cue) for cue in STRANGERS]


@pytest.mark.parametrize(("count", "seed", "attempt"), [(8, 14, 1), (1521, 223, 4)])
def test_later_attempts(count, seed, attempt, compare):
    reference = compare({i: i for i in range(count)}, seed=seed)
    assert reference.attempt == attempt
    first = coded.Coded(count, reference.values, 0, seed, reference.error_rate)
    assert (reference.size > first.size) == (attempt >= 4)


def test_order_repeats_and_arrays_make_no_difference(rng):
    keys = rng.integers(-(2**63), 2**63, 200)
    reference = coded.build({key: key % 3 * 1000 for key in keys.tolist()})
    repeated = rng.permutation(np.tile(keys, 2))
    store = warm.CodedStore(repeated, repeated % 3 * 1000)
    assert store.digest() == reference.digest()
    assert store.get_many(keys) == [reference.get(key) for key in keys.tolist()]


@pytest.mark.parametrize(
    "change",
    [lambda settings: settings[:-1], lambda settings: settings + b"\0"],
    ids=["cut", "long"],
)
def test_both_verifiers_refuse_a_table_of_the_wrong_length(change, tmp_path):
    warm.CodedStore({"a": 1, "b": 2}).save(tmp_path / "forged")
    reseal(tmp_path / "forged", change)
    with pytest.raises((verifier.UnsoundError, ValueError), match=r"^settings$|end too soon"):
        verifier.verify(tmp_path / "forged")
    with pytest.raises(warm.StoreError):
        warm.verify(tmp_path / "forged")
