"""Damaged files and strangers' files: a StoreError, or else the data as it was."""

import os
import random
import sqlite3
import struct
from collections import Counter
from contextlib import closing, suppress

import pytest

import warm
from store_support import (
    Child,
    abandon,
    both_memories,
    cap_memory,
    forge,
    growing,
    holographic,
    parts_of,
    saved,
    skip_syncing,
    sql,
)
from support import needs_fork, past_capacity
from warm import StoreError

pytestmark = [needs_fork, past_capacity]


def damaged(sound, draws):
    if draws.random() < 0.15:
        return sound[: draws.randrange(len(sound))]
    # Much of a small file is spare room, so aim at SQLite's headers and at bytes that are in use.
    block = 4096 * draws.randrange(len(sound) // 4096)
    places = [draws.randrange(100), block + draws.randrange(20), block + 4095 - draws.randrange(99)]
    at, changed = draws.choice([*places, *draws.choices(range(len(sound)), k=3)]), bytearray(sound)
    changed[at] ^= 1 << draws.randrange(8)
    return bytes(changed)


def answers(memory):
    return memory.digest(), len(memory), memory.recall_many([0, -7, 150, 299, 301], force=True)


def try_every_use(path, twin, written):
    """Yields whether each use succeeded, after checking that its result is right."""

    def read():
        with warm.open(path, readonly=True) as store:
            return answers(store)

    def write():
        with warm.open(path) as store:
            store.insert(7, "new")
            return answers(store)

    def succeeds(use, expected):
        with suppress(StoreError):
            assert use() == expected
            return True
        return False

    yield succeeds(lambda: answers(warm.load(path)), answers(twin))
    yield succeeds(lambda: warm.verify(path).digest, twin.digest())
    yield succeeds(read, answers(twin))
    yield succeeds(lambda: warm.repair(path, f"{path}.new", overwrite=True).digest, twin.digest())
    yield (was_written := succeeds(write, answers(written)))
    yield succeeds(lambda: warm.load(path).digest(), (written if was_written else twin).digest())


def run_damage(make, has_tail, folder, trials, seed):
    path, twin, written = saved(make(300), folder), make(300), make(300)
    if has_tail:
        for end in (warm.Store.close, abandon):
            store = warm.open(path)
            for memory in (store, twin, written):
                memory.insert_many(range(280, 330), ["tail"] * 50)
                memory.remove(300, "tail")
            end(store)
    written.insert(7, "new")
    sound, draws, outcomes = path.read_bytes(), random.Random(seed), Counter()
    cap_memory()
    for trial in range(trials):
        path.write_bytes(damaged(sound, draws))
        try:
            outcomes.update(enumerate(try_every_use(path, twin, written)))
        except BaseException as error:
            error.add_note(f"in trial {trial}")
            raise
    return outcomes


@both_memories
@pytest.mark.parametrize("has_tail", [False, True])
def test_flips_and_cuts_give_an_error_or_unchanged_data(make, has_tail, tmp_path, monkeypatch):
    skip_syncing(monkeypatch)
    outcomes = Child(run_damage, make, has_tail, tmp_path, 250, 1).result()
    assert len(outcomes) == 12  # every use both fails and succeeds
    assert min(outcomes.values()) >= 20


def changed_by(*statements):
    def make(path):
        growing(3).save(path)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(";".join(["PRAGMA writable_schema = ON", *statements]))

    return make


def with_setting(memory, word, absurd):
    def make(path):
        settings = parts_of(memory)[0]
        assert struct.pack("<Q", word) in settings
        forge(path, settings.replace(*(struct.pack("<Q", n) for n in (word, absurd))), [], [b""])

    return make


def with_contents(memory, change):
    def make(path):
        settings, [entry], [root] = parts_of(memory)
        forge(path, settings, [change(entry)], [change(root)])

    return make


FOREVER = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r"
STRANGERS = {
    "trigger": changed_by(f"CREATE TRIGGER t AFTER INSERT ON journal BEGIN {FOREVER}; END"),
    "view": changed_by("DROP TABLE seal", f"CREATE VIEW seal(hash, body) AS SELECT 1, ({FOREVER})"),
    "index": changed_by("CREATE INDEX i ON journal (hex(body))"),
    "100,000 tables": changed_by(
        "INSERT INTO sqlite_master WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r "
        "LIMIT 100000) SELECT 'table', 't' || n, 't' || n, 9 + n, 'CREATE TABLE t' || n || '(a)' "
        "FROM r"
    ),
    "long SQL": changed_by(f"CREATE VIEW v AS SELECT '{'x' * 900_000}'"),
    "newer version": changed_by("PRAGMA user_version = 2"),
    "another application": changed_by("PRAGMA application_id = 7"),
    "write-ahead log": changed_by("PRAGMA journal_mode = WAL"),
    "another database": lambda path: (
        sql(path, "PRAGMA journal_mode = WAL") + sql(path, "CREATE TABLE t (a)")
    ),
    "text for blobs": changed_by("UPDATE settings SET hash = 1.5, body = 'text'"),
    "absurd dim": with_setting(growing(), 256, 1 << 40),
    "absurd field": with_setting(holographic(), 1024, 1 << 34),
    "absurd count": with_contents(holographic(1), lambda body: body[:-8] + b"\xff" * 8),
    "absurd length": with_contents(growing(1), lambda body: body[:1] + b"\xff" * 8 + body[9:]),
    "empty": lambda path: path.touch(),
    "text": lambda path: path.write_text("key,value\n" * 999),
    "folder": lambda path: path.mkdir(),
    "FIFO": lambda path: os.mkfifo(path),
    "absent": lambda path: None,
}


@pytest.mark.parametrize("name", STRANGERS)
def test_a_strangers_file_is_refused_in_little_time_and_memory(name, tmp_path):
    import resource

    def refusals():
        cap_memory(1 << 26)
        resource.setrlimit(resource.RLIMIT_CPU, (3, 3))
        messages = []
        for use in (warm.load, warm.verify, warm.open, lambda path: warm.repair(path, output)):
            with pytest.raises(StoreError, match=r"cannot \w+ '.*m\.warm': ") as refusal:
                use(path)
            messages.append(str(refusal.value))
        return messages

    path, output = tmp_path / "m.warm", tmp_path / "new.warm"
    STRANGERS[name](path)
    before = path.is_file() and path.read_bytes()
    messages = Child(refusals, seconds=30).result()
    assert not any("more memory" in message for message in messages)
    assert all(("upgrade" in message) == (name == "newer version") for message in messages)
    assert (path.is_file() and path.read_bytes()) == before
    assert not output.exists()
