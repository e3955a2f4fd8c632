"""The 128-bit hash of a key or label, which gives spots and sparse vectors."""

import struct

from xxhash import xxh3_128_intdigest

from reference.atoms import atom
from reference.notation import hashed, u64


def seeds_of(purpose, data):
    return struct.unpack("<4Q", hashed(purpose, data))


def hash128(seeds, label):
    if isinstance(label, str):
        data, which = label.encode(), 1
    elif isinstance(label, bytes):
        data, which = label, 2
    elif type(label) is int and -(2**63) <= label < 2**63:
        data, which = u64(label % 2**64), 0
    else:
        data, which = atom(label), 3
    return xxh3_128_intdigest(data, seeds[which])


def words(purpose, seed, label, count):
    """The first words of `quick(purpose, seed, label)`."""
    high, low = divmod(hash128(seeds_of(purpose, u64(seed)), label), 2**64)
    steps = ((low + i * (high | 1)) % 2**64 for i in range(count))
    return [(x ^ (x >> 32)) * 0xD6E8FEB86659FD93 % 2**64 for x in steps]
