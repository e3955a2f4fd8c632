"""Trains a GPT from each kind of token embedding, on more and more text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting
from warm.experiments.learned import training
from warm.experiments.learned.corpus import Corpus, python_manual
from warm.experiments.learned.transformer import Transformer, embedding
from warm.experiments.statistics import orders_saved
from warm.learn import hrr_embeddings


class Size(NamedTuple):
    vocabulary: int
    layers: int
    width: int
    heads: int
    hidden: int
    context: int
    batch: int
    rate: float
    lead_in: int
    """The steps before the embeddings are replaced."""
    steps: int


SIZES = {
    "small": Size(2048, 2, 64, 4, 256, 32, batch=32, rate=3e-3, lead_in=16, steps=1200),
    "published": Size(50_257, 6, 384, 8, 1024, 256, batch=8, rate=3e-4, lead_in=450, steps=1200),
}
_RUN, _MOST_HELD_RUNS = 512, 24
# Training is checked so many times, and is overfitted once so many checks in a row are no better.
_CHECKS, _PATIENCE = 24, 4


class Gpt(nn.Module):
    """Its output layer is its table of tokens."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.tokens = embedding(size.vocabulary, size.width)
        self.places = embedding(size.context, size.width)
        self.body = Transformer(size.layers, size.width, size.heads, size.hidden, is_causal=True)

    def forward(self, windows: Tensor) -> Tensor:
        """The mean loss on each token but the first, given those before it."""
        hidden = self.body(self.tokens(windows[:, :-1]) + self.places.weight).flatten(0, 1)
        return functional.cross_entropy(hidden @ self.tokens.weight.T, windows[:, 1:].flatten())


class Split(NamedTuple):
    train: Array
    check: Array
    """Chooses when to stop."""
    test: Array


def split(ids: Array, rng: np.random.Generator, most_held: int) -> Split:
    """Whole runs of text, shuffled. Up to a tenth go to each held-out part."""
    runs = rng.permutation(ids[: len(ids) // _RUN * _RUN].reshape(-1, _RUN))
    held = min(len(runs) // 10, most_held)
    check, test, train = (part.ravel() for part in np.split(runs, [held, 2 * held]))
    return Split(train, check, test)


def replacements(text: Array, size: Size, seed: int) -> dict[str, Array]:
    """Rows of unit length."""
    shape, rng = (size.vocabulary, size.width), np.random.default_rng([seed, 1])
    return {
        "equal-norm-random": hrr.random(rng, *shape),
        "hrr": hrr_embeddings(text, *shape, seed=seed),
        "partner-sums": hrr_embeddings(text, *shape, seed=seed, bind=False),
    }


class Reading(NamedTuple):
    """The least is the one to stop at."""

    check_loss: float
    test_loss: float
    seconds: float


class Lessons:
    """What all the arms share on one amount of text."""

    def __init__(self, texts: Split, size: Size, seed: int, device: str) -> None:
        self.texts, self.size, self.seed, self.device = texts, size, seed, device

    def train(self, model: Gpt, steps: int, stream: int) -> Iterator[int]:
        """Yields each step as it ends. The rate rises over the first twentieth, and then falls."""
        size, rng = self.size, np.random.default_rng([self.seed, 2, stream])
        windows = np.lib.stride_tricks.sliding_window_view(self.texts.train, size.context + 1)
        trainer = training.Trainer(model, size.rate, decay=0.1)
        for step in range(steps):
            batch = windows[rng.integers(len(windows), size=size.batch)]
            pace = min((step + 1) * 20 / steps, 1 - 0.9 * step / steps)
            trainer.step(model(torch.as_tensor(batch, device=self.device)), pace)
            yield step + 1

    def loss(self, model: Gpt, text: Array) -> tuple[float, float]:
        """And the seconds that a token takes."""
        context = self.size.context
        windows = torch.as_tensor(text, device=self.device).unfold(0, context + 1, context)

        def total() -> Tensor:
            return sum(model(batch) * len(batch) for batch in windows.split(self.size.batch))

        loss, seconds = training.timed_on_cpu(total, len(windows) * context)
        return float(loss) / len(windows), seconds

    def curve(self, model: Gpt, stops: range, patience: int) -> list[Reading]:
        """Trains, with a reading at each stop until `patience` of them in a row are no better."""
        readings: list[Reading] = []
        for step in self.train(model, self.size.steps, stream=1):
            if step in stops:
                check, _ = self.loss(model, self.texts.check)
                readings.append(Reading(check, *self.loss(model, self.texts.test)))
                if min(readings) not in readings[-patience:]:
                    break
        return readings

    def arms(self, first: Gpt) -> Iterator[tuple[str, Gpt]]:
        trunk = deepcopy(first)
        list(self.train(trunk, self.size.lead_in, stream=0))
        yield "random-init", deepcopy(trunk)
        length = trunk.tokens.weight.detach().norm(dim=1).mean()
        for arm, rows in replacements(self.texts.train, self.size, self.seed).items():
            model = deepcopy(trunk)
            model.tokens.weight.detach().copy_(torch.as_tensor(rows)).mul_(length)
            yield arm, model


def _savings(
    name: str, costs: Sequence[int], losses: Mapping[str, Sequence[float]]
) -> Iterator[Observation]:
    for baseline in ("equal-norm-random", "random-init"):
        for arm in ("hrr", "partner-sums"):
            orders, fall = orders_saved(costs, losses[arm], losses[baseline])
            metrics = {f"{name}_saving_orders": orders, f"loss_fall_per_order_of_{name}": fall}
            yield Observation(arm, setting(against=baseline), metrics, 0, 0)


def trial(
    seed: int, quick: bool, device: str, size: str, corpus: Corpus | None
) -> Iterator[Observation]:
    chosen, shares, checks = SIZES[size], [8, 4, 2, 1], _CHECKS
    if quick:
        chosen, shares, checks = chosen._replace(batch=2, lead_in=2, steps=4), [2, 1], 2
    ids = (corpus or python_manual()).ids(chosen.vocabulary)
    texts = split(ids, np.random.default_rng([seed, 0]), 1 if quick else _MOST_HELD_RUNS)
    amounts = [len(texts.train) // share for share in shares]
    every = chosen.steps // checks
    stops, best, curves = range(every, chosen.steps + 1, every), defaultdict(list), {}
    with training.seeded(seed, device) as device:
        first = Gpt(chosen).to(device)
        observe = partial(Observation, nbytes=training.weight_bytes(first))
        parameters = {"parameters": training.parameter_count(first)}
        yield observe("random-init", setting(size=size), parameters, 0)
        for amount in amounts:
            lessons = Lessons(texts._replace(train=texts.train[:amount]), chosen, seed, device)
            # All the text gives the curve against steps, so it runs to the end.
            patience = checks if amount == amounts[-1] else _PATIENCE
            for arm, model in lessons.arms(first):
                readings = lessons.curve(model, stops, patience)
                _, loss, seconds = min(readings)
                best[arm].append(loss)
                curves[arm] = [reading.test_loss for reading in readings]
                yield observe(arm, setting(tokens=amount), {"held_out_loss": loss}, seconds)
    for arm, curve in curves.items():
        for step, loss in zip(stops, curve, strict=True):
            yield observe(arm, setting(step=step), {"held_out_loss": loss}, seconds)
    yield from _savings("data", amounts, best)
    # The loss still falls steadily over the first half.
    early = max(checks // 2, 2)
    yield from _savings("steps", stops[:early], {arm: curves[arm][:early] for arm in curves})
