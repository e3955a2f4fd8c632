"""The resonator beside a loop over torchhd's step, and its sweep beside one in NumPy."""

from functools import cache, reduce
from operator import mul

import numpy as np
import pytest
import torch
import torchhd

import warm
from warm import Codebook, PhaseVector

DIM, PROBLEMS = 1024, 128
# The peer gives up after so many steps. Of 10, 20, 50 and 100, this costs it least a solution.
STEPS = 20


@cache
def problems(entries, levels=256):
    vectors = [PhaseVector.random(entries, DIM, seed, levels) for seed in range(3)]
    truth = np.random.default_rng(0).integers(0, entries, (PROBLEMS, 3))
    products = reduce(mul, (book[column] for book, column in zip(vectors, truth.T, strict=True)))
    return vectors, products, truth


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


@pytest.mark.peers("torchhd")
@pytest.mark.parametrize("batch", [1, 16])
@pytest.mark.parametrize("entries", [32, 64])
def test_time_to_solve(race, note, contender, entries, batch):
    # torchhd's step takes only bipolar vectors, so both sides get those.
    vectors, products, truth = problems(entries, 2)
    starts = range(0, PROBLEMS, batch)
    if contender == "torchhd":
        books, inputs = torch.stack([bipolar(book) for book in vectors]), bipolar(products)

        def job():
            return np.concatenate([with_torchhd(inputs[at : at + batch], books) for at in starts])
    else:
        books = [Codebook.from_vectors(book) for book in vectors]
        parts = [products[at : at + batch] for at in starts]

        def job():
            found = (warm.factorize(part, books, method="resonator") for part in parts)
            return [one.labels if one else (-1,) * 3 for some in found for one in some]

    solved = (job() == truth).all(1).sum()
    row = f"3 × {entries}, a solved problem, in batches of {batch}"
    assert (race(row, 20, contender, job, solved) == truth).all(1).sum() == solved > 0
    note(f"{row}, {contender}: {solved} of {PROBLEMS} solved")


def sweep_in_numpy(products, estimates, books):
    """Rectified and thresholded, on a batch, with complex64 viewed as float32."""
    for at, book in enumerate(books):
        unbound = products * (estimates[at - 1] * estimates[at - 2]).conj()
        scores = unbound.view(np.float32) @ book.view(np.float32).T
        scores *= scores >= np.minimum(1.5 * (DIM / 2) ** 0.5, scores.max(1, keepdims=True))
        blend = (scores @ book.view(np.float32)).view(np.complex64)
        estimates[at] = blend * (1 / np.abs(blend))
    return estimates


@pytest.mark.peers("NumPy")
def test_sweep(race, contender):
    vectors, row = problems(256)[0], "3 × 256, a sweep"
    noise = PhaseVector.random(32, DIM, seed=9)
    if contender == "NumPy":
        books, products = [book.to_complex() for book in vectors], noise.to_complex()
        starts = [book[:32] for book in books]
        done = race(row, 3, contender, lambda: sweep_in_numpy(products, list(starts), books), 32)
        assert np.allclose(np.abs(done), 1)
        return
    # An input with no factors uses the whole budget. The time includes the checks and restarts.
    books, one, sweeps = [Codebook.from_vectors(book) for book in vectors], noise[0], 1200

    def job():
        return warm.factorize(one, books, method="resonator", max_sweeps=sweeps)

    assert race(row, 3, contender, job, sweeps) is None
