"""The equivalents of docs/torchhd.md, beside torchhd itself. `make bench` installs it."""

import functools
import warnings

import numpy as np
import pytest

import warm
from warm import Codebook, Field, HolographicMemory, PhaseVector, encode
from warm.sparse import BlockVector

with warnings.catch_warnings(action="ignore"):
    torchhd = pytest.importorskip("torchhd")
    torch = pytest.importorskip("torch")

DIM = 1024
OURS = PhaseVector.random(4, DIM, seed=1)
THEIRS = torchhd.ensure_vsa_tensor(OURS.to_complex(), "FHRR")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def numbers(ours):
    if isinstance(ours, Field):
        return ours.to_array() @ [1, 1j] / 127
    return ours.to_complex() if isinstance(ours, PhaseVector) else ours


def test_the_verbs_agree_to_within_rounding():
    (a, b, *_), (x, y, *_) = OURS, THEIRS
    total = torchhd.multiset(THEIRS)
    array = total.numpy(force=True)
    pairs = [
        (PhaseVector(np.zeros(DIM, int)), torchhd.identity(1, DIM, "FHRR")[0]),
        (Field(np.zeros((DIM, 2), int)), torchhd.empty(1, DIM, "FHRR")[0]),
        (a * b, torchhd.bind(x, y)),
        (a / b, torchhd.bind(x, torchhd.inverse(y))),
        (a.inverse(), torchhd.inverse(x)),
        (-warm.bundle(a), torchhd.negative(x)),
        (functools.reduce(warm.bind, OURS), torchhd.multibind(THEIRS)),
        (a + b, torchhd.bundle(x, y)),
        (warm.bundle(OURS), total),
        (Field(np.rint(127 * np.c_[array.real, array.imag]).astype(int)), total),
        (warm.permute(a, 3), torchhd.permute(x, shifts=3)),
        (warm.similarity(a, OURS), torchhd.cosine_similarity(x, THEIRS)),
        (warm.similarity(warm.bundle(OURS), OURS), torchhd.dot_similarity(total, THEIRS) / DIM),
        (warm.bundle(OURS[:2] * OURS[2:]), torchhd.hash_table(THEIRS[:2], THEIRS[2:])),
        (warm.bundle(warm.permute(OURS[:-1]) * OURS[1:]), torchhd.ngrams(THEIRS, 2)),
    ]
    errors = [np.abs(numbers(ours) - theirs.numpy(force=True)).max() for ours, theirs in pairs]
    assert errors == pytest.approx([0] * len(pairs), abs=0.025)
    normalized = PhaseVector.from_complex(torchhd.normalize(total).numpy(force=True))
    assert warm.similarity(warm.bundle(OURS).normalize(), normalized) > 0.999


def test_a_hash_table_is_a_holographic_memory():
    table = torchhd.structures.HashTable(DIM, "FHRR", dtype=torch.complex64)
    table.add(THEIRS[0], THEIRS[2])
    book = Codebook.from_vectors(OURS)
    holo = HolographicMemory(values=book)
    holo.insert(OURS[0], 2)
    assert np.allclose(numbers(holo.field), table.value.numpy(), atol=0.01)
    assert torch.equal(torchhd.cleanup(table[THEIRS[0]], THEIRS)[0], THEIRS[2])
    assert holo.recall(OURS[0]).value == book.cleanup(holo.field / OURS[0]).value == 2


@pytest.mark.parametrize(
    ("model", "options", "there", "back"),
    [
        ("MAP", {}, lambda x: PhaseVector.from_complex(x, levels=2), lambda v: v.to_complex().real),
        ("BSC", {}, lambda x: PhaseVector(128 * x, levels=2), lambda v: v.phases == 128),
        ("BSBC", {"block_size": 16}, lambda x: BlockVector(x, DIM * 16), lambda v: v.positions),
        ("MCR", {"block_size": 16}, lambda x: PhaseVector(16 * x, 16), lambda v: v.phases // 16),
        ("CGR", {"block_size": 16}, lambda x: PhaseVector(16 * x, 16), lambda v: v.phases // 16),
    ],
)
def test_discrete_models_bind_identically(model, options, there, back):
    theirs = torchhd.random(2, DIM, model, **options)
    a, b = there(theirs.numpy(force=True))
    assert np.array_equal(back(a * b), torchhd.bind(theirs[0], theirs[1]).numpy())


def test_fractional_powers_have_one_kernel():
    points, dim = np.float32([[0, 0], [2, 1], [3, 4], [6, 8]]), 16384
    encoder = torchhd.embeddings.FractionalPower(2, dim, "gaussian", bandwidth=2.5 / 10)
    theirs, ours = encoder(torch.from_numpy(points)), encode.Point(10).encode_many(points, dim)
    expected = torchhd.cosine_similarity(theirs[0], theirs).numpy()
    assert warm.similarity(ours[0], ours) == pytest.approx(expected, abs=0.03)
