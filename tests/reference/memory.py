"""What every kind shares: its settings, its digest, and how records change it."""

import struct

from reference import records
from reference.atoms import atom
from reference.notation import hashed, sized, u64

GROWING, HOLOGRAPHIC, FROZEN, CODED, BLOOM, COUNTING = 1, 2, 3, 4, 5, 6
SPREAD, QUANTIZED, SOLVED = 0x20, 0x40, 0x80


class Stored:
    """Each kind has `settings`, `apply` for one record, `saved` and `pages`, with the root last."""

    def replay(self, entry):
        for record in records.records_of(entry):
            self.apply(*record)

    def digest(self):
        root = hashed("page", self.pages()[-1])
        return hashed("digest", hashed("settings", self.settings()) + root).hex()

    def saved_head(self):
        """The head of a newly saved file."""
        head, entry = hashed("settings", self.settings()), b""
        for record in self.saved():
            entry += record
            if len(entry) >= 2**20:
                head, entry = hashed("entry", head + entry), b""
        return (hashed("entry", head + entry) if entry else head).hex()


class Memory(Stored):
    """Each kind of memory also has `top`."""

    declared = None

    def __init__(self, encoder, dim, seed=0, error_rate=0.001, min_score=None):
        self.encoder, self.dim, self.seed, self.error_rate = encoder, dim, seed, error_rate
        self.min_score = encoder.min_score if min_score is None else min_score

    def insert(self, key, value):
        self.apply(records.ADD, self.encoder.key_bytes(key), atom(value), 1)

    def insert_many(self, keys, values):
        for key, value in zip(keys, values, strict=True):
            self.insert(key, value)

    def remove(self, key, value):
        self.apply(records.REMOVE, self.encoder.key_bytes(key), atom(value), 1)

    def merge(self, other):
        self.replay(b"".join(other.saved()))

    def flagged(self):
        """The bytes that each of its flags adds to the settings."""
        return {}

    def settings(self):
        book, flagged = self.declared, self.flagged()
        return b"".join(
            [
                bytes([self.kind + sum(flagged)]),
                sized(self.encoder.settings()),
                u64(self.dim),
                u64(self.seed),
                struct.pack("<dd", self.error_rate, self.min_score),
                *flagged.values(),
                u64(len(book.labels)) + book.label_bytes() + book.form() if book else b"",
            ]
        )
