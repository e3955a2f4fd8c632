"""The exact map that keeps no keys."""

import pickle
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import warm
from decode_support import on_every_machine, strangers
from support import typed
from warm import CodedStore

KEYS = st.integers() | st.text() | st.binary()
VALUES = KEYS | st.booleans() | st.floats(allow_nan=False)


@given(st.dictionaries(KEYS, VALUES))
def test_any_mapping_comes_back(mapping):
    store = pickle.loads(pickle.dumps(CodedStore(mapping)))
    assert typed(store.get_many(list(mapping))) == typed(mapping.values())
    assert typed(store[key] for key in mapping) == typed(mapping.values())
    assert len(store) == len(mapping)


@pytest.mark.parametrize(
    "values",
    [
        [1, 1.0, True, "1", b"1", 0, 0.0, False, "", b"", -(10**400), "\0"],
        [0.5, -np.inf, np.inf, 5e-324],
        [False, True],
        [-3, 4],
        [0, 2**64 - 1],
        [0, 2**64],
        [2**127 - 1, -(2**127)],
        [2**127 - 1, 2**127],
        ["only"],
    ],
    ids=lambda values: f"{values!r:.30}",
)
@pytest.mark.parametrize("error_rate", [1, 0.001, 1e-12])
def test_values_come_back_with_their_type(values, error_rate):
    for repeated in (values, values * 50):
        keys = range(len(repeated))
        store = pickle.loads(pickle.dumps(CodedStore(keys, repeated, error_rate=error_rate)))
        assert typed(store.get_many(keys)) == typed(map(store.get, keys)) == typed(repeated)
        assert all(key in store for key in keys)


def test_keys_of_different_types_differ():
    keys = [1, "1", b"1", "\1\0\0\0\0\0\0\0", 2**64 + 1, -1, 2**64 - 1, 10**400, "", b""]
    assert CodedStore(keys, range(10)).get_many(keys) == [*range(10)]


def test_every_small_size_is_built():
    for size in range(300):
        store = CodedStore(range(size), range(size), seed=size)
        assert store.get_many(range(size)) == [*range(size)]


def test_every_form_of_input_gives_the_same_store():
    pd = pytest.importorskip("pandas")
    keys, values = ["a", "b", "é"], [3, 1, 2]
    mapping = dict(zip(keys, values, strict=True))
    table = pd.DataFrame({"key": keys, "value": values})
    forms = [
        [MappingProxyType(mapping)],
        [iter(mapping.items())],
        [pd.Series(mapping)],
        [table.itertuples(index=False)],
        [table.key, table.value],
        [table.key.astype("category"), table.value.astype("Int64")],
        [np.array(keys), np.array(values, np.uint8)],
        [iter(keys), iter(values)],
    ]
    assert {CodedStore(*form).digest() for form in forms} == {CodedStore(mapping).digest()}


def test_numpy_keys_count_as_their_python_kind():
    store = CodedStore({7: "small", 2**63: "large"})
    assert store.get_many(np.array([7, 2**63], np.uint64)) == ["small", "large"]
    assert store[np.int8(7)] == "small"


@pytest.mark.parametrize("value_of", [int, float, lambda n: f"v{n % 90}"])
def test_neither_machine_order_nor_repeats_change_the_digest(value_of, rng):
    def digest(keys):
        return CodedStore(keys, map(value_of, keys)).digest()

    keys = np.arange(20_000)
    digests = on_every_machine(lambda: digest(keys))
    assert set(digests) == {digest(rng.permutation([*keys, *keys[:500]]))}


def test_the_digest_covers_every_setting_and_fact():
    stores = [CodedStore(items) for items in ({}, {1: 2}, {1: 2.0}, {2: 2}, {1: 2, 2: 2})]
    stores += [CodedStore({1: 2}, seed=1), CodedStore({1: 2}, error_rate=0.0011)]
    assert len({store.digest() for store in stores}) == 7


def test_a_missing_key_behaves_as_in_a_dict():
    store = CodedStore({"a": 0})
    with pytest.raises(KeyError, match="'b'"):
        store["b"]
    assert "b" not in store
    assert (store.get("b"), store.get("b", 5), store.get("a", 5)) == (None, 5, 0)
    assert store.get_many(["a", "b"] * 300, default=5) == [0, 5] * 300


@pytest.mark.parametrize("error_rate", [1, 0.001])
def test_an_empty_store_answers_nothing(error_rate):
    store = CodedStore(error_rate=error_rate)
    assert (len(store), set(store.get_many(range(5000))), store.get_many([])) == (0, {None}, [])


@pytest.mark.parametrize(("error_rate", "bits"), [(0.3, 2), (2**-5, 5), (0.001, 10)])
@pytest.mark.parametrize("size", [16, 5000])
def test_strangers_pass_at_the_rate_of_the_shortest_fingerprint(error_rate, bits, size):
    store = CodedStore(range(size), np.arange(size) % 16, error_rate=error_rate)
    passed = 200_000 - store.get_many(strangers(200_000)).count(None)
    assert (store.fingerprint_bits, store.value_bits, store.error_rate) == (bits, 4, error_rate)
    assert passed == pytest.approx(200_000 / 2**bits, abs=4 * (200_000 / 2**bits) ** 0.5)


@pytest.mark.parametrize("values", [["a", "b", "c"], [10, 11, 12]])
def test_a_stranger_that_passes_gets_no_value_beyond_those_stored(values):
    store = CodedStore(range(300), values * 100, error_rate=0.5)
    answers = store.get_many(strangers(2000))
    assert set(answers) == {*values, None}
    assert answers == [store.get(key) for key in strangers(2000)]


def test_a_million_keys_take_little_more_than_their_bits(tmp_path):
    keys = np.arange(10**6)
    store, path = CodedStore(keys, keys % 251), tmp_path / "c.warm"
    store.save(path)
    assert (store.value_bits, store.fingerprint_bits) == (8, 10)
    assert 18e6 / 8 < store.nbytes < path.stat().st_size <= 1.15 * 18e6 / 8
    assert np.array_equal(warm.load(path).get_many(keys), keys % 251)


def test_a_file_holds_no_keys(tmp_path):
    CodedStore({"a secret": "in the clear"}).save(tmp_path / "c.warm")
    content = (tmp_path / "c.warm").read_bytes()
    assert (b"a secret" in content, b"in the clear" in content) == (False, True)


def test_it_cannot_list_its_keys():
    with pytest.raises(TypeError, match="keeps no keys"):
        list(CodedStore({0: 1}))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ([[("a", 1), ("a", 1.0)]], ValueError, "two values"),
        ([[1], [1, 2]], ValueError, "1 keys and 2 values"),
        ([{1: None}], TypeError, "not None"),
        ([{1: np.nan}], ValueError, "NaN"),
        ([{1.0: 1}], TypeError, "str, int or bytes, not 1.0"),
        ([{True: 1}], TypeError, "str, int or bytes, not True"),
        ([["ab"]], TypeError, "item 0 is 'ab'"),
        ([[(1, 2), (1, 2, 3)]], TypeError, "item 1"),
        (["ab", [1, 2]], TypeError, "keys must be a list"),
        ([range(10**12), [1]], ValueError, "over the limit"),
    ],
)
def test_bad_items_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        CodedStore(*arguments)


@pytest.mark.parametrize("error_rate", [0, -1, 1e-13, 1.1, np.nan])
def test_a_bad_error_rate_is_named(error_rate):
    with pytest.raises(ValueError, match="error_rate must be from 1e-12 to 1"):
        CodedStore({1: 2}, error_rate=error_rate)


@pytest.mark.parametrize("key", [1.0, True, None, (1,)])
def test_a_look_up_of_the_wrong_type_is_refused(key):
    store = CodedStore({1: 2})
    for look_up in (store.get, lambda key: store.get_many([1, key])):
        with pytest.raises(TypeError, match="str, int or bytes"):
            look_up(key)


def test_a_mapping_takes_no_other_values():
    with pytest.raises(TypeError, match="its own values"):
        CodedStore({"a": 1}, [5])
