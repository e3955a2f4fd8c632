"""`with` blocks that clean up wherever one Ctrl-C lands.

Python may raise it on entering `__exit__`, before any `try`. A plain context manager then stays
open for as long as the traceback lives, and a prompt or a notebook keeps the last one. For a
transaction that would mean later writes which return, but are never committed.
"""

import weakref
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any, Generic, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


class _WatchedExit:
    """Gives each `with` statement its own `__exit__`, whose death shows that the block is over."""

    def __get__(self, block: "_Block[Any] | None", owner: type) -> Callable[..., bool | None]:
        if block is None:
            return _Block.leave
        leave = partial(block.leave)
        if not block.is_entered:
            block.watch = weakref.ref(leave, block.abandon)
        return leave


class _Block(Generic[T]):
    def __init__(self, steps: Generator[T, None, None]) -> None:
        self._steps, self._manager = steps, contextmanager(lambda: steps)()
        self.is_entered = False
        self.watch: object = None

    def __enter__(self) -> T:
        self.is_entered = True
        return self._manager.__enter__()

    def leave(self, *exception: Any) -> bool | None:
        try:
            return self._manager.__exit__(*exception)
        finally:
            self._steps.close()
            self.watch = None

    def abandon(self, _: object) -> None:
        if self.is_entered:
            self._steps.close()

    __exit__ = _WatchedExit()


def sure_contextmanager(
    steps: Callable[P, Generator[T, None, None]],
) -> Callable[P, AbstractContextManager[T]]:
    """Like `contextmanager`, but the generator always ends when the block does."""

    @wraps(steps)
    def start(*arguments: P.args, **options: P.kwargs) -> AbstractContextManager[T]:
        return cast(AbstractContextManager[T], _Block(steps(*arguments, **options)))

    return start


@sure_contextmanager
def finishing(cleanup: Callable[[], object]) -> Generator[None, None, None]:
    """Run `cleanup` after the block, and again in case it was cut short. It must allow that."""
    try:
        try:
            yield
        finally:
            cleanup()
    finally:
        cleanup()
