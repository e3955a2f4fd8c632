"""Token embeddings for a language model to start from."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warm import _core


def hrr_embeddings(
    token_ids: ArrayLike,
    vocab_size: int,
    width: int,
    *,
    window: int = 4,
    partners: int = 20,
    bind: bool = True,
    seed: int = 0,
) -> NDArray[np.float32]:
    """A row of unit length for each token, made from the tokens near it in the text `token_ids`.

    A row is the sum of the token's symbol bound to each of its `partners` commonest neighbours
    within `window` places, times their counts. A token that is not in the text gets its own symbol.

    Binding makes two tokens' rows unrelated even if their neighbours are the same. With
    `bind=False` the neighbours are summed as they are, and such tokens get similar rows.

    >>> text = [0, 2, 3, 0, 1, 3]
    >>> rows = hrr_embeddings(text, vocab_size=5, width=384, window=1, bind=False)
    >>> rows.shape, round(float(rows[1] @ rows[2]), 3)
    ((5, 384), 1.0)
    """
    return _core.context_embeddings(token_ids, vocab_size, width, window, partners, bind, seed)
