"""The command line on large tables, beside a bare pass over the same file with Python's csv.

Each command runs in a process of its own, on one thread, so its time includes starting Python.
"""

import csv
import os
import subprocess
import sys
import timeit

import numpy as np
import pytest

import warm

WARM = ("-m", "warm")
BUILD = (*WARM, "build", "facts.csv", "--key", "k", "--value", "v", "--resolution", "1", "--force")
READ = """
import gc
from pathlib import Path
from warm import cli, encode
from warm.tables import columns, facts, formats, table
gc.set_threshold(cli.GC_THRESHOLD)
with formats.open_table(Path("facts.csv"), table.ReadOptions("k", "v"), table.Listener()) as opened:
    chosen = columns.find_columns(opened, 1, with_value=True)
    print(sum(len(batch.keys) for batch in facts.read_batches(chosen, encode.Number(1))))
"""
JOBS = {
    "start-up": (*WARM, "--version"),
    "reading the table": ("-c", READ),
    "`build`": (*BUILD, "-o", "again.warm"),
    "`load`": ("-c", "import warm; print(len(warm.load('facts.warm')))"),
    "`verify`": (*WARM, "verify", "facts.warm"),
    "`recall --from`": (*WARM, "recall", "facts.warm", "--from", "cues.csv"),
}
# A child's peak starts at its parent's size, so a small process stands between pytest and the job.
MEASURE = """
import resource, subprocess, sys
with open("out.txt", "wb") as out:
    subprocess.run([sys.executable, *sys.argv[1:]], stdout=out, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def run(folder, arguments):
    """The peak of the process's memory, in bytes."""
    command = [sys.executable, "-S", "-c", MEASURE, *arguments]
    environment = os.environ | {"WARM_THREADS": "1"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return int(result.stdout) * RSS_UNIT


def bare_pass(path):
    with path.open(newline="") as file:
        for _ in csv.reader(file):
            pass


@pytest.fixture(scope="module", params=[100_000, 1_000_000])
def tables(request, tmp_path_factory):
    """A folder with shuffled facts, their store, and a cue near each key."""
    folder = tmp_path_factory.mktemp("tables")
    keys = np.random.default_rng(0).permutation(request.param).tolist()
    (folder / "facts.csv").write_text("k,v\n" + "".join(f"{k}.5,v{k % 1000}\n" for k in keys))
    (folder / "cues.csv").write_text("k\n" + "".join(f"{k}.7\n" for k in keys))
    run(folder, (*BUILD, "-o", "facts.warm"))
    return folder, keys


@pytest.mark.parametrize("job", JOBS)
def test_command(benchmark, note, tables, job):
    folder, keys = tables
    peak = benchmark.pedantic(run, (folder, JOBS[job]), rounds=3)
    bare = np.median(timeit.repeat(lambda: bare_pass(folder / "facts.csv"), number=1, repeat=5))

    lines = (folder / "out.txt").read_text().splitlines()
    if job == "`recall --from`":
        right = [line.startswith(f"v{key % 1000}\t") for line, key in zip(lines, keys, strict=True)]
        assert np.mean(right) >= 0.99
    elif job == "`build`":
        assert warm.verify(folder / "again.warm", expect=lines[0]).facts == len(keys)
    elif job != "start-up":
        assert str(len(keys)) in " ".join(lines).split()

    seconds = benchmark.stats["median"]
    note(
        f"{len(keys):,} rows, {job}: {seconds:.2f} s, {seconds / bare:.1f} times a bare csv pass "
        f"({bare:.3f} s), peak {peak / 2**20:,.0f} MiB"
    )
