"""Learning and deriving, beside the same fields in NumPy with its symbols drawn beforehand."""

import numpy as np
import pytest

from mnemonic_support import family, taught

DIM, SLOTS, EXAMPLES = 1024, 16, 24
LEARNED, UNSEEN = family(SLOTS, EXAMPLES, seed=0)
SITUATIONS, PROCEDURES = map(list, zip(*UNSEEN, strict=True))


class InNumPy:
    """It has no constants, no cancelling and no check of the wiring."""

    def __init__(self):
        self.words = sorted({word for situation, _ in LEARNED + UNSEEN for word in situation})
        self.index = {word: at for at, word in enumerate(self.words)}
        turns = np.random.default_rng(0).random((2 * SLOTS + 1 + len(self.words), DIM))
        vectors = np.exp(2j * np.pi * turns).astype(np.complex64)
        self.slots, self.roles, self.book = np.split(vectors, [SLOTS, 2 * SLOTS + 1])

    def encode(self, keys, words):
        return (keys * self.book[[self.index[word] for word in words]]).sum(0)

    def learn(self, examples):
        return sum(
            self.encode(self.slots, procedure) * self.encode(self.roles, situation).conj()
            for situation, procedure in examples
        )

    def derive(self, relation, situations):
        wiring = ((relation * self.slots.conj()) @ self.roles.T).real.argmax(1).tolist()
        return [[situation[role] for role in wiring] for situation in situations]

    def derive_plainly(self, relation, situation):
        slots = relation * self.encode(self.roles, situation) * self.slots.conj()
        return [self.words[at] for at in (slots.conj() @ self.book.T).real.argmax(1)]


@pytest.mark.peers("numpy")
def test_learn_and_derive(race, contender):
    peer = InNumPy()

    def job():
        if contender == "numpy":
            return peer.derive(peer.learn(LEARNED), SITUATIONS)
        return taught(LEARNED).derive_many(SITUATIONS)

    row = f"mnemonic: learn {EXAMPLES} examples of {SLOTS} slots and read the wiring"
    assert race(row, None, contender, job, 1) == PROCEDURES


@pytest.mark.peers("numpy")
def test_plain_read(race, contender):
    peer, rule = InNumPy(), taught(LEARNED)
    relation = peer.learn(LEARNED)

    def job():
        if contender == "numpy":
            return peer.derive_plainly(relation, SITUATIONS[0])
        return rule.derive(SITUATIONS[0], plain=True)

    assert len(race("mnemonic: one plain read", None, contender, job, 1)) == SLOTS
