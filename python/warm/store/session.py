"""Takes the calls of an open store one at a time, from any thread, and keeps forks safe."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from warm._core import StoreError
from warm.memory import Path
from warm.store.database import READING, WRITING, Database
from warm.store.errors import reporting
from warm.store.mirror import Mirror

T = TypeVar("T")


class Session:
    def __init__(self, path: Path, *, readonly: bool, timeout: float) -> None:
        self.path, self.readonly, self.closed = os.fsdecode(path), readonly, False
        self._has_written = False
        self._reset_threads()
        with _registry:
            _sessions.add(self)
        with self._busy, reporting("open", path):
            pragmas = READING if readonly else WRITING
            self.mirror = Mirror(Database(path, *pragmas, timeout=timeout))

    def _reset_threads(self) -> None:
        # A thread keeps its turn for a whole transaction, and is busy only during each call.
        self._turn, self._busy = threading.RLock(), threading.RLock()
        self._in_call = False
        self.depth = 0

    def call(self, job: Callable[[], T], *, write: bool = False) -> T:
        """Run `job` on the memory as the file has it. Outside a transaction, commit at once."""
        mirror = self.mirror

        def alone() -> T:
            try:
                mirror.begin(write=write)
                result = mirror.apply(job)
                if mirror.pending:
                    mirror.commit()
                return result
            finally:
                mirror.end()

        with self._turn:
            return self._step((lambda: mirror.apply(job)) if self.depth else alone, write=write)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._turn:
            mirror, process, depth = self.mirror, os.getpid(), self.depth
            mark = len(mirror.pending) if depth else 0
            try:
                if not depth:
                    self._step(lambda: mirror.begin(write=not self.readonly))
                self.depth = depth + 1
                yield
                # A forked child leaves the transaction to its parent.
                if not depth and os.getpid() == process:
                    self._step(self._commit)
            except BaseException:
                if os.getpid() == process:
                    mirror.rewind(mark)
                raise
            finally:
                if os.getpid() == process:
                    self.depth = depth
                    if not depth:
                        with self._busy, reporting("write", self.path):
                            mirror.end()

    def _commit(self) -> None:
        if self.mirror.pending:
            self.mirror.check_still_locked()
            self.mirror.commit()

    def compact(self) -> None:
        with self._turn:
            self._step(lambda: self._maintain("compact", self.mirror.compact), write=True)

    def close(self) -> None:
        with self._turn:
            if self.closed:
                return
            if self.depth:
                raise StoreError(f"cannot close {self.path!r} inside a transaction")
            try:
                # This only spares the next opener some replay. The writes are safe without it.
                with suppress(StoreError):
                    if self._has_written:
                        self.mirror.db.timeout = 0
                        self._step(lambda: self._maintain("close", self._checkpoint))
            finally:
                with self._busy:
                    self.closed = True
                    self.mirror.db.close()

    def _checkpoint(self) -> None:
        self.mirror.commit(checkpoint=True)

    def _maintain(self, name: str, job: Callable[[], None]) -> None:
        if self.depth:
            raise StoreError(f"{name}() cannot be part of a transaction")
        try:
            self.mirror.begin(write=True)
            job()
        finally:
            self.mirror.end()

    def _step(self, job: Callable[[], T], *, write: bool = False) -> T:
        with self._busy, reporting("write" if write else "use", self.path):
            if self.closed:
                raise StoreError("it is closed")
            if write and self.readonly:
                raise StoreError("it was opened read-only")
            if self._in_call:
                raise StoreError("it is in the middle of another call, as a signal handler may be")
            self._has_written |= write
            try:
                self._in_call = True
                return job()
            finally:
                self._in_call = False

    def _restart_in_child(self) -> None:
        """No call is under way and nothing is half written, so the connection closes harmlessly."""
        self._reset_threads()
        self._has_written = False
        if hasattr(self, "mirror"):
            if self.mirror.pending:
                self.mirror.forget()
            self.mirror.db.close()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()
_registry = threading.RLock()
_paused: "list[threading.RLock]" = []


def _pause_all() -> None:
    # A child that closed a connection in the middle of a commit would corrupt the file.
    _registry.acquire()
    for session in list(_sessions):
        session._busy.acquire()
        _paused.append(session._busy)


def _resume_all() -> None:
    while _paused:
        _paused.pop().release()
    _registry.release()


def _restart_all() -> None:
    global _registry
    _registry = threading.RLock()
    _paused.clear()
    for session in list(_sessions):
        session._restart_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_restart_all)
