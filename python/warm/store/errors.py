"""Turns every failure of a file into a StoreError that names it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from warm._core import StoreError, VerificationError
from warm.stored import Path

# SQLite's reasons for failing that say nothing about what is in the file.
_NOT_DAMAGE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)
# SQLite's messages can quote damaged bytes, which Python then fails to decode.
SQLITE_ERRORS = (sqlite3.Error, UnicodeDecodeError)


def primary_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: Exception) -> bool:
    return primary_code(error) not in _NOT_DAMAGE


@contextmanager
def reporting(verb: str, path: Path) -> Iterator[None]:
    name = os.fsdecode(path)
    try:
        yield
    except (StoreError, OSError, MemoryError, *SQLITE_ERRORS) as error:
        kind, cause = _explain(error)
        if verb == "open" and isinstance(error, FileNotFoundError):
            cause = f"{cause}; to start a store, save an empty memory there"
        raise kind(f"cannot {verb} {name!r}: {cause}") from error


def _explain(error: Exception) -> tuple[type[StoreError], object]:
    if isinstance(error, StoreError):
        return type(error), error
    if isinstance(error, OSError):
        return StoreError, error.strerror or error
    if isinstance(error, MemoryError):
        return StoreError, "it needs more memory than there is"
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
        return StoreError, "a crash left a write half done; open it once with the right to write"
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_DBMOVED:
        return StoreError, "it was moved, replaced or deleted during the write, which is undone"
    # Only the reading of an outsize schema is ever interrupted.
    if primary_code(error) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_INTERRUPT):
        return VerificationError, "it is not a WARM file"
    return VerificationError if is_damage(error) else StoreError, error
