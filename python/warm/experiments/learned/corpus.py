"""Prose for the language model, as words and marks."""

import ast
import hashlib
import re
import sysconfig
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from warm.experiments.baselines.hrr import Array

MAX_BYTES = 1 << 26
MIN_TOKENS = 20_000
_DEFAULT_TOKENS = 125_000
# Shorter sentences repeat in any prose.
_LONG_SENTENCE = 8


@dataclass(frozen=True)
class Corpus:
    name: str
    text: str
    """Its tokens, between spaces."""

    @classmethod
    def from_file(cls, path: str | Path) -> "Corpus":
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"{path} has over {MAX_BYTES:,} bytes; give a part of it")
        if (match := from_bytes(data).best()) is None:
            raise ValueError(f"{path} is not text; save it as plain UTF-8")
        tokens = list(_tokens([str(match)]))
        if len(tokens) < MIN_TOKENS:
            raise ValueError(
                f"{path} has {len(tokens):,} words and marks outside its repeated sentences, "
                f"and the study needs {MIN_TOKENS:,}"
            )
        return cls(Path(path).name, " ".join(tokens))

    def ids(self, vocabulary: int) -> Array:
        """By falling frequency. The tokens that do not fit share the last id."""
        tokens = self.text.split()
        ranks = {token: rank for rank, (token, _) in enumerate(Counter(tokens).most_common())}
        return np.minimum([ranks[token] for token in tokens], vocabulary - 1)

    def __str__(self) -> str:
        digest = hashlib.sha256(self.text.encode()).hexdigest()[:12]
        return f"{self.name} ({self.text.count(' ') + 1:,} tokens, SHA-256 {digest})"


def _tokens(passages: Iterable[str]) -> Iterator[str]:
    """Without repeats of long sentences, which would put held-out text among the training text."""
    seen = set()
    for passage in passages:
        for sentence in re.split(r"(?<=[.!?])\s", unicodedata.normalize("NFC", passage).lower()):
            tokens = re.findall(r"\w+|[^\w\s]", sentence)
            if (text := " ".join(tokens)) not in seen:
                yield from tokens
            if len(tokens) >= _LONG_SENTENCE:
                seen.add(text)


def _docstrings() -> Iterator[str]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                yield ast.get_docstring(node) or ""


def _is_prose(paragraph: str) -> bool:
    """Not a heading, a table or code."""
    letters = sum(map(str.isalpha, paragraph)) / max(len("".join(paragraph.split())), 1)
    return paragraph.rstrip().endswith((".", ":")) and letters > 0.85 and ">>>" not in paragraph


@cache
def python_manual() -> Corpus:
    """The language reference that Python ships for `help`, and then its library's docstrings."""
    from pydoc_data.topics import topics

    pages = chain(topics.values(), _docstrings())
    paragraphs = filter(_is_prose, (part for page in pages for part in page.split("\n\n")))
    return Corpus("Python's manual", " ".join(islice(_tokens(paragraphs), _DEFAULT_TOKENS)))
