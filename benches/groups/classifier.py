"""The classifier beside torchhd's OnlineHD, and its streaming half beside centroids in NumPy."""

from contextlib import redirect_stderr
from io import StringIO

import numpy as np
import torch
from benches import fhrr, inputs
from benches.fhrr import real
from benches.harness.declaration import DIMS, batches, grid, group, race
from sklearn.datasets import make_blobs
from torchhd.classifiers import OnlineHD

from warm.learn import PhaseClassifier

FEATURES, CLASSES, EPOCHS = 23, 7, 10
# OnlineHD is quicker with this than with batches of 32, and about as accurate.
PEER_BATCH = 256


def blobs(count):
    """Rows from 0 to 1, as OnlineHD needs them, and their classes."""
    rows, labels = make_blobs(count, FEATURES, centers=CLASSES, random_state=inputs.seed)
    return (rows - rows.min()) / np.ptp(rows), labels


def online_trainer(rows, labels, dim):
    # Batches made beforehand spare the peer a DataLoader.
    tensors = torch.tensor(rows).float().split(PEER_BATCH), torch.tensor(labels).split(PEER_BATCH)
    parts, classes = list(zip(*tensors, strict=True)), len(set(labels))

    def train():
        with redirect_stderr(StringIO()):  # it draws a progress bar
            return OnlineHD(rows.shape[1], dim, classes, epochs=EPOCHS).fit(parts)

    return train


def predictions(model, rows):
    return np.asarray(
        model.predict(torch.tensor(rows).float() if isinstance(model, OnlineHD) else rows)
    )


class Centroids:
    def __init__(self, dim):
        self.encoder = fhrr.Powers(dim, FEATURES, deviation=1)
        self.sums, self.ones = np.zeros((CLASSES, 2 * dim), np.float32), np.eye(CLASSES, dtype="f")

    def partial_fit(self, rows, labels, out):
        self.sums += self.ones[labels].T @ real(self.encoder.many(rows, out))
        return self

    def predict(self, rows, out):
        scores = real(self.encoder.many(rows, out)) @ self.sums.T
        return (scores / np.sqrt(np.vecdot(self.sums, self.sums))).argmax(1)


@group(batches(phases=1_200_000))
def classifier(dim, batch):
    rows, labels = blobs(101 + batch)
    (known, rows), (classes, labels) = np.split(rows, [101]), np.split(labels, [101])
    model, peer = PhaseClassifier(dim).partial_fit(known, classes), Centroids(dim)
    peer.partial_fit(known, classes, fhrr.scratch(101, dim))
    out = fhrr.scratch(batch, dim)
    yield race(
        "predict",
        lambda: model.predict(rows),
        numpy=lambda: peer.predict(rows, out),
        expect=labels,
        right=0.9,
    )
    yield race("decision_function", lambda: model.decision_function(rows))
    yield race(
        "partial_fit",
        lambda: model.partial_fit(rows, labels).predict,
        numpy=lambda: peer.partial_fit(rows, labels, out).predict,
        expect=labels,
        right=0.9,
        read=lambda predict: predict(rows, out) if predict == peer.predict else predict(rows),
    )
    yield race(
        "partial_fit and unlearn", lambda: model.partial_fit(rows, labels).unlearn(rows, labels)
    )
    if batch == 1:
        other = PhaseClassifier(dim, scale=model.scale_).partial_fit(known, classes)
        yield race("merge", lambda: model.merge(other))


@group(grid(dim=DIMS, facts=[101]) + grid(dim=[256, 4096], facts=[1009]))
def fitting(dim, facts):
    rows, labels = blobs(facts)
    yield race(
        "fit",
        lambda: PhaseClassifier(dim).fit(rows, labels),
        torchhd=online_trainer(rows, labels, dim),
        items=facts,
        expect=labels,
        right=0.9,
        read=lambda model: predictions(model, rows),
    )
