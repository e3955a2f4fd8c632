"""`warm build`."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import warm
from warm import HolographicMemory, PhaseVectorMemory, encode
from warm._core import Storage
from warm.cli.arguments import open_memory
from warm.cli.console import Status, counted, say, working
from warm.cli.options import Force, Output, reading
from warm.cli.outputs import check_output
from warm.stored import wrap
from warm.tables import survey
from warm.tables.columns import Columns, find_columns
from warm.tables.durations import parse_duration
from warm.tables.facts import Batch, joined, read_batches
from warm.tables.formats import open_table
from warm.tables.kinds import Kind, encoder_options, key_width, make_encoder, parse_resolution
from warm.tables.table import LabelType, ReadOptions

_Writable = PhaseVectorMemory | HolographicMemory
_DEGREES = 360


@reading()
def build(
    table: Annotated[
        Path, Argument(metavar="TABLE", help="CSV, TSV, JSON Lines or Parquet; - is stdin.")
    ],
    output: Output,
    *,
    kind: Annotated[Kind | None, Option("--as", help="The encoder of the keys.")] = None,
    resolution: Annotated[
        str | None,
        Option(metavar="GAP", help="The least gap to tell apart: 0.5, for geo km, for time 15min."),
    ] = None,
    period: Annotated[
        float | None, Option(help="An angle's full circle; 360 if not given.")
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
    check_output(output, [table, like], force)
    given = {"dim": dim, "seed": seed, "error_rate": error_rate, "min_score": min_score}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if like and (kind or resolution or period is not None or holographic or settings):
        raise ValueError("--like gives the encoder and all settings; leave the others out")
    if period is not None and not (kind == Kind.ANGLE and 0 < period < math.inf):
        raise ValueError("--period is a number above 0, and goes with --as angle")

    with working("Reading") as status, open_table(table, options, status) as opened:
        if like:
            memory = empty_like(like)
            columns = find_columns(opened, key_width(memory.encoder), with_value=True)
        else:
            columns = find_columns(opened, kind.width if kind else None, with_value=True)
            period = _DEGREES if period is None else period
            encoder = _choose_encoder(columns, kind, resolution, period, status)
            memory = (HolographicMemory if holographic else PhaseVectorMemory)(encoder, **settings)
        status.stage("Storing")
        batches = read_batches(columns, Kind.of(memory.encoder))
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


def _choose_encoder(
    columns: Columns, kind: Kind | None, resolution: str | None, period: float, status: Status
) -> encode.Encoder:
    unsaid = {"as"} if kind is None else set()
    status.stage("Looking at the keys")
    kind = kind or _choose_kind(columns, resolution)
    encoder: encode.Encoder
    if not kind.is_continuous:
        if resolution is not None:
            raise ValueError(f"{kind} keys have no --resolution")
        encoder = encode.Text() if kind == Kind.TEXT else encode.Symbol()
    elif resolution is None:
        unsaid.add("resolution")
        gap = survey.choose_resolution(columns, kind, period)
        encoder = make_encoder(kind, gap, len(columns.keys), period)
    else:
        encoder = make_encoder(kind, parse_resolution(kind, resolution), len(columns.keys), period)
    if unsaid:
        chosen = (f"--{name} {v}" for name, v in encoder_options(encoder).items() if name in unsaid)
        status.note(f"{columns.table.name}: chose {' '.join(chosen)}")
    return encoder


def _choose_kind(columns: Columns, resolution: str | None) -> Kind:
    """What the other options imply, and else what the keys look like."""
    if len(columns.keys) == 1:
        if columns.table.options.key_type != LabelType.STR:
            return Kind.SYMBOL
        if resolution is not None:
            return Kind.NUMBER if parse_duration(resolution) is None else Kind.TIME
    return survey.choose_kind(columns)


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
