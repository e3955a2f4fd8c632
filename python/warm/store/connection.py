"""A connection to the SQLite file at a path, which waits for locks and follows a replaced file.

Nothing else in WARM opens a store's file: closing any other descriptor of it would drop this
process's locks.
"""

import os
import pathlib
import sqlite3
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from warm._core import StoreError
from warm.store.errors import primary_code
from warm.store.forks import ForkSafe
from warm.store.lease import Lease
from warm.stored import Path

T = TypeVar("T")

DEFAULT_TIMEOUT = 60.0
# A row holds at most a key and a value of 64 MiB each, after the first MiB of an entry.
_MAX_ROW_BYTES = 1 << 28
_MAX_SQL_BYTES = 1000
# Reading WARM's own schema takes under a hundred of SQLite's steps.
_MAX_SCHEMA_STEPS = 5000
# SQLite's own waits grow to 0.1 s, which starves a process beside a busy writer, and ignore Ctrl-C.
_POLL_SECONDS = 0.0005
_ALWAYS = ("trusted_schema = OFF", "cell_size_check = ON", "fullfsync = ON")


class _Locked(Exception):
    """Another connection is in the way, and nothing was done."""


class Connection(ForkSafe):
    def __init__(self, path: Path, *pragmas: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.path = pathlib.Path(os.path.realpath(os.fsdecode(path)))
        self.timeout = timeout
        self._pragmas = (*pragmas, *_ALWAYS)
        self._sqlite: sqlite3.Connection | None = None
        self._identity = (0, 0)
        self._changed_at = (0, 0)
        # The version of the schema that `_check_file` has passed, on this connection.
        self._checked: object = None
        super().__init__()

    def patiently(self, job: Callable[[], T]) -> T:
        """Run a job that starts with `try_begin`, until it gets its lock. Forks pass meanwhile."""
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                with self.busy:
                    return job()
            except _Locked:
                pass
            if time.monotonic() >= deadline:
                raise StoreError(f"another connection has kept it locked for {self.timeout:g} s")
            time.sleep(_POLL_SECONDS)

    def begin(self, *, write: bool) -> None:
        self.patiently(lambda: self.try_begin(write=write))

    def try_begin(self, *, write: bool) -> None:
        """Start a transaction on the file now at the path."""
        while True:
            self.rollback()
            status = self._status()
            try:
                schema = self._lock(status, write)
            except sqlite3.Error as error:
                self.rollback()
                if primary_code(error) == sqlite3.SQLITE_BUSY:
                    raise _Locked from None
                # A file that was replaced just now can fail on its successor's rollback journal.
                if _identity(self._status()) == _identity(status):
                    raise
            else:
                if _identity(self._status()) == _identity(status):
                    break
            self.close()
        if schema != self._checked:
            self._check_file()
            self._checked = schema

    def _lock(self, status: os.stat_result, write: bool) -> object:
        """Take the lock, and return the version of the schema."""
        if self._sqlite is None or _identity(status) != self._identity:
            self._connect(_identity(status))
        elif write or _changed_at(status) != self._changed_at:
            # SQLite trusts its cache by a count of commits, which another file that was copied
            # over this one may share.
            self._run("PRAGMA shrink_memory")
        self._changed_at = _changed_at(status)
        self._run("BEGIN IMMEDIATE" if write else "BEGIN")
        return self._run("PRAGMA schema_version")  # a reader takes its lock only here

    def lease(self) -> Lease:
        """For a write transaction in which the user's code runs."""
        return Lease(self.path, self._identity)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """The rows of a statement in a transaction, which already has the lock that it needs."""
        self.check_in_transaction()
        return self._run(sql, parameters)

    def check_in_transaction(self) -> None:
        # After some errors SQLite ends the transaction, and would commit each statement alone.
        if self._sqlite is None or not self._sqlite.in_transaction:
            raise StoreError("its transaction is no longer open")

    def execute_patiently(self, sql: str) -> None:
        """Run a statement that must wait for all readers to leave."""

        def attempt() -> None:
            try:
                self._run(sql)
            except sqlite3.OperationalError as error:
                raise _Locked if primary_code(error) == sqlite3.SQLITE_BUSY else error from None

        self.patiently(attempt)

    def rollback(self) -> None:
        with self.busy:
            if self._sqlite is not None:
                self._sqlite.rollback()

    def close(self) -> None:
        with self.busy:
            # Closing alone leaves the transaction open for as long as a traceback holds a cursor.
            with suppress(sqlite3.Error):
                self.rollback()
            connection, self._sqlite = self._sqlite, None
            if connection is not None:
                connection.close()

    def restart_in_child(self) -> None:
        self.close()

    def _check_file(self) -> None:
        """Refuse a file that is not what is wanted, before anything else is read or written."""

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.busy:
            if self._sqlite is None:
                raise StoreError("it is closed")
            # A cursor with rows left would keep the file locked.
            return self._sqlite.execute(sql, parameters).fetchall()

    def _status(self) -> os.stat_result:
        status = os.stat(self.path)
        if not stat.S_ISREG(status.st_mode):
            raise StoreError("it is not a regular file")
        return status

    def _connect(self, identity: tuple[int, int]) -> None:
        self.close()
        # Even a reader asks for the right to write, so that it can undo a crashed writer's half.
        # SQLite does without it where the system refuses.
        address = _without_host(self.path.as_uri()) + "?mode=rw"
        self._identity, self._checked = (0, 0), None
        self._sqlite = connection = sqlite3.connect(
            address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = bytes
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_ROW_BYTES)
        connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, _MAX_SQL_BYTES)
        connection.set_progress_handler(lambda: True, _MAX_SCHEMA_STEPS)
        for pragma in self._pragmas:
            self._run(f"PRAGMA {pragma}")
        self._run("SELECT 1 FROM sqlite_master LIMIT 0")  # reads the schema
        connection.set_progress_handler(None, 0)
        self._identity = identity


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _changed_at(status: os.stat_result) -> tuple[int, int]:
    # On Windows the first is when the file was made.
    return status.st_ctime_ns, status.st_mtime_ns


def _without_host(uri: str) -> str:
    """SQLite refuses a host in a URI, but takes that of a Windows share as part of the path."""
    return uri if uri.startswith("file:///") else "file://" + uri.removeprefix("file:")
