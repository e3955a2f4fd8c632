"""Every encoder, on one key, a list and an array."""

from functools import lru_cache

import numpy as np
import torch
import torchhd
from benches import fhrr, inputs, kinds
from benches.harness.answers import size
from benches.harness.declaration import DIMS, batches, group, race
from benches.kinds import KINDS
from holovec.encoders import FractionalPowerEncoder, NGramEncoder, VectorFPE


@lru_cache(1)
def peers_of(name, dim):
    """The NumPy encoder, and those of torchhd and holovec where they have one, or None."""
    tuned, model = KINDS[name].in_numpy(dim), fhrr.holovec_model(dim)
    if name == "Text":
        table, grams = fhrr.tensor(tuned.tables[0]), NGramEncoder(model, 3)

        def with_torchhd(text):
            return torchhd.ngrams(table[kinds.letters(text).astype(int)], 3).normalize()

        return tuned, with_torchhd, lambda text: grams.encode(list(text))
    if name not in ("Number", "Point", "Embedding"):
        return tuned, None, None
    axes = len(tuned.frequencies)
    powers = torchhd.embeddings.FractionalPower(axes, dim, vsa="FHRR")
    theirs = FractionalPowerEncoder(model, 0, 1e6) if axes == 1 else VectorFPE(model, axes)
    return tuned, powers, theirs.encode


@group(size for dim in DIMS for name in KINDS for size in batches([dim], 1_200_000, keys=[name]))
def encoders(dim, keys, batch):
    name, kind = keys, KINDS[keys]
    keys, encoder = kind.keys(batch), kind.encoder
    tuned, with_torchhd, with_holovec = peers_of(name, dim)
    listed, out, is_array = kinds.listed(keys), fhrr.scratch(batch, dim), not isinstance(keys, list)
    ready = keys[0]
    if with_torchhd and is_array:
        ready = torch.from_numpy(keys.astype(np.float32).reshape(batch, -1))
    if batch == 1:
        key, row = keys[0] if name == "Embedding" else listed[0], out[0]
        yield race(
            f"{name}.encode",
            lambda: encoder.encode(key, dim, inputs.seed),
            numpy=lambda: tuned.one(key, row),
            torchhd=with_torchhd and (lambda: with_torchhd(ready)),
            holovec=with_holovec and (lambda: with_holovec(key)),
            read=size,
        )
        return
    yield race(
        f"{name}.encode_many, a list",
        lambda: encoder.encode_many(listed, dim, inputs.seed),
        numpy=lambda: tuned.many(listed, out),
        read=size,
    )
    if is_array:
        yield race(
            f"{name}.encode_many, an array",
            lambda: encoder.encode_many(keys, dim, inputs.seed),
            numpy=lambda: tuned.many(keys, out),
            torchhd=with_torchhd and (lambda: with_torchhd(ready)),
            read=size,
        )
