"""Mnemonics in files: their specified bytes, their journal, and forgeries."""

import copy
import pickle
from collections import Counter, defaultdict

import numpy as np
import pytest

import warm
from mnemonic_support import family, taught
from reference import fields, phases, records
from reference.atoms import atom
from reference.notation import hashed, sized, u64
from store_support import forge, parts_of, saved
from test_cli_support import refusal, succeed
from warm import Mnemonic, MnemonicCollection
from warm._core import Storage

EMBEDDINGS = {"east": [1, 0], 8: [0, 1]}
EXAMPLES = [({"a": n, 2: "x"}, ["go", n]) for n in (1, 2.5, 1)] + [
    ({"a": b"", 2: "y"}, ["go", b""])
]


def collection(**settings):
    book = MnemonicCollection(**settings)
    book.learn_many("go", EXAMPLES)
    book.learn(7, {"b": True}, [True])
    return book


def lone(**settings):
    return taught(EXAMPLES, **settings)


both = pytest.mark.parametrize("make", [lone, collection])


def specified_snapshot(examples, dim, seed, hop):
    """A family's bytes, as the last section of the manual defines them."""

    def bundle(pairs, hop):
        bound = [
            phases.draw("role", seed, u64(hop) + atom(role), dim) + phases.symbol(word, dim, seed)
            for role, word in pairs
        ]
        return fields.bundle(np.array(bound)).astype(np.int64)

    def mark(purpose, data):
        return int.from_bytes(hashed(purpose, data, 16), "little") | 1

    sums, counts, checks = np.zeros((3, dim, 2), np.int64), Counter(), defaultdict(list)
    for situation, procedure in examples:
        given, done = bundle(situation.items(), hop), bundle(enumerate(procedure), hop + 1)
        (x, y), (u, v) = done.T, given.T
        sums += [np.stack([x * u + y * v, y * u - x * v], 1), done, given]
        pairs = sorted((atom(role), atom(filler)) for role, filler in situation.items())
        tokens = [atom(token) for token in procedure]
        packed = b"".join(sized(role) + sized(filler) for role, filler in pairs)
        weight = mark("example", u64(len(packed)) + packed + b"".join(map(sized, tokens)))
        whole = sum(mark("slot", u64(at)) * mark("word", word) for at, word in enumerate(tokens))
        marked = [((1, role), mark("word", filler)) for role, filler in pairs]
        for entry, content in [((0, len(tokens)), whole), *marked]:
            counts[entry] += 1
            checks[entry].append((weight, weight * content))
        counts.update([(2, *pair) for pair in pairs] + [(3, token) for token in tokens])
    out = b"".join(sized(records.pack(field)) for field in sums)
    for (tag, *parts), count in sorted(counts.items()):
        out += bytes([tag]) + b"".join(map(sized if tag else u64, parts)) + u64(count)
        for terms in zip(*checks[tag, *parts], strict=True):
            out += (sum(terms) % 2**128).to_bytes(16, "little")
    return out


@pytest.mark.parametrize("kernels", warm.available_kernels())
def test_the_bytes_are_those_of_the_specification(kernels):
    warm.set_kernels(kernels)
    settings, entries, _ = parts_of(lone(dim=100, seed=3, hop=2))
    assert settings == b"\7" + u64(100) + u64(3) + u64(2)
    assert entries == [records.record(5, specified_snapshot(EXAMPLES, 100, 3, 2), b"", 1)]


def test_threads_change_nothing():
    examples, digests = family(6, 300, seed=0, fillers=9)[0], set()
    for threads in (1, 3):
        warm.set_threads(threads)
        digests.add(taught(examples).digest())
    assert len(digests) == 1


@both
def test_it_comes_back_from_a_file_a_pickle_and_a_copy(make, tmp_path):
    original = make(dim=500, seed=9, hop=4, embeddings=EMBEDDINGS, min_score=0.5)
    path = saved(original, tmp_path)
    report = warm.verify(path, expect=original.digest())
    kind = type(original).__name__
    assert (report.kind, report.facts, report.replayed) == (kind, len(original), False)
    for twin in (warm.load(path), pickle.loads(pickle.dumps(original)), copy.copy(original)):
        assert (type(twin), twin.digest()) == (type(original), original.digest())
        assert (twin.dim, twin.seed, twin.hop, twin.min_score) == (500, 9, 4, 0.5)
        assert twin.derive({"a": [0.1, 0.9], 2: "z"}) == ["go", 8]


def test_an_open_mnemonic_journals_its_examples(tmp_path):
    path = saved(Mnemonic(), tmp_path)
    with warm.open(path) as store, warm.open(path, readonly=True) as reader:
        store.learn_many(iter(EXAMPLES))
        store.learn({"a": 1}, ["stop"])
        assert reader.derive({"a": 8}) is None
        store.unlearn({"a": 1}, ["stop"])
        with pytest.raises(KeyError):
            store.unlearn_many([EXAMPLES[0], ({"a": 1}, ["stop"])])
        assert warm.Chain([reader]).derive({"a": 8}, cleanup=False)[1] == 8
        assert reader.regenerates(iter(EXAMPLES))
        assert store.entries == 3
        with pytest.raises(warm.StoreError):
            reader.learn(*EXAMPLES[0])
        with pytest.raises(TypeError, match="history"):
            store.history("a")
    assert warm.verify(path, expect=lone().digest()).replayed


def test_an_open_collection_merges_rolls_back_and_compacts(tmp_path):
    path, twin = saved(MnemonicCollection(), tmp_path), collection()
    twin.learn("more", {"c": 1}, [])
    with warm.open(path) as store:
        store.merge(collection())
        store.learn("more", {"c": 1}, [])
        with pytest.raises(KeyError), store.transaction():  # noqa: PT012
            store.unlearn(7, {"b": True}, [True])
            store.unlearn(7, {"b": True}, [True])
        assert (store.families, store.route({"b": 0})) == ([7, "go", "more"], 7)
        assert warm.verify(path).digest == twin.digest()
        store.compact()
    assert warm.load(path).digest() == twin.digest()


@both
def test_the_commands_work_or_refuse(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    doubled = make()
    doubled.save("m.warm")
    doubled.save("n.warm")
    doubled.merge(doubled)
    assert f"kind\t{type(doubled).__name__}\n" in succeed("info m.warm")
    assert make().digest() in succeed("verify m.warm")
    assert make().digest() in succeed("compact m.warm")
    assert doubled.digest() in succeed("merge m.warm n.warm -o both.warm")
    for command in ("recall m.warm a", "history m.warm a", "export m.warm", "plot m.warm -o p.png"):
        assert "holds a Mnemonic" in refusal(command)


def mutations(data):
    for at in range(len(data)):
        yield data[:at]
        for byte in {0, 255, data[at] ^ 1} - {data[at]}:
            yield data[:at] + bytes([byte]) + data[at + 1 :]


def is_refused(settings, entry):
    """Whatever is accepted can be read, and saved again."""
    try:
        storage = Storage.empty(settings)
        storage.replay(entry, "the entry")
    except warm.VerificationError:
        return True
    rule = copy.copy(warm.stored.wrap(storage.memory))
    for read in ("force", "plain"):
        assert isinstance(rule.derive({"a": 1, 2: "x"}, **{read: True}), list | None)
    return False


@both
def test_forged_settings_and_snapshots_are_refused_or_harmless(make):
    settings, (entry,), _ = parts_of(make(dim=4, embeddings=EMBEDDINGS))
    refused = [is_refused(forged, entry) for forged in mutations(settings)]
    refused += [is_refused(settings, forged) for forged in mutations(entry)]
    assert 0.4 < np.mean(refused) < 1


def example_record(action=1, situation=("a", 1), procedure=(1,), name=b"", count=1):
    packed = [b"".join(sized(atom(word)) for word in words) for words in (situation, procedure)]
    return records.record(action, sized(packed[0]) + packed[1], name, count)


@pytest.mark.parametrize(
    "entry",
    [
        example_record(action=2),
        example_record(action=3),
        example_record(action=6),
        example_record(count=2),
        example_record(name=atom("a family")),
        example_record(situation=("a",)),
        example_record(situation=("b", 1, "a", 1)),
        example_record(procedure=range(257)),
    ],
    ids=range(8),
)
def test_forged_records_are_refused(entry, tmp_path):
    settings, _, pages = parts_of(Mnemonic())
    assert not is_refused(settings, example_record())
    with pytest.raises(warm.VerificationError, match="journal entry 1"):
        warm.verify(forge(tmp_path / "m.warm", settings, [entry], pages))


def test_a_short_journal_cannot_ask_for_endless_fields():
    settings = parts_of(MnemonicCollection(dim=2**16))[0]
    assert is_refused(settings, b"".join(example_record(name=atom(n)) for n in range(10_000)))
