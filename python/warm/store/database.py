"""The tables of a store. Every read checks the hash of what it gives."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from warm._core import StoreError, VerificationError, blake3
from warm.store.connection import Connection
from warm.store.errors import SQLITE_ERRORS, is_damage

FORMAT_VERSION = 1
APPLICATION_ID = 0x5741524D  # "WARM"

_PIECES = "(hash BLOB NOT NULL, part INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (hash, part))"
_SCHEMA = (
    "CREATE TABLE seal (hash BLOB NOT NULL, body BLOB NOT NULL)",
    f"CREATE TABLE settings {_PIECES}",
    "CREATE TABLE journal (number INTEGER PRIMARY KEY, hash BLOB NOT NULL, body BLOB NOT NULL)",
    f"CREATE TABLE pages {_PIECES}",
)
# SQLite's blobs stop at 10^9 bytes, so settings and pages are stored in parts.
_PART_BYTES = 1 << 24
_SEAL = struct.Struct("<Q32sQ32s")

READING = ("query_only = ON",)
# The journal mode is SQLite's default. Asking for it would change a file that is not a store.
WRITING = ("synchronous = EXTRA",)


class Seal(NamedTuple):
    """Where the journal ends, and which of its entries the pages take in."""

    entries: int
    head: bytes
    paged: int = 0
    root: bytes = b""

    def after(self, entry: bytes) -> "Seal":
        return self._replace(entries=self.entries + 1, head=blake3("entry", self.head, entry))


def check_version(version: int) -> None:
    if version != FORMAT_VERSION:
        raise VerificationError(
            f"it has format version {version} and this WARM reads {FORMAT_VERSION}; "
            "upgrade warm-vsa if a newer one wrote it"
        )


class Database(Connection):
    settings = b""
    settings_hash = b""

    def _check_file(self) -> None:
        self._check_layout()
        self._read_settings()

    def _check_layout(self) -> None:
        if self.execute("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise VerificationError("it is not a WARM file")
        check_version(*self.execute("PRAGMA user_version")[0])
        # A view or a trigger would run a stranger's SQL.
        found = self.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")
        if found != [(statement.encode(),) for statement in _SCHEMA]:
            raise VerificationError("its tables are not those of a WARM file")
        # A write-ahead log needs a writable folder even to read, and has other locks.
        if self.execute("PRAGMA journal_mode") == [(b"wal",)]:
            raise StoreError("it was switched to WAL; run `PRAGMA journal_mode = DELETE` on it")

    def _read_settings(self) -> None:
        names = self.execute("SELECT hash FROM settings LIMIT 1")
        settings = self._parts("settings", *names[0]) if names else None
        if settings is None or (name := blake3("settings", settings)) != names[0][0]:
            raise VerificationError("the settings do not match their hash")
        if self.settings_hash not in (b"", name):
            raise StoreError("it was replaced by a memory with other settings; open it again")
        self.settings, self.settings_hash = settings, name

    @property
    def origin(self) -> Seal:
        """The start of the journal's chain."""
        return Seal(0, self.settings_hash)

    def digest(self, root: bytes) -> str:
        """In hex, of the contents that have this root page."""
        return blake3("digest", self.settings_hash, root).hex()

    def unchecked_seal(self) -> tuple[Seal, bool]:
        """The seal as it is stored, and whether it has its hash."""
        match self.execute("SELECT hash, body FROM seal LIMIT 2"):
            case [(name, bytes(body))] if len(body) == _SEAL.size:
                seal = Seal(*_SEAL.unpack(body))
                is_possible = seal.paged <= seal.entries < 1 << 62
                return seal, is_possible and name == blake3("seal", self.settings_hash, body)
        raise VerificationError("the seal is missing")

    def seal(self) -> Seal:
        seal, is_sound = self.unchecked_seal()
        if not is_sound:
            raise VerificationError("the seal does not match its hash")
        return seal

    def put_seal(self, seal: Seal) -> None:
        body = _SEAL.pack(*seal)
        row = blake3("seal", self.settings_hash, body), body
        self.execute("UPDATE seal SET hash = ?, body = ?", row)

    def link(self, number: int) -> Seal:
        """The chain as the file says that it stands after so many entries."""
        found = self.execute("SELECT hash FROM journal WHERE number = ?", (number,))
        return Seal(number, found[0][0]) if found and type(found[0][0]) is bytes else self.origin

    def entries(self, start: Seal, end: Seal | None) -> Iterator[tuple[Seal, bytes]]:
        """Each entry after `start` and the chain after it. The last must be the end of `end`."""
        link = start
        while (entry := self._entry(link)) is not None:
            link = entry[0]
            yield entry
        if end is not None and link.entries < end.entries:
            raise VerificationError(f"journal entry {link.entries + 1} is missing")
        if end is not None and link[:2] != end[:2]:
            raise VerificationError("the journal does not end where the seal says")

    def _entry(self, before: Seal) -> tuple[Seal, bytes] | None:
        number = before.entries + 1
        try:
            match self.execute("SELECT hash, body FROM journal WHERE number = ?", (number,)):
                case []:
                    return None
                case [(name, bytes(body))] if (link := before.after(body)).head == name:
                    return link, body
        except SQLITE_ERRORS as error:
            if not is_damage(error):
                raise
        raise VerificationError(f"journal entry {number} does not match its hash")

    def append(self, seal: Seal, entry: bytes) -> Seal:
        seal = seal.after(entry)
        self.execute("INSERT INTO journal VALUES (?, ?, ?)", (seal.entries, seal.head, entry))
        return seal

    def unchecked_page(self, name: bytes) -> bytes | None:
        return self._parts("pages", name)

    def page(self, name: bytes) -> bytes:
        body = self.unchecked_page(name)
        if body is None or blake3("page", body) != name:
            raise VerificationError(
                "a page is missing or does not match its hash; if the journal is intact, "
                "`warm repair` rebuilds the pages"
            )
        return body

    def put_page(self, name: bytes, body: bytes) -> None:
        self._put_parts("pages", name, body)

    def drop_page(self, name: bytes) -> None:
        self.execute("DELETE FROM pages WHERE hash = ?", (name,))

    def _put_parts(self, table: str, name: bytes, body: bytes) -> None:
        # The last part is the first that is not full, even if that leaves it empty.
        for part in range(len(body) // _PART_BYTES + 1):
            piece = body[part * _PART_BYTES : (part + 1) * _PART_BYTES]
            self.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", (name, part, piece))

    def _parts(self, table: str, name: bytes) -> bytes | None:
        """A body from its parts, or None if it cannot be read."""
        query, pieces = f"SELECT body FROM {table} WHERE hash = ? AND part = ?", list[bytes]()
        try:
            while True:
                match self.execute(query, (name, len(pieces))):
                    case [(bytes(piece),)] if len(piece) < _PART_BYTES:
                        return b"".join([*pieces, piece])
                    # Rows of a damaged file can share their bytes, and so outgrow the file.
                    case [(bytes(piece),)] if sum(map(len, pieces)) < self.path.stat().st_size:
                        pieces.append(piece)
                    case _:
                        return None
        except SQLITE_ERRORS as error:
            if not is_damage(error):
                raise
            return None

    def check_structure(self, entries: int, pages: int) -> None:
        """Check SQLite's own bookkeeping, and that the file holds no more than it should."""
        (verdict,), *_ = self.execute("PRAGMA quick_check(1)")
        if verdict != b"ok":
            raise VerificationError(f"SQLite finds it damaged: {verdict.decode(errors='replace')}")
        if self.execute("SELECT count(*) FROM pages WHERE part = 0") != [(pages,)]:
            raise VerificationError("it has pages that the journal does not give")
        if self.execute("SELECT count(*) FROM journal") != [(entries,)]:
            raise VerificationError("it has journal entries outside the chain")


class NewDatabase(Database):
    def create(self, settings: bytes) -> None:
        """Start the transaction that fills an empty file."""
        self.begin(write=True)
        self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for statement in _SCHEMA:
            self.execute(statement)
        self.execute("INSERT INTO seal VALUES (x'', x'')")
        self.settings, self.settings_hash = settings, blake3("settings", settings)
        self._put_parts("settings", self.settings_hash, settings)

    def _check_file(self) -> None:
        """It has nothing to check yet."""
