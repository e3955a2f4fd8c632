"""Fields that are fitted to their facts."""

import numpy as np
import pytest

import warm
from decode_support import (
    DIM,
    SEEDS,
    at_load,
    interrupt,
    on_every_machine,
    random_values,
    shares,
)
from support import needs_timers
from warm import HolographicMemory, PhaseVector, encode

solve = HolographicMemory.solve


def test_a_third_of_a_fact_a_dimension_is_read_in_one_shot():
    keys = at_load(0.33)

    def trial(seed):
        values = random_values(len(keys), seed)
        return solve(keys, values, dim=DIM, seed=seed).recall_many(keys, force=True), values

    results = [trial(seed) for seed in SEEDS]
    assert shares(results).right >= 0.999
    assert np.mean([found.scores for found, _ in results]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "values",
    [["only"], [7] * 300, [0, 1] * 100, [0] * 150 + [1, 2, 3], [1, 1.0, True, "1", b"1"]],
    ids=["one fact", "one value", "two values", "rare values", "types"],
)
@pytest.mark.parametrize("dim", [255, 256])
def test_any_mix_of_values_comes_back(values, dim):
    keys = range(len(values))
    assert repr(solve(keys, values, dim).recall_many(keys, force=True).values) == repr(values)


def test_it_answers_only_by_force_and_says_why():
    solved = solve(["a", "b"], [1, 2], dim=64)
    for frozen in (solved, solved.quantize(4), solved.with_field(solved.field)):
        assert (frozen.solved, frozen.capacity, len(frozen)) == (True, 0, 2)
        assert [match.value for match in frozen.top("b", force=True)] == [2, 1]
        for read, cue in [(frozen.recall, "a"), (frozen.top, "a"), (frozen.recall_many, ["a"])]:
            with pytest.raises(ValueError, match=r"strangers.*force=True"):
                read(cue)
        with pytest.raises(ValueError, match="not a sum of facts"):
            frozen.decode(["a", "b"], force=True)


def test_a_field_that_is_only_frozen_is_not_solved():
    assert not HolographicMemory(dim=64).quantize(4).solved


def test_the_warning_counts_the_facts_that_do_not_fit():
    values = random_values(200)
    with pytest.warns(warm.CapacityWarning, match="of 200 facts do not fit 256") as caught:
        solved = solve(range(200), values, dim=256)
    wrong = shares([(solved.recall_many(range(200), force=True), values)]).wrong
    assert str(caught[0].message).startswith(f"{round(wrong * 200)} of")


def test_a_solved_field_survives_rounding_to_four_bits():
    values = random_values(280)
    frozen = solve(range(280), values, dim=DIM).quantize(4)
    assert frozen.recall_many(range(280), force=True).values == values


def test_neither_machine_order_nor_repeats_change_the_digest():
    keys, values = [*range(150)], random_values(150)
    digests = on_every_machine(lambda: solve(keys, values, dim=512).digest())
    digests.append(solve(keys[::-1] * 2, values[::-1] * 2, dim=512).digest())
    digests.append(solve(np.array(keys), iter(values), dim=512).digest())
    assert len(set(digests)) == 1
    assert solve(keys, values, dim=512, seed=1).digest() not in digests


def test_ready_vectors_give_the_dim():
    keys = PhaseVector.random(50, dim=200, seed=1)
    for given in (keys, list(keys)):
        solved = solve(given, range(50))
        assert (solved.dim, solved.recall_many(keys, force=True).values) == (200, [*range(50)])


def test_keys_go_through_the_encoder_and_may_be_alike():
    near = solve([0, 0.1, 0.2], ["a", "b", "c"], dim=256, resolution=1)
    assert near.recall_many([0, 0.1, 0.2], force=True).values == ["a", "b", "c"]
    spelt = solve(["Zürich", "Lima"], ["CH", "PE"], dim=256, encoder=encode.Text())
    assert spelt.recall("ZURICK", force=True).value == "CH"


@needs_timers
def test_ctrl_c_stops_it():
    values = random_values(5000)
    assert interrupt(lambda: solve(range(5000), values)) == "solve"


@pytest.mark.parametrize(
    ("keys", "values", "dim", "error", "message"),
    [
        ([], [], 64, ValueError, "no facts"),
        ([1, 2, 1], [3, 3, 4], 64, ValueError, r"keys\[0\] and keys\[2\].* 3 and 4"),
        ([1], [1, 2], 64, ValueError, "1 keys and 2 values"),
        ([1], [None], 64, TypeError, "not None"),
        ([1], [1], 0, ValueError, "dim must be"),
        (PhaseVector.random(1, dim=8, seed=0), [1], 64, ValueError, "dim 8 does not match"),
        (range(20_000), range(20_000), 64, ValueError, "split the facts"),
    ],
)
def test_a_bad_call_is_named(keys, values, dim, error, message):
    with pytest.raises(error, match=message):
        solve(keys, values, dim)
