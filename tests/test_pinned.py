"""The reference and every kernel still give the results in pinned.json."""

import json
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest

import make_pinned
import warm
from make_pinned import key_of, shown, shown_matches
from reference.records import pack
from test_reference_structured import library_encoder
from test_reference_support import both_encoders, library_keys
from warm import sparse

PINNED = json.loads(make_pinned.PATH.read_text(encoding="utf-8"))


def check_vectors():
    for case in PINNED["random"]:
        batch = warm.PhaseVector.random(2, case["dim"], case["seed"], case["levels"])
        assert [shown(row) for row in batch.phases] == case["phases"]
    for case in PINNED["symbols"]:
        vector = warm.PhaseVector.symbol(case["label"], case["dim"], case["seed"])
        assert shown(vector.phases) == case["phases"]
    for case in PINNED["keys"]:
        _, encoder = both_encoders(case["encoder"], *case["arguments"])
        (key,) = library_keys(case["encoder"], [key_of(case, case["key"])])
        assert shown(encoder.encode(key, case["dim"], case["seed"]).phases) == case["phases"]


def check_fields():
    for case in PINNED["fields"]:
        vectors = warm.PhaseVector.random(case["count"], case["dim"], case["seed"])
        field = warm.bundle(vectors)
        assert shown(pack(field.to_array())) == case["packed"]
        assert shown(pack(field.unbind(vectors[0]).to_array())) == case["unbound"]
        assert shown(field.normalize().phases) == case["normalized"]
        assert warm.similarity(field, vectors[0]).hex() == case["similarity"]


def check_codebooks():
    for case in PINNED["codebooks"]:
        make = warm.Codebook.walsh if case["walsh"] else warm.Codebook
        book = make(range(case["size"]), case["dim"], case["seed"])
        assert shown(book.vectors.phases.tobytes()) == case["entries"]
        field = warm.bundle(book[label] for label in case["bundled"])
        assert shown_matches(book.top(field, 3, force=True)) == case["forced"]


def check_memories():
    for case, saved in zip(PINNED["digests"], PINNED["saved"], strict=True):
        _, encoder = both_encoders(case["encoder"], *case["arguments"])
        kind = warm.HolographicMemory if case["holographic"] else warm.PhaseVectorMemory
        declared = {"values": sorted(set(case["values"]))} if case["walsh"] else {}
        memory = kind(encoder, dim=case["dim"], seed=case["seed"], **declared)
        memory.insert_many([key_of(case, key) for key in case["keys"]], case["values"])
        assert memory.digest() == case["digest"]
        cues = [key_of(case, cue) for cue in case["cues"]]
        matches = memory.recall_many(cues)
        assert [None if m is None else [m.value, m.score] for m in matches] == case["answers"]
        forced = [shown_matches(memory.top(cue, 2, force=True)) for cue in cues[::4]]
        assert forced == saved["forced"]
        with tempfile.TemporaryDirectory() as folder:
            memory.save(Path(folder, "pinned.warm"))
            assert warm.verify(Path(folder, "pinned.warm")).head == saved["head"]


def check_spread():
    for case in PINNED["spread"]:
        memory = warm.HolographicMemory(
            values=range(5) if case["walsh"] else None, **case["settings"]
        )
        memory.insert_many(range(case["count"]), [key % 5 for key in range(case["count"])])
        if case["bits"]:
            memory = memory.quantize(case["bits"])
        assert shown(pack(memory.field.to_array())) == case["packed"]
        assert shown_matches(memory.top(case["cue"], 2, force=True)) == case["forced"]
        assert memory.digest() == case["digest"]


def check_coded():
    for case in PINNED["coded"]:
        store = warm.CodedStore(
            case["keys"], case["values"], seed=case["seed"], error_rate=case["error_rate"]
        )
        assert store.digest() == case["digest"]
        assert store.get_many(case["keys"] + case["strangers"]) == case["values"] + case["answers"]


def check_sparse():
    for case in PINNED["sparse"]:
        role = sparse.SparseVector.symbol(case["label"], **case["settings"])
        filler = sparse.SparseVector.random(**case["settings"])
        assert (role.indices.tolist(), filler.indices.tolist()) == (case["role"], case["filler"])
        for method, bound in case["bound"].items():
            assert sparse.bind(role, filler, method).indices.tolist() == bound
        assert filler.thin(2, case["settings"]["seed"]).indices.tolist() == case["thinned"]
        assert sparse.bundle(role, filler).indices.tolist() == case["majority"]


def check_blocks():
    for case in PINNED["blocks"]:
        book = sparse.SparseCodebook.of_blocks(range(case["size"]), **case["settings"])
        stranger = sparse.BlockVector.random(**case["settings"])
        field = sparse.bundle(book[label] for label in case["bundled"]) + stranger
        assert field.normalize().positions.tolist() == case["normalized"]
        tops = [book.top(cue, 2, force=True) for cue in (field, field.normalize())]
        assert list(map(shown_matches, tops)) == case["forced"]


def check_bundles():
    for case in PINNED["bundles"]:
        bundle = getattr(sparse, case["kind"] + "Bundle")(**case["settings"])
        for item in case["items"]:
            bundle.add(sparse.SparseVector(item, bundle.dim) if isinstance(item, list) else item)
        assert [bundle.score(cue).hex() for cue in case["cues"]] == case["scores"]
        assert bundle.false_positive_rate.hex() == case["false_positive_rate"]
        assert bundle.digest() == case["digest"]
        with tempfile.TemporaryDirectory() as folder:
            bundle.save(Path(folder, "pinned.warm"))
            assert warm.verify(Path(folder, "pinned.warm")).head == case["head"]


def check_structured():
    for case in PINNED["structured"]:
        encoder, keys = library_encoder(case["recipe"]), case["keys"]
        vectors = [encoder.encode(keys[0], dim, case["settings"]["seed"]) for dim in (20, 200)]
        assert [shown(vector.phases) for vector in vectors] == case["phases"]
        kinds = (warm.PhaseVectorMemory, warm.HolographicMemory)
        for kind, digest, forced in zip(kinds, case["digests"], case["forced"], strict=True):
            memory = kind(encoder, **case["settings"])
            with warnings.catch_warnings(action="ignore", category=warm.CapacityWarning):
                memory.insert_many(keys, range(len(keys)))
            assert memory.digest() == digest
            assert shown_matches(memory.top(case["cue"], 2, force=True)) == forced


def check_upkeep():
    for case in PINNED["upkeep"]:
        memory = warm.PhaseVectorMemory(resolution=1, dim=256)
        memory.insert_many(range(4), range(4))
        upkeep = warm.Metabolism(memory, 4, half_life=case["half_life"])
        for cue in case["cues"]:
            upkeep.recall(cue)
            upkeep.cycle()
        assert [upkeep.strength(key) for key in range(4)] == case["strengths"]
        with tempfile.TemporaryDirectory() as folder:
            memory.save(Path(folder, "pinned.warm"))
            assert warm.verify(Path(folder, "pinned.warm")).head == case["head"]


def check_spectral():
    for case in PINNED["spectral"]:
        field = warm.Field(np.array(case["sums"]))
        assert field.resonate().to_array().tolist() == case["resonated"]
        assert field.resonate(keep_phase=False).to_array().tolist() == case["correlated"]
        assert field.whiten().to_array().tolist() == case["whitened"]


CHECKS = [check_vectors, check_fields, check_codebooks, check_memories, check_spread, check_coded]
CHECKS += [
    check_sparse,
    check_blocks,
    check_bundles,
    check_structured,
    check_upkeep,
    check_spectral,
]


def test_the_reference_gives_the_pinned_results():
    pinned = make_pinned.PATH.read_text(encoding="utf-8")
    assert make_pinned.render().splitlines() == pinned.splitlines()


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("kernels", warm.available_kernels())
def test_the_library_gives_the_pinned_results(kernels, check):
    warm.set_kernels(kernels)
    check()


@pytest.mark.parametrize("kernels", warm.available_kernels())
def test_so_does_a_process_that_never_ran_other_kernels(kernels, python):
    # Tables and axes are cached, so in this process another kernel may have made them.
    script = "import test_pinned as t\nfor check in t.CHECKS: check()\nprint(t.warm.get_kernels())"
    environment = {**os.environ, "WARM_KERNELS": kernels, "PYTHONOPTIMIZE": ""}
    done = python("-c", script, cwd=Path(__file__).parent, env=environment)
    assert done.stdout == f"{kernels}\n", done.stderr
