"""Fields rounded to a few bits a component."""

import pickle

import numpy as np
import pytest

import warm
from decode_support import filled, on_every_machine, shares, strangers
from warm import Field

WIDTHS = range(1, 17)


@pytest.mark.parametrize("bits", WIDTHS)
def test_a_quantized_field_has_so_many_levels_and_survives_packing(bits):
    memory = filled(range(100), dim=333, ladder_db=60)[0]
    before, frozen = memory.digest(), memory.quantize(bits)
    assert (type(frozen), frozen.bits, len(frozen)) == (warm.FrozenMemory, bits, 100)
    assert min(2**bits, 100) / 2 < len(np.unique(frozen.field.to_array())) <= 2**bits
    assert pickle.loads(pickle.dumps(frozen)).field == frozen.field
    assert memory.digest() == before


def test_each_bit_takes_one_bit_a_component_in_memory_and_on_disk(tmp_path):
    memory, sizes = filled(range(50), dim=2**17)[0], []
    for bits in (1, 2, 7, 16):
        frozen = memory.quantize(bits)
        frozen.recall(0)
        frozen.save(tmp_path / "q.warm")
        found = frozen.nbytes, len(pickle.dumps(frozen)), (tmp_path / "q.warm").stat().st_size
        sizes.append(np.array(found) - bits * 2**17 * 2 // 8)
    in_memory, pickled, on_disk = np.transpose(sizes)
    assert len(set(in_memory)) == 1
    assert in_memory[0] < 2**17 + 10_000  # the codebook's mask is a byte a dimension
    assert 0 < min(pickled) <= max(pickled) < 4096
    assert 0 < min(on_disk) <= max(on_disk) <= 40_000


def test_the_error_is_that_of_the_best_even_steps(rng):
    sums = np.rint(rng.normal(0, 10**7, (2**15, 2))).astype(np.int64)
    memory = filled([], dim=2**15)[0].with_field(Field(sums))
    errors = [(memory.quantize(b).field.to_array() - sums).var() / sums.var() for b in WIDTHS]
    assert errors[:4] == pytest.approx([np.pi / 2 - 1, 0.135, 0.0389, 0.0117], rel=0.05)
    assert all(np.diff(np.log2(errors)) < -1)


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_up_to_its_capacity_facts_are_recalled_and_score_one(bits):
    keys = range(filled([0], dim=4096)[0].quantize(bits).capacity)
    memories = [filled(keys, seed, dim=4096) for seed in range(20)]
    results = [(memory.quantize(bits).recall_many(keys), values) for memory, values in memories]
    assert shares(results).right >= 0.99
    assert np.mean([found.scores for found, _ in results]) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("bits", [1, 2, 16])
@pytest.mark.parametrize("facts", [1, 3, 300])
def test_strangers_are_answered_at_most_at_the_error_rate(bits, facts):
    frozen = filled(range(facts), error_rate=0.01, min_score=0)[0].quantize(bits)
    assert frozen.recall_many(strangers(5000)).found.mean() <= 0.01


def test_too_few_bits_lose_answers_but_give_no_wrong_ones():
    memory, values = filled(range(400))
    found = {bits: memory.quantize(bits).decode(range(400)) for bits in (1, 2, 3, 8)}
    assert [shares([(one, values)]).wrong for one in found.values()] == [0] * 4
    assert shares([(found[1], values)]).right < 0.5
    assert (found[8].values, found[8].certified) == (values, False)


def test_enough_bits_keep_the_field_exactly():
    memory = filled(range(300))[0]
    for bits in (memory.bits, 16):
        assert memory.quantize(bits).field == memory.field
        assert memory.quantize(bits).decode(range(300)).certified
    assert memory.quantize(memory.bits - 1).field != memory.field


@pytest.mark.parametrize("bits", [1, 16])
def test_an_empty_field_stays_empty(bits):
    frozen = filled([])[0].quantize(bits)
    assert not frozen.field.to_array().any()
    assert frozen.recall(0) is None


@pytest.mark.parametrize("bits", [1, 8, 16])
def test_the_largest_sums_do_not_wrap(bits):
    sums = np.array([[2**63 - 1, 1 - 2**63]] * 64)
    frozen = filled([], dim=64)[0].with_field(Field(sums)).quantize(bits)
    assert frozen.field.to_array() / sums == pytest.approx(1)


def test_quantized_fields_read_in_turn_give_their_own_answers():
    for seed in range(10):
        (one, ones), (other, others) = filled(range(9), seed), filled(range(9), seed + 10)
        one, other = one.quantize(4), other.quantize(4)
        answers = [frozen.recall_many(range(9)).values for frozen in (one, other, one)]
        assert answers == [ones, others, ones]


def test_the_digest_covers_the_bits_and_not_the_machine():
    memory = filled(range(300))[0]
    first, *others = on_every_machine(lambda: [memory.quantize(b).digest() for b in WIDTHS])
    assert len(set(first)) == 16
    assert all(other == first for other in others)


@pytest.mark.parametrize(
    ("bits", "error"),
    [(0, ValueError), (17, ValueError), (-1, ValueError), (4.0, TypeError), (True, TypeError)],
)
def test_bad_bits_are_named(bits, error):
    with pytest.raises(error, match="bits"):
        filled([1])[0].quantize(bits)
