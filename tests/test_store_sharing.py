"""One file and several processes or threads."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import warm
from store_support import (
    Child,
    both_memories,
    check_agreement,
    fork,
    growing,
    insert_range,
    saved,
)
from support import needs_fork, past_capacity
from warm import StoreError

pytestmark = [needs_fork, past_capacity]


@both_memories
def test_two_processes_lose_no_write_and_see_each_others(make, tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.mirror._TAIL_RECORDS", 16)
    path = saved(make(300), tmp_path)

    def write(side):
        with warm.open(path) as store:
            insert_range(store, range(300 + side, 450, 2))
            if side:
                store.compact()
            insert_range(store, range(450 + side, 600, 2))
            while len(store) < 600:
                pass
            return store.digest()

    writers = [Child(write, side) for side in (0, 1)]
    assert [writer.result() for writer in writers] == [make(600).digest()] * 2
    assert warm.verify(path).digest == make(600).digest()


def test_reading_and_writing_in_a_transaction_is_isolated(tmp_path):
    def increment(store):
        for _ in range(40):
            with store.transaction():
                store[0] = store.get(0, 0) + 1

    with warm.open(path := saved(growing(), tmp_path)) as store, warm.open(path) as other:
        children = [Child(increment, store) for _ in range(2)]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(increment, [store, store, other]))
        for child in children:
            child.result()
        assert store.items() == [(0, 200)]
        check_agreement(other, path)


def test_a_thread_sees_none_of_a_transaction_that_another_undoes(tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store, ThreadPoolExecutor(2) as pool:
        with suppress(ZeroDivisionError), store.transaction():
            store[5] = "undone"
            read, write = pool.submit(store.get, 5), pool.submit(store.insert, 0, "v0")
            with pytest.raises(TimeoutError):
                write.result(0.05)
            raise ZeroDivisionError
        assert (read.result(), write.result()) == (None, None)
        check_agreement(store, path, growing(1))


def test_a_lock_that_is_kept_too_long_is_an_error_and_no_damage(tmp_path):
    path = saved(growing(1), tmp_path)
    with warm.open(path, timeout=0.01) as store:
        for readonly in (False, True):
            holder = warm.open(path, readonly=readonly)
            with holder, holder.transaction(), pytest.raises(StoreError, match="locked") as refusal:
                store[1] = "no"
            assert refusal.type is StoreError
        check_agreement(store, path, growing(1))


def test_a_child_forked_in_a_transaction_leaves_it_to_the_parent(tmp_path):
    parent, status = os.getpid(), 1
    with warm.open(path := saved(growing(1), tmp_path)) as store:
        try:
            with store.transaction():
                insert_range(store, [1])
                assert Child(len, store).result() == 1
                if child := fork():
                    insert_range(store, [2])
            if not child:
                insert_range(store, [3])
                store.close()
                status = 0
        finally:
            if os.getpid() != parent:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        check_agreement(store, path, growing(4))


@pytest.mark.parametrize("work", ["write", "verify", "save"])
def test_forks_beside_a_busy_thread(work, tmp_path):
    path, stop = saved(growing(300), tmp_path), threading.Event()
    large = growing(30_000, dim=1024)  # more than SQLite's cache, so that its draft is half written
    jobs = {
        "write": lambda: store.insert(-1, "thread"),
        "verify": lambda: warm.verify(path),
        "save": lambda: warm.verify(saved(large, tmp_path, "large.warm")),
    }

    def keep_busy():
        while not stop.wait(0.001):
            jobs[work]()

    with warm.open(path, timeout=20) as store, ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            for n in range(300, 320):
                Child(insert_range, store, [n]).result()
        finally:
            stop.set()
        busy.result()
        with suppress(KeyError):
            del store[-1]
        check_agreement(store, path, growing(320))


def test_a_fork_does_not_wait_for_a_thread_that_waits_for_the_forker(tmp_path):
    path = saved(growing(), tmp_path)
    with warm.open(path) as store, warm.open(path, timeout=20) as other:
        with ThreadPoolExecutor(1) as pool, store.transaction():
            insert_range(store, [0])
            waiting = pool.submit(insert_range, other, [1])
            with pytest.raises(TimeoutError):
                waiting.result(0.05)
            assert Child(len, other).result() == 0
        waiting.result()
        check_agreement(store, path, growing(2))


def write_elsewhere(path):
    with warm.open(path, timeout=0) as store:
        store[1] = "v1"


def test_warms_own_reading_keeps_a_transactions_lock(tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store, store.transaction():
        store[0] = "v0"
        warm.load(path), warm.verify(path), warm.open(path).close()
        store.save(tmp_path / "backup.warm")
        with pytest.raises(AssertionError, match="locked"):
            Child(write_elsewhere, path).result()
    assert warm.load(path).items() == warm.load(tmp_path / "backup.warm").items() == [(0, "v0")]


def test_copying_the_file_in_a_transaction_is_harmless_without_another_writer(tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store:
        with store.transaction():
            store[0] = "v0"
            shutil.copy(path, tmp_path / "copy.warm")
        check_agreement(store, path, growing(1))


@pytest.mark.parametrize("has_committed", [True, False])
def test_a_transaction_that_lost_its_lock_yields_to_the_other_writer(has_committed, tmp_path):
    (started, has_started), (may_end, allow) = pipes = os.pipe(), os.pipe()

    def intrude():
        with warm.open(path, timeout=5) as other, other.transaction():
            other[0] = "v0"
            os.write(has_started, b".")
            os.read(may_end, 0 if has_committed else 1)

    with warm.open(path := saved(growing(), tmp_path), timeout=5) as store:
        block = store.transaction()
        block.__enter__()
        store[9] = "undone"
        path.read_bytes()  # closing this drops the process's locks
        intruder = Child(intrude)
        os.read(started, 1)
        if has_committed:
            intruder.result()
        with pytest.raises(StoreError, match="drops the transaction's lock"):
            block.__exit__(None, None, None)
        os.write(allow, b".")
        if not has_committed:
            intruder.result()
        check_agreement(store, path, growing(1))
    for descriptor in (*pipes[0], *pipes[1]):
        os.close(descriptor)
