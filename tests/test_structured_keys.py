"""Records, sequences and embeddings as keys, through the public API."""

import copy
import pickle
from datetime import UTC, datetime, timedelta
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

import warm
from store_support import check_agreement, saved, skip_syncing
from support import past_capacity
from warm import HolographicMemory, PhaseVectorMemory
from warm.encode import Embedding, Number, Record, Sequence, Symbol, Text, Time

TRIPLE = Record(subject=Symbol(), verb=Symbol(), object=Symbol())
VISIT = Record(id=Symbol(), name=Text(), size=Number(2), at=Time(timedelta(hours=1)))
# For each encoder, a key for any whole number. Keys of other numbers are unrelated to it.
KINDS = {
    "embedding": (Embedding(96), lambda n: np.random.default_rng(n).normal(size=96)),
    "record": (TRIPLE, lambda n: {"subject": n, "verb": -n, "object": f"thing {n}"}),
    "sequence": (Sequence(Symbol()), lambda n: [f"{n}.{i}" for i in range(1 + n % 6)]),
    "nested": (
        Record(id=Symbol(), legs=Sequence(Record(km=Number(1), by=Symbol()))),
        lambda n: {"id": n, "legs": [{"km": 7.5 * n}, {"km": -5 * n, "by": n}]},
    ),
}
each_kind = pytest.mark.parametrize(("encoder", "key_of"), KINDS.values(), ids=KINDS)
both_memories = pytest.mark.parametrize("kind", [PhaseVectorMemory, HolographicMemory])


def numbered(encoder, keys, kind=PhaseVectorMemory, **settings):
    """A memory in which each key's value is its place."""
    memory = kind(encoder, **settings)
    memory.insert_many(keys, range(len(keys)))
    return memory


def share_right(memory, cues):
    """How often cue `i` gives `i`."""
    return np.mean([value == i for i, value in enumerate(memory.recall_many(cues).values)])


def triple(*parts):
    return dict(zip(("subject", "verb", "object"), parts, strict=True))


def at_cosine(keys, cosine, rng):
    keys = keys / np.linalg.norm(keys, axis=1, keepdims=True)
    aside = rng.normal(size=keys.shape)
    aside -= keys * (aside * keys).sum(axis=1, keepdims=True)
    aside /= np.linalg.norm(aside, axis=1, keepdims=True)
    return cosine * keys + (1 - cosine**2) ** 0.5 * aside


@pytest.fixture(scope="module")
def plants():
    draws = np.random.default_rng(1).integers(0, [300, 6, 300], (998, 3)).tolist()
    keys = [triple("fern", "needs", "shade"), triple("cactus", "needs", "sun")]
    keys += [triple(f"thing {s}", ["needs", *"abcde"][v], f"thing {o}") for s, v, o in draws]
    return numbered(TRIPLE, keys)


def test_one_field_finds_only_the_triple_that_has_it(plants):
    assert [(m.value, m.score) for m in plants.top({"subject": "fern"}, 10)] == [(0, 1)]
    assert plants.recall({"verb": "needs", "object": "sun"}).value == 1
    assert not plants.recall_many({"subject": f"stranger {i}"} for i in range(500)).found.any()


def test_a_triple_is_found_with_one_field_wrong(plants):
    for name in TRIPLE.fields:
        match = plants.recall(triple("fern", "needs", "shade") | {name: "wrong"})
        assert (match.value, match.score, match.exact) == (0, 2 / 3, False)


def test_swapped_fields_do_not_match(plants):
    for parts in ["shade needs fern", "needs fern shade", "fern shade needs"]:
        assert plants.recall(triple(*parts.split())) is None
    assert plants.recall({"object": "fern"}) is None


def test_a_record_is_found_in_a_crowd_that_shares_its_other_fields():
    keys = [triple(i, i % 2, i % 3) for i in range(5000)]
    memory = numbered(TRIPLE, keys)
    for change in [{"verb": None, "object": None}, {"object": None}, {"object": "wrong"}]:
        assert share_right(memory, [key | change for key in keys[:60]]) == 1
    tied = memory.recall({"verb": 1, "object": 2})
    assert (tied.value, tied.score, tied.margin) == (5, 1, 0)


@pytest.mark.parametrize("count", [10, 30])
def test_one_of_many_fields_is_enough(count):
    names = [f"field {i}" for i in range(count)]
    keys = [{name: f"{name} of {i}" for name in names} for i in range(500)]
    memory = numbered(Record(**dict.fromkeys(names, Symbol())), keys)
    cues = [{name: key[name]} for name, key in zip(names * 10, keys, strict=False)]
    assert share_right(memory, cues) >= 0.99


def test_each_field_is_as_tolerant_as_its_encoder():
    noon = datetime(2024, 5, 1, 12)
    memory = numbered(VISIT, [{"name": "Maidenhair fern", "size": 60, "at": noon}, {"size": 5}])
    near = {"name": "maidenhare fern", "size": 60.4, "at": noon + timedelta(minutes=9)}
    far = {"name": "prickly pear", "size": 63, "at": noon + timedelta(hours=2)}
    for name in near:
        assert memory.recall_many([{name: near[name]}, {name: far[name]}]).values == [0, None]
    assert memory.recall({"size": 5, "id": 1}).score == 0.5


def test_a_record_is_one_key_however_it_is_written():
    memory = numbered(VISIT, [{"name": "Fern", "size": 60}])
    assert {"size": 60.0, "id": None, "name": "FERN"} in memory
    assert MappingProxyType({"name": "fern", "size": np.int8(60)}) in memory
    assert pd.Series({"name": "fern", "size": 60}) in memory
    assert {"name": "fern"} not in memory
    assert memory.keys() == [{"name": "fern", "size": 60}]


def test_an_empty_member_is_not_a_missing_one():
    encoder = Record(id=Symbol(), name=Text(), path=Sequence(Symbol()))
    keys = [{"id": 0}, {"id": 0, "name": ""}, {"id": 0, "path": []}, {"id": 0, "path": [b""]}]
    memory = numbered(encoder, keys)
    assert [key for key, _ in sorted(memory.items(), key=lambda fact: fact[1])] == keys


def test_the_gaps_in_a_table_are_missing_fields():
    table = pd.DataFrame(
        {
            "size": [1.5, np.nan, 3, np.nan],
            "id": pd.array([2**62 + 1, None, None, 7], "Int64"),
            "name": pd.Categorical([None, "fern", "moss", None]),
            "at": pd.to_datetime(["2024-05-01", None, None, None], utc=True),
        },
        index=[9, 9, 2, 0],
    )
    rows = [
        {"size": 1.5, "id": 2**62 + 1, "at": datetime(2024, 5, 1, tzinfo=UTC)},
        {"name": "fern"},
        {"size": 3, "name": "moss"},
        {"id": 7},
    ]
    before, memory = table.copy(), numbered(VISIT, table)
    assert memory.digest() == numbered(VISIT, rows).digest()
    assert memory.recall_many(table[["name"]][1:3]).values == [1, 2]
    assert memory.recall_many(table[:0]).values == []
    assert table.equals(before)


def test_a_sequence_survives_an_edit_but_not_a_shuffle(rng):
    keys = rng.integers(0, 40, (1000, 8)).tolist()
    memory, keys = numbered(Sequence(Symbol()), keys), keys[:100]
    assert share_right(memory, [[*key[:3], "changed", *key[4:]] for key in keys]) == 1
    assert share_right(memory, [["put in", *key] for key in keys]) == 1
    assert share_right(memory, [key[:5] + key[6:] for key in keys]) == 1
    assert not memory.recall_many([key[::-1] for key in keys]).found.any()


def test_a_sequence_is_one_key_in_any_container():
    memory = numbered(Sequence(Number(1)), np.arange(6).reshape(2, 3))
    assert [memory[key] for key in [(0, 1, 2), range(3), np.arange(3.0), [3, 4, 5]]] == [0, 0, 0, 1]
    assert memory.recall([3.1, 4, 4.9]).value == 1
    assert memory.recall([]) is None


def test_twenty_thousand_embeddings_are_found_at_a_cosine_of_085(rng):
    keys = rng.standard_normal((20_000, 384), np.float32)
    memory = numbered(Embedding(384), keys)
    cues = at_cosine(keys[:400], 0.85, rng)
    assert share_right(memory, cues) >= 0.99
    assert memory.recall_many(cues[:20]).scores == pytest.approx(0.85, abs=0.005)
    assert not memory.recall_many(rng.normal(size=(100, 384))).found.any()


@pytest.mark.parametrize("shared", [0.5, 0.8])
def test_embeddings_that_share_a_direction(shared, rng):
    common = rng.normal(size=384) * (shared / (1 - shared)) ** 0.5
    own = rng.normal(size=(1000, 384))
    memory = numbered(Embedding(384), common + own)
    assert share_right(memory, common + at_cosine(own[:100], 0.85, rng) * 384**0.5) >= 0.99
    assert not memory.recall_many(common + rng.normal(size=(100, 384))).found.any()


@pytest.mark.parametrize("size", [4, 8, 32])
def test_a_short_embedding_is_not_found_by_chance(size, rng):
    memory = numbered(Embedding(size), rng.normal(size=(300, size)))
    assert memory.recall_many(rng.normal(size=(1000, size))).found.sum() <= 3


@pytest.mark.parametrize(
    ("encoder", "wrapped"),
    [(Record(e=Embedding(32)), lambda e: {"e": e}), (Sequence(Embedding(32)), lambda e: [e])],
    ids=["record", "sequence"],
)
def test_nor_is_one_inside_another_key(encoder, wrapped, rng):
    memory = numbered(encoder, list(map(wrapped, rng.normal(size=(300, 32)))))
    assert memory.recall_many(map(wrapped, rng.normal(size=(500, 32)))).found.sum() <= 3


def test_an_embedding_is_one_key_in_any_type_layout_or_scale(rng):
    keys = rng.integers(1, 100, (5, 12))
    forms = [keys.astype(dtype) for dtype in ["f2", "f4", ">f8", "i1", ">i2", "u8", "O"]]
    forms += [
        np.asfortranarray(keys),
        keys.repeat(2, axis=1)[:, ::2],
        np.flip(np.flip(keys).copy()),
    ]
    forms += [keys.tolist(), pd.Series(list(keys)), keys * 2.0**1000, keys * 2.0**-1060]
    memory = numbered(Embedding(12), keys)
    for form in forms:
        assert numbered(Embedding(12), form).digest() == memory.digest()
        assert memory[form[3]] == 3
    assert numbered(Embedding(12), pd.DataFrame(keys)).digest() == memory.digest()
    assert -keys[0] not in memory


@each_kind
@pytest.mark.parametrize(("kind", "count"), [(PhaseVectorMemory, 300), (HolographicMemory, 40)])
def test_unrelated_cues_get_no_answer(encoder, key_of, kind, count):
    keys = [key_of(n) for n in range(count)]
    memory = numbered(encoder, keys, kind)
    assert share_right(memory, keys) == 1
    assert memory.recall_many(map(key_of, range(1000, 1500))).found.sum() <= 2


def test_a_field_answers_from_part_of_a_record():
    keys = [triple(i, -i, i + 100) for i in range(20)]
    memory = numbered(TRIPLE, keys, HolographicMemory)
    assert share_right(memory, [key | {"verb": None} for key in keys]) == 1
    assert not memory.recall_many(triple(i + 100, -i, i) for i in range(20)).found.any()


@past_capacity
@each_kind
@both_memories
def test_removal_merging_and_order_are_exact(encoder, key_of, kind):
    def holding(numbers):
        memory = kind(encoder, dim=256)
        memory.insert_many(map(key_of, numbers), [n % 7 for n in numbers])
        memory.recall(key_of(999))
        return memory

    numbers = [*range(60), 3, 3, 50]
    whole, part = holding(numbers), holding(numbers[:25])
    part.merge(holding(numbers[:24:-1]))
    assert part.digest() == whole.digest()
    for n in numbers[25:]:
        whole.remove(key_of(n), n % 7)
    assert whole.digest() == holding(numbers[:25]).digest() != part.digest()


@each_kind
def test_items_pickles_and_stores_give_the_same_memory(encoder, key_of, tmp_path, monkeypatch):
    skip_syncing(monkeypatch)
    memory = numbered(encoder, [key_of(n) for n in range(80)], dim=256)
    path = saved(PhaseVectorMemory(encoder, dim=256), tmp_path)
    with warm.open(path) as store:
        store.insert_many(*zip(*memory.items(), strict=True))
        store[key_of(99)] = "gone"
        del store[key_of(99)]
        assert [event.action for event in store.history(key_of(99))] == ["add", "remove"]
        check_agreement(store, path, memory)
    with warm.open(path, readonly=True) as store:
        for twin in (store, warm.load(path), pickle.loads(pickle.dumps(memory))):
            assert twin.top(key_of(99), force=True) == memory.top(key_of(99), force=True)
            assert (twin.encoder, twin.items()) == (encoder, memory.items())


def test_encoders_compare_copy_and_print_by_their_settings():
    encoders = [encoder for encoder, _ in KINDS.values()]
    encoders += [Embedding(97), Sequence(Text()), Record(self=Text()), Record(self=Symbol())]
    assert len(set(encoders)) == len(encoders)
    for encoder in encoders:
        assert pickle.loads(pickle.dumps(encoder)) == copy.deepcopy(encoder) == encoder
        assert eval(repr(encoder)) == encoder
    assert Record(a=Text(), b=Number(1.0)) == Record(b=Number(1), a=Text())
    with pytest.raises(ValueError, match="Record"):
        PhaseVectorMemory(encoders[-1]).merge(PhaseVectorMemory(encoders[-2]))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (Record, ValueError, "1 to 256 fields, not 0"),
        (lambda: Record(**{str(i): Text() for i in range(257)}), ValueError, "not 257"),
        (lambda: Record(**{"x" * 1025: Text()}), ValueError, "over 1,024 bytes"),
        (lambda: Record(name=Text), TypeError, "name must be an encoder"),
        (lambda: Sequence(None), TypeError, "must be an encoder"),
        (lambda: Sequence(KINDS["nested"][0]), ValueError, "at most 3 deep"),
        (lambda: Embedding(1), ValueError, "from 2 to 16384, not 1"),
        (lambda: Embedding(16385), ValueError, "not 16385"),
        (lambda: Embedding(2.5), ValueError, "not 2.5"),
        (lambda: HolographicMemory(Embedding(16384)), ValueError, "dim may be at most 2048"),
        (
            lambda: HolographicMemory(
                Record(**{f"f{i}": Embedding(16384) for i in range(32)}), dim=1
            ),
            ValueError,
            "too large for any dim",
        ),
        (lambda: HolographicMemory(TRIPLE, ladder_db=6), ValueError, "use Symbol"),
    ],
)
def test_bad_settings_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@both_memories
@pytest.mark.parametrize(
    ("name", "key", "error", "message"),
    [
        ("record", {}, ValueError, "at least one field"),
        ("record", {"verb": None}, ValueError, "at least one field"),
        ("record", {"colour": 1}, ValueError, "'colour' is not one of the fields: object, "),
        ("record", {"verb": 1.5}, TypeError, "in the field 'verb'"),
        ("record", ("fern", "needs", "shade"), TypeError, "is a dict"),
        ("nested", {"legs": [{"km": np.nan}]}, ValueError, "NaN"),
        ("sequence", "abc", TypeError, "not str"),
        ("sequence", {1, 2}, TypeError, "not set"),
        ("sequence", [1, None], TypeError, "not None"),
        ("sequence", range(10**12), ValueError, "over 1024"),
        ("embedding", np.zeros(96), ValueError, "all zeros"),
        ("embedding", np.full(96, np.inf), ValueError, "finite"),
        ("embedding", [np.nan] * 96, ValueError, "NaN"),
        ("embedding", np.ones(95), ValueError, "96 numbers, not 95"),
        ("embedding", np.ones((1, 96)), ValueError, r"shape \(96,\)"),
        ("embedding", np.ones(96, complex), TypeError, "complex"),
    ],
)
def test_a_bad_key_is_named_and_changes_nothing(kind, name, key, error, message):
    encoder, key_of = KINDS[name]
    memory = kind(encoder, dim=256)
    before = memory.digest()
    with pytest.raises(error, match=message):
        memory.insert_many([key_of(1), key], [1, 2])
    with pytest.raises(error, match=message):
        memory.recall(key)
    assert memory.digest() == before


def sharing(rng, count, size, cosine):
    """Embeddings that all have about this cosine with each other."""
    return rng.standard_normal((count, size)) + (cosine / (1 - cosine)) ** 0.5


@pytest.mark.parametrize(
    ("kind", "size", "cosine", "values"),
    [
        (HolographicMemory, 8, 0, range(20)),
        (HolographicMemory, 32, 0, [0, 1] * 20),
        (HolographicMemory, 384, 0.5, [0, 1] * 20),
        (HolographicMemory, 384, 0.8, range(20)),
        (PhaseVectorMemory, 384, 0.8, [max(number - 450, 0) for number in range(500)]),
        (PhaseVectorMemory, 384, 0.8, range(8)),
        (PhaseVectorMemory, 32, 0.5, range(500)),
    ],
)
def test_what_unrelated_embeddings_share_is_no_answer(kind, size, cosine, values, rng):
    memory = kind(Embedding(size))
    memory.insert_many(sharing(rng, len(values), size, cosine), values)
    assert memory.recall_many(sharing(rng, 500, size, cosine)).found.mean() <= 0.01


def test_a_holographic_memory_answers_near_embeddings(rng):
    keys, memory = sharing(rng, 60, 384, 0.1), HolographicMemory(Embedding(384))
    memory.insert_many(keys, range(60))
    assert memory.recall_many(keys + 0.5 * rng.standard_normal(keys.shape)).values == [*range(60)]


def test_a_field_that_all_records_share_does_not_add_up_in_one_field():
    memory = HolographicMemory(Record(a=Symbol(), b=Symbol(), c=Symbol()))
    memory.insert_many([{"a": n, "b": "needs", "c": n} for n in range(20)], [0, 1] * 10)
    assert memory.recall({"a": -1, "b": "needs", "c": -1}) is None


def test_one_field_of_very_many_finds_its_record():
    names = [f"f{number}" for number in range(200)]
    memory = PhaseVectorMemory(Record(**dict.fromkeys(names, Symbol())))
    memory.insert_many([dict.fromkeys(names, number) for number in range(1000)], range(1000))
    found = memory.recall_many([{"f7": number} for number in range(300)])
    assert np.mean(np.array(found.values) == np.arange(300)) >= 0.99


def test_a_gap_in_a_column_of_ints_leaves_them_ints():
    memory = PhaseVectorMemory(Record(a=Symbol(), b=Symbol()))
    memory.insert_many(pd.DataFrame({"a": [1, None], "b": ["x", "y"]}), [0, 1])
    assert memory.items() == [({"b": "y"}, 1), ({"a": 1, "b": "x"}, 0)]


@pytest.mark.parametrize("form", [list, np.array, np.float32])
def test_floats_that_are_no_embedding_are_refused_in_any_form(form):
    for bad, message in [(np.nan, "finite"), (-np.inf, "finite"), (0.0, "all zeros")]:
        with pytest.raises(ValueError, match=message):
            Embedding(3).encode(form([0.0, bad, 0.0]))
        with pytest.raises(ValueError, match=message) as caught:
            Embedding(3).encode_many(form([[1.0, 2.0, 3.0], [0.0, bad, 0.0]]))
        assert caught.value.__notes__ == ["at keys[1]"]
    with pytest.raises(ValueError, match="3 numbers, not 4"):
        Embedding(3).encode(form([1.0, 2.0, 3.0, 4.0]))
