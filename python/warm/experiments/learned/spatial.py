"""Places cards in the ring from their features: a transformer, its baselines, and parallax."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder
from torch import Tensor, nn
from torch.nn import functional

from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array
from warm.experiments.declaration import Observation, setting, timed
from warm.experiments.learned import cards, training
from warm.experiments.learned.ring import BANDS, SECTORS
from warm.experiments.learned.transformer import Transformer, embedding
from warm.learn import PhaseClassifier

_TARGETS = {"sector": SECTORS, "band": BANDS}
_LAYERS, _WIDTH, _BATCH, _EPOCHS = 2, 64, 128, 3
_HIDDEN_SHARE = 0.15


class Placer(nn.Module):
    """Scores the sectors and the bands of a card, and guesses its position."""

    def __init__(self, vocabulary: int, table_width: int = _WIDTH) -> None:
        super().__init__()
        self.body = Transformer(_LAYERS, _WIDTH, 4, 2 * _WIDTH, is_causal=False)
        self.heads = nn.Linear(_WIDTH, SECTORS + BANDS + 3)
        self.table = embedding(vocabulary, table_width, 0.1)
        self.narrow = nn.Identity() if table_width == _WIDTH else nn.Linear(table_width, _WIDTH)

    def represent(self, tokens: Tensor) -> Tensor:
        return self.body(self.narrow(self.table(tokens))).mean(1)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.heads(self.represent(tokens))


class Parallax(Placer):
    """Two views of each token. Tokens whose views differ alike attend to each other more."""

    def __init__(self, vocabulary: int, *, uses_distance: bool) -> None:
        super().__init__(vocabulary)
        self.other = embedding(vocabulary, _WIDTH, 0.1)
        self.weights = nn.Parameter(torch.full([_LAYERS], float(uses_distance)), uses_distance)

    def disparity(self, tokens: Tensor) -> Tensor:
        return self.table(tokens) - self.other(tokens)

    def represent(self, tokens: Tensor) -> Tensor:
        disparity = self.disparity(tokens)
        distances = (disparity[:, :, None] - disparity[:, None]).norm(dim=-1)[:, None]
        biases = [-weight * distances for weight in self.weights]
        return self.body(self.table(tokens) - disparity / 2, biases).mean(1)


class _Task:
    def __init__(self, seed: int, quick: bool, device: str) -> None:
        self.seed, self.device, self.epochs = seed, device, 1 if quick else _EPOCHS
        self.train, self.test = cards.split(np.random.default_rng([seed]), 1000 if quick else None)
        self.tokens, every = cards.tokens(self.train), cards.cards()
        self.vocabulary = int(self.tokens.max()) + 1
        self.labels = {"sector": every.layout.sector, "band": every.layout.band}
        points = np.column_stack([every.layout.position, np.log1p(every.population)])
        self.points = ((points - points.mean(axis=0)) / points.std(axis=0)).astype(np.float32)

    def on_device(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def losses(self, outputs: Tensor, chosen: Array) -> tuple[Tensor, Tensor]:
        """Of the classes, and of the position."""
        *scores, points = outputs.split([SECTORS, BANDS, 3], 1)
        labels = (self.on_device(labels[chosen]) for labels in self.labels.values())
        entropy = sum(map(functional.cross_entropy, scores, labels))
        return entropy, functional.mse_loss(points, self.on_device(self.points[chosen]))

    def fit(self, model: Placer, position_weight: float) -> None:
        rng, places = np.random.default_rng([self.seed, 1]), np.arange(self.tokens.shape[1])
        order = np.concatenate([rng.permutation(self.train) for _ in range(self.epochs)])
        batches = np.array_split(order, len(order) // _BATCH)
        trainer = training.Trainer(model.to(self.device), 3e-3, decay=0.1)
        for step, batch in enumerate(batches):
            # Hiding some features keeps it from learning cards by heart.
            are_hidden = rng.random((len(batch), len(places))) < _HIDDEN_SHARE
            shown = self.on_device(np.where(are_hidden, places, self.tokens[batch]))
            entropy, error = self.losses(model(shown), batch)
            trainer.step(entropy + position_weight * error, 1 - step / len(batches))

    def score(
        self, arm: str, target: str, scores: Array, seconds: float, nbytes: int
    ) -> Observation:
        best = np.argsort(-scores, axis=1, kind="stable")[:, :3]
        hits = (best == self.labels[target][self.test, None]).mean(axis=0)
        metrics = {"top1": hits[0], "top3": hits.sum()}
        return Observation(
            arm, setting(target=target), metrics, seconds, nbytes, 1 / _TARGETS[target]
        )

    def examine(self, arm: str, model: Placer) -> tuple[Tensor, list[Observation]]:
        job = partial(model.forward, self.on_device(self.tokens[self.test]))
        outputs, seconds = training.timed_on_cpu(job, len(self.test))
        parts = zip(
            _TARGETS, np.split(outputs.numpy(), [SECTORS, SECTORS + BANDS], 1), strict=False
        )
        nbytes = training.weight_bytes(model)
        return outputs, [self.score(arm, name, scores, seconds, nbytes) for name, scores in parts]


def _baselines(task: _Task, target: str) -> Iterator[Observation]:
    labels, rng = task.labels[target][task.train], np.random.default_rng([task.seed, 2])
    shape, counts = (
        (len(task.test), _TARGETS[target]),
        np.bincount(labels, minlength=_TARGETS[target]),
    )
    flags = OneHotEncoder().fit_transform(task.tokens)
    linear = LogisticRegression(C=0.3, max_iter=300).fit(flags[task.train], labels)
    # A classifier of numbers gets each token as a short random code.
    codes = rng.choice(np.array([-1, 1], np.float32), (task.vocabulary, 64))
    codes = codes[task.tokens].reshape(len(task.tokens), -1)
    ours = PhaseClassifier(width=1, seed=task.seed).fit(codes[task.train], labels)

    def spread(model: LogisticRegression | PhaseClassifier, rows: Array) -> Array:
        scores = np.full(shape, -np.inf)
        scores[:, model.classes_] = model.decision_function(rows[task.test])
        return scores

    arms: dict[str, tuple[Callable[[], Array], int]] = {
        "uniform-chance": (lambda: rng.random(shape), 0),
        "majority": (lambda: np.tile(counts, (shape[0], 1)), counts.nbytes),
        "linear": (partial(spread, linear, flags), linear.coef_.nbytes),
        "phase-classifier": (partial(spread, ours, codes), len(pickle.dumps(ours))),
    }
    for arm, (job, nbytes) in arms.items():
        yield task.score(arm, target, *timed(job, shape[0]), nbytes)


def _cosines(task: _Task, model: Placer) -> Iterator[Observation]:
    job = partial(model.represent, task.on_device(task.tokens[task.test]))
    vectors, seconds = training.timed_on_cpu(job, len(task.test))
    vectors, rng = hrr.unit(vectors.numpy()), np.random.default_rng([task.seed, 3])
    region, sector = cards.cards().region[task.test], task.labels["sector"][task.test]
    groups = {"same-host": region, "same-sector": sector, "random": 0 * sector}
    for pairs, group in groups.items():
        # Neighbours in a shuffle that is then sorted by group.
        order = np.lexsort([rng.random(len(group)), group])
        cosines = (vectors[order[1:]] * vectors[order[:-1]]).sum(axis=1)
        metrics = {"cosine": cosines[np.diff(group[order]) == 0].mean()}
        yield Observation("transformer", setting(pairs=pairs), metrics, seconds, vectors[0].nbytes)


def classifier_trial(seed: int, quick: bool, device: str) -> Iterator[Observation]:
    with training.seeded(seed, device) as device:
        task = _Task(seed, quick, device)
        task.fit(model := Placer(task.vocabulary), position_weight=0)
        yield from task.examine("transformer", model)[1]
        yield from _cosines(task, model)
    for target in _TARGETS:
        yield from _baselines(task, target)


def parallax_trial(seed: int, quick: bool, device: str) -> Iterator[Observation]:
    task, accuracy = _Task(seed, quick, training.choose_device(device)), {}
    builders: dict[str, Callable[[int], Placer]] = {
        "parallax": partial(Parallax, uses_distance=True),
        "zero-weight": partial(Parallax, uses_distance=False),
        "single-table": partial(Placer, table_width=2 * _WIDTH),
    }
    for arm, build in builders.items():
        with training.seeded(seed, task.device):
            task.fit(model := build(task.vocabulary), position_weight=1)
            outputs, scores = task.examine(arm, model)
            entropy, error = task.losses(outputs.to(task.device), task.test)
        accuracy[arm] = sum(one.metrics["top1"] for one in scores) / len(scores)
        metrics = {"classification_loss": float(entropy), "position_loss": float(error)}
        metrics["parameters"] = training.parameter_count(model)
        if isinstance(model, Parallax):
            disparity = model.disparity(task.on_device(task.tokens[task.test]))
            metrics["disparity_norm"] = disparity.norm(dim=-1).mean().item()
            metrics["distance_weight"] = model.weights.mean().item()
        yield from [*scores, Observation(arm, "", metrics, 0, 0)]
    for control in ("zero-weight", "single-table"):
        lead = {"top1_lead": accuracy["parallax"] - accuracy[control]}
        yield Observation("parallax", setting(against=control), lead, 0, 0)
