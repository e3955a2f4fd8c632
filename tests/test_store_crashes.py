"""Kills, full disks and Ctrl-C: no acknowledged write is lost, and none is half done."""

import gc
import linecache
import os
import random
import signal
import sys
import time
import warnings
from contextlib import suppress
from itertools import count

import pytest

import warm
from store_support import (
    Child,
    both_memories,
    check_agreement,
    growing,
    holographic,
    saved,
    skip_syncing,
)
from support import needs_fork, past_capacity
from warm import StoreError

pytestmark = [needs_fork, past_capacity]
PACKAGE = os.path.dirname(warm.__file__)


def write_three(store, start):
    """Adds the next three facts of `growing` or `holographic`, in one of two ways."""
    keys = range(start, start + 3)
    if start % 2:
        store.insert_many(keys, [f"v{n % 7}" for n in keys])
        return
    with store.transaction():
        store.insert(keys[0], f"v{keys[0] % 7}")
        with suppress(ZeroDivisionError), store.transaction():
            store.insert(-1, "undone")
            raise ZeroDivisionError
        for n in keys[1:]:
            store.insert(n, f"v{n % 7}")


def check_whole(path, make, acknowledged):
    """The file has every acknowledged write, and all or none of the next."""
    report = warm.verify(path)
    assert report.facts in (acknowledged, acknowledged + 3)
    assert report.digest == make(report.facts).digest()
    return report.facts


@pytest.mark.parametrize(("make", "kills"), [(growing, 200), (holographic, 60)])
def test_kills_in_mid_write_lose_no_acknowledged_write(make, kills, tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.mirror._TAIL_RECORDS", 8)
    path, draws = saved(make(300), tmp_path), random.Random(1)

    def write_until_killed(sink, chore):
        store = warm.open(path)
        for start in count(len(store), 3):
            write_three(store, start)
            os.write(sink, b".")
            chore(store)

    chores = [len, len, warm.Store.compact, lambda _: warm.load(path).save(path)]
    facts, mid_commit = 300, 0
    for kill in range(kills):
        source, sink = os.pipe()
        writer = Child(write_until_killed, sink, chores[kill % 4])
        os.close(sink)
        with open(source, "rb", buffering=0) as acknowledgements:
            first = acknowledgements.read(1)
            time.sleep(draws.uniform(0, 0.006))
            os.kill(writer.pid, signal.SIGKILL)
            assert writer.wait()[0] == -signal.SIGKILL
            facts += 3 * len(first + acknowledgements.read())
        mid_commit += os.path.exists(f"{path}-journal")
        facts = check_whole(path, make, facts)
    assert mid_commit > 0


@both_memories
def test_a_full_disk_refuses_whole_writes_and_the_store_goes_on(make, tmp_path, monkeypatch):
    import resource

    skip_syncing(monkeypatch)

    def fill(path, room):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        store, facts = warm.open(path), 300
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + room, before[1]))
        with suppress(StoreError):
            for facts in count(300, 3):
                write_three(store, facts)
        check_agreement(store, path, make(facts))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
        for write in (store.compact, lambda: make(9).save(path), lambda: store.insert(0, "no")):
            with pytest.raises(StoreError) as refusal:
                write()
            assert refusal.type is StoreError  # which does not say that the file is damaged
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        write_three(store, facts)
        check_agreement(store, path, make(facts + 3))

    for room in (0, 5000, 30_000):
        Child(fill, saved(make(300), tmp_path), room).result()
        assert os.listdir(tmp_path) == ["m.warm"]


def check_usable(store, path, make, facts):
    """Another handle can write, and this one's next write is committed."""
    with warm.open(path, timeout=0) as other:
        write_three(other, facts)
    write_three(store, facts + 3)
    check_agreement(store, path, make(facts + 6))
    return facts + 6


@both_memories
def test_real_interrupts_at_random_moments(make, tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.mirror._TAIL_RECORDS", 8)

    def run(path):
        draws, store, facts, tracebacks = random.Random(2), warm.open(path), 300, []
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        # Python drops an interrupt that lands in a finaliser, so then it is sent again.
        sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 0.001)
        for _ in range(100):
            try:
                signal.setitimer(signal.ITIMER_REAL, draws.uniform(1e-5, 0.004))
                while True:
                    write_three(store, facts)
                    facts += 3
                    store.recall(draws.randrange(2 * facts))
            except KeyboardInterrupt as interrupt:
                tracebacks.append(interrupt)
            facts = check_usable(store, path, make, check_whole(path, make, facts))

    Child(run, saved(make(300), tmp_path)).result()


@pytest.fixture
def _connections_may_be_dropped():
    """Some stores are left for the collector to close, which Python 3.13 and later warn of."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        yield
        gc.collect()


class Interrupter:
    """Raises KeyboardInterrupt at one place that has not had it yet: a line, or a call's start."""

    def __init__(self):
        self.done, self.tracebacks = set(), []

    def trace(self, frame, event, argument):
        file = frame.f_code.co_filename
        if not (file.startswith(PACKAGE) or file.endswith("contextlib.py")):
            return None
        # Python looks for no signal on leaving a `with`, or on reaching a `try`.
        line = linecache.getline(file, frame.f_lineno).strip()
        if event == "call" or (event == "line" and not line.startswith(("with ", "try:"))):
            callers = frame.f_back, frame.f_back.f_back
            place = event, *((f.f_code, f.f_lineno) for f in (frame, *callers) if f)
            if place not in self.done:
                self.done.add(place)
                raise KeyboardInterrupt
        return self.trace

    def interrupts(self, job):
        """Whether it did. The traceback is kept, as a prompt keeps it."""
        before = len(self.done)
        sys.settrace(self.trace)
        try:
            job()
        except KeyboardInterrupt as interrupt:
            self.tracebacks.append(interrupt)
        finally:
            sys.settrace(None)
        return len(self.done) > before


@pytest.mark.parametrize(
    ("make", "name"),
    [(holographic, "write")]
    + [(growing, name) for name in ("write", "transaction", "compact", "close", "save", "verify")],
)
@pytest.mark.usefixtures("_connections_may_be_dropped")
def test_an_interrupt_at_every_line(make, name, tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.mirror._TAIL_RECORDS", 1 if name != "close" else 99)
    skip_syncing(monkeypatch)
    facts, interrupter = 100 + (name == "write"), Interrupter()
    start = saved(make(facts), tmp_path, "start.warm").read_bytes()

    def try_one_place(path):
        path.write_bytes(start)
        with warm.open(path) as store:
            write_three(store, facts)
            write_three(store, facts + 3)
            jobs = {
                "compact": store.compact,
                "close": store.close,
                "save": lambda: make(facts + 9).save(path),
                "verify": lambda: warm.verify(path),
            }
            job = jobs.get(name, lambda: write_three(store, facts + 6))
            was_interrupted = interrupter.interrupts(job)
            now = check_whole(path, make, facts + 6)
            check_usable(warm.open(path) if name == "close" else store, path, make, now)
        return was_interrupted

    while try_one_place(tmp_path / "m.warm"):
        assert sorted(os.listdir(tmp_path)) == ["m.warm", "start.warm"]
    assert len(interrupter.tracebacks) > 100


def test_commits_are_synced_so_as_to_outlast_a_power_cut(tmp_path):
    with warm.open(saved(growing(), tmp_path)) as store, store.transaction():
        names = "journal_mode", "synchronous", "fullfsync"
        settings = [store._handle.mirror.db.execute(f"PRAGMA {name}")[0][0] for name in names]
    assert settings == [b"delete", 3, 1]


def test_a_signal_handler_cannot_enter_a_store_in_the_middle_of_a_call(tmp_path, monkeypatch):
    with warm.open(path := saved(growing(), tmp_path)) as store:
        commit, refused = store._handle.mirror.commit, []

        def commit_after_a_handler():
            for call in (store.digest, store.close, store.transaction().__enter__):
                with pytest.raises(StoreError, match="middle of another call"):
                    call()
                refused.append(call)
            commit()

        with monkeypatch.context() as patch:
            patch.setattr(store._handle.mirror, "commit", commit_after_a_handler)
            store[1] = "kept"
        assert (len(refused), warm.load(path).items()) == (3, [(1, "kept")])
