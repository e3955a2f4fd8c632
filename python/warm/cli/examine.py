"""`warm verify`, `warm info` and `warm history`."""

import re
import sys
from typing import Annotated, Any

from typer import Argument, Exit, Option

import warm
from warm.cli.arguments import open_memory, typed_batch
from warm.cli.command import NOT_FOUND
from warm.cli.console import say, working
from warm.cli.options import KEY_SPELLING, Json, Store, reading
from warm.encode import Encoder
from warm.memory import Memory
from warm.stored import kind_of
from warm.tables.kinds import Kind, encoder_options, key_width
from warm.tables.labels import CONTROL, code_point, format_label, json_label, json_line, one_line
from warm.tables.table import ReadOptions

_HASH = re.compile(r"[0-9a-fA-F]{64}")
# `info` shows those that a kind of store has.
_SETTINGS = (
    "dim",
    "active",
    "seed",
    "hop",
    "error_rate",
    "min_score",
    "ladder_db",
    "coupling",
    "bits",
    "solved",
    "value_bits",
    "fingerprint_bits",
    "false_positive_rate",
)


def verify(
    store: Store,
    expect: Annotated[
        str | None, Option(metavar="DIGEST", help="The digest or head that it must have.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check every hash, and that the journal gives the fields."""
    if expect is not None and not _HASH.fullmatch(expect.strip()):
        raise ValueError("--expect takes a whole digest or head, which is 64 hex digits")
    try:
        with working("Verifying"):
            report = warm.verify(store, expect)
    except warm.VerificationError as error:
        if as_json:
            _show({"ok": False, "error": str(error)}, as_json)
        say(str(error))
        raise Exit(NOT_FOUND) from None
    _show({"ok": True} | report._asdict(), as_json)


def info(store: Store, as_json: Json = False) -> None:
    """Print a store's settings, size and hashes, without checking them."""
    with warm.open(store, readonly=True) as memory:
        fields: dict[str, Any] = {"kind": kind_of(memory)}
        if isinstance(memory, Memory):
            fields |= _key_settings(memory.encoder)
        fields |= {name: getattr(memory, name) for name in _SETTINGS if hasattr(memory, name)}
        fields["facts"] = len(memory)
        if hasattr(memory, "capacity"):
            fields["capacity"] = memory.capacity
        fields |= {"entries": memory.entries, "file_bytes": store.stat().st_size}
        _show(fields | {"digest": memory.digest(), "head": memory.head()}, as_json)


def _key_settings(encoder: Encoder) -> dict[str, Any]:
    if Kind.of(encoder).is_structured:
        return {**encoder_options(encoder), "encoder": repr(encoder)}
    return {**encoder_options(encoder), "key_columns": key_width(encoder)}


@reading(*KEY_SPELLING)
def history(
    store: Store,
    key_text: Annotated[str, Argument(metavar="KEY", help="Written like a cue.")],
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Print the journal's entries for exactly this key, oldest first."""
    with open_memory(store) as memory:
        events = memory.history(typed_batch(memory.encoder, [key_text], options).keys[0])
    if not events:
        say("the journal has no entry for this key")
        raise Exit(NOT_FOUND)
    for event in events:
        if as_json:
            _show(event._asdict() | {"value": json_label(event.value)}, as_json)
        else:
            print(event.entry, event.action, one_line(event.value), event.copies, sep="\t")


def _show(fields: dict[str, Any], as_json: bool) -> None:
    if as_json:
        sys.stdout.write(json_line(fields))
    else:
        for name, value in fields.items():
            print(name, CONTROL.sub(code_point, format_label(value)), sep="\t")
