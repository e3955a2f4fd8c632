"""The environment variables that WARM reads when it is imported."""

import os
from collections.abc import Callable

from warm import _core

_SETTERS: dict[str, Callable[[str], None]] = {
    "WARM_KERNELS": _core.set_kernels,
    "WARM_THREADS": lambda text: _core.set_threads(int(text)),
}


def apply() -> None:
    for name, setter in _SETTERS.items():
        if text := os.environ.get(name, "").strip():
            try:
                setter(text)
            except ValueError as error:
                raise ValueError(f"cannot use {name}={text}: {error}") from None
