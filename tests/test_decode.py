"""Joint decoding, and the ladders and coupling that let it read more."""

import pickle

import numpy as np
import pytest

import warm
from decode_support import (
    DIM,
    SEEDS,
    at_load,
    filled,
    interrupt,
    on_every_machine,
    shares,
    strangers,
    with_lost,
    with_noise,
)
from support import needs_timers, past_capacity
from warm import Codebook, Field, HolographicMemory, PhaseVector, encode

pytestmark = past_capacity
DIMS = np.arange(DIM)
SPREADS = [{"ladder_db": 24}, {"coupling": 16}, {"ladder_db": 12, "coupling": 4}]
spread = pytest.mark.parametrize("design", SPREADS, ids=str)
any_design = pytest.mark.parametrize("design", [{}, *SPREADS], ids=str)


def trials(keys, read, seeds=SEEDS, **settings):
    """For each seed, what `read(memory, keys, seed)` finds, and the true values."""
    memories = ((*filled(keys, seed, **settings), seed) for seed in seeds)
    return [(read(memory, keys, seed), values) for memory, values, seed in memories]


def as_stored(memory, keys, seed):
    return memory.decode(keys)


def forced(memory, keys, seed):
    return memory.decode(keys, force=True)


def one_by_one(memory, keys, seed):
    return memory.recall_many(keys, force=True)


def from_4_bits(memory, keys, seed):
    return memory.quantize(4).decode(keys)


def from_8_bits(memory, keys, seed):
    return memory.quantize(8).decode(keys)


def under_a_tenth_of_noise(memory, keys, seed):
    return with_noise(memory, 0.1, seed).decode(keys)


def with_a_tenth_erased(memory, keys, seed):
    erased = np.random.default_rng([seed, 2]).permutation(DIM) < DIM / 10
    return with_lost(memory, erased).decode(keys, erased=erased)


@pytest.mark.parametrize(
    ("load", "ladder_db", "read", "least"),
    [
        (0.45, 0, as_stored, 0.999),
        (0.45, 0, from_4_bits, 0.999),
        (0.5, 0, as_stored, 0.95),
        (0.7, 14, under_a_tenth_of_noise, 0.99),
        (0.7, 16, with_a_tenth_erased, 0.99),
        (1.0, 24, from_8_bits, 0.999),
    ],
)
def test_the_published_loads_are_decoded(load, ladder_db, read, least):
    right, wrong = shares(trials(at_load(load), read, ladder_db=ladder_db))
    assert right >= least
    assert wrong <= 0.001


def test_a_long_ladder_holds_two_facts_a_dimension_and_proves_it():
    results = trials(at_load(2), as_stored, ladder_db=60)
    assert sum(found.certified and found.values == values for found, values in results) >= 19


def test_coupling_decodes_a_load_that_a_flat_field_cannot():
    flat, coupled = (trials(at_load(0.6), as_stored, range(5), coupling=n) for n in (1, 16))
    assert shares(flat).right < 0.5
    assert shares(coupled).right > 0.999


@pytest.mark.parametrize(
    ("load", "design"),
    [(0.58, {}), (0.8, {}), (2, {}), (1.5, {"ladder_db": 24}), (0.8, {"coupling": 16})],
    ids=str,
)
def test_past_the_cliff_it_abstains_and_its_guesses_beat_recall(load, design):
    keys, seeds = at_load(load), range(3)
    results = trials(keys, as_stored, seeds, **design)
    assert shares(results).right < 0.9
    assert shares(results).wrong <= 0.001
    assert all(found.certified == (found.values == values) for found, values in results)
    guesses = trials(keys, forced, seeds, **design)
    assert all(found.found.all() for found, _ in guesses)
    assert shares(guesses).right >= shares(trials(keys, one_by_one, seeds, **design)).right


@any_design
@pytest.mark.parametrize("count", [5, 300, 1200])
def test_strangers_in_the_list_get_no_answer(design, count):
    memory, values = filled(range(300), **design)
    found = memory.decode([*strangers(count), *range(300)])
    assert found.values == [None] * count + values
    assert found.certified


@any_design
def test_a_list_of_only_strangers_is_answered_at_most_at_the_error_rate(design):
    found = filled(range(400), **design)[0].decode(strangers(3000))
    assert found.found.sum() <= 3
    assert not found.certified


def test_a_list_may_lack_a_few_keys_but_is_then_not_certified():
    memory, values = filled(range(400))
    for missing in (1, 20):
        found = memory.decode(range(missing, 400))
        assert (found.values, found.certified) == (values[missing:], False)


@any_design
def test_a_list_that_lacks_half_the_keys_is_not_answered_wrongly(design):
    memory, values = filled(range(500), **design)
    assert shares([(memory.decode(range(250)), values[:250])]).wrong == 0


@pytest.mark.parametrize("held", [[1, 2], [1, 1], [1, 1, 2, 3], [5] * 100, [*range(64)]], ids=len)
def test_a_key_listed_once_for_each_fact_gives_them_all(held):
    memory, values = filled(range(300))
    memory.insert_many(["many"] * len(held), held)
    found = memory.decode([*range(300), *["many"] * len(held)])
    assert (found.values[:300], sorted(found.values[300:]), found.certified) == (values, held, True)
    assert not memory.decode([*range(300), *["many"] * (len(held) - 1)]).certified


def test_a_key_listed_again_is_answered_again():
    memory, values = filled(range(450))
    found = memory.decode([*range(450), *range(450)])
    assert (found.values, found.certified) == (values * 2, True)


def test_the_least_damage_voids_the_certificate_and_no_answer():
    memory, values = filled(range(300))
    sums = memory.field.to_array().copy()
    sums[-1, 1] += 1
    found = memory.with_field(Field(sums)).decode(range(300))
    assert (found.values, found.certified) == (values, False)


def test_dimensions_that_the_codebook_never_reads_count_for_the_certificate():
    memory, values = filled(range(100), dim=1001)
    assert memory.decode(range(100)).certified
    found = with_lost(memory, np.arange(1001) == 1000).decode(range(100))
    assert (found.values, found.certified) == (values, False)


def test_a_wrong_removal_voids_the_certificate_until_it_is_undone():
    memory, values = filled(range(300))
    memory.remove("never stored", values[0])
    found = memory.decode([*range(300), "never stored"])
    assert (found.values, found.certified) == ([*values, None], False)
    memory.insert("never stored", values[0])
    assert memory.decode(range(300)).certified


def test_a_forced_guess_at_a_stranger_is_not_certified():
    found = filled(range(10))[0].decode(range(11), force=True)
    assert (found.found.all(), found.certified) == (True, False)


@pytest.mark.parametrize("values", [None, range(4)])
def test_only_an_empty_field_is_certified_by_no_answers(values):
    memory = HolographicMemory(dim=64, values=values)
    assert (memory.decode([]).certified, memory.decode([1]).certified) == (True, True)
    assert memory.decode([1]).values == [None]
    memory.insert(1, 2)
    assert (memory.decode([]).values, memory.decode([]).certified) == ([], False)


@pytest.mark.parametrize(
    "erased",
    [DIMS >= 512, DIMS % 2 == 0, DIMS % 64 >= 40, DIMS % 3 > 0],
    ids=["the second half", "the even", "the end of each period", "two in three"],
)
def test_what_lies_in_erased_dimensions_is_ignored(erased, rng):
    memory, values = filled(range(100))
    fillings = [0, 2**62, rng.integers(-(10**6), 10**6, (DIM, 2))]
    found = [with_lost(memory, erased, one).decode(range(100), erased=erased) for one in fillings]
    assert (found[0].values, found[0].certified) == (values, False)
    assert found[0] == found[1] == found[2]


def test_a_field_that_is_all_erased_gives_no_answer():
    found = filled(range(100))[0].decode(range(100), erased=[True] * DIM)
    assert (found.values, found.certified) == ([None] * 100, False)


@pytest.mark.parametrize(
    ("choices", "erased"),
    [(64, DIMS % 2 == 1), (1024, DIMS >= 512)],
    ids=["the odd", "the second half"],
)
def test_values_that_differ_only_in_erased_dimensions_are_not_guessed(choices, erased):
    def read(memory, keys, seed):
        return with_lost(memory, erased).decode(keys, erased=erased)

    assert shares(trials(range(60), read, range(5), choices=choices)).wrong <= 0.01


def test_coupled_keys_whose_band_is_erased_get_no_answer():
    (memory, values), erased = filled(range(150), coupling=16), DIMS >= 512
    found = with_lost(memory, erased).decode(range(150), erased=erased)
    right, wrong = shares([(found, values)])
    assert 0.4 < right < 0.8
    assert wrong == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda sums: -sums,
        lambda sums: sums << 48,
        lambda sums: sums * 0,
        lambda sums: sums * 0 + 2**62,
        lambda sums: sums + (DIMS == 5)[:, None] * 10**6,
        lambda sums: np.random.default_rng(0).permutation(sums),
    ],
    ids=["negated", "huge", "zeros", "constant", "a spike", "shuffled"],
)
def test_a_ruined_field_is_not_answered_wrongly(damage):
    memory, values = filled(range(300))
    ruined = memory.with_field(Field(damage(memory.field.to_array())))
    assert shares([(ruined.decode(range(300)), values)]).wrong == 0
    assert not ruined.decode(range(300), force=True).certified


@pytest.mark.parametrize("book", [Codebook, Codebook.walsh], ids=["hashed", "walsh"])
def test_two_level_vectors_hold_half_as_many_and_stay_honest(book):
    def decoded(count):
        keys = PhaseVector.random(count, dim=DIM, seed=1, levels=2)
        values = book(range(64), dim=DIM, levels=2)
        return shares(trials(keys, as_stored, range(2), values=values))

    assert decoded(220) == (1, 0)
    assert decoded(330).wrong == 0


def test_keys_may_be_somewhat_alike(cities):
    names = sorted({name.lower() for name in cities.names if name.isascii()})[::80]
    for encoder, keys in [(encode.Number(1), np.arange(200) / 2), (encode.Text(), names)]:
        memory, values = filled(keys, encoder=encoder)
        found = memory.decode(keys)
        assert (found.values, found.certified) == (values, True)


def test_entries_of_a_codebook_may_be_alike():
    book = Codebook.from_vectors(encode.Number(1).encode_many(np.arange(64) / 5, dim=DIM))
    memory, values = filled(range(200), values=book)
    assert shares([(memory.recall_many(range(200), force=True), values)]).right < 0.7
    assert memory.decode(range(200)).values == values


def test_entries_that_are_equal_are_not_guessed():
    twins = np.repeat(PhaseVector.random(32, dim=DIM, seed=1).phases, 2, axis=0)
    book = Codebook.from_vectors(PhaseVector(twins))
    assert shares(trials(range(60), as_stored, range(5), values=book)).wrong <= 0.01


def test_undeclared_values_are_decoded_with_their_type():
    values = [1, 1.0, True, "1", b"1"] * 100
    memory = HolographicMemory(dim=DIM)
    memory.insert_many(range(500), values)
    found = memory.decode(range(500))
    assert (repr(found.values), found.certified) == (repr(values), True)


@pytest.mark.parametrize("dim", [2, 3, 7, 33, 63, 127, 1000])
@pytest.mark.parametrize("choices", [1, 2, 5])
def test_any_dim_and_few_values_are_decoded(dim, choices):
    results = trials(range(dim // 4 + 1), as_stored, range(3), dim=dim, choices=choices)
    assert all(found.certified and found.values == values for found, values in results)


@any_design
@pytest.mark.parametrize("load", [0.45, 1.4])
def test_neither_machine_nor_order_changes_a_result(design, load):
    def decode(keys):
        memory = filled(at_load(load), **design)[0]
        found = memory.decode(keys, erased=DIMS % 50 == 0, force=True)
        return memory.digest(), found.rounds, dict(zip(keys, found, strict=True))

    first, *others = on_every_machine(lambda: decode(at_load(load)))
    assert all(other == first for other in others)
    assert decode(at_load(load)[::-1]) == first


def test_a_result_pickles_with_its_certificate():
    found = filled(range(300))[0].decode(range(301))
    twin = pickle.loads(pickle.dumps(found))
    assert (twin, twin.certified, twin.rounds) == (found, True, found.rounds)
    assert repr(twin) == "Decoded([54, 40, 32, 17, ...], 300 of 301 found, certified)"


@needs_timers
def test_ctrl_c_stops_decoding_and_changes_nothing():
    memory = filled(range(12_000), dim=16_384)[0]
    before = memory.digest()
    assert interrupt(lambda: memory.decode(range(12_000))) == "decode"
    assert memory.digest() == before


@spread
@pytest.mark.parametrize("facts", [1, 20, 400])
def test_one_shot_recall_answers_strangers_at_most_at_the_error_rate(design, facts):
    memory = filled(range(facts), error_rate=0.01, min_score=0, **design)[0]
    for cues in (strangers(5000), PhaseVector.random(5000, dim=DIM, seed=1, levels=2)):
        assert memory.recall_many(cues).found.mean() <= 0.01


@pytest.mark.parametrize("design", [{"ladder_db": 6}, {"coupling": 16}], ids=str)
def test_capacity_allows_for_the_design_and_a_fact_still_scores_one(design):
    capacity = filled([], dim=4096, **design)[0].capacity
    assert 0 < capacity < filled([], dim=4096)[0].capacity
    results = trials(
        range(capacity), lambda memory, keys, _: memory.recall_many(keys), dim=4096, **design
    )
    assert shares(results).right >= 0.99
    assert np.mean([found.scores for found, _ in results]) == pytest.approx(1, abs=0.03)


def test_amplitudes_are_log_uniform_over_the_ladder():
    fields = (filled([key], dim=64, ladder_db=24)[0].field.to_array() for key in range(400))
    levels = 20 * np.log10([np.linalg.norm(sums) for sums in fields])
    quartiles = np.quantile(levels - levels.min(), [0.25, 0.5, 0.75, 1])
    assert quartiles == pytest.approx([6, 12, 18, 24], abs=1.5)


@spread
def test_merging_removing_and_correcting_are_exact(design):
    whole, values = filled(range(200), **design)
    part, other = filled([], **design)[0], filled([], **design)[0]
    part.insert_many(range(199, 99, -1), values[:99:-1])
    other.insert("passing", 3)
    other.insert(0, 63 - values[0])
    for key in range(1, 100):
        other.insert(encode.Symbol().encode(key, dim=DIM), values[key])
    part.merge(other)
    part.remove("passing", 3)
    part.correct(0, values[0], old=63 - values[0])
    assert part.digest() == whole.digest()


def test_correct_reads_the_old_value_on_any_rung():
    memory, values = filled(range(10), ladder_db=6)
    for key in range(10):
        memory.correct(key, 63 - values[key])
    found = memory.decode(range(10))
    assert (found.values, found.certified) == ([63 - value for value in values], True)


@pytest.mark.parametrize("ladder_db", [0, 12])
def test_correct_refuses_a_key_that_is_only_near_a_stored_one(ladder_db):
    for seed in range(10):
        key, other = PhaseVector.random(2, dim=4096, seed=seed).phases
        near = PhaseVector(np.where(np.arange(4096) < 2500, key, other))
        memory = HolographicMemory(values=range(8), ladder_db=ladder_db)
        memory.insert(PhaseVector(key), 1)
        with pytest.raises((KeyError, ValueError), match="old="):
            memory.correct(near, 2)


@spread
def test_other_designs_do_not_merge(design):
    flat, memory = filled([1])[0], filled([1], **design)[0]
    before = flat.digest()
    with pytest.raises(ValueError, match=r"ladder_db=.* coupling=.* rebuild"):
        flat.merge(memory)
    assert flat.digest() == before


@spread
def test_an_open_store_journals_and_decodes(design, tmp_path):
    (whole, values), path = filled(range(400), **design), tmp_path / "m.warm"
    filled([], **design)[0].save(path)
    with warm.open(path) as store:
        store.insert_many(range(401), [*values, 0])
        store.remove(400, 0)
        assert store.decode(range(400)).values == values
    assert warm.verify(path, expect=whole.digest()).replayed


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"ladder_db": -1}, ValueError, "from 0 to 120, not -1"),
        ({"ladder_db": 121}, ValueError, "from 0 to 120, not 121"),
        ({"ladder_db": float("nan")}, ValueError, "not NaN"),
        ({"ladder_db": "3"}, TypeError, "ladder_db must be a number"),
        ({"coupling": 0}, ValueError, "from 4 to 1024"),
        ({"coupling": -1}, ValueError, "coupling"),
        ({"coupling": 4.0}, TypeError, "coupling must be an int"),
        ({"coupling": 5}, ValueError, "multiple of 320"),
        ({"ladder_db": 6, "encoder": encode.Text()}, ValueError, r"Symbol.*not Text"),
        ({"resolution": 1, "coupling": 4}, ValueError, r"Symbol.*not Number"),
    ],
)
def test_a_bad_design_is_named(settings, error, message):
    with pytest.raises(error, match=message):
        HolographicMemory(dim=DIM, values=range(64), **settings)


@pytest.mark.parametrize(
    ("keys", "erased", "error", "message"),
    [
        ("abc", None, TypeError, "keys must be a list"),
        ([None], None, TypeError, "not None"),
        (PhaseVector.random(2, dim=8, seed=0), None, ValueError, "dim 8 does not match"),
        ([1], [True], ValueError, "1 entries, for 1024"),
        ([1], DIMS, TypeError, "mask of bools"),
        ([1], np.zeros((DIM, 2), bool), ValueError, "shape"),
    ],
)
def test_a_bad_call_is_named(keys, erased, error, message):
    with pytest.raises(error, match=message):
        filled([1])[0].decode(keys, erased=erased)


def test_too_many_candidates_are_refused():
    with pytest.raises(ValueError, match="split the facts"):
        filled([1], choices=2**14)[0].decode(range(2**14 + 1))


@pytest.mark.parametrize(
    ("encoder", "keys"),
    [
        (encode.Text(), [f"customer {number}" for number in range(200)]),
        (encode.Number(1), [number / 4 for number in range(200)]),
        (encode.Number(1), [number // 2 * 10 + number % 2 / 20 for number in range(200)]),
    ],
    ids=["a crowd", "a chain", "twins"],
)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_alike_keys_are_not_answered_wrongly(encoder, keys, noise):
    trials = [filled(keys, seed, encoder=encoder) for seed in range(4)]
    found = [(with_noise(memory, noise, 0).decode(keys), values) for memory, values in trials]
    assert shares(found).wrong == 0


def test_keys_that_are_not_alike_are_answered_beside_twins():
    keys = [0.01, *range(0, 3000, 10)]
    memory, values = filled(keys, resolution=1)
    assert with_noise(memory, 0.1, 0).decode(keys).values == [None, None, *values[2:]]


def test_a_field_far_louder_than_its_facts_is_guessed_as_by_the_matched_filter():
    memory, values = filled(range(300))
    loud = memory.with_field(memory.field * 1000)
    guesses = loud.decode(range(300), force=True), loud.recall_many(range(300), force=True)
    decoded, matched = (shares([(found, values)]).right for found in guesses)
    assert decoded >= matched > 0.5
