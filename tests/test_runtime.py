"""Threads, forks, Ctrl-C and the environment."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import warm
from support import both_classes, ctrl_c, needs_fork, needs_timers, past_capacity
from warm import PhaseVectorMemory, encode

pytestmark = past_capacity

FINGERPRINT = """
import warm

def fingerprint():
    places, names = warm.PhaseVectorMemory(resolution=1), warm.HolographicMemory(warm.encode.Text())
    places.insert_many(range(9000), range(9000))
    names.insert_many({"Lima": 1, "Oslo": 2}, [1, 2])
    scores = places.recall_many([key + 0.3 for key in range(9000)]).scores
    return f"{places.digest()} {names.digest()} {scores.tolist()} {names.recall('Lim').score}"
"""


@both_classes
def test_threads_may_share_a_memory(memory):
    mem, expected = memory(resolution=1), memory(resolution=1)
    expected.insert_many(range(8000), np.arange(8000) % 5)

    def work(keys):
        for batch in keys.reshape(-1, 250):
            part = memory(resolution=1)
            part.insert_many(batch[200:], batch[200:] % 5)
            mem.insert(-9, "passing")
            mem.insert_many(batch[:200], batch[:200] % 5)
            mem.recall_many(batch + 0.2)
            mem.merge(part)
            mem.remove(-9, "passing")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, np.arange(8000).reshape(4, -1)))
    cues = np.arange(0, 8000, 7) + 0.2
    assert mem.digest() == expected.digest()
    assert mem.recall_many(cues, force=True) == expected.recall_many(cues, force=True)


@both_classes
def test_a_reader_never_sees_half_a_batch(memory):
    mem, sizes = memory(resolution=1), set()
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(lambda: [mem.insert_many(range(5000), [0] * 5000) for _ in range(8)])
        while not writer.done():
            sizes.add(len(mem))
        writer.result()
    assert sizes <= set(range(0, 40_001, 5000))
    assert len(mem) == 40_000


@both_classes
def test_a_generator_may_read_the_memory_that_it_feeds(memory):
    mem = memory(encode.Text())
    mem.insert("Lima", "PE")
    mem.insert_many(["Cusco"], (mem.recall(city).value for city in ["Lima"]))
    assert mem.recall("Cusco").value == "PE"


@needs_fork
def test_a_fork_works_after_the_pool_has_run(python):
    script = """
import os, signal
warm.set_threads(3)
parents = fingerprint()
if os.fork() == 0:
    signal.alarm(60)  # so that a child that hangs does not outlive the test
    os._exit(0 if fingerprint() == parents else 1)
print(os.wait()[1], fingerprint() == parents)
"""
    assert python("-c", FINGERPRINT + script).stdout.split() == ["0", "True"]


@needs_timers
@both_classes
def test_ctrl_c_in_a_long_insert_changes_nothing(memory):
    mem, keys = memory(resolution=1), np.arange(300_000)
    mem.insert_many([5, 6], ["five", "six"])
    before, values = (mem.digest(), mem.top(5.4)), keys % 7
    with ctrl_c(0.02) as caught:
        mem.insert_many(keys, values)
    assert caught.traceback[-1].name == "insert_many"
    assert (mem.digest(), mem.top(5.4)) == before


@pytest.mark.parametrize(("threads", "kernels"), list(enumerate(warm.available_kernels(), 1)))
def test_the_environment_picks_threads_and_kernels_but_no_result(python, threads, kernels):
    here = {}
    exec(FINGERPRINT, here)
    script = FINGERPRINT + "print(warm.get_threads(), warm.get_kernels(), fingerprint())"
    chosen = {"WARM_THREADS": str(threads), "WARM_KERNELS": kernels, "PYTHONHASHSEED": str(threads)}
    output = python("-c", script, env=os.environ | chosen).stdout
    assert output.split() == f"{threads} {kernels} {here['fingerprint']()}".split()


@pytest.mark.parametrize(("name", "text"), [("WARM_THREADS", "many"), ("WARM_KERNELS", "gpu")])
def test_a_bad_environment_variable_is_named(python, name, text):
    failure = python("-c", "import warm", env=os.environ | {name: text})
    assert f"ValueError: cannot use {name}={text}" in failure.stderr


def test_the_default_kernels_are_the_fastest(python):
    output = python(
        "-c", "import warm; print(warm.get_kernels())", env=os.environ | {"WARM_KERNELS": ""}
    )
    assert output.stdout.split() == warm.available_kernels()[:1]


def test_importing_loads_only_numpy_and_the_standard_library(python):
    script = """
import sys
before = set(sys.modules)
import warm
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = python("-c", script).stdout.split()
    assert {name for name in loaded if not name.startswith("_")} - {"numpy", "cython_runtime"} == {
        "warm"
    }


def test_the_store_loads_only_when_it_is_used(python):
    script = """
import sys, warm
warm.PhaseVectorMemory(resolution=1).insert(1, "a")
print({*warm.__all__, "open"} <= set(dir(warm)), "sqlite3" in sys.modules)
from warm import *
print(load is warm.store.load, warm.open is warm.store.open, open is __builtins__.open)
"""
    assert python("-c", script).stdout.split() == ["True", "False", "True", "True", "True"]


def test_a_new_process_reads_a_pickle(python):
    mem = PhaseVectorMemory(resolution=1)
    mem.insert(1, "a")
    script = f"import pickle; print(pickle.loads({pickle.dumps(mem)!r}).digest())"
    assert python("-c", script).stdout.split() == [mem.digest()]
