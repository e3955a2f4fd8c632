"""Mutations of valid settings, entries and pages, as a forger with correct hashes would give them.

For a longer run: python tests/test_store_fuzz.py SEED TRIALS
"""

import math
import random
import struct
import sys
import warnings
from collections import Counter
from contextlib import suppress
from functools import cache

import pytest

from store_support import KEYS, Child, cap_memory, parts_of
from support import needs_fork
from warm import (
    Codebook,
    CodedStore,
    HolographicMemory,
    Metabolism,
    PhaseVector,
    PhaseVectorMemory,
    VerificationError,
    encode,
)
from warm._core import Storage, blake3
from warm.memory import wrap
from warm.sparse import BloomBundle, CountingBundle, SparseVector

WORDS = [0, 1, 2, 255, 2**16, 2**31, 2**32 - 1, 2**40, 2**53, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
WORDS += [0x7FF << 52, 0x7FF8 << 48]  # infinity and NaN
VALUES = ["text", 7, -(2**63), 0.5, True, b"\0"]
STRUCTURED = [
    (encode.Embedding(5), lambda n: [n % 7 - 3, n % 11, 9, n // 7, -n]),
    (encode.Sequence(encode.Text()), lambda n: f"go {n} to {n % 9}".split()[: n % 5]),
    (
        encode.Record(
            id=encode.Symbol(), at=encode.Geo(50), path=encode.Sequence(encode.Embedding(2))
        ),
        lambda n: {"id": n, "at": (n % 80, n) if n % 2 else None, "path": [(1, n)] * (n % 3)},
    ),
    (
        encode.Sequence(encode.Record(a=encode.Number(1), b=encode.Record(c=encode.Symbol()))),
        lambda n: [{"a": n / 2}, {"b": {"c": n % 4}}],
    ),
]


def mutated(data, draws):
    data = bytearray(data)
    for _ in range(draws.choice([1, 1, 1, 2, 4])):
        # The start has the headers, and most of the rest of a page is fields.
        at = draws.randrange(min(len(data), draws.choice([40, 400, 10**9, 10**9])) or 1)
        other, length = draws.randrange(len(data) or 1), draws.choice([1, 4, 8, 31, 60, 500])
        match draws.randrange(7):
            case 0 | 1:
                data[at : at + 1] = bytes(b ^ 1 << draws.randrange(8) for b in data[at : at + 1])
            case 2:
                data[at : at + 1] = [draws.choice([0, 1, 2, 3, 4, 5, 6, 127, 128, 255])]
            case 3:
                word = struct.pack("<Q", draws.choice(WORDS))[: draws.choice([4, 8, 8])]
                data[at : at + len(word)] = word
            case 4:
                del data[at : draws.choice([at + length, None])]
            case 5:
                data[at : at + length] = data[other : other + length]
            case 6:
                data[at:at] = draws.choice([data[other : other + length], data[at:]])
    return bytes(data)


@cache
def specimens():
    """For each kind of memory: its keys, settings, entries of every action, and pages."""
    memories = [(PhaseVectorMemory(encoder, dim=1024), key_of) for encoder, key_of in KEYS.values()]
    book = Codebook.from_vectors(PhaseVector.random(6, dim=64, seed=1), VALUES)
    for values in (None, VALUES, book, Codebook(VALUES, dim=64)):
        memories.append((HolographicMemory(dim=64, values=values), KEYS["symbol"][1]))
    for design in ({"ladder_db": 24}, {"ladder_db": 6, "coupling": 4, "values": VALUES}):
        memories.append((HolographicMemory(dim=256, **design), KEYS["symbol"][1]))
    found = []
    for memory, key_of in memories:
        numbers = [*range(700 if key_of is KEYS["symbol"][1] else 150), *[3] * 30]
        memory.insert_many(map(key_of, numbers), [VALUES[n % 6] for n in range(len(numbers))])
        settings, entries, pages = parts_of(memory)
        storage = Storage(memory._native)
        storage.take_log()
        vector = [PhaseVector.random(dim=memory.dim, seed=2)] * isinstance(
            memory, HolographicMemory
        )
        for key in (key_of(1), *vector):
            memory.insert(key, "text")
            memory.remove(key, "text")
        memory.remove(key_of(0), "text")
        found.append((key_of, settings, entries + storage.take_log()[0], pages))
    return found + fixed_specimens([memory for memory, _ in memories[-3:]], found[-1][2])


def fixed_specimens(memories, foreign_entries):
    """The same for what never changes. A coded store has no entries, so it is given another's."""
    key_of = KEYS["symbol"][1]
    keys = [key_of(n) for n in range(18)]
    solved = HolographicMemory.solve(keys, VALUES * 3, dim=64)
    fixed = [memory.quantize(bits) for memory, bits in zip(memories, (1, 16, 5), strict=True)]
    fixed += [solved, solved.quantize(3), CodedStore()]
    fixed += [CodedStore(keys, values) for values in (VALUES * 3, range(18), map(float, range(18)))]
    return [
        (key_of, settings, entries or foreign_entries, pages)
        for settings, entries, pages in map(parts_of, fixed)
    ]


@cache
def bundle_specimens():
    """The same for bundles, with counters of each width."""
    key_of, found = KEYS["symbol"][1], []
    shapes = [(BloomBundle, dim, 0) for dim in (13, 64, 1001)]
    shapes += [(CountingBundle, 61, doublings) for doublings in (0, 8, 16, 32)]
    for kind, dim, doublings in shapes:
        bundle, vectors = kind(dim, 3, error_rate=1), SparseVector.random(3, dim, 5, seed=1)
        bundle.update(map(key_of, range(9)))
        for _ in range(doublings):
            bundle.merge(bundle)
        settings, entries, pages = parts_of(bundle)
        storage = Storage(bundle._native)
        storage.take_log()
        bundle.update([*map(key_of, range(3)), *vectors])
        if kind is CountingBundle:
            bundle.remove_many([key_of(1), vectors[0]])
        found.append((key_of, settings, entries + storage.take_log()[0], pages))
    return found


@cache
def structured_specimens():
    """The same for structured keys. A growing memory's entries have strengths and pins too."""
    found = []
    for encoder, key_of in [*STRUCTURED, KEYS["number"]]:
        for memory in (PhaseVectorMemory(encoder, dim=128), HolographicMemory(encoder, dim=64)):
            memory.insert_many(map(key_of, range(40)), [VALUES[n % 6] for n in range(40)])
            settings, entries, pages = parts_of(memory)
            storage = Storage(memory._native)
            storage.take_log()
            memory.remove(key_of(0), "text")
            if isinstance(memory, PhaseVectorMemory):
                upkeep = Metabolism(memory, 35)
                upkeep.pin(key_of(1))
                upkeep.pin(key_of(2), VALUES[2])
                upkeep.recall_many(map(key_of, range(5)))
                entries += storage.take_log()[0]
                upkeep.cycle()
                upkeep.unpin(key_of(2))
            found.append((key_of, settings, entries + storage.take_log()[0], pages))
    return found


def upkeep_calls(memory, keys, draws):
    upkeep = Metabolism(memory)

    def cycle():
        before = len(memory)
        capacity = max(before - draws.randrange(9), 0)
        assert len(Metabolism(memory, capacity).cycle()) == before - len(memory)
        assert len(memory) <= capacity or all(upkeep.is_pinned(key) for key in memory)

    def reinforce():
        if upkeep.recall(keys[0]) and keys[0] in memory:
            assert upkeep.strength(keys[0]) > 1

    return [cycle, reinforce, lambda: upkeep.recall_many(keys), lambda: upkeep.pin(keys[1])]


def bundle_calls(bundle, storage, keys):
    def add_and_find(item):
        bundle.add(item)
        assert item in bundle

    def score():
        assert all(map(math.isfinite, bundle.score_many(keys)))
        assert 0 <= bundle.false_positive_rate <= bundle.density <= 1

    return [
        score,
        lambda: add_and_find(keys[0]),
        lambda: add_and_find(SparseVector([0, bundle.dim - 1], bundle.dim)),
        lambda: bundle.update(keys * 100),
        lambda: bundle.remove(keys[1]),
        lambda: bundle.remove_many(keys),
        lambda: bundle.merge(bundle),
        lambda: (storage.take_outdated(), storage.checkpoint(lambda name, body: None)),
        lambda: (bundle.digest(), repr(bundle)),
    ]


def memory_calls(memory, storage, keys, key_of, draws):
    return [
        lambda: memory.recall(keys[0]),
        lambda: memory.top(keys[1], 3, force=True),
        lambda: memory.insert(keys[2], "text"),
        lambda: [memory.remove(key_of(n), VALUES[n % 6]) for n in range(draws.randrange(150))],
        lambda: memory.__setitem__(keys[0], 7) if hasattr(memory, "items") else memory.capacity,
        lambda: (storage.take_outdated(), storage.checkpoint(lambda name, body: None)),
        lambda: (memory.digest(), len(memory)),
        lambda: memory.shards(),
        lambda: list(iter(memory)) if hasattr(memory, "items") else memory.field,
        lambda: memory.merge(memory),
        lambda: memory.decode([*keys, keys[0], *map(key_of, range(9))], force=draws.random() < 0.5),
        lambda: memory.quantize(draws.randint(1, 16)).recall(keys[0], force=True),
    ]


def use(storage, key_of, draws):
    """Reads, writes and saves. Once damage shows, a store drops the memory."""
    memory = wrap(storage.memory)
    keys = [key_of(draws.randrange(160)) for _ in range(3)]
    if isinstance(memory, BloomBundle | CountingBundle):
        if memory.dim > 2**21:  # sound settings, but each call would read gigabytes of zeros
            return
        calls = bundle_calls(memory, storage, keys)
    else:
        calls = memory_calls(memory, storage, keys, key_of, draws)
    if isinstance(memory, PhaseVectorMemory):
        calls += upkeep_calls(memory, keys, draws)
    if isinstance(memory, CodedStore):
        assert memory.get_many(keys * 9) == [memory.get(key) for key in keys] * 9
    for call in draws.sample(calls, 6):
        # Mutated settings may be those of a frozen memory or another encoder, and counts huge.
        with suppress(AttributeError, KeyError, OverflowError, TypeError, ValueError):
            call()
    settings, entries, pages = parts_of(wrap(storage.snapshot()))
    try:
        again = Storage.empty(settings)
        for entry in entries:
            again.replay(entry, "the saved journal")
    except VerificationError as error:
        raise AssertionError("what was accepted cannot be loaded once it is saved") from error
    assert parts_of(wrap(again.memory))[2] == pages


def attempt(target, family, draws):
    key_of, settings, entries, pages = draws.choice(family())
    storage = Storage.empty(mutated(settings, draws) if target == "settings" else settings)
    if target == "entry":
        chosen = draws.randrange(len(entries))
        for number, entry in enumerate(entries):
            storage.replay(mutated(entry, draws) if number == chosen else entry, "an entry")
    elif target == "page":
        # Giving the false page under the true one's name saves forging the pages above it.
        names, pages = [blake3("page", body) for body in pages], list(pages)
        chosen = draws.choice([-1, draws.randrange(len(pages))])
        other = draws.choice(pages)
        pages[chosen] = other if draws.random() < 0.05 else mutated(pages[chosen], draws)
        source = dict(zip(names, pages, strict=True))
        storage.attach(pages[-1], lambda name: source.get(name, b"\xff"))
        storage.restore_upkeep(iter(entries))
    use(storage, key_of, draws)


def fuzz(target, family, seed, trials):
    warnings.simplefilter("ignore")
    cap_memory(1 << 31)
    outcomes = Counter()
    for trial in range(trials):
        try:
            attempt(target, family, random.Random(f"{seed} {trial}"))
            outcomes["accepted"] += 1
        except VerificationError:
            outcomes["refused"] += 1
        except BaseException as error:
            may_be_huge = target == "settings" and family is bundle_specimens
            if may_be_huge and isinstance(error, MemoryError):
                continue  # a sound bundle may be larger than the cap
            error.add_note(
                f"with a mutated {target} of {family.__name__}, seed {seed}, trial {trial}"
            )
            raise
    return outcomes


@needs_fork
@pytest.mark.parametrize("target", ["settings", "entry", "page"])
@pytest.mark.parametrize("family", [specimens, bundle_specimens, structured_specimens])
def test_a_forgery_is_refused_or_behaves_as_a_memory(target, family):
    outcomes = Child(fuzz, target, family, 0, 1500).result()
    assert min(outcomes["accepted"], outcomes["refused"]) > 100


if __name__ == "__main__":
    for target in ("settings", "entry", "page"):
        for family in (specimens, bundle_specimens, structured_specimens):
            outcomes = fuzz(target, family, sys.argv[1], int(sys.argv[2]))
            print(target, family.__name__, outcomes, flush=True)
