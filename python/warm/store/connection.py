"""A connection to the SQLite file at a path, which waits for locks and follows a replaced file.

Nothing else in WARM opens a store's file: closing any other descriptor of it would drop this
process's locks.
"""

import os
import pathlib
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from warm._core import StoreError
from warm.memory import Path
from warm.store.errors import primary_code

DEFAULT_TIMEOUT = 60.0
# A row holds at most a key and a value of 64 MiB each, after the first MiB of an entry.
_MAX_ROW_BYTES = 1 << 28
_MAX_SQL_BYTES = 1000
# Reading WARM's own schema takes under a hundred of SQLite's steps.
_MAX_SCHEMA_STEPS = 5000
# SQLite's own waits grow to 0.1 s, which starves a process beside a busy writer, and ignore Ctrl-C.
_POLL_SECONDS = 0.0005
_ALWAYS = ("trusted_schema = OFF", "cell_size_check = ON", "fullfsync = ON")


class Connection:
    def __init__(self, path: Path, *pragmas: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.path = pathlib.Path(os.path.realpath(os.fsdecode(path)))
        self.timeout = timeout
        self._pragmas = (*pragmas, *_ALWAYS)
        self._sqlite: sqlite3.Connection | None = None
        self._identity = (0, 0)

    def begin(self, *, write: bool) -> bool:
        """Start a transaction on the file now at the path. Returns whether it connected anew."""
        self.rollback()
        is_new = False
        for _ in self._attempts():
            try:
                identity = self._identify()
                if self._sqlite is None or identity != self._identity:
                    is_new = True
                    self._connect(identity)
                self._connected().execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._connected().execute("PRAGMA schema_version").fetchall()  # takes the lock
                if self._identify() == identity:
                    break
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY:
                    raise
            self.rollback()
        return is_new

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        """Run a statement in a transaction, which already has the lock that it needs."""
        return self._connected().execute(sql, parameters)

    def execute_patiently(self, sql: str) -> None:
        """Run a statement that must wait for all readers to leave."""
        for _ in self._attempts():
            try:
                self._connected().execute(sql)
                return
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY:
                    raise

    def rollback(self) -> None:
        if self._sqlite is not None:
            self._sqlite.rollback()

    def close(self) -> None:
        connection, self._sqlite = self._sqlite, None
        if connection is not None:
            # Closing alone leaves the transaction open for as long as a traceback holds a cursor.
            with suppress(sqlite3.Error):
                connection.rollback()
            connection.close()

    def _attempts(self) -> Iterator[None]:
        deadline = time.monotonic() + self.timeout
        while True:
            yield
            if time.monotonic() >= deadline:
                raise StoreError(f"another connection has kept it locked for {self.timeout:g} s")
            time.sleep(_POLL_SECONDS)

    def _connected(self) -> sqlite3.Connection:
        if self._sqlite is None:
            raise StoreError("it is closed")
        return self._sqlite

    def _identify(self) -> tuple[int, int]:
        status = os.stat(self.path)
        if not stat.S_ISREG(status.st_mode):
            raise StoreError("it is not a regular file")
        return status.st_dev, status.st_ino

    def _connect(self, identity: tuple[int, int]) -> None:
        self.close()
        # Even a reader asks for the right to write, so that it can undo a crashed writer's half.
        # SQLite does without it where the system refuses.
        address = self.path.as_uri() + "?mode=rw"
        self._identity = (0, 0)
        self._sqlite = connection = sqlite3.connect(
            address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = bytes
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_ROW_BYTES)
        connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, _MAX_SQL_BYTES)
        connection.set_progress_handler(lambda: True, _MAX_SCHEMA_STEPS)
        for pragma in self._pragmas:
            connection.execute(f"PRAGMA {pragma}").fetchall()
        connection.execute("SELECT 1 FROM sqlite_master LIMIT 0").fetchall()  # reads the schema
        connection.set_progress_handler(None, 0)
        self._identity = identity
