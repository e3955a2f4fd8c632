"""PhaseVectorMemory: the exact table, the vote of nearby facts, and text."""

import string
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from warm import Match, PhaseVectorMemory, encode, similarity


def filled(encoder, keys, values, **settings):
    mem = PhaseVectorMemory(encoder, **settings)
    mem.insert_many(keys, values)
    return mem


@pytest.fixture
def weather():
    return filled(encode.Number(10), [20, 30, 40], ["cool", "warm", "hot"])


def test_a_stored_key_is_answered_exactly_and_a_near_one_by_the_fields(weather):
    assert weather.recall(30.0) == Match("warm", score=1, margin=1, noise=0, exact=True)
    near = weather.recall(27)
    assert (near.value, near.exact) == ("warm", False)
    assert (near.score, near.margin) == pytest.approx((0.75, 0.54), abs=0.12)
    assert 0 < near.noise < 0.07
    assert weather.recall(500) is None


def test_top_lists_the_values_in_reach_best_first(weather):
    assert [match.value for match in weather.top(26)] == ["warm", "cool"]
    assert weather.top(26, k=1) == [weather.recall(26)]
    assert weather.top(26, k=0) == weather.top(500) == []


def test_a_guess_has_to_be_asked_for(weather):
    cues = [-(10**20), 0, 60, 10**20]
    assert weather.recall_many(cues).values == [None] * 4
    assert weather.recall_many(cues, force=True).values == ["cool", "cool", "hot", "hot"]


def test_min_score_narrows_what_counts_as_near():
    strict = filled(encode.Number(10), [20], ["cool"], min_score=0.8)
    assert strict.recall_many([21, 25]).values == ["cool", None]


def test_exact_keys_work_as_in_a_dict(weather):
    weather.insert(20, "chilly")
    weather[20] = "cold"
    del weather[40]
    assert weather.items() == [(20, "cold"), (30, "warm")]
    assert (list(weather), len(weather), weather[20.0]) == ([20, 30], 2, "cold")
    assert (20 in weather, 21 in weather, weather.get(21, "?")) == (True, False, "?")
    assert weather.recall_many([21, 41]).values == ["cold", None]
    with pytest.raises(KeyError, match="21"):
        weather[21]
    with pytest.raises(KeyError, match="40"):
        del weather[40]


def test_dict_of_a_memory_maps_its_keys_to_their_values():
    mem = filled(encode.Geo(10), [(-12, -77), (60, 11)], ["Lima", "Oslo"])
    assert dict(mem) == {(-12, -77): "Lima", (60, 11): "Oslo"}


def test_facts_form_a_multiset():
    mem = filled(encode.Number(10), [5] * 4, ["b", "a", "b", "b"])
    assert [(match.value, match.score, match.margin) for match in mem.top(5)] == [
        ("b", 3, 2),
        ("a", 1, 1),
    ]
    assert mem.recall(5.01).score == pytest.approx(3, abs=0.1)
    mem.remove(5, "b")
    assert mem.items() == [(5, "a"), (5, "b"), (5, "b")]
    del mem[5]
    assert (len(mem), mem.recall(5, force=True)) == (0, None)


def test_equal_weights_tie_by_kind_and_then_by_value():
    order = [False, True, -(10**50), -1, 2, 10, -0.5, 1.0, "Z", "a", "é", b"", b"a"]
    mem = filled(None, ["key"] * len(order), order[::-1])
    assert repr([match.value for match in mem.top("key", k=99)]) == repr(order)
    assert mem["key"] is False
    assert mem.recall("key").margin == 0


def test_items_are_sorted_and_canonical():
    numbers = filled(encode.Number(1), [10.0, -2.5, 3, -7], range(4))
    assert repr(list(numbers)) == "[-7, -2.5, 3, 10]"
    assert list(filled(encode.Angle(1), [-90, 370], range(2))) == [10, 270]
    assert list(filled(encode.Text(), ["Oslo", "LIMA"], range(2))) == ["lima", "oslo"]
    days = filled(encode.Time(timedelta(1)), np.array(["2024-01-02"], "datetime64[D]"), [0])
    assert list(days) == [datetime(2024, 1, 2, tzinfo=UTC)]


def test_symbols_have_no_neighbours_and_no_fields():
    small, large = (filled(None, range(500), range(500), dim=dim) for dim in (64, 65_536))
    assert large.recall_many([499, 500, "499"]).values == [499, None, None]
    assert large.nbytes == small.nbytes


def test_nearby_facts_vote_by_similarity(rng):
    keys, values = rng.uniform(0, 30, (3000, 2)), rng.integers(0, 3, 3000)
    cues = rng.uniform(0, 30, (500, 2))
    weights = np.exp(-((cues[:, None] - keys) ** 2).sum(axis=2) / (2 * 0.4**2))
    votes = weights @ np.eye(3)[values]
    clear = np.diff(np.sort(votes))[:, -1] > 0.6
    answers = filled(encode.Point(1), keys, values).recall_many(cues[clear])
    assert clear.sum() > 150
    assert np.mean(answers.values == votes[clear].argmax(axis=1)) >= 0.99
    assert np.median(answers.scores / votes[clear].max(axis=1)) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("ndim", [1, 2, 3, 8, 64])
def test_many_keys_with_few_values_do_not_blur(rng, ndim):
    keys = np.unique(rng.integers(-2 - 2000 // ndim**5, 2 + 2000 // ndim**5, (2000, ndim)), axis=0)
    values, offsets = rng.integers(0, 2, len(keys)), rng.normal(size=keys.shape)
    cues = keys + 0.3 * offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    mem = filled(encode.Point(1, ndim), keys, values)
    assert np.mean(mem.recall_many(cues).values == values) >= 0.999


@pytest.mark.parametrize("dim", [64, 65, 127, 1000, 4099, 65_536])
def test_any_dim_works(dim):
    numbers = filled(encode.Number(1), range(40), range(40), dim=dim)
    assert numbers.recall_many(np.arange(40) + 0.2).values == list(range(40))
    text = filled(encode.Text(), ["Amsterdam", "Barcelona"], ["NL", "ES"], dim=dim)
    assert text.recall_many(["Amsterdan", "Barselona", "Kyoto"]).values == ["NL", "ES", None]


def test_samples_in_one_place_share_a_row(rng):
    samples, values = rng.uniform(0, 0.3, 50_000), rng.choice(["a", "b"], 50_000, p=[0.6, 0.4])
    mem = filled(encode.Number(1), samples, values)
    likeness = np.exp(-((samples - 0.15) ** 2) / (2 * 0.4**2))
    expected = {value: likeness[values == value].sum() for value in "ab"}
    assert {m.value: m.score for m in mem.top(0.15)} == pytest.approx(expected, rel=0.03)
    assert mem.nbytes / len(mem) < 300


def test_size_grows_in_step_with_the_facts():
    sizes = [filled(encode.Number(1), range(n), range(n)).nbytes for n in (2000, 16_000)]
    assert sizes[1] / sizes[0] == pytest.approx(8, rel=0.2)


def test_the_most_similar_text_wins_however_heavy_its_rival():
    mem = filled(encode.Text(), ["Santiago"] + ["Santiago de Cuba"] * 50, ["CL"] + ["CU"] * 50)
    assert [match.value for match in mem.top("Santiago d")] == ["CL", "CU"]


def test_blank_and_odd_texts_are_keys_like_any_other():
    keys = ["", " ", "\t", "\0", "😀", "\u0301", "a" * 65_536]
    mem = filled(encode.Text(), keys, range(7))
    assert mem.recall_many([*keys, "x"]).values == [*range(7), None]


def test_the_most_similar_text_wins_among_thousands_with_one_prefix():
    urls = [f"https://example.com/products/category/item-{n:06}" for n in range(5000)]
    cues = [url.replace("products", "prodacts") for url in urls[::25]]
    answers = filled(encode.Text(), urls, range(5000)).recall_many(cues)
    assert np.mean(answers.values == np.arange(0, 5000, 25)) >= 0.985


@pytest.mark.parametrize("length", [4, 6])
def test_a_short_random_string_is_answered_only_by_a_name_that_it_is_like(cities, rng, length):
    text = encode.Text()
    mem = filled(text, cities.names, cities.names)
    cues = ["".join(row) for row in rng.choice(list(string.ascii_lowercase), (1000, length))]
    pairs = zip(cues, mem.recall_many(cues).values, strict=True)
    cues, names = zip(*((cue, name) for cue, name in pairs if name), strict=True)
    assert len(cues) < 150
    assert similarity(text.encode_many(cues), text.encode_many(names)).min() > 0.3


def test_an_ideograph_more_or_less_is_still_alike():
    mem = filled(encode.Text(), ["東京", "大阪市", "北京"], ["Tokyo", "Osaka", "Beijing"])
    assert mem.recall_many(["東京都", "大阪", "南京"]).values == ["Tokyo", "Osaka", None]


def test_a_key_with_many_values_gives_its_heaviest(rng):
    mem, counts = PhaseVectorMemory(), Counter()
    for step, value in enumerate(rng.integers(0, 60, 3000).tolist()):
        if counts[value] and step // 300 % 2:
            mem.remove("key", value)
            counts[value] -= 1
        else:
            mem.insert("key", value)
            counts[value] += 1
        heaviest = sorted((+counts).items(), key=lambda item: (-item[1], item[0]))[:3]
        assert [(match.value, match.score) for match in mem.top("key")] == heaviest


def test_merging_with_itself_doubles_until_the_count_would_overflow(weather):
    with suppress(OverflowError):
        for _ in range(64):
            weather.merge(weather)
    copies = len(weather) // 3
    assert 2**39 < len(weather) <= 2**40
    assert weather.recall(20).score == copies
    assert weather.recall(20.01).score == pytest.approx(copies, rel=0.1)


def test_reversed_gives_the_keys_as_a_dict_does():
    mem = PhaseVectorMemory(resolution=1)
    mem.insert_many([0, 1, 2], ["a", "b", "c"])
    assert list(reversed(mem)) == [2, 1, 0]
