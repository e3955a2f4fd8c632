"""factorize and unbundle, with default settings unless a test is about one."""

import pathlib
import signal
from collections import Counter
from functools import reduce
from operator import mul

import numpy as np
import pytest

import warm
from support import needs_timers
from warm import Codebook, Field, PhaseVector, bundle, encode, factorize, unbundle

DIM = 1024
METHODS = ["auto", "resonator", "classic"]


def pose(sizes, count, levels=256, seed=0, dim=DIM):
    """Codebooks, a batch of products and the labels of each."""
    vectors = [PhaseVector.random(n, dim, 8 * seed + at, levels) for at, n in enumerate(sizes)]
    rng = np.random.default_rng(seed)
    columns = [rng.integers(0, size, count) for size in sizes]
    products = reduce(mul, (book[column] for book, column in zip(vectors, columns, strict=True)))
    truth = list(zip(*(column.tolist() for column in columns), strict=True))
    return [Codebook.from_vectors(book) for book in vectors], products, truth


def share_solved(found, truth):
    """No answer may be wrong."""
    assert all(one.labels == labels for one, labels in zip(found, truth, strict=True) if one)
    return np.mean([one is not None for one in found])


@pytest.mark.parametrize("levels", [256, 16])
@pytest.mark.parametrize("entries", [48, 256])
def test_the_resonator_solves_three_books(entries, levels):
    books, products, truth = pose([entries] * 3, 200, levels)
    found = factorize(products, books, method="resonator")
    assert share_solved(found, truth) >= 0.99
    assert {(one.method, round(one.score, 1)) for one in found if one} == {("resonator", 1)}


def test_the_resonator_solves_a_billion_combinations():
    books, products, truth = pose([1000] * 3, 20)
    found = factorize(products, books, method="resonator")
    assert share_solved(found, truth) >= 0.9
    assert np.mean([one.sweeps if one else 100_000 for one in found]) < 10_000


def test_a_fifth_of_the_phases_may_be_wrong(rng):
    books, products, truth = pose([256] * 3, 100)
    redrawn = rng.random(products.shape) < 0.2
    noisy = np.where(redrawn, PhaseVector.random(100, DIM, 99).phases, products.phases)
    found = factorize(PhaseVector(noisy), books)
    assert share_solved(found, truth) >= 0.95
    assert np.mean([one.score for one in found if one]) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("sizes", "levels"),
    [([1000] * 3, 256), ([1000] * 4, 256), ([300, 7, 50], 2), ([40] * 6, 8), ([5000, 1], 32)],
)
def test_a_clean_product_needs_no_sweep(sizes, levels):
    books, products, truth = pose(sizes, 100, levels)
    found = factorize(products, books)
    assert share_solved(found, truth) == 1
    assert {(one.method, one.sweeps) for one in found} == {("exact", 0)}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("levels", [2, 4, 256])
@pytest.mark.parametrize("sizes", [(30, 7), (1, 9, 20), (5, 3, 8, 2), (3, 2, 3, 2, 3, 2)], ids=str)
def test_any_shape_of_problem_as_vectors_or_fields(method, levels, sizes):
    books, products, truth = pose(sizes, 20, levels, dim=1000)
    found = factorize(products, books, method=method)
    assert share_solved(found, truth) >= (0.5 if method == "classic" else 1)  # it can stall
    assert factorize([bundle(product) for product in products], books, method=method) == found
    at = next(at for at, one in enumerate(found) if one)
    heavy = factorize(bundle(products[at]) * 2**50, books, method=method)
    assert (heavy.labels, heavy.score) == (truth[at], pytest.approx(2**50, rel=0.01))


def test_the_classic_rule_has_its_known_capacity():
    shares = []
    for entries in (48, 128):
        books, products, truth = pose([entries] * 3, 100)
        found = factorize(products, books, method="classic", max_sweeps=40)
        shares.append(share_solved(found, truth))
    assert shares[0] >= 0.9
    assert shares[1] <= 0.4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("levels", [2, 256])
def test_an_input_without_factors_gives_none(method, levels):
    books, products, _ = pose([48] * 3, 10, levels)
    noise = PhaseVector.random(10, DIM, 99, levels)
    inputs = [noise, products * noise, bundle(noise), Field(np.zeros((DIM, 2), int))]
    assert factorize(inputs, books, method=method) == [None] * 22
    assert unbundle(inputs, books) == [[]] * 22


def test_the_check_allows_for_the_size_of_the_search():
    # In so few dimensions the best of 64,000 combinations is much like any vector.
    books, *_ = pose([40] * 3, 1, dim=64)
    noise = PhaseVector.random(200, 64, 99)
    assert not any(factorize(noise, books))
    assert not any(unbundle(noise, books))
    assert 0 < sum(map(bool, unbundle(noise, books, error_rate=0.999))) < 100


@pytest.mark.parametrize("method", ["resonator", "classic"])
@pytest.mark.parametrize("budget", [0, 1, 30])
def test_the_budget_is_kept(method, budget):
    books, products, _ = pose([200] * 3, 100)
    found = factorize(products, books, method=method, max_sweeps=budget)
    assert found.count(None) > 50
    assert all(one.sweeps <= budget for one in found if one)


def test_books_of_every_form_work_together():
    positions = Codebook.from_vectors(encode.Number(4).encode_many(range(40), 1000))
    books = [Codebook(["a", 2.5, b"c"], 1000), Codebook.walsh(range(100), 1000), positions]
    for method in ("auto", "resonator"):
        for x in range(40):
            product = books[0][2.5] * books[1][77] * positions[x]
            assert factorize(product, books, method=method).labels == (2.5, 77, x)


@pytest.mark.parametrize("method", ["auto", "resonator"])
def test_a_clean_product_is_told_from_its_nearest_neighbours(method, rng):
    lines = [encode.Number(300).encode_many(range(1000), DIM, seed) for seed in (1, 2)]
    x, y = rng.integers(0, 1000, (2, 50))
    found = factorize(lines[0][x] * lines[1][y], map(Codebook.from_vectors, lines), method=method)
    assert [one.labels for one in found] == list(zip(x, y, strict=True))


def test_results_depend_on_no_kernel_thread_count_or_batch():
    books, products, _ = pose([70, 90, 130], 12, dim=1000)

    def results():
        found = [factorize(products, books, method=m, max_sweeps=300) for m in METHODS]
        return found, unbundle([bundle(products), bundle(products[:5])], books)

    expected = results()
    for kernels, threads in zip(warm.available_kernels(), [1, 3, 2], strict=False):
        warm.set_kernels(kernels)
        warm.set_threads(threads)
        assert results() == expected
    alone = [factorize(one, books, method="resonator", max_sweeps=300) for one in products]
    assert alone == expected[0][1]
    assert factorize(products, books, method="resonator", max_sweeps=300, seed=1) != alone


@pytest.mark.parametrize(
    ("entries", "count", "levels"),
    [(16, 1, 256), (16, 16, 256), (16, 100, 256), (16, 100, 16), (16, 50, 2), (64, 8, 256)],
)
def test_unbundle_finds_every_product_and_its_copies(entries, count, levels):
    for seed in range(100):
        books, products, truth = pose([entries] * 3, count, levels, seed)
        found = unbundle(bundle(products), books)
        assert {one.labels: round(one.score, 1) for one in found} == Counter(truth)


def test_unbundle_stops_at_noise_and_invents_nothing_in_a_crowd():
    for seed in range(20):
        books, products, truth = pose([16] * 3, 600, seed=seed)
        noisy = bundle(products[:10], PhaseVector.random(20, DIM, 1000 + seed))
        assert {one.labels for one in unbundle(noisy, books)} == set(truth[:10])
        assert {one.labels for one in unbundle(bundle(products), books)} <= set(truth)


def test_unbundle_takes_weights_and_normalized_bundles():
    books, products, truth = pose([16] * 3, 5)
    weighted = bundle(bundle(p) * n for p, n in zip(products, [1000, 9, 4, 2, 1], strict=True))
    for scale in (1, 2**40):
        found = unbundle(weighted * scale, books)
        assert [one.labels for one in found] == truth
        assert [one.score / scale for one in found] == pytest.approx([1000, 9, 4, 2, 1], rel=0.02)
    assert {one.labels for one in unbundle(bundle(products).normalize(), books)} == set(truth)


def test_unbundle_undoes_a_wrong_pick():
    line = Codebook.from_vectors(encode.Number(4).encode_many(range(20), DIM))
    things = Codebook(["a", "b"], DIM)
    field = things["a"] * line[9] + things["a"] * line[11]
    assert factorize(field, [things, line]).labels == ("a", 10)  # the best single pick
    assert {one.labels for one in unbundle(field, [things, line])} == {("a", 9), ("a", 11)}


def test_unbundle_withholds_alike_products_that_it_cannot_tell_apart():
    books = [
        Codebook.from_vectors(encode.Number(10).encode_many(range(100), DIM, s)) for s in (1, 2)
    ]
    truth = {(40, 50), (43, 52), (90, 5)}
    found = unbundle(bundle(books[0][x] * books[1][y] for x, y in truth), books)
    assert {(90, 5)} <= {one.labels for one in found} <= truth


def test_unbundle_uses_the_resonator_where_a_scan_would_be_too_long():
    books, products, truth = pose([400] * 3, 3)
    found = unbundle(bundle(products), books)
    assert {(one.labels, one.method) for one in found} == {(t, "resonator") for t in truth}


A, B = Codebook(["ab", "cd"], DIM), Codebook(["ef", "gh"], DIM)
WALSH = [Codebook.walsh(range(n, n + 4), DIM) for n in (0, 4)]
COPIES = [Codebook.from_vectors(book.vectors) for book in WALSH]
RANGES = [
    Codebook.from_vectors(encode.Number(3).encode_many(range(n, n + 9), DIM)) for n in (0, 20)
]


@pytest.mark.parametrize("call", [factorize, unbundle])
@pytest.mark.parametrize(
    ("books", "options", "error", "cause"),
    [
        ([A], {}, ValueError, "2 to 6"),
        ([A] * 7, {}, ValueError, "2 to 6"),
        ([A, A], {}, ValueError, "share the vector"),
        ([B, A, Codebook(["cd", "x"], DIM)], {}, ValueError, "1 and 2 share the vector of 'cd'"),
        ([A, Codebook(A.labels, DIM, levels=16)], {}, ValueError, "share the vector"),
        (COPIES, {}, ValueError, "pairs of entries with one product"),
        (RANGES, {}, ValueError, "pairs of entries with one product"),
        (WALSH, {}, ValueError, "both Walsh"),
        ([A, Codebook([], DIM)], {}, ValueError, "codebook 1 is empty"),
        ([A, Codebook(["x"], 64)], {}, ValueError, "dim 64"),
        ([Codebook(["x"], 64), Codebook(["y"], 64)], {}, ValueError, "dim 64"),
        ([A, B.vectors], {}, TypeError, "Codebooks"),
        ([A, B], {"max_sweeps": -1}, ValueError, "max_sweeps"),
        ([A, B], {"error_rate": 0}, ValueError, "error_rate"),
    ],
)
def test_a_bad_call_names_its_cause(call, books, options, error, cause):
    with pytest.raises(error, match=cause):
        call(A["ab"] * B["ef"], books, **options)


def test_bad_and_empty_inputs():
    with pytest.raises(ValueError, match="'fast'"):
        factorize(A["ab"], [A, B], method="fast")
    for bad in (None, "ab", A["ab"].phases):
        with pytest.raises(TypeError, match="PhaseVector"):
            factorize(bad, [A, B])
    assert factorize([], [A, B]) == unbundle(PhaseVector.random(0, DIM), [A, B]) == []


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("call", [factorize, unbundle])
def test_progress_is_reported_and_can_stop_a_call(call, count):
    books, heard = pose([1000] * 3, 1)[0], []

    def listen(done, total, sweeps):
        heard.append((done, total, sweeps))
        if sweeps > 2000:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        call(PhaseVector.random(count, DIM, 99), books, max_sweeps=10**12, progress=listen)
    assert heard == sorted(heard)
    assert heard[-1][:2] == (0, count)


def test_the_bar_goes_to_standard_error(capsys):
    assert factorize(A["ab"] * B["gh"], [A, B], progress=True).labels == ("ab", "gh")
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


@needs_timers
@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("sizes", [[48] * 3, [1000] * 5], ids=["resonator", "exact"])
def test_ctrl_c_stops_a_search(count, sizes):
    books, noise = pose(sizes, 1)[0], PhaseVector.random(count, DIM, 99)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            factorize(noise, books, max_sweeps=10**12)
    finally:
        signal.signal(signal.SIGALRM, before)


def test_the_scene_example(python):
    result = python(pathlib.Path(__file__).parent.parent / "examples" / "scene.py")
    assert result.stdout.splitlines()[-2:] == [
        "all found, and no others: True",
        "moved one step left: True",
    ]
