"""The keys in the columns of a pandas DataFrame."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, TypeAlias

from warm.encode import Encoder, Record

_Columns: TypeAlias = str | Sequence[str]
Key: TypeAlias = _Columns | Mapping[str, _Columns]
"""The columns of a key, or of each field of a record."""


class KeyColumns:
    def __init__(self, encoder: Encoder, key: Key) -> None:
        self._fields = fields = _record_fields(encoder, key)
        self.names = [name for own in fields.values() for name in own] if fields else _listed(key)

    def read(self, frame: Any) -> Any:
        """A key for each row, as `insert_many` takes them."""
        return _records(frame, self._fields) if self._fields else _keys(frame, self.names)


def _listed(columns: Iterable[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def _record_fields(encoder: Encoder, key: Key) -> dict[str, list[str]]:
    """The columns of each field, or nothing if the keys are not records."""
    if not isinstance(encoder, Record):
        if isinstance(key, Mapping):
            raise TypeError(f"key maps fields to columns only for a Record, not for {encoder!r}")
        return {}
    given = key if isinstance(key, Mapping) else {name: name for name in _listed(key)}
    if not given or not given.keys() <= encoder.fields.keys():
        raise ValueError(
            f"key names {list(given)}, and the fields are {list(encoder.fields)}; "
            "pair them up as in key={field: column}"
        )
    return {field: _listed(columns) for field, columns in given.items()}


def _keys(frame: Any, names: list[str]) -> Any:
    if len(names) == 1:
        return frame[names[0]]
    if len(set(frame.dtypes[names])) == 1:
        return frame[names]
    return _tuples(frame, names)  # one array for ints and floats would round the ints


def _tuples(frame: Any, names: list[str]) -> list[tuple[Any, ...]]:
    return list(zip(*(frame[name].tolist() for name in names), strict=True))


def _records(frame: Any, fields: dict[str, list[str]]) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = [{} for _ in range(len(frame))]
    for field, names in fields.items():
        members = frame[names[0]].tolist() if len(names) == 1 else _tuples(frame, names)
        # A place with one coordinate stays in, for the encoder to refuse.
        filled = frame[names].notna().any(axis=1)
        for record, member in compress(zip(records, members, strict=True), filled):
            record[field] = member
    return records
