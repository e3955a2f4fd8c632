"""The `warm` command. docs/cli.md is its manual."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import warm
from warm.cli.command import Command

# More than a chunk's rows, which die young. Collecting among them takes a third of reading's time.
GC_THRESHOLD = 50_000

# Each command and the module that defines it, in the order of the help.
_COMMANDS = {
    "build": "build",
    "recall": "recall",
    "verify": "examine",
    "add": "edit",
    "remove": "edit",
    "merge": "rewrite",
    "info": "examine",
    "history": "examine",
    "export": "rewrite",
    "compact": "rewrite",
    "repair": "rewrite",
    "plot": "rewrite",
    "reproduce": "reproduce",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"warm {warm.__version__}")
        raise typer.Exit


def _warm(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Store the facts of a table, and recall them from inexact cues.

    The exit status is 0 for success or a match, 1 for no match or a failed verification, and 2
    for a wrong call or bad input.
    """


def _app(arguments: Sequence[str]) -> typer.Typer:
    """With only the commands that these arguments need, since the others take time to load."""
    app = typer.Typer(
        callback=_warm,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    named = [word for word in arguments[:1] if word in _COMMANDS]
    for name in named or _COMMANDS:
        app.command(cls=Command)(getattr(import_module(f"warm.cli.{_COMMANDS[name]}"), name))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    app = _app(sys.argv[1:] if arguments is None else arguments)
    try:
        # On Windows, Typer would rewrite a cue such as `~` or `$HOME`, even one in quotes.
        app(arguments, prog_name="warm", windows_expand_args=False)
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def run() -> NoReturn:
    """The program: `main`, in a process of its own."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would add a carriage return to each line break, even inside an exported value.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Leaving by an exception removes drafts and rolls back, which the default handler would not.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(GC_THRESHOLD)
    gc.freeze()  # what the imports made lives to the end, so no collection need walk it
    sys.exit(main())
