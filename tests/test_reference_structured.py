"""Embeddings, records and sequences match the reference, under every kernel."""

import numpy as np
import pytest

import warm
from reference import encoders, structured
from reference.growing import Growing
from reference.holographic import Holographic
from support import past_capacity
from test_reference_files import verified
from test_reference_support import (
    SYLLABLES,
    assert_same_answers,
    both_encoders,
    each_kernel,
    exactly,
)

pytestmark = past_capacity

SYMBOL, TEXT, NUMBER = ["Symbol"], ["Text"], ["Number", 1]
RECIPES = {
    "embedding": ["Embedding", 33],
    "triple": {"subject": SYMBOL, "verb": SYMBOL, "object": SYMBOL},
    "mixed": {
        "é": TEXT,
        "Z": NUMBER,
        "a": ["Geo", 200],
        "": ["Angle", 1.5, 7],
        "b": ["Point", 2, 3],
    },
    "symbols": ["Sequence", SYMBOL],
    "numbers": ["Sequence", NUMBER],
    "nested": {"in": {"name": TEXT, "look": ["Embedding", 5]}, "path": ["Sequence", SYMBOL]},
    "of records": ["Sequence", {"x": NUMBER, "seen": ["Sequence", ["Embedding", 3]]}],
}
each_recipe = pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)


def library_encoder(recipe):
    if isinstance(recipe, dict):
        return warm.encode.Record(**{name: library_encoder(one) for name, one in recipe.items()})
    if recipe[0] == "Sequence":
        return warm.encode.Sequence(library_encoder(recipe[1]))
    return both_encoders(*recipe)[1]


def both(recipe):
    """The reference's encoder and the library's."""
    return encoders.from_recipe(recipe), library_encoder(recipe)


def drawn(recipe, rng):
    """A key from so few that they often share a part."""
    if isinstance(recipe, dict):
        names = [name for name in recipe if rng.random() < 0.85] or list(recipe)
        return {name: drawn(recipe[name], rng) for name in names}
    match recipe:
        case "Sequence", item:
            return [drawn(item, rng) for _ in range(rng.integers(6))]
        case ["Symbol"]:
            return int(rng.integers(9))
        case ["Text"]:
            return "".join(rng.choice(SYLLABLES, rng.integers(4)))
        case "Embedding", size:
            return rng.normal(0.4, 1, size).tolist()
        case "Point" | "Geo", *_:
            return rng.uniform(-2, 2, 2 if recipe[0] == "Geo" else recipe[2]).tolist()
    return rng.uniform(-2, 2)


def worn(recipe, key, rng):
    """A key with some parts changed or left out."""
    if isinstance(recipe, dict):
        names = [name for name in key if rng.random() < 0.7] or list(key)
        return {name: worn(recipe[name], key[name], rng) for name in names}
    if recipe[0] == "Sequence":
        return [worn(recipe[1], item, rng) for item in key if rng.random() < 0.85]
    if recipe[0] == "Embedding":
        return (key + rng.normal(0, rng.uniform(0.1, 1.3), len(key))).tolist()
    return key if rng.random() < 0.75 else drawn(recipe, rng)


def facts_and_cues(recipe, count, rng, cues=8):
    """Some facts have copies, and some keys have two values."""
    keys = [drawn(recipe, rng) for _ in range(count)]
    values = rng.integers(0, count // 2, count).tolist()
    cues = [keys[-1], drawn(recipe, rng), *(worn(recipe, key, rng) for key in keys[:cues])]
    return keys + keys[:4] + keys[2:6], values + values[:4] + values[-4:], cues


def filled(memory, keys, values):
    memory.insert_many(keys, values)
    memory.remove(keys[7], values[7])
    return memory


def compare(recipe, dim, keys, labels, cues, holographic=False, ks=(1, 3), **settings):
    ours, theirs = both(recipe)
    reference = filled(
        (Holographic if holographic else Growing)(ours, dim, **settings), keys, labels
    )
    kind = warm.HolographicMemory if holographic else warm.PhaseVectorMemory
    assert_same_answers(
        reference, lambda: filled(kind(theirs, dim=dim, **settings), keys, labels), cues, ks=ks
    )


def compare_vectors(recipe, keys, dim, seed=0):
    ours, theirs = both(recipe)
    expected = [ours.encode(key, dim, seed).tobytes() for key in keys]
    for _ in each_kernel():
        assert [row.tobytes() for row in theirs.encode_many(keys, dim, seed).phases] == expected
        assert theirs.encode(keys[-1], dim, seed).phases.tobytes() == expected[-1]


@each_recipe
def test_vectors_of_every_dimension(recipe, rng):
    for dim, seed in [(1, 0), (15, 1), (64, 2**64 - 1), (129, 3), (1001, 0)]:
        compare_vectors(recipe, [drawn(recipe, rng) for _ in range(7)], dim, seed)


@pytest.mark.parametrize("size", [2, 3, 4, 15, 17, 63, 64, 65, 384, 16384])
def test_embeddings_of_every_size(size, rng):
    keys = [*rng.normal(size=(5, size)), *rng.standard_cauchy((2, size)), np.ones(size)]
    keys += [-np.ones(size), np.eye(1, size, size - 1)[0], keys[0] * 1e300, keys[1] * 1e-310]
    # Halves, which round to even.
    keys.append(np.append(np.arange(size - 1) % 254 - 126.5, 127))
    compare_vectors(["Embedding", size], keys, 5 if size > 1000 else 70, seed=size)


@pytest.mark.parametrize("count", [1, 2, 6, 9, 48, 49, 107])
def test_embeddings_in_batches_of_any_length_and_form(count, rng):
    ours, theirs = both(["Embedding", 13])
    keys = rng.normal(size=(count, 13)).astype(np.float32)
    expected = [ours.encode(key.tolist(), 130, 1).tobytes() for key in keys]
    forms = [keys, keys.astype(float), np.asfortranarray(keys), keys.astype(">f4"), keys.tolist()]
    for _ in each_kernel():
        for form in forms:
            assert [row.tobytes() for row in theirs.encode_many(form, 130, 1).phases] == expected


@pytest.mark.parametrize("item", [SYMBOL, TEXT], ids=["symbols", "texts"])
def test_sequences_of_more_words_than_are_remembered(item, rng):
    ours, theirs = both(["Sequence", item])
    words = [f"{number} " * rng.choice([1, 15, 16]) for number in range(1200)]
    keys = [[words[at] for at in rng.integers(1200, size=size)] for size in (255, 256, 1024, 7)]
    expected = [ours.encode(key, 9, 0).tobytes() for key in keys]
    for _ in range(2):
        assert [row.tobytes() for row in theirs.encode_many(keys, 9).phases] == expected


def test_texts_of_every_length_with_accents_anywhere(rng):
    letters = [*"abcdef ", "\u0301", "\u0323", "é", "東", "한"]
    keys = ["".join(rng.choice(letters[:kinds], size)) for size in range(100) for kinds in (7, 12)]
    compare_vectors(TEXT, keys, 21)


def test_embeddings_whose_parts_are_clamped():
    # A key along a dimension's own weights has the largest part there that any key can have.
    weights = structured.weights(384, 9, 0)
    keys = [*weights[:, 0], *-weights[:, 1], *(weights[:, 0] - weights[:, 1] / 2)]
    assert 500 * np.linalg.norm(keys[0]) > 2 * structured.REACH
    compare_vectors(["Embedding", 384], keys, 9)


@pytest.mark.parametrize("length", [0, 1, 257, 258, 1024])
def test_long_sequences(length, rng):
    keys = [rng.integers(0, 50, length).tolist(), [7] * length]
    for item in (SYMBOL, NUMBER):
        compare_vectors(["Sequence", item], keys, 67)


def test_a_record_with_the_most_fields(rng):
    recipe = {f"field {i}": SYMBOL for i in range(256)}
    keys, values, cues = facts_and_cues(recipe, 8, rng, cues=1)
    compare_vectors(recipe, [*keys[:2], {"field 255": 1}], 33)
    compare(recipe, 64, keys, values, cues, ks=(1,))


@each_recipe
def test_a_memory_that_grows(recipe, rng):
    compare(recipe, 383, *facts_and_cues(recipe, 36, rng, cues=4), seed=5)


@pytest.mark.parametrize("fields", [1, 2, 3, 5, 22, 43])
def test_shards_of_every_size(fields, rng):
    recipe = {str(i): SYMBOL for i in range(fields)}
    compare(recipe, 1088 if fields > 1 else 64, *facts_and_cues(recipe, 20, rng, cues=1), ks=(1,))


@pytest.mark.parametrize("name", ["embedding", "triple", "symbols", "nested"])
def test_more_look_alikes_than_are_rescored_at_first(name, rng):
    facts = facts_and_cues(RECIPES[name], 200, rng)
    compare(RECIPES[name], 256, *facts, ks=(1,), min_score=0.3)


@pytest.mark.parametrize(
    ("recipe", "key_of"),
    [
        (["Embedding", 200], lambda rng: rng.normal(0.8, 1, 200)),
        (
            {"a": NUMBER, "b": NUMBER, "c": SYMBOL},
            lambda rng: {"a": rng.uniform(0, 0.1), "b": rng.uniform(0, 1e6)},
        ),
        (["Sequence", ["Embedding", 200]], lambda rng: rng.normal(0.6, 1, (1, 200))),
    ],
    ids=["embedding", "record", "sequence"],
)
def test_the_floor_of_the_second_pass(recipe, key_of, rng):
    # All keys are about as like a cue, so the best guess depends on just which are rescored.
    keys, cues = ([key_of(rng) for _ in range(count)] for count in (90, 3))
    ours, theirs = both(recipe)
    reference, guesses = filled(Growing(ours, 64), keys, range(90)), set()
    for min_score in np.linspace(0.55, 1, 8).tolist():
        reference.min_score = min_score
        memory = warm.PhaseVectorMemory(theirs, dim=64, min_score=min_score)
        filled(memory, keys, range(90))
        expected = [exactly(reference.top(cue, 1, force=True)) for cue in cues]
        assert [exactly([match]) for match in memory.recall_many(cues, force=True)] == expected
        guesses.add(repr(expected))
    assert len(guesses) > 1


@pytest.mark.parametrize(
    ("setting", "count"),
    [("error_rate", 9), ("error_rate", 10), *(("min_score", n) for n in (8, 9, 10, 34, 60))],
)
def test_the_edges_of_chance_and_background(setting, count, rng):
    shared, size = (2, 1024) if setting == "min_score" else (0, 64)
    keys, (ours, theirs) = rng.normal(shared, 1, (count, size)), both(["Embedding", size])
    reference = filled(Growing(ours, 64, min_score=0.0), keys, range(count))
    for cue in keys[:4] + rng.normal(0, 1 + shared / 4, (4, size)):

        def answers(value, cue=cue):
            memory = warm.PhaseVectorMemory(theirs, dim=64, **{"min_score": 0.0, setting: value})
            return filled(memory, keys, range(count)).recall(cue) is not None

        yes, no = (0.0, 1.0) if setting == "min_score" else (0.5, 1e-40)
        for _ in range(24):
            middle = (yes + no) / 2 if setting == "min_score" else (yes * no) ** 0.5
            yes, no = (middle, no) if answers(middle) else (yes, middle)
        for value, expected in [(yes, True), (no, False)]:
            setattr(reference, setting, value)
            assert answers(value) == bool(reference.top(cue, 1)) == expected


@each_recipe
def test_a_holographic_memory(recipe, rng):
    facts = facts_and_cues(recipe, 16, rng)
    values = list(range(8)) if isinstance(recipe, dict) else None
    compare(recipe, 1001, *facts, holographic=True, values=values, min_score=0.2, error_rate=0.1)


@each_recipe
@pytest.mark.parametrize("kind", [warm.PhaseVectorMemory, warm.HolographicMemory])
def test_saved_files(recipe, kind, rng, tmp_path):
    keys, values, cues = facts_and_cues(recipe, 20, rng, cues=2)
    memory = filled(kind(both(recipe)[1], dim=129, seed=3), keys, values)
    memory.save(tmp_path / "saved")
    found = verified(tmp_path / "saved", memory)
    assert found.head == found.memory.saved_head()
    for cue in cues:
        assert exactly(memory.top(cue, force=True)) == exactly(found.memory.top(cue, 3, True))
