"""Whole files: save, load, verify and repair."""

import os
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from warm import encode
from warm._core import Storage, StoreError, VerificationError
from warm.store.cleanup import finishing, sure_contextmanager
from warm.store.database import READING, Database, Seal
from warm.store.draft import drafting
from warm.store.errors import reporting
from warm.stored import Path, Stored, kind_of, wrap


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
    """Whether the fields were rebuilt from facts alone, with no snapshot of a field."""


def save(memory: Stored, path: Path, *, overwrite: bool = True) -> None:
    storage = Storage(memory._whole())
    with reporting("save", path), drafting(path, storage.settings(), overwrite=overwrite) as draft:
        storage.export(draft.add_entry, draft.add_page)


def load(path: Path) -> Any:
    """The memory that was saved at `path`, after checking every hash in the file.

    It raises `VerificationError` if the file is damaged, and `StoreError` if it cannot be read.
    """
    with reporting("load", path), _reading(path) as db:
        seal, storage = db.seal(), Storage.empty(db.settings)
        storage.attach(db.page(seal.root), db.page)
        storage.detach()

        def journal() -> Iterator[bytes]:
            for link, entry in db.entries(db.origin, seal):
                if link.entries > seal.paged:
                    replay(storage, link, entry)
                yield entry

        # One pass checks the chain, replays what the pages lack, and gathers any strengths.
        entries = journal()
        storage.restore_upkeep(entries)
        deque(entries, maxlen=0)
    return wrap(storage.memory)._loaded()


def verify(path: Path, expect: str | None = None) -> Report:
    """Check every hash, replay the journal, and compare the fields that it gives with the file's.

    Any failure raises `VerificationError`, which names the first bad journal entry or shard.
    Hashes catch damage. To catch a deliberate rewrite, keep the memory's `digest()` or the
    store's `head()` elsewhere and pass it as `expect`.
    """
    if expect is not None and not isinstance(expect, str):
        raise TypeError(f"expect is a digest or head in hex, not {type(expect).__name__}")
    with reporting("verify", path), _reading(path) as db:
        report = _verify(db)
        if expect is not None and expect.strip().lower() not in (report.digest, report.head):
            raise VerificationError(
                f"it is sound, but its digest is {report.digest} and its head {report.head}, "
                f"where {expect!r:.80} was expected"
            )
        return report


def repair(path: Path, output: Path, *, overwrite: bool = False) -> Report:
    """Write a new store with the journal of a damaged one, and fields that are rebuilt from it.

    The old file is left as it is. If its journal is not intact, this raises `VerificationError`.
    """
    # That pragma lets SQLite read what is left of a file that was cut short.
    with reporting("repair", path), _reading(path, "writable_schema = ON") as db:
        if os.path.exists(output) and db.path.samefile(output):
            raise StoreError("the output must be another file, so that the old one is kept")
        if os.path.exists(output) and not overwrite:
            raise StoreError(f"the output {os.fsdecode(output)!r} exists")
        (seal, is_sound), storage = db.unchecked_seal(), Storage.empty(db.settings)
        with drafting(output, db.settings, overwrite=overwrite) as draft:
            for link, entry in db.entries(db.origin, seal if is_sound else None):
                replay(storage, link, entry)
                draft.add_entry(entry)
            # Either half of a damaged seal is enough to show that no entry is missing.
            if draft.seal.entries != seal.entries and draft.seal.head != seal.head:
                raise VerificationError("the seal is too damaged to show that the journal is whole")
            storage.export(None, draft.add_page)
    return verify(output)


def replay(storage: Storage, link: Seal, entry: bytes) -> tuple[int, bool]:
    return storage.replay(entry, f"journal entry {link.entries}")


@sure_contextmanager
def _reading(path: Path, *pragmas: str) -> Generator[Database, None, None]:
    db = Database(path, *pragmas, *READING)
    with finishing(db.close):
        db.begin(write=False)
        yield db


def _verify(db: Database) -> Report:
    seal, storage = db.seal(), Storage.empty(db.settings)
    replayed = not storage.starts_filled()
    counts = _compare(db, seal, storage) if seal.paged == 0 else (0, 0)
    for link, entry in db.entries(db.origin, seal):
        replayed &= not replay(storage, link, entry)[1]
        if link.entries == seal.paged:
            counts = _compare(db, seal, storage)
    pages, shards = counts
    db.check_structure(seal.entries, pages)
    memory = wrap(storage.memory)
    is_current = seal.paged == seal.entries
    digest = db.digest(seal.root) if is_current else memory.digest()
    kind = kind_of(memory)
    is_plain = kind == "PhaseVectorMemory" and memory.encoder == encode.Symbol()
    fields = 0 if is_plain or kind == "CodedStore" else shards
    return Report(kind, len(memory), seal.entries, fields, digest, seal.head.hex(), replayed)


def _compare(db: Database, seal: Seal, storage: Storage) -> tuple[int, int]:
    root, pages, shards = storage.compare(db.unchecked_page)
    if root != seal.root:
        raise VerificationError("the root page is not what the journal gives")
    return pages, shards
