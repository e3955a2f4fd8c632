"""Checks a .warm file: its schema, every hash, and that replaying the journal gives its pages."""

import sqlite3
import struct
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reference import bundles, codebooks, codes, encoders
from reference.atoms import value_of
from reference.coded import Coded
from reference.growing import Growing
from reference.holographic import Holographic
from reference.memory import (
    BLOOM,
    CODED,
    COUNTING,
    FROZEN,
    GROWING,
    HOLOGRAPHIC,
    QUANTIZED,
    SOLVED,
    SPREAD,
    Stored,
)
from reference.notation import Reader, hashed, ilog2
from reference.quantized import Quantized
from reference.records import records_of

APPLICATION_ID = 0x5741524D
VERSION = 1
PART_BYTES = 2**24
MOST_UNPAGED = 511
FLAGS = {
    GROWING: 0,
    HOLOGRAPHIC: SPREAD,
    FROZEN: SPREAD | QUANTIZED | SOLVED,
    CODED: 0,
    BLOOM: 0,
    COUNTING: 0,
}
IN_PARTS = "(hash BLOB NOT NULL, part INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (hash, part))"
SCHEMA = [
    "CREATE TABLE seal (hash BLOB NOT NULL, body BLOB NOT NULL)",
    f"CREATE TABLE settings {IN_PARTS}",
    "CREATE TABLE journal (number INTEGER PRIMARY KEY, hash BLOB NOT NULL, body BLOB NOT NULL)",
    f"CREATE TABLE pages {IN_PARTS}",
]


class UnsoundError(Exception):
    pass


class Verified(NamedTuple):
    memory: Stored
    head: str
    entries: list[bytes]
    paged: int


def require(condition, subject):
    if not condition:
        raise UnsoundError(subject)


def verify(path):
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as database:

        def query(sql):
            return database.execute(sql).fetchall()

        require(query("PRAGMA application_id") == [(APPLICATION_ID,)], "application_id")
        require(query("PRAGMA user_version") == [(VERSION,)], "user_version")
        # The indexes that SQLite makes for UNIQUE have no SQL.
        schema = query("SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid")
        require([sql for (sql,) in schema] == SCHEMA, "schema")
        ((seal_hash, seal),) = query("SELECT hash, body FROM seal")
        journal = query("SELECT number, hash, body FROM journal ORDER BY number")
        ((start, settings),) = _join(query("SELECT * FROM settings"), "settings").items()
        pages = _join(query("SELECT * FROM pages"), "page")

    require(seal_hash == hashed("seal", start + seal), "seal")
    count, head, paged, root = struct.unpack("<Q32sQ32s", seal)
    link = start
    for expected, (number, entry_hash, body) in enumerate(journal, 1):
        link = hashed("entry", link + body)
        require((number, entry_hash) == (expected, link), f"entry {expected}")
    require((count, head) == (len(journal), link), "head")

    entries = [body for _, _, body in journal]
    memory = _empty_memory(settings)
    require(memory.settings() == settings, "settings")
    memory.replay(b"".join(entries[:paged]))
    replayed = memory.pages()
    require(root == hashed("page", replayed[-1]), "root")
    require(set(pages.values()) == set(replayed), "pages")
    tail = b"".join(entries[paged:])
    require(paged <= count and len(list(records_of(tail))) <= MOST_UNPAGED, "lag")
    memory.replay(tail)
    return Verified(memory, head.hex(), entries, paged)


def _join(rows, purpose):
    """The whole body under each hash."""
    parts = defaultdict(list)
    for body_hash, number, part in sorted(rows):
        require(number == len(parts[body_hash]), purpose)
        parts[body_hash].append(part)
    for body_hash, (*full, last) in parts.items():
        require(all(len(part) == PART_BYTES for part in full) and len(last) < PART_BYTES, purpose)
        require(body_hash == hashed(purpose, b"".join([*full, last])), purpose)
    return {body_hash: b"".join(body) for body_hash, body in parts.items()}


def _empty_memory(settings):
    reader = Reader(settings)
    first = reader.byte()
    kind, flags = first & ~FLAGS[FROZEN], first & FLAGS[FROZEN]
    require(kind in FLAGS and not flags & ~FLAGS[kind], "kind")
    if kind == CODED:
        return _coded(reader)
    if kind in bundles.BY_KIND:
        return bundles.BY_KIND[kind](*struct.unpack("<QQQd", reader.take(32)))
    shared = encoders.from_settings(reader.sized()), *struct.unpack("<QQdd", reader.take(32))
    if kind == GROWING:
        return Growing(*shared)
    spread = struct.unpack("<dQ", reader.take(16)) if flags & SPREAD else ()
    quantized = _quantized(reader, dim=shared[1]) if flags & QUANTIZED else None
    memory = Holographic(*shared, _codebook(reader) if reader else None, *spread)
    memory.kind, memory.solved = kind, bool(flags & SOLVED)
    if quantized:
        memory.quantized, memory.field = quantized, quantized.field()
    return memory


def _quantized(reader, dim):
    bits, shift, step = reader.byte(), reader.byte(), reader.u64()
    return Quantized(bits, shift, step, [n - 2 ** (bits - 1) for n in reader.bits(2 * dim, bits)])


def _coded(reader):
    seed, error_rate, count, attempt, form = struct.unpack("<QdQBB", reader.take(26))
    if form == 1:
        values = codes.Listed([value_of(reader.sized()) for _ in range(reader.u64())])
    elif form == 2:
        values = codes.Ints(int.from_bytes(reader.take(16), "little", signed=True), reader.u64())
    else:
        values = codes.Floats()
    store = Coded(count, values, attempt, seed, error_rate)
    store.table = reader.bits(store.size, store.cell_bits)
    return store


def _codebook(reader):
    labels = [value_of(reader.sized()) for _ in range(reader.u64())]
    form = reader.byte()
    if form != 2:
        dim, levels, seed = reader.u64(), reader.u64(), reader.u64()
        return {1: codebooks.Hashed, 3: codebooks.Walsh}[form](labels, dim, seed, levels)
    count, dim, levels = reader.u64(), reader.u64(), reader.u64()
    packed = np.frombuffer(reader.rest(), np.uint8)
    bits = np.unpackbits(packed, count=count * dim * ilog2(levels), bitorder="little")
    digits = np.packbits(bits.reshape(count, dim, -1), axis=2, bitorder="little")[:, :, 0]
    return codebooks.Given(labels, digits * (256 // levels), levels)
