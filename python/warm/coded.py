"""An exact map that keeps no keys."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from warm import _core
from warm._wording import counted
from warm.stored import Stored, Value

Key = str | int | bytes


class CodedStore(Stored, kind=4):
    """A static map in little more than the bits of its values and of a fingerprint.

    It takes a mapping, (key, value) pairs, or keys and their `values` apart. Keys are str, int or
    bytes. Each is answered exactly. Any other key is missing, except that a share of at most
    `error_rate` passes the fingerprint and gets an arbitrary value.

    >>> ports = CodedStore({"http": 80, "ssh": 22})
    >>> ports["ssh"], ports.get("gopher"), ports.get_many(["http", "ftp"], default=0)
    (22, None, [80, 0])
    """

    _native: _core.Coded

    def __init__(
        self,
        items: Mapping[Any, Value] | Iterable[Any] = (),
        values: Iterable[Value] | None = None,
        *,
        error_rate: float = 0.001,
        seed: int = 0,
    ) -> None:
        if values is not None and isinstance(items, Mapping):
            raise TypeError("a mapping has its own values; leave values out, or pass only keys")
        keys, values = _split(items) if values is None else (items, values)
        self._native = _core.Coded.build(keys, values, seed, error_rate)

    def get(self, key: Key, default: Any = None) -> Any:
        """The key's value, or `default`."""
        value = self._native.get(key)
        return default if value is None else value

    def get_many(self, keys: Iterable[Key], default: Any = None) -> list[Any]:
        """What `get` gives for each key in a list or an array."""
        values: list[Any] = self._whole().get_many(keys, default)
        return values

    @property
    def seed(self) -> int:
        return self._native.settings()[0]

    @property
    def error_rate(self) -> float:
        """At most this share of the keys that were not stored get a value."""
        return self._native.settings()[1]

    @property
    def value_bits(self) -> int:
        """The bits that stand for one value."""
        return self._native.settings()[2]

    @property
    def fingerprint_bits(self) -> int:
        """The bits that tell a key from strangers."""
        return self._native.settings()[3]

    def __getitem__(self, key: Key) -> Any:
        value = self._native.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __contains__(self, key: Key) -> bool:
        return self._native.get(key) is not None

    def __iter__(self) -> NoReturn:
        raise TypeError("a CodedStore keeps no keys, so it cannot list them")

    __reversed__ = __iter__

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'key')}, {counted(self.nbytes, 'byte')}"
        return f"CodedStore({size}, error_rate={self.error_rate})"


def _split(items: Any) -> tuple[list[Any], list[Any]]:
    if isinstance(items, dict):
        return list(items), list(items.values())
    keys, values = [], []
    for index, pair in enumerate(items.items() if hasattr(items, "items") else items):
        # A text of two letters would pass for a pair.
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise TypeError(
                f"item {index} is {pair!r:.60}, not a (key, value) pair; give a mapping, pairs, "
                "or keys and values apart"
            )
        key, value = pair
        keys.append(key)
        values.append(value)
    return keys, values
