"""Random histories through two handles beside a twin in memory, and what each step costs."""

import copy
import random
from collections import Counter
from contextlib import suppress

import pytest

import warm
from store_support import (
    KEYS,
    abandon,
    check_agreement,
    growing,
    saved,
    skip_syncing,
    sql,
)
from support import past_capacity
from warm import HolographicMemory, PhaseVectorMemory
from warm.store.database import Database

SPAN = 6000


class Model:
    def __init__(self, twin, key_of, folder, seed):
        self.twin, self.key_of, self.random = twin, key_of, random.Random(seed)
        self.has_keys = isinstance(twin, PhaseVectorMemory)
        self.facts = []
        self.add([twin], 4000)
        self.path = saved(twin, folder)
        self.stores = [warm.open(self.path), warm.open(self.path)]

    def add(self, memories, count):
        facts = [(self.random.randrange(SPAN), self.random.randrange(9)) for _ in range(count)]
        self.facts += facts
        for memory in memories:
            memory.insert_many([self.key_of(n) for n, _ in facts], [value for _, value in facts])

    def remove(self, memories, count):
        """Neighbours go together, so that whole pages empty."""
        self.facts.sort(key=lambda fact: fact[0])
        start = self.random.randrange(max(1, len(self.facts) - count))
        for n, value in self.facts[start : start + count]:
            for memory in memories:
                memory.remove(self.key_of(n), value)
        del self.facts[start : start + count]

    def write(self, store, most):
        memories, draw = [store, self.twin], self.random.random()
        if draw < 0.2 and self.has_keys:
            n = self.random.randrange(SPAN)
            store[self.key_of(n)] = self.twin[self.key_of(n)] = "set"
            self.facts = [fact for fact in self.facts if fact[0] != n] + [(n, "set")]
        elif draw < 0.55:
            self.add(memories, self.random.choice([1, 1, 5, 80]))
        else:
            self.remove(memories, self.random.randint(1, most))

    def transaction(self, store, depth=0):
        before = copy.copy(self.twin), list(self.facts)
        with suppress(ZeroDivisionError), store.transaction():
            for _ in range(self.random.randrange(4)):
                if depth < 2 and self.random.random() < 0.25:
                    self.transaction(store, depth + 1)
                self.write(store, 60)
            self.compare(store)
            if self.random.random() < 0.4:
                self.twin, self.facts = before
                raise ZeroDivisionError

    def compare(self, store):
        cue, force = self.key_of(self.random.randrange(SPAN)), self.random.random() < 0.15
        assert store.recall(cue, force=force) == self.twin.recall(cue, force=force)
        assert store.top(cue, 4, force=force) == self.twin.top(cue, 4, force=force)
        cues = [self.key_of(self.random.randrange(SPAN + 99)) for _ in range(3)]
        assert store.recall_many(cues) == self.twin.recall_many(cues)
        assert len(store) == len(self.facts)
        if self.has_keys:
            assert (store.get(cue), cue in store) == (self.twin.get(cue), cue in self.twin)

    def step(self):
        side, draw = self.random.randrange(2), self.random.random()
        store = self.stores[side]
        if draw < 0.45:
            self.write(store, 3)
        elif draw < 0.7:
            self.transaction(store)
        elif draw < 0.96:
            store.close() if draw < 0.85 else abandon(store)
            self.stores[side] = warm.open(self.path)
        else:
            store.compact()
        if self.random.random() < 0.5:
            self.compare(self.random.choice(self.stores))

    def check(self):
        for store in self.stores:
            check_agreement(store, self.path, self.twin)

    def run(self, steps):
        """Shrinks the memory to nothing in the course of it, and lets it grow again."""
        for share in (0, 0.6, 0.9, 1):
            store = self.random.choice(self.stores)
            with store.transaction():
                self.remove([store, self.twin], int(share * len(self.facts)))
            self.check()
            for _ in range(steps // 4):
                self.step()
            self.check()
        for store in self.stores:
            store.close()
        assert warm.load(self.path).digest() == self.twin.digest()


@past_capacity
@pytest.mark.parametrize("name", [*KEYS, "holographic"])
def test_random_histories_agree_with_a_twin_in_memory(name, tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.mirror._TAIL_RECORDS", 40)
    skip_syncing(monkeypatch)
    encoder, key_of = KEYS.get(name, KEYS["number"])
    kind = PhaseVectorMemory if name in KEYS else HolographicMemory
    model = Model(kind(encoder, dim=2048), key_of, tmp_path, seed=name)
    assert name not in KEYS or sql(model.path, "SELECT count(*) FROM pages")[0][0] > 5
    model.run(160)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Enough facts for three levels of pages."""
    path = saved(growing(100_000, dim=1024), tmp_path_factory.mktemp("large"))
    assert sql(path, "SELECT count(*) FROM pages")[0][0] > 1000
    return path


@pytest.fixture
def traffic(monkeypatch):
    """The bytes that pass to and from SQLite, and the rows of the journal that are read."""
    counts, execute = Counter(), Database.execute

    def size(row):
        return sum(len(cell) for cell in row if isinstance(cell, bytes))

    def counting(self, statement, parameters=()):
        rows = execute(self, statement, parameters)
        counts["written"] += size(parameters) * (not statement.startswith("SELECT"))
        counts["read"] += sum(map(size, rows))
        counts["entries"] += len(rows) * ("body FROM journal" in statement)
        return rows

    monkeypatch.setattr(Database, "execute", counting)
    return counts


def test_opening_and_recalling_read_a_few_pages_and_no_entries(large, traffic):
    with warm.open(large, readonly=True) as store:
        assert len(store) == 100_000
        assert 0 < traffic["read"] < 20_000
        assert store.recall(70_000.2).value == "v0"
    assert traffic["read"] < 100_000 < large.stat().st_size / 100
    assert traffic["entries"] == 0


def test_a_write_costs_what_it_changes(large, traffic):
    before = large.read_bytes()
    with warm.open(large) as store:
        store.insert(500.5, "new")
        assert 0 < traffic["written"] < 300
    assert traffic["written"] + traffic["read"] < 150_000
    after = large.read_bytes()
    blocks = range(0, len(after), 4096)
    assert 0 < sum(before[at : at + 4096] != after[at : at + 4096] for at in blocks) < 40


def test_after_a_crash_opening_replays_only_what_followed_the_last_checkpoint(tmp_path, traffic):
    store = warm.open(path := saved(growing(), tmp_path))
    for start in range(0, 1100, 50):
        store.insert_many(range(start, start + 50), ["v"] * 50)
    store.insert(-1, "last")
    abandon(store)
    with warm.open(path) as store:
        assert (len(store), traffic["entries"]) == (1101, 1)


def test_a_handle_reads_only_what_another_has_added(tmp_path, traffic):
    path = saved(growing(3000), tmp_path)
    with warm.open(path) as reader, warm.open(path) as writer:
        reader.items()
        writer.insert_many(range(600), ["checkpoint"] * 600)
        writer[-1] = "last"
        traffic.clear()
        assert len(reader.items()) == 3601
        assert traffic["entries"] == 2
        assert traffic["read"] < 600 * 60
