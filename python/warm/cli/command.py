"""What all commands share: negative numbers as arguments, and failures as one line."""

import os
import re
import sys
import warnings
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from warm import StoreError, _wording
from warm.cli.console import say

NOT_FOUND = 1
"""The exit status for no match, or for a failed verification."""
BAD_INPUT = 2
_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE
_OPTION = re.compile(r"-(?!\.?\d).")
_EXTRAS = {
    "pyarrow": "parquet",
    "matplotlib": "plot",
    "dask": "dask",
    "distributed": "dask",
    "sklearn": "learn",
}


class Command(TyperCommand):
    # Contexts are Any because Typer's releases disagree on which Click they come from.
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Moves the arguments behind `--`, where -5 is not taken for an option."""
        with_value = {
            name
            for parameter in self.params
            if isinstance(parameter, TyperOption) and not parameter.is_flag
            for name in parameter.opts
        }
        options, positional, words = [], [], iter(args)
        for word in words:
            if word == "--":
                positional += list(words)
            elif not _OPTION.match(word):
                positional.append(word)
            elif word not in with_value:
                options.append(word)
            elif (value := next(words, None)) is None:
                ctx.fail(f"Option {word!r} requires an argument.")
            else:
                options += [word, value]
        return super().parse_args(ctx, [*options, "--", *positional])

    def invoke(self, ctx: Any) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", UserWarning)
                warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
                try:
                    super().invoke(ctx)
                finally:
                    sys.stdout.flush()
        except BrokenPipeError:
            _drop_output()
            raise typer.Exit(_CLOSED_PIPE) from None
        except typer.Exit:
            raise
        except Exception as error:
            say(f"error: {_describe(error)}")
            _drop_output()
            raise typer.Exit(BAD_INPUT) from None


def _drop_output() -> None:
    """Python flushes once more as it exits, and would complain of output that cannot be written."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def _describe(error: Exception) -> str:
    if isinstance(error, ImportError):
        for cause in (error, error.__cause__, error.__context__):
            package = (getattr(cause, "name", None) or "").partition(".")[0]
            if extra := _EXTRAS.get(package):
                return _wording.missing(package, extra)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, StoreError | ValueError | TypeError | OverflowError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
