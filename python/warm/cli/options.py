"""The arguments and options that several commands have."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from warm.cli.arguments import as_typed
from warm.tables.table import DateOrder, DecimalMark, LabelType, ReadOptions

Store = Annotated[Path, Argument(metavar="STORE", help="A .warm file.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
FromTable = Annotated[
    Path | None, Option("--from", metavar="TABLE", help="Read a table, or with - standard input.")
]


def _option(kind: Any, name: str, metavar: str | None, help: str, **limits: Any) -> Any:
    return Annotated[kind, Option(name, metavar=metavar, help=help, show_default=False, **limits)]


_TYPES = "str (the default), int, float, bool, bytes or escaped"
# One for each field of ReadOptions.
_READING = {
    "key": _option(
        str | None,
        "--key",
        "COLUMNS",
        "The key's columns, by name or number: x,y or who,at=lat+lon.",
    ),
    "value": _option(str | None, "--value", "COLUMN", "The value's column, by name or number."),
    "values_from": _option(
        Path | None, "--values-from", "TABLE", "The values for the rows of a .npy file."
    ),
    "item_separator": _option(
        str | None, "--item-separator", "TEXT", "What separates the items of a list in a cell."
    ),
    "key_type": _option(LabelType, "--key-type", "TYPE", "For symbols: str, int or bytes."),
    "value_type": _option(LabelType, "--value-type", "TYPE", f"Values are {_TYPES}."),
    "decimal": _option(DecimalMark | None, "--decimal", None, "The decimal mark in keys."),
    "date_order": _option(DateOrder | None, "--date-order", None, "How to read 01/02/2024."),
    "encoding": _option(str | None, "--encoding", "NAME", "The table's text encoding."),
    "separator": _option(str | None, "--separator", "CHAR", "What separates cells, or 'tab'."),
    "quotes": _option(bool | None, "--quotes/--no-quotes", None, 'Whether " encloses cells.'),
    "header_line": _option(int | None, "--header-line", "N", "The line of the header.", min=1),
    "no_header": _option(bool, "--no-header", None, "The table has no header."),
    "skip_line": _option(list[int], "--skip-line", "N", "Leave this line out. Repeatable."),
    "keep_line": _option(list[int], "--keep-line", "N", "This line is data. Repeatable."),
    "skip_empty": _option(bool, "--skip-empty", None, "Leave out rows with an empty key or value."),
}
KEY_SPELLING = ("item_separator", "key_type", "decimal", "date_order")
CUE_TABLE = tuple(name for name in _READING if not name.startswith("value"))

_Command = Callable[..., None]


def reading(*names: str) -> Callable[[_Command], _Command]:
    """Gives a command these fields of ReadOptions (or all) as options, gathered in `options`."""
    names = names or tuple(_READING)

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def gathering(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in names}
            for name in {"key", "value", "item_separator"} & given.keys():
                given[name] = given[name] and as_typed(given[name])
            if given.get("item_separator") == "":
                raise ValueError("--item-separator is empty; for a space, put one in quotes")
            command(**arguments, options=ReadOptions(**given))

        own = inspect.signature(command).parameters
        parameters = [parameter for name, parameter in own.items() if name != "options"] + [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=getattr(ReadOptions, name),
                annotation=_READING[name],
            )
            for name in names
        ]
        gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathering.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathering

    return decorate
