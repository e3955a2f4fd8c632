"""Which keys each encoder counts as equal, as near and as unrelated."""

import pickle
from array import array
from collections import deque
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warm import PhaseVector, PhaseVectorMemory, similarity
from warm.encode import Angle, Geo, Number, Point, Symbol, Text, Time

NOON = datetime(2024, 2, 29, 12)
MINUTES = Time(timedelta(minutes=1))
KM_PER_DEGREE = 111.195


def likeness(encoder, a, b):
    return similarity(encoder.encode(a), encoder.encode(b))


# Each walk gives the key that lies so many resolutions from a starting point.
WALKS = {
    "number": (Number(10), lambda steps: -3 + 10 * steps),
    "tiny": (Number(1e-300), lambda steps: 1e-300 * steps),
    "vast": (Number(1e300), lambda steps: 1e300 * steps),
    "ints past 2**53": (Number(100), lambda steps: 2**80 + round(100 * steps)),
    "diagonal": (Point(5), lambda steps: (3 * steps, -4 * steps)),
    "64 axes": (Point(8, ndim=64), lambda steps: [steps] * 64),
    "through north": (Angle(4), lambda steps: 359 + 4 * steps),
    "through midnight": (Angle(0.5, period=24), lambda steps: 23.9 + steps / 2),
    "meridian": (Geo(KM_PER_DEGREE), lambda steps: (steps, 30)),
    "60th parallel": (Geo(KM_PER_DEGREE), lambda steps: (60, 179.5 + 2 * steps)),
    "from the pole": (Geo(KM_PER_DEGREE), lambda steps: (90 - steps, 40 * steps)),
    "minutes": (MINUTES, lambda steps: NOON + timedelta(minutes=steps)),
    "nanoseconds": (
        Time(np.timedelta64(4, "ns")),
        lambda steps: np.datetime64(NOON, "ns") + np.timedelta64(int(4 * steps), "ns"),
    ),
}


@pytest.mark.parametrize(("encoder", "walk"), WALKS.values(), ids=WALKS)
def test_similarity_is_a_gaussian_of_distance(encoder, walk):
    steps = np.array([0, 0.25, 0.5, 0.75, 1, 2, 5])
    vectors = encoder.encode_many([walk(step) for step in steps.tolist()])
    expected = np.exp(-((steps / 0.4) ** 2) / 2)
    assert similarity(vectors[0], vectors) == pytest.approx(expected, abs=0.04)


def test_numbers_never_repeat_within_their_range():
    gaps = [*range(2, 3000), *(2**n for n in range(1, 80)), *(10**n for n in range(1, 24))]
    assert np.abs(similarity(Number(1).encode(0), Number(1).encode_many(gaps))).max() < 0.06


EQUAL_KEYS = [
    (Number(1), [20, 20.0, np.float32(20), np.uint8(20), np.array(20)]),
    (Number(1), [0, 0.0, -0.0]),
    (Number(1), [2**70, 2.0**70]),
    (Point(1), [(1, 0), [1.0, -0.0], np.float32([1, 0])]),
    (Angle(1), [0, 360, -720.0, -1e-300]),
    (Angle(1), [-90.5, 269.5]),
    (Geo(1), [(10, 180), (10, -180)]),
    (Geo(1), [(10, 350), (10, -10)]),
    (Geo(1), [(90, 0), (90, 123)]),
    (MINUTES, [NOON, NOON.replace(tzinfo=UTC), np.datetime64("2024-02-29T12", "h")]),
    (MINUTES, [NOON, NOON.replace(hour=21, tzinfo=timezone(timedelta(hours=9)))]),
    (MINUTES, [date(1969, 3, 1), datetime(1969, 3, 1), np.datetime64("1969-03")]),
    (Text(), ["Zürich", "ZÜRICH", "Zu\u0308rich", np.str_("zürich")]),
    (Text(), ["Straße", "STRASSE"]),
    (Text(), ["ΟΔΟΣ", "οδος"]),
    (Text(), ["ＴＯＫＹＯ", "tokyo"]),
    (Symbol(), [7, np.int16(7)]),
]


@pytest.mark.parametrize(("encoder", "keys"), EQUAL_KEYS, ids=[str(k[0]) for _, k in EQUAL_KEYS])
def test_forms_of_one_key_are_equal(encoder, keys):
    mem = PhaseVectorMemory(encoder)
    mem.insert_many(keys, range(len(keys)))
    (canonical,) = mem
    assert set(encoder.encode_many(keys)) == {encoder.encode(canonical)}


@pytest.mark.parametrize(
    ("encoder", "keys"),
    [
        (Number(1), np.array([2**62, 2**62 + 1])),
        (Number(1), np.uint64([2**64 - 1, 2**64 - 2])),
        (Number(1), [2**62, 2**62 + 1, 0.5]),
        (Time(np.timedelta64(1, "ns")), np.array([2**62, 2**62 + 1], "datetime64[ns]")),
        (Time(timedelta(microseconds=1)), [datetime.max, datetime.max - timedelta.resolution]),
    ],
)
def test_ints_and_times_never_pass_through_floats(encoder, keys):
    vectors = encoder.encode_many(keys)
    assert vectors[0] == encoder.encode(keys[0])
    assert similarity(vectors[0], vectors[1]) < 0.1


eighths = st.integers(-(2**45), 2**45).map(lambda count: count / 8)


@given(eighths, eighths, eighths, eighths)
def test_binding_adds_keys_to_within_a_phase_step(a, b, c, d):
    for encoder, keys in [
        (Number(0.3), [a, b, a + b]),
        (Point(7), [(a, b), (c, d), (a + c, b + d)]),
    ]:
        first, second, total = encoder.encode_many(keys, dim=500)
        assert set((first * second / total).phases.tolist()) <= {255, 0, 1}


@pytest.mark.parametrize(
    ("key", "typo", "stranger"),
    [
        ("Philadelphia", "Filadelphia", "Johannesburg"),
        ("São Paulo", "Sao Paulo", "New York"),
        ("Новосибирск", "Новасибирск", "Владивосток"),
        ("กรุงเทพมหานคร", "กรุงเทพ", "เชียงใหม่"),
        ("内蒙古自治区呼和浩特市", "内蒙古自治区呼和浩特", "黑龙江省哈尔滨"),
        ("👨‍👩‍👧", "👨‍👩‍👦", "🌍🔥"),
    ],
)
def test_text_is_similar_by_spelling_in_any_script(key, typo, stranger):
    assert likeness(Text(), key, typo) > Text().min_score
    assert abs(likeness(Text(), key, stranger)) < 0.15


def test_symbols_are_like_nothing_else():
    vectors = Symbol().encode_many(["1", 1, b"1", 2, "a", "A", "", 10**40])
    table = [similarity(vector, vectors) for vector in vectors]
    assert np.allclose(table, np.eye(8), atol=0.05)
    assert abs(similarity(Symbol().encode("a"), PhaseVector.symbol("a"))) < 0.05


SAMPLES = [
    (Number(0.5), [1.5, -7], 0.2),
    (Point(2, ndim=3), [(1, 2, 3), (0, 0, 0.5)], 0.2),
    (Angle(1, period=24), [3, 23.5], 0.2),
    (Geo(50), [(47.4, 8.5), (-33.9, 151.2)], 0.2),
    (MINUTES, [NOON, date(1, 1, 1)], 0.2),
    (Text(), ["Zürich", ""], 0.4),
    (Symbol(), ["a", 5], 0.2),
]
EACH = pytest.mark.parametrize(
    ("encoder", "keys", "min_score"), SAMPLES, ids=[type(row[0]).__name__ for row in SAMPLES]
)


@EACH
def test_a_batch_is_its_keys_one_by_one(encoder, keys, min_score):
    for dim in (1, 63, 1000):
        batch = encoder.encode_many(iter(keys), dim=dim, seed=5)
        assert batch.shape == (2, dim)
        assert list(batch) == [encoder.encode(key, dim=dim, seed=5) for key in keys]
    assert encoder.encode_many([]).shape == (0, 4096)
    assert encoder.encode(keys[0], seed=1) != encoder.encode(keys[0], seed=2)


@EACH
def test_an_encoder_is_its_settings(encoder, keys, min_score):
    again = pickle.loads(pickle.dumps(encoder))
    assert (again, hash(again), type(again)) == (encoder, hash(encoder), type(encoder))
    assert again.encode_many(keys) == encoder.encode_many(keys)
    assert encoder != Number(99)
    assert encoder.min_score == min_score
    assert f"`min_score` is {min_score}" in encoder.__doc__


def test_settings_can_be_read_but_not_changed():
    assert repr(Angle(2, period=24)) == "Angle(resolution=2, period=24)"
    assert (Point(0.5).resolution, Point(0.5).ndim, Angle(1).period) == (0.5, 2, 360)
    assert (Geo(100).resolution_km, MINUTES.resolution) == (100, timedelta(minutes=1))
    with pytest.raises(AttributeError):
        Number(1).resolution = 2


@pytest.mark.parametrize("key", [range(2), deque([0, 1]), array("d", [0, 1])], ids=repr)
def test_a_point_is_any_sequence_of_numbers(key):
    assert Point(1).encode(key) == Point(1).encode((0, 1))


def test_an_angle_is_refused_only_if_no_float_holds_it():
    radians = Angle(1, period=6.28)
    for angle in (1e20, 1e40, -(2**70), 2**53):
        assert radians.encode(angle) == radians.encode(angle % 6.28)
    with pytest.raises(ValueError, match="a float must hold it"):
        radians.encode(2**53 + 1)


@pytest.mark.parametrize(
    ("encoder", "keys", "wanted"),
    [
        (Number(1), ["27", [1, 2], None, True], r"Number\(1\) is an int or a float"),
        (Text(), [None, 3], r"Text\(\) is a str"),
        (Symbol(), [None, 1.5], r"Symbol\(\) is a str, int or bytes"),
    ],
)
def test_a_key_of_the_wrong_type_is_refused_in_one_wording(encoder, keys, wanted):
    for key in keys:
        with pytest.raises(TypeError, match=f"^a key of {wanted}, not "):
            encoder.encode(key)
