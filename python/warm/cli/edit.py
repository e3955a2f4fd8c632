"""`warm add` and `warm remove`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import warm
from warm._wording import counted
from warm.cli.arguments import open_memory, table_batches, typed_batch
from warm.cli.build import insert_all
from warm.cli.console import say, working
from warm.cli.options import FromTable, Store, reading
from warm.tables.facts import Batch
from warm.tables.table import ReadOptions

_Key = Annotated[str | None, Argument(metavar="KEY", help="Written like a cue.")]
_Value = Annotated[str | None, Argument(metavar="VALUE", help="Text, unless --value-type says.")]


@reading()
def add(
    store: Store,
    key_text: _Key = None,
    value_text: _Value = None,
    *,
    table: FromTable = None,
    options: ReadOptions,
) -> None:
    """Add a fact, or a table's: all or none. Print the new digest."""
    _edit(store, key_text, value_text, table, options, insert_all, "added")


@reading()
def remove(
    store: Store,
    key_text: _Key = None,
    value_text: _Value = None,
    *,
    table: FromTable = None,
    options: ReadOptions,
) -> None:
    """Remove a fact, or a table's: all or none. Print the new digest."""
    _edit(store, key_text, value_text, table, options, _remove_all, "removed")


def _remove_all(memory: Any, batches: Iterator[Batch]) -> None:
    for batch in batches:
        for row, (key, value) in enumerate(zip(batch.keys, batch.values, strict=True)):
            with batch.blaming(row):
                try:
                    memory.remove(key, value)
                except KeyError as error:
                    hint = "--value-type and --key-type name what is not text"
                    raise ValueError(f"{error.args[0]}, so nothing was removed; {hint}") from None


def _edit(
    store: Path,
    key: str | None,
    value: str | None,
    table: Path | None,
    options: ReadOptions,
    change: Callable[[Any, Iterator[Batch]], None],
    verb: str,
) -> None:
    with open_memory(store, readonly=False) as memory:
        if isinstance(memory, warm.FrozenMemory):
            raise ValueError(f"{store} is frozen, so it cannot be changed")
        if (value is None) if table is None else (key is not None):
            raise ValueError("give either a key and a value, or --from TABLE")

        def commit(batches: Iterator[Batch]) -> None:
            with memory.transaction():
                before = len(memory)
                change(memory, batches)
                after = len(memory)
            say(f"{verb} {counted(abs(after - before), 'fact')}; {store} holds {after:,}")

        if table is None:
            commit(iter([typed_batch(memory.encoder, [key or ""], options, value)]))
        else:
            with (
                working("Writing") as status,
                table_batches(memory.encoder, table, options, status, with_value=True) as batches,
            ):
                commit(batches)
        print(memory.digest())
