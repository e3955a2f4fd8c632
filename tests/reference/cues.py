"""How a PhaseVectorMemory answers. A cue is the bytes of a key."""

import math
from collections import Counter, defaultdict

from reference import text, trie
from reference.atoms import value_of
from reference.evidence import Match, leads, threshold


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


def from_text(memory, cue, k, force):
    vector = memory.vector(cue)
    rough = [(shard.product(r, vector) * shard.unit >> 32, row) for shard, r, row in memory.rows()]
    rough.sort(key=lambda scored: (-scored[0], scored[1].address))
    rescored = [row for _, row in rough[: 32 * k]]
    offers = _offers(rescored, cue)
    reached = [score for _, score in offers[:k] if score >= memory.min_score]
    if reached:
        slack = math.isqrt((9 * memory.leaf_size << 31) // memory.span)
        floor = math.floor(reached[-1] * 65536) - slack
        offers = _offers(rescored + [row for score, row in rough[32 * k :] if score >= floor], cue)
    margins = leads([score for _, score in offers])
    return [
        Match(value_of(value), score, margin, 0.0)
        for (value, score), margin in zip(offers[:k], margins, strict=False)
        if force or score >= memory.min_score
    ]


def _offers(rows, cue):
    """Each value with its best score, in rank order."""
    offers = []
    for row in rows:
        largest = max(count for _, _, count in row.facts)
        for key, value, count in row.facts:
            overlap = text.overlap(value_of(key), value_of(cue))
            offers.append((overlap * (float(count) / float(largest)), count, value))
    best = {}
    for score, _, value in sorted(offers, key=lambda offer: (-offer[0], -offer[1], offer[2])):
        best.setdefault(value, score)
    return list(best.items())
