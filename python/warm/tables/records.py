"""Which columns hold which field of a record."""

from collections.abc import Sequence

from warm import encode
from warm.tables.columns import (
    Columns,
    Field,
    called,
    find_columns,
    find_value,
    name_it,
    named_fields,
    place_among,
    visible,
)
from warm.tables.kinds import key_width
from warm.tables.nested import field_named
from warm.tables.table import Table, TableError, quoted

WHOLE_KEY = "key:json"
"""The column of an export whose fields have names that cannot head a column."""
_PLACE = "place"


def column_names(name: str, encoder: encode.Encoder) -> list[str]:
    """What an export calls the columns of a field."""
    if isinstance(encoder, encode.Geo):
        return [f"{name}.lat", f"{name}.lon"]
    if isinstance(encoder, encode.Point):
        return [f"{name}.{axis + 1}" for axis in range(encoder.ndim)]
    return [name]


def new_fields(table: Table, keys: Sequence[int] = ()) -> list[Field]:
    """The fields that --key names, or else one for each of `keys`, or for all but the value."""
    if fields := named_fields(table):
        return fields
    if not keys:
        value = find_value(table, report=False)
        keys = [column for column in visible(table) if column != value]
    return [Field(table.label(column), [column]) for column in keys]


def with_place(table: Table, fields: list[Field], apart: Sequence[str]) -> list[Field]:
    """Joins a latitude and a longitude into one field, unless either is to be kept `apart`."""
    single = [own[0] for name, own in fields if len(own) == 1 and name not in apart]
    place = place_among(table, single)
    if place is None or _PLACE in dict(fields):
        return fields
    joined = "+".join(map(table.label, place))
    table.listener.note(f"{table.name}: chose {quoted(f'{_PLACE}={joined}')} as one field")
    others = [field for field in fields if field.columns not in ([place[0]], [place[1]])]
    return [*others, Field(_PLACE, place)]


def as_record(columns: Columns, fields: list[Field]) -> Columns:
    table, names = columns.table, [name for name, _ in fields]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise TableError(f"--key has the field {quoted(twice)} twice")
    # A latitude goes first, in whichever order it was named.
    by_name = {
        name: (place_among(table, own) if len(own) == 2 else None) or own for name, own in fields
    }
    keys = [column for own in by_name.values() for column in own]
    return columns._replace(keys=keys, fields=by_name)


def find_record_columns(table: Table, encoder: encode.Record, *, with_value: bool) -> Columns:
    """The columns of an existing store's fields. A table may have only some of them."""
    encoders = encoder.fields
    if table.options.key is not None:
        fields = _given_fields(table, encoders)
    elif whole := called(table, visible(table), WHOLE_KEY):
        return find_columns(table, None, with_value=with_value, keys=whole)
    else:
        fields = _fields_by_name(table, encoders, with_value)
    keys = [column for _, own in fields for column in own]
    return as_record(find_columns(table, None, with_value=with_value, keys=keys), fields)


def _given_fields(table: Table, encoders: dict[str, encode.Encoder]) -> list[Field]:
    fields = named_fields(table)
    if isinstance(encoders.get(_PLACE), encode.Geo):
        fields = with_place(table, fields, apart=list(encoders))
    found = []
    for given, own in fields:
        try:
            name = field_named(given, list(encoders))
        except ValueError as error:
            raise TableError(f"{error}; pair them up as in --key FIELD=COLUMN") from None
        if len(own) not in (1, width := key_width(encoders[name])):
            raise TableError(
                f"the field {quoted(name)} takes {width} of the columns, not {len(own)}"
            )
        found.append(Field(name, own))
    return found


def _fields_by_name(
    table: Table, encoders: dict[str, encode.Encoder], with_value: bool
) -> list[Field]:
    value = find_value(table, report=False) if with_value and table.options.value else None
    free = [column for column in visible(table) if column != value]
    found: dict[str, list[int]] = {}
    for name, encoder in encoders.items():
        spread = column_names(name, encoder)
        own = [column for part in spread for column in called(table, free, part)]
        if 0 < len(own) < len(spread):
            raise name_it(table, f"the field {quoted(name)} needs all of {', '.join(spread)}")
        if own := own or called(table, free, name):
            found[name] = own
            free = [column for column in free if column not in own]
    places = [name for name, encoder in encoders.items() if isinstance(encoder, encode.Geo)]
    if len(places) == 1 and places[0] not in found and (place := place_among(table, free)):
        found[places[0]] = place
    if not found:
        raise name_it(
            table,
            f"none is one of the fields ({', '.join(encoders)}); "
            "pair them up as in --key FIELD=COLUMN",
        )
    if absent := [name for name in encoders if name not in found]:
        table.listener.note(f"{table.name}: found no column for {', '.join(map(quoted, absent))}")
        found |= {name: own for name in absent if (own := table.late_column(name))}
    return [Field(*pair) for pair in found.items()]
