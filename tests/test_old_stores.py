"""Files that each format version wrote can still be read, checked and written to.

Never regenerate a file in stores/. A new version gets a new folder, and its own rows below.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

import warm
from reference import records, verifier
from test_classifier_files import CLASSIFIERS
from warm.sparse import BloomBundle, CountingBundle, SparseVector
from warm.store.database import FORMAT_VERSION

STORES = Path(__file__).with_name("stores")


class Contents(NamedTuple):
    kind: type
    facts: list
    near: tuple
    """A cue that the fields answer, or else a key, and its value."""
    digest: str
    head: str


CAPITALS = [("Peru", "Lima"), ("Chad", "N'Djamena"), ("Mali", "Bamako")]
CONTENTS = {
    "v1/symbols.warm": Contents(
        warm.PhaseVectorMemory,
        [(-7, True), (2**70, b"big"), ("Peru", "Lima"), ("Peru", "Lima"), (b"\x00", 1.5)],
        ("Peru", "Lima"),
        "1effa6f8325a5d23176de4af18776af9d1ce708f116fb0b15a74f83a5b03a1a4",
        "fe19542595b993e388336339f6996f219755dbeb473ed22afcb767f499daba66",
    ),
    "v1/text.warm": Contents(
        warm.PhaseVectorMemory,
        [("strasse", "DE"), ("zürich", "CH"), ("東京", "JP")],
        ("Zurich", "CH"),
        "3dd188788005435af6d0aa1ab95aacf5f5155213b58499e343162024526a30c4",
        "3e275b282fa5974305c687fc60302b0ee9a4382c4a2c2b186f2186f5ed9c08e9",
    ),
    # Three pages.
    "v1/places.warm": Contents(
        warm.PhaseVectorMemory,
        [((i - 30, 2.5 * i), i % 7) for i in range(60)],
        ((-20.1, 25.1), 3),
        "045b9b1dbf909ba5990c8c3daf683568c1f44be01b5334203310d74303caf868",
        "5b924946be70eb51c937a6704a9d7c0eece25d2c99b26e0e2c064c92da16c9a4",
    ),
    # Copied while it was open, so its pages lack the last three entries.
    "v1/journal.warm": Contents(
        warm.PhaseVectorMemory,
        [(20, "cool"), (30, "mild"), (40, "hot"), (40, "hot")],
        (31, "mild"),
        "afdfedcfe5fa6ade33a86157997414a1a7d86ff74e7b67c1733c3e0e96603a73",
        "373e81470a8bc5ea39afc4d65886f88dd332e154839d28e9fa85e1dc5ea2e152",
    ),
    "v1/holographic.warm": Contents(
        warm.HolographicMemory,
        [(0, "north"), (90, "east")],
        (359, "north"),
        "b302267df5c832369603da33f49282b43ef316bc35b31c04d95662a735f956f0",
        "fa7520e0650f5155b8a9781ef8c58e5e325925197b258c612234a80cab387b88",
    ),
    "v1/frozen.warm": Contents(
        warm.FrozenMemory,
        [("Peru", "Lima"), ("Chad", "N'Djamena")],
        ("Peru", "Lima"),
        "105599f7350602bc21a1c527b0ba0adcbc96046c85bba617822c9fe47dbb85f3",
        "786aef5fc1022b8ab2d153cf4e7ae910dd97885b141c196992850ba854fdfded",
    ),
    # A ladder of 12 dB, and 4 blocks.
    "v1/spread.warm": Contents(
        warm.HolographicMemory,
        CAPITALS,
        ("Mali", "Bamako"),
        "dba1d2abe1230a0ecd8601660023e7c067df0f9d38bf971bbe8f6d1563406f6c",
        "5b17116e803fe26bfc7b65f19a70279ef9e5ea20853d160e15bc24a29511a601",
    ),
    # Three bits a component.
    "v1/quantized.warm": Contents(
        warm.FrozenMemory,
        CAPITALS,
        ("Mali", "Bamako"),
        "14d593619b64932d5605d21a039ace011e75dfc57e4e586e2952ee6f4719d8f9",
        "f2e9cf0f4c3ca31f1ed166523b21832ce78abdffab9d48748dcdf9e013019672",
    ),
    # It answers only when forced.
    "v1/solved.warm": Contents(
        warm.FrozenMemory,
        CAPITALS,
        ("Mali", "Bamako"),
        "93c93b4f4b0498c131e69c40fb5b0f8bbeca11c40d4e8fae30c0ac4692d8deca",
        "cfd744119f25c074b0e8935f5c7a6202b15005b03b85883c9883d0bbdef3ea29",
    ),
    "v1/coded-listed.warm": Contents(
        warm.CodedStore,
        [("Peru", "Lima"), (-7, True), (2**70, b"big"), (b"\x00", 1.5)],
        (-7, True),
        "dee13c7374dd34091c23be52ded89d25bfef0ac016e70377f6efe10237e9f662",
        "0b51d898f3a4928132e0fee8293b1effb437bdee6d8b7fe995dfc92ff1dafea4",
    ),
    "v1/coded-ints.warm": Contents(
        warm.CodedStore,
        [(f"key {i}", i * i - 50) for i in range(40)],
        ("key 1", -49),
        "e19d7de4924ee9f8d59968dfa7a47c785ea5047c0d60e83e2f5a4f76c75dbbfc",
        "f613a4b12d7b7fe33810559ce67e3532db26726b066847e10d9c3c22eb744646",
    ),
    "v1/coded-floats.warm": Contents(
        warm.CodedStore,
        [(i, i / 4 - 1) for i in range(20)],
        (1, -0.75),
        "0632cdfeb3d0a8466c2c5de6b0de086cd62e85261475fd573674b7f51099c4fc",
        "d5ae4a56f32e4017627d874e722e626c5b40764ab8d41ee48d6df714ab1ce20e",
    ),
    "v1/records.warm": Contents(
        warm.PhaseVectorMemory,
        [
            ({"site": {"path": []}}, "gravel"),
            ({"name": "fern", "site": {"at": (47.5, 8.5), "path": ["gate", "pond"]}}, "shade"),
            ({"name": "cactus"}, "sun"),
        ],
        ({"site": {"at": (47.501, 8.5)}}, "shade"),
        "b64c7dfb4efe36112564fa47d03c07c282921c389c0a4e25c1ba8df9c8bd0b4c",
        "8a283568b8bbb70ebe3c06878fd534b9a2003580a1744ba98b35d060eedc5843",
    ),
    "v1/embeddings.warm": Contents(
        warm.PhaseVectorMemory,
        [((127, 64, 0, -3, 5, 9), "a"), ((-127, 0, 20, 90, 1, 1), "b")],
        ([2, 1, 0, 0, 0.1, 0.1], "a"),
        "63b19896265530172d59c53c2a73fe3c8cb43693451c96b984977d301ac3505c",
        "91570cf17618150b2ca0af9efd7eca3c4fae42f4170c12a08be6c6df0c047027",
    ),
    # Saved with strengths and a pin, and then used while it was open.
    "v1/strengths.warm": Contents(
        warm.PhaseVectorMemory,
        [(10, "cold"), (20, "cool"), (30, "warm"), (40, "hot")],
        (31, "warm"),
        "358e2f9e32b98fdce1b253f7556efc3d189566019fe80fccfc947301a0567399",
        "8cb850e3ba13361893e8b7ba4967f3231979207f60c13dab6c44ab462bc5e096",
    ),
}
READ_ONLY = (warm.FrozenMemory, warm.CodedStore)
WRITABLE = [name for name, contents in CONTENTS.items() if contents.kind not in READ_ONLY]


class Bundled(NamedTuple):
    kind: type
    items: list
    digest: str
    head: str


ITEMS = ["Peru", -7, 2**70, b"\x00", SparseVector([0, 500, 1000], 1001)]
REMOVED = ["Chad", SparseVector([1, 2, 3], 1001)]
BUNDLES = {
    "v1/bloom.warm": Bundled(
        BloomBundle,
        ITEMS,
        "e5ce31960b4a1d7acab4881fd89537f3c059a38f6ef46f7cbd2521f81c765e2a",
        "e6a9a5201d2785251496bc23a51850b08d332cfb24ae6b3569abd59769659d24",
    ),
    # A snapshot with counts of two bytes. Copied while it was open, so its page lacks four entries.
    "v1/counting.warm": Bundled(
        CountingBundle,
        ITEMS + ["Peru"] * 299,
        "84fb430f94b8fb18c85bc9ac18df0c0fd87db6d1a2704fba324200953acf38e0",
        "2b56d8313770cba01bc26e036a1bc3a4f282b8efe53cfd59ff0daa1889408df3",
    ),
}


class Learned(NamedTuple):
    kind: type
    example: tuple
    """What `learn` was given once."""
    situation: dict
    procedure: list
    digest: str
    head: str


MNEMONICS = {
    # With embeddings. Copied while it was open, after two examples were learned and one unlearned.
    "v1/mnemonic.warm": Learned(
        warm.Mnemonic,
        ({"do": "cp", "path": "a"}, ["sudo", "cp", "a"]),
        {"do": [0.8, 0.2, 0.3], "path": "b", "tag": 2},
        ["sudo", "rm", "b", "-t", 2],
        "1cd58fc39c7c6a884ecb04669b7578e35a03b2ba323d794135f2b4a276bd3068",
        "c7eaaf3a4d7895ae20852da2c86ceb7fb09c6df49013b75bd867e79c8b13d0d7",
    ),
    "v1/mnemonics.warm": Learned(
        warm.MnemonicCollection,
        ("apt", {"os": "debian", "package": "jq"}, ["apt", "install", "jq"]),
        {"os": "fedora", "package": "git"},
        ["dnf", "install", "git"],
        "12bee2a87504e02972b0101b9a84adf103599f5648091168617c3bb1218bda58",
        "c2c123e114f442fa10e9161c5860b6d3c3251528170b012afd1562d200c2a157",
    ),
}


def test_the_present_version_has_files_and_every_file_is_checked():
    assert list(STORES.glob(f"v{FORMAT_VERSION}/*.warm"))
    names = {f"{path.parent.name}/{path.name}" for path in STORES.glob("*/*")}
    assert names == {*CONTENTS, *BUNDLES, *MNEMONICS, *CLASSIFIERS}


@pytest.mark.parametrize("kernels", warm.available_kernels())
def test_every_kernel_replays_every_old_file_to_its_digest(kernels, tmp_path):
    warm.set_kernels(kernels)
    digests = {name: one.digest for name, one in (CONTENTS | BUNDLES | MNEMONICS).items()}
    for name, digest in (digests | CLASSIFIERS).items():
        path = shutil.copy(STORES / name, tmp_path)
        assert warm.verify(path).digest == warm.load(path).digest() == digest, name


@pytest.mark.parametrize("name", CONTENTS)
def test_an_old_file_verifies_loads_and_opens(name, tmp_path):
    path, expected = shutil.copy(STORES / name, tmp_path), CONTENTS[name]
    report, found = warm.verify(path), verifier.verify(path)
    assert (report.digest, report.head) == (expected.digest, expected.head)
    assert (found.memory.digest(), found.head) == (expected.digest, expected.head)
    with warm.open(path, readonly=True) as store:
        for memory in (warm.load(path), store):
            assert isinstance(memory, expected.kind)
            assert (memory.digest(), len(memory)) == (expected.digest, len(expected.facts))
            for cue, value in [*expected.facts, expected.near]:
                if expected.kind is warm.CodedStore:
                    assert memory[cue] == found.memory.get(cue) == value
                else:
                    assert memory.recall(cue, force=name == "v1/solved.warm").value == value
            if expected.kind is warm.PhaseVectorMemory:
                assert memory.items() == expected.facts


@pytest.mark.parametrize("name", WRITABLE)
def test_an_old_file_takes_writes(name, tmp_path):
    path, expected = shutil.copy(STORES / name, tmp_path), CONTENTS[name]
    twin = warm.load(path)
    twin.insert(*expected.near)
    with warm.open(path) as store:
        store.insert(*expected.near)
    assert warm.verify(path).digest == twin.digest() != expected.digest
    with warm.open(path) as store:
        store.remove(*expected.near)
    assert warm.verify(path).digest == expected.digest


def test_old_files_keep_what_their_flags_say():
    spread, quantized, solved = (
        warm.load(STORES / f"v1/{name}.warm") for name in ("spread", "quantized", "solved")
    )
    assert (spread.ladder_db, spread.coupling) == (12, 4)
    assert (quantized.bits, quantized.solved) == (3, False)
    assert solved.solved


def test_an_old_journal_keeps_its_history(tmp_path):
    path = shutil.copy(STORES / "v1/journal.warm", tmp_path)
    found = verifier.verify(path)
    assert (found.paged, len(found.entries)) == (1, 4)
    before = [(1, "add", "warm", 1), (3, "remove", "warm", 1), (4, "add", "mild", 1)]
    with warm.open(path) as store:
        assert store.history(30) == before
        assert store.history(40) == [(2, "add", "hot", 1)] * 2
        store.remove(30, "mild")
    with warm.open(path) as store:
        assert store.history(30) == [*before, (5, "remove", "mild", 1)]


def test_an_old_file_keeps_its_strengths_and_pins(tmp_path):
    path = shutil.copy(STORES / "v1/strengths.warm", tmp_path)
    strengths = [0.706491032615304, 0.9982591585721821, 2.4129820654634386, 0.706491032615304]
    found = verifier.verify(path)
    actions = {record[0] for entry in found.entries for record in records.records_of(entry)}
    assert actions == {records.ADD, records.REMOVE, *range(7, 13)}
    assert [s / 2**32 for _, s in sorted(found.memory.upkeep.strengths.items())] == strengths
    with warm.open(path) as store:
        for memory in (warm.load(path), store):
            upkeep = warm.Metabolism(memory, capacity=0)
            assert ([upkeep.strength(key) for key in memory], upkeep.clock) == (strengths, 5)
            assert upkeep.cycle() == [(20, "cool"), (30, "warm")]


@pytest.mark.parametrize("name", BUNDLES)
def test_an_old_bundle_verifies_loads_opens_and_takes_writes(name, tmp_path):
    path, expected = shutil.copy(STORES / name, tmp_path), BUNDLES[name]
    report, found = warm.verify(path), verifier.verify(path)
    assert (report.digest, report.head) == (expected.digest, expected.head)
    assert (found.memory.digest(), found.head) == (expected.digest, expected.head)
    twin = expected.kind(1001, 7, seed=3, error_rate=0.01)
    twin.update(expected.items)
    with warm.open(path, readonly=True) as store:
        for bundle in (warm.load(path), store):
            assert isinstance(bundle, expected.kind)
            assert bundle.digest() == twin.digest() == expected.digest
            assert bundle.contains_many(ITEMS).all()
            assert not bundle.contains_many(REMOVED).any()
    twin.add("Mali")
    with warm.open(path) as store:
        store.add("Mali")
    assert warm.verify(path).digest == twin.digest() != expected.digest


def test_an_old_counting_bundle_keeps_its_history(tmp_path):
    path = shutil.copy(STORES / "v1/counting.warm", tmp_path)
    found = verifier.verify(path)
    actions = [[record[0] for record in records.records_of(entry)] for entry in found.entries]
    assert (found.paged, actions) == (1, [[5, 6], [1, 1, 1], [3, 3], [2], [4]])
    with warm.open(path) as store:
        assert store.history(REMOVED[0]) == [(4, "remove", None, 1)]
        assert store.history(REMOVED[1]) == [(3, "add", None, 1), (5, "remove", None, 1)]
        store.remove_many(BUNDLES["v1/counting.warm"].items)
        assert (len(store), store.density) == (0, 0)


@pytest.mark.parametrize("name", MNEMONICS)
def test_an_old_mnemonic_verifies_derives_and_unlearns(name, tmp_path):
    path, expected = shutil.copy(STORES / name, tmp_path), MNEMONICS[name]
    report = warm.verify(path)
    assert (report.digest, report.head) == (expected.digest, expected.head)
    with warm.open(path, readonly=True) as store:
        for mnemonic in (warm.load(path), store):
            assert isinstance(mnemonic, expected.kind)
            assert mnemonic.derive(expected.situation) == expected.procedure
    with warm.open(path) as store:
        store.unlearn(*expected.example)
    assert warm.verify(path).digest != expected.digest
    with warm.open(path) as store:
        store.learn(*expected.example)
    assert warm.verify(path).digest == expected.digest
