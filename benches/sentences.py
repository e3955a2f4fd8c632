"""Real sentences and their embeddings by all-MiniLM-L6-v2 (Apache 2.0), through ONNX Runtime."""

import ast
import sysconfig
import warnings
from functools import cache
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"


def docstring_lines(count):
    """Different lines of three or more words from the docstrings of the standard library."""
    root, lines = Path(sysconfig.get_path("stdlib")), {}
    for path in sorted(root.rglob("*.py")):
        if {"site-packages", "test", "tests"}.isdisjoint(path.relative_to(root).parts):
            with warnings.catch_warnings(action="ignore"):
                nodes = ast.walk(ast.parse(path.read_bytes()))
            documented = (
                node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)
            )
            for node in documented:
                for line in (ast.get_docstring(node) or "").lower().splitlines():
                    if sum(word.isalpha() for word in line.split()) >= 3:
                        lines[" ".join(line.split())] = None
    assert len(lines) >= count, f"there are only {len(lines)} lines"
    return [str(line) for line in np.random.default_rng(0).permutation(list(lines))[:count]]


@cache
def _model():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(texts):
    """Rows of unit length."""
    (tokenizer, session), rows = _model(), np.empty((len(texts), 384), np.float32)
    # Texts of one length need the least padding.
    for batch in np.array_split(np.argsort([len(text) for text in texts]), len(texts) // 128 + 1):
        tokens = tokenizer.encode_batch([texts[index] for index in batch])
        ids, mask = (
            np.array([getattr(one, name) for one in tokens]) for name in ("ids", "attention_mask")
        )
        ids, mask = (padded[:, : mask.sum(axis=1).max()] for padded in (ids, mask))
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        rows[batch] = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
