"""The public surface: names, stubs, settings and the types of values."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import warm
from decode_support import KINDS, LABELS, NAMES
from support import both_classes, typed
from warm import Codebook, HolographicMemory, PhaseVector, PhaseVectorMemory, encode

VALUES = [1, 1.0, True, "1", b"1", 0, 0.0, False, "", b"", 2**64, -(10**400), 5e-324, -np.inf, "\0"]


@pytest.mark.parametrize("module", [warm, encode, warm.sparse])
def test_every_public_name_is_documented(module):
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


def test_the_stubs_match_the_module(python, tmp_path):
    # CPython gives a native type the reflected form of each of its operators, usable or not.
    allowed = tmp_path / "allowed"
    allowed.write_text(r"warm\._core\.\w+\.__r(add|sub|mul|truediv|and|or|xor)__")
    options = ["--allowlist", allowed, "--ignore-unused-allowlist"]
    result = python("-m", "mypy.stubtest", "warm._core", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "make",
    [PhaseVectorMemory, HolographicMemory, lambda **k: HolographicMemory(values=VALUES, **k)],
    ids=["growing", "undeclared", "declared"],
)
def test_values_come_back_with_their_type(make, tmp_path):
    mem, keys = make(resolution=1), np.arange(len(VALUES))
    mem.insert_many(keys, VALUES)
    mem.save(tmp_path / "m.warm")
    for twin in (mem, warm.load(tmp_path / "m.warm")):
        assert typed(twin.recall_many(keys).values) == typed(VALUES)
        assert typed(twin.recall(key + 0.1).value for key in keys) == typed(VALUES)


@both_classes
@given(value=st.integers() | st.floats(allow_nan=False) | st.text() | st.binary() | st.booleans())
def test_any_value_comes_back(memory, value):
    mem = memory()
    mem.insert("key", value)
    assert typed([copy.copy(mem).recall("key").value]) == typed([value])


@both_classes
@pytest.mark.parametrize(
    "scalar",
    [np.int8(-1), np.uint64(2**63), np.float32(0.1), np.True_, np.str_("é"), np.bytes_(b"a")],
    ids=repr,
)
def test_numpy_scalars_count_as_their_python_kind(memory, scalar):
    mem = memory()
    mem.insert(0, scalar)
    mem.insert_many([1], np.array([scalar]))
    assert typed(mem.recall_many([0, 1]).values) == typed([scalar.item()] * 2)


@both_classes
def test_settings_are_readable_and_travel_with_the_memory(memory):
    def settings(mem):
        return mem.encoder, mem.dim, mem.seed, mem.error_rate, mem.min_score

    mem = memory(resolution=2, dim=777, seed=2**64 - 1, error_rate=0.05, min_score=0.5)
    assert settings(mem) == settings(pickle.loads(pickle.dumps(mem)))
    assert settings(mem) == (encode.Number(2), 777, 2**64 - 1, 0.05, 0.5)
    shown = f"Number(resolution=2), dim=777, seed={2**64 - 1}, 0 facts"
    assert repr(mem) == f"{memory.__name__}({shown})"
    assert (memory().encoder, memory().error_rate) == (encode.Symbol(), 0.001)
    assert memory(encode.Text()).min_score == encode.Text().min_score


@both_classes
def test_the_digest_covers_every_setting_and_fact(memory):
    def digest(facts=((1, "a"),), **settings):
        mem = memory(**{"resolution": 1} | settings)
        for fact in facts:
            mem.insert(*fact)
        return mem.digest()

    digests = [
        *map(digest, [[], [(1, "a")], [(1, "a")] * 2, [(1, b"a")], [(2, "a")]]),
        *(digest(**{name: 0.5}) for name in ("resolution", "error_rate", "min_score")),
        *(digest(**{name: 512}) for name in ("dim", "seed")),
    ]
    assert len({bytes.fromhex(digest) for digest in digests}) == 10


def test_the_digest_covers_the_vocabulary():
    vocabularies = [None, ["a"], ["a", "b"], Codebook(["a", "b"])]
    assert len({HolographicMemory(values=values).digest() for values in vocabularies}) == 4


def test_a_frozen_memory_with_its_own_codebook_round_trips(tmp_path):
    book = Codebook.from_vectors(PhaseVector.random(2, dim=500, seed=1, levels=2), ["x", "y"])
    holo = HolographicMemory(values=book)
    holo.insert_many(["a", "b"], ["y", "x"])
    frozen, path = holo.with_field(holo.field * 3), tmp_path / "frozen.warm"
    frozen.save(path)
    assert not warm.verify(path, expect=frozen.digest()).replayed
    for twin in (warm.load(path), pickle.loads(pickle.dumps(frozen)), copy.deepcopy(frozen)):
        assert (type(twin), twin.digest()) == (warm.FrozenMemory, frozen.digest())
        assert twin.recall_many(["a", "b", "c"]).values == ["y", "x", None]


def test_the_digest_covers_the_ladder_and_the_coupling():
    designs = [{}, {"ladder_db": 6}, {"ladder_db": 6.5}, {"coupling": 4}, {"coupling": 8}]
    assert len({HolographicMemory(**design).digest() for design in designs}) == 5
    assert HolographicMemory(ladder_db=-0.0, coupling=1).digest() == HolographicMemory().digest()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_comes_back_from_a_file_a_pickle_and_a_copy(kind, tmp_path):
    def described(one):
        names = ["seed", "error_rate", "ladder_db", "coupling", "bits", "solved", "value_bits"]
        is_coded = isinstance(one, warm.CodedStore)
        values = one.get_many(NAMES) if is_coded else one.recall_many(NAMES, force=True).values
        return values, one.digest(), len(one), [getattr(one, name, None) for name in names]

    original, path = KINDS[kind](), tmp_path / "m.warm"
    original.save(path)
    assert described(original)[0] == LABELS
    report = warm.verify(path, expect=original.digest())
    assert (report.kind, report.facts, report.replayed) == (type(original).__name__, 12, False)
    pickled = pickle.loads(pickle.dumps(original))
    for twin in (warm.load(path), pickled, copy.copy(original), copy.deepcopy(original)):
        assert (type(twin), described(twin)) == (type(original), described(original))
    with warm.open(path) as store:
        assert described(store) == described(original)


def test_reprs_show_what_tells_two_objects_apart(tmp_path):
    holo = HolographicMemory(dim=256, values=range(9), seed=3, ladder_db=24)
    holo.insert("key", 7)
    settings = "Symbol(), dim=256, seed=3, ladder_db=24.0"
    assert repr(holo) == f"HolographicMemory({settings}, 1 fact)"
    assert repr(holo.quantize(4)) == f"FrozenMemory({settings}, bits=4, 1 fact)"
    assert repr(holo.recall_many(["key", "other"])) == "Matches([7, None], 1 of 2 found)"
    assert repr(holo.codebook) == "Codebook([0, 1, 2, 3, ...], 9 walsh, dim=256, levels=256)"
    holo.save(tmp_path / "a.warm")
    with warm.open(tmp_path / "a.warm") as store:
        assert f"({settings}, 1 fact) at " in repr(store)
    assert repr(store).startswith("<closed OpenHolographicMemory at ")
