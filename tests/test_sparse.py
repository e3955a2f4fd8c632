"""Sparse vectors, block codes and their codebook."""

import copy
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import warm
from warm import PhaseVector
from warm.sparse import (
    BlockField,
    BlockVector,
    BloomBundle,
    SparseCodebook,
    SparseVector,
    bind,
    bundle,
    permute,
    similarity,
    unbind,
)

DIM = 16384
A, B = SparseVector.random(2, seed=1)
CODE, OTHER_CODE = BlockVector.random(2, seed=1)
FIELD = CODE + OTHER_CODE
EMPTY = SparseVector([])
UNEVEN = SparseVector.stack([A, EMPTY, A | B, SparseVector([5])])
BOOK = SparseCodebook(range(100))
BLOCK_BOOK = SparseCodebook.of_blocks(range(100))
METHODS = ["permutation", "xor", "involution", "hash"]

both_kinds = pytest.mark.parametrize("kind", [SparseVector, BlockVector])
index_sets = st.sets(st.integers(0, 39))


def as_set(vector):
    return set(vector.indices.tolist())


def shared(a, b):
    return (a & b).active


def test_indices_are_a_set():
    vector = SparseVector([9, 2, 9, 4], dim=10)
    assert (vector.indices.tolist(), vector.active, vector.dim) == ([2, 4, 9], 3, 10)
    assert vector == SparseVector({4, 9, 2}, dim=10) != SparseVector([2, 4, 9], dim=11)
    assert np.flatnonzero(vector.to_dense()).tolist() == [2, 4, 9]
    assert SparseVector.from_dense(UNEVEN.to_dense()) == UNEVEN
    assert len({A * B, SparseVector((A * B).indices), B}) == 2


@both_kinds
def test_a_seed_or_a_label_decides_a_vector(kind):
    assert kind.random(5, seed=3)[:2] == kind.random(2, seed=3) != kind.random(2, seed=4)
    assert kind.random() != kind.random()
    labels = [1, 1.0, True, "1", b"1", 2**64 + 1, -1, ""]
    symbols = kind.symbols(labels)
    assert list(symbols) == [kind.symbol(label) for label in labels]
    assert len({*symbols, kind.symbol(1, seed=1)}) == len(labels) + 1
    assert set(symbols.active) == {64}


@both_kinds
def test_random_vectors_and_symbols_use_every_index_alike(kind):
    for batch in (kind.random(4000, 1024, seed=1), kind.symbols(range(4000), 1024)):
        counts = batch.to_dense().sum(axis=0)
        assert counts.var() == pytest.approx(4000 / 16 * 15 / 16, rel=0.15)


@pytest.mark.parametrize("dim", [40, 2**16, 2**32])
@given(index_sets, index_sets)
def test_operators_and_similarity_are_those_of_sets(dim, ours, theirs):
    ours, theirs = ({dim - 1 - index for index in indices} for indices in (ours, theirs))
    a, b = SparseVector(ours, dim), SparseVector(theirs, dim)
    for combine in (operator.or_, operator.and_, operator.xor):
        assert as_set(combine(a, b)) == combine(ours, theirs)
    assert similarity(a, b) == (len(ours & theirs) / len(ours | theirs) if ours | theirs else 1)


@pytest.mark.parametrize("dim", [2, 3, 5, 64, 1000, 2**16, 2**16 + 1])
def test_a_role_permutes_the_whole_space(dim):
    everything = SparseVector(np.arange(dim), dim)
    for role in SparseVector.random(4, dim, 1, seed=1):
        assert role * everything == everything / role == everything


@pytest.mark.parametrize(
    ("method", "dim"),
    [(method, dim) for method in METHODS[:3] for dim in (128, DIM, 2**17, 2**32)]
    + [("permutation", dim) for dim in (129, 10_000, 2**16 + 1, 2**31 + 1)],
)
def test_unbinding_undoes_binding(method, dim):
    roles, fillers = (SparseVector.random(50, dim, seed=seed) for seed in (1, 2))
    bound = bind(roles, fillers, method)
    assert similarity(bound, fillers).max() < 0.7
    assert unbind(bound, roles, method) == fillers


@pytest.mark.parametrize("method", ["permutation", "involution"])
def test_one_role_keeps_the_similarity_of_its_fillers(method):
    fillers = SparseVector.stack([B.thin(active) | A.thin(9) for active in range(0, 64, 8)])
    moved = similarity(bind(A, fillers, method), bind(A, B, method))
    assert moved.tolist() == similarity(fillers, B).tolist()


@pytest.mark.parametrize("method", METHODS)
def test_only_xor_shows_its_operands(method):
    roles, fillers = (SparseVector.random(500, seed=seed) for seed in (1, 2))
    bound = bind(roles, fillers, method)
    for operand in (roles, fillers):
        overlap = shared(bound, operand).mean()
        assert overlap == pytest.approx(63.75 if method == "xor" else 0.25, abs=0.1)


def test_the_permutation_keeps_order_and_depth_where_the_involution_loses_them():
    role, other, filler = (SparseVector.random(500, seed=seed) for seed in (1, 2, 3))
    assert shared(role * (other * filler), other * (role * filler)).mean() < 0.35
    assert shared(role * filler, filler * role).mean() < 0.35
    nested = filler
    for _ in range(64):
        nested = role * nested
        assert shared(nested, filler).mean() < 0.35

    def flip(role, filler):
        return bind(role, filler, "involution")

    assert flip(role, flip(other, filler)) == flip(other, flip(role, filler))
    assert flip(role, flip(role, filler)) == filler


@pytest.mark.parametrize("stride", [1, 16, 256])
def test_roles_that_differ_by_one_index_move_regular_fillers_independently(stride):
    roles = SparseVector(np.arange(63, DIM)[:, None]) | SparseVector(np.arange(63))
    bound = roles * SparseVector(np.arange(64) * stride)
    overlaps = shared(bound[1:], bound[:-1])
    assert (overlaps.mean(), overlaps.var()) == pytest.approx((0.25, 0.25), abs=0.02)
    assert overlaps.max() <= 6


def test_the_hash_merges_a_few_indices_and_cannot_be_undone():
    bound = bind(SparseVector.random(2000, seed=1), B, "hash")
    assert 64 - bound.active.mean() == pytest.approx(64 * 63 / 2 / DIM, abs=0.03)
    with pytest.raises(ValueError, match="cannot be undone"):
        unbind(bound, A, "hash")


def d_prime(seed, pair):
    """How well a union of 160 facts tells a role's filler from the other filler of its fact."""
    draws = np.random.default_rng(seed)
    vectors = SparseVector.random(2050, seed=seed)
    first = draws.integers(2048, size=160)
    second = (first + draws.integers(1, 2048, size=160)) % 2048
    facts = BloomBundle(error_rate=1)
    facts.update(pair(vectors[2048], vectors[first]))
    facts.update(pair(vectors[2049], vectors[second]))
    right, wrong = (facts.score(pair(vectors[2048], vectors[at])) for at in (first, second))
    return (right.mean() - wrong.mean()) / max(np.sqrt((right.var() + wrong.var()) / 2), 0.001)


def test_permutation_tells_right_pairs_from_wrong_at_160_facts_where_xor_cannot():
    def thinned_xor(role, fillers):
        return bind(role, fillers, "xor").thin(64, fixed=True)

    assert np.mean([d_prime(seed, bind) for seed in range(20)]) > 3
    assert np.mean([d_prime(seed, thinned_xor) for seed in range(20)]) < 1


@pytest.mark.parametrize("method", METHODS)
def test_batches_bind_as_their_rows_do(method):
    batch = SparseVector.random(4, seed=5)
    for roles in (batch, UNEVEN):
        assert list(bind(roles, B, method)) == [bind(role, B, method) for role in roles]
        assert list(bind(B, roles, method)) == [bind(B, filler, method) for filler in roles]
        assert bind(roles, batch[:1], method) == bind(roles, batch[0], method)
        pairs = zip(roles, UNEVEN[::-1], strict=True)
        assert list(bind(roles, UNEVEN[::-1], method)) == [bind(*pair, method) for pair in pairs]


def test_uneven_batches_compare_and_export_row_by_row():
    assert similarity(UNEVEN, A).tolist() == [similarity(row, A) for row in UNEVEN]
    assert similarity(UNEVEN, UNEVEN).tolist() == [1] * 4
    assert [len(row) for row in UNEVEN.indices] == UNEVEN.active.tolist()


@both_kinds
def test_an_empty_batch_gives_empty_results(kind):
    none, one = kind.random(0, seed=1), kind.random(seed=1)
    assert none * one == one * none == none / one == permute(none, 1) == none
    assert similarity(none, one).shape == (0,)
    assert len(SparseCodebook.from_vectors([one]).cleanup(none)) == 0
    assert SparseCodebook.from_vectors(none).cleanup(one, force=True) is None


@pytest.mark.parametrize(("a", "b"), [(A, B), (CODE, OTHER_CODE), (CODE, FIELD)])
def test_the_top_level_verbs_take_sparse_operands(a, b):
    assert warm.bind(a, b) == a * b == bind(a, b) != b
    assert warm.unbind(a * b, a) == (a * b) / a == b
    assert warm.bundle(a, b) == warm.bundle(iter([a, b])) == bundle(a, b)
    assert warm.permute(warm.permute(b, 5), -5) == b != warm.permute(b, 5)
    assert warm.similarity(warm.permute(a, 3), warm.permute(b, 3)) == warm.similarity(a, b)


def test_permute_moves_indices_or_whole_blocks():
    assert as_set(permute(SparseVector([0, 8], dim=10), 13)) == {3, 1}
    assert permute(BlockVector([1, 2, 3], dim=12), -1) == BlockVector([2, 3, 1], dim=12)


def test_the_majority_keeps_the_commonest_indices():
    rows = SparseVector([[1, 2, 3], [1, 2, 4], [1, 2, 4], [1, 5, 6]])
    assert as_set(bundle(rows)) == as_set(bundle(rows, active=9, min_share=0.5)) == {1, 2, 4}
    assert as_set(bundle(rows, active=2)) == as_set(bundle(rows, min_share=0.75)) == {1, 2}
    assert as_set(bundle(rows, active=9)) == {1, 2, 3, 4, 5, 6}


def test_ties_favour_no_order_no_vector_and_no_index():
    vectors = SparseVector.random(1600, seed=1)
    groups = [vectors[start : start + 8] for start in range(0, 1600, 8)]
    majorities = SparseVector.stack(map(bundle, groups))
    assert bundle(groups[0][::-1]) == majorities[0]
    assert all(8 < shared(majorities, vectors[nth::8]).mean() < 11 for nth in range(8))
    assert shared(majorities[1:], majorities[:-1]).mean() < 0.4


def test_thinning_keeps_a_subset_and_keeps_alike_vectors_alike():
    common, ours, theirs = (SparseVector.random(200, active=128, seed=seed) for seed in (1, 2, 3))
    thin = (common | ours).thin(64)
    assert set(shared(thin, common | ours)) == set(thin.active) == {64}
    assert similarity(thin, (common | theirs).thin(64)).mean() > 0.1
    fixed = ((common | own).thin(64, fixed=True) for own in (ours, theirs))
    assert similarity(*fixed).mean() == pytest.approx(1 / 3, abs=0.03)
    assert A.thin(10**9) == A
    assert A.thin(8) != A.thin(8, seed=1)


@pytest.mark.parametrize(("dim", "blocks"), [(6, 3), (1000, 8), (2**16, 1), (2**17, 64)])
def test_block_codes_bind_by_adding_positions(dim, blocks):
    a, b = (BlockVector.random(30, dim, blocks, seed) for seed in (1, 2))
    assert a * b == BlockVector((a.positions + b.positions) % (dim // blocks), dim)
    assert a / b[0] == BlockVector((a.positions - b[0].positions) % (dim // blocks), dim)
    assert similarity(a, b).tolist() == (a.positions == b.positions).mean(axis=1).tolist()


def test_a_field_sums_binds_and_subtracts_exactly():
    codes = BlockVector.random(300, seed=2)
    field = bundle(codes)
    assert (field.to_array().ravel() == codes.to_dense().sum(axis=0)).all()
    assert field - codes[0] == bundle(codes[1:]) == bundle(bundle(codes[2:]), codes[1])
    assert field * CODE == bundle(codes * CODE)
    assert field / codes[:2] == [bundle(codes / key) for key in codes[:2]]
    assert permute(field, 7) == bundle(permute(codes, 7))
    assert bundle(FIELD, CODE).normalize() == CODE
    assert similarity(bundle(FIELD, CODE), CODE) == pytest.approx(2, abs=0.05)


def test_cleanup_finds_a_damaged_vector():
    damaged = BOOK.vectors.thin(8) | SparseVector.random(100, active=56, seed=1)
    matches = BOOK.cleanup(damaged)
    assert matches.values == BOOK.labels
    assert list(matches) == [BOOK.cleanup(row) for row in damaged]
    assert not BOOK.cleanup(damaged, min_score=0.5).found.any()
    assert BOOK.cleanup(BOOK[7]).score == 1
    assert BOOK[7] == SparseVector.symbol(7)


def test_top_lists_only_what_a_union_holds_unless_forced():
    union = BOOK[3] | BOOK[5].thin(40) | BOOK[1].thin(20)
    assert [match.value for match in BOOK.top(union, k=10)] == [3, 5, 1]
    assert len(BOOK.top(union, k=2**62, force=True)) == 100
    assert BOOK.cleanup(EMPTY) is BLOCK_BOOK.cleanup(FIELD - FIELD) is None
    assert BOOK.cleanup(EMPTY, force=True).margin == 0


def test_a_field_of_pairs_answers_its_keys_and_no_others():
    keys = BlockVector.random(200, seed=1)
    field = bundle(keys[:100] * BLOCK_BOOK.vectors)
    assert BLOCK_BOOK.cleanup(field / keys).values == [*range(100), *[None] * 100]


@pytest.mark.parametrize(
    ("dim", "active"), [(DIM, 64), (256, 8), (64, 32), (1024, 1), (1000, 30), (10_000, 1500)]
)
@pytest.mark.parametrize("entries", [1, 16])
def test_unrelated_vectors_are_answered_within_the_error_rate(dim, active, entries):
    book, count = SparseCodebook(range(entries), dim, active), min(4000, 10**6 // active)
    symbols = SparseVector.symbols(range(-count, 0), dim, active)
    for cues in (SparseVector.random(count, dim, active, seed=1), symbols):
        assert book.cleanup(cues, error_rate=0.02).found.mean() <= 0.02


@pytest.mark.parametrize(
    "counts",
    [
        lambda rng, shape: rng.poisson(40, shape),
        lambda rng, shape: (rng.random(shape) < 0.01) * 10**6,
        lambda rng, shape: (rng.random(shape) < 0.9) * -1,
        lambda rng, shape: rng.standard_cauchy(shape).clip(-1e9, 1e9).astype(int),
        lambda rng, shape: rng.integers(2, size=shape) + (np.arange(shape[0])[:, None] << 35),
    ],
    ids=["loaded", "spikes", "negative", "heavy tails", "offset blocks"],
)
def test_unrelated_fields_are_answered_within_the_error_rate(counts, rng):
    book = SparseCodebook.of_blocks(range(4), dim=512, blocks=16)
    fields = [BlockField(counts(rng, (16, 32))) for _ in range(1000)]
    assert book.cleanup(fields, error_rate=0.05).found.mean() <= 0.05


def test_the_reported_noise_is_that_of_unrelated_entries():
    book = SparseCodebook.of_blocks(range(2000))
    matches = book.top(bundle(BlockVector.random(500, seed=1)), k=2000, force=True)
    assert np.std([match.score for match in matches]) == pytest.approx(matches[0].noise, rel=0.05)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_everything_pickles_and_copies(clone):
    for value in (A, EMPTY, UNEVEN, UNEVEN[:1], UNEVEN[:0], CODE, BlockVector.random(0), FIELD):
        assert clone(value) == value
    for book in (BOOK, BLOCK_BOOK, SparseCodebook.from_vectors(UNEVEN, ["a", b"a", 1, 1.0])):
        assert (clone(book).labels, clone(book).vectors) == (book.labels, book.vectors)


@pytest.mark.parametrize("verb", [warm.bind, warm.unbind, warm.similarity, warm.bundle])
@pytest.mark.parametrize(
    ("a", "b", "error", "message"),
    [
        (A, CODE, TypeError, "do not mix"),
        (A, PhaseVector.random(dim=DIM, seed=1), TypeError, "PhaseVector"),
        (A, SparseVector([1], dim=2**17), ValueError, "dim=131072"),
        (CODE, BlockVector.random(blocks=32, seed=1), ValueError, "blocks=32"),
    ],
)
def test_spaces_do_not_mix(verb, a, b, error, message):
    for operands in ((a, b), (b, a)):
        with pytest.raises(error, match=message):
            verb(*operands)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: SparseVector([DIM]), ValueError, "0 to 16383, not 16384"),
        (lambda: SparseVector([-1]), ValueError, "not -1"),
        (lambda: SparseVector([True, False]), TypeError, "from_dense"),
        (lambda: SparseVector([[[1]]]), ValueError, "shape"),
        (lambda: SparseVector([1], dim=2**32 + 1), ValueError, "dim must be"),
        (lambda: SparseVector.from_dense([0, 0.5]), ValueError, "threshold"),
        (lambda: SparseVector.random(dim=100), ValueError, "from 1 to 50, not 64"),
        (lambda: SparseVector.random(2**62), MemoryError, "smaller batch"),
        (lambda: SparseVector.symbols("abc"), TypeError, "not str"),
        (lambda: SparseVector.stack([]), ValueError, "no vectors"),
        (lambda: len(A), TypeError, "not a batch"),
        (lambda: UNEVEN * UNEVEN[:3], ValueError, "do not pair up"),
        (lambda: bind(A, B, "XOR"), ValueError, "not 'XOR'"),
        (lambda: bind(CODE, CODE, "xor"), ValueError, "leave method out"),
        (lambda: bind(*SparseVector([[1], [2]], 10), "involution"), ValueError, "power of two"),
        (lambda: bundle(UNEVEN[:0]), ValueError, "nothing to bundle"),
        (lambda: bundle(A, min_share=np.nan), ValueError, "min_share"),
        (lambda: bundle(CODE, active=3), ValueError, "sum exactly"),
        (lambda: similarity(FIELD, FIELD), TypeError, "normalize"),
        (lambda: BlockVector([256] * 64), ValueError, "0 to 255, not 256"),
        (lambda: BlockVector([0] * 63), ValueError, "63 equal blocks"),
        (lambda: FIELD + BlockVector.random(2), ValueError, "use bundle"),
        (lambda: BlockField([[2**40, 0]]) + BlockVector([0], 2), OverflowError, "limit"),
        (lambda: BlockField([[-(2**63), 0]]), OverflowError, "limit"),
        (lambda: SparseCodebook([1, 1]), ValueError, "twice"),
        (lambda: SparseCodebook(range(10**10)), ValueError, "limit"),
        (lambda: SparseCodebook.from_vectors(UNEVEN, [1]), ValueError, "1 labels for 4"),
        (lambda: BOOK["absent"], KeyError, "absent"),
        (lambda: BOOK.cleanup(FIELD), TypeError, "do not mix"),
        (lambda: BOOK.cleanup(A, error_rate=0), ValueError, "error_rate"),
        (lambda: BOOK.cleanup(A, error_rate=True), TypeError, "error_rate must be a number"),
        (lambda: BOOK.top(A, min_score=True), TypeError, "min_score must be a number"),
        (lambda: BOOK.top(UNEVEN), ValueError, "not a batch"),
    ],
)
def test_a_wrong_call_says_why(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("active", [256, 1024])
def test_thinning_leaves_unrelated_vectors_unrelated(active):
    members, strangers = (
        SparseVector.random(n, active=active, seed=n).thin(64) for n in (100, 2000)
    )
    assert SparseCodebook.from_vectors(members).cleanup(strangers).found.sum() <= 2


def test_rows_of_different_sizes_make_a_batch():
    assert SparseVector(UNEVEN.indices) == UNEVEN


def test_labels_are_refused_where_they_would_be_alike():
    with pytest.raises(ValueError, match="divides dim"):
        SparseVector.symbol("a", 10000, 4000)


def test_indices_half_the_dim_apart_do_not_stay_so():
    bound = SparseVector.random(4000, seed=1) * SparseVector(np.arange(64) * 256)
    assert (bound & warm.permute(bound, 8192)).active.mean() < 2 * 64 * 64 / DIM


def test_one_of_a_thing_is_not_plural():
    seen = BloomBundle()
    seen.add("Lima")
    assert "1 item," in repr(seen)
    assert repr(SparseCodebook(["Lima"])) == "SparseCodebook(1 vector, dim=16384)"
