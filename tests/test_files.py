"""Whole files: saving, compacting, verifying and repairing."""

import errno
import os
import stat

import numpy as np
import pytest

import warm
from store_support import (
    abandon,
    both_memories,
    check_agreement,
    forge,
    growing,
    holographic,
    parts_of,
    saved,
    sql,
)
from support import past_capacity
from warm import HolographicMemory, PhaseVectorMemory, StoreError, VerificationError, encode
from warm.store.draft import drafting


def with_history(make, folder, facts=0):
    """A store to which five entries were added, the last two after its checkpoint."""
    path = saved(make(facts), folder)
    for keys, end in (((-1, -2, -3), warm.Store.close), ((-4, -5), abandon)):
        store = warm.open(path)
        for key in keys:
            store.insert(key, f"entry {-key}")
        end(store)
    return path


def flip(path, table, where, at=-1):
    [(row, body)] = sql(path, f"SELECT rowid, body FROM {table} WHERE {where}")
    changed = bytearray(body)
    changed[at] ^= 1
    sql(path, f"UPDATE {table} SET body = ? WHERE rowid = ?", bytes(changed), row)


@pytest.mark.parametrize("name", ["a b?mode=ro#c%41.warm", "Zürich", ":memory:", "file:x"])
def test_any_name_is_a_plain_file_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    growing(1).save(name)
    with warm.open(name) as store:
        monkeypatch.chdir(tmp_path.parent)
        store[1] = "v1"
    assert os.listdir(tmp_path) == [name]
    assert warm.load(tmp_path / name).items() == growing(2).items()


def test_a_file_names_its_application_and_version_to_other_tools(tmp_path):
    header = saved(growing(), tmp_path).read_bytes()[:100]
    assert (header[68:72], header[60:64]) == (b"WARM", bytes([0, 0, 0, 1]))


def test_values_that_sqlite_would_change_come_back_as_they_were(tmp_path):
    values = [np.int64(7), np.float64(0.5), np.True_, 2**63 - 1, "007", "a\0b", "", b""]
    with warm.open(path := saved(growing(), tmp_path)) as store:
        store.insert_many(np.arange(8), values)
        with pytest.raises(ValueError, match="NaN"):
            store[9] = np.nan
    found = [value for _, value in warm.load(path).items()]
    assert repr(found) == repr([7, 0.5, True, *values[3:]])


def test_saving_keeps_a_files_rights_and_the_links_to_it(tmp_path):
    path, link = saved(growing(), tmp_path), tmp_path / "link.warm"
    path.chmod(0o640)
    link.symlink_to(path)
    growing(2).save(link)
    assert link.is_symlink()
    assert (stat.S_IMODE(path.stat().st_mode), len(warm.load(path))) == (0o640, 2)


@pytest.mark.parametrize("has_links", [True, False])
def test_without_overwrite_a_file_that_appears_meanwhile_is_kept(has_links, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links here")

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    path = tmp_path / "m.warm"
    with pytest.raises(FileExistsError), drafting(path, parts_of(growing())[0], overwrite=False):
        growing(2).save(path, overwrite=False)
    with pytest.raises(StoreError, match="exists"):
        growing(3).save(path, overwrite=False)
    assert (os.listdir(tmp_path), warm.verify(path).facts) == (["m.warm"], 2)


@pytest.mark.parametrize("name", ["", "absent/m.warm"])
def test_saving_where_no_file_can_be_is_a_store_error(name, tmp_path):
    with pytest.raises(StoreError, match="cannot save"):
        growing().save(tmp_path / name)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("kind", [PhaseVectorMemory, HolographicMemory])
@past_capacity
def test_compacting_erases_what_was_removed(kind, tmp_path, monkeypatch):
    # As in most builds of SQLite, which leave deleted rows in the file.
    monkeypatch.setattr("warm.store.handle.WRITING", ("secure_delete = OFF",))
    kept = [f"kept key {n}" for n in range(900)], [f"kept value {n % 9}" for n in range(900)]
    secrets = [(f"secret key {n}", f"secret value {n} " * (1 + n % 7 * 99)) for n in range(60)]
    twin, path = kind(encode.Text()), saved(kind(encode.Text()), tmp_path)
    twin.insert_many(*kept)
    with warm.open(path) as store, warm.open(path) as other:
        store.insert_many(*zip(*secrets, strict=True))
        store.insert_many(*kept)
        for secret in secrets:
            store.remove(*secret)
        assert b"secret key" in path.read_bytes()
        head = other.head()
        store.compact()
        contents = path.read_bytes()
        assert (b"secret" in contents, b"kept value" in contents) == (False, True)
        assert (b"kept key" in contents) == (kind is PhaseVectorMemory)
        assert os.listdir(tmp_path) == ["m.warm"]
        assert (other.history("secret key 1"), other.entries) == ([], 1)
        assert other.head() != head
        check_agreement(other, path, twin)


@both_memories
@pytest.mark.parametrize("read", [warm.verify, warm.load])
def test_the_first_bad_entry_is_named(make, read, tmp_path):
    path = with_history(make, tmp_path)
    for number in (5, 3, 1):
        flip(path, "journal", f"number = {number}")
        with pytest.raises(VerificationError, match=f"journal entry {number} does not match"):
            read(path)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("DELETE FROM journal WHERE number = 2", "journal entry 2 is missing"),
        ("DELETE FROM journal WHERE number = 5", "journal entry 5 is missing"),
        ("INSERT INTO journal VALUES (9, x'', x'')", "outside the chain"),
        ("INSERT INTO pages VALUES (x'00', 0, x'')", "pages that the journal does not give"),
        ("DELETE FROM seal", "the seal is missing"),
        ("UPDATE seal SET hash = x''", "the seal does not match"),
        ("UPDATE settings SET body = x''", "the settings do not match"),
        ("DELETE FROM pages", "the page of shards 1 to 2 is not"),
    ],
)
def test_verify_says_what_is_wrong(change, fault, tmp_path):
    sql(path := with_history(growing, tmp_path), change)
    with pytest.raises(VerificationError, match=fault):
        warm.verify(path)


def test_a_seal_in_another_row_is_replaced_and_not_doubled(tmp_path):
    sql(path := saved(growing(1), tmp_path), "UPDATE seal SET rowid = 3")
    with warm.open(path) as store:
        store[1] = "v1"
        check_agreement(store, path, growing(2))


@pytest.mark.parametrize("shard", [1, 2, 37, 64])
@pytest.mark.parametrize("is_forged", [False, True])
def test_the_first_bad_shard_is_named(shard, is_forged, tmp_path):
    memory = PhaseVectorMemory(resolution=1)
    memory.insert_many(range(1024), [f"value {n:04}" for n in range(1024)])
    first = int(memory.shards().rows[: shard - 1].sum())
    true, false = b"value %04d" % first, b"VALUE %04d" % first
    if is_forged:  # the pages of another memory, sound in themselves
        settings, entries, _ = parts_of(memory)
        memory[first] = false.decode()
        path = forge(tmp_path / "m.warm", settings, entries, parts_of(memory)[2])
        assert warm.load(path)[first] == false.decode()
    else:
        path = saved(memory, tmp_path)
        [(row, body)] = sql(path, "SELECT rowid, body FROM pages WHERE instr(body, ?)", true)
        sql(path, "UPDATE pages SET body = ? WHERE rowid = ?", body.replace(true, false), row)
    with pytest.raises(VerificationError, match=r"shards? \d") as failure:
        warm.verify(path)
    named = [int(word) for word in str(failure.value).split(": ")[-1].split() if word.isdigit()]
    assert named[0] <= shard <= named[-1] < named[0] + (16 if is_forged else 1)


@both_memories
def test_a_forged_field_or_entry_is_found_by_replaying(make, tmp_path):
    path, (settings, [entry], [root]) = tmp_path / "m.warm", parts_of(make(3))
    middle = len(root) // 2
    false = root[:middle] + bytes([root[middle] ^ 1]) + root[middle + 1 :]
    with pytest.raises(VerificationError, match=r"shards? 1 .*is not what the journal gives"):
        warm.verify(forge(path, settings, [entry], [false]))
    with pytest.raises(VerificationError, match="journal entry 2"):
        warm.verify(forge(path, settings, [entry, entry[:-1]], [root]))
    forge(path, *parts_of(make(4)))  # only a digest that was kept elsewhere shows a whole rewrite
    with pytest.raises(VerificationError, match="it is sound, but"):
        warm.verify(path, expect=make(3).digest())


@pytest.mark.parametrize(("make", "facts"), [(growing, 2000), (holographic, 0)])
@pytest.mark.parametrize("damage", ["page", "no pages", "seal's hash", "seal's count"])
def test_repair_rebuilds_the_pages_and_keeps_the_history(make, facts, damage, tmp_path):
    path, output = with_history(make, tmp_path, facts), tmp_path / "new.warm"
    report = warm.verify(path)
    if damage == "no pages":
        sql(path, "DELETE FROM pages")
    elif damage == "page":
        flip(path, "pages", "rowid = (SELECT max(rowid) FROM pages)")
    else:
        flip(path, "seal", "1", at=0 if damage == "seal's count" else 8)
    before = path.read_bytes()
    with pytest.raises(VerificationError):
        warm.load(path)
    repaired = warm.repair(path, output)
    assert repaired._replace(fields=0) == report._replace(fields=0)
    assert path.read_bytes() == before
    with warm.open(output) as store:
        assert store.history(-4) == [(report.entries - 1, "add", "entry 4", 1)]


def test_repair_reads_a_file_whose_pages_were_cut_off(tmp_path):
    path = saved(growing(5000), tmp_path)
    os.truncate(path, path.stat().st_size - 20_000)
    assert warm.repair(path, tmp_path / "new.warm").digest == growing(5000).digest()


@pytest.mark.parametrize("number", [2, 5])
@pytest.mark.parametrize("has_seal", [True, False])
def test_repair_refuses_a_broken_journal(number, has_seal, tmp_path):
    path = with_history(growing, tmp_path)
    sql(path, "DELETE FROM journal WHERE number = ?", number)
    if not has_seal:
        flip(path, "seal", "1")
    before = path.read_bytes()
    with pytest.raises(VerificationError, match=f"entry {number}" if has_seal else "the seal"):
        warm.repair(path, tmp_path / "new.warm")
    assert (os.listdir(tmp_path), path.read_bytes()) == (["m.warm"], before)


def test_repair_replaces_nothing_unasked_and_never_its_input(tmp_path):
    path, other = saved(growing(3), tmp_path), saved(growing(1), tmp_path, "other.warm")
    (link := tmp_path / "link.warm").symlink_to(path)
    with pytest.raises(StoreError, match="another file"):
        warm.repair(path, link, overwrite=True)
    with pytest.raises(StoreError, match="exists"):
        warm.repair(path, other)
    assert warm.repair(path, other, overwrite=True).facts == 3
