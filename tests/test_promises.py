"""Promises 1 to 4 as properties, for both memories and every encoder."""

import copy
import pickle
import random
import string
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warm
from support import past_capacity
from warm import Codebook, HolographicMemory, PhaseVectorMemory, encode

pytestmark = past_capacity

VALUES = [0, 1, 1.0, True, "", "東京", b"1", -(10**30)]
WORDS = [
    "".join(random.Random(seed).choices(string.ascii_lowercase + "éж", k=9)) for seed in range(400)
]


class Space(NamedTuple):
    encoder: encode.Encoder
    wild_keys: st.SearchStrategy
    # The key at a place from 0 to 300. Places under 0.1 apart give keys that are alike.
    at: Callable


def numbers(limit):
    return st.integers(-int(limit), int(limit)) | st.floats(-limit, limit)


def word_at(place):
    return WORDS[int(place)] + f"{place % 1:.6f}"[2:].rstrip("0")


SPACES = {
    "Number": Space(encode.Number(0.3), numbers(1e22), lambda x: 0.3 * (x - 150)),
    "Point": Space(
        encode.Point(2, ndim=3), st.tuples(*[numbers(1e22)] * 3), lambda x: (x % 20, x // 20, -x)
    ),
    "Angle": Space(encode.Angle(1), numbers(1e38), lambda x: x - 150),
    "Geo": Space(
        encode.Geo(100), st.tuples(numbers(90), numbers(360)), lambda x: (x / 10 - 15, x + 30)
    ),
    "Time": Space(
        encode.Time(timedelta(hours=1)),
        st.datetimes(),
        lambda x: datetime(1969, 12, 25) + timedelta(hours=x),
    ),
    "Text": Space(encode.Text(), st.text(max_size=40), word_at),
    "Symbol": Space(encode.Symbol(), st.text() | st.integers() | st.binary(), word_at),
}
MEMORIES = {
    "growing": lambda encoder: PhaseVectorMemory(encoder),
    "undeclared": lambda encoder: HolographicMemory(encoder, dim=1000),
    "declared": lambda encoder: HolographicMemory(encoder, dim=1024, values=VALUES),
}
each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
each_memory = pytest.mark.parametrize("make", MEMORIES.values(), ids=MEMORIES)
seeded = st.integers(0, 2**32).map(random.Random)
briefly = settings(max_examples=12)


@st.composite
def fact_lists(draw, space):
    """A few awkward keys, and up to enough ordinary ones, with repeats, to fill several shards."""
    chance = draw(seeded)
    keys = draw(st.lists(space.wild_keys, min_size=1, max_size=5))
    count = draw(st.sampled_from([30, 120, 0]))
    keys += [space.at(chance.randrange(240) / 4) for _ in range(count)]
    return [(key, chance.choice(VALUES)) for key in keys]


def insert(mem, facts):
    mem.insert_many([key for key, _ in facts], [value for _, value in facts])
    return mem


def cues_for(space, facts=()):
    return [key for key, _ in facts[:20]] + [space.at(place + 0.03125) for place in range(70)]


def observe(mem, cues):
    """All that a user can see. The digest alone would miss a stale cache."""
    return (
        mem.digest(),
        len(mem),
        list(mem.recall_many(cues)),
        list(mem.recall_many(cues, force=True)),
        [mem.top(cue, 4) for cue in cues[::10]],
    )


@each_memory
@each_space
@briefly
@given(data=st.data(), chance=seeded)
def test_order_batching_and_merging_do_not_matter(make, space, data, chance):
    facts = data.draw(fact_lists(space))
    cues = cues_for(space, facts)
    whole = observe(insert(make(space.encoder), facts), cues)

    chance.shuffle(facts)
    first, second = sorted(chance.randint(0, len(facts)) for _ in range(2))
    mem, part = make(space.encoder), insert(make(space.encoder), facts[second:])
    for key, value in facts[:first]:
        mem.insert(key, value)
        mem.recall(cues[-1])
    part_before = part.digest()
    mem.merge(part)
    observe(mem, cues)
    insert(mem, facts[first:second])

    assert observe(mem, cues) == whole
    assert [mem.recall(cue) for cue in cues] == whole[2]
    assert part.digest() == part_before


@each_memory
@each_space
@briefly
@given(data=st.data(), chance=seeded)
def test_removal_leaves_a_memory_that_never_held_the_fact(make, space, data, chance):
    kept, passing = data.draw(fact_lists(space)), data.draw(fact_lists(space))
    cues = cues_for(space, passing)
    mem = insert(make(space.encoder), passing + kept)
    crowded = observe(mem, cues)
    for key, value in chance.sample(passing, len(passing)):
        mem.remove(key, value)
    assert observe(mem, cues) == observe(insert(make(space.encoder), kept), cues)
    assert mem.digest() != crowded[0]


@each_space
@pytest.mark.parametrize(
    "make",
    [*MEMORIES.values(), lambda encoder: HolographicMemory(encoder, values=Codebook(VALUES, 999))],
    ids=[*MEMORIES, "codebook"],
)
@settings(max_examples=2)
@given(chance=seeded)
def test_threads_and_kernels_do_not_matter(make, space, chance):
    # Smaller batches than these would stay on one thread.
    facts = [(space.at(chance.uniform(0, 300)), chance.choice(VALUES)) for _ in range(5000)]
    cues = [space.at(chance.uniform(0, 300)) for _ in range(800)]
    kernels = warm.available_kernels()
    seen = []
    for threads, name in [(1, kernels[0]), *zip([2, 3, 7], kernels, strict=False)]:
        warm.set_threads(threads)
        warm.set_kernels(name)
        mem = insert(make(space.encoder), facts)
        seen.append((mem.digest(), mem.recall_many(cues, force=True)))
    assert seen[1:] == [seen[0]] * len(kernels)


@each_memory
@each_space
@settings(max_examples=3)
@given(data=st.data())
def test_files_pickles_and_copies_are_the_same_memory(make, space, tmp_path_factory, data):
    facts = data.draw(fact_lists(space))
    mem, cues = insert(make(space.encoder), facts), cues_for(space, facts)
    before, path = observe(mem, cues), tmp_path_factory.mktemp("saved") / "m.warm"
    mem.save(path)
    report = warm.verify(path, expect=mem.digest())
    assert (report.facts, report.replayed) == (len(facts), isinstance(mem, PhaseVectorMemory))
    twins = [warm.load(path), pickle.loads(pickle.dumps(mem)), copy.copy(mem), copy.deepcopy(mem)]
    for twin in twins:
        assert (type(twin), twin.encoder) == (type(mem), space.encoder)
        assert observe(twin, cues) == before
        twin.remove(*facts[0])
    assert observe(mem, cues) == before


@each_memory
@each_space
@settings(max_examples=6)
@given(data=st.data(), chance=seeded)
def test_one_bad_fact_fails_its_whole_batch(make, space, data, chance):
    facts = data.draw(fact_lists(space))
    mem, cues = insert(make(space.encoder), facts), cues_for(space, facts)
    before, key = observe(mem, cues), facts[0][0]
    for bad in [(float("nan"), 0), (None, 0), (key, None), (key, float("nan"))]:
        at = chance.randint(0, len(facts))
        with pytest.raises((TypeError, ValueError), match=rf"\[{at}\]"):
            insert(mem, [*facts[:at], bad, *facts[at:]])
    assert observe(mem, cues) == before


@each_memory
@pytest.mark.parametrize("name", ["Number", "Point", "Angle", "Geo", "Time", "Symbol"])
@settings(max_examples=3)
@given(chance=seeded, load=st.sampled_from([3000, 100, 5]))
def test_cues_far_from_every_key_go_unanswered_at_any_load(make, name, chance, load):
    space = SPACES[name]
    facts = [(space.at(chance.uniform(0, 100)), chance.choice(VALUES)) for _ in range(load)]
    answers = insert(make(space.encoder), facts).recall_many(map(space.at, range(103, 300)))
    # At the default rate, three of these 197 cues are answered once in a thousand runs.
    assert answers.found.sum() <= 2


class Model:
    """A PhaseVectorMemory beside a Counter of (place, value) that says what it should hold."""

    def __init__(self, space):
        self.space, self.mem, self.facts = space, PhaseVectorMemory(space.encoder), Counter()

    def keyed(self, facts):
        return [(self.space.at(place), value) for place, value in facts]

    def insert(self, facts):
        insert(self.mem, self.keyed(facts))
        self.facts.update(facts)

    def merge(self, facts):
        self.mem.merge(insert(PhaseVectorMemory(self.space.encoder), self.keyed(facts)))
        self.facts.update(facts)

    def remove(self, facts):
        for key, value in self.keyed(facts):
            self.mem.remove(key, value)
        self.facts -= Counter(facts)

    def replace(self, place, value):
        self.facts = Counter({fact: n for fact, n in self.facts.items() if fact[0] != place})
        if value is None:
            del self.mem[self.space.at(place)]
        else:
            self.mem[self.space.at(place)] = value
            self.facts[place, value] = 1

    def check(self):
        facts = self.keyed(self.facts.elements())
        fresh, cues = insert(PhaseVectorMemory(self.space.encoder), facts), cues_for(self.space)
        assert observe(self.mem, cues) == observe(fresh, cues)
        assert len(self.mem) == len(self.mem.items()) == self.facts.total()
        heaviest = {}
        for (place, value), _ in sorted(self.facts.items(), key=lambda f: (-f[1], f[0])):
            heaviest.setdefault(place, value)
        assert {place: self.mem[self.space.at(place)] for place in heaviest} == heaviest
        assert len(list(self.mem)) == len(heaviest)


ACTIONS = ["scatter", "crowd", "merge", "thin", "drain", "set", "delete"]


@each_space
@given(actions=st.lists(st.sampled_from(ACTIONS), min_size=4, max_size=10), chance=seeded)
@briefly
def test_a_growing_memory_follows_a_counter(space, actions, chance):
    model = Model(space)
    for action in ["scatter", "crowd", *actions]:
        held = list(model.facts.elements())
        scattered = [(chance.randrange(480) / 8, chance.randrange(5)) for _ in range(150)]
        if action == "scatter" or not held:
            model.insert(scattered)
        elif action == "crowd":
            # Hundreds of keys in one cell, nearly all with one value.
            places = (20 + chance.randrange(999) / 10**6 for _ in range(300))
            model.insert([(place, int(chance.random() < 0.1)) for place in places])
        elif action == "merge":
            model.merge(scattered + held[::3])
        elif action in ("thin", "drain"):
            model.remove(chance.sample(held, int(len(held) * (0.3 if action == "thin" else 0.97))))
        else:
            model.replace(chance.choice(held)[0], 9 if action == "set" else None)
        model.check()


def test_a_crowd_is_exact_at_every_size_on_the_way_up_and_down(rng):
    keys, mem, seen = rng.uniform(0, 0.2, 300), PhaseVectorMemory(resolution=1), []
    for key in keys:
        seen.append(observe(mem, [0.3]))
        mem.insert(key, "crowd")
    assert mem.recall(0.1).score == pytest.approx(
        np.exp(-((keys - 0.1) ** 2) / 0.32).sum(), rel=0.02
    )
    for key in keys[::-1]:
        mem.remove(key, "crowd")
        assert observe(mem, [0.3]) == seen.pop()
