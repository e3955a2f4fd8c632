"""What mnemonics, collections and chains derive, and when they say that they do not know."""

import os
from pathlib import Path

import numpy as np
import pytest

from mnemonic_support import SEEDS, chain_outcomes, family, taught, trials
from warm import Chain, Mnemonic, MnemonicCollection, Wire


@pytest.mark.parametrize(("slots", "examples"), [(16, 6), (28, 24)])
def test_whole_procedures_are_right(slots, examples):
    assert trials(slots, examples).tolist() == [[120, 0, 0]]


def test_constants_and_fillers_that_repeat_are_read():
    assert trials(24, 24, constants=8, fillers=3).tolist() == [[120, 0, 0]]


def test_past_its_capacity_it_abstains_where_a_guess_is_wrong():
    default, forced = trials(32, 6, [{}, {"force": True}])
    assert (default[1], forced[2]) == (0, 0)
    assert default[2] >= forced[1] > 30


def test_the_plain_read_hits_the_published_wall():
    assert trials(3, 6, [{"plain": True}])[0, 0] == 120
    assert trials(12, 6, [{"plain": True}])[0, 0] < 6


def test_the_plain_read_refuses_a_huge_codebook():
    rule = taught(((range(n, n + 250), [n]) for n in range(0, 2250, 250)), dim=2**16)
    with pytest.raises(ValueError, match="at most 2048 words"):
        rule.derive(range(250), plain=True)


def test_chains_hold_with_cleanup_and_decay_without():
    assert sum(chain_outcomes(8, seed) for seed in range(SEEDS)).tolist() == [120, 0, 0]
    assert chain_outcomes(8, 0, plain=True)[0] == chain_outcomes(2, 0, cleanup=False)[0] == 6
    assert chain_outcomes(8, 0, cleanup=False)[0] == 0


def test_a_chain_stops_at_a_hop_that_does_not_know_and_checks_its_hops():
    first = taught([({"a": 1}, [1])])
    assert Chain([first, Mnemonic()]).derive({"a": 2}) is None
    assert Chain([first, Mnemonic(hop=1)]).derive({"a": 2}, cleanup=False) is None
    with pytest.raises(ValueError, match="hop=1"):
        Chain([first, first]).derive({"a": 2}, cleanup=False)
    with pytest.raises(TypeError, match="leave cleanup on"):
        Chain([MnemonicCollection()]).derive({}, cleanup=False)
    with pytest.raises(ValueError, match="at least one"):
        Chain([])
    with pytest.raises(TypeError, match="not str"):
        Chain(["hop"])


def test_a_filler_used_twice_among_constants_and_an_unused_role():
    def example(tool, package, who):
        situation = {"tool": tool, "package": package, "who": who}
        return situation, [tool, "update", "&&", tool, "install", package]

    # One package is also a constant, and one is also a tool.
    examples = [example("apt", "update", "a"), example("dnf", "apt", "b"), example("apt", "x", "a")]
    rule, (situation, wanted) = taught(examples), example("brew", "brew", "c")
    assert rule.regenerates(examples)
    assert not rule.regenerates([*examples, (situation, wanted[:-1])])
    assert rule.derive(situation | {"unheard of": 1}) == wanted
    assert rule.derive({"tool": "brew", "package": "brew"}) == wanted
    assert rule.derive({"tool": "brew", "who": "c"}) is None
    assert rule.wiring[:2] == [Wire(None, ["tool"], []), Wire("update", [], [])]


def test_a_token_is_its_role_until_an_example_shows_otherwise():
    rule = taught([({"verb": "get", "n": n}, ["get", n]) for n in range(5)])
    assert rule.derive({"verb": "put", "n": 9}) == ["put", 9]
    rule.learn({"verb": "fetch", "n": 5}, ["get", 5])
    assert rule.derive({"verb": "put", "n": 9}) == ["get", 9]


def test_roles_that_always_agreed_must_still_agree():
    rule = taught([({"user": name, "group": name}, ["su", name]) for name in ("ada", "bo")])
    asked = [{"user": "cy", "group": "cy"}, {"user": "cy", "group": "wheel"}, {"user": "cy"}]
    assert rule.derive_many(asked) == [["su", "cy"], None, None]
    rule.learn({"user": "di", "group": "staff"}, ["su", "di"])
    assert rule.derive_many(asked) == [["su", "cy"]] * 3


def test_roles_that_swap_the_same_fillers_are_told_apart():
    rule = taught([({"from": a, "to": b}, [b, a]) for a, b in ["xy", "yx"]])
    assert rule.derive({"from": 1, "to": 2}) == [2, 1]


def test_a_role_that_nearly_always_has_one_filler_is_no_constant():
    systems = ["linux"] * 199 + ["mac"]
    rule = taught(
        ({"os": name, "n": n}, [name] * 5 + [n, "linux"]) for n, name in enumerate(systems)
    )
    assert rule.derive({"os": "bsd", "n": -1}) == ["bsd"] * 5 + [-1, "linux"]


@pytest.mark.parametrize("odd", [["cp", 2, 1], ["mv", 1, 2], ["cp", 1], ["cp", 1, 2, "-r"]])
def test_one_contradiction_in_thousands_is_noticed(odd):
    rule = taught((({"a": n, "b": -n}, ["cp", n, -n]) for n in range(2000)), dim=128)
    rule.learn({"a": 1, "b": 2}, odd)
    assert (rule.derive({"a": "x", "b": "y"}), rule.wiring) == (None, None)
    assert rule.derive({"a": "x", "b": "y"}, force=True) == ["cp", "x", "y"]
    rule.unlearn({"a": 1, "b": 2}, odd)
    assert rule.derive({"a": "x", "b": "y"}) == ["cp", "x", "y"]


@pytest.mark.parametrize("usual", [2, 500])
def test_optional_roles_add_slots_at_the_end(usual):
    rule = taught(({"url": n}, ["clone", n]) for n in range(usual))
    rule.learn({"url": "u", "tag": "t"}, ["clone", "u", "-b", "t"])
    assert rule.derive({"url": "x"}) == ["clone", "x"]
    assert rule.derive({"url": "x", "tag": "y"}) == ["clone", "x", "-b", "y"]


def test_optional_roles_in_a_new_combination_are_not_guessed():
    rule = taught([({}, ["go"]), ({"a": 1}, ["go", 1]), ({"a": 2, "b": 3, "c": 0}, ["go", 2, 3])])
    assert rule.derive({"a": 7, "b": 8, "c": 9}) == ["go", 7, 8]
    assert rule.derive_many([{"b": 8, "c": 9}, {"a": 7, "b": 8}]) == [None, None]


def test_a_certain_wiring_gives_back_every_example_however_odd(rng):
    certain = 0
    for _ in range(400):
        examples = [
            (
                {role: rng.integers(2) for role in "abc" if rng.random() < 0.8},
                rng.integers(3, size=rng.integers(3)).tolist(),
            )
            for _ in range(rng.integers(1, 4))
        ]
        rule = taught(examples, dim=rng.choice([1, 7, 256]))
        certain += rule.wiring is not None
        assert rule.regenerates(examples) == (rule.wiring is not None)
    assert 100 < certain < 300


def test_empty_input():
    rule = taught([])
    assert [rule.derive({}, **{read: True}) for read in ("force", "plain")] == [None, None]
    assert (len(rule), rule.wiring, rule.derive_many([]), rule.regenerates([])) == (
        0,
        None,
        [],
        True,
    )
    assert taught([({}, ["ls"])]).derive({"a": 1}) == ["ls"]
    assert taught([({"a": 1}, [])]).derive({}) == taught([({}, [])]).derive({}, plain=True) == []


def test_words_come_back_with_their_type():
    words = [1, 1.0, True, "1", b"1"]
    rule = taught([({b"r": n}, [n, *words]) for n in range(2, 9)])
    for word in [*words, 2**80, ""]:
        assert repr(rule.derive({b"r": word})) == repr([word, *words])
        assert repr(rule.derive({b"r": word}, plain=True)[0]) == repr(word)


def test_learning_commutes_and_unlearning_and_merging_are_exact():
    examples, others = family(5, 30, seed=1, constants=2, fillers=4)
    whole, part = taught(examples), taught(examples[10:])
    for example in reversed(examples[:10]):
        part.learn(*example)
    assert part.digest() == whole.digest()
    part.merge(taught([*others, ({"new": 1}, ["longer"] * 9)]))
    part.unlearn({"new": 1}, ["longer"] * 9)
    assert part.digest() == taught(others + examples).digest()
    part.merge(part)
    part.unlearn_many(2 * (others + examples))
    assert (part.digest(), part.nbytes) == (Mnemonic().digest(), 0)


GOOD = ({"a": 1, "b": 2}, [1, 2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.unlearn({"a": 9, "b": 2}, [9, 2]), KeyError, "not learned"),
        (lambda m: m.unlearn({"a": 1}, [1, 2]), KeyError, "not learned"),
        (lambda m: m.unlearn({"a": 1, "b": 2}, [2, 1]), KeyError, "not learned"),
        (lambda m: m.unlearn_many([GOOD, GOOD]), KeyError, "not learned"),
        (lambda m: m.learn_many([GOOD, ({"a": None}, [])]), TypeError, "not None"),
        (lambda m: m.learn_many([GOOD, (1, 2, 3)]), ValueError, "pair"),
        (lambda m: m.learn_many(GOOD), TypeError, "pair"),
        (lambda m: m.learn({"a": 1}, "ls -l"), TypeError, "list of tokens"),
        (lambda m: m.learn({"a": 1}, {1, 2}), TypeError, "list of tokens"),
        (lambda m: m.learn("a", []), TypeError, "dict from roles"),
        (lambda m: m.learn({"a": np.nan}, []), ValueError, "NaN"),
        (lambda m: m.learn({}, range(10**12)), ValueError, "limit of 256"),
        (lambda m: m.learn(range(255), []), ValueError, "257 roles"),
        (lambda m: m.learn({}, ["x" * 65537]), ValueError, "limit of 65536"),
        (lambda m: m.derive_many({"a": 1}), TypeError, "list of situations"),
        (lambda m: m.merge(Mnemonic(seed=1)), ValueError, "seed=1"),
        (lambda m: m.merge(MnemonicCollection()), TypeError, "cannot merge"),
        (lambda m: Mnemonic(dim=2**16 + 1), ValueError, "dim must be"),
        (lambda m: Mnemonic(hop=2**32), ValueError, "hop must be"),
        (list, TypeError, "keeps no examples"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, message):
    rule = taught([GOOD])
    with pytest.raises(error, match=message):
        call(rule)
    assert rule.digest() == taught([GOOD]).digest()


def test_the_largest_example_counts_up_to_the_limit_and_no_further():
    rule = taught([(range(256), range(256))], dim=64)
    for _ in range(31):
        rule.merge(rule)
    before = rule.digest()
    with pytest.raises(OverflowError, match="2\\^31"):
        rule.learn({}, [])
    assert (len(rule), rule.digest()) == (2**31, before)
    assert rule.derive(range(256)) in (None, list(range(256)))


def paraphrases(vectors, cosine, rng):
    noise = rng.normal(size=vectors.shape) * np.linalg.norm(vectors[0]) / vectors.shape[1] ** 0.5
    return cosine * vectors + (1 - cosine**2) ** 0.5 * noise


def test_an_embedded_filler_stands_for_its_nearest_token_or_for_none(rng):
    vectors = rng.normal(size=(200, 384)).astype(np.float32)
    rule = Mnemonic(embeddings=dict(enumerate(vectors)))
    near, far = paraphrases(vectors, 0.8, rng), paraphrases(vectors, 0.3, rng)
    rule.learn_many([({"do": near[0], "it": "a"}, [0, "a"]), ({"do": 1, "it": "b"}, [1, "b"])])
    assert rule.regenerates(({"do": near[n], "it": "c"}, [n, "c"]) for n in range(200))
    unclear = [*far, vectors[0] + vectors[1]]
    assert rule.derive_many({"do": vector, "it": "c"} for vector in unclear) == [None] * 201
    assert rule.derive({"do": near[5].tolist(), "it": "c", "unused": far[0]}) == [5, "c"]
    with pytest.raises(ValueError, match="role 'do' is not clearly nearest"):
        rule.learn({"do": far[0]}, [])
    rule.unlearn_many([({"do": 0, "it": "a"}, [0, "a"]), ({"do": near[1], "it": "b"}, [1, "b"])])
    assert rule.digest() == Mnemonic(embeddings=dict(reversed([*enumerate(vectors)]))).digest()


def test_close_tokens_answer_only_to_their_own_embeddings():
    embeddings = {"on": [10, 1], "off": [10, -1], "up": [0, 1], "high": [0, 2]}
    rule = taught([({}, ["set"]), (["x"], ["set", "x"])], embeddings=embeddings)
    asked = [[[10, -1]], [[10, -0.5]], [[0, 1]], [[-1, 0]]]
    assert rule.derive_many(asked) == [["set", "off"], None, None, None]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Mnemonic(embeddings=[[1, 2]]), TypeError, "dict from tokens"),
        (lambda: Mnemonic(embeddings={}), ValueError, "empty"),
        (lambda: Mnemonic(embeddings={"a": 1}), TypeError, "vector of floats"),
        (lambda: Mnemonic(embeddings={"a": [1, 2], "b": [1, 2, 3]}), ValueError, "not 3"),
        (lambda: Mnemonic(embeddings={"a": [1, np.nan]}), ValueError, "(?i)nan"),
        (
            lambda: Mnemonic(embeddings=dict.fromkeys(range(2**15), range(2**14))),
            ValueError,
            "limit",
        ),
        (lambda: Mnemonic(embeddings={"a": [1, 2]}, min_score=1.5), ValueError, "cosine"),
        (lambda: Mnemonic(min_score=0.5), ValueError, "pass embeddings"),
        (lambda: Mnemonic().derive({"a": np.ones(2)}), TypeError, "without embeddings"),
        (lambda: Mnemonic().merge(Mnemonic(embeddings={"a": [1, 2]})), ValueError, "differ"),
    ],
)
def test_bad_embeddings_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def collected(families):
    book = MnemonicCollection()
    for name, examples in families.items():
        book.learn_many(name, examples)
    return book


def test_families_with_the_same_roles_are_told_apart_by_their_fillers():
    def members(kind, count):
        return [([kind, *given], wanted) for given, wanted in family(4, count, kind)[count == 0]]

    book = collected({kind: members(kind, 6) for kind in range(SEEDS)})
    assert all(book.regenerates(members(kind, 0)) for kind in range(SEEDS))
    assert book.derive(members(SEEDS, 0)[0][0]) is None


def test_routing_goes_by_roles_and_categories_and_not_by_a_filler_seen_once():
    def installs(tool, systems):
        situations = [{"os": name, "package": f"{tool}{n}"} for n, name in enumerate(2 * systems)]
        return [(situation, [tool, situation["package"]]) for situation in situations]

    remote = [({"os": n, "package": -n, "host": 2 * n}, ["ssh", 2 * n, -n]) for n in (1, 2)]
    apt, dnf = installs("apt", ["debian", "mint"]), installs("dnf", ["fedora", "alma"])
    book = collected({"apt": apt, "dnf": dnf, "remote": remote})
    assert book.derive({"os": "mint", "package": "new"}) == ["apt", "new"]
    assert book.route({"os": "mint", "package": "dnf0"}) is None
    assert book.route({"os": "arch", "package": "x", "host": "h"}) == "remote"
    unclear = [{"os": "arch", "package": "dnf0"}, {"os": "mint", "package": "x", "host": "h"}, {}]
    assert [book.route(situation) for situation in unclear] == [None] * 3


def test_a_collection_is_the_sum_of_its_families():
    book = collected({"x": [GOOD], 1: [GOOD]})
    book.merge(collected({1: [GOOD], 1.5: [GOOD], "empty": []}))
    assert (book.families, len(book)) == ([1, 1.5, "x"], 4)
    book.mnemonic(1).learn(*GOOD)
    assert book.mnemonic(1).digest() == taught([GOOD, GOOD]).digest()
    book.unlearn("x", *GOOD)
    with pytest.raises(KeyError, match="not learned"):
        book.unlearn_many("x", [GOOD])
    with pytest.raises(KeyError, match="no family 'x'"):
        book.mnemonic("x")
    with pytest.raises(TypeError, match="family's name"):
        book.learn(None, *GOOD)
    assert book.digest() == collected({1.5: [GOOD], 1: [GOOD, GOOD]}).digest()


def test_a_merge_that_fails_at_its_last_family_changes_nothing():
    book = collected({"z": [GOOD]})
    with pytest.raises(ValueError, match="257 roles"):
        book.merge(collected({"a": [GOOD], "z": [(range(255), [])]}))
    assert book.digest() == collected({"z": [GOOD]}).digest()


def test_the_example_writes_commands_that_it_never_saw(python, tmp_path):
    script = Path(__file__).parents[1] / "examples" / "commands.py"
    result = python(script, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (result.returncode, result.stderr, result.stdout.count("dropped: True")) == (0, "", 4)
    assert [line.strip() for line in result.stdout.splitlines() if line.startswith(" ")] == [
        "sudo zypper update && sudo zypper install -y ripgrep",
        "sudo yum remove vim",
        "git clone git@lab:docs.git docs",
        "git clone git@lab:docs.git draft -b v3",
        "kubectl logs -n stage cache-2 --tail 50",
        *["it does not know"] * 2,
    ]


def test_a_filler_that_only_the_rival_has_seen_leaves_the_route_open():
    book = MnemonicCollection()
    for tool, pairs in [
        ("apt", [("debian", "jq"), ("ubuntu", "jq"), ("mint", "git"), ("pop", "git")]),
        ("dnf", [("fedora", "fd"), ("rhel", "rg")]),
    ]:
        book.learn_many(tool, [({"os": os, "p": p}, [tool, "install", p]) for os, p in pairs])
    assert book.route({"os": "fedora", "p": "git"}) is None
    assert book.route({"os": "mint", "p": "jq"}) == "apt"


def test_a_family_of_one_example_does_not_catch_every_stranger():
    book = MnemonicCollection()
    book.learn_many("stop", [({"do": "stop", "it": it}, ["kill", it]) for it in "ab"])
    book.learn("purge", {"do": "purge", "it": "c"}, ["apt", "purge", "c"])
    assert book.derive({"do": "status", "it": "a"}) is None
    assert book.derive({"do": "purge", "it": "a"}) == ["apt", "purge", "a"]


def test_a_switch_with_a_new_filler_is_not_taken_to_be_on():
    rule = Mnemonic()
    rule.learn_many([({"f": "a"}, ["rm", "a"]), ({"f": "b", "force": True}, ["rm", "b", "-f"])])
    assert rule.derive({"f": "c", "force": False}) is None
    assert rule.derive({"f": "c", "force": True}) == ["rm", "c", "-f"]


def test_the_plain_read_does_not_guess_an_unclear_embedding():
    rule = Mnemonic(embeddings={"rm": [1, 0, 0], "cp": [0, 1, 0]})
    rule.learn({"do": "cp", "p": "a"}, ["cp", "a"])
    assert rule.derive({"do": [0, 0, 1], "p": "b"}, plain=True) is None


def test_the_plain_read_follows_each_write():
    learned, unseen = family(3, 24, seed=1)
    situations, shorter = [situation for situation, _ in unseen], [(["a", "b"], ["b"])]
    rule = taught(shorter)
    before = rule.derive_many(situations, plain=True)
    assert repr(rule) == "Mnemonic(dim=1024, 1 example)"
    rule.learn_many(learned)
    after = rule.derive_many(situations, plain=True)
    assert before != after == taught(shorter + learned).derive_many(situations, plain=True)
    rule.unlearn_many(learned)
    assert rule.derive_many(situations, plain=True) == before
