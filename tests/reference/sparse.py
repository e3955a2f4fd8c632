"""Sparse vectors. Each is a list of its indices, ascending, and counts are a dict by index."""

import functools
from collections import Counter

from reference.notation import ilog2, pow2
from reference.quick import words
from reference.text import mix


def below(word, n):
    return word * n >> 64


def stretched(drawn, dim):
    """An index in each of as many stretches as there are words."""
    length, longer = divmod(dim, len(drawn))
    return [
        i * length + min(i, longer) + below(word, length + (i < longer))
        for i, word in enumerate(drawn)
    ]


def symbol(label, dim, active, seed=0):
    return stretched(words("sparse", seed, label, active), dim)


def random(j, dim, active, seed):
    chosen = set()
    for top, word in enumerate(words("sparse random", seed, j, active), dim - active):
        index = below(word, top + 1)
        chosen.add(top if index in chosen else index)
    return sorted(chosen)


def name_of(role):
    return sum(mix(0, index) for index in role) % 2**64


def _permutation(name, dim):
    """`P` and its inverse."""
    n = ilog2(pow2(dim))
    rounds = [(w | 1, w >> 32) for w in (mix(name, r) for r in range(4))]
    undone = [(pow(times, -1, 2**n), plus) for times, plus in reversed(rounds)]

    def fold(x):
        # It shifts by at least half of the bits, so it is its own inverse.
        return x ^ (x >> (n + 1) // 2)

    def forwards(x):
        for r, (times, plus) in enumerate(rounds):
            x = ((fold(x) if r else x) * times + plus) % 2**n
        return x

    def backwards(x):
        for r, (times, plus) in enumerate(undone):
            x = ((fold(x) if r else x) - plus) * times % 2**n
        return x

    return forwards, backwards


def _walk(step, dim, x):
    x = step(x)
    while x >= dim:
        x = step(x)
    return x


def bind(role, filler, dim, method="permutation", inverse=False):
    if method == "xor":
        return sorted(set(role) ^ set(filler))
    name = name_of(role)
    if method == "involution":
        mask = 1 + below(mix(name, 0), dim - 1)
        return sorted(x ^ mask for x in filler)
    if method == "hash":
        return sorted({below(mix(name, x), dim) for x in filler})
    return sorted(map(functools.partial(_walk, _permutation(name, dim)[inverse], dim), filler))


def unbind(bound, role, dim, method="permutation"):
    if method == "hash":
        raise ValueError("a hash has no inverse")
    return bind(role, bound, dim, method, inverse=True)


def permute(vector, shift, dim):
    return sorted((x + shift) % dim for x in vector)


def similarity(a, b):
    either = len(set(a) | set(b))
    return len(set(a) & set(b)) / either if either else 1.0


def thin(vector, active, seed=0, fixed=False):
    ranks = [mix(mix(seed, 0), index) for index in vector]
    if not fixed:
        ranks = map(mix, ranks, vector[1:] + vector[:1])
    return sorted(index for _, index in sorted(zip(ranks, vector, strict=True))[:active])


def ranked(counts):
    """The indices that `counts` has, in rank order."""
    salt = sum(mix(0, index) * count for index, count in counts.items()) % 2**64
    return sorted(counts, key=lambda index: (-counts[index], mix(salt, index)))


def majority(vectors, active=None, min_share=0.0):
    counts = Counter(index for vector in vectors for index in vector)
    active = max(map(len, vectors)) if active is None else active
    return sorted([x for x in ranked(counts) if counts[x] / len(vectors) >= min_share][:active])
