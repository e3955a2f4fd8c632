"""Building codebooks, and cleaning up against them."""

import faiss
import numpy as np
import torchhd
from benches import fhrr, inputs
from benches.fhrr import forms, real
from benches.harness.answers import plain, size
from benches.harness.declaration import DIMS, batches, grid, group, race
from holovec.retrieval import ItemStore

import warm
from warm import Codebook

BOOKS = {"hashed": Codebook, "Walsh": Codebook.walsh}


def built(book):
    """A codebook may put off work until its first use."""
    book.cleanup(book[next(iter(book))])
    return book


@group(grid(dim=DIMS, entries=[11, 251]) + grid(dim=[256, 1024], entries=[10_007]))
def codebooks(dim, entries):
    labels, out, symbols = inputs.names(entries), fhrr.scratch(entries, dim), fhrr.Symbols(dim)

    def with_numpy():
        matrix = real(symbols.many(labels, out))
        (matrix @ matrix[0]).argmax()
        return {label: at for at, label in enumerate(labels)}

    for name, make in BOOKS.items():
        yield race(
            f"build a {name} codebook and use it once",
            lambda make=make: built(make(labels, dim)),
            numpy=with_numpy,
            items=entries,
            read=len,
        )
    vectors, book = inputs.vectors(entries, dim, 1), Codebook(labels, dim)
    yield race("from_vectors", lambda: built(Codebook.from_vectors(vectors)), items=entries)
    yield race("book[label]", lambda: book[labels[7]])
    yield race("vectors", lambda: book.vectors, expect=entries * dim, read=size, items=entries)


@group(
    batches(phases=500_000, book=["hashed"], entries=[11, 251])
    + batches(phases=500_000, book=["Walsh"], entries=[251])
    + batches([256, 1024], 50_000, book=list(BOOKS), entries=[10_007])
)
def cleanup(dim, book, entries, batch):
    codebook = BOOKS[book](range(entries), dim)
    known, nbook, tbook = forms(codebook.vectors)
    truth = inputs.generator().integers(entries, size=inputs.count(batch))
    sums = [known[at] + inputs.vectors(1, dim, 5 + at % 50) for at in np.ravel(truth).tolist()]
    noisy = [field.normalize() for field in sums]
    cues, ncues, tcues = forms(noisy[0] if batch == 1 else warm.PhaseVector.stack(noisy))
    rbook, rcues, index = real(nbook), real(ncues), faiss.IndexFlatIP(2 * dim)
    index.add(rbook)
    store = ItemStore(fhrr.holovec_model(dim)).fit(dict(enumerate(nbook)))
    yield race(
        f"cleanup, {book}",
        lambda: codebook.cleanup(cues),
        numpy=lambda: (rcues @ rbook.T).argmax(-1),
        torchhd=lambda: torchhd.dot_similarity(tcues, tbook).argmax(-1),
        # It copies its whole codebook for each cue.
        holovec=batch == 1 and nbook.size < 2**21 and (lambda: store.query(ncues)[0][0]),
        faiss=lambda: index.search(rcues.reshape(batch, -1), 1)[1],
        expect=truth,
    )
    fields = sums[0] if batch == 1 else sums
    rfields = real(np.array(plain(fields), np.complex64))
    yield race(
        f"cleanup of fields, {book}",
        lambda: codebook.cleanup(fields),
        numpy=lambda: (rfields @ rbook.T).argmax(-1),
        expect=truth,
    )
    if batch == 1:
        yield race(
            f"top, {book}",
            lambda: codebook.top(cues, 5, force=True),
            numpy=lambda: fhrr.best(rbook @ rcues, 5),
            torchhd=lambda: torchhd.dot_similarity(tcues, tbook).topk(5).indices,
            faiss=lambda: index.search(rcues[None], 5)[1][0],
            expect=truth,
            read=lambda found: found[0],
        )
