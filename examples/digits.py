"""Read handwritten digits: solve for a model, then sum one that merges and unlearns."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import warm
from warm.learn import PhaseClassifier

images, digits = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(
    images, digits, test_size=0.2, random_state=0, stratify=digits
)

solved = PhaseClassifier().fit(X, y)
print(f"Solved from {len(X):,} images: {solved.score(X_test, y_test):.1%} right")
strangers = ~solved.familiar(X_test * 16)
print(f"Given pixels up to 256 in place of 16, it flags {strangers.sum()} of {len(X_test)} images")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "digits.warm"
    solved.save(path)
    warm.verify(path, expect=solved.digest())
    same = (warm.load(path).predict(X_test) == solved.predict(X_test)).all()
    print(f"Loaded from a file, it gives the same answers: {same}")


def summed(rows):
    """Models that are given the same scale can merge. A pixel is from 0 to 16."""
    return PhaseClassifier(scale=(0, 16)).partial_fit(X[rows], y[rows])


model = summed(y < 5).merge(summed(y >= 5))
print(f"Summed in two halves and merged: {model.score(X_test, y_test):.1%} right")
print(f"It is the model of all the images: {model.digest() == summed(y >= 0).digest()}")

model.unlearn(X[y == 7], y[y == 7])
print(f"Unlearning the sevens leaves no trace: {model.digest() == summed(y != 7).digest()}")
