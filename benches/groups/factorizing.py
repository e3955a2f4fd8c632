"""The resonator beside the same rule in NumPy, and beside a loop over torchhd's step."""

from functools import reduce
from operator import mul

import numpy as np
import torch
import torchhd
from benches import fhrr, inputs
from benches.fhrr import real
from benches.harness.declaration import DIMS, grid, group, race
from benches.harness.timing import AVX2, OURS

import warm
from warm import Codebook

# torchhd gives up after so many steps. Of 10, 20, 50 and 100, this costs it least a solution.
STEPS = 20
NUMPY_SWEEPS = 50
UNSOLVED = (-1, -1, -1)


def problems(dim, entries, count, levels=256):
    """Three codebooks' vectors, the codebooks, products of them, and their factors."""
    vectors = [inputs.vectors(entries, dim, stream, levels) for stream in range(3)]
    truth = inputs.generator().integers(entries, size=(count, 3))
    products = reduce(mul, (book[column] for book, column in zip(vectors, truth.T, strict=True)))
    return vectors, [Codebook.from_vectors(book) for book in vectors], products, truth


def labels(answers):
    return np.array([one.labels if one else UNSOLVED for one in answers])


def sweep_in_numpy(products, estimates, books):
    """Rectified and thresholded, on a batch. It gives each factor's best entry."""
    best, bar = [], 1.5 * (products.shape[1] / 2) ** 0.5
    for at, book in enumerate(books):
        unbound = products * (estimates[at - 1] * estimates[at - 2]).conj()
        scores = real(unbound) @ real(book).T
        scores *= scores >= np.minimum(bar, scores.max(1, keepdims=True))
        estimates[at] = fhrr.normalize((scores @ real(book)).view(np.complex64) + 1e-9)
        best.append(scores.argmax(1))
    return np.array(best)


def with_numpy(products, books, starts):
    """Drops each problem from the batch as soon as it is solved."""
    found, live, estimates = np.full((len(products), 3), -1), np.arange(len(products)), list(starts)
    for _ in range(NUMPY_SWEEPS):
        best = sweep_in_numpy(products, estimates, books)
        guess = books[0][best[0]] * books[1][best[1]] * books[2][best[2]]
        solved = np.vecdot(real(guess), real(products)) > products.shape[1] / 2
        found[live[solved]] = best.T[solved]
        if solved.all():
            break
        if solved.any():
            live, products = live[~solved], products[~solved]
            estimates = [estimate[~solved] for estimate in estimates]
    return found


@group(
    grid(dim=DIMS, entries=[11], batch=[1, 13]) + grid(dim=DIMS[1:4], entries=[31], batch=[1, 13])
)
def factorizing(dim, entries, batch):
    """The time is for a solved problem. Single calls take 5 problems one after another."""
    count = 5 if batch == 1 else batch
    vectors, books, products, truth = problems(dim, entries, count)
    arrays, nproducts = [book.to_complex() for book in vectors], products.to_complex()
    starts, singles = [fhrr.normalize(book.sum(0) + 1e-9)[None] for book in arrays], list(products)

    def ours(method):
        if batch == 1:
            return labels([warm.factorize(one, books, method=method) for one in singles])
        return labels(warm.factorize(products, books, method=method))

    def theirs():
        parts = (nproducts[at : at + batch] for at in range(0, count, batch))
        return np.concatenate([with_numpy(part, arrays, starts) for part in parts])

    def solved(found):
        return max((found == truth).all(1).sum(), 1)

    for method in ("auto", "resonator"):
        yield race(
            method,
            lambda method=method: ours(method),
            numpy=theirs,
            items=solved,
            expect=truth,
            right=0.5,
        )
    if entries == 11:
        yield race("classic", lambda: ours("classic"), items=solved, expect=truth, right=0.5)
    if batch == 1:
        scene = warm.bundle(products[:3])
        yield race(
            "unbundle 3 products",
            lambda: sorted(found.labels for found in warm.unbundle(scene, books)),
            expect=sorted(map(tuple, truth[:3].tolist())),
        )


def bipolar(vectors):
    return torchhd.ensure_vsa_tensor(torch.from_numpy(vectors.to_complex().real.copy()), "MAP")


def with_torchhd(products, books):
    """Reads by magnitude, and drops each problem from the batch as soon as it is solved."""
    found, live = torch.full((len(products), 3), -1), torch.arange(len(products))
    estimates = books.sum(1).normalize().repeat(len(products), 1, 1)
    plain = books.as_subclass(torch.Tensor)
    for _ in range(STEPS):
        estimates = torchhd.resonator(products, estimates, books)
        scores = estimates.as_subclass(torch.Tensor).transpose(0, 1) @ plain.mT
        best = scores.abs().argmax(2)
        guess = plain[0, best[0]] * plain[1, best[1]] * plain[2, best[2]]
        solved = (guess == products.as_subclass(torch.Tensor)).all(1)
        found[live[solved]] = best.T[solved]
        live, products, estimates = live[~solved], products[~solved], estimates[~solved]
        if not len(live):
            break
    return found.numpy()


def beside_torchhd(entries, batch, count=128):
    # torchhd's step takes only bipolar vectors, so both sides get those.
    vectors, books, products, truth = problems(1024, entries, count, levels=2)
    tbooks = torch.stack([bipolar(book) for book in vectors])
    parts = [products[at : at + batch] for at in range(0, count, batch)]
    tparts = [bipolar(part) for part in parts]

    def ours():
        found = (warm.factorize(part, books, method="resonator") for part in parts)
        return labels([one for some in found for one in some])

    def solved(result):
        ours, theirs = (round(result.right[name] * count) for name in (OURS, "torchhd"))
        return {"Solved": f"{ours} and {theirs}"}

    return race(
        f"3 × {entries}, a solved problem, in batches of {batch}",
        lambda: (ours() == truth).all(1),
        torchhd=lambda: (np.concatenate([with_torchhd(p, tbooks) for p in tparts]) == truth).all(1),
        items=lambda right: max(right.sum(), 1),
        expect=np.ones(count, bool),
        right=0,
        target=20,
        note=solved,
    )


@group(variants=[AVX2], is_table=True)
def resonator():
    for size in grid(entries=[32, 64], batch=[1, 16]):
        yield beside_torchhd(**size)
    # An input with no factors uses the whole budget. The time includes the checks and restarts.
    (vectors, books, *_), noise, sweeps = problems(1024, 256, 1), inputs.vectors(32, 1024, 9), 1200
    arrays, products, one = [book.to_complex() for book in vectors], noise.to_complex(), noise[0]
    starts = [book[:32] for book in arrays]
    yield race(
        "3 × 256, a sweep",
        lambda: warm.factorize(one, books, method="resonator", max_sweeps=sweeps) or sweeps,
        numpy=lambda: sweep_in_numpy(products, list(starts), arrays).shape[1],
        items=int,
        expect=True,
        read=lambda count: count in (sweeps, len(noise)),
        target=3,
    )
