"""A PhaseVectorMemory's answers and digest match the reference, under every kernel."""

import bisect

import pytest

import warm
from reference.growing import Growing
from reference.notation import hashed
from test_reference_support import (
    ENCODERS,
    LABELS,
    assert_same_answers,
    both_encoders,
    keys_and_cues,
    library_keys,
)


def compare(recipe, dim, keys, values, cues, removed=0, ks=(1, 3), **settings):
    name = recipe[0]
    ours, theirs = both_encoders(*recipe)
    reference = Growing(ours, dim, **settings)
    reference.insert_many(keys, values)
    for key, value in zip(keys[:removed], values, strict=False):
        reference.remove(key, value)

    def build():
        memory = warm.PhaseVectorMemory(theirs, dim=dim, **settings)
        facts = list(zip(library_keys(name, keys), values, strict=True))
        memory.insert_many(*zip(*facts[:-1], strict=True))
        # Shards that are already folded must follow the changes below.
        memory.recall_many(library_keys(name, cues))
        memory.insert(*facts[-1])
        for fact in facts[:removed]:
            memory.remove(*fact)
        return memory

    assert_same_answers(reference, build, cues, library_keys(name, cues), ks)
    return reference


@pytest.mark.parametrize("recipe", ENCODERS, ids=str)
@pytest.mark.parametrize("dim", [64, 383, 1024])
def test_every_encoder_with_repeats_and_removals(recipe, dim, rng):
    keys, cues = keys_and_cues(recipe, 90, rng)
    values = [LABELS[i] for i in rng.integers(0, len(LABELS), 90) // 5 * 5]
    keys, values = keys + keys[-20:] + keys[-30:], values + values[-20:] + values[:30]
    compare(recipe, dim, keys, values, cues, removed=15, seed=dim)


@pytest.mark.parametrize("dim", [65, 127, 129, 1000, 2048, 4096, 10000])
@pytest.mark.parametrize("recipe", [["Number", 1], ["Text"]], ids=str)
def test_every_dimension(dim, recipe, rng):
    keys, cues = keys_and_cues(recipe, 40, rng)
    compare(recipe, dim, keys, [i % 11 for i in range(40)], cues[::2])


@pytest.mark.parametrize("axes", [1, 3, 4, 8, 9, 17, 64])
def test_cells_of_every_width(axes, rng):
    keys, cues = keys_and_cues(["Point", 1, axes], 30, rng)
    compare(["Point", 1, axes], 256, keys, [i % 4 for i in range(30)], cues)


@pytest.mark.parametrize("crowd", [2, 127, 128, 129, 130, 259, 700])
def test_a_crowd_in_one_cell_beside_a_lone_fact(crowd, rng):
    keys = [0.7, *rng.uniform(0, 0.5, crowd).tolist(), *[0.25] * 3]
    values = ["lone"] + ["crowd"] * (crowd + 3)
    compare(["Number", 1], 512, keys, values, [-0.9, -0.2, 0.3, 0.71, 1.2, 1.6, 9])


def test_a_crowd_that_shrinks(rng):
    keys = rng.uniform(0, 0.5, 140).tolist()
    for removed in (11, 13, 139, 140):
        compare(["Number", 1], 128, keys, [0] * 140, [0.1, 0.9, 5], removed=removed)


def test_huge_tiny_and_negative_keys():
    keys = [0, 5e-324, -5e-324, -1e-3, 2**79, 2**79 + 1, 1 - 2**80, 2**80 - 1, -(2**44), 1e15 + 0.5]
    cues = [1e-9, -0.4, 2**79 - 1, 2**79 + 2, 2 - 2**80, 2**78, -(2**60), 0.25 - 2**44, 1e15]
    compare(["Number", 1], 256, keys, [i % 6 for i in range(10)], cues)
    points = list(zip(keys, keys[::-1], strict=True))
    compare(["Point", 1, 2], 256, points, range(10), [(cue, 2**80 - 1) for cue in cues])


def test_cues_at_the_edge_of_hearing():
    step = 2**-16
    cues = [-1 - step, -1, -1 + step, 1.5 - 2 * step, 1.5 - step, 1.5, 2.25 - step, 2.25, 2.75]
    compare(["Number", 1], 4096, [0, 0.49, 4], "abc", cues, error_rate=0.9, min_score=0.0)


def test_many_values_at_one_key():
    compare(["Number", 1], 1024, [3] * 70, [i % 50 for i in range(70)], [3, 3.1, 3.9], ks=(1, 60))


@pytest.mark.parametrize("min_score", [0.0, 0.2, 0.6])
@pytest.mark.parametrize("dim", [64, 512])
def test_more_look_alikes_than_are_rescored_at_first(dim, min_score, rng):
    keys, cues = keys_and_cues(["Text"], 500, rng)
    values = rng.integers(0, 40, 500).tolist()
    compare(["Text"], dim, keys, values, cues, ks=(1, 2), min_score=min_score)


@pytest.mark.parametrize("recipe", [["Symbol"], ["Text"], ["Geo", 40]], ids=str)
def test_pages_under_pages(recipe, rng):
    keys, cues = keys_and_cues(recipe, 700, rng)
    values = [f"{i % 9:600}" for i in range(700)]
    pages = compare(recipe, 128, keys, values, cues[:4]).pages()
    assert page_depth(pages) >= 3


def page_depth(pages):
    depths = {}
    for page in pages:
        below = [depth for page_hash, depth in depths.items() if page_hash in page]
        depths[hashed("page", page)] = 1 + max(below, default=0)
    return max(depths.values())


@pytest.mark.parametrize("excess", [-1, 0])
def test_a_branch_at_the_size_of_a_page(excess):
    def padded(padding):
        reference = Growing(both_encoders("Symbol")[0], 64)
        reference.insert_many(range(50), ["x" * padding, *[""] * 49])
        return reference

    # Find the padding at which the branch over key 0 first becomes a page.
    edge = bisect.bisect(range(8192), 1, key=lambda padding: len(padded(padding).pages()))
    assert len(padded(edge).pages()[0]) == 8192
    compare(["Symbol"], 64, range(50), ["x" * (edge + excess), *[""] * 49], [0])
