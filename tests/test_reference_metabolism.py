"""Strengths, cycles, their journal, resonance and whitening match the reference."""

import math
import shutil

import numpy as np
import pytest

import warm
from reference import fields, records
from reference.atoms import atom
from reference.growing import Growing
from reference.metabolism import ANY_VALUE, ONE, Metabolism
from store_support import saved, skip_syncing
from test_reference_files import actions, verified
from test_reference_structured import NUMBER, RECIPES, SYMBOL, TEXT, both, drawn, worn
from test_reference_support import as_field, each_kernel, exactly

KINDS = {"symbol": SYMBOL, "text": TEXT, "number": NUMBER, "point": ["Point", 2, 2]}
KINDS |= {name: RECIPES[name] for name in ("embedding", "triple", "symbols")}


def script(recipe, rng, steps):
    """Calls on few enough facts that they come back after they are removed or forgotten."""
    keys = [drawn(recipe, rng) for _ in range(9)]
    calls = ["insert", "recall", "cycle", "remove", "pin", "unpin"]
    for call in rng.choice(calls, steps, p=[0.35, 0.3, 0.12, 0.1, 0.05, 0.08]):
        key, value = keys[rng.integers(9)], int(rng.integers(2))
        if call == "recall":
            key = key + rng.normal(0, 0.2) if recipe == NUMBER else worn(recipe, key, rng)
        yield call, key, value, bool(rng.random() < 0.5)


def run_reference(reference, calls):
    """Each call that can be made, with its result and the state after it."""
    memory, upkeep = reference.memory, reference.upkeep
    for call, key, value, flag in calls:
        fact, result = (memory.encoder.key_bytes(key), atom(value)), None
        if call == "recall":
            result = exactly(reference.recall(key, flag))
        elif call == "cycle":
            result = reference.cycle()
        elif call != "insert" and fact not in memory.counts:
            continue
        elif call == "pin":
            upkeep.pins.add(fact if flag else (fact[0], ANY_VALUE))
        elif call == "unpin":
            if flag and (fact[0], ANY_VALUE) in upkeep.pins:
                continue
            upkeep.pins -= {fact} if flag else {pin for pin in upkeep.pins if pin[0] == fact[0]}
        else:
            getattr(memory, call)(key, value)
        state = {one: (upkeep.strength(one) / ONE, upkeep.is_pinned(one)) for one in memory.counts}
        yield (call, key, value, flag), result, (upkeep.clock, state)


def follow(upkeep, steps, encoder):
    def fact_of(key, value):
        return encoder.key_bytes(key), atom(value)

    for (call, key, value, flag), result, state in steps:
        if call == "recall":
            assert exactly([upkeep.recall(key, force=flag)]) == result
        elif call == "cycle":
            assert [fact_of(*pair) for pair in upkeep.cycle()] == result
        elif call in ("pin", "unpin"):
            getattr(upkeep, call)(key, value if flag else None)
        else:
            getattr(upkeep.memory, call)(key, value)
        held = upkeep.memory.items()
        standings = {fact_of(*one): (upkeep.strength(*one), upkeep.is_pinned(*one)) for one in held}
        assert (upkeep.clock, standings) == state, call


@pytest.mark.parametrize("recipe", KINDS.values(), ids=KINDS)
def test_every_kind_of_key(recipe, rng, tmp_path):
    ours, theirs = both(recipe)
    reference = Metabolism(Growing(ours, 256), 7, 9.5)
    steps = list(run_reference(reference, script(recipe, rng, 150)))
    for _ in each_kernel():
        memory = warm.PhaseVectorMemory(theirs, dim=256)
        follow(warm.Metabolism(memory, 7, half_life=9.5), steps, ours)
        assert memory.digest() == reference.memory.digest()
    found = verified(saved(memory, tmp_path), memory)
    assert found.head == found.memory.saved_head() == reference.memory.saved_head()


@pytest.mark.parametrize("half_life", [1, 1.5, 1e6, 1e18, 1e300, math.inf])
def test_every_half_life(half_life, rng):
    ours, theirs = both(SYMBOL)
    steps = run_reference(Metabolism(Growing(ours, 64), 12, half_life), script(SYMBOL, rng, 200))
    follow(warm.Metabolism(warm.PhaseVectorMemory(theirs), 12, half_life=half_life), steps, ours)


def test_the_journal_of_an_open_store_replays_to_the_same_state(rng, tmp_path, monkeypatch):
    skip_syncing(monkeypatch)
    ours, theirs = both(NUMBER)
    reference = Metabolism(Growing(ours, 128), 6, 20)
    path = saved(warm.PhaseVectorMemory(theirs, dim=128), tmp_path)
    start = [(call, 0.5, 0, False) for call in ("insert", "pin", "unpin")]
    steps = list(run_reference(reference, [*start, *script(NUMBER, rng, 160)]))
    for part in (steps[:70], steps[70:]):
        with warm.open(path) as store:
            follow(warm.Metabolism(store, 6, half_life=20), part, ours)
            found = verified(shutil.copy(path, tmp_path / "copy"), store)
    assert vars(found.memory.upkeep) == vars(reference.upkeep)
    assert set(actions(found.entries)) == {records.ADD, records.REMOVE, *range(7, 13)}
    with warm.open(path) as store:
        store.compact()
        assert store.head() == reference.memory.saved_head()


@pytest.mark.parametrize("largest", [0, 1, 3, 127, 2**15, 2**31, 2**53, 2**61])
@pytest.mark.parametrize("dim", [1, 17, 300])
def test_resonance_and_whitening(largest, dim, rng):
    sums = rng.integers(-largest, largest, (dim, 2), endpoint=True).astype(object)
    sums[1::5] = 0
    expected = [fields.resonate(sums), fields.resonate(sums, False), fields.whiten(sums)]
    for _ in each_kernel():
        field = as_field(sums)
        found = [field.resonate(), field.resonate(keep_phase=False), field.whiten()]
        assert found == list(map(as_field, expected))
        assert np.array_equal(field.to_array(), sums)


def test_resonance_and_whitening_at_the_end_of_the_range():
    top = 2**63 - 1
    corners = np.array([[top, -top], [-top, top]], object)
    assert as_field(corners).resonate() == as_field(fields.resonate(corners))
    assert as_field(corners).whiten() == as_field(fields.whiten(corners))
    uneven = np.array([[top, top], [1, 0], [top, -top], [top, top]], object)
    for name, options in [("resonate", {}), ("resonate", {"keep_phase": False}), ("whiten", {})]:
        assert getattr(fields, name)(uneven, **options).max() > top
        with pytest.raises(OverflowError):
            getattr(as_field(uneven), name)(**options)
