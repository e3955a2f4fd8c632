"""`hrr_embeddings`, against the same sums made with the public algebra."""

from collections import Counter

import numpy as np
import pytest

import warm
from warm import PhaseVector
from warm.learn import hrr_embeddings

TEXT = np.random.default_rng(0).zipf(1.5, 3000) % 40


def plain_row(token, width, window, partners, bind, seed):
    def symbol(label):
        return PhaseVector.symbol(label, -(-width // 2), seed)

    near = Counter(
        int(TEXT[other])
        for place in np.flatnonzero(token == TEXT)
        for other in range(max(place - window, 0), min(place + window + 1, len(TEXT)))
        if other != place
    )
    commonest = sorted(near, key=lambda partner: (-near[partner], partner))[:partners]
    terms = [
        warm.bundle(symbol(token) * symbol(partner) if bind else symbol(partner)) * near[partner]
        for partner in commonest
    ]
    row = warm.bundle(terms or [symbol(token)]).to_array().T.ravel()[:width]
    return (row / np.sqrt((row**2).sum())).astype(np.float32)


@pytest.mark.parametrize(
    "recipe", [(384, 4, 20, True, 0), (65, 1, 3, False, 7), (2, 64, 99, True, 1)]
)
@pytest.mark.parametrize("kernels", warm.available_kernels())
def test_rows_are_exactly_the_stated_sums(recipe, kernels):
    warm.set_kernels(kernels)
    width, window, partners, bind, seed = recipe
    rows = hrr_embeddings(TEXT, 43, width, window=window, partners=partners, bind=bind, seed=seed)
    assert rows.dtype == np.float32
    assert np.array_equal(rows, [plain_row(token, *recipe) for token in range(43)])


def test_lists_strides_and_a_larger_vocabulary_change_no_row():
    rows = hrr_embeddings(TEXT, 40, 128)
    assert np.array_equal(hrr_embeddings(TEXT.tolist(), 5000, 128)[:40], rows)
    assert np.array_equal(hrr_embeddings(TEXT.astype(np.uint8).repeat(2)[::2], 40, 128), rows)
    assert np.linalg.norm(hrr_embeddings([], 3, 128), axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("bind", "cosine"), [(True, 0), (False, 1)])
def test_only_unbound_rows_are_alike_for_tokens_with_the_same_partners(bind, cosine):
    rows = hrr_embeddings([0, 2, 3, 0, 1, 3], 4, 4096, window=1, bind=bind)
    assert rows[1] @ rows[2] == pytest.approx(cosine, abs=0.06)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0, 5], 5, 8), ValueError, "token id 5 is not under vocab_size"),
        (([0, -100], 5, 8), ValueError, "token id -100"),
        (([0.5], 5, 8), TypeError, "token ids are ints"),
        ((["the"], 5, 8), TypeError, "token ids are ints"),
        (([[0, 1]], 5, 8), ValueError, r"shape \(tokens,\)"),
        (([0], 0, 8), ValueError, "vocab_size must be from 1"),
        (([0], 5, 1), ValueError, "width must be from 2"),
        (([0], 5, 8.0), TypeError, "width must be an int"),
        (([0], 2**27, 2**20), MemoryError, "cannot allocate"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        hrr_embeddings(*arguments)
