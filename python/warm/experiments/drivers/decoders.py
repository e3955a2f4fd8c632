"""The load at which blind decoders of a real HRR bundle fail."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from warm.experiments.baselines import hrr, linear
from warm.experiments.baselines.hrr import Array
from warm.experiments.baselines.message_passing import HrrCode, amp, descend, encode, vamp
from warm.experiments.conditions import AllOf, AnyOf, Compare, Pick
from warm.experiments.declaration import Arm, Experiment, Note, Observation, setting, timed
from warm.experiments.drivers.decoders_shared import (
    LADDER_DB,
    VALUES,
    decoded,
    field_bytes,
    filled,
    recall,
)

_ROUNDS = 200
_SWEEPS = 30
_COOLING_ROUNDS = 50
_BITS = 8
_SMALL_DIM, _LARGE_DIM = 256, 512


class _Bundle:
    """Random facts in one HRR vector."""

    def __init__(
        self, rng: np.random.Generator, dim: int, load: float, values: int = VALUES
    ) -> None:
        self.facts, self._choices = round(load * dim), values
        self.code = HrrCode(hrr.unitary(rng, self.facts, dim), hrr.random(rng, values, dim))
        self.values = rng.integers(values, size=self.facts)
        self.store = encode(self.code, self.values)
        self.where = setting(dim=dim, load=load)

    def amp(self, temperature: Callable[[int], float] = lambda _: 1) -> Array:
        return amp(self.code, self.store[None], _ROUNDS, temperature=temperature)

    def believed(self, arm: str, job: Callable[[], Array], bits: int = 32) -> Observation:
        beliefs, seconds = timed(job, self.facts)
        metrics = recall(beliefs[:, 0].argmax(axis=1), self.values)
        metrics["posterior_on_truth"] = beliefs[np.arange(self.facts), 0, self.values].mean()
        return Observation(
            arm, self.where, metrics, seconds, self.code.dim * bits / 8, 1 / self._choices
        )

    def descended(self, arm: str, columns: Array, starts: Callable[[], Array]) -> Observation:
        (answers, norm), seconds = timed(
            lambda: descend(columns, self.store, starts(), _SWEEPS), self.facts
        )
        metrics = recall(answers, self.values) | {"residual_norm": float(norm)}
        return Observation(arm, self.where, metrics, seconds, self.store.nbytes)


def _blind(bundle: _Bundle, seed: int) -> Iterator[Observation]:
    code, store, where = bundle.code, bundle.store, bundle.where
    answers, seconds = timed(lambda: code.score(store[None])[:, 0].argmax(axis=1), bundle.facts)
    yield Observation("naive", where, recall(answers, bundle.values), seconds, store.nbytes)
    yield bundle.believed("amp", bundle.amp)
    yield bundle.believed("vamp", partial(vamp, code, store, _ROUNDS))
    rounded = linear.quantize(store, _BITS)[None]
    yield bundle.believed("amp-8-bit", partial(amp, code, rounded, _ROUNDS), _BITS)
    for arm, ladder_db in ("warm-flat", 0), ("warm-ladder", LADDER_DB):
        memory = filled(bundle.values, code.dim, seed, ladder_db=ladder_db).quantize(_BITS)
        yield Observation(arm, where, *decoded(memory, bundle.values), field_bytes(memory))


def _harder_tries(rng: np.random.Generator, bundle: _Bundle) -> Iterator[Observation]:
    columns = bundle.code.columns()

    def starts(count: int) -> Array:
        random = rng.integers(VALUES, size=(count - 1, bundle.facts))
        return np.vstack([bundle.amp().argmax(axis=-1).T, random])

    yield bundle.descended("amp-refine", columns, partial(starts, 1))
    yield bundle.descended("multistart-32", columns, partial(starts, 32))
    cooled = partial(bundle.amp, lambda step: max(2 - step / _COOLING_ROUNDS, 1))
    yield bundle.believed("amp-anneal", cooled)


def _landscape(rng: np.random.Generator, bundle: _Bundle) -> Iterator[Observation]:
    columns, random = bundle.code.columns(), rng.integers(VALUES, size=(8, bundle.facts))
    yield bundle.descended("genie", columns, lambda: bundle.values[None])
    yield bundle.descended("random-best-of-8", columns, lambda: random)


def _amplitudes(rng: np.random.Generator, load: float) -> Iterator[Observation]:
    facts, half = round(load * _SMALL_DIM), (VALUES - 1) / 2
    keys, values = rng.standard_normal((_SMALL_DIM, facts)), rng.integers(VALUES, size=facts)
    store = keys @ (values / half - 1)
    noisy = store + 0.05 * store.std() * rng.standard_normal(_SMALL_DIM)
    for arm, stored, bits in (
        ("amplitude", store, 64),
        ("amplitude-noisy", noisy, 64),
        ("amplitude-8-bit", linear.quantize(store, _BITS), _BITS),
    ):
        levels, seconds = timed(partial(linear.ridge, keys, stored, 0), facts)
        metrics = recall(linear.nearest_level((levels + 1) * half, VALUES), values)
        where = setting(dim=_SMALL_DIM, load=load)
        yield Observation(arm, where, metrics, seconds, _SMALL_DIM * bits / 8)


def _trial(seed: int, quick: bool) -> Iterator[Observation]:
    rng = np.random.default_rng([seed, 0])
    for load in (0.2, 0.25, 0.3, 0.4) if quick else (0.2, 0.25, 0.275, 0.3, 0.35, 0.4, 0.5):
        yield from _blind(_Bundle(rng, _LARGE_DIM, load), seed)
    for load in (0.4,) if quick else (0.25, 0.3, 0.4, 0.5):
        bundle = _Bundle(rng, _SMALL_DIM, load)
        yield from _blind(bundle, seed)
        yield from _harder_tries(rng, bundle)
    for load in (1.5,) if quick else (0.5, 0.75, 1, 1.5):
        yield from _landscape(rng, _Bundle(rng, _SMALL_DIM, load))
    for load in 0.5, 0.95:
        yield from _amplitudes(rng, load)
    for bundle, where in (
        (_Bundle(rng, 48, 0.5, 8), setting(dim=48, values=8, load=0.5)),
        (_Bundle(rng, _SMALL_DIM, 0.3, 16), setting(values=16, load=0.3)),
    ):
        yield bundle.believed("amp", bundle.amp)._replace(setting=where)


_BLIND = "amp|vamp|amp-refine|multistart-32|amp-anneal"

EXPERIMENTS = [
    Experiment(
        name="decoder-floor",
        question="At what load do the best decoders that know only the keys fail on a real HRR "
        "bundle?",
        method="Unitary keys are bound by circular convolution to draws from 64 unit vectors, and "
        "summed in single precision. Message passing runs for up to 200 rounds, or until no "
        "belief moves. Descent gives one fact at a time its best value, for up to 30 sweeps. "
        "VAMP, the refinement, the restarts and the annealing were published without details, so "
        "those are ours, as are the 256 dimensions of the run with 16 values. WARM has half as "
        "many complex dimensions. No conditions were published. Ours are that AMP and VAMP reach "
        "90% at load 0.25 in 512 dimensions but no blind decoder does at 0.3, that the truth "
        "stays a fixed point, and that amplitudes reach load 0.95 only without noise. The claim "
        "is killed if AMP fails at 0.2, a blind decoder succeeds at 0.4, or descent leaves the "
        "truth. Bytes are those of the store, without the keys and values.",
        arms=[
            Arm("naive", "Unbind each key and take the nearest value."),
            Arm("amp", "Approximate message passing over all the facts."),
            Arm("vamp", "Vector AMP, which allows for the correlations between rows."),
            Arm("amp-refine", "Descent from AMP's answer."),
            Arm("multistart-32", "The best descent from AMP's answer and 31 random ones."),
            Arm("amp-anneal", "AMP whose temperature falls from 2 to 1 over 50 rounds."),
            Arm("genie", "Descent from the true values."),
            Arm("random-best-of-8", "The best descent from 8 random answers."),
            Arm("amplitude", "Values scale Gaussian keys, and least squares reads them."),
            Arm("amplitude-noisy", "The same, with noise of 5% in the store."),
            Arm("amp-8-bit", "AMP on a store that is rounded to 8 bits.", "corrected"),
            Arm("amplitude-8-bit", "Amplitudes in a store that is rounded to 8 bits.", "corrected"),
            Arm("warm-flat", "WARM's decode of a field of 8 bits.", "warm", True),
            Arm("warm-ladder", "The same with a ladder of 12 dB.", "warm", True),
        ],
        metric="recall",
        passes=AllOf(
            Compare(Pick("amp|vamp", "dim=512;load=0.25"), ">=", 0.9),
            Compare(Pick(_BLIND, "dim=256|512;load=0.3"), "<", 0.9),
            Compare(Pick("genie|amplitude"), ">=", 0.99),
            Compare(Pick("amplitude-noisy", "load=0.95"), "<", 0.9),
        ),
        kills=AnyOf(
            Compare(Pick("amp", "load=0.2"), "<", 0.9),
            Compare(Pick(_BLIND, "load=0.4"), ">=", 0.9, over="any"),
            Compare(Pick("genie"), "<", 0.99, over="any"),
        ),
        trial=_trial,
        chance=1 / VALUES,
        axis="load",
        shown="dim=512",
        remarks="VAMP, annealing and restarts all fail where AMP does, although the truth stays a "
        "fixed point far beyond, so the limit is one of search. The published stores are "
        "noiseless floats: rounding to 8 bits costs AMP nothing, but breaks the amplitude "
        "store at its highest load. The limit belongs to facts of equal strength, and "
        "WARM's ladder decodes well past it.",
        incomparable=[
            Note(
                "The lattice decoder's basis, reduction and rounding were not described.", "lattice"
            )
        ],
    )
]
