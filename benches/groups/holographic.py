"""`HolographicMemory`, beside one field of complex numbers."""

import copy
import hashlib

import numpy as np
import torchhd
from benches import fhrr, inputs
from benches.fhrr import forms, real
from benches.harness.answers import plain
from benches.harness.declaration import DIMS, batches, grid, group, race

from warm import Codebook, Field, HolographicMemory

# With one fact for so many dimensions, every contender's best guess is right.
DIMS_A_FACT = 32


def memory(dim, book, values):
    if book == "declared":
        return HolographicMemory(dim=dim, values=range(values))
    if book == "undeclared":
        return HolographicMemory(dim=dim)
    return HolographicMemory(values=Codebook.from_vectors(inputs.vectors(values, dim, 2)))


@group(
    batches(phases=1_200_000, book=["declared"], values=[11, 251])
    + batches(phases=1_200_000, book=["any codebook"], values=[251])
)
def ready_keys(dim, book, values, batch):
    """The keys are vectors already."""
    holo, facts = memory(dim, book, values), min(dim // DIMS_A_FACT, 128)
    keys, stored = inputs.vectors(facts, dim, 1), np.arange(facts) * 7 % values
    holo.insert_many(keys, stored)
    _, nbook, tbook = forms(holo.codebook.vectors)
    field = plain(holo.field).astype(np.complex64)
    asked = 3 if batch == 1 else np.arange(batch) % facts
    (cues, ncues, tcues), tfield = forms(keys[asked]), fhrr.tensor(field)
    # Conjugating the field and the book beforehand spares NumPy a pass over the cues.
    field_back, book_back, out = field.conj(), real(nbook.conj()).T, np.ones_like(ncues)
    yield race(
        f"recall{'_many' * (batch > 1)} of vectors, {book}",
        (lambda: holo.recall(cues).value)
        if batch == 1
        else (lambda: holo.recall_many(cues, force=True).values),
        numpy=lambda: (real(np.multiply(field_back, ncues, out=out)) @ book_back).argmax(-1),
        torchhd=lambda: torchhd.dot_similarity(tfield.bind(tcues.inverse()), tbook).argmax(-1),
        expect=stored[asked],
    )
    empty = memory(dim, book, values)
    if batch == 1:
        total, value = np.zeros_like(field), nbook[5]
        yield race(
            f"insert of a vector, {book}",
            lambda: empty.insert(cues, 5) or empty,
            numpy=lambda: np.add(total, np.multiply(ncues, value, out=out), out=total),
            read=lambda answer: getattr(answer, "field", answer),
        )
        return
    (keys, nkeys, tkeys), labels = forms(inputs.vectors(batch, dim, 3)), np.arange(batch) % values
    nvalues = nbook[labels]
    tvalues = fhrr.tensor(nvalues)
    yield race(
        f"insert_many of vectors, {book}",
        lambda: empty.insert_many(keys, labels) or empty.field.to_array(),
        numpy=lambda: np.einsum("fd,fd->d", nkeys, nvalues),
        torchhd=lambda: torchhd.hash_table(tkeys, tvalues),
        read=lambda sums: Field(sums) if sums.ndim == 2 else sums,
    )


class InNumPy:
    """A field with labels for keys. It keeps no count of its facts."""

    CHUNK = 2**16

    def __init__(self, dim, values):
        self.book = inputs.vectors(values, dim, 2).to_complex()
        self.scorer, self.field = real(self.book).T, np.zeros(dim, np.complex64)
        self.key, self.keys = fhrr.scratch(dim), fhrr.scratch(max(self.CHUNK // dim, 16), dim)
        self.symbols = fhrr.Symbols(dim)

    def bound(self, key, value):
        return np.multiply(fhrr.symbol(key, self.key), self.book[value], out=self.key)

    def insert(self, key, value):
        self.field += self.bound(key, value)

    def remove(self, key, value):
        self.field -= self.bound(key, value)

    def insert_many(self, keys, values):
        for key, value in zip(keys, values, strict=True):
            self.insert(key, value)

    def merge(self, other):
        self.field += other.field

    def scores(self, keys):
        return real(np.multiply(np.conjugate(keys, out=keys), self.field, out=keys)) @ self.scorer

    def recall(self, key):
        return self.scores(fhrr.symbol(key, self.key)).argmax()

    def top(self, key, k):
        return fhrr.best(self.scores(fhrr.symbol(key, self.key)), k)

    def recall_many(self, keys):
        parts = (keys[at : at + len(self.keys)] for at in range(0, len(keys), len(self.keys)))
        vectors = (self.symbols.many(part, self.keys[: len(part)]) for part in parts)
        return np.concatenate([self.scores(part).argmax(1) for part in vectors])

    def correct(self, key, value):
        vector = fhrr.symbol(key, self.key)
        old = (real(self.field * vector.conj()) @ self.scorer).argmax()
        self.field += vector * (self.book[value] - self.book[old])


@group(grid(dim=DIMS, book=["declared", "undeclared"]))
def one_field(dim, book):
    """The keys are names, and there are 61 values."""
    facts = min(dim // DIMS_A_FACT - 2, 127)
    *keys, extra = inputs.names(facts + 1)
    # An undeclared memory scores only the values that it holds, and so does its peer.
    count = 61 if book == "declared" else min(facts, 61)
    values = inputs.sample(np.arange(count), facts).tolist()
    holo, other, peer = memory(dim, book, count), memory(dim, book, count), InNumPy(dim, count)
    for one in (holo, other, peer):
        one.insert_many(keys, values)

    def both(operation, job, **options):
        ours, theirs = (lambda one=one: job(one) for one in (holo, peer))
        return race(f"{operation}, {book}", ours, numpy=theirs, **options)

    def churn(one):
        one.insert(extra, 1)
        found = one.recall(extra)
        one.remove(extra, 1)
        return found

    key, value = keys[0], values[0]
    yield both("recall", lambda one: one.recall(key), expect=value)
    yield both("top", lambda one: one.top(key, 3)[0], expect=value)
    yield both("recall_many", lambda one: one.recall_many(keys), expect=values, items=facts)
    yield both("insert, recall and remove", churn, expect=1)
    yield both("insert and remove", lambda one: one.insert(extra, 1) or one.remove(extra, 1))
    yield both("correct, and back", lambda one: one.correct(key, 1) or one.correct(key, value))
    if book == "declared":
        field = holo.field
        yield race(
            "digest", holo.digest, numpy=lambda: hashlib.sha256(peer.field).hexdigest(), read=len
        )
        yield race("field", lambda: holo.field)
        yield race("with_field", lambda: holo.with_field(field))
        yield race("quantize", lambda: holo.quantize(4))
        small = holo.quantize(4)
        yield race("recall, quantized", lambda: small.recall(key), expect=value)
        yield race("create", lambda: memory(dim, book, 61))
        yield race("capacity", lambda: holo.capacity)
    more = copy.deepcopy(peer)
    yield race(f"merge, {book}", lambda: holo.merge(other), numpy=lambda: peer.merge(more))


@group(
    grid(dim=DIMS, facts=[10, 503])
    + grid(dim=[256, 1024], facts=[30_011])
    + grid(dim=[1024], facts=[1_000_000])
)
def filling(dim, facts):
    values = inputs.generator().integers(61, size=facts)
    numbers = inputs.generator().integers(2**62, size=facts)
    peer = InNumPy(dim, 61)
    for name, keys, labels in (
        ("lists of str", inputs.names(facts), values.tolist()),
        ("arrays of int", numbers, values),
    ):
        holo = memory(dim, "declared", 61)
        yield race(
            f"insert_many, {name}",
            lambda holo=holo, pairs=(keys, labels): holo.insert_many(*pairs) or holo.field.dim,
            # A million would take the peer several seconds, at the same cost a fact.
            numpy=facts < 10**6 and (lambda pairs=(keys, labels): peer.insert_many(*pairs) or dim),
            items=facts,
        )
