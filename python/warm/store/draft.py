"""Writes a new store beside its path, and puts it in place only when it is complete."""

import errno
import os
import pathlib
import stat
from collections.abc import Generator
from contextlib import suppress

from warm._core import StoreError
from warm.store.cleanup import finishing, sure_contextmanager
from warm.store.connection import Connection
from warm.store.database import Database, NewDatabase
from warm.store.errors import SQLITE_ERRORS, is_damage
from warm.stored import Path


class Draft:
    """Takes journal entries in order, and the pages of what they give, with the root last."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.seal = db.origin

    def add_entry(self, entry: bytes) -> None:
        self.seal = self.db.append(self.seal, entry)

    def add_page(self, name: bytes, body: bytes) -> None:
        self.db.put_page(name, body)
        self.seal = self.seal._replace(root=name)

    def digest(self) -> str:
        return self.db.digest(self.seal.root)


@sure_contextmanager
def drafting(path: Path, settings: bytes, *, overwrite: bool) -> Generator[Draft, None, None]:
    # A draft that fails is thrown away, so it needs no rollback journal.
    pragmas = "journal_mode = OFF", "synchronous = FULL"
    with replacing(path, overwrite) as file:
        db = NewDatabase(file, *pragmas)
        with finishing(db.close):
            db.create(settings)
            draft = Draft(db)
            yield draft
            db.put_seal(draft.seal._replace(paged=draft.seal.entries))
            db.execute_patiently("COMMIT")


@sure_contextmanager
def replacing(path: Path, overwrite: bool) -> Generator[pathlib.Path, None, None]:
    """Give an empty file beside `path`, and put it in place if the block succeeds."""
    target = pathlib.Path(os.path.realpath(os.fsdecode(path)))  # a link keeps pointing at it
    old = None
    with suppress(FileNotFoundError):
        old = target.stat()
    if old and not overwrite:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    if old and not (stat.S_ISREG(old.st_mode) and os.access(target, os.W_OK)):
        raise StoreError("it is not a regular file that may be written")
    file = target.with_name(f".warm-{os.urandom(8).hex()}.tmp")
    with finishing(lambda: file.unlink(missing_ok=True)):
        # A private file's new contents are never readable by others, even as a draft.
        file.touch(0o600 if old else 0o666, exist_ok=False)
        yield file
        if old:
            _inherit_access(file, old)
        if overwrite:
            _replace(file, target)
        else:
            _claim(file, target)
    _sync_folder(target.parent)


def _replace(file: pathlib.Path, target: pathlib.Path) -> None:
    """Wait for a store's writers, so that none commits to a file that has just lost its name."""
    old = Connection(target)
    with finishing(old.close):
        try:
            if target.exists() and target.stat().st_size:
                old.begin(write=True)
        except SQLITE_ERRORS as error:
            if not is_damage(error):
                raise
        if os.name == "nt":
            old.close()  # Windows refuses to replace a file that is open, ours or a writer's
        _remove_logs(target)
        file.replace(target)


def _claim(file: pathlib.Path, target: pathlib.Path) -> None:
    """Give the file a name that is free, or fail if another has taken it meanwhile."""
    if not target.exists():
        _remove_logs(target)
    try:
        os.link(file, target)
    except OSError:
        # Without hard links it takes two steps, and a crash between them leaves an empty file.
        target.touch(exist_ok=False)
        file.replace(target)


def _remove_logs(target: pathlib.Path) -> None:
    """SQLite would apply what an older file's crash left to the new file, and so ruin it."""
    for log in (f"{target}-journal", f"{target}-wal"):
        if os.path.lexists(log):
            os.unlink(log)
            _sync_folder(target.parent)


def _sync_folder(folder: pathlib.Path) -> None:
    # This makes the rename durable. Some systems cannot sync a folder, and the file is saved.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _inherit_access(draft: pathlib.Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
        if draft.stat().st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG  # those rights were meant for another group
    draft.chmod(mode)
