"""The language model and the placers, and the options that choose them."""

import json

import numpy as np
import pytest
import torch

from warm.cli import main
from warm.experiments.learned import language, spatial, training, transformer
from warm.experiments.learned.corpus import Corpus

SMALL = language.SIZES["small"]


def test_the_published_size_has_the_published_parameters():
    with torch.device("meta"):
        model = language.Gpt(language.SIZES["published"])
    assert round(training.parameter_count(model), -5) == 27_700_000


@pytest.mark.parametrize("is_causal", [True, False])
def test_only_a_causal_transformer_is_blind_to_later_tokens(is_causal):
    with training.seeded(0, "cpu"):
        model, tokens = transformer.Transformer(2, 16, 2, 32, is_causal), torch.randn(3, 9, 16)
    assert torch.allclose(model(tokens)[:, :4], model(tokens[:, :4]), atol=1e-5) == is_causal


def test_the_parts_of_a_text_do_not_overlap():
    parts = language.split(np.arange(30_000), np.random.default_rng(0), most_held=24)
    assert [len(part) // 512 for part in parts] == [48, 5, 5]
    assert len({*np.concatenate(parts)}) == 58 * 512


def test_arms_differ_only_in_tables_of_equal_length():
    texts = language.split(
        np.random.default_rng(0).zipf(1.3, 30_000) % 2048, np.random.default_rng(0), 1
    )
    with training.seeded(0, "cpu"):
        arms = language.Lessons(texts, SMALL, 0, "cpu").arms(language.Gpt(SMALL))
        kept, *replaced = (model.state_dict() for _, model in arms)
    assert len(replaced) == 3
    for weights in replaced:
        assert [name for name in kept if not torch.equal(kept[name], weights[name])] == [
            "tokens.weight"
        ]
        lengths = weights["tokens.weight"].norm(dim=1)
        assert torch.allclose(lengths, kept["tokens.weight"].norm(dim=1).mean())


def test_parallax_differs_from_its_control_only_by_its_weights():
    models, tokens = [], torch.arange(33).view(3, 11)
    for uses_distance in (True, False):
        with training.seeded(0, "cpu"):
            models.append(spatial.Parallax(40, uses_distance=uses_distance))
    parallax, control = models
    assert not torch.allclose(parallax(tokens), control(tokens), atol=1e-3)
    parallax(tokens).sum().backward()
    assert all(weights.grad.isfinite().all() for weights in parallax.parameters())
    assert parallax.weights.grad.all()
    assert not control.weights.requires_grad
    parallax.weights.detach().zero_()
    assert torch.allclose(parallax(tokens), control(tokens), atol=1e-5)


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_refused_before_any_work(device, tmp_path, capsys):
    assert main(["reproduce", "all", "--device", device, "-o", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    assert (out, f"cannot use the device '{device}'" in err) == ("", True)


def test_a_users_corpus_is_learned_and_a_rerun_gives_the_same_figures(tmp_path):
    (tmp_path / "mine.txt").write_text(" ".join(f"w{n * n % 97}" for n in range(21_000)))
    name, runs = "hrr-initialised-language-model", []
    for _ in range(2):
        options = ["--corpus", str(tmp_path / "mine.txt"), "--out", str(tmp_path), "--force"]
        assert main(["reproduce", name, "--quick", "--jobs", "1", "--device", "cpu", *options]) == 0
        runs += json.loads((tmp_path / "results.json").read_text("utf-8"))["experiments"]
    assert runs[0]["options"]["corpus"].startswith("mine.txt (21,000 tokens")
    assert "tokens=19968" in {figure["setting"] for figure in runs[0]["figures"]}
    assert runs[0]["figures"] == runs[1]["figures"]


def test_more_of_the_same_text_changes_no_loss():
    corpus = Corpus("repeats", "word " * 24_000)
    seen = language.trial(0, True, "cpu", "small", corpus)
    losses = [one.metrics["held_out_loss"] for one in seen if one.setting.startswith("tokens")]
    assert losses[:4] == pytest.approx(losses[4:], abs=1e-4)


def test_training_stops_once_it_is_overfitted():
    texts = language.split(
        np.random.default_rng(0).integers(50, size=6000), np.random.default_rng(0), 1
    )
    size = SMALL._replace(vocabulary=50, batch=4, steps=400)
    with training.seeded(0, "cpu"):
        lessons = language.Lessons(texts._replace(train=texts.train[:64]), size, 0, "cpu")
        readings = lessons.curve(language.Gpt(size), range(10, 401, 10), patience=3)
    assert readings.index(min(readings)) == len(readings) - 4 < 10
