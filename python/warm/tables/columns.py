"""Which columns hold the key and the value, and the rows in which all of them are filled."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from warm.tables.cells import Cells
from warm.tables.dates import date_fields
from warm.tables.table import TYPE_SUFFIX, Chunk, Table, TableError, folded, quoted, split_field

_LATITUDE = re.compile(r"(.*[\W_])?lat(itude)?([\W_].*)?")
_LONGITUDE = re.compile(r"(.*[\W_])?(lon|lng|long|longitude)([\W_].*)?")
_NUMERIC = re.compile(r"[-+−]?\.?\d[-+\d.,:/eTZ ]*")
_MOST_NAMES_SHOWN = 20


class Field(NamedTuple):
    name: str
    columns: list[int]


class Columns(NamedTuple):
    table: Table
    keys: list[int]
    value: int | None
    """None in a table of cues."""
    fields: dict[str, list[int]] | None = None
    """The columns of each field of a record. A row may leave all but one of them empty."""

    @property
    def positions(self) -> dict[str, list[int]]:
        """Where the columns of each field are in a chunk."""
        counter = count()
        return {name: [next(counter) for _ in own] for name, own in (self.fields or {}).items()}

    def key_cells(self) -> Cells:
        width = len(self.keys)
        return Cells(self.table, self.used, self.chunks).through(
            lambda chunk: Chunk(chunk.lines, chunk.columns[:width]), self.keys
        )

    @property
    def used(self) -> list[int]:
        return self.keys if self.value is None else [*self.keys, self.value]

    def chunks(self, extra: Sequence[int] = (), *, report: bool = False) -> Iterator[Chunk]:
        """The used columns and then the `extra` ones, which may have empty cells."""
        table, used = self.table, self.used
        width, skipped, first_skipped = len(self.keys), 0, 0
        for chunk in table.chunks([*used, *extra]):
            needed: list[Sequence[object]] = [*chunk.columns[: len(used)]]
            blamed = [[column] for column in used]
            if self.fields is not None and any(map(all, needed[:width])):
                del needed[:width], blamed[:width]
            elif self.fields is not None:
                needed[:width] = [list(map(any, zip(*needed[:width], strict=True)))]
                blamed[:width] = [self.keys]
            if not all(map(all, needed)):
                filled = list(map(all, zip(*needed, strict=True)))
                row = filled.index(False)
                if not table.options.skip_empty:
                    empty = [n for n, cells in zip(blamed, needed, strict=True) if not cells[row]]
                    cause = "the cell is empty; fill it, or leave such rows out with --skip-empty"
                    raise table.error(chunk.lines[row], empty[0], cause)
                first_skipped = first_skipped if skipped else chunk.lines[row]
                skipped += filled.count(False)
                chunk = chunk.keeping(filled)
            if chunk.lines:
                yield chunk
        if skipped and report:
            table.listener.note(
                f"{table.name}: left out {skipped:,} row{'s' * (skipped > 1)} with an empty cell, "
                f"from {table.row_word} {first_skipped} on"
            )

    def as_place(self) -> "Columns | None":
        """With the latitude first, if the names of the key's columns say that it is a place."""
        place = place_among(self.table, self.keys) if len(self.keys) == 2 else None
        return self._replace(keys=place) if place else None


def find_columns(
    table: Table, width: int | None, *, with_value: bool, keys: Sequence[int] = ()
) -> Columns:
    """The columns that the options name, or else the only ones that can be meant.

    `width` is the number of columns in a key, if that is known. `keys` are those of a record.
    """
    options = table.options
    is_record = bool(keys)
    keys = list(keys) or [column for field in named_fields(table) for column in field.columns]
    value = _named(table, options.value) if with_value and options.value is not None else None
    free = [column for column in visible(table) if column not in (*keys, value)]
    guessed = not keys or (with_value and value is None)
    if with_value and value is None and (found := called(table, free, "value")):
        value = found[0]
        free.remove(value)
    if not keys and with_value and len(table.names) == 2 and not table.names[0]:
        keys = [0]  # the index of a pandas Series
    if not keys:
        keys = _guess_keys(table, free, width, spare=int(with_value and value is None))
        free = [column for column in free if column not in keys]
    if with_value and value is None:
        if len(free) != 1:
            raise name_it(table, "name the value's column with --value")
        value = free[0]
    # One cell may hold all of a point's axes.
    if width is not None and len(keys) not in (width, 1):
        raise name_it(table, f"this key takes {width} of them, and --key names {len(keys)}")
    columns = Columns(table, keys, value)
    if guessed or all(name.strip().isdecimal() for name in options.key_names):
        _refuse_data_as_header(columns)
    # Numbers do not show that the first row is a header, so that is a choice as well.
    is_numbered = all(name.strip().isdecimal() for name in options.column_names)
    chose_header = table.header_line and options.header_line is None
    if guessed or (is_numbered and chose_header):
        chosen = {} if is_record else {"--key": ",".join(map(table.label, keys))}
        _report(table, chosen | ({} if value is None else {"--value": table.label(value)}))
    return columns


def find_value(table: Table, *, report: bool = True) -> int:
    """The value's column, where no key's columns have been ruled out."""
    if table.options.value is not None:
        return _named(table, table.options.value)
    found = called(table, visible(table), "value") or visible(table)
    if len(found) != 1:
        raise name_it(table, "name the value's column with --value")
    if report:
        _report(table, {"--value": table.label(found[0])})
    return found[0]


def _report(table: Table, chosen: dict[str, str]) -> None:
    choices = [" ".join(f"{option} {quoted(text)}" for option, text in chosen.items())]
    if table.header_line and table.options.header_line is None:
        choices.append(f"taking line {table.header_line} for a header (else pass --no-header)")
    if chosen:
        table.listener.note(f"{table.name}: chose {', '.join(choices)}")


def _key_entries(table: Table) -> list[tuple[str | None, list[str]]]:
    """What --key says. A column's own name may hold a comma or an equals sign."""
    if (key := table.options.key) is None:
        return []
    everywhere = range(len(table.names))
    entries = [key] if called(table, everywhere, key) else key.split(",")
    return [(None, [e]) if called(table, everywhere, e) else split_field(e) for e in entries]


def names_fields(table: Table) -> bool:
    """Whether --key has an entry such as `home=lat+lon`."""
    return any(name is not None for name, _ in _key_entries(table))


def named_fields(table: Table) -> list[Field]:
    """The entries of --key. Fields keep the names as typed, however a header spells them."""
    fields = []
    for name, given in _key_entries(table):
        own = [_named(table, column) for column in given]
        typed = given[0].strip()
        fields.append(Field(name or (table.label(own[0]) if typed.isdecimal() else typed), own))
    return fields


def type_column(table: Table, column: int) -> int | None:
    """The column that gives the type of each cell in another."""
    found = called(table, range(len(table.names)), table.names[column] + TYPE_SUFFIX)
    return found[0] if found else None


def visible(table: Table) -> list[int]:
    names = enumerate(table.names)
    return [column for column, name in names if name and not folded(name).endswith(TYPE_SUFFIX)]


def called(table: Table, among: Sequence[int], name: str) -> list[int]:
    """The one column of this name, if there is one. Case matters only to tell two apart."""
    alike = [column for column in among if folded(table.names[column]) == folded(name)]
    found = [column for column in alike if table.names[column] == name] or alike
    if len(found) > 1:
        numbers = " and ".join(str(column + 1) for column in found)
        place = table.place(table.header_line) if table.header_line else table.name
        raise TableError(
            f"{place}: columns {numbers} are each called {quoted(name)}; "
            "give --key or --value the number of the one you mean"
        )
    return found


def _named(table: Table, name: str) -> int:
    if found := called(table, range(len(table.names)), name):
        return found[0]
    if name.strip().isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    raise name_it(table, f"none is called {quoted(name)}")


def place_among(table: Table, columns: Sequence[int]) -> list[int] | None:
    found = [
        [column for column in columns if pattern.fullmatch(folded(table.names[column]))]
        for pattern in (_LATITUDE, _LONGITUDE)
    ]
    return found[0] + found[1] if list(map(len, found)) == [1, 1] and found[0] != found[1] else None


def _guess_keys(table: Table, free: list[int], width: int | None, spare: int) -> list[int]:
    """`spare` is 1 if the value's column is among the free ones."""
    if width in (None, 1) and (keys := called(table, free, "key")):
        return keys
    keys = []
    while found := called(table, free, f"key{len(keys) + 1}"):
        keys += found
    if keys and width in (None, len(keys)):
        return keys
    if width in (None, 2) and (place := place_among(table, free)):
        return place
    if len(free) == (width or 1) + spare and (table.has_column_order or len(free) == 1):
        return free[: width or 1]
    raise name_it(table, "name the key's with --key")


def _refuse_data_as_header(columns: Columns) -> None:
    table = columns.table
    if table.header_line and table.options.header_line is None:
        for column in columns.used:
            if _NUMERIC.fullmatch(table.names[column]) or _is_date_key(columns, column):
                raise table.error(
                    table.header_line,
                    (),
                    f"{quoted(table.names[column])} looks like data, not a column's name; "
                    "pass --no-header, or say where the header is with --header-line",
                )


def _is_date_key(columns: Columns, column: int) -> bool:
    return column in columns.keys and date_fields(columns.table.names[column]) is not None


def name_it(table: Table, remedy: str) -> TableError:
    names = [quoted(table.names[column]) for column in visible(table)]
    shown = ", ".join(names[:_MOST_NAMES_SHOWN]) + ", ..." * (len(names) > _MOST_NAMES_SHOWN)
    where = f" on line {table.header_line}" if table.header_line else ""
    return TableError(f"{table.name} has the columns {shown or '(none)'}{where}; {remedy}")
