"""How a PhaseVectorMemory answers. A cue is the bytes of a key."""

import math
from collections import Counter, defaultdict
from itertools import takewhile
from typing import NamedTuple

from reference import encoders, trie
from reference.atoms import value_of
from reference.evidence import Match, leads, threshold
from reference.fixed import log2
from reference.notation import ilog2, pow2


def from_table(counts, k):
    """The answers of a stored key, from the count of each of its values."""
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    margins = leads([counts[value] for value in ranked])
    return [
        Match(value_of(value), float(counts[value]), float(margin), 0.0, exact=True)
        for value, margin in zip(ranked[:k], margins, strict=False)
    ]


def squared_distance(position, corner):
    width = trie.cell_width(len(corner))
    pairs = zip(position, corner, strict=True)
    return sum(min(max(low - at, at - (low + width - 1), 0), 2**60) ** 2 for at, low in pairs)


def from_continuous(memory, cue, k, force):
    position, vector = trie.raised(memory.encoder.position(cue)), memory.vector(cue)
    rows = [(shard, r, squared_distance(position, row.corner)) for shard, r, row in memory.rows()]

    def within(reach):
        return [(shard, r, shard.product(r, vector)) for shard, r, far in rows if far <= reach]

    heard = within(2**32)
    counted = [
        (shard, r, product)
        for shard, r, product in heard
        if product > threshold(shard.noise, len(heard), memory.error_rate)
    ]
    matches = [match for match in _tally(counted)[:k] if match.score >= memory.min_score]
    if force and rows and not matches:
        return _tally(within(min(far for _, _, far in rows)))[:k]
    return matches


def _tally(rows):
    def score(votes):
        return float(votes) / 2**64

    totals, noises = Counter(), defaultdict(list)
    for shard, r, product in rows:
        _, value, _ = shard.rows[r].facts[0]
        totals[value] += shard.vote(r, product)
        noises[value].append(score(shard.vote(r, shard.noise)))
    ranked = sorted(totals, key=lambda value: (-totals[value], value))
    margins = leads([totals[value] for value in ranked])
    return [
        Match(value_of(value), score(totals[value]), score(margin), _combined(noises[value]))
        for value, margin in zip(ranked, margins, strict=True)
    ]


def _combined(noises):
    # Not sum(), which from Python 3.12 compensates for rounding.
    variance = 0.0
    for noise in sorted(noises):
        variance += noise * noise
    return math.sqrt(variance)


def nearest_heard(memory, cue, value):
    position = trie.raised(memory.encoder.position(cue))
    heard = [row for row in memory.root().rows if squared_distance(position, row.corner) <= 2**32]
    keys = [key for row in heard for key, held, _ in row.facts if held == value]
    return min(keys, key=lambda key: (sum(gap**2 for gap in memory.encoder.gaps(key, cue)), key))


class Offer(NamedTuple):
    score: float
    count: int
    value: bytes
    key: bytes


def from_others(memory, cue, k, force):
    offers = offers_to(memory, cue, k, force)
    margins = leads([offer.score for offer in offers])
    taken = takewhile(lambda offer: force or _convinces(memory, cue, offer), offers[:k])
    return [
        Match(value_of(offer.value), offer.score, margin, 0.0)
        for offer, margin in zip(taken, margins, strict=False)
    ]


def beats_chance(c, size, keys, error_rate):
    needed = 2 * ((ilog2(pow2(keys)) << 16) - log2(error_rate))
    return 1 - c * c <= 0 or -log2(1 - c * c) * (size - 1) >= needed


def _likeness(memory, cue, force=False):
    """Of a key's bytes."""

    def passes(c, size):
        is_high = c >= min(memory.min_score / 0.75, 0.6)
        return is_high and beats_chance(c, size, len(memory.root().rows), memory.error_rate)

    if force or isinstance(memory.encoder, encoders.Embedding):
        return lambda key: memory.encoder.likeness(key, cue)
    return lambda key: memory.encoder.likeness(key, cue, passes)


def offers_to(memory, cue, k, force=False):
    encoder, vector, likeness = memory.encoder, memory.vector(cue), _likeness(memory, cue, force)
    rough = [(shard.product(r, vector) * shard.unit >> 32, row) for shard, r, row in memory.rows()]
    rough.sort(key=lambda scored: (-scored[0], scored[1].address))
    rescored = [row for _, row in rough[: 32 * k]]
    offers = _offers(rescored, likeness)
    slack = math.isqrt((9 * memory.leaf_size << 31) // memory.span)

    def rough_of(s):
        is_embedding = isinstance(encoder, encoders.Embedding)
        return math.floor(s * (0.75 + s * s / 6 if is_embedding else encoder.fidelity(cue)) * 65536)

    may_be_hidden = any(offer.score > 0 for offer in offers) or 2 * rough_of(1) < 3 * slack
    if reached := [offer.score for offer in offers[:k] if offer.score >= memory.min_score]:
        floor = rough_of(reached[-1]) - slack
    elif may_be_hidden and not isinstance(encoder, encoders.Text):
        floor = rough_of(memory.min_score) - slack // 2
    else:
        return offers
    return _offers(rescored + [row for score, row in rough[32 * k :] if score >= floor], likeness)


def _offers(rows, likeness):
    """Each value's best, in rank order."""
    offers = []
    for row in rows:
        largest = max(count for _, _, count in row.facts)
        for key, value, count in row.facts:
            score = likeness(key) * (float(count) / float(largest))
            offers.append(Offer(score, count, value, key))
    best = {}
    for offer in sorted(offers, key=lambda one: (-one.score, -one.count, one.value, one.key)):
        best.setdefault(offer.value, offer)
    return list(best.values())


def _convinces(memory, cue, offer):
    if offer.score < memory.min_score:
        return False
    if not (sizes := memory.encoder.embedding_sizes()):
        return True
    c, rows, likeness = offer.score, memory.root().rows, _likeness(memory, cue)

    def stands_out(m):
        if c < 1 <= m:
            return False
        lead = 1.0 if c >= 1 else (c - m) / (1 - m)
        is_nested = not isinstance(memory.encoder, encoders.Embedding)
        return lead >= min(memory.min_score, 0.5) and (
            is_nested or beats_chance(lead, sizes[0], len(rows), memory.error_rate)
        )

    others = [row for row in rows[:1024] if all(fact[1] != offer.value for fact in row.facts)]
    others = sorted(likeness(row.facts[0][0]) for row in others[:32])
    usual = others[(len(others) - 1) // 2] if len(others) >= 2 else 0.0
    return stands_out(max(likeness(row.facts[0][0]) for row in rows[:32])) or stands_out(usual)
