"""Values as bytes that sort as the values do."""

import math
import struct

from reference.notation import Reader

BOOL, INT, FLOAT, STR, BYTES = range(5)
TOP_BIT = 1 << 63
ALL_BITS = 2**64 - 1


def atom(value):
    if isinstance(value, bool):
        return bytes([BOOL, value])
    if isinstance(value, int):
        digits = value.to_bytes(value.bit_length() // 8 + 1, "big", signed=True)
        digits = digits.lstrip(b"\xff" if value < 0 else b"\x00")
        header = 0x7FFF - len(digits) if value < 0 else 0x8000 + len(digits)
        return bytes([INT]) + header.to_bytes(2, "big") + digits
    if isinstance(value, float):
        if math.isnan(value):
            raise ValueError("NaN has no atom")
        bits = int.from_bytes(struct.pack(">d", value or 0.0), "big")
        return bytes([FLOAT]) + (bits ^ (ALL_BITS if value < 0 else TOP_BIT)).to_bytes(8, "big")
    if isinstance(value, str):
        return bytes([STR]) + value.encode()
    return bytes([BYTES]) + value


def parts_of(data):
    """The values of atoms laid end to end. A str or bytes runs to the end."""
    reader, parts = Reader(data), []
    while reader:
        parts.append(_read(reader))
    return parts


def value_of(data):
    (value,) = parts_of(data)
    return value


def _read(reader):
    kind = reader.byte()
    if kind == BOOL:
        return bool(reader.byte())
    if kind == INT:
        header = int.from_bytes(reader.take(2), "big")
        if header >= 0x8000:
            return int.from_bytes(reader.take(header - 0x8000), "big")
        return int.from_bytes(b"\xff" + reader.take(0x7FFF - header), "big", signed=True)
    if kind == FLOAT:
        bits = int.from_bytes(reader.take(8), "big")
        bits ^= TOP_BIT if bits & TOP_BIT else ALL_BITS
        return struct.unpack(">d", bits.to_bytes(8, "big"))[0]
    return {STR: bytes.decode, BYTES: bytes}[kind](reader.rest())
