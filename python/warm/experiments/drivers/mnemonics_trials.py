"""The trials of the experiments on mnemonics."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from warm import Chain, Mnemonic, MnemonicCollection
from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array
from warm.experiments.baselines.mnemonic import (
    FloatMnemonic,
    Frame,
    NearestExample,
    Schema,
    count_wiring,
)
from warm.experiments.declaration import Cell, Observation, setting, timed
from warm.experiments.statistics import percent

DIM, SLOTS, HELD_OUT, EXAMPLES = 1024, 3, 6, 16
WARM_READS = {"warm-plain": True, "warm-cleaned": False}
"""Whether each arm's read is the plain one."""
_RULES = {"rule": 32, "tighter-rule": 64}
"""The dimensions that each asks for a squared slot."""

Procedures: TypeAlias = Array | Sequence[list[Any] | None]


class Members(NamedTuple):
    """Rows of word numbers."""

    situations: Array
    procedures: Array

    @classmethod
    def wired(cls, situations: Array, wiring: Array) -> "Members":
        return cls(situations, situations[:, wiring])

    def split(self, count: int) -> tuple["Members", "Members"]:
        first, rest = (Members(*(rows[part] for rows in self)) for part in np.s_[:count, count:])
        return first, rest

    def pairs(self, first_role: int = 0) -> list[tuple[dict[int, int], list[int]]]:
        """As WARM takes them."""
        situations = (dict(enumerate(row, first_role)) for row in self.situations.tolist())
        return list(zip(situations, self.procedures.tolist(), strict=True))


class Reader(NamedTuple):
    derive: Callable[[Array], Procedures]
    nbytes: int

    def observe(
        self, arm: str, where: str, asked: Members, metric: str = "recovery_pct"
    ) -> Observation:
        derived, seconds = timed(lambda: self.derive(asked.situations), len(asked.situations))
        pairs = zip(derived, asked.procedures.tolist(), strict=True)
        are_right = np.array([got is not None and list(got) == want for got, want in pairs])
        metrics = {metric: percent(are_right)}
        if arm == "warm-cleaned":  # The only read that can decline.
            metrics["wrong_pct"] = percent(~are_right & [got is not None for got in derived])
        return Observation(arm, where, metrics, seconds, self.nbytes)


def unique_words(*shape: int) -> Array:
    return np.arange(math.prod(shape)).reshape(shape)


def _family(seed: int, dim: int, slots: int, size: int) -> tuple[Schema, Members]:
    """The last role is the one that no slot uses."""
    rng, words = np.random.default_rng([seed, dim, slots, size]), unique_words(size, slots + 1)
    schema = Schema.random(rng, slots, hrr.random(rng, words.size, dim))
    return schema, Members.wired(words, rng.permutation(slots))


def _taught(examples: Members, dim: int, seed: int, hop: int = 0) -> Mnemonic:
    mnemonic = Mnemonic(dim, seed=seed, hop=hop)
    mnemonic.learn_many(examples.pairs())
    return mnemonic


def _each(derive: Callable[..., list[Any] | None], situations: Array, **read: bool) -> Procedures:
    return [derive(situation, **read) for situation in situations.tolist()]


def _readers(schema: Schema, examples: Members, seed: int) -> dict[str, Reader]:
    """The published mnemonic, and both reads of WARM's."""
    published = FloatMnemonic(schema, *examples)
    ours = _taught(examples, len(published.vector), seed)
    return {"mnemonic": Reader(published.derive, published.nbytes)} | {
        arm: Reader(partial(_each, ours.derive, plain=plain), ours.nbytes)
        for arm, plain in WARM_READS.items()
    }


def _held_out(seed: int, dim: int, slots: int, count: int, where: str) -> list[Observation]:
    schema, members = _family(seed, dim, slots, count + HELD_OUT)
    examples, asked = members.split(count)
    return [it.observe(arm, where, asked) for arm, it in _readers(schema, examples, seed).items()]


def derivation(seed: int, quick: bool) -> Iterator[Observation]:
    schema, members = _family(seed, DIM, SLOTS, 2 * HELD_OUT)
    examples, asked = members.split(HELD_OUT)
    rival, wiring = NearestExample(schema, *examples), count_wiring(*examples)
    readers = _readers(schema, examples, seed) | {
        "nearest-example": Reader(rival.derive, rival.nbytes),
        "adapted-example": Reader(rival.adapt, rival.nbytes),
        "wiring-table": Reader(lambda situations: situations[:, wiring], wiring.nbytes),
    }
    for arm, reader in readers.items():
        yield reader.observe(arm, setting(dim=DIM, slots=SLOTS), asked)
    published = readers["mnemonic"]
    derived, seconds = timed(lambda: published.derive(asked.situations), HELD_OUT)
    for slot, are_right in enumerate((np.asarray(derived) == asked.procedures).T):
        where = setting(dim=DIM, slots=SLOTS, slot=slot)
        metrics = {"slot_recovery_pct": percent(are_right)}
        yield Observation("mnemonic", where, metrics, seconds, published.nbytes)


def examples_needed(seed: int, quick: bool) -> Iterator[Observation]:
    for count in (2, 16) if quick else (2, 4, 8, 16, 64):
        yield from _held_out(seed, DIM, 4, count, setting(slots=4, examples=count))


def slot_wall(seed: int, quick: bool) -> Iterator[Observation]:
    for dim in (DIM,) if quick else (DIM, 2048, 4096, 8192):
        admitted = {rule: math.isqrt(dim // each) for rule, each in _RULES.items()}
        # Every size between the two rules, to find the wall.
        sizes = {8, *range(min(admitted.values()), max(admitted.values()) + 1)}
        if dim == DIM:
            sizes |= {2} if quick else {2, 3, 6, 12, 16, 24, 32, 48}
        for slots in sorted(sizes):
            where = setting(dim=dim, examples=EXAMPLES, slots=slots)
            published, *ours = _held_out(seed, dim, slots, EXAMPLES, where)
            yield from (published, *ours)
            for rule in (rule for rule, most in admitted.items() if most == slots):
                yield published._replace(arm=rule, setting=setting(dim=dim))


def walls(means: Mapping[Cell, float]) -> dict[Cell, float]:
    """The most slots at which the published mnemonic derives half of the procedures."""
    found: dict[Cell, float] = {}
    for cell, recovered in means.items():
        if cell.matches("mnemonic", "", "recovery_pct"):
            wall = Cell("rule", setting(dim=cell.parts["dim"]), "max_slots")
            found[wall] = max(found.get(wall, 0), int(cell.parts["slots"]) * (recovered >= 50))
    return found


def consolidation(seed: int, quick: bool) -> Iterator[Observation]:
    for size in (2, 16) if quick else (2, 16, 64, 128):
        schema, members = _family(seed, DIM, SLOTS, size)
        published, *ours = (
            reader.observe(arm, setting(family=size), members, "self_regeneration_pct")
            for arm, reader in _readers(schema, members, seed).items()
        )
        stored, vector = NearestExample(schema, *members), published.nbytes - schema.nbytes
        kept = published.nbytes + stored.situations.nbytes
        for arm, ratio, nbytes in (
            ("mnemonic", stored.procedures.nbytes / vector, published.nbytes),
            ("full-accounting", stored.nbytes / kept, kept),
        ):
            metrics = {**published.metrics, "compression_ratio": ratio}
            yield published._replace(arm=arm, metrics=metrics, nbytes=nbytes)
        yield from ours


def _through(hops: Sequence[FloatMnemonic], situations: Array, *, cleanup: bool) -> Array:
    if cleanup:
        for hop in hops:
            situations = hop.derive(situations)
        return situations
    vectors = hops[0].schema.roles.encode(situations)
    for hop in hops:
        vectors = hop.apply(vectors)
    return hops[-1].schema.slots.decode(vectors)


def composition(seed: int, quick: bool) -> Iterator[Observation]:
    for depth in (1, 3) if quick else (1, 2, 3, 6, 8):
        rng = np.random.default_rng([seed, depth])
        words = unique_words(HELD_OUT + depth * EXAMPLES, SLOTS + 1)
        codebook = hrr.random(rng, words.size, DIM)
        # A hop's slots are all but the last, unused, role of the next.
        places = hrr.random(rng, depth + 1, SLOTS + 1, DIM)
        asked, published, ours = Members(words[:HELD_OUT], words[:HELD_OUT]), [], []
        for hop, situations in enumerate(np.split(words[HELD_OUT:], depth)):
            wiring = rng.permutation(SLOTS)
            examples = Members.wired(situations, wiring)
            schema = Schema(Frame(places[hop], codebook), Frame(places[hop + 1, :SLOTS], codebook))
            published.append(FloatMnemonic(schema, *examples))
            ours.append(_taught(examples, DIM, seed, hop))
            asked = asked._replace(procedures=asked.procedures[:, wiring])
        floats = codebook.nbytes + places.nbytes + sum(hop.vector.nbytes for hop in published)
        chained, integers = partial(_each, Chain(ours).derive), sum(hop.nbytes for hop in ours)
        readers = {
            "no-cleanup": Reader(partial(_through, published, cleanup=False), floats),
            "cleanup": Reader(partial(_through, published, cleanup=True), floats),
            "warm-no-cleanup": Reader(partial(chained, cleanup=False), integers),
        } | {arm: Reader(partial(chained, plain=it), integers) for arm, it in WARM_READS.items()}
        for arm, reader in readers.items():
            yield reader.observe(arm, setting(depth=depth), asked)


def _two_families(seed: int, shared: int) -> list[tuple[Schema, Members]]:
    """In each, so many of the roles, drawn at random, have one filler in every member."""
    rng, words = np.random.default_rng([seed, shared]), unique_words(2, 2 * HELD_OUT, SLOTS + 1)
    codebook, families = hrr.random(rng, words.size, DIM), []
    for situations in words:
        fixed = rng.permutation(SLOTS + 1)[:shared]
        situations[:, fixed] = situations[0, fixed]
        members = Members.wired(situations, rng.permutation(SLOTS))
        families.append((Schema.random(rng, SLOTS, codebook), members))
    return families


def _cosines(vectors: Array) -> dict[str, float]:
    """Of vectors by family and member."""
    within = (vectors @ vectors.swapaxes(1, 2))[:, *np.triu_indices(vectors.shape[1], 1)]
    return {"within": within.mean(), "across": (vectors[0] @ vectors[1].T).mean()}


def _nearest_family(centres: Array, vectors: Array) -> Array:
    return np.asarray((vectors @ centres.T).argmax(axis=-1))


def _routed(arm: str, shared: int, route: Callable[[], Any], nbytes: int) -> Observation:
    """`route` gives a family's number for each held-out member, by family."""
    found, seconds = timed(route, 2 * HELD_OUT)
    metrics = {"routing_pct": percent(np.asarray(found) == np.arange(2)[:, None])}
    return Observation(arm, setting(shared=shared), metrics, seconds, nbytes)


def _routed_by_warm(families: Sequence[Members], shared: int, seed: int) -> Observation:
    collection, asked = MnemonicCollection(DIM, seed=seed), []
    for name, members in enumerate(families):
        (examples, held_out), first_role = members.split(HELD_OUT), name * (SLOTS + 1)
        collection.learn_many(name, examples.pairs(first_role))
        asked.append([situation for situation, _ in held_out.pairs(first_role)])
    return _routed(
        "warm-collection",
        shared,
        lambda: [list(map(collection.route, situations)) for situations in asked],
        collection.nbytes,
    )


def grouping(seed: int, quick: bool) -> Iterator[Observation]:
    half = (SLOTS + 1) // 2
    for shared in (0, half) if quick else range(SLOTS + 1):
        families = _two_families(seed, shared)
        for view, vectors in {
            "situation": np.stack(
                [it.roles.encode(members.situations) for it, members in families]
            ),
            "relation": np.stack([it.relations(*members) for it, members in families]),
        }.items():
            centres = hrr.unit(vectors[:, :HELD_OUT].sum(axis=1))
            route = partial(_nearest_family, centres, vectors[:, HELD_OUT:])
            routed = _routed(f"{view}-by-overlap", shared, route, centres.nbytes)
            yield routed
            for pairs, cosine in _cosines(vectors).items():
                seen = routed._replace(metrics={"cosine": cosine})
                yield seen._replace(setting=setting(pairs=pairs, shared=shared))
                if shared == half:
                    yield seen._replace(arm=view, setting=setting(pairs=pairs))
        yield _routed_by_warm([members for _, members in families], shared, seed)
