"""Notes and progress bars, which go to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from warm.tables.labels import CONTROL, code_point
from warm.tables.table import Listener

if TYPE_CHECKING:
    from rich.progress import Progress


def say(message: str) -> None:
    print(f"warm: {CONTROL.sub(code_point, message)}", file=sys.stderr)


class Status(Listener):
    """Prints notes, and shows one stage of the work at a time if there is a bar."""

    def __init__(self, bar: "Progress | None" = None) -> None:
        self._bar = bar

    def note(self, message: str) -> None:
        say(message)

    def stage(self, name: str) -> None:
        if self._bar:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(name, total=None)

    def progress(self, share: float) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], total=1, completed=share)


@contextmanager
def working(stage: str, *, prints_results: bool = False) -> Iterator[Status]:
    """A bar appears only on a terminal, and not where results would be printed over it."""
    if not sys.stderr.isatty() or (prints_results and sys.stdout.isatty()):
        yield Status()
        return

    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        status = Status(bar)
        status.stage(stage)
        yield status
