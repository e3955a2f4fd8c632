"""Block codes. Each is a list of positions, and a field has a row of Python ints for each block."""

import numpy as np

from reference import sparse
from reference.quick import words


def indices(code, dim):
    return [block * (dim // len(code)) + position for block, position in enumerate(code)]


def symbol(label, dim, blocks, seed=0):
    return [index % (dim // blocks) for index in sparse.symbol(label, dim, blocks, seed)]


def random(j, dim, blocks, seed):
    drawn = words("sparse random", seed, j, blocks)
    return [index % (dim // blocks) for index in sparse.stretched(drawn, dim)]


def bind(a, b, dim):
    return [(x + y) % (dim // len(a)) for x, y in zip(a, b, strict=True)]


def unbind(bound, role, dim):
    return bind(bound, [-position for position in role], dim)


def permute(code, shift):
    """For a code or a field."""
    return [code[(block - shift) % len(code)] for block in range(len(code))]


def similarity(a, b):
    return sum(x == y for x, y in zip(a, b, strict=True)) / len(a)


def bundle(codes, dim):
    field = np.zeros((len(codes[0]), dim // len(codes[0])), object)
    for code in codes:
        field[range(len(code)), code] += 1
    return field


def bind_field(field, code):
    return np.array([np.roll(row, position) for row, position in zip(field, code, strict=True)])


def unbind_field(field, code):
    return bind_field(field, [-position for position in code])


def normalize(field):
    first = {}
    for index in sparse.ranked(dict(enumerate(field.ravel().tolist()))):
        first.setdefault(*divmod(index, field.shape[1]))
    return [first[block] for block in range(len(field))]
