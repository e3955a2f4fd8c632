"""The commands that write a store anew or in another form."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import warm
from warm._wording import counted
from warm.cli.arguments import open_memory
from warm.cli.build import report_written
from warm.cli.console import say, working
from warm.cli.options import Force, Output, Store
from warm.cli.outputs import check_output, drafting
from warm.memory import Memory
from warm.stored import kind_of
from warm.tables.export import write_csv, write_jsonl
from warm.tables.formats import JSON_SUFFIXES


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def merge(
    stores: Annotated[
        list[Path], Argument(metavar="STORES", help="Two or more, with the same settings.")
    ],
    output: Output,
    force: Force = False,
) -> None:
    """Write a store with the facts of all the others, and print its digest."""
    if len(stores) < 2:
        raise ValueError("merge takes at least two stores")
    check_output(output, stores, force)
    with working("Merging") as status:
        whole = warm.load(stores[0])
        if not hasattr(whole, "merge"):
            raise ValueError(f"{stores[0]} holds a {kind_of(whole)}, which cannot be merged")
        for done, path in enumerate(stores[1:], 1):
            status.progress(done / len(stores))
            try:
                whole.merge(warm.load(path))
            except (ValueError, TypeError) as error:
                can_build = isinstance(whole, Memory) and isinstance(error, ValueError)
                remedy = f" (warm build --like {stores[0]} makes one that fits)" * can_build
                raise ValueError(f"{path} does not fit {stores[0]}: {error}{remedy}") from None
        status.stage("Saving")
        whole.save(output, overwrite=force)
    report_written(output)


def export(
    store: Store,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A file, or - for standard output.")
    ] = Path("-"),
    form: Annotated[
        Format | None, Option("--format", help="By default the file's suffix says, or else csv.")
    ] = None,
    force: Force = False,
) -> None:
    """Write the facts as CSV or JSON Lines."""
    is_stdout = str(output) == "-"
    if not is_stdout:
        check_output(output, [store], force)
    suffix = output.suffix.lower()
    if form is None and suffix in (".parquet", ".tsv", ".xlsx", ".warm"):
        raise ValueError(f"export writes .csv or .jsonl, not {suffix}")
    is_json = form == Format.JSONL or (form is None and suffix in JSON_SUFFIXES)
    write = write_jsonl if is_json else write_csv
    with working("Exporting", prints_results=is_stdout):
        with warm.open(store, readonly=True) as memory:
            if not isinstance(memory, warm.PhaseVectorMemory):
                raise ValueError(f"{store} holds a {kind_of(memory)}, which keeps no keys")
            facts, encoder = memory.items(), memory.encoder
        if is_stdout:
            write(facts, encoder, sys.stdout)
            return
        with (
            drafting(output, force) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            write(facts, encoder, file)
    say(f"wrote {counted(len(facts), 'fact')} to {output}")


def compact(store: Store) -> None:
    """Drop the history, and every trace of removed facts. Print the digest."""
    with working("Compacting"), warm.open(store) as memory:
        before = store.stat().st_size
        memory.compact()
        digest = memory.digest()
    say(f"{store} went from {before:,} to {counted(store.stat().st_size, 'byte')}")
    print(digest)


def repair(store: Store, output: Output, force: Force = False) -> None:
    """Write a new store with fields rebuilt from the journal, and print its digest."""
    check_output(output, [store], force)
    with working("Repairing"):
        warm.repair(store, output, overwrite=force)
    report_written(output)


def plot(store: Store, output: Output, force: Force = False) -> None:
    """Draw the recall map, and load and noise per shard, as PNG, SVG or PDF."""
    check_output(output, [store], force)
    from warm.plots import overview

    with working("Drawing"), open_memory(store) as memory:
        figure = overview(memory)
        with drafting(output, force) as draft:
            figure.savefig(draft, format=output.suffix[1:].lower() or "png")
    say(f"wrote {output}")
