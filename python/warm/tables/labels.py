"""Values and symbols as text, and back. With its type, each has a spelling that loses nothing."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from warm.tables.table import LabelType, quoted

Label = str | int | float | bool | bytes

_SHORT_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escaped: plain for plain, escaped in _SHORT_ESCAPES.items()}
# Controls, the characters that end a line, and those that reorder one.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_TO_ESCAPE = re.compile(rf"\\|{CONTROL.pattern}|\s\Z")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.?)", re.DOTALL)
_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def code_point(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def escape(text: str) -> str:
    """The text on one line, with nothing that a terminal acts on or a reader trims."""
    return _TO_ESCAPE.sub(lambda match: _SHORT_ESCAPES.get(match[0]) or code_point(match), text)


def _unescape(text: str) -> str:
    def plain(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _UNESCAPES[match[0]]

    return _ESCAPE.sub(plain, text.removeprefix("'"))


def _float(text: str) -> float:
    if math.isnan(number := float(text)):
        raise ValueError
    return number


_PARSERS: dict[str, tuple[Callable[[str], Label], str]] = {
    LabelType.STR: (str, "text"),
    LabelType.INT: (int, "an int"),
    LabelType.FLOAT: (_float, "a float"),
    LabelType.BOOL: (lambda text: {"true": True, "false": False}[text.lower()], "true or false"),
    LabelType.BYTES: (lambda text: bytes.fromhex(text.removeprefix("0x")), "bytes in hex"),
    LabelType.ESCAPED: (_unescape, r"text with the escapes \\, \t, \n, \r and \u0000"),
}


def parse_label(text: str, type_name: str) -> Label:
    if type_name not in _PARSERS:
        raise ValueError(f"its type {quoted(type_name)} is not one of {', '.join(_PARSERS)}")
    parse, expected = _PARSERS[type_name]
    try:
        return parse(text)
    except (ValueError, KeyError):
        raise ValueError(f"{quoted(text)} is not {expected}") from None


def format_label(label: Label) -> str:
    """What `parse_label` reads back, given the name of the label's type."""
    if isinstance(label, bool):
        return str(label).lower()
    return "0x" + label.hex() if isinstance(label, bytes) else str(label)


def json_label(label: Label) -> Label:
    """The label itself if JSON can hold it, and else its spelling."""
    is_infinite = isinstance(label, float) and math.isinf(label)
    return format_label(label) if is_infinite or isinstance(label, bytes) else label


def json_text(content: Any) -> str:
    """JSON with nothing that a terminal acts on."""
    return CONTROL.sub(code_point, _JSON.encode(content))


def json_line(record: dict[str, Any]) -> str:
    return json_text(record) + "\n"


def one_line(label: Label) -> str:
    return escape(label) if isinstance(label, str) else format_label(label)
