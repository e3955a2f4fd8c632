"""The core speed table: 4,096 dimensions, batches of 1,024, every contender on the same data.

Tuned NumPy views complex64 as float32, so that scoring is one real matrix product, and writes
into arrays made beforehand. WARM allocates its results inside the timed call.
"""

from functools import cache

import numpy as np
import pytest
import torch
import torchhd

import warm
from warm import Codebook, HolographicMemory, PhaseVector, encode

DIM, BATCH = 4096, 1024
# Few enough for every contender to answer rightly, so that the answers can be compared.
FACTS = 128

KEYS, OTHERS = (PhaseVector.random(BATCH, DIM, seed=seed) for seed in (1, 2))
CUES = KEYS[np.arange(BATCH) % FACTS]
SCRATCH = np.zeros((BATCH, DIM), np.complex64)

pytestmark = pytest.mark.peers("torchhd", "NumPy")


def fhrr(array):
    return torchhd.ensure_vsa_tensor(torch.from_numpy(array), "FHRR")


def real(array):
    return array.view(np.float32)


def pick(contender, *, ours, with_torchhd, with_numpy):
    return {"torchhd": with_torchhd, "NumPy": with_numpy}.get(contender, ours)


def test_bind(race, contender):
    a, b = KEYS.to_complex(), OTHERS.to_complex()
    ta, tb = fhrr(a), fhrr(b)
    job = pick(
        contender,
        ours=lambda: warm.bind(KEYS, OTHERS),
        with_torchhd=lambda: ta.bind(tb),
        with_numpy=lambda: np.multiply(a, b, out=SCRATCH),
    )
    assert tuple(race("bind", 10, contender, job, BATCH).shape) == (BATCH, DIM)


@pytest.mark.filterwarnings("ignore::warm.CapacityWarning")
def test_insert_many(race, contender):
    holo = HolographicMemory(values=Codebook.from_vectors(OTHERS))
    labels = np.arange(BATCH)
    keys, values = KEYS.to_complex(), OTHERS.to_complex()
    tkeys, tvalues = fhrr(keys), fhrr(values)
    job = pick(
        contender,
        ours=lambda: holo.insert_many(KEYS, labels) or holo.field.to_array(),
        with_torchhd=lambda: torchhd.hash_table(tkeys, tvalues),
        with_numpy=lambda: np.einsum("fd,fd->d", keys, values),
    )
    assert len(race("`insert_many` of ready vectors", 15, contender, job, BATCH)) == DIM


def test_similarity(race, contender):
    one, keys = KEYS[7], KEYS.to_complex()
    tkeys = fhrr(keys)
    tone = tkeys[7]
    job = pick(
        contender,
        ours=lambda: warm.similarity(one, KEYS),
        with_torchhd=lambda: torchhd.dot_similarity(tone, tkeys),
        with_numpy=lambda: real(keys) @ real(keys[7]),
    )
    assert race("similarity, one against 1,024", 12, contender, job, BATCH).argmax() == 7


@cache
def filled(count, declared):
    """A memory, the right answers to CUES, and the same field and codebook in complex numbers."""
    values = range(count) if declared else Codebook.from_vectors(OTHERS[:count])
    holo = HolographicMemory(dim=DIM, values=values)
    stored = np.arange(FACTS) * 7 % count
    holo.insert_many(KEYS[:FACTS], stored)
    book = holo.codebook.vectors.to_complex()
    field = (KEYS[:FACTS].to_complex() * book[stored]).sum(0)
    return holo, stored[np.arange(BATCH) % FACTS], field, book


@pytest.mark.parametrize(
    ("row", "target", "count", "declared"),
    [
        ("`recall_many`, 64 declared values", 30, 64, True),
        ("`recall_many`, 1,024 declared values", 120, 1024, True),
        ("`recall_many`, any codebook of 1,024", 3.5, 1024, False),
    ],
)
def test_recall_many(race, contender, row, target, count, declared):
    holo, answers, field, book = filled(count, declared)
    cues = CUES.to_complex()
    tcues, tfield, tbook = fhrr(cues), fhrr(field), fhrr(book)
    # Conjugating the field and the book beforehand spares NumPy a pass over the cues.
    field_back, book_back = field.conj(), real(book.conj())
    job = pick(
        contender,
        ours=lambda: holo.recall_many(CUES, force=True).values,
        with_torchhd=lambda: torchhd.dot_similarity(tfield.bind(tcues.inverse()), tbook).argmax(1),
        with_numpy=lambda: (real(np.multiply(field_back, cues, out=SCRATCH)) @ book_back.T).argmax(
            1
        ),
    )
    assert np.array_equal(race(row, target, contender, job, BATCH), answers)


def test_recall_one(race, contender):
    holo, answers, field, book = filled(64, True)
    one = CUES[3]
    cue = one.to_complex()
    tcue, tfield, tbook = fhrr(cue), fhrr(field), fhrr(book)
    job = pick(
        contender,
        ours=lambda: holo.recall(one).value,
        with_torchhd=lambda: torchhd.dot_similarity(tfield.bind(tcue.inverse()), tbook).argmax(),
        with_numpy=lambda: (real(book) @ real(field * cue.conj())).argmax(),
    )
    assert race("`recall`, one cue, 64 declared values", 15, contender, job, 1) == answers[3]


def test_random(race, contender):
    generator = np.random.Generator(np.random.SFC64(0))
    circle = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64)

    def with_numpy():
        phases = generator.bit_generator.random_raw(BATCH * DIM // 8).view(np.uint8)
        return circle.take(phases.reshape(BATCH, DIM), out=SCRATCH, mode="wrap")

    job = pick(
        contender,
        ours=lambda: PhaseVector.random(BATCH, DIM, seed=3),
        with_torchhd=lambda: torchhd.random(BATCH, DIM, "FHRR"),
        with_numpy=with_numpy,
    )
    assert tuple(race("random vectors", 10, contender, job, BATCH).shape) == (BATCH, DIM)


def test_encode_numbers(race, contender):
    generator = np.random.default_rng(0)
    numbers = generator.uniform(0, 1000, BATCH).astype(np.float32)
    frequencies = generator.normal(0, 2.5, DIM).astype(np.float32)
    ours, theirs = encode.Number(1), torchhd.embeddings.FractionalPower(1, DIM, vsa="FHRR")
    column = torch.from_numpy(numbers)[:, None]

    def with_numpy():
        for number, out in zip(numbers, SCRATCH, strict=True):  # row by row stays in cache
            angles = number * frequencies
            out.real, out.imag = np.cos(angles), np.sin(angles)
        return SCRATCH

    job = pick(
        contender,
        ours=lambda: ours.encode_many(numbers, dim=DIM),
        with_torchhd=lambda: theirs(column),
        with_numpy=with_numpy,
    )
    assert tuple(race("encoding numbers", 30, contender, job, BATCH).shape) == (BATCH, DIM)
