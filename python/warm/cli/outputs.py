"""Output files, which never replace an input and appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from warm.store.draft import replacing
from warm.store.errors import reporting


def check_output(output: Path, inputs: Iterable[Path | None], force: bool) -> None:
    """Fails before the work starts. Whatever writes the file checks again, without a race."""
    if str(output) == "-":
        raise ValueError("this output cannot go to standard output; give -o a file's name")
    if not output.resolve().parent.is_dir():
        raise ValueError(f"cannot write {output}: its folder does not exist")
    if not output.exists():
        return
    if any(path and path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also an input; write to another file")
    if not output.is_file():
        raise ValueError(f"cannot write {output}: it is not a regular file")
    if not force:
        raise ValueError(f"{output} exists; pass --force to replace it")


@contextmanager
def drafting(output: Path, force: bool) -> Iterator[Path]:
    """A file to fill, which becomes `output` if the block succeeds."""
    with reporting("save", output), replacing(output, force) as draft:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
