"""The online memories keep to their budget, and the study compares what it says."""

import numpy as np
import pytest
import torch

from warm.experiments.learned import online, phase_memory, training
from warm.experiments.learned.episodes import SCENARIOS, episodes

LEARNED = ["phase-learned", "phase-frozen", "gru", "fast-weights", "window-attention"]
RUN = online.Run(steps=12, batch=16)


def built(seed=0):
    with training.seeded(seed, "cpu"):
        return online.build()


def batch(scenario="independent", length=48):
    return online.tensors(episodes(np.random.default_rng(1), scenario, 64, length), "cpu")


@pytest.fixture(scope="module")
def trained():
    models = built()
    online.train(models, RUN, 0, "cpu")
    return models


@pytest.mark.parametrize("is_training", [True, False])
@pytest.mark.parametrize("name", LEARNED)
def test_every_write_starts_from_a_state_that_64_bytes_restore(
    trained, monkeypatch, name, is_training
):
    model, (keys, bits, query, _) = trained[name], batch()
    write, states = model.write, []
    monkeypatch.setattr(model, "write", lambda s, *rest: states.append(s) or write(s, *rest))
    with torch.set_grad_enabled(is_training):
        states.append(model.remember(keys, bits))
    assert len(states) == 49
    # A second memory is handed nothing but bytes from one write to the next.
    restored = torch.zeros(64, 64)
    for state, key, bit in zip(states[1:], keys.T, bits.T, strict=True):
        saved = [row.numpy().tobytes() for row in model.to_bytes(write(restored, key, bit))]
        assert {len(row) for row in saved} == {64}
        restored = model.from_bytes(torch.tensor([list(row) for row in saved]))
        assert torch.equal(restored, state)
    assert len(restored.unique()) > 2
    for head in model.HEADS:
        assert torch.equal(model.read(restored, query, head), model.read(states[-1], query, head))


def test_the_frozen_router_starts_identical_and_stays_so(trained):
    first = {name: model.state_dict() for name, model in built().items()}
    frozen, learned = (trained[name].state_dict() for name in ("phase-frozen", "phase-learned"))
    start = first["phase-learned"]
    assert all(torch.equal(start[name], first["phase-frozen"][name]) for name in start)
    for name in ("writer", "corrections"):
        assert torch.equal(frozen[name], start[name])
        assert not torch.equal(learned[name], start[name])
    assert not torch.equal(frozen["values"], start["values"])


def test_the_ratio_equals_the_direct_read_at_every_site():
    model = built()["phase-learned"]
    model.writer.detach().copy_(torch.eye(63)[torch.arange(128) % 63])
    state = model.from_bytes(torch.as_tensor(np.random.default_rng(0).integers(256, size=(63, 64))))
    state[:, 0], query = 0, torch.arange(63)
    ratio, direct, single = (model.features(state, query, h) for h in ("ratio", "direct", "single"))
    assert torch.allclose(ratio[:, :2], direct[:, :2], atol=2e-5)
    assert torch.allclose(direct[:, 0], (2 * torch.pi * state[:, 1:].diagonal()).cos(), atol=1e-6)
    assert not torch.allclose(single[:, :2], direct[:, :2], atol=0.5)


def test_paths_take_the_short_way_to_the_port():
    assert phase_memory.path(8 * 4 + 6) == [38, 30, 22, 14, 6, 7, 0, 1, 0, 1, 0, 1, 0]
    assert phase_memory.path(56) == [56, 0, *[1, 0] * 5, 0]
    assert {(len(path), path[-1]) for path in map(phase_memory.path, range(1, 64))} == {(13, 0)}


def test_the_models_have_the_published_sizes():
    counts = [training.parameter_count(built()[name]) for name in LEARNED]
    assert counts == [18_120, 1992, 29_377, 2466, 3139]


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("length", [5, 96])
def test_the_exact_memories_are_exact(scenario, length):
    models, (keys, bits, query, target) = built(), batch(scenario, length)
    table, window = (
        models[name].read(models[name].remember(keys, bits), query, "")
        for name in ("bit-table", "exact-window")
    )
    assert torch.equal(table, 2.0 * target - 1)
    assert torch.equal(window, table * (keys[:, -32:] == query[:, None]).any(1))


def test_a_checkpoint_replaces_training_and_a_damaged_one_is_named(trained, tmp_path):
    path, models = tmp_path / "new" / "run.pt", built()
    training.train_or_restore(models, lambda: online.train(models, RUN, 0, "cpu"), path)
    training.train_or_restore(restored := built(seed=5), pytest.fail, path)
    for name, weights in trained.state_dict().items():
        assert torch.equal(restored.state_dict()[name], weights)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"run\.pt is not this model's checkpoint"):
        training.train_or_restore(restored, pytest.fail, path)
