"""Pickles and copies: a memory's settings and journal, as a file would hold them."""

from typing import Any

from warm._core import Storage, VerificationError, blake3
from warm.store.database import FORMAT_VERSION, check_version
from warm.stored import Stored, wrap


def reduce(memory: Stored) -> tuple[Any, ...]:
    storage = Storage(memory._whole())
    settings, entries = storage.settings(), list[bytes]()
    storage.export(entries.append, None)
    return restore, (FORMAT_VERSION, settings, entries, blake3("pickle", settings, *entries))


def restore(version: int, settings: bytes, entries: list[bytes], checksum: bytes) -> Any:
    """Pickles name this function, so it stays here under this name."""
    check_version(version)
    if blake3("pickle", settings, *entries) != checksum:
        raise VerificationError("the pickled memory does not match its hash")
    storage = Storage.empty(settings)
    for entry in entries:
        storage.replay(entry, "the pickled memory")
    return wrap(storage.memory)
