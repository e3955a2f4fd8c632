"""Files that are replaced, moved or changed behind the back of a handle."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import warm
from store_support import (
    Child,
    check_agreement,
    growing,
    insert_range,
    saved,
    sql,
)
from support import needs_fork
from warm import StoreError
from warm.store.connection import Connection

pytestmark = needs_fork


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


@pytest.mark.parametrize("fails", [False, True])
def test_a_file_that_is_replaced_as_its_lock_is_taken_is_followed(fails, tmp_path, monkeypatch):
    path, new = saved(growing(), tmp_path), saved(growing(2), tmp_path, "new.warm")
    lock = Connection._lock

    def lock_as_it_is_replaced(*arguments):
        schema = lock(*arguments)
        if new.exists():
            new.replace(path)
            if fails:
                raise sqlite3.OperationalError("disk I/O error")
        return schema

    with warm.open(path) as store:
        monkeypatch.setattr(Connection, "_lock", lock_as_it_is_replaced)
        insert_range(store, [2])
        check_agreement(store, path, growing(3))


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
