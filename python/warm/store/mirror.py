"""Keeps a memory in step with a store's file, which other processes may be writing too.

A write appends to the journal. The pages take in the journal only now and then, at a checkpoint,
so that a write costs little and opening replays little.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from warm._core import Filter, Storage, Stored, VerificationError
from warm.store.database import Database, Seal
from warm.store.files import replay

T = TypeVar("T")

# A checkpoint is due when the journal is this far ahead of the pages.
_TAIL_RECORDS = 512
_TAIL_BYTES = 1 << 25
# The core raises these before it changes anything.
_REFUSALS = (KeyError, OverflowError, TypeError, ValueError, Warning)


class Mirror:
    """Not for two threads at once. Any method may be cut short by an exception, Ctrl-C included.

    `_known` is None whenever the memory might not be the file plus `pending`. So whatever goes
    wrong, the next call starts again from the file.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        # The entries of the transaction so far. They reach SQLite only when it commits.
        self.pending: list[bytes] = []
        self._known: Seal | None = None
        self._tail_records = self._tail_bytes = 0
        db.try_begin(write=False)
        self.storage = Storage.empty(db.settings)
        # A bundle's one page may be huge, and its records replay in no time.
        cells = self.storage.memory.nbytes() if isinstance(self.storage.memory, Filter) else 0
        self._longest_tail = max(_TAIL_RECORDS, cells // 256)
        self._catch_up()
        db.rollback()

    def begin(self, *, write: bool) -> None:
        self.end()
        self.db.try_begin(write=write)
        self._catch_up()

    def end(self) -> None:
        """Leave the transaction, and drop whatever it has not committed."""
        self.rewind(0)
        self.db.rollback()

    def rewind(self, mark: int) -> None:
        """Undo the pending entries after the first `mark`."""
        if len(self.pending) > mark:
            self._known = None
            del self.pending[mark:]

    def apply(self, job: Callable[[], T]) -> T:
        """Run a call of the memory in the transaction, and note what it writes."""
        known, self._known = self._seal(), None
        try:
            result = job()
        except _REFUSALS:
            if not self.storage.take_log()[0]:
                self._known = known
            raise
        entries, records = self.storage.take_log()
        self._count(records, sum(map(len, entries)))
        self.pending += entries
        self._known = known
        return result

    def journal(self) -> Iterator[bytes]:
        for _, entry in self.db.entries(self.db.origin, self.db.seal()):
            yield entry
        yield from self.pending

    def restore_upkeep(self) -> None:
        """Pages have no strengths, so the first call that needs them reads the whole journal."""
        self.storage.restore_upkeep(self.journal())

    def snapshot(self) -> Stored:
        self.restore_upkeep()
        return self.storage.snapshot()

    def tip(self) -> Seal:
        """The end of the journal, as it will be if the transaction commits."""
        seal = self.db.seal()
        for entry in self.pending:
            seal = seal.after(entry)
        return seal

    def commit(self, *, checkpoint: bool = False) -> None:
        seal = start = self._seal()
        self._known = None
        for entry in self.pending:
            seal = self.db.append(seal, entry)
        is_due = self._tail_records >= self._longest_tail or self._tail_bytes >= _TAIL_BYTES
        if seal.paged < seal.entries and (checkpoint or is_due):
            seal = self._checkpoint(seal)
        self._seal_with(seal, changed=seal != start)

    def compact(self) -> None:
        root = self._seal().root
        self.restore_upkeep()
        self._known = None
        seal = self.db.origin._replace(root=root)

        def append(entry: bytes) -> None:
            nonlocal seal
            seal = self.db.append(seal, entry)

        self.db.execute("DELETE FROM journal")
        self.storage.export(append, None)
        self._seal_with(self._checkpoint(seal), changed=True)
        # Strengths of removed facts may linger in RAM, and would bring them back into the journal.
        self._known = None
        # SQLite leaves what it deletes in the file until it rebuilds it.
        self.db.execute_patiently("VACUUM")

    def _seal_with(self, seal: Seal, *, changed: bool) -> None:
        if changed:
            self.db.put_seal(seal)
        self.db.execute_patiently("COMMIT")
        self.pending.clear()
        self._known = seal

    def _checkpoint(self, seal: Seal) -> Seal:
        for name in (*self.storage.take_outdated(), seal.root):
            self.db.drop_page(name)
        self._tail_records = self._tail_bytes = 0
        return seal._replace(paged=seal.entries, root=self.storage.checkpoint(self.db.put_page))

    def _count(self, records: int, size: int) -> None:
        self._tail_records += records
        self._tail_bytes += size

    def _seal(self) -> Seal:
        return self._known or self._catch_up()

    def _catch_up(self) -> Seal:
        seal, start = self.db.seal(), self._known
        if seal == start:
            return seal
        self._known = None
        if start is None or not self._can_follow(start, seal):
            self.storage.attach(self.db.page(seal.root), self.db.page)
            self.storage.take_log()
            self._tail_records = self._tail_bytes = 0
            start = self.db.link(seal.paged)._replace(paged=seal.paged, root=seal.root)
            if start.entries != seal.paged:
                raise VerificationError(f"journal entry {seal.paged} is missing")
        self._follow_checkpoint(start, seal)
        for link, entry in self.db.entries(start, seal):
            self._count(replay(self.storage, link, entry)[0], len(entry))
            self._follow_checkpoint(link, seal)
        for entry in self.pending:
            self._count(self.storage.replay(entry, "the transaction")[0], len(entry))
        self._known = seal
        return seal

    def _can_follow(self, known: Seal, seal: Seal) -> bool:
        """Whether the newer entries are enough: a checkpoint deletes pages not yet read."""
        same_pages = known[2:] == seal[2:]
        needs_no_pages = self.storage.is_whole() and seal.paged >= known.entries
        return (same_pages or needs_no_pages) and self.db.link(known.entries)[:2] == known[:2]

    def _follow_checkpoint(self, link: Seal, seal: Seal) -> None:
        """On reaching another process's checkpoint, learn which pages it wrote."""
        if link.entries == seal.paged and link[2:] != seal[2:]:
            self.storage.take_outdated()
            self._tail_records = self._tail_bytes = 0
            if self.storage.checkpoint(lambda name, body: None) != seal.root:
                raise VerificationError("the root page is not what the journal gives")
