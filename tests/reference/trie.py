"""Rows, their addresses, and the trie that groups them into leaves."""

import itertools
from typing import NamedTuple

from reference import encoders
from reference.notation import hashed, ilog2, pow2


class Row(NamedTuple):
    address: str
    """In the characters 0 and 1."""
    corner: list[int]
    facts: list[tuple[bytes, bytes, int]]
    """Each (key, value, count), in order."""


class Node(NamedTuple):
    rows: list[Row]
    prefix: str
    children: list
    """Empty for a leaf."""


def raised(position):
    return [coordinate + 2**100 for coordinate in position]


def cell_width(axes):
    return 2 ** (16 - max(1, (ilog2(pow2(axes)) + 1) // 2))


def hash_bits(data):
    return f"{int.from_bytes(hashed('row', data)[:16], 'big'):0128b}"


def place(encoder, key, value):
    """The address and the corner of a fact's row."""
    if not isinstance(encoder, encoders.Continuous):
        return hash_bits(key), []
    position = raised(encoder.position(key))
    width = cell_width(len(position))
    corner = [coordinate // width * width for coordinate in position]
    axes = [f"{coordinate:0128b}" for coordinate in corner]
    return "".join(map("".join, zip(*axes, strict=True))) + hash_bits(value), corner


def rows_of(encoder, counts):
    rows = {}
    for (key, value), count in sorted(counts.items()):
        address, corner = place(encoder, key, value)
        rows.setdefault(address, Row(address, corner, [])).facts.append((key, value, count))
    return sorted(rows.values())


def leaf_size(encoder, dim):
    if isinstance(encoder, encoders.Continuous):
        return min(max(dim // 128, 1), 16)
    if isinstance(encoder, encoders.Record):
        return min(max(dim // max(64, 24 * len(encoder.fields)), 1), 16)
    return 16 if isinstance(encoder, encoders.Symbol) else min(dim // 64, 16)


def _agree(bits):
    return len(set(bits)) == 1


def grow(rows, size):
    columns = zip(*(row.address for row in rows), strict=True)
    prefix = "".join(bits[0] for bits in itertools.takewhile(_agree, columns))
    if len(rows) <= size:
        return Node(rows, prefix, [])
    sides = [[row for row in rows if row.address[len(prefix)] == bit] for bit in "01"]
    return Node(rows, prefix, [grow(side, size) for side in sides])


def leaves(node):
    if not node.children:
        return [node] if node.rows else []
    return [leaf for child in node.children for leaf in leaves(child)]
