"""One file and several processes or threads, and files that change behind a handle's back."""

import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import warm
from store_support import (
    Child,
    both_memories,
    check_agreement,
    fork,
    growing,
    needs_fork,
    past_capacity,
    saved,
    sql,
)
from warm import StoreError

pytestmark = [needs_fork, past_capacity]


def insert_range(store, keys):
    for n in keys:
        store.insert(n, f"v{n % 7}")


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


@pytest.mark.parametrize("work", ["write", "verify"])
def test_forks_beside_a_busy_thread(work, tmp_path):
    path, stop = saved(growing(300), tmp_path), threading.Event()

    def keep_busy():
        while not stop.wait(0.001):
            store.insert(-1, "thread") if work == "write" else warm.verify(path)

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


@pytest.mark.parametrize("replace", [os.replace, shutil.copy])
def test_a_handle_follows_a_file_that_is_replaced(replace, tmp_path):
    with warm.open(path := saved(growing(5), tmp_path)) as store:
        assert len(store) == 5
        # To SQLite the two look alike: one commit each, and as many pages.
        replace(saved(growing(6), tmp_path, "new.warm"), path)
        insert_range(store, [6])
        check_agreement(store, path, growing(7))
        growing(dim=512).save(path)
        with pytest.raises(StoreError, match="other settings"):
            store[0] = "no"
    assert warm.verify(path).facts == 0


@pytest.mark.parametrize("is_replaced", [False, True])
def test_no_write_is_acknowledged_to_a_file_that_has_lost_its_name(is_replaced, tmp_path):
    path, moved = saved(growing(2), tmp_path), tmp_path / "moved.warm"

    def write_while_it_moves():
        with store.transaction():
            store[9] = "no"
            path.rename(moved)
            if is_replaced:
                growing(2).save(path)

    with warm.open(path) as store:
        with pytest.raises(StoreError, match="moved, replaced or deleted"):
            write_while_it_moves()
        path.unlink(missing_ok=True)
        with pytest.raises(StoreError, match="No such file"):
            store[9] = "no"
        assert os.listdir(tmp_path) == ["moved.warm"]
        moved.rename(path)
        insert_range(store, [2])
        check_agreement(store, path, growing(3))


def test_saving_over_a_store_waits_for_its_writer(tmp_path):
    with warm.open(path := saved(growing(), tmp_path)) as store, ThreadPoolExecutor(1) as pool:
        with store.transaction():
            store[9] = "first"
            saving = pool.submit(growing(2).save, path)
            with pytest.raises(TimeoutError):
                saving.result(0.1)
        saving.result()
        check_agreement(store, path, growing(2))


def crash_in_mid_commit(path, mode):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1")
        connection.execute("UPDATE pages SET part = 0")
        connection.execute("UPDATE seal SET hash = hash || ''" if mode == "WAL" else "BEGIN")
        connection.execute("UPDATE pages SET body = zeroblob(50000)")
        os._exit(0)


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
@pytest.mark.parametrize("old", ["kept", "deleted", "emptied", "garbled"])
def test_what_a_crash_left_beside_an_old_file_does_not_ruin_a_new_one(old, mode, tmp_path):
    Child(crash_in_mid_commit, path := saved(growing(900), tmp_path), mode).result()
    assert os.path.getsize(f"{path}-wal" if mode == "WAL" else f"{path}-journal") > 4096
    if old == "deleted":
        path.unlink()
    elif old != "kept":
        path.write_bytes(b"garbled" * 999 * (old == "garbled"))
    growing(2000).save(path, overwrite=old != "deleted")
    assert warm.verify(path).digest == growing(2000).digest()


def test_even_a_reader_undoes_a_crashed_write(tmp_path):
    Child(crash_in_mid_commit, path := saved(growing(900), tmp_path), "DELETE").result()
    with warm.open(path, readonly=True) as store:
        assert store.items() == growing(900).items()


def test_a_trigger_that_is_added_while_a_store_is_open_never_runs(tmp_path):
    with warm.open(path := saved(growing(2), tmp_path)) as store:
        sql(path, "CREATE TRIGGER t AFTER INSERT ON journal BEGIN DELETE FROM pages; END")
        with pytest.raises(StoreError, match="tables"):
            store[9] = "no"
        sql(path, "DROP TRIGGER t")
        check_agreement(store, path, growing(2))
