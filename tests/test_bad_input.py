"""Bad input gets a clear exception and changes nothing. Odd but sound input just works."""

import warnings
from datetime import timedelta

import numpy as np
import pytest

import warm
from warm import Codebook, Field, HolographicMemory, PhaseVector, PhaseVectorMemory, encode

NAN, INF = float("nan"), float("inf")
SECONDS = encode.Time(timedelta(seconds=1))
NOON = np.datetime64("2024-02-29T12:00")


@pytest.fixture(params=[PhaseVectorMemory, HolographicMemory])
def memory(request):
    return request.param


@pytest.fixture
def mem(memory):
    """A memory that must be as it was when the test ends."""
    mem = memory(resolution=10)
    mem.insert_many([20, 30], ["cool", "warm"])
    before = mem.digest(), mem.top(24)
    yield mem
    assert (mem.digest(), mem.top(24)) == before


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


BAD_KEYS = [
    (encode.Number(1), 1, NAN, ValueError, "finite.*NaN"),
    (encode.Number(1), 1, -INF, ValueError, "finite.*inf"),
    (encode.Number(1), 1, 1e300, ValueError, "1e300.*coarser"),
    (encode.Number(1), 1, 2**80, ValueError, "out of range"),
    (encode.Number(1), 1, 10**400, ValueError, "out of range"),
    (encode.Number(1), 1, "20", TypeError, "int or a float.*20"),
    (encode.Number(1), 1, True, TypeError, "True"),
    (encode.Number(1), 1, None, TypeError, "None"),
    (encode.Number(1), 1, 1j, TypeError, "complex"),
    (encode.Number(1), 1, [1, 2], TypeError, "list"),
    (encode.Point(1), (1, 2), (1, 2, 3), ValueError, "2 numbers, not 3"),
    (encode.Point(1), (1, 2), (1, NAN), ValueError, "NaN"),
    (encode.Point(1), (1, 2), np.eye(2), ValueError, r"\(2,\), not \(2, 2\)"),
    (encode.Point(1), (1, 2), "12", TypeError, "2 numbers.*str"),
    (encode.Angle(1), 1, INF, ValueError, "inf"),
    (encode.Geo(1), (1, 2), (120, 30), ValueError, r"120.*\(latitude, longitude\)"),
    (encode.Geo(1), (1, 2), (30, 400), ValueError, "longitude 400"),
    (SECONDS, NOON, np.datetime64("NaT", "s"), ValueError, "NaT"),
    (SECONDS, NOON, 1_700_000_000, TypeError, "datetime.*int"),
    (SECONDS, NOON, "2024-02-29", TypeError, "datetime.*str"),
    (encode.Text(), "a", b"a", TypeError, "str"),
    (encode.Text(), "a", "\ud800", ValueError, "surrogate"),
    (encode.Text(), "a", "a" * 65_537, ValueError, "65537.*split"),
    (encode.Symbol(), "a", 1.5, TypeError, "1.5.*Number"),
    (encode.Symbol(), "a", (1, 2), TypeError, "tuple"),
]


@pytest.mark.parametrize(
    ("encoder", "good", "bad", "error", "message"),
    BAD_KEYS,
    ids=[f"{type(row[0]).__name__} {row[2]!a:.20}" for row in BAD_KEYS],
)
def test_a_bad_key_is_refused_everywhere(memory, encoder, good, bad, error, message):
    mem = memory(encoder)
    mem.insert(good, "kept")
    before = mem.digest()
    for call in (
        lambda: encoder.encode(bad),
        lambda: mem.insert(bad, "new"),
        lambda: mem.insert_many([good, bad], ["new", "new"]),
        lambda: mem.remove(bad, "kept"),
        lambda: mem.recall(bad),
        lambda: mem.recall_many([good, bad]),
        lambda: mem.top(bad),
    ):
        with pytest.raises(error, match=message):
            call()
    assert mem.digest() == before


@pytest.mark.parametrize(
    ("keys", "values", "error", "message"),
    [
        ([1, 2], ["a"], ValueError, "2 keys and 1 values"),
        ([], ["a"], ValueError, "0 keys and 1 values"),
        (np.array([1, NAN]), [1, 2], ValueError, r"keys\[1\]"),
        (np.zeros((2, 2)), [1, 2], ValueError, r"keys.*\(n,\), not \(2, 2\)"),
        ([1, 2], np.zeros((2, 1)), ValueError, r"values.*\(n,\), not \(2, 1\)"),
        (np.ma.array([1, 2], mask=[0, 1]), [1, 2], ValueError, "masked"),
        (np.array([NOON]), [1], TypeError, "datetime64"),
        (5, [1], TypeError, "keys must be a list"),
        ([1, 2], "ab", TypeError, "values must be a list"),
        ({1, 2}, [1, 2], TypeError, "not set"),
        (range(10**15), [1], MemoryError, "smaller batch"),
    ],
)
def test_a_bad_batch_is_refused(mem, keys, values, error, message):
    with pytest.raises(error, match=message):
        mem.insert_many(keys, values)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (None, TypeError, "not None"),
        (["a"], TypeError, "not list"),
        (NOON, TypeError, "not datetime64"),
        (NAN, ValueError, "NaN"),
        ("\udc80", ValueError, "surrogate"),
    ],
    ids=ascii,
)
def test_a_bad_value_is_refused_and_replaces_nothing(mem, value, error, message):
    replace = mem.__setitem__ if isinstance(mem, PhaseVectorMemory) else mem.correct
    for write in (mem.insert, replace):
        with pytest.raises(error, match=message):
            write(20, value)


def test_a_generator_that_fails_midway_inserts_nothing(mem):
    with pytest.raises(ZeroDivisionError):
        mem.insert_many((1 / n for n in range(-9000, 9)), range(9009))


def test_a_fact_that_is_not_there_cannot_be_removed(mem):
    with pytest.raises(KeyError, match="hot"):
        mem.remove(20, "hot")


@pytest.mark.parametrize("nothing", [[], (), range(0), np.array([]), np.array([], str)], ids=repr)
def test_empty_batches_give_empty_results(mem, nothing):
    mem.insert_many(nothing, nothing)
    answers = mem.recall_many(nothing)
    assert (answers.values, answers.scores.shape, answers.found.dtype) == ([], (0,), bool)


@pytest.mark.parametrize(
    ("encoder", "cue"), [(encode.Geo(1), (0, 0)), (encode.Text(), "a"), (encode.Symbol(), "a")]
)
def test_an_empty_memory_knows_nothing(memory, encoder, cue):
    empty = memory(encoder)
    assert (empty.recall(cue), empty.recall(cue, force=True), empty.top(cue)) == (None, None, [])


@pytest.mark.parametrize(
    ("setting", "value"),
    [("seed", 9), ("dim", 512), ("resolution", 5), ("error_rate", 0.25), ("min_score", 0.5)],
)
def test_unlike_memories_do_not_merge(memory, mem, setting, value):
    other = memory(**{"resolution": 10, setting: value})
    other.insert(40, "hot")
    with pytest.raises(ValueError, match=f"cannot merge.*{value}.*rebuild"):
        mem.merge(other)


def test_other_kinds_do_not_merge(memory, mem):
    (other,) = {PhaseVectorMemory, HolographicMemory} - {memory}
    for stranger in (other(resolution=10), {20: "cool"}):
        with pytest.raises(TypeError, match=f"cannot merge a {type(stranger).__name__}"):
            mem.merge(stranger)


def test_a_declared_vocabulary_is_closed():
    holo = HolographicMemory(values=["a", "b"])
    with pytest.raises(ValueError, match="'c' is not a declared value"):
        holo.insert_many(range(5001), ["a"] * 5000 + ["c"])
    with pytest.raises(ValueError, match="same values="):
        holo.merge(HolographicMemory(values=["a", "c"]))
    assert holo.digest() == HolographicMemory(values=["b", "a"]).digest()


def test_a_capacity_warning_that_is_an_error_inserts_nothing():
    holo = HolographicMemory(dim=256)
    with warnings.catch_warnings(action="error"), pytest.raises(warm.CapacityWarning):
        holo.insert_many(range(100), range(100))
    assert holo.digest() == HolographicMemory(dim=256).digest()


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"dim": 0}, ValueError, "dim.*not 0"),
        ({"dim": 2**40}, ValueError, f"dim.*not {2**40}"),
        ({"dim": 1e3}, TypeError, "dim must be an int"),
        ({"seed": -1}, ValueError, "seed.*-1"),
        ({"error_rate": 0}, ValueError, "error_rate"),
        ({"error_rate": NAN}, ValueError, "error_rate"),
        ({"min_score": -1}, ValueError, "min_score"),
        ({"resolution": 0}, ValueError, "resolution must be above 0"),
        ({"resolution": NAN}, ValueError, "NaN"),
        ({"encoder": 10}, TypeError, "passed by name"),
        ({"encoder": encode.Text(), "resolution": 1}, TypeError, "not both"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(memory, settings, error, message):
    with pytest.raises(error, match=message):
        memory(**settings)


ONE, THREE = PhaseVector.random(dim=64, seed=1), PhaseVector.random(3, dim=64, seed=2)
LONGER = PhaseVector.random(dim=65, seed=3)
BRIMFUL = Field(np.full((64, 2), 2**63 - 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: PhaseVector([0, 256]), ValueError, "not 256.*mod 256"),
        (lambda: PhaseVector([0.5]), TypeError, "integers"),
        (lambda: PhaseVector([1], levels=2), ValueError, "multiples of 128"),
        (lambda: PhaseVector(np.zeros((1, 1, 1), int)), ValueError, r"not \(1, 1, 1\)"),
        (lambda: PhaseVector.random(levels=3), ValueError, "power of two"),
        (lambda: PhaseVector.random(10**12), MemoryError, "smaller batch"),
        (lambda: PhaseVector.random(2**62), MemoryError, "smaller batch"),
        (lambda: PhaseVector.from_complex([1, NAN]), ValueError, "NaN"),
        (lambda: PhaseVector.from_complex([0j]), ValueError, "no phase"),
        (lambda: ONE * LONGER, ValueError, "dim 64.*dim 65"),
        (lambda: ONE + LONGER, ValueError, "dim 64.*dim 65"),
        (lambda: warm.similarity(THREE, THREE[:2]), ValueError, "3 and 2"),
        (lambda: warm.bind(ONE, ONE.phases), TypeError, "PhaseVector, not ndarray"),
        (lambda: THREE + ONE, ValueError, "bundle"),
        (lambda: THREE[3], IndexError, "batch of 3"),
        (lambda: warm.bundle([]), ValueError, "nothing to bundle"),
        (lambda: Field(np.zeros((2, 64), int)), ValueError, r"\(dim, 2\)"),
        (lambda: Field(np.zeros((64, 2))), TypeError, "integers"),
        (lambda: Field(np.uint64([[2**63, 0]])), OverflowError, "64 bits"),
        (lambda: BRIMFUL + ONE, OverflowError, "smaller weights"),
        (lambda: BRIMFUL * 2, OverflowError, "smaller weights"),
        (lambda: BRIMFUL * ONE, OverflowError, "smaller weights"),
        (lambda: Codebook(["a", "a"]), ValueError, "'a' is listed twice"),
        (lambda: Codebook(range(10**12)), ValueError, "limit"),
        (lambda: Codebook.from_vectors(THREE, [1]), ValueError, "1 labels for 3 vectors"),
        (lambda: Codebook(["a"]).cleanup(ONE), ValueError, "dim 64.*dim 4096"),
        (lambda: HolographicMemory(values=[]), ValueError, "empty"),
        (lambda: HolographicMemory(dim=64).insert(LONGER, 1), ValueError, "dim 65"),
        (lambda: HolographicMemory(dim=64).recall(THREE), ValueError, "recall_many"),
        (lambda: HolographicMemory().with_field(BRIMFUL), ValueError, "dim 64"),
        (lambda: PhaseVectorMemory().top(1, k=-1), ValueError, "k.*-1"),
        (lambda: encode.Point(1, ndim=65), ValueError, "ndim.*65"),
        (lambda: encode.Angle(200), ValueError, "resolution.*200"),
        (lambda: encode.Time(30), TypeError, "timedelta"),
        (lambda: warm.set_threads(0), ValueError, "threads.*0"),
        (lambda: warm.set_kernels("gpu"), ValueError, "'gpu'.*scalar"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "swapped bytes": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": lambda array: np.ndarray(array.shape, array.dtype, b"-" + array.tobytes(), 1),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_layout_of_an_array_does_not_matter(memory, layout, rng):
    points, values = rng.uniform(0, 50, (20, 3)), np.arange(20)
    plain, odd = (memory(encode.Point(1, ndim=3)) for _ in range(2))
    plain.insert_many(points, values)
    odd.insert_many(layout(points), layout(values))
    assert odd.digest() == plain.digest()
    assert odd.recall_many(layout(points + 0.1)).values == list(values)

    phases = rng.integers(0, 256, (70, 2), np.uint8)
    assert np.array_equal(PhaseVector(layout(phases)).phases, phases)
    assert np.array_equal(Field(layout(phases.astype(np.int64))).to_array(), phases)
    assert PhaseVector.from_complex(layout(PhaseVector(phases).to_complex())) == PhaseVector(phases)
    times = NOON + values.astype("m8[s]")
    assert SECONDS.encode_many(layout(times)) == SECONDS.encode_many(times)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.uint64, object])
def test_keys_of_any_dtype_are_the_numbers_they_hold(memory, dtype):
    keys = np.array([0.1, 7.3, 100]).astype(dtype)
    from_array, from_list = memory(resolution=1), memory(resolution=1)
    from_array.insert_many(keys, range(3))
    from_list.insert_many(keys.tolist(), range(3))
    assert from_array.digest() == from_list.digest()


def test_pandas_columns_are_batches(pd):
    table = pd.DataFrame({"lat": [-12, 60], "lon": [-77.0, 10.75], "city": ["Lima", "Oslo"]})
    table["seen"] = pd.to_datetime(["2024-01-01 09:00", "2024-01-02 09:00"])
    table = table.set_axis([7, 3])
    for encoder, keys, cue in [
        (encode.Number(1), table.lat.astype("Int64"), 60.1),
        (encode.Geo(100), table[["lat", "lon"]], (60, 11)),
        (encode.Text(), table.city, "Oslo."),
        (SECONDS, table.seen, pd.Timestamp("2024-01-02 09:00:00.1")),
        (SECONDS, table.seen.dt.tz_localize("Asia/Tokyo"), pd.Timestamp("2024-01-02")),
    ]:
        mem = PhaseVectorMemory(encoder)
        mem.insert_many(keys, table.city.astype("category"))
        assert mem.recall(cue).value == "Oslo"


def test_a_missing_pandas_time_is_named(pd):
    with pytest.raises(ValueError, match="NaT is not a time"):
        SECONDS.encode_many(pd.Series([pd.Timestamp("2024", tz="UTC"), pd.NaT]))


def test_ints_beside_a_float_column_stay_exact(pd):
    mem = PhaseVectorMemory(encode.Point(1))
    mem.insert_many(pd.DataFrame({"ns": [2**60 + 1], "depth": [1.5]}), ["a"])
    assert list(mem) == [(2**60 + 1, 1.5)]
