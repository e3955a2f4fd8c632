"""Learning and deriving, beside the same fields in NumPy with its symbols drawn beforehand."""

import numpy as np
from benches import inputs
from benches.fhrr import real
from benches.harness.declaration import DIMS, grid, group, race
from tests.mnemonic_support import family, taught

from warm import Chain, MnemonicCollection

EXAMPLES = 24


class InNumPy:
    """It has no constants, no cancelling and no check of the wiring."""

    def __init__(self, dim, slots, examples):
        self.words = sorted({word for situation, _ in examples for word in situation})
        self.index = {word: at for at, word in enumerate(self.words)}
        vectors = inputs.vectors(2 * slots + 1 + len(self.words), dim, 1).to_complex()
        self.slots, self.roles, self.book = np.split(vectors, [slots, 2 * slots + 1])

    def encode(self, keys, words):
        return (keys * self.book[[self.index[word] for word in words]]).sum(0)

    def learn(self, examples):
        return sum(
            self.encode(self.slots, procedure) * self.encode(self.roles, situation).conj()
            for situation, procedure in examples
        )

    def derive(self, relation, situations):
        wiring = (real(self.slots * relation.conj()) @ real(self.roles).T).argmax(1).tolist()
        return [[situation[role] for role in wiring] for situation in situations]

    def derive_plainly(self, relation, situation):
        slots = relation * self.encode(self.roles, situation) * self.slots.conj()
        return [self.words[at] for at in (real(slots) @ real(self.book).T).argmax(1)]


@group(grid(dim=DIMS, slots=[3]) + grid(dim=[1024, 4096], slots=[16]))
def mnemonics(dim, slots):
    learned, unseen = family(slots, EXAMPLES, inputs.seed)
    situations, procedures = map(list, zip(*unseen, strict=True))
    peer, rule = InNumPy(dim, slots, learned + unseen), taught(learned, dim=dim)
    relation, first = peer.learn(learned), situations[0]
    yield race(
        "learn_many",
        lambda: len(taught(learned, dim=dim)),
        numpy=lambda: peer.learn(learned).ndim * EXAMPLES,
        items=EXAMPLES,
    )
    yield race(
        f"learn {EXAMPLES} examples, read the wiring and derive",
        lambda: taught(learned, dim=dim).derive_many(situations),
        numpy=lambda: peer.derive(peer.learn(learned), situations),
        expect=procedures,
    )
    yield race(
        "derive, plain",
        lambda: rule.derive(first, plain=True),
        numpy=lambda: peer.derive_plainly(relation, first),
        expect=slots,
        read=len,
    )
    yield race("derive", lambda: rule.derive(first), expect=procedures[0])
    many = situations * 35
    yield race("derive_many", lambda: rule.derive_many(many), items=len(many))
    yield race("regenerates", lambda: rule.regenerates(learned), expect=True, items=EXAMPLES)
    yield race("learn and unlearn", lambda: rule.learn(*unseen[0]) or rule.unlearn(*unseen[0]))
    chain = Chain([rule, taught(family(slots - 1, EXAMPLES, inputs.seed)[0], dim=dim)])
    yield race("Chain.derive", lambda: len(chain.derive(first)), expect=slots - 1)
    collection = MnemonicCollection(dim)
    for name in "abcde":
        named = [({(name + str(at)): word for at, word in enumerate(s)}, p) for s, p in learned[:7]]
        collection.learn_many(name, named)
    yield race("MnemonicCollection.route", lambda: collection.route(named[0][0]), expect="e")
    other = taught(unseen, dim=dim)
    yield race("merge", lambda: rule.merge(other))
