"""Times WARM beside its peers, and prints a row for each operation and size, worst first."""

import argparse
import sys
import time
import traceback

import faiss
from benches import groups, inputs  # noqa: F401  (importing the groups registers them)
from benches.harness import machine, page, timing
from benches.harness.declaration import GROUPS
from benches.harness.listing import line, listing, where

KEPT = page.ROOT / ".benchmarks"


def parse():
    parser = argparse.ArgumentParser("python -m benches", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="GROUP[/OPERATION]",
        help="a group and a part of an operation's name, as in vectors/bind or /top. "
        f"The groups are sweep and tables, which hold these: {', '.join(GROUPS)}",
    )
    parser.add_argument("--dim", type=int, action="append", help="only rows of this dimension")
    parser.add_argument(
        "--only", action="append", default=[], metavar="NAME=VALUE", help="as in batch=1"
    )
    parser.add_argument("--cpu", action="store_true", help="use CPU time, on a busy machine")
    parser.add_argument("--seed", type=int, default=inputs.seed, help="of all the inputs")
    parser.add_argument("--smoke", action="store_true", help="one call each, at the least sizes")
    parser.add_argument("--verbose", action="store_true", help="also print rows as they come")
    parser.add_argument(
        "--write",
        action="store_true",
        help="run everything and rewrite the docs; with --smoke, copies in .benchmarks/smoke",
    )
    parser.add_argument(
        "--again", action="store_true", help="with --write, use the last run and time nothing"
    )
    options = parser.parse_args()
    if options.write and (options.names or options.dim or options.only or options.cpu):
        parser.error("--write needs a whole run in wall time, so it takes no filter and no --cpu")
    if options.again and not options.write:
        parser.error("--again goes with --write")
    return options


def chosen_sizes(sizes, options):
    if options.dim:
        sizes = [size for size in sizes if size.get("dim") in options.dim]
    for name, _, value in (text.partition("=") for text in options.only):
        sizes = [size for size in sizes if str(size.get(name)) == value]
    for axis in ("facts", "dim") if options.smoke else ():
        least = min((size.get(axis, 0) for size in sizes), default=0)
        sizes = [size for size in sizes if size.get(axis, 0) == least]
    return sizes


def run_group(name, size, operations, options, failures):
    group = GROUPS[name]
    effort = timing.SMOKE if options.smoke else timing.TABLE if group.is_table else timing.SWEEP
    # A second thread saves no CPU time.
    uses_cpu = options.cpu and timing.TWO_THREADS not in group.variants
    clock = timing.cpu_time if uses_cpu else time.perf_counter
    place = f"{name} ({where(size)})"
    try:
        for race in group.races(**size):
            if any(part in race.operation for part in operations):
                place = f"{name}/{race.operation} ({where(size)})"
                yield timing.measure(race, name, size, group.variants, effort, clock)
    except Exception:
        traceback.print_exc()
        failures.append(place)


def run(options):
    """The results, and where a group stopped with an error."""
    patterns = [name.partition("/")[::2] for name in options.names or [""]]
    results, failures = [], []
    for name, group in GROUPS.items():
        aliases = ("", name, "tables" if group.is_table else "sweep")
        operations = [operation for wanted, operation in patterns if wanted in aliases]
        start, before = time.perf_counter(), len(results)
        for size in chosen_sizes(group.sizes, options) if operations else []:
            for result in run_group(name, size, operations, options, failures):
                results.append(result)
                if options.verbose:
                    print(line(result), file=sys.stderr)
        if rows := len(results) - before:
            print(f"{name}: {rows} rows in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return results, failures


def measure(options, output):
    """It prints the rows to `output`, and exits if any group failed."""
    inputs.seed = options.seed
    faiss.omp_set_num_threads(1)
    with timing.one_thread():
        results, failures = run(options)
    output.write(listing(results))
    if failures:
        sys.exit("Failed at or after:\n" + "\n".join(failures))
    if not results:
        sys.exit("Nothing matches; --help lists the groups.")
    return results


def rewrite(options):
    kept = KEPT / "smoke" if options.smoke else KEPT
    kept.mkdir(parents=True, exist_ok=True)
    # What could stop the writing is tried before the run.
    page.readme()
    if stray := page.groups() ^ set(GROUPS):
        sys.exit(f"These groups are only in {page.TEMPLATE.name}, or only outside it: {stray}")
    if not options.again:
        facts, start = machine.describe(), time.perf_counter()
        with (kept / "rows.txt").open("w", encoding="utf-8") as rows:
            results = measure(options, rows)
        facts["minutes"] = f"{(time.perf_counter() - start) / 60:.0f}"
        facts["sweep_rounds"], facts["table_rounds"] = (
            str(timing.SWEEP.rounds + 1),
            str(timing.TABLE.rounds + 1),
        )
        page.record(kept / "run.json", results, facts)
    page.write(kept / "run.json", kept if options.smoke else page.ROOT)
    print(f"Every row is in {kept / 'rows.txt'}")


if __name__ == "__main__":
    chosen = parse()
    if chosen.write:
        rewrite(chosen)
    else:
        measure(chosen, sys.stdout)
