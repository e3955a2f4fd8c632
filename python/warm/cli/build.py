"""`warm build`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import warm
from warm import HolographicMemory, PhaseVectorMemory
from warm._core import Storage
from warm._wording import counted
from warm.cli.arguments import as_typed, open_memory
from warm.cli.console import say, working
from warm.cli.options import Force, Output, reading
from warm.cli.outputs import check_output
from warm.stored import wrap
from warm.tables.choice import Wishes, choose_encoder
from warm.tables.facts import Batch, columns_for, joined, read_batches
from warm.tables.formats import open_table
from warm.tables.kinds import Kind
from warm.tables.table import ReadOptions

_Writable = PhaseVectorMemory | HolographicMemory
_KINDS = f"The encoder: {', '.join(Kind)}, or sequence:KIND. For fields: who=text,age=number."


@reading()
def build(
    table: Annotated[
        Path, Argument(metavar="TABLE", help="CSV, TSV, JSON Lines, Parquet or .npy; - is stdin.")
    ],
    output: Output,
    *,
    kind: Annotated[list[str] | None, Option("--as", metavar="KIND", help=_KINDS)] = None,
    resolution: Annotated[
        list[str] | None,
        Option(
            metavar="GAP",
            help="The least gap to tell apart: 0.5, for geo km, for time 15min, for fields age=5.",
        ),
    ] = None,
    period: Annotated[
        list[str] | None, Option(metavar="TURN", help="An angle's full circle; 360 if not given.")
    ] = None,
    holographic: Annotated[
        bool, Option("--holographic", help="One field of fixed size, which keeps no keys.")
    ] = False,
    dim: Annotated[int | None, Option(help="The dimensions of a field.")] = None,
    seed: Annotated[int | None, Option(help="The seed of all vectors; 0 if not given.")] = None,
    error_rate: Annotated[
        float | None, Option(help="The share of unrelated cues that may get an answer.")
    ] = None,
    min_score: Annotated[float | None, Option(help="The least score of a match.")] = None,
    like: Annotated[
        Path | None, Option(metavar="STORE", help="Take all of the above from this store.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Build on this Dask cluster.")
    ] = None,
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="Accept a table that has only a header.")
    ] = False,
    force: Force = False,
    options: ReadOptions,
) -> None:
    """Make a store from a table, and print its digest."""
    check_output(output, [table, like, options.values_from], force)
    given = {"dim": dim, "seed": seed, "error_rate": error_rate, "min_score": min_score}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    wishes = Wishes(*map(_as_one, (kind, resolution, period)))
    if like and (kind or resolution or period or holographic or settings):
        raise ValueError("--like gives the encoder and all settings; leave the others out")

    with working("Reading") as status, open_table(table, options, status) as opened:
        if like:
            memory = empty_like(like)
            columns = columns_for(opened, memory.encoder, with_value=True)
        else:
            status.stage("Looking at the keys")
            columns, encoder = choose_encoder(opened, wishes)
            memory = (HolographicMemory if holographic else PhaseVectorMemory)(encoder, **settings)
        status.stage("Storing")
        batches = read_batches(columns, memory.encoder)
        if first := next(batches, None):
            batches = chain([first], batches)
        elif not allow_empty:
            raise ValueError(f"{opened.name} has no rows; pass --allow-empty for an empty store")
        if scheduler is None:
            insert_all(memory, batches)
            status.stage("Saving")
            memory.save(output, overwrite=force)
        else:
            _build_on_cluster(scheduler, batches, output, memory, force)
    report_written(output)


def insert_all(memory: _Writable, batches: Iterator[Batch]) -> None:
    for batch in joined(batches):
        with batch.blaming():
            memory.insert_many(batch.keys, batch.values)


def report_written(path: Path) -> None:
    """Reads the digest back from the file, which is cheaper than working it out again."""
    with warm.open(path, readonly=True) as memory:
        say(f"wrote {counted(len(memory), 'fact')} to {path}")
        print(memory.digest())


def empty_like(path: Path) -> _Writable:
    with open_memory(path) as model:
        if isinstance(model, warm.FrozenMemory):
            raise ValueError(f"{path} is frozen; --like takes a store that could be merged with")
        empty: _Writable = wrap(Storage.empty(model._handle.mirror.db.settings).memory)
        return empty


def _as_one(repeats: list[str] | None) -> str | None:
    """An option may be given once for each field, or once for all of them."""
    return as_typed(",".join(repeats)) if repeats else None


def _build_on_cluster(
    address: str, batches: Iterator[Batch], output: Path, like: _Writable, force: bool
) -> None:
    from distributed import Client

    from warm.distributed import build_batches

    def checked(batch: Batch) -> tuple[Any, Any]:
        with batch.blaming():  # a worker could not name the line of a key that is out of range
            like.encoder.encode_many(batch.keys, dim=1)
        return batch.keys, batch.values

    with Client(address) as client:  # type: ignore[no-untyped-call]
        pairs = map(checked, joined(batches))
        build_batches(pairs, output, like=like, client=client, overwrite=force)
