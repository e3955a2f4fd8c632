"""What the tests of files share: memories of every kind, child processes and forged files."""

import os
import pickle
import signal
import sqlite3
import traceback
import warnings
from contextlib import closing

import numpy as np
import pytest

import warm
from warm import HolographicMemory, PhaseVectorMemory, encode
from warm._core import Storage, blake3
from warm.store import connection
from warm.store.draft import drafting

EPOCH = np.datetime64("2024-01-01T00:00:00")
# For each encoder, a key for any whole number. Other numbers give other keys.
KEYS = {
    "number": (encode.Number(1), lambda n: n * 0.75 - 300),
    "point": (encode.Point(1), lambda n: (n % 41 * 0.75, n // 41 - 9)),
    "angle": (encode.Angle(0.05), lambda n: n * 0.0371 % 360),
    "geo": (encode.Geo(200), lambda n: (n * 0.731 % 170 - 85, n * 1.37 % 360 - 180)),
    "time": (encode.Time(np.timedelta64(1, "m")), lambda n: EPOCH + np.timedelta64(47 * n, "s")),
    "text": (encode.Text(), lambda n: f"{n * 2654435761 % 2**32:x} street {n}"),
    "symbol": (encode.Symbol(), lambda n: (n, f"key {n}", b"%d" % n)[n % 3]),
}


def growing(facts=0, dim=256):
    """A memory of the numbers below `facts`."""
    memory = PhaseVectorMemory(resolution=1, dim=dim)
    memory.insert_many(range(facts), [f"v{n % 7}" for n in range(facts)])
    return memory


def holographic(facts=0, dim=1024):
    memory = HolographicMemory(dim=dim)
    memory._native.mute()
    memory.insert_many(range(facts), [f"v{n % 7}" for n in range(facts)])
    return memory


def insert_range(store, keys):
    for n in keys:
        store.insert(n, f"v{n % 7}")


both_memories = pytest.mark.parametrize("make", [growing, holographic])


def saved(memory, folder, name="m.warm"):
    memory.save(folder / name)
    return folder / name


def skip_syncing(monkeypatch):
    """Only a power cut would show it, and it is most of the time that a small write takes."""
    monkeypatch.setattr(connection, "_ALWAYS", (*connection._ALWAYS, "synchronous = OFF"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def abandon(store):
    """Close a store as a crash would, with its last writes only in the journal."""
    store._handle.mirror.db.close()


def check_agreement(store, path, twin=None):
    """The handle, the file's pages and its journal all hold the same."""
    report = warm.verify(path)
    assert (store.digest(), store.head(), len(store)) == (report.digest, report.head, report.facts)
    assert twin is None or twin.digest() == report.digest


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()


def parts_of(memory):
    """A memory's settings, journal entries and page bodies, root last."""
    storage, entries, pages = Storage(memory._whole()), [], []
    storage.export(entries.append, lambda name, body: pages.append(body))
    return storage.settings(), entries, pages


def forge(path, settings, entries, pages):
    """Write anything as a store, with every hash correct."""
    with drafting(path, settings, overwrite=True) as draft:
        for entry in entries:
            draft.add_entry(entry)
        for body in pages:
            draft.add_page(blake3("page", body), body)
    return path


def fork():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
        return os.fork()


class Child:
    """Runs a job in a forked process, which dies of an alarm if it hangs."""

    def __init__(self, job, *arguments, seconds=120):
        self._results, sink = os.pipe()
        self.pid = fork()
        if not self.pid:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(seconds)
                try:
                    outcome = job(*arguments), None
                except BaseException:
                    outcome = None, traceback.format_exc()
                with open(sink, "wb") as file:
                    pickle.dump(outcome, file)
            finally:
                os._exit(0)
        os.close(sink)

    def wait(self):
        with open(self._results, "rb") as file:
            sent = file.read()
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        result, error = pickle.loads(sent) if sent else (None, None)
        assert error is None, error
        return status, result

    def result(self):
        status, result = self.wait()
        assert status == 0
        return result


def cap_memory(spare=1 << 29):
    """Let this process grow by only so many bytes, where the system can tell its size."""
    import resource

    warm.set_threads(1)
    if os.path.exists("/proc/self/statm"):
        with open("/proc/self/statm") as file:
            limit = int(file.read().split()[0]) * resource.getpagesize() + spare
        resource.setrlimit(resource.RLIMIT_AS, (limit, resource.getrlimit(resource.RLIMIT_AS)[1]))
