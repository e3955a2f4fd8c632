"""`warm recall`."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any

from typer import Argument, Exit, Option

import warm
from warm import Match
from warm._wording import counted
from warm.cli.arguments import open_memory, table_batches, typed_batch
from warm.cli.command import NOT_FOUND
from warm.cli.console import say, working
from warm.cli.options import CUE_TABLE, FromTable, Json, Store, reading
from warm.encode import Record, Symbol
from warm.memory import Memory
from warm.tables.facts import Batch
from warm.tables.labels import escape, json_label, json_line, one_line
from warm.tables.table import LabelType, ReadOptions


@reading(*CUE_TABLE)
def recall(
    store: Store,
    cues: Annotated[
        list[str] | None, Argument(metavar="CUE", help="Such as 27, -33.9,18.4, Zurich or a=1,b=x.")
    ] = None,
    *,
    table: FromTable = None,
    top: Annotated[
        int | None, Option(min=1, metavar="K", help="Up to K values for a cue, best first.")
    ] = None,
    guess: Annotated[bool, Option("--guess", help="Answer with the best, however weak.")] = False,
    as_json: Json = False,
    options: ReadOptions,
) -> None:
    """Print the value that each cue points to, a tab and its score."""
    if bool(cues) == bool(table):
        raise ValueError("give either a cue or --from TABLE")
    with open_memory(store) as memory:
        if isinstance(memory, warm.FrozenMemory) and memory.solved and not guess:
            raise ValueError(
                f"{store} is a solved field, which cannot tell strangers from its keys; "
                "pass --guess for keys that you know it holds"
            )
        # A program may have stored the symbol 7, which is not the text that was typed.
        may_be_int = isinstance(memory.encoder, Symbol) and options.key_type == LabelType.STR
        may_be_int &= any(cue.isdecimal() for cue in cues or ())
        if isinstance(memory.encoder, Record) and _may_be_one_record(cues or ()):
            say("each argument is a cue of its own; join the fields of one cue with commas")
        printer = _Printer(memory, top, guess, as_json, is_lone=len(cues or ()) == 1)
        if table is None:
            printer.answer([typed_batch(memory.encoder, cues or (), options)])
        else:
            with (
                working("Recalling", prints_results=True) as status,
                table_batches(memory.encoder, table, options, status, with_value=False) as batches,
            ):
                printer.answer(batches)
    if not printer.matched:
        hint = "; for a symbol that is an int, pass --key-type int" * may_be_int
        say(f"no match{hint}" if printer.asked else "there are no cues")
        raise Exit(NOT_FOUND)
    if printer.matched < printer.asked:
        say(f"no match for {printer.asked - printer.matched:,} of {counted(printer.asked, 'cue')}")


def _may_be_one_record(cues: Sequence[str]) -> bool:
    names = {cue.partition("=")[0] for cue in cues if cue.count("=") == 1}
    return len(names) == len(cues) > 1


class _Printer:
    def __init__(
        self, memory: Memory, top: int | None, guess: bool, as_json: bool, *, is_lone: bool
    ) -> None:
        self._memory, self._top, self._guess, self._is_lone = memory, top, guess, is_lone
        self._format = self._json if as_json else self._text
        self.asked = self.matched = 0

    def answer(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.asked += len(batch.lines)
            sys.stdout.write("".join(self._lines(batch)))

    def _lines(self, batch: Batch) -> Iterable[str]:
        if self._top:
            answers = [self._best(batch, row, self._top) for row in range(len(batch.lines))]
            self.matched += sum(map(bool, answers))
            return map(self._format, batch.cues(), answers)
        with batch.blaming():
            matches = self._memory.recall_many(batch.keys, force=self._guess)
        self.matched += int(matches.found.sum())
        if self._format == self._json or self._is_lone:
            return map(self._format, batch.cues(), ([match] if match else [] for match in matches))
        # A long table is much faster by whole columns, with each value escaped once.
        shown = lru_cache(maxsize=None, typed=True)(one_line)
        pairs = zip(matches.values, matches.scores.tolist(), strict=True)
        return ["\t\n" if v is None else f"{shown(v)}\t{score:.3f}\n" for v, score in pairs]

    def _best(self, batch: Batch, row: int, k: int) -> list[Match]:
        with batch.blaming(row):
            return self._memory.top(batch.keys[row], k, force=self._guess)

    def _text(self, cue: str, matches: list[Match]) -> str:
        # With one line a cue, the lines match the cues. With several, each must name its cue.
        end = f"\t{escape(cue)}\n" if self._top and not self._is_lone else "\n"
        if not matches:
            return "" if self._is_lone else "\t" + end
        return "".join([f"{one_line(match.value)}\t{match.score:.3f}{end}" for match in matches])

    def _json(self, cue: str, matches: list[Match]) -> str:
        if self._top:
            return json_line({"cue": cue, "matches": list(map(_fields, matches))})
        return json_line({"cue": cue} | (_fields(matches[0]) if matches else {"value": None}))


def _fields(match: Match) -> dict[str, Any]:
    names = ("value", "score", "margin", "noise", "exact")
    return {name: json_label(getattr(match, name)) for name in names}
