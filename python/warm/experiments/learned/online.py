"""Trains the online memories on shared batches, and tests them."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.learned import memories, training
from warm.experiments.learned.byte_field import ByteField
from warm.experiments.learned.episodes import ALL_KEYS, SCENARIOS, Episodes, episodes
from warm.experiments.learned.phase_memory import PhaseMemory

_PUBLISHED_SEEDS = (41, 97, 127)
_LENGTHS, _TRAINING_LENGTH, _MAIN_LENGTH = (16, 32, 64, 96), 24, 64


class Run(NamedTuple):
    steps: int
    batch: int
    keys: Array = ALL_KEYS
    """Those that training uses."""


def build() -> nn.ModuleDict:
    learned = PhaseMemory()
    return nn.ModuleDict(
        {
            "phase-learned": learned,
            "phase-frozen": deepcopy(learned).freeze_router(),
            "gru": memories.Gru(),
            "fast-weights": memories.FastWeights(),
            "window-attention": memories.WindowAttention(),
            "exact-window": memories.ExactWindow(),
            "bit-table": memories.BitTable(),
            "transformer": memories.HistoryTransformer(),
        }
    )


def tensors(batch: Episodes, device: str) -> list[Tensor]:
    return [torch.as_tensor(part, device=device) for part in batch]


def train(models: nn.ModuleDict, run: Run, seed: int, device: str) -> None:
    rng, learners = np.random.default_rng([seed, 0]), filter(training.trainable, models.values())
    trainers = {model: training.Trainer(model, 0.002, 1e-5, clip=2) for model in learners}
    for step in range(run.steps):
        drawn = episodes(rng, SCENARIOS[step % 2], run.batch, _TRAINING_LENGTH, run.keys)
        batch = tensors(drawn, device)
        for model, trainer in trainers.items():
            trainer.step(model.loss(*batch))


def _accuracy(logits: Array, target: Array) -> dict[str, float]:
    """No opinion is half right."""
    return {"accuracy": float(np.mean(np.sign(logits) * (2 * target - 1) + 1) / 2)}


@torch.no_grad()  # type: ignore[untyped-decorator]
def _test(
    models: nn.ModuleDict, batch: Episodes, place: str, all_heads: bool, device: str
) -> Iterator[Observation]:
    keys, bits, query, _ = tensors(batch, device)
    for arm, model in models.items():
        state = model.remember(keys, bits)
        for head in [*model.HEADS][: None if all_heads else 1]:
            read = partial(model.read, state, query, head)
            read()  # The first call of a shape sets things up.
            logits, seconds = training.timed_on_cpu(read, len(query))
            where, nbytes = place + f";head={head}" * bool(head), state.shape[1]
            metrics = _accuracy(logits.numpy(), batch.target)
            yield Observation(arm, where, metrics, seconds, nbytes + training.weight_bytes(model))


def _test_fields(seed: int, batch: Episodes, place: str) -> Iterator[Observation]:
    for arm, corrects in (("warm-field", True), ("warm-sum", False)):
        field = ByteField(seed, corrects=corrects)
        states = list(map(field.remember, batch.keys, batch.bits))
        reads = map(field.read, states, batch.query.tolist())
        logits, seconds = timed(partial(np.fromiter, reads, float), len(states))
        yield Observation(arm, place, _accuracy(logits, batch.target), seconds, states[0].nbytes)


def trial(seed: int, quick: bool, device: str, checkpoints: Path | None) -> Iterator[Observation]:
    seed = _PUBLISHED_SEEDS[seed] if seed < len(_PUBLISHED_SEEDS) else 1000 + seed
    seen, unseen = np.split(np.random.default_rng([seed, 1]).permutation(ALL_KEYS), 2)
    pilot, follow_up = (Run(4, 16), Run(8, 16)) if quick else (Run(350, 64), Run(1200, 96))
    count, lengths = (32, (16, _MAIN_LENGTH)) if quick else (512, _LENGTHS)

    def drawn(scenario: str, length: int, among: Array = ALL_KEYS) -> Episodes:
        rng = np.random.default_rng([seed, 2, SCENARIOS.index(scenario), length])
        return episodes(rng, scenario, count, length, among)

    for run in (pilot, follow_up, pilot._replace(keys=seen)):
        with training.seeded(seed, device) as device:
            models, name = build().to(device), f"{seed}-{run.steps}x{run.batch}-{len(run.keys)}"
            path = checkpoints and Path(checkpoints, f"online-phase-memory-{name}.pt")
            training.train_or_restore(models, partial(train, models, run, seed, device), path)
            if run.keys is seen:
                tests = {
                    setting(keys=name): drawn("independent", _MAIN_LENGTH, among)
                    for name, among in (("seen", seen), ("unseen", unseen))
                }
            else:
                tests = {
                    setting(scenario=scenario, length=length): drawn(scenario, length)
                    for scenario, length in product(SCENARIOS, lengths)
                }
                keys, bits, query, _ = tensors(drawn("independent", _MAIN_LENGTH), device)
                for arm in ("phase-learned", "phase-frozen"):
                    found = models[arm].diagnostics(models[arm].remember(keys, bits), query)
                    yield Observation(arm, setting(steps=run.steps), found, 0, 0)
            for where, batch in tests.items():
                place = f"{setting(steps=run.steps)};{where}"
                all_heads = where == setting(scenario="independent", length=_MAIN_LENGTH)
                yield from _test(models, batch, place, all_heads, device)
                if run is not follow_up:
                    yield from _test_fields(seed, batch, place)
    for arm, model in models.items():
        yield Observation(arm, "", {"trainable_parameters": training.parameter_count(model)}, 0, 0)
