"""Takes the calls of an open store one at a time, from any thread, and groups them."""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import TypeVar

from warm._core import StoreError
from warm.store.cleanup import finishing, sure_contextmanager
from warm.store.database import READING, WRITING, Database
from warm.store.errors import reporting
from warm.store.forks import ForkSafe
from warm.store.lease import Lease
from warm.store.mirror import Mirror
from warm.stored import Path

T = TypeVar("T")


class Handle(ForkSafe):
    def __init__(self, path: Path, *, readonly: bool, timeout: float) -> None:
        self.path, self.readonly, self.closed = os.fsdecode(path), readonly, False
        with reporting("open", path):
            db = Database(path, *(READING if readonly else WRITING), timeout=timeout)
            try:
                self.mirror = db.patiently(lambda: Mirror(db))
            except BaseException:
                db.close()
                raise
        self._start_afresh()
        super().__init__()

    def _start_afresh(self) -> None:
        # A thread keeps its turn for a whole transaction.
        self.turn = threading.RLock()
        # A token for each transaction that is open, outermost first.
        self._blocks: list[object] = []
        self._has_written = False
        # The thread that is in the middle of a call.
        self._caller: int | None = None

    def restart_in_child(self) -> None:
        """A forked child leaves any transaction to its parent."""
        self._start_afresh()
        self.mirror.rewind(0)

    @property
    def in_transaction(self) -> bool:
        return bool(self._blocks)

    def call(self, job: Callable[[], T], *, write: bool = False) -> T:
        """Run `job` on the memory as the file has it. Outside a transaction, commit at once."""
        mirror = self.mirror

        def apply_and_commit() -> T:
            result = mirror.apply(job)
            if mirror.pending:
                mirror.commit()
            return result

        def apply_in_transaction() -> T:
            mirror.db.check_in_transaction()
            return mirror.apply(job)

        with self.turn:
            if self._blocks:
                return self._step(apply_in_transaction, write=write)
            return self._alone(apply_and_commit, write=write)

    @sure_contextmanager
    def transaction(self) -> Generator[None, None, None]:
        self._refuse_reentry()
        with self.turn:
            mirror, blocks, token = self.mirror, self._blocks, object()
            depth, keep = len(blocks), len(mirror.pending) if blocks else 0

            def leave() -> None:
                if blocks is self._blocks and token in blocks:
                    with reporting("write", self.path):
                        mirror.rewind(keep) if depth else mirror.end()
                    del blocks[depth:]

            with finishing(leave):
                blocks.append(token)
                lease = None if depth else self._step(self._begin, write=not self.readonly)
                yield
                if blocks is not self._blocks:  # this is a forked child
                    return
                if blocks[-1:] != [token]:
                    raise StoreError(
                        f"transactions on {self.path!r} overlap without nesting, as those of two "
                        "coroutines may, so they are undone"
                    )
                keep = len(mirror.pending)
                if lease:
                    self._step(lambda: self._commit(lease), write=True)

    def _begin(self) -> Lease | None:
        self.mirror.begin(write=not self.readonly)
        return None if self.readonly else self.mirror.db.lease()

    def _commit(self, lease: Lease) -> None:
        if self.mirror.pending:
            lease.renew()
        self.mirror.commit()

    def compact(self) -> None:
        with self.turn:
            if self._blocks:
                raise StoreError(f"cannot compact {self.path!r} inside a transaction")
            self._alone(self.mirror.compact, write=True)

    def close(self) -> None:
        self._refuse_reentry()
        with self.turn:
            if self._blocks:
                raise StoreError(f"cannot close {self.path!r} inside a transaction")
            # The checkpoint only spares the next opener some replay. Writes are safe without it.
            with finishing(self._let_go), suppress(StoreError):
                if self._has_written:
                    self.mirror.db.timeout = 0
                    self._alone(lambda: self.mirror.commit(checkpoint=True), write=True)

    def _let_go(self) -> None:
        self.closed = True
        self.mirror.db.close()

    def _alone(self, job: Callable[[], T], *, write: bool) -> T:
        """Run `job` in a transaction of its own."""
        mirror = self.mirror

        def enclosed() -> T:
            # This is `finishing(mirror.end)`, at a fraction of its cost to every call.
            try:
                try:
                    mirror.begin(write=write)
                    return job()
                finally:
                    mirror.end()
            finally:
                mirror.end()

        return self._step(enclosed, write=write)

    def _step(self, job: Callable[[], T], *, write: bool) -> T:
        self._refuse_reentry()
        with reporting("write" if write else "use", self.path):
            if self.closed:
                raise StoreError("it is closed")
            if write and self.readonly:
                raise StoreError("it was opened read-only")
            self._has_written |= write
            try:
                try:
                    self._caller = threading.get_ident()
                    return self.mirror.db.patiently(job)
                finally:
                    self._caller = None
            finally:  # again, in case that was interrupted
                self._caller = None

    def _refuse_reentry(self) -> None:
        if self._caller == threading.get_ident():
            raise StoreError(
                f"cannot use {self.path!r} in the middle of another call, as a signal handler may"
            )
