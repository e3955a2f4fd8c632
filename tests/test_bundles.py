"""Bloom and counting bundles, in memory."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import both_bundles, ctrl_c, needs_timers
from warm import CapacityWarning, HolographicMemory, PhaseVector
from warm.sparse import BlockVector, BloomBundle, CountingBundle, SparseVector

VECTORS = SparseVector.random(600, seed=1)

labels = st.integers() | st.text() | st.binary()


def filled(kind, items, **settings):
    """It never warns, unless it is given an error rate."""
    bundle = kind(**{"error_rate": 1} | settings)
    bundle.update(items)
    return bundle


def state(bundle):
    return bundle.digest(), len(bundle), bundle.density


@both_bundles
@given(st.lists(labels))
def test_a_member_is_never_missed(kind, items):
    bundle = filled(kind, items, dim=1001, active=7)
    assert all(item in bundle for item in items)
    assert bundle.contains_many(items).tolist() == [True] * len(items)


@both_bundles
def test_a_label_stands_for_its_symbol(kind):
    settings, items = {"dim": 5000, "active": 9, "seed": 3}, [1, "1", b"1", 2**64 + 1, -1, ""]
    symbols = SparseVector.symbols(items, **settings)
    assert state(filled(kind, items, **settings)) == state(filled(kind, symbols, **settings))
    bundle = filled(kind, items[:1], **settings)
    assert bundle.contains_many(items).tolist() == [True] + [False] * 5
    assert bundle.score_many(items).tolist() == bundle.score(symbols).tolist()


@both_bundles
@pytest.mark.parametrize("count", [3, 70, 600])
def test_order_and_batching_change_nothing(kind, count):
    items = [*range(count), *VECTORS[:count], *BlockVector.random(2, seed=1), "a", "a"]
    single, batched = filled(kind, []), filled(kind, VECTORS[:count])
    for item in reversed(items):
        single.add(item)
    batched.update(np.arange(count))
    batched.update(items[-4:])
    assert state(single) == state(batched) == state(filled(kind, items))
    probes = [*items, *range(-20, 0)]
    assert single.contains_many(probes).tolist() == [probe in single for probe in probes]
    assert single.score_many(probes).tolist() == [single.score(probe) for probe in probes]


INTS, WORDS = [3, 0, 127], ["Lima", "", "Zürich"]


@pytest.mark.parametrize(
    ("batch", "items"),
    [
        *[(np.array(INTS, dtype), INTS) for dtype in [*"bBhHiIqQO", ">i4"]],
        *[(np.array(WORDS, dtype), WORDS) for dtype in "UTO"],
        *[(pd.Series(WORDS, dtype=dtype), WORDS) for dtype in (object, "string", "category")],
        *[(make(INTS), INTS) for make in (tuple, set, dict.fromkeys, pd.Series, pd.Index)],
        (pd.Series(INTS, dtype="Int64"), INTS),
        (np.arange(9)[::-4], [8, 4, 0]),
        (np.broadcast_to(5, 3), [5, 5, 5]),
        (np.array([2**64 - 1], np.uint64), [2**64 - 1]),
        (np.array([b"a", b"bc"]), [b"a", b"bc"]),
        ([np.int8(3), np.str_("a"), np.bytes_(b"a")], [3, "a", b"a"]),
        (np.array([]), []),
    ],
)
def test_any_container_gives_the_same_items(batch, items):
    bundle = filled(CountingBundle, batch)
    assert state(bundle) == state(filled(CountingBundle, items))
    bundle.remove_many(batch)
    assert state(bundle) == state(filled(CountingBundle, []))


@pytest.mark.parametrize("error_rate", [0.1, 0.002])
@pytest.mark.parametrize("items", [1, 2, 10, 1000, 200_000])
def test_for_capacity_keeps_its_promise_without_a_warning(items, error_rate):
    seeds = range(30 if items <= 1000 else 1)
    strangers, measured, reported = items + np.arange(300_000 // len(seeds)), [], []
    for seed in seeds:
        bundle = BloomBundle.for_capacity(items, error_rate, seed=seed)
        bundle.update(np.arange(items))
        measured.append(bundle.contains_many(strangers).mean())
        reported.append(bundle.false_positive_rate)
    assert max(reported) <= error_rate
    assert np.mean(measured) == pytest.approx(np.mean(reported), rel=0.2)
    least = -items * np.log(error_rate) / np.log(2) ** 2
    assert bundle.dim <= least * (1.7 if items < 1000 else 1.07)


def test_a_tiny_bundle_keeps_a_tiny_error_rate():
    bundle = BloomBundle.for_capacity(5, error_rate=1e-12)
    bundle.update(range(5))
    assert not bundle.contains_many(np.arange(5, 10**6)).any()


@both_bundles
def test_it_warns_once_as_it_passes_its_error_rate(kind):
    bundle, history = kind.for_capacity(100, error_rate=0.01), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for item in range(300):
            bundle.add(item)
            history.append((len(caught), bundle.false_positive_rate > 0.01))
    assert set(history) == {(0, False), (1, True)}
    assert (caught[0].category, caught[0].filename) == (CapacityWarning, __file__)
    assert "for_capacity" in str(caught[0].message)


def test_the_warning_does_not_round_a_low_rate_to_zero():
    bundle = BloomBundle.for_capacity(10, error_rate=1e-9)
    with pytest.warns(CapacityWarning) as caught:
        bundle.update(range(15))
    assert " 0.000%" not in str(caught[0].message)


@both_bundles
def test_a_warning_that_is_an_error_changes_nothing(kind):
    bundle, other = (filled(kind, range(at, at + 400), error_rate=0.001) for at in (0, 400))
    before = state(bundle)
    for overfill in (
        lambda: bundle.update(range(2000)),
        lambda: bundle.update(VECTORS),
        lambda: bundle.add(SparseVector(np.arange(16_000))),
        lambda: bundle.merge(other),
    ):
        with pytest.raises(CapacityWarning):
            overfill()
        assert state(bundle) == before


def test_containment_is_the_share_of_a_member_that_is_left():
    bundle = filled(BloomBundle, VECTORS[:150])
    assert set(bundle.score(VECTORS[:150])) == {1}
    halves = VECTORS[:150].thin(32) | SparseVector.random(150, active=32, seed=2)
    assert bundle.score(halves).mean() == pytest.approx(0.5, abs=0.03)
    assert not bundle.contains_many(halves).any()
    assert bundle.score(VECTORS[150:]).mean() < 0.06


def test_a_strangers_count_score_is_centred_with_the_stated_spread():
    scores = filled(CountingBundle, range(3000)).score_many(np.arange(3000, 23_000))
    assert (scores.mean(), scores.std()) == pytest.approx((0, 8), abs=0.25)


@both_bundles
def test_an_empty_bundle_holds_and_scores_nothing(kind):
    bundle = kind()
    assert (len(bundle), bundle.false_positive_rate, "a" in bundle) == (0, 0, False)
    assert bundle.score("a") == 0
    assert bundle.score_many([]).shape == bundle.contains_many(VECTORS[:0]).shape == (0,)


def auc(kind, seed):
    """How often one of 3,000 members outscores a stranger."""
    items = SparseVector.random(3200, seed=seed)
    bundle = filled(kind, items[:3000])
    lead = bundle.score(items[:200])[:, None] - bundle.score(items[3000:])
    return (np.sign(lead).mean() + 1) / 2


def test_counts_tell_3000_members_from_strangers_where_bits_are_at_chance():
    assert np.mean([auc(CountingBundle, seed) for seed in range(20)]) >= 0.94
    assert np.mean([auc(BloomBundle, seed) for seed in range(20)]) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("items", [1, 7, 300, 1000])
def test_a_bloom_bundle_estimates_its_different_items(items):
    assert len(filled(BloomBundle, [*range(items)] * 2)) == pytest.approx(items, rel=0.03)


def test_counters_widen_and_never_wrap():
    bundle = filled(CountingBundle, ["other"])
    for _ in range(70_000):
        bundle.add("often")
    assert state(bundle) == state(filled(CountingBundle, ["other", *["often"] * 70_000]))
    assert bundle.to_array().max() >= 70_000
    for _ in range(69_999):
        bundle.remove("often")
    assert "often" in bundle
    bundle.remove("often")
    assert "often" not in bundle
    assert state(bundle) == state(filled(CountingBundle, ["other"]))


@pytest.mark.parametrize(("ours", "theirs"), [(255, 1), (1, 255), (1, 70_000), (65_535, 300)])
def test_a_merge_that_outgrows_a_counter_keeps_every_count(ours, theirs):
    dim = 2**15 + 70
    rows = [[[0, 5, dim - 1]] * ours, [[6, 2**15, dim - 1]] * theirs]
    merged, other = (filled(CountingBundle, SparseVector(part, dim), dim=dim) for part in rows)
    merged.merge(other)
    assert np.array_equal(merged.to_array(), np.bincount(np.concatenate(rows).ravel()))
    assert merged.density == 5 / dim


def test_too_many_copies_are_an_error_that_changes_nothing():
    bundle = filled(CountingBundle, ["a"])
    for _ in range(40):
        bundle.merge(bundle)
    before = state(bundle)
    assert set(bundle.to_array()) == {0, 2**40}
    for overflow in (lambda: bundle.merge(bundle), lambda: bundle.add("b")):
        with pytest.raises(OverflowError, match=r"2\^40"):
            overflow()
    assert state(bundle) == before


@pytest.mark.parametrize("count", [3, 500])
def test_removal_is_exact(count):
    bundle = filled(CountingBundle, [*range(count), "kept", *VECTORS[:count]])
    bundle.remove_many(range(count))
    bundle.remove_many(VECTORS[:count])
    assert state(bundle) == state(filled(CountingBundle, ["kept"]))


@pytest.mark.parametrize(
    "items", [["stranger"], [0, 0], [1, "stranger"], [*range(199), -1], [*range(200), 0], VECTORS]
)
def test_removing_what_cannot_be_there_changes_nothing(items):
    bundle = filled(CountingBundle, range(200))
    before = state(bundle)
    with pytest.raises(KeyError, match="nothing was removed"):
        bundle.remove_many(items)
    assert state(bundle) == before


def test_part_of_the_only_item_cannot_be_removed():
    bundle = filled(CountingBundle, VECTORS[:1])
    with pytest.raises(KeyError, match="this item"):
        bundle.remove(VECTORS[0].thin(63))
    assert state(bundle) == state(filled(CountingBundle, VECTORS[:1]))


@both_bundles
@pytest.mark.parametrize(
    ("item", "error", "message"),
    [
        (1.0, TypeError, "not 1.0"),
        (True, TypeError, "not True"),
        (None, TypeError, "not None"),
        (PhaseVector.random(seed=1), TypeError, "not PhaseVector"),
        (SparseVector([]), ValueError, "no active index"),
        (SparseVector([1], dim=99), ValueError, "dim 99"),
    ],
)
def test_a_bad_item_is_named_and_changes_nothing(kind, item, error, message):
    bundle = filled(kind, range(300))
    before = state(bundle)
    for call in (bundle.add, bundle.__contains__, bundle.score):
        with pytest.raises(error, match=message):
            call(item)
    removal = [bundle.remove_many] if kind is CountingBundle else []
    for call in (bundle.update, bundle.contains_many, bundle.score_many, *removal):
        with pytest.raises(error, match=message) as caught:
            call([*range(100, 400), item])
        assert caught.value.__notes__ == ["at items[300]"]
    assert state(bundle) == before


@needs_timers
@pytest.mark.parametrize(
    "make",
    [lambda: range(10**7), lambda: np.arange(10**6), lambda: SparseVector.random(10**6, seed=1)],
    ids=["range", "array", "vectors"],
)
def test_ctrl_c_in_a_long_update_changes_nothing(make):
    bundle, items = filled(CountingBundle, ["kept"]), make()
    before = state(bundle)
    with ctrl_c(0.001):
        bundle.update(items)
    assert state(bundle) == before


@both_bundles
def test_merged_parts_equal_the_whole(kind):
    ours, theirs = [*range(100), *["often"] * 200], [*range(50, 150), *["often"] * 100]
    bundle, other = filled(kind, ours), filled(kind, theirs)
    bundle.merge(other)
    assert state(bundle) == state(filled(kind, ours + theirs))
    assert state(other) == state(filled(kind, theirs))
    other.merge(other)
    assert state(other) == state(filled(kind, theirs * 2))


@both_bundles
@pytest.mark.parametrize(
    ("name", "value"), [("dim", 16383), ("active", 63), ("seed", 1), ("error_rate", 0.5)]
)
def test_other_settings_do_not_merge(kind, name, value):
    bundle = kind()
    with pytest.raises(ValueError, match=f"{name}={value}"):
        bundle.merge(filled(kind, ["a"], **{"error_rate": 0.001, name: value}))
    assert state(bundle) == state(kind())


@both_bundles
def test_threads_may_share_a_bundle(kind):
    bundle = filled(kind, [], dim=2**20, active=4)

    def work(items):
        for batch in items.reshape(-1, 5000):
            for item in batch[:100]:
                bundle.add(item)
            bundle.update(batch[100:4000])
            bundle.merge(filled(kind, batch[4000:], dim=2**20, active=4))
            assert bundle.contains_many(batch).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, np.arange(100_000).reshape(4, -1)))
    assert state(bundle) == state(filled(kind, range(100_000), dim=2**20, active=4))


def test_a_generator_may_use_the_bundle_that_reads_it():
    bundle = filled(CountingBundle, [1])
    bundle.update(item for item in [1, 2, 3] if item not in bundle)
    bundle.update(bundle.add(item) or -item for item in [4])
    assert state(bundle) == state(filled(CountingBundle, [1, 2, 3, 4, -4]))
    assert bundle.contains_many(bundle.add(item) or 1 for item in [5]).tolist() == [True]
    assert 5 in bundle


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: BloomBundle(dim=100), ValueError, "from 1 to 50, not 64"),
        (lambda: BloomBundle(dim=2**33), ValueError, "dim must be"),
        (lambda: BloomBundle(error_rate=0), ValueError, "error_rate"),
        (lambda: BloomBundle.for_capacity(9, np.nan), ValueError, "error_rate"),
        (lambda: BloomBundle.for_capacity(0), ValueError, "at least 1"),
        (lambda: BloomBundle.for_capacity(10**12), ValueError, "split them"),
        (lambda: BloomBundle().update("abc"), TypeError, "not str"),
        (lambda: BloomBundle().update(np.zeros((2, 2), int)), ValueError, "shape"),
        (lambda: BloomBundle().update(np.array([1.0])), TypeError, "not 1.0"),
        (lambda: BloomBundle().update(np.array([1], "M8[ns]")), TypeError, "datetime64"),
        (lambda: BloomBundle().update(VECTORS[0]), ValueError, "use add"),
        (lambda: BloomBundle().add(VECTORS), ValueError, "use update"),
        (lambda: list(BloomBundle()), TypeError, "keeps no items"),
        (lambda: BloomBundle().merge(CountingBundle()), TypeError, "a CountingBundle into"),
        (lambda: CountingBundle().merge(HolographicMemory()), TypeError, "HolographicMemory"),
        (lambda: HolographicMemory().merge(BloomBundle()), TypeError, "BloomBundle"),
    ],
)
def test_a_wrong_call_says_why(call, error, message):
    with pytest.raises(error, match=message):
        call()
