"""Reinforcing, pinning and forgetting: in RAM, in open stores and in a background thread."""

import copy
import gc
import os
import pickle
import queue
import signal
import threading
import time
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pytest

import warm
from store_support import (
    KEYS,
    Child,
    abandon,
    cap_memory,
    check_agreement,
    growing,
    saved,
    skip_syncing,
)
from support import ctrl_c, needs_fork
from test_structured_keys import KINDS
from warm import Metabolism, PhaseVectorMemory, StoreError, encode

PATIENCE = 60


@pytest.fixture(autouse=True)
def _no_syncing(monkeypatch):
    skip_syncing(monkeypatch)


def holding(*facts):
    memory = PhaseVectorMemory()
    memory.insert_many(*zip(*facts, strict=True))
    return memory


def state(memory):
    upkeep = Metabolism(memory)
    standings = [(upkeep.strength(*fact), upkeep.is_pinned(*fact)) for fact in memory.items()]
    return upkeep.clock, standings, memory.digest()


def exercise(memory):
    """Every kind of upkeep, on a memory from `growing(20)`."""
    upkeep = Metabolism(memory, len(memory) - 2, half_life=5)
    upkeep.pin(15)
    upkeep.pin(16, "v2")
    upkeep.recall_many([14, 14.1, 17, 500])
    upkeep.cycle()
    upkeep.unpin(15)
    upkeep.recall(18.9)
    return memory


@pytest.mark.parametrize(("encoder", "key_of"), (KEYS | KINDS).values(), ids=KEYS | KINDS)
def test_what_is_used_or_pinned_is_kept_and_the_rest_goes_exactly(encoder, key_of):
    memory, kept = (PhaseVectorMemory(encoder, dim=256) for _ in range(2))
    memory.insert_many(map(key_of, range(30)), range(30))
    kept.insert_many(map(key_of, [3, 11, 29]), [3, 11, 29])
    upkeep, before, digest = Metabolism(memory, 3), memory.items(), memory.digest()
    upkeep.pin(key_of(11))
    assert upkeep.recall_many(map(key_of, [3, 29])).values == [3, 29]
    assert memory.digest() == digest
    forgotten = sorted(upkeep.cycle(), key=before.index)
    assert forgotten == [fact for fact in before if fact[1] not in (3, 11, 29)]
    assert memory.digest() == kept.digest()


@pytest.mark.parametrize(
    ("encoder", "keys", "cue"),
    [
        (encode.Number(1), [0, 0.4], 0.3),
        (encode.Angle(10), [4, 359], 0.5),
        (encode.Text(), ["wifi passwords", "wifi password"], "wifi pasword"),
        (encode.Embedding(64), [np.arange(64), np.ones(64)], np.arange(64) + 200),
        (encode.Record(a=encode.Number(1), b=encode.Symbol()), [{"a": 0}, {"a": 0.3}], {"a": 0.2}),
        (encode.Sequence(encode.Symbol()), [[1, 2, 3], [1, 2, 3, 4]], [1, 2, 3, 4, 5]),
    ],
)
def test_an_inexact_cue_reinforces_only_the_nearest_key(encoder, keys, cue):
    memory = PhaseVectorMemory(encoder)
    memory.insert_many(keys, ["same", "same"])
    upkeep = Metabolism(memory)
    assert upkeep.recall(cue) == memory.recall(cue)
    assert [upkeep.strength(key) for key in keys] == [1, 2]


def test_misses_guesses_and_direct_reads_reinforce_nothing():
    upkeep = Metabolism(growing(1))
    assert upkeep.recall(50) is None
    assert upkeep.recall(50, force=True).value == upkeep.memory.recall(0).value == "v0"
    assert (upkeep.strength(0), upkeep.clock) == (1, 2)
    upkeep.recall(0.1, force=True)
    assert (upkeep.strength(0), upkeep.clock) == (2, 3)


def test_a_batch_is_its_cues_one_by_one():
    cues, one, many = [3, 3.1, 90, 7, 3], Metabolism(growing(9)), Metabolism(growing(9))
    assert list(many.recall_many(cues, force=True)) == [one.recall(c, force=True) for c in cues]
    with pytest.raises(ValueError, match="NaN"):
        many.recall_many([3, np.nan])
    assert state(many.memory) == state(one.memory)


def test_a_strength_halves_in_its_half_life():
    upkeep = Metabolism(holding(("a", 1)), half_life=100)
    upkeep.cycle()
    upkeep.recall_many(["other"] * 99)
    upkeep.cycle()
    assert upkeep.strength("a") == pytest.approx(0.5, abs=1e-4)


def test_copies_count_and_go_one_at_a_time():
    memory = holding(*[("a", 1)] * 3, ("a", 2), ("b", 1), ("b", 1))
    upkeep = Metabolism(memory, 4)
    upkeep.recall("a")
    assert [upkeep.strength("a", value) for value in (None, 1, 2)] == [2, 2, 1]
    assert upkeep.cycle() == [("a", 2), ("b", 1)]
    assert Metabolism(memory, 1).cycle() == [("b", 1), ("a", 1), ("a", 1)]
    assert upkeep.strength("a") > 1


def test_pins_hold_a_fact_or_whatever_a_key_comes_to_have():
    memory = holding(("key", 1), ("fact", 1), ("fact", 2))
    upkeep = Metabolism(memory, 0)
    upkeep.pin("key")
    upkeep.pin("fact", 2)
    memory["key"] = "new"
    assert upkeep.cycle() == [("fact", 1)]
    with pytest.raises(ValueError, match="whole key is pinned"):
        upkeep.unpin("key", "new")
    upkeep.unpin("fact")
    assert upkeep.cycle() == [("fact", 2)]
    upkeep.unpin("key")
    assert upkeep.cycle() == [("key", "new")]


def test_a_cycle_takes_in_direct_writes():
    memory, other = holding(("a", 1)), holding(("b", 1))
    upkeep = Metabolism(memory, 5)
    for used in (upkeep, Metabolism(other)):
        used.recall_many(["a", "b"])
        used.pin(*used.memory.keys())
    del memory["a"]
    memory.merge(other)
    assert upkeep.cycle() == []
    memory["a"] = 1
    assert state(memory)[1] == [(1, False), (1, False)]


@pytest.mark.parametrize("skew", [0.6, 1.0, 1.4])
def test_its_hit_rate_is_at_least_lrus(skew, rng):
    odds = 1 / np.arange(1, 2001) ** skew
    memory, lru, hits = PhaseVectorMemory(), lru_cache(50)(abs), 0
    upkeep = Metabolism(memory, 50)
    for key in rng.choice(2000, 10_000, p=odds / odds.sum()).tolist():
        lru(key)
        if upkeep.recall(key):
            hits += 1
        else:
            memory[key] = True
            upkeep.cycle()
    assert len(memory) == 50
    assert hits >= lru.cache_info().hits


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: Metabolism(warm.HolographicMemory()), TypeError, "needs a PhaseVectorMemory"),
        (lambda mem: Metabolism(mem, -1), ValueError, "capacity"),
        (lambda mem: Metabolism(mem, 2**64), ValueError, "capacity"),
        (lambda mem: Metabolism(mem, 2.0), TypeError, "capacity"),
        (lambda mem: Metabolism(mem, True), TypeError, "capacity"),
        (lambda mem: Metabolism(mem, half_life=0.5), ValueError, "half_life"),
        (lambda mem: Metabolism(mem, half_life=np.nan), ValueError, "half_life"),
        (lambda mem: Metabolism(mem).start(0), ValueError, "interval"),
        (lambda mem: Metabolism(mem).start(np.nan), ValueError, "interval"),
        (lambda mem: Metabolism(mem).pin(0.1), KeyError, "no fact 0.1"),
        (lambda mem: Metabolism(mem).unpin(0, "other"), KeyError, "other"),
        (lambda mem: Metabolism(mem).strength(7), KeyError, "no fact 7"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(growing(1))


def test_files_pickles_and_copies_keep_strengths_apart(tmp_path):
    memory = exercise(growing(20))
    expected, upkeep = state(memory), Metabolism(memory, 7, half_life=3)
    again = pickle.loads(pickle.dumps(upkeep))
    assert (again.capacity, again.half_life) == (7, 3)
    twins = [warm.load(saved(memory, tmp_path)), copy.copy(memory), again.memory]
    forgotten = upkeep.cycle()
    for twin in twins:
        assert state(twin) == expected
        assert Metabolism(twin, 7, half_life=3).cycle() == forgotten
        assert state(twin) == state(memory)


@pytest.mark.parametrize("leave", [abandon, lambda store: store.close()], ids=["crash", "close"])
def test_a_store_keeps_its_strengths(leave, tmp_path):
    path, expected = saved(growing(20), tmp_path), state(exercise(growing(20)))
    leave(exercise(warm.open(path)))
    warm.repair(path, tmp_path / "repaired")
    with warm.open(path) as store:
        store.save(tmp_path / "saved")
        assert state(store) == expected
        assert [event.action for event in store.history(0)] == ["add", "remove"]
        assert len(store.history(14)) == 1
    with warm.open(path) as store:
        store.compact()
        check_agreement(store, path)
    for file in (path, tmp_path / "repaired", tmp_path / "saved"):
        assert state(warm.load(file)) == expected


def test_a_transaction_that_fails_undoes_its_upkeep(tmp_path):
    path, twin = saved(growing(20), tmp_path), growing(20)
    with warm.open(path) as store:
        with suppress(ZeroDivisionError), store.transaction():
            exercise(store)
            raise ZeroDivisionError
        assert state(store) == state(twin)
        with store.transaction():
            exercise(store)
            with suppress(ZeroDivisionError), store.transaction():
                Metabolism(store, 0).cycle()
                raise ZeroDivisionError
            assert state(store) == state(exercise(twin))
    assert state(warm.load(path)) == state(twin)


def test_a_read_only_store_shows_strengths_but_takes_none(tmp_path):
    memory = exercise(growing(20))
    with warm.open(saved(memory, tmp_path), readonly=True) as store:
        upkeep = Metabolism(store, 0)
        for call in (upkeep.cycle, lambda: upkeep.recall(14), lambda: upkeep.pin(14)):
            with pytest.raises(StoreError, match="read-only"):
                call()
        assert state(store) == state(memory)


def test_what_compact_erased_does_not_come_back(tmp_path):
    path = saved(holding(("card", "top secret")), tmp_path)
    with warm.open(path) as store:
        upkeep = Metabolism(store)
        upkeep.recall("card")
        del store["card"]
        store.compact()
        upkeep.cycle()
    assert path.read_bytes().count(b"top secret") == 0


def test_a_compacted_store_agrees_with_its_file(tmp_path):
    path = saved(holding(("a", 1)), tmp_path)
    with warm.open(path) as store:
        Metabolism(store).pin("a")
        del store["a"]
        store.compact()
        store["a"] = 1
        assert state(store) == state(warm.load(path))


@needs_fork
def test_processes_lose_none_of_each_others_recalls(tmp_path, monkeypatch):
    monkeypatch.setattr("warm.store.mirror._TAIL_RECORDS", 8)
    path = saved(growing(200), tmp_path)

    def recall(memory):
        upkeep = Metabolism(memory)
        for _ in range(20):
            upkeep.recall_many([7, 150.1])

    with warm.open(path) as store:
        child = Child(recall, store)
        recall(store)
        child.result()
        upkeep = Metabolism(store)
        assert (upkeep.strength(7), upkeep.strength(150), upkeep.clock) == (41, 41, 80)
        check_agreement(store, path, growing(200))


@needs_fork
def test_a_kill_loses_only_the_transaction_that_was_open(tmp_path):
    path = saved(growing(20), tmp_path)

    def die():
        store = exercise(warm.open(path))
        with store.transaction():
            Metabolism(store, 0).cycle()
            os.kill(os.getpid(), signal.SIGKILL)

    assert Child(die).wait()[0] == -signal.SIGKILL
    assert state(warm.load(path)) == state(exercise(growing(20)))


@needs_fork
def test_a_cycle_that_cannot_return_its_facts_forgets_none():
    def overflow():
        memory = holding(("a", 1))
        for _ in range(36):
            memory.merge(memory)
        cap_memory()
        with pytest.raises(MemoryError):
            Metabolism(memory, 1).cycle()
        return len(memory)

    assert Child(overflow).result() == 2**36


@needs_fork
@pytest.mark.parametrize("call", ["cycle", "recall_many"])
def test_ctrl_c_changes_nothing(call):
    def interrupt():
        upkeep, cues = Metabolism(growing(60_000), 10), np.arange(30_000) + 0.1
        gc.disable()  # whose callbacks would swallow the interrupt
        with ctrl_c(0.01):
            upkeep.cycle() if call == "cycle" else upkeep.recall_many(cues)
        return len(upkeep.memory), upkeep.clock

    assert Child(interrupt).result() == (60_000, 0)


@pytest.mark.parametrize("is_stored", [False, True])
def test_the_thread_reports_each_fact_that_it_forgets_beside_a_writer(is_stored, tmp_path):
    with warm.open(saved(PhaseVectorMemory(), tmp_path)) as store:
        memory, reports = store if is_stored else PhaseVectorMemory(), queue.Queue()
        threads, forgotten = threading.enumerate(), []
        with Metabolism(memory, 5).start(0.001, reports.put) as upkeep:
            with pytest.raises(RuntimeError, match="already running"):
                upkeep.start()
            for key in range(100):
                memory[key] = key
                upkeep.recall(key // 2)
            while len(forgotten) < 95:
                forgotten += reports.get(timeout=PATIENCE)
        assert threading.enumerate() == threads
        assert sorted(forgotten + memory.items()) == [(key, key) for key in range(100)]


def test_stop_raises_the_threads_error_once_and_it_can_start_again():
    failed = threading.Event()

    def fail(facts):
        failed.set()
        raise LookupError(facts)

    upkeep = Metabolism(holding(("a", 1)), 0).start(0.001, fail)
    assert failed.wait(PATIENCE)
    with pytest.raises(LookupError, match="'a', 1"):
        upkeep.stop()
    upkeep.stop()
    clock = upkeep.clock
    upkeep.start(1e300).stop()
    assert upkeep.clock == clock


def test_the_thread_may_stop_itself():
    upkeep, stopped = Metabolism(holding(("a", 1)), 0), queue.Queue()

    def stop(facts):
        upkeep.stop()
        stopped.put(threading.current_thread())

    upkeep.start(0.02, stop)
    thread = stopped.get(timeout=PATIENCE)
    thread.join(PATIENCE)
    assert (thread.is_alive(), upkeep.clock) == (False, 1)


@needs_fork
def test_stop_inside_a_transaction_does_not_hang(tmp_path):
    def stop():
        with warm.open(saved(growing(3), tmp_path)) as store, store.transaction():
            upkeep = Metabolism(store).start(0.001)
            time.sleep(0.05)  # so that the thread comes to wait for this transaction
            with suppress(RuntimeError, StoreError):
                upkeep.stop()

    assert Child(stop, seconds=3).wait()[0] == 0


@needs_fork
def test_a_forked_child_may_use_a_store_that_the_thread_tends(tmp_path):
    path = saved(growing(2000), tmp_path)

    def write(upkeep, key):
        upkeep.memory[key] = "child"
        upkeep.stop()

    with warm.open(path) as store:
        with Metabolism(store, 5000).start(0.005) as upkeep:
            for key in range(3):
                Child(write, upkeep, key, seconds=PATIENCE).result()
        assert [store[key] for key in range(3)] == ["child"] * 3
        check_agreement(store, path)


def test_exit_waits_for_the_cycle_that_has_begun(python, tmp_path):
    script = """
import sys, threading, time, warm
begun = threading.Event()
def report(facts):
    begun.set()
    time.sleep(0.05)
    print(facts)
warm.Metabolism(warm.open(sys.argv[1]), 2).start(0.001, report)
begun.wait()
"""
    path = saved(growing(3), tmp_path)
    done = python("-c", script, path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[(0, 'v0')]\n", "")
    assert warm.verify(path).facts == 2


@needs_fork
def test_a_child_that_is_forked_during_a_cycle_can_use_the_memory():
    memory = PhaseVectorMemory()
    memory.insert_many(range(30_000), range(30_000))
    with Metabolism(memory, 10**6).start(1e-4):
        assert [Child(len, memory, seconds=10).result() for _ in range(4)] == [30_000] * 4
