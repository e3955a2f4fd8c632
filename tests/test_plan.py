"""Plans, held against trials."""

import math

import numpy as np
import pytest

from decode_support import SEEDS, filled, shares, with_noise
from warm import plan


def decoded(facts, choices, noise, design, seeds=SEEDS):
    def trial(seed):
        settings = {"dim": design.dim, "ladder_db": design.ladder_db}
        memory, values = filled(range(facts), seed, choices=choices, **settings)
        return with_noise(memory, noise, seed).quantize(design.bits).decode(range(facts)), values

    return shares(map(trial, seeds))


@pytest.mark.parametrize(
    ("facts", "values", "noise", "max_bits"),
    [
        (1, 1, 0, 8),
        (10, 64, 0, 8),
        (30, 1000, 0, 8),
        (100, 3, 0.3, 8),
        (100, 64, 0, 16),
        (200, 64, 0, 1),
        (200, 16, 1, 8),
        (500, 64, 0.1, 8),
        (1000, 2, 0, 8),
        (1000, 64, 0, 8),
    ],
)
def test_the_planned_field_decodes(facts, values, noise, max_bits):
    design = plan(facts, values, noise, max_bits=max_bits)
    assert design.bits <= max_bits
    assert decoded(facts, values, noise, design).right >= 0.999


@pytest.mark.parametrize(("values", "noise"), [(64, 0), (64, 0.1), (2, 0)])
def test_a_third_fewer_dimensions_than_planned_do_not_decode(values, noise):
    design = plan(1000, values, noise)
    smaller = design._replace(dim=design.dim * 2 // 3)
    assert decoded(1000, values, noise, smaller, range(3)).right < 0.9


@pytest.mark.parametrize(("choices", "noise"), [(2, 0), (64, 0), (1000, 0), (16, 1)])
def test_the_planned_field_recalls_and_one_much_smaller_does_not(choices, noise):
    def recalled(dim):
        def trial(seed):
            memory, values = filled(range(100), seed, dim=dim, choices=choices)
            return with_noise(memory, noise, seed).recall_many(range(100)), values

        return shares(map(trial, range(40))).right

    dim = plan(100, choices, noise).recall_dim
    assert recalled(dim * 2 // 3) < 0.99 <= recalled(dim)


def test_load_and_efficiency_follow_from_the_sizes():
    design = plan(1000, 64)
    stored_bits = 2 * design.dim * design.bits
    assert design.load == pytest.approx(1000 / design.dim, abs=0.001)
    assert design.efficiency == pytest.approx(1000 * math.log2(64) / stored_bits, abs=0.001)


def test_a_harder_task_takes_more_dimensions():
    harder = [plan(2000, 64), plan(1000, 1024), plan(1000, 64, 0.1), plan(1000, 64, max_bits=4)]
    assert min(design.dim for design in harder) > plan(1000, 64).dim


def test_facts_past_one_shot_recall_may_still_be_decoded():
    design = plan(10**6, 2)
    assert design.recall_dim is None
    assert design.dim <= 2**20


def test_numpy_numbers_count_as_their_python_kind():
    assert plan(np.int8(100), np.int8(64), np.float32(0.5)) == plan(100, 64, 0.5)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"facts": 0}, ValueError, "facts must be at least 1"),
        ({"facts": 1.5}, TypeError, "facts is how many"),
        ({"values": ["a", "b"]}, TypeError, "values is how many"),
        ({"values": True}, TypeError, "values is how many"),
        ({"noise": -0.1}, ValueError, "noise must be from 0"),
        ({"noise": math.nan}, ValueError, "noise must be from 0"),
        ({"noise": "0"}, TypeError, "noise must be a number"),
        ({"noise": 1000}, ValueError, "no field of up to"),
        ({"max_bits": 17}, ValueError, "from 1 to 16"),
        ({"facts": 10**9}, ValueError, "split the facts"),
    ],
)
def test_a_bad_call_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        plan(**{"facts": 100, "values": 64} | arguments)
