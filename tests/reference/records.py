"""The records that journal entries and pages are made of."""

import numpy as np

from reference.notation import Reader, sized, u64

ADD, REMOVE, ADD_VECTOR, REMOVE_VECTOR, ADD_SUMS, COUNT = range(1, 7)
STRENGTH, DROP, PIN, UNPIN, TICK, DECAY = range(7, 13)


def record(action, key, value, count):
    return bytes([action]) + sized(key) + sized(value) + u64(count)


def records_of(entry):
    reader = Reader(entry)
    while reader:
        yield reader.byte(), reader.sized(), reader.sized(), reader.u64()


def pack(field):
    sums = field.ravel().tolist()
    width = max((~n if n < 0 else n).bit_length() // 8 + 1 for n in sums)
    return bytes([width]) + b"".join(n.to_bytes(width, "little", signed=True) for n in sums)


def unpack(packed):
    width = packed[0]
    starts = range(1, len(packed), width)
    sums = [int.from_bytes(packed[at : at + width], "little", signed=True) for at in starts]
    return np.array(sums, object).reshape(-1, 2)
