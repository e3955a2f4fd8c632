"""Cells that hold a list or an object, whether the format nests them or they are spelt as text."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, Self

import numpy as np

from warm.tables.table import CELL_TOO_LONG, MAX_CELL, Table, folded, quoted

MAX_NESTING = 64
NOT_PLAIN = "it holds an array or an object, where one text, number or time is needed"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_BRACKET = re.compile(r"[][{}]")
# How pandas writes a list or a NumPy array in CSV.
_PYTHON_STRING = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_PYTHON_STRINGS = re.compile(rf"\[((?:{_PYTHON_STRING.pattern}),?\s*)++\]")
_NUMPY_NUMBERS = re.compile(r"\[\s*+([-+]?(\d[-+.e\d]*+|nan|inf|\.\.\.)\s*+)++\]")
_REPEATED = object()
_WORDS = {None: "", True: "true", False: "false"}


class Nested(str):
    """A cell whose format has parsed it already. Spelling out an embedding would be slow."""

    content: Any
    """A list, an array of numbers or a dict."""

    def __new__(cls, content: Any) -> Self:
        cell = super().__new__(cls, "{...}" if isinstance(content, dict) else "[...]")
        cell.content = content
        return cell


def has_nested(cells: Iterable[str]) -> bool:
    return Nested in set(map(type, cells))


def refuse_nested(table: Table, lines: Sequence[int], column: int, cells: list[str]) -> None:
    if has_nested(cells):
        line = lines[list(map(type, cells)).index(Nested)]
        raise table.error(line, [column], NOT_PLAIN)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields = {}
        for name, cell in pairs:
            fields[name] = _REPEATED if name in fields else cell
    return fields


# Numbers keep their spelling, so none is rounded. NaN is how pandas writes a missing cell.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda word: None if word == "NaN" else word,
    object_pairs_hook=_fields,
)


def decode(text: str) -> Any:
    """JSON, with numbers as text. Raises JSONDecodeError, or ValueError if it is too deep."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        brackets = _BRACKET.finditer(_STRING.sub("", text))
        depths = accumulate(1 if bracket[0] in "[{" else -1 for bracket in brackets)
        if any(depth > MAX_NESTING for depth in depths):
            raise ValueError(f"its JSON is nested more than {MAX_NESTING} deep")
    return _DECODER.decode(text)


def as_cell(member: Any) -> str:
    """A member of a list or an object as a cell of its own."""
    if isinstance(member, str):
        if len(member) > MAX_CELL:
            raise ValueError(CELL_TOO_LONG)
        return member
    if member is None or isinstance(member, bool):
        return _WORDS[member]
    if member is _REPEATED:
        raise ValueError("the object has this field twice; remove one")
    return str(member) if isinstance(member, np.number) else Nested(member)


def as_list(cell: str) -> Any:
    """The list or the array that a cell holds, or else None."""
    if isinstance(cell, Nested):
        return None if isinstance(cell.content, dict) else cell.content
    if not cell.startswith("["):
        return None
    if _NUMPY_NUMBERS.fullmatch(cell):
        return cell[1:-1].split()
    with suppress(ValueError, SyntaxError):
        if "'" in cell and _PYTHON_STRINGS.fullmatch(cell):
            return list(map(ast.literal_eval, _PYTHON_STRING.findall(cell)))
        return decode(cell)
    return None


def members(cell: str, separator: str | None) -> Any:
    """What `as_list` finds, or else the parts between separators."""
    if (found := as_list(cell)) is not None:
        if "..." in cell and not isinstance(cell, Nested) and _NUMPY_NUMBERS.fullmatch(cell):
            raise ValueError("NumPy cut this array short with ...; save it as .npy or Parquet")
        return found
    if isinstance(cell, Nested):
        raise ValueError("it holds an object, where a list is needed")
    if separator is None or (cell.startswith("[") and cell.endswith("]")):
        raise ValueError(
            f'{quoted(cell)} is not a list in JSON, such as ["a", "b"] or [0.5, 2]'
            + "; if something else parts its items, name it with --item-separator" * (not separator)
        )
    return [part for part in map(str.strip, cell.split(separator)) if part]


def items(cell: str, separator: str | None) -> list[str]:
    """Each of the `members` as a cell."""
    found = members(cell, separator)
    gaps = np.isnan(found).any() if isinstance(found, np.ndarray) else None in found
    if gaps:
        raise ValueError("an item of the list is null or NaN")
    return list(map(as_cell, found))


def field_named(name: str, fields: Sequence[str]) -> str:
    """Case matters only to tell two fields apart."""
    alike = [name] if name in fields else [one for one in fields if folded(one) == folded(name)]
    if len(alike) != 1:
        raise ValueError(f"{quoted(name)} is not one of the fields: {', '.join(fields)}")
    return alike[0]


def record_cells(cell: str, fields: Sequence[str]) -> list[str]:
    """A cell for each field, from a JSON object or from `name=fern,height=60`."""
    pairs: Iterable[tuple[str, Any]]
    if isinstance(cell, Nested):
        if not isinstance(cell.content, dict):
            raise ValueError("it holds an array, where an object is needed")
        pairs = cell.content.items()
    elif cell.startswith("{"):
        try:
            pairs = decode(cell).items()
        except json.JSONDecodeError as error:
            raise ValueError(f"{quoted(cell)} is not JSON ({error.msg})") from None
    else:
        # Any name before = counts as a field's, so that a misspelt one is not taken for text.
        names = "|".join([*map(re.escape, fields), r"\w[\w. ]*"])
        before, *parts = re.split(rf"(?:^|,) *({names}) *=", cell, flags=re.IGNORECASE)
        if before:
            shape = ",".join(f"{name}=..." for name in fields)
            raise ValueError(f"a record is {shape} or a part of that, not {quoted(cell)}")
        pairs = zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
    given = _fields([(field_named(name, fields), member) for name, member in pairs])
    return [as_cell(given.get(name)) for name in fields]
