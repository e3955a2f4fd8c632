"""Real sentences to embed."""

import ast
import sysconfig
import warnings
from pathlib import Path

import numpy as np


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
