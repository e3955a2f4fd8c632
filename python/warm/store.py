"""`.warm` files: SQLite databases of rows that the core makes and checks.

The layout is in docs/spec.md.
"""

import os
import pathlib
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

from warm import _core
from warm._core import StoreError, VerificationError
from warm.memory import FrozenMemory, HolographicMemory, Memory, Path, PhaseVectorMemory

FORMAT_VERSION = 1
APPLICATION_ID = 0x5741524D  # "WARM"

_SCHEMA = (
    "CREATE TABLE settings (body BLOB NOT NULL, hash BLOB NOT NULL)",
    "CREATE TABLE journal (number INTEGER PRIMARY KEY, body BLOB NOT NULL, hash BLOB NOT NULL)",
    "CREATE TABLE fields (number INTEGER PRIMARY KEY, body BLOB NOT NULL, hash BLOB NOT NULL)",
    "CREATE TABLE seal (head BLOB NOT NULL, digest BLOB NOT NULL)",
)
_KINDS: dict[int, type[Memory]] = {1: PhaseVectorMemory, 2: HolographicMemory, 3: FrozenMemory}
# SQLite's reasons for failing that say nothing about what is in the file.
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)

_Row: TypeAlias = tuple[bytes, bytes]


class Report(NamedTuple):
    """What `verify` found in a sound file."""

    kind: str
    """The class that `load` would return."""
    facts: int
    entries: int
    fields: int
    digest: str
    head: str
    """The last hash of the journal's chain."""
    replayed: bool
    """Whether the fields were rebuilt from facts. A memory without keys has only a snapshot."""


def save(memory: Memory, path: Path) -> None:
    with _reporting("save", path), _replacing(path) as draft:
        settings, journal, fields, seal = memory._native.image()
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            # A draft that fails is thrown away, so it needs no rollback journal.
            for pragma in ("journal_mode = OFF", "synchronous = FULL", "fullfsync = ON"):
                db.execute(f"PRAGMA {pragma}")
            db.execute("BEGIN")
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute("INSERT INTO settings VALUES (?, ?)", settings)
            db.executemany("INSERT INTO journal (body, hash) VALUES (?, ?)", journal)
            db.executemany("INSERT INTO fields (body, hash) VALUES (?, ?)", fields)
            db.execute("INSERT INTO seal VALUES (?, ?)", seal)
            db.execute("COMMIT")


def load(path: Path) -> Any:
    """The memory that was saved at `path`, after checking every hash in the file.

    It raises `VerificationError` if the file is damaged, and `StoreError` if it cannot be read.
    """
    with _reporting("load", path):
        return _read(path, refold=False)[0]


def verify(path: Path, expect: str | None = None) -> Report:
    """Check every hash, replay the journal, and compare the fields that it gives with the file's.

    Hashes catch damage. To catch a deliberate rewrite, keep the memory's `digest()` or the
    report's `head` elsewhere and pass it as `expect`. Any failure raises `VerificationError`.
    """
    if expect is not None and not isinstance(expect, str):
        raise TypeError(f"expect is a digest or head in hex, not {type(expect).__name__}")
    with _reporting("verify", path):
        report = _read(path, refold=True)[1]
        if expect is not None and expect.strip().lower() not in (report.digest, report.head):
            raise VerificationError(
                f"it is sound, but its digest is {report.digest} and its head {report.head}, "
                f"where {expect!r:.80} was expected"
            )
        return report


def unpickle(version: int, settings: _Row, journal: Iterable[_Row]) -> Memory:
    """Pickles name this function, so it stays here under this name."""
    _check_version(version)
    replay = _core.Replay(*settings)
    for row in journal:
        replay.entry(*row)
    return _finish(replay)


def _finish(replay: _core.Replay) -> Memory:
    native = replay.finish()
    return _KINDS[native.kind]._wrap(native)


def _read(path: Path, *, refold: bool) -> tuple[Memory, Report]:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise StoreError("it is not a regular file")
    address = pathlib.Path(os.fsdecode(path)).resolve().as_uri() + "?mode=ro"
    with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as db:
        db.text_factory = bytes
        db.execute("BEGIN")
        _check_layout(db)
        replay = _core.Replay(*_only_row(db, "settings"))
        counts = []
        for table, check in (("journal", replay.entry), ("fields", replay.field)):
            counts.append(0)
            for row in _rows(db, f"SELECT body, hash FROM {table} ORDER BY number"):
                check(*row)
                counts[-1] += 1
        head, digest = _only_row(db, "seal")
    replay.check_seal(head, digest)
    if refold:
        replay.check_fields()
    memory = _finish(replay)
    kind, replayed = type(memory).__name__, isinstance(memory, PhaseVectorMemory)
    entries, fields = counts
    return memory, Report(kind, len(memory), entries, fields, digest.hex(), head.hex(), replayed)


def _check_layout(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise VerificationError("it is not a WARM file")
    _check_version(*db.execute("PRAGMA user_version").fetchone())
    # With a view in place of a table, a query could run a stranger's SQL.
    found = db.execute("SELECT sql FROM sqlite_master").fetchmany(len(_SCHEMA) + 1)
    if found != [(statement.encode(),) for statement in _SCHEMA]:
        raise VerificationError("its tables are not those of a WARM file")


def _check_version(version: int) -> None:
    if version != FORMAT_VERSION:
        raise VerificationError(
            f"it has format version {version} and this WARM reads {FORMAT_VERSION}; "
            "upgrade warm-vsa if a newer one wrote it"
        )


def _rows(db: sqlite3.Connection, query: str) -> Iterator[_Row]:
    for row in db.execute(query):
        if not all(isinstance(cell, bytes) for cell in row):
            raise VerificationError("a row holds something other than bytes")
        yield row


def _only_row(db: sqlite3.Connection, table: str) -> _Row:
    rows = list(_rows(db, f"SELECT * FROM {table} LIMIT 2"))
    if len(rows) != 1:
        raise VerificationError(f"its {table} table does not have exactly one row")
    return rows[0]


@contextmanager
def _reporting(verb: str, path: Path) -> Iterator[None]:
    """Turn every failure into a StoreError that names the file."""
    prefix = f"cannot {verb} {os.fsdecode(path)!r}"
    try:
        yield
    except StoreError as error:
        raise type(error)(f"{prefix}: {error}") from None
    except OSError as error:
        raise StoreError(f"{prefix}: {error.strerror or error}") from error
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's messages quote damaged bytes
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        kind = StoreError if verb == "save" or code in _NOT_DAMAGE else VerificationError
        raise kind(f"{prefix}: {error}") from error


@contextmanager
def _replacing(path: Path) -> Iterator[pathlib.Path]:
    """Give an empty draft beside `path`, and put it in place if the block succeeds."""
    target = pathlib.Path(os.path.realpath(os.fsdecode(path)))  # a link keeps pointing at it
    old = None
    with suppress(FileNotFoundError):
        old = target.stat()
    if old and not (stat.S_ISREG(old.st_mode) and os.access(target, os.W_OK)):
        raise StoreError("it is not a regular file that may be written")
    draft = target.with_name(f".warm-{os.urandom(8).hex()}.tmp")
    # A private file's new contents are never readable by others, even as a draft.
    draft.touch(0o600 if old else 0o666, exist_ok=False)
    try:
        yield draft
        if old:
            _inherit_access(draft, old)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    # This makes the rename durable. Some systems cannot sync a folder, and the file is saved.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _inherit_access(draft: pathlib.Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
        if draft.stat().st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG  # those rights were meant for another group
    draft.chmod(mode)
