"""What a user gets without touching a setting, at full size."""

import re
import string
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.spatial import cKDTree

import warm
from support import both_classes
from warm import HolographicMemory, PhaseVectorMemory, encode

MANY = 100_000


def share_right(answers, expected):
    return np.mean([a == b for a, b in zip(answers.values, expected, strict=True)])


def on_the_sphere(positions):
    north, east = np.radians(positions).T
    return np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]


def test_cues_between_keys_find_the_nearest():
    mem = PhaseVectorMemory(resolution=10)
    mem.insert_many(range(0, 121, 10), [f"at {key}" for key in range(0, 121, 10)])
    found = mem.recall_many([7, 23, 38, 51, 64, 77, 92, 108])
    assert found.values == [f"at {key}" for key in (10, 20, 40, 50, 60, 80, 90, 110)]


@pytest.fixture(scope="module")
def long_row():
    mem = PhaseVectorMemory(resolution=1)
    mem.insert_many(np.arange(MANY), np.arange(MANY))
    return mem


def test_100_000_keys_a_resolution_apart_are_told_apart(long_row, rng):
    cues = np.arange(MANY) + rng.uniform(-0.4, 0.4, MANY)
    assert share_right(long_row.recall_many(cues), range(MANY)) >= 0.999


def test_cues_over_two_resolutions_from_100_000_keys_find_nothing(long_row, rng):
    gaps = 2 + 10 ** rng.uniform(-3, 7, 20_000)
    assert long_row.recall_many(np.r_[-gaps, MANY - 1 + gaps]).found.mean() <= 0.001


@pytest.mark.parametrize("values", [["crowd"] * 1000, range(1000)], ids=["agreed", "all different"])
@pytest.mark.parametrize("spread", [0, 0.1, 0.5])
def test_a_lone_fact_is_found_beside_a_crowd(rng, spread, values):
    mem = PhaseVectorMemory(resolution=10)
    mem.insert_many(-10 * rng.uniform(0, spread, 1000), values)
    mem.insert(20, "lone")
    assert mem.recall_many([16, 17, 19, 21, 23, 24]).values == ["lone"] * 6


def test_time_zones_of_held_out_cities_rival_a_kd_tree(cities):
    held_out = np.arange(len(cities.zones)) % 10 == 0
    known, cues = cities.positions[~held_out], cities.positions[held_out]
    zones, truth = cities.zones[~held_out], cities.zones[held_out]
    mem = PhaseVectorMemory(encode.Geo(100))
    mem.insert_many(known, zones)

    answers = mem.recall_many(cues)
    nearest = zones[cKDTree(on_the_sphere(known)).query(on_the_sphere(cues))[1]]
    ours = (np.array(answers.values) == truth)[answers.found].mean()
    theirs = (nearest == truth)[answers.found].mean()
    assert len(mem) > 30_000
    assert answers.found.mean() >= 0.93
    assert ours >= theirs - 0.01
    assert mem.nbytes / len(mem) <= 1000


@pytest.fixture(scope="module")
def long_names(cities):
    copies = Counter(name.casefold() for name in cities.names)
    return [name for name in cities.names if len(name) >= 8 and copies[name.casefold()] == 1]


@pytest.fixture(scope="module")
def gazetteer(long_names):
    # Each name is its own value, so no other city can give the right answer by luck.
    mem = PhaseVectorMemory(encode.Text())
    mem.insert_many(long_names, long_names)
    return mem


def with_one_letter_changed(name, rng):
    at = rng.choice([at for at, letter in enumerate(name) if letter.isalpha()])
    others = [letter for letter in string.ascii_lowercase if letter != name[at].lower()]
    return name[:at] + rng.choice(others) + name[at + 1 :]


def test_misspelt_city_names_are_recognised(gazetteer, long_names, rng):
    meant = long_names[::4]
    cues = [with_one_letter_changed(name, rng) for name in meant]
    assert len(gazetteer) > 15_000
    assert share_right(gazetteer.recall_many(cues), meant) >= 0.985
    assert gazetteer.nbytes / len(gazetteer) <= 1000


def test_random_strings_match_no_city(gazetteer, rng):
    letters = list(string.ascii_lowercase)
    cues = ["".join(rng.choice(letters, length)) for length in rng.integers(3, 16, 2000)]
    assert gazetteer.recall_many(cues).found.mean() <= 0.01


@pytest.mark.parametrize("values", [range(64), None], ids=["declared", "undeclared"])
def test_an_overloaded_field_abstains_and_warns_once_with_a_dim_that_would_do(values):
    holo = HolographicMemory(values=values)
    keys = np.arange(10 * holo.capacity)
    with pytest.warns(warm.CapacityWarning) as caught:  # noqa: PT031
        holo.insert_many(keys, keys % 64)
        holo.insert("one more", 0)
    answers = holo.recall_many(keys)
    wrong = answers.found & (np.array(answers.values) != keys % 64)
    assert wrong.mean() <= holo.error_rate
    assert answers.found.mean() < 0.1
    assert [warning.filename for warning in caught] == [__file__]

    enough = int(re.search(r"dim=(\d+)", str(caught[0].message))[1])
    larger = HolographicMemory(dim=enough, values=values)
    larger.insert_many(keys, keys % 64)
    assert share_right(larger.recall_many(keys), keys % 64) >= 0.99


@both_classes
@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000.25])
def test_unix_times_30_seconds_apart_stay_distinct(memory, start):
    times = start + 30 * np.arange(40)
    mem = memory(resolution=30)
    mem.insert_many(times, range(40))
    assert mem.recall_many(times + 5).values == list(range(40))


@both_classes
def test_datetimes_30_seconds_apart_stay_distinct(memory):
    times = [datetime.fromtimestamp(1_700_000_000 + 30 * step, UTC) for step in range(40)]
    mem = memory(encode.Time(timedelta(seconds=30)))
    mem.insert_many(times, range(40))
    assert mem.recall_many(time - timedelta(seconds=5) for time in times).values == list(range(40))


@both_classes
@pytest.mark.parametrize(
    ("encoder", "east", "west"),
    [(encode.Angle(1), 179.95, -179.95), (encode.Geo(100), (0, 179.95), (0, -179.95))],
    ids=["Angle", "Geo"],
)
def test_the_two_sides_of_the_date_line_are_neighbours(memory, encoder, east, west):
    mem = memory(encoder)
    mem.insert(east, "east")
    found = mem.recall(west)
    assert found.value == "east"
    assert found.score > 0.9


@both_classes
@pytest.mark.parametrize("gap", [256, 2**32])
def test_keys_a_power_of_two_apart_are_unrelated(memory, gap):
    mem = memory(resolution=1)
    mem.insert(5, "five")
    assert mem.recall_many([5 - gap, 5.1, 5 + gap]).values == [None, "five", None]
    assert abs(warm.similarity(mem.encoder.encode(5), mem.encoder.encode(5 + gap))) < 0.05


@both_classes
@pytest.mark.parametrize("encoder", [encode.Text(), encode.Symbol()], ids=repr)
def test_any_script_works_as_key_and_as_value(memory, encoder):
    keys, values = ["Zürich", "Москва", "東京"], ["Москва", "東京", "Zürich"]
    mem = memory(encoder)
    mem.insert_many(keys, values)
    assert mem.recall_many(keys).values == values
