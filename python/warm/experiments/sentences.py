"""Text embeddings by all-MiniLM-L6-v2 (Apache 2.0), through ONNX Runtime.

The first call downloads the model. It needs the extra `paraphrase`.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
_SIZE, _BATCH = 384, 128


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """Rows of unit length."""
    (tokenizer, session), rows = _model(), np.empty((len(texts), _SIZE), np.float32)
    # Texts of one length need the least padding.
    order = np.argsort([len(text) for text in texts])
    for batch in np.array_split(order, len(texts) // _BATCH + 1):
        tokens = tokenizer.encode_batch([texts[index] for index in batch])
        ids, mask = (
            np.array([getattr(one, name) for one in tokens]) for name in ("ids", "attention_mask")
        )
        ids, mask = (padded[:, : mask.sum(axis=1).max()] for padded in (ids, mask))
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        rows[batch] = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
