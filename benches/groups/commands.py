"""The command line and `import warm`, each in a new process on one thread."""

import csv
import os
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow.parquet
from benches import kinds
from benches.harness.declaration import Prepared, grid, group, race
from benches.harness.listing import duration, figure
from benches.harness.timing import OURS

# A child's peak starts at its parent's size, so a small process stands between this and the job.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "warm", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
RSS_UNIT = 1 if sys.platform == "darwin" else 1024
LARGE = 1_000_000


def python(*arguments, folder=None):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"WARM_THREADS": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def write_table(path, header, *columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


def bare_pass(path):
    with path.open(newline="", encoding="utf-8") as file:
        for _ in csv.reader(file):
            pass


def lines(text):
    return text.splitlines()


@group(
    grid(keys=["Number"], dim=[1024], facts=[10, 100_003, LARGE])
    + grid(keys=["Number"], dim=[256, 65_536], facts=[1009])
    + grid(keys=["Text"], dim=[1024], facts=[10_007])
)
def commands(keys, dim, facts):
    kind = kinds.KINDS[keys]
    options = "--as text" if keys == "Text" else "--resolution 1"
    is_usual = keys == "Number" and dim == 1024
    stored, values = kind.keys(facts), [f"v{at % 1000}" for at in range(facts)]
    stored, cues = kinds.listed(stored), kinds.listed(kind.near(stored))
    with TemporaryDirectory() as name:
        folder, peaks = Path(name), []
        write_table(folder / "facts.csv", ["key", "value"], stored, values)
        write_table(folder / "cues.csv", ["key"], cues)
        write_table(folder / "more.csv", ["key", "value"], cues[:1009], values[:1009])

        def run(*arguments):
            if facts < LARGE:
                return python("-m", "warm", *arguments, folder=folder)
            printed, _, peak = python("-S", "-c", MEASURE, *arguments, folder=folder)[
                :-1
            ].rpartition("\n")
            peaks.append(int(peak) * RSS_UNIT)
            return printed

        def costs(result):
            bare = median(
                timeit.repeat(lambda: bare_pass(folder / "facts.csv"), number=1, repeat=3)
            )
            return {
                "Time": duration(result.seconds[OURS]),
                "Peak, MiB": f"{peaks[-1] / 2**20:,.0f}",
                "Times a bare pass": figure(result.seconds[OURS] / bare),
            }

        def command(operation, words, *more, **checks):
            job = partial(run, *words.split(), *more)
            return race(f"warm {operation}", job, note=costs if facts == LARGE else None, **checks)

        def answers(printed):
            return [line.partition("\t")[0] for line in lines(printed)]

        building = f"build facts.csv {options} --dim {dim} --force -o"
        digest = run(*building.split(), "facts.warm").strip()
        same = {"expect": digest, "read": str.strip}
        yield command("build", f"{building} again.warm", **same)
        yield command("recall", "recall facts.warm", str(cues[0]), expect=values[0], read=answers)
        yield command(
            "recall --from",
            "recall facts.warm --from cues.csv",
            expect=values,
            read=answers,
            right=0.9,
        )
        yield command("verify", f"verify facts.warm --expect {digest}")
        if not is_usual:
            return
        yield command("info", "info facts.warm")
        yield command("history", f"history facts.warm {stored[0]}")
        yield command("export", "export facts.warm", expect=facts + 1, read=lambda t: len(lines(t)))
        if facts < LARGE:
            run("export", "facts.warm", "-o", "facts.jsonl")
            table = pyarrow.table({"key": stored, "value": values})
            pyarrow.parquet.write_table(table, folder / "facts.parquet")
            for form, suffix in (("JSON Lines", "jsonl"), ("Parquet", "parquet")):
                words = building.replace("csv", suffix)
                yield command(f"build, from {form}", f"{words} again.warm", **same)
            yield command("merge", "merge facts.warm facts.warm --force -o merged.warm")
            yield command("repair", "repair facts.warm --force -o repaired.warm", **same)
            yield command("compact", "compact facts.warm", **same)
        yield command("add", f"add facts.warm {stored[0]} more")
        for operation, rest in (
            ("remove", f"{stored[0]} more"),
            ("remove --from", "--from more.csv"),
        ):
            adding = partial(run, "add", "facts.warm", *rest.split())
            removing = command(operation, f"remove facts.warm {rest}")
            removing.ours = Prepared(adding, removing.ours)
            yield removing
        yield command("add --from", "add facts.warm --from more.csv")
        if facts == 10:
            yield command("plot", "plot facts.warm --force -o map.png")
            yield command("--version", "--version")


@group(is_table=True)
def importing():
    def times_as_long(result):
        return {"Times as long": f"{1 / result.ratio('import numpy'):.2f}"}

    yield race(
        "`import warm`",
        partial(python, "-c", "import warm"),
        importing=partial(python, "-c", "import numpy"),
        target=1 / 1.5,
        note=times_as_long,
    )
