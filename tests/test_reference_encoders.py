"""Canonical keys and their vectors match the reference, under every kernel."""

import numpy as np
import pytest

import warm
from reference.atoms import parts_of
from test_reference_support import DIMS, both_encoders, each_kernel, library_keys

NUMBERS = [0, -0.0, 1, -1, 0.1, -2.75, 3.0, 1e-7, 5e-324, -5e-324, 2**53 + 1, -(2**63), 1e22]
ANGLES = [*NUMBERS[:-3], 90, 359.99999, 360, -360.0, -1e-20, 725.5, 1 - 2**53]
HUGE_ANGLES = [*ANGLES, 2**53 + 1, 1e300, -(2**127), 2**127 - 1]
PLACES = [
    *[(0, 0), (48.8566, 2.3522), (-33.9, -70.6), (90, 12), (-90.0, -170.5), (89.99999, 5e-324)],
    *[(1, 180), (1, -180), (1, 360), (1, -360), (-1, 200.1), (-1e-9, -180.000001)],
]
TEXTS = [
    *["", "a", " ", "\0", "aaaaaaaa", "Zürich", "ZU\u0308RICH", "\u0301e", "Vie\u0323\u0302t"],
    *[
        "Straße",
        "ΣΊΣΥΦΟΣ",
        "ᾼ\u0301",
        "İıI",
        "ﬁ ① ㎒ ™",
        "ｶﾞｷﾞ",
        "서울",
        "東京都",
        "𠀀㐀鿋",
        "😀👍🏽",
    ],
    # Either side of each range of accents and of ideographs.
    *["a\u02ff\u0300\u036f\u0371", "\u33ff\u3400\u9fff\ua000"],
    "\U0001ffff\U00020000\U0003ffff\U00040000",
    *["القاهرة", "दिल्ली", "Ꭰꭰ", "x" * 30, "x" * 31, "x" * 33, "the quick brown fox " * 25],
]
CASES = [
    ("Symbol", (), ["", "a", "東京", 0, -1, 2**64, -(10**50), b"", b"a", "x" * 2000]),
    ("Text", (), TEXTS),
    ("Number", (1,), [*NUMBERS, 2**80 - 1, 1 - 2**80]),
    ("Number", (0.1,), NUMBERS),
    ("Number", (7.0,), NUMBERS),
    ("Number", (5e-324,), [0, 5e-324, -1e-310, 1e-301]),
    ("Number", (1e300,), [*NUMBERS, 1.7e308, -1e299]),
    ("Number", (2**100 + 2**37,), [2**127 - 1, -(2**127), 2.0**127, -(2.0**127), 2.0**130]),
    ("Point", (0.25, 1), [(number,) for number in NUMBERS]),
    ("Point", (3, 3), list(zip(NUMBERS, NUMBERS[1:], NUMBERS[::-1], strict=False))),
    ("Angle", (10, 360), HUGE_ANGLES),
    ("Angle", (180, 360.0), ANGLES),
    ("Angle", (0.01, 6.283185307179586), ANGLES),
    ("Angle", (2**-40, 1), ANGLES),
    ("Angle", (2**30, 2**53 - 1), HUGE_ANGLES),
    ("Geo", (25,), PLACES),
    ("Geo", (4e-8,), PLACES),
    ("Geo", (20015,), PLACES),
    ("Time", (1,), [0, -1, 2**63 - 1, 1 - 2**63]),
    ("Time", (3600 * 10**9,), [0, 1, -(10**18), 1_700_000_000_123_456_789]),
]


def assert_same_vectors(name, arguments, keys, dim, seed):
    reference, encoder = both_encoders(name, *arguments)
    expected = [reference.encode(key, dim, seed).tobytes() for key in keys]
    keys = library_keys(name, keys)
    for _ in each_kernel():
        assert [encoder.encode(key, dim, seed).phases.tobytes() for key in keys] == expected
        assert [row.tobytes() for row in encoder.encode_many(keys, dim, seed).phases] == expected


@pytest.mark.parametrize(("name", "arguments", "keys"), CASES)
def test_vectors_of_awkward_keys(name, arguments, keys):
    assert_same_vectors(name, arguments, keys, 129, 2**64 - 1)


@pytest.mark.parametrize(("name", "arguments", "keys"), [c for c in CASES if c[0] != "Time"])
def test_canonical_keys(name, arguments, keys):
    reference, encoder = both_encoders(name, *arguments)
    for key in keys:
        memory = warm.PhaseVectorMemory(encoder, dim=64)
        memory.insert(key, 0)
        (stored,) = memory.keys()
        parts = list(stored) if name in ("Point", "Geo") else [stored]
        assert repr(parts) == repr(parts_of(reference.key_bytes(key)))


@pytest.mark.parametrize("dim", DIMS)
def test_vectors_of_every_dimension(dim):
    assert_same_vectors("Symbol", (), ["a", 7], dim, 0)
    assert_same_vectors("Text", (), TEXTS[4:8] + TEXTS[-1:], dim, 0)
    assert_same_vectors("Number", (0.1,), NUMBERS, dim, 0)
    assert_same_vectors("Point", (1, 2), [(-1e20, 0.3), (5, -5)], dim, 0)


def test_a_point_with_the_most_axes(rng):
    points = rng.normal(size=(4, 64)) * 10.0 ** rng.integers(-5, 22, (4, 64))
    assert_same_vectors("Point", (0.5, 64), points.tolist(), 65, 1)


def test_the_longest_text(rng):
    letters = rng.choice(np.array(list("ab ")), 65536)
    assert_same_vectors("Text", (), ["".join(letters)], 17, 0)
