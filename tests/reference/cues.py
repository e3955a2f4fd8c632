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
    offers = offers_to(memory, cue, k)
    margins = leads([offer.score for offer in offers])
    taken = takewhile(lambda offer: force or _convinces(memory, cue, offer), offers[:k])
    return [
        Match(value_of(offer.value), offer.score, margin, 0.0)
        for offer, margin in zip(taken, margins, strict=False)
    ]


def offers_to(memory, cue, k):
    encoder, vector = memory.encoder, memory.vector(cue)
    rough = [(shard.product(r, vector) * shard.unit >> 32, row) for shard, r, row in memory.rows()]
    rough.sort(key=lambda scored: (-scored[0], scored[1].address))
    rescored = [row for _, row in rough[: 32 * k]]
    offers = _offers(encoder, rescored, cue)
    slack = math.isqrt((9 * memory.leaf_size << 31) // memory.span)
    if reached := [offer.score for offer in offers[:k] if offer.score >= memory.min_score]:
        last = reached[-1]
    elif not isinstance(encoder, encoders.Text) and any(offer.score > 0 for offer in offers):
        last, slack = memory.min_score, slack >> 1
    else:
        return offers
    is_embedding = isinstance(encoder, encoders.Embedding)
    fidelity = 0.75 + last * last / 6 if is_embedding else encoder.fidelity(cue)
    floor = math.floor(last * fidelity * 65536) - slack
    rescored += [row for score, row in rough[32 * k :] if score >= floor]
    return _offers(encoder, rescored, cue)


def _offers(encoder, rows, cue):
    """Each value's best, in rank order."""
    offers = []
    for row in rows:
        largest = max(count for _, _, count in row.facts)
        for key, value, count in row.facts:
            score = encoder.likeness(key, cue) * (float(count) / float(largest))
            offers.append(Offer(score, count, value, key))
    best = {}
    for offer in sorted(offers, key=lambda one: (-one.score, -one.count, one.value, one.key)):
        best.setdefault(offer.value, offer)
    return list(best.values())


def _convinces(memory, cue, offer):
    if offer.score < memory.min_score:
        return False
    if not isinstance(memory.encoder, encoders.Embedding):
        return True
    return _beats_chance(memory, offer.score) and _beats_background(memory, cue, offer)


def _beats_chance(memory, c):
    (size,), keys = memory.encoder.arguments, len(memory.root().rows)
    needed = 2 * ((ilog2(pow2(keys)) << 16) - log2(memory.error_rate))
    return 1 - c * c <= 0 or -log2(1 - c * c) * (size - 1) >= needed


def _beats_background(memory, cue, offer):
    likenesses = sorted(
        memory.encoder.likeness(row.facts[0][0], cue)
        for row in memory.root().rows[:32]
        if all(value != offer.value for _, value, _ in row.facts)
    )
    if len(likenesses) < 8:
        return True
    m = likenesses[len(likenesses) // 2]
    return offer.score - m >= min(memory.min_score, 0.5) * (1 - m)
