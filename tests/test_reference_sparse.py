"""Sparse vectors, block codes, their fields and cleanup match the reference, under every kernel."""

import math
import operator

import numpy as np
import pytest

from reference import blocks, overlaps, sparse
from test_reference_support import LABELS, each_kernel, exactly
from warm.sparse import (
    BlockField,
    BlockVector,
    SparseCodebook,
    SparseVector,
    bind,
    bundle,
    permute,
    similarity,
    unbind,
)

DIMS = [2, 3, 7, 101, 128, 16384, 16385, 65536, 65537, 2**20 + 7, 2**31 + 1, 2**32]
# The widths of a batch's rows.
WIDTHS = {
    "64": [64] * 5,
    "even": [10] * 9,
    "wide": [130] * 3,
    "uneven": [64, 0, 1, 17, 200, 63, 65],
}
# Each is dim and the number of blocks.
SHAPES = [(2, 1), (15, 5), (21, 3), (130, 65), (16384, 64), (16448, 64), (65536, 1), (65540, 10)]


def rows_of(vectors):
    return [vector.indices.tolist() for vector in vectors]


def batch_of(rows, dim):
    return SparseVector.stack(SparseVector(np.array(row, np.int64), dim) for row in rows)


def drawn(widths, dim, rng):
    """Rows that overlap even in a large dim, and reach both its ends."""
    pool = np.union1d(rng.choice(dim, min(dim, 2 * max(widths)), replace=False), [0, dim - 1])
    return [sorted(rng.permutation(pool)[: min(n, dim - 1)].tolist()) for n in widths]


def pairings(left, right, a, b):
    """Row by row, and one against many each way: the pairs, and the library's two operands."""
    yield list(zip(left, right, strict=True)), a, b
    yield [(left[-1], row) for row in right], a[-1], b
    yield [(row, right[-1]) for row in left], a, b[-1]


def methods_for(dim):
    return ["permutation", "xor", "hash", *["involution"] * (dim.bit_count() == 1)]


def assert_same_algebra(left, right, dim):
    for pairs, a, b in pairings(left, right, batch_of(left, dim), batch_of(right, dim)):
        one, other = batch_of(pairs[0], dim)
        for method in methods_for(dim):
            bound = [sparse.bind(x, y, dim, method) for x, y in pairs]
            unbound = method != "hash" and [sparse.unbind(x, y, dim, method) for x, y in pairs]
            for _ in each_kernel():
                assert rows_of(bind(a, b, method)) == bound
                assert rows_of([bind(one, other, method)]) == bound[:1]
                if unbound:
                    assert rows_of(unbind(a, b, method)) == unbound
                    assert rows_of([unbind(one, other, method)]) == unbound[:1]
        alike = [sparse.similarity(x, y) for x, y in pairs]
        for _ in each_kernel():
            assert similarity(a, b).tolist() == alike
            assert similarity(one, other) == alike[0]


def assert_same_majority(rows, dim):
    batch = batch_of(rows, dim)
    for options in [{}, {"active": 1}, {"active": 40}, {"active": dim, "min_share": 0.4}]:
        expected = sparse.majority(rows, **options)
        for _ in each_kernel():
            assert bundle(batch, **options).indices.tolist() == expected


def assert_same_cleanup(entries, book, weights, cues, **options):
    for force in (False, True):
        expected = [exactly(w.top(entries, 4, force, **options)) for w in weights]
        for _ in each_kernel():
            assert [exactly(book.top(cue, 4, force=force, **options)) for cue in cues] == expected
            singly = [book.cleanup(cue, force=force, **options) for cue in cues]
            assert [exactly([match]) for match in singly] == [top[:1] for top in expected]
            assert list(book.cleanup(cues, force=force, **options)) == singly


@pytest.mark.parametrize("dim", DIMS)
def test_symbols_and_random_vectors(dim):
    for active, seed in [(1, 0), (10, 2**64 - 1), (64, 1), (67, 2)]:
        active = min(active, max(dim // 4, 1))
        symbols = [sparse.symbol(label, dim, active, seed) for label in LABELS]
        vectors = [sparse.random(j, dim, active, seed) for j in range(9)]
        for _ in each_kernel():
            assert rows_of(SparseVector.symbols(LABELS, dim, active, seed)) == symbols
            assert rows_of(SparseVector.symbol(x, dim, active, seed) for x in LABELS) == symbols
            assert rows_of(SparseVector.random(9, dim, active, seed)) == vectors
            assert rows_of([SparseVector.random(None, dim, active, seed)]) == vectors[:1]


def test_labels_in_arrays():
    arrays = [[-(2**63), -1, 7], np.array([2**64 - 1, 7], np.uint64), [True], [1.0], ["é", ""]]
    for labels in map(np.array, arrays):
        expected = [sparse.symbol(label, 16384, 64) for label in labels.tolist()]
        for _ in each_kernel():
            assert rows_of(SparseVector.symbols(labels)) == expected


@pytest.mark.parametrize("widths", WIDTHS)
@pytest.mark.parametrize("dim", DIMS)
def test_binding_and_similarity(dim, widths, rng):
    rows = drawn(WIDTHS[widths] * 2, dim, rng)
    assert_same_algebra(rows[: len(rows) // 2], rows[len(rows) // 2 :], dim)


@pytest.mark.parametrize(
    ("dim", "widths"),
    [(101, [6] * 40), (128, [64] * 9), (1000, [64, 3, 90] * 12), (16384, [64] * 260)],
    ids=lambda value: value if isinstance(value, int) else len(value),
)
def test_batches_with_more_indices_than_dim(dim, widths, rng):
    left, right = drawn(widths, dim, rng), drawn(widths, dim, rng)
    assert_same_algebra(left, right, dim)
    assert_same_majority(left, dim)


@pytest.mark.parametrize("dim", [16385, 65536, 65537])
def test_one_role_against_more_indices_than_a_large_dim(dim, rng):
    role, *distinct = drawn([64] * 14, dim, rng)
    picks = rng.integers(0, len(distinct), dim // 64 + 2)
    one, many = SparseVector(role, dim), SparseVector(np.array(distinct)[picks], dim)
    bound = np.array([sparse.bind(role, row, dim) for row in distinct])[picks]
    unbound = np.array([sparse.unbind(row, role, dim) for row in distinct])[picks]
    alike = np.array([sparse.similarity(role, row) for row in distinct])[picks]
    majority = sparse.majority([distinct[pick] for pick in picks])
    for _ in each_kernel():
        assert np.array_equal((one * many).indices, bound)
        assert np.array_equal((many / one).indices, unbound)
        assert np.array_equal(similarity(one, many), alike)
        assert bundle(many).indices.tolist() == majority


@pytest.mark.parametrize("total", [128, 129, 161, 4096, 4097, 8193])
@pytest.mark.parametrize("dim", [8193, 10_000, 65535])
def test_indices_that_land_past_the_end_come_back(dim, total, rng):
    role, filler = (sorted(rng.choice(dim, n, replace=False).tolist()) for n in (9, total))
    a, b, bound = SparseVector(role, dim), SparseVector(filler, dim), sparse.bind(role, filler, dim)
    for _ in each_kernel():
        assert (a * b).indices.tolist() == bound
        assert a * b / a == b


@pytest.mark.parametrize("dim", [7, 1000, 65536, 65537])
def test_set_operations_on_more_rows_than_there_are_stamps(dim, rng):
    left, right = (drawn(rng.integers(0, 20, 600), dim, rng) for _ in range(2))
    for pairs, a, b in pairings(left, right, batch_of(left, dim), batch_of(right, dim)):
        for combine in (operator.or_, operator.and_, operator.xor):
            assert rows_of(combine(a, b)) == [sorted(combine(set(x), set(y))) for x, y in pairs]


@pytest.mark.parametrize("widths", WIDTHS)
@pytest.mark.parametrize("dim", DIMS)
def test_permute_thin_and_majority(dim, widths, rng):
    rows = drawn(WIDTHS[widths], dim, rng)
    batch = batch_of(rows, dim)
    for shift in (0, 1, -1, dim // 2, 3 * dim + 2, -(2**62)):
        expected = [sparse.permute(row, shift, dim) for row in rows]
        for _ in each_kernel():
            assert rows_of(permute(batch, shift)) == expected
            assert rows_of([permute(batch[0], shift)]) == expected[:1]
    for active, seed in [(0, 0), (1, 0), (9, 2**64 - 1), (64, 3)]:
        expected = [sparse.thin(row, active, seed) for row in rows]
        for _ in each_kernel():
            assert rows_of(batch.thin(active, seed)) == expected
            assert rows_of([batch[0].thin(active, seed)]) == expected[:1]
        expected = [sparse.thin(row, active, seed, fixed=True) for row in rows]
        assert rows_of(batch.thin(active, seed, fixed=True)) == expected
    assert_same_majority(rows, dim)


@pytest.mark.parametrize("copies", [256, 32765, 32766, 32768, 65536])
def test_counts_past_a_byte_and_past_two(copies):
    rows = [[1, 9]] * copies + [[2, 9], [2, 15]]
    field = blocks.bundle([[1, 1]], 16) * copies + blocks.bundle([[2, 1], [2, 7]], 16)
    array, expected = np.array(rows), sparse.majority(rows)
    for _ in each_kernel():
        assert bundle(SparseVector(array, 16)).indices.tolist() == expected
        assert bundle(BlockVector(array % 8, 16)).to_array().tolist() == field.tolist()


def test_a_share_is_compared_as_a_quotient():
    # 0.28 * 25 is above 7, though 7 / 25 is 0.28.
    rows = [[1, 2]] * 7 + [[2, 3]] * 18
    for share, kept in [(0.28, [1, 2, 3]), (math.nextafter(0.28, 1), [2, 3])]:
        majority = bundle(SparseVector(rows), active=3, min_share=share)
        assert majority.indices.tolist() == sparse.majority(rows, 3, share) == kept


@pytest.mark.parametrize(("dim", "count"), [*SHAPES, (2**20, 64), (2**20, 2)])
def test_block_codes(dim, count):
    left = [blocks.symbol(label, dim, count, 5) for label in LABELS]
    right = [blocks.random(j, dim, count, 6) for j in range(len(LABELS))]
    for _ in each_kernel():
        a = BlockVector.symbols(LABELS, dim, count, 5)
        b = BlockVector.random(len(left), dim, count, 6)
        assert (a.positions.tolist(), b.positions.tolist()) == (left, right)
        assert BlockVector.symbol(LABELS[0], dim, count, 5).positions.tolist() == left[0]
        assert BlockVector.random(None, dim, count, 6).positions.tolist() == right[0]
        assert rows_of(a) == [blocks.indices(code, dim) for code in left]
        for pairs, x, y in pairings(left, right, a, b):
            assert (x * y).positions.tolist() == [blocks.bind(*pair, dim) for pair in pairs]
            assert (x / y).positions.tolist() == [blocks.unbind(*pair, dim) for pair in pairs]
            assert similarity(x, y).tolist() == [blocks.similarity(*pair) for pair in pairs]
        assert (a[0] * b[0]).positions.tolist() == blocks.bind(left[0], right[0], dim)
        assert similarity(a[0], b[0]) == blocks.similarity(left[0], right[0])
        for shift in (1, -1, 3 * count + 2):
            assert permute(a, shift).positions.tolist() == [blocks.permute(c, shift) for c in left]


@pytest.mark.parametrize("length", [2, 129, 255, 256, 257, 65536, 65537])
@pytest.mark.parametrize("rows", [0, 1, 682, 683, 1500])
def test_long_batches_of_codes_at_each_width_of_position(length, rows, rng):
    ends = [0, 1, length // 2, length - 1]
    left, right = rng.choice(ends, (2, rows, 3))
    one, dim = np.array([0, length // 2, length - 1]), 3 * length
    sums = np.bincount((left + np.arange(3) * length).ravel(), minlength=dim)
    for _ in each_kernel():
        for x, y in [(left, right), (left, one), (one, right)]:
            a, b = BlockVector(x, dim), BlockVector(y, dim)
            assert np.array_equal((a * b).positions, (x + y) % length)
            assert np.array_equal((a / b).positions, (x - y) % length)
        assert np.array_equal(bundle(BlockVector(left, dim)).to_array().ravel(), sums)


@pytest.mark.parametrize("peak", [16383, 16384, 32767, 2**39])
def test_sums_of_fields_outgrow_two_bytes(peak):
    counts = np.array([[peak, -peak, 0], [1, peak, -peak]])
    field, code = BlockField(counts), BlockVector([0, 2], 6)
    ones = code.to_dense().reshape(2, 3)
    for _ in each_kernel():
        assert np.array_equal((field + field).to_array(), 2 * counts)
        assert np.array_equal((field - BlockField(-counts)).to_array(), 2 * counts)
        assert np.array_equal((field + code).to_array(), counts + ones)
        assert np.array_equal((code - field).to_array(), ones - counts)
        assert field + field - field - field + field == field


@pytest.mark.parametrize(("dim", "count"), SHAPES)
def test_fields(dim, count):
    codes = [blocks.random(j, dim, count, 7) for j in range(12)]
    batch = BlockVector(codes, dim)
    # It has ties, and negative counts.
    field = blocks.bundle(codes[:9], dim) - blocks.bundle(codes[9:], dim)
    moved = [blocks.bind_field(field, codes[1]), blocks.unbind_field(field, codes[1])]
    expected = np.array([field, *moved, blocks.permute(field, -2)], np.int64)
    normalized, weights = blocks.normalize(field), overlaps.OfField(field)
    scores = [weights.score(blocks.indices(code, dim)) for code in codes]
    for _ in each_kernel():
        built = bundle(batch[:8]) + batch[8] - bundle(batch[9:])
        fields = [built, built * batch[1], built / batch[1], permute(built, -2)]
        assert np.array_equal([each.to_array() for each in fields], expected)
        assert np.array_equal((built / batch[:2])[1].to_array(), expected[2])
        assert built.normalize().positions.tolist() == normalized
        assert similarity(built, batch).tolist() == scores
        assert similarity(batch[0], built) == scores[0]


@pytest.mark.parametrize("largest", [0, 1, 127, 128, 256, 2**15, 2**16, 2**31, 2**40])
@pytest.mark.parametrize(("dim", "count"), [(21, 3), (1984, 64)])
def test_fields_of_every_size_of_count(dim, count, largest, rng):
    entries = [(i, blocks.indices(blocks.symbol(i, dim, count), dim)) for i in range(20)]
    counts = rng.integers(-largest // 2, largest // 2 + 1, dim)
    counts[entries[3][1]] = largest
    fields = [counts.reshape(count, -1), largest - abs(counts.reshape(count, -1)) // 9]
    cues, book = list(map(BlockField, fields)), SparseCodebook.of_blocks(range(20), dim, count)
    assert_same_cleanup(entries, book, list(map(overlaps.OfField, fields)), cues)
    normalized = list(map(blocks.normalize, fields))
    for _ in each_kernel():
        assert [cue.normalize().positions.tolist() for cue in cues] == normalized


def test_scores_round_at_each_step(rng):
    # Both products pass 2^53, and they nearly cancel.
    field = 2**40 - rng.integers(0, 1000, (67, 251))
    entries = [(i, blocks.indices(blocks.symbol(i, field.size, 67), field.size)) for i in range(9)]
    book = SparseCodebook.of_blocks(range(9), field.size, 67)
    assert_same_cleanup(entries, book, [overlaps.OfField(field)], [BlockField(field)])


@pytest.mark.parametrize("widths", [None, *WIDTHS])
@pytest.mark.parametrize("dim", DIMS)
def test_cleanup_of_vectors(dim, widths, rng):
    labels, active = LABELS[::-2], min(64, max(dim // 4, 1))
    if widths:
        rows = drawn(np.resize(WIDTHS[widths], len(labels)), dim, rng)
        book = SparseCodebook.from_vectors(batch_of(rows, dim), labels)
    else:
        rows = [sparse.symbol(label, dim, active, 8) for label in labels]
        book = SparseCodebook(labels, dim, active, 8)
    cues = [rows[0], rows[3][:3], sorted({*rows[4], *rows[5], *rows[6][::2]}), []]
    cues += [sparse.random(0, dim, active, 9), list(range(min(dim, 128)))]
    weights = [overlaps.OfVector(cue, dim) for cue in cues]
    entries = list(zip(labels, rows, strict=True))
    assert_same_cleanup(entries, book, weights, batch_of(cues, dim))


@pytest.mark.parametrize("size", [1, 2, 16, 17, 64, 65, 300])
def test_cleanup_where_many_entries_have_each_index(size, rng):
    rows = [[0, *sorted(1 + rng.choice(39, 19, replace=False))] for _ in range(size)]
    rows, labels = np.array(rows).tolist(), rng.permutation(size).tolist()
    book = SparseCodebook.from_vectors(SparseVector(rows, 40), labels)
    cues = [rows[0], rows[-1], rows[size // 2][3:], [0], [39], [], list(range(39))]
    weights = [overlaps.OfVector(cue, 40) for cue in cues]
    assert_same_cleanup(list(zip(labels, rows, strict=True)), book, weights, batch_of(cues, 40))


@pytest.mark.parametrize(("dim", "count"), SHAPES)
def test_cleanup_of_codes_and_fields(dim, count):
    labels = LABELS[::-1]
    codes = [blocks.symbol(label, dim, count, 8) for label in labels]
    entries = [(x, blocks.indices(code, dim)) for x, code in zip(labels, codes, strict=True)]
    book = SparseCodebook.of_blocks(labels, dim, count, 8)
    stranger = blocks.random(0, dim, count, 9)
    cues = [codes[0], codes[1][: count // 4] + stranger[count // 4 :], stranger]
    weights = [overlaps.OfVector(blocks.indices(cue, dim), dim) for cue in cues]
    assert_same_cleanup(entries, book, weights, BlockVector(cues, dim))
    few = blocks.bundle([*codes[:3], codes[0], stranger], dim)
    fields = [few.astype(np.int64), -few.astype(np.int64)]
    weights, cues = list(map(overlaps.OfField, fields)), list(map(BlockField, fields))
    assert_same_cleanup(entries, book, weights, cues, error_rate=0.3, min_score=0.1)


@pytest.mark.parametrize("size", [1, 2, 5, 700])
@pytest.mark.parametrize("of_field", [False, True])
def test_both_sides_of_each_bar(size, of_field):
    dim, count = 256, 16
    codes = [blocks.symbol(i, dim, count) for i in range(size)]
    entries = [(i, blocks.indices(code, dim)) for i, code in enumerate(codes)]
    book = SparseCodebook.of_blocks(range(size), dim, count)
    if of_field:
        field = blocks.bundle([codes[0], *(blocks.random(j, dim, count, 1) for j in range(3))], dim)
        # So that the block with the largest count is not the one with the most reach.
        field[0] += 5
        field[1, 0] += 3
        weights, cue = overlaps.OfField(field), BlockField(field.astype(np.int64))
    else:
        worn = codes[0][:12] + [0] * 4
        weights, cue = overlaps.OfVector(blocks.indices(worn, dim), dim), BlockVector(worn, dim)
    # Close in on the least error rate that lets the best entry through.
    refused, passed = 1e-100, 0.5
    (best,) = weights.top(entries, 1, error_rate=passed)
    for _ in range(30):
        middle = math.sqrt(refused * passed)
        if weights.top(entries, 1, error_rate=middle):
            passed = middle
        else:
            refused = middle
    for _ in each_kernel():
        match = book.cleanup(cue, error_rate=passed, min_score=best.score)
        assert exactly([match]) == exactly([best])
        assert book.cleanup(cue, error_rate=refused) is None
        assert book.cleanup(cue, error_rate=0.5, min_score=math.nextafter(best.score, 9)) is None
