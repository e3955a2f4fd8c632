"""Seeded families of examples, and trials that count right, wrong and missing procedures."""

import numpy as np

from warm import Chain, Mnemonic

SEEDS, HELD_OUT = 20, 6


def taught(examples, **settings):
    rule = Mnemonic(**settings)
    rule.learn_many(examples)
    return rule


def family(slots, count, seed, constants=0, fillers=None):
    """Examples with one unused role. `fillers` is how many a role has; by default none repeats."""
    rng = np.random.default_rng(seed)
    roles = slots - constants + 1
    sources = rng.permutation([*rng.permutation(roles)[1:], *range(-constants, 0)]).tolist()
    examples = []
    for member in range(count + HELD_OUT):
        is_fresh = fillers is None or member >= count
        picks = [member] * roles if is_fresh else rng.integers(fillers, size=roles)
        situation = [f"filler {role} {pick}" for role, pick in enumerate(picks)]
        examples.append((situation, [situation[at] if at >= 0 else at for at in sources]))
    return examples[:count], examples[count:]


def outcomes(derived, examples):
    """How many are right, wrong and None."""
    right = sum(got == wanted for got, (_, wanted) in zip(derived, examples, strict=True))
    return np.array([right, len(derived) - right - derived.count(None), derived.count(None)])


def trials(slots, count, reads=({},), **shape):
    """The outcomes for unseen situations over all seeds, for each set of options to `derive`."""
    totals = np.zeros((len(reads), 3), int)
    for seed in range(SEEDS):
        learned, unseen = family(slots, count, seed, **shape)
        rule, situations = taught(learned, seed=seed), [situation for situation, _ in unseen]
        totals += [outcomes(rule.derive_many(situations, **read), unseen) for read in reads]
    return totals


def chain_outcomes(depth, seed, **read):
    """Three slots and an unused role at the start, and 16 examples a hop."""
    rng, hops = np.random.default_rng(seed), []
    situations = [[f"new {n} {role}" for role in range(4)] for n in range(HELD_OUT)]
    wanted = np.array(situations)
    for hop in range(depth):
        roles = wanted.shape[1]
        order = rng.permutation(roles)[:3]
        members = np.array([[f"{hop} {n} {role}" for role in range(roles)] for n in range(16)])
        hops.append(taught(zip(members, members[:, order], strict=True), seed=seed, hop=hop))
        wanted = wanted[:, order]
    derived = [Chain(hops).derive(situation, **read) for situation in situations]
    return outcomes(derived, list(zip(situations, wanted.tolist(), strict=True)))
