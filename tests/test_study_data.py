"""The parts of the torch studies that do without torch: episodes, text, cards and the ring."""

import unicodedata

import numpy as np
import pytest

from warm.experiments.learned import cards, corpus, ring
from warm.experiments.learned.byte_field import ByteField
from warm.experiments.learned.corpus import Corpus
from warm.experiments.learned.episodes import SCENARIOS, episodes

PROSE = "\n".join(f"The naïve café number {n} “opened” its doors at dawn." for n in range(2000))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_target_is_the_last_bit_under_the_query(scenario):
    for keys, bits, query, target in zip(
        *episodes(np.random.default_rng(0), scenario, 200, 40), strict=True
    ):
        assert dict(zip(keys, bits, strict=True))[query] == target
        if scenario == "rewrite":
            assert keys[-1] == query
            assert dict(zip(keys[:-1], bits[:-1], strict=True))[query] == 1 - target
        is_grouped = len({*zip(keys // 8, bits, strict=True)}) == len({*keys // 8})
        assert is_grouped == scenario.startswith("grouped")


def test_the_field_is_64_bytes_and_a_correcting_write_replaces_a_bit():
    keys, bits = np.array([5, 5, 5, 9, 5]), np.array([1, 1, 1, 1, 0])
    for corrects, score in [(True, -8), (False, 16)]:
        field = ByteField(0, corrects=corrects)
        state = field.remember(keys, bits)
        assert len(state.tobytes()) == 64
        assert field.read(state, 5) == pytest.approx(score, abs=0.6 if corrects else 3)


@pytest.mark.parametrize(
    "saved",
    [
        PROSE.encode("utf-8-sig"),
        PROSE.encode("utf-16"),
        PROSE.replace("\n", "\r\n").encode(),
        unicodedata.normalize("NFD", PROSE).encode(),
        f"{PROSE}\n\n{PROSE}".encode(),
    ],
    ids=["BOM", "UTF-16", "CRLF", "NFD", "twice"],
)
def test_a_corpus_is_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "clean").write_bytes(PROSE.encode())
    (tmp_path / "saved").write_bytes(saved)
    clean = Corpus.from_file(tmp_path / "clean")
    assert clean.text.startswith("the naïve café number 0 “ opened ” its")
    assert Corpus.from_file(tmp_path / "saved").text == clean.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has 0 words"),
        (b"The very same long sentence comes again and again. " * 9000, "has 10 words"),
        (np.random.default_rng(0).bytes(100_000), "is not text"),
        (b"word " * 100_000, "has over 400,000 bytes"),
    ],
    ids=["empty", "repeated", "binary", "huge"],
)
def test_an_unusable_corpus_is_refused(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(corpus, "MAX_BYTES", 400_000 if "over" in message else corpus.MAX_BYTES)
    (tmp_path / "text").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        Corpus.from_file(tmp_path / "text")


def test_pythons_manual_has_enough_prose():
    ids = corpus.python_manual().ids(2048)
    assert (len(ids), ids.max()) == (125_000, 2047)
    assert np.mean(ids == 2047) < 0.1


def test_a_position_in_the_ring_tells_its_labels():
    rng = np.random.default_rng(0)
    categories, sizes = rng.integers(12, size=3200), rng.permutation(3200)
    layout = ring.ring_layout(categories, sizes)
    x, y = layout.position.T / ring.outer_radius(3200)
    assert np.array_equal(np.degrees(np.arctan2(y, x)) % 360 // 30, categories)
    assert np.array_equal((x**2 + y**2 - 0.1) / 0.9 * 16 // 1, layout.band)
    assert np.array_equal(layout.band, (3199 - sizes) // 200)


def test_the_radius_follows_the_published_rule():
    radii = [round(ring.outer_radius(count)) for count in (0, 10_000, 945_088)]
    assert radii == [8500, 24_115, 60_000]


@pytest.mark.parametrize("arguments", [([12], [1]), ([0.5], [1]), ([0], [1, 2]), ([0], [np.nan])])
def test_the_ring_refuses_what_it_cannot_place(arguments):
    with pytest.raises(ValueError, match="category"):
        ring.ring_layout(*arguments)


def test_no_region_is_on_both_sides_and_no_token_gives_a_label_away():
    every, (train, test) = cards.cards(), cards.split(np.random.default_rng(0), None)
    assert len(train) + len(test) == len(every.region) > 30_000
    assert not {*every.region[train]} & {*every.region[test]}
    for column in cards.tokens(train).T:
        for labels in every.layout[:2]:
            counts = np.zeros((column.max() + 1, 16))
            np.add.at(counts, (column[train], labels[train]), 1)
            assert np.mean(counts.argmax(axis=1)[column[test]] == labels[test]) < 0.7
