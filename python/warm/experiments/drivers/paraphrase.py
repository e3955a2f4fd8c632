"""Whether a mnemonic whose fillers are text embeddings takes a synonym for the command."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from warm import Mnemonic
from warm.experiments.baselines import hrr
from warm.experiments.baselines.hrr import Array
from warm.experiments.baselines.mnemonic import FloatMnemonic, Schema
from warm.experiments.conditions import Compare, Pick
from warm.experiments.declaration import Arm, Experiment, Observation, timed
from warm.experiments.drivers.mnemonics_trials import DIM, SLOTS, Members, unique_words
from warm.experiments.sentences import embed
from warm.experiments.statistics import percent

# A model wrote these, before any of them was embedded. Each is a command and then its synonyms.
_WORDS = (
    ("delete", "remove", "erase", "discard"),
    ("copy", "duplicate", "clone", "replicate"),
    ("move", "relocate", "transfer", "shift"),
    ("show", "display", "view", "present"),
    ("compress", "zip", "shrink", "pack"),
    ("search", "find", "locate", "seek"),
    ("sort", "order", "arrange", "rank"),
    ("create", "make", "generate", "build"),
    ("stop", "halt", "terminate", "kill"),
    ("start", "launch", "begin", "run"),
    ("download", "fetch", "retrieve", "pull"),
    ("edit", "modify", "change", "revise"),
    ("merge", "combine", "join", "unite"),
    ("verify", "check", "validate", "confirm"),
    ("count", "tally", "enumerate", "total"),
    ("repair", "fix", "mend", "patch"),
)
_CANDIDATES = 8
_WARM_READS = {
    "warm-plain": (True, None),
    "warm-cleaned": (False, None),
    "warm-lenient": (False, 0.0),
}
"""Whether the read is plain, and `min_score`."""


@cache
def _embeddings() -> Array:
    return embed([word for words in _WORDS for word in words])


class _Task:
    """Words are numbered as in `_WORDS`, and the other fillers follow. Commands are in slot 0."""

    def __init__(self, rng: np.random.Generator) -> None:
        spoken = unique_words(len(_WORDS), len(_WORDS[0]))
        others = spoken.size + unique_words(len(_WORDS), SLOTS)
        self.words, spoken = spoken.size + others.size, rng.permutation(spoken)
        members = Members.wired(np.hstack([spoken[:, :1], others]), np.arange(SLOTS))
        held_out, self.examples = members.split(_CANDIDATES)
        synonyms = spoken[:_CANDIDATES, 1:]
        self.candidates = held_out.situations[:, 0]
        self.asked = held_out.situations.repeat(synonyms.shape[1], axis=0)
        self.meant = self.asked[:, 0].copy()
        self.asked[:, 0] = synonyms.ravel()

    def by_mnemonic(self, mnemonic: FloatMnemonic) -> Array:
        procedures = mnemonic.apply(mnemonic.schema.roles.encode(self.asked))
        return self._best(mnemonic.schema.slots.scores(procedures)[:, 0])

    def by_cosine(self) -> Array:
        return self._best(_embeddings()[self.asked[:, 0]] @ _embeddings().T)

    def by_warm(self, mnemonic: Mnemonic, plain: bool) -> list[int | None]:
        situations = ([_embeddings()[word], *rest] for word, *rest in self.asked.tolist())
        return [got[0] if got else None for got in mnemonic.derive_many(situations, plain=plain)]

    def observe(
        self, arm: str, found: Array | Sequence[int | None], seconds: float, nbytes: int
    ) -> Observation:
        are_right = np.asarray(found) == self.meant
        are_wrong = ~are_right & [one is not None for one in found]
        metrics = {"recovery_pct": percent(are_right), "wrong_pct": percent(are_wrong)}
        return Observation(arm, "", metrics, seconds, nbytes)

    def _best(self, scores: Array) -> Array:
        return np.asarray(self.candidates[scores[:, self.candidates].argmax(axis=1)])


def trial(seed: int, quick: bool) -> Iterator[Observation]:
    rng, embeddings = np.random.default_rng([seed]), _embeddings()
    task = _Task(rng)
    queries, atoms = len(task.asked), hrr.random(rng, task.words, DIM)
    projected = hrr.unit(embeddings @ rng.standard_normal((embeddings.shape[1], DIM)))
    codebooks = {"random": atoms, "embedded": np.vstack([projected, atoms[len(projected) :]])}
    for arm, codebook in codebooks.items():
        published = FloatMnemonic(Schema.random(rng, SLOTS, codebook), *task.examples)
        outcome = timed(partial(task.by_mnemonic, published), queries)
        yield task.observe(arm, *outcome, published.nbytes)
    known = embeddings[task.candidates]
    yield task.observe("nearest-embedding", *timed(task.by_cosine, queries), known.nbytes)
    commands = dict(zip(task.candidates.tolist(), known, strict=True))
    for arm, (plain, min_score) in _WARM_READS.items():
        ours = Mnemonic(DIM, seed=seed, embeddings=commands, min_score=min_score)
        ours.learn_many(task.examples.pairs())
        yield task.observe(arm, *timed(partial(task.by_warm, ours, plain), queries), ours.nbytes)


PARAPHRASE = Experiment(
    name="paraphrase",
    question="If fillers are text embeddings, does a synonym derive the command that it means?",
    method="A language model wrote our list of 16 commands with three synonyms each, and "
    "all-MiniLM-L6-v2 embeds them; the published list and model are unknown. On each seed, a "
    "mnemonic of 3 slots and 1,024 dimensions learns from examples with eight of the commands. "
    "It is then given situations in which a synonym stands for one of the other eight, and must "
    "put that one of the eight in the command's slot. Times leave out the embedding. No "
    "conditions were published, so these are ours.",
    arms=(
        Arm("random", "The float mnemonic, with an unrelated random vector for every word."),
        Arm("embedded", "The float mnemonic, with a random projection of each word's embedding."),
        Arm("nearest-embedding", "No mnemonic: the command nearest to the synonym.", "added"),
        Arm("warm-plain", "WARM's Mnemonic with embeddings, and its plain read.", "warm"),
        Arm("warm-cleaned", "The same by default: it declines a distant synonym.", "warm"),
        Arm("warm-lenient", "With min_score=0, so that it declines only a close call.", "warm"),
    ),
    metric="recovery_pct",
    passes=Compare(Pick("embedded"), ">", Pick("random"), times=2, disjoint=True),
    kills=Compare(Pick("embedded"), "<=", Pick("random"), plus=5),
    trial=trial,
    chance=100 / _CANDIDATES,
    remarks="The embeddings do the work, and the float mnemonic's noise loses some of what the "
    "nearest embedding alone gets right. WARM resolves the synonym first: by default it "
    "declines most of these single words, and a lenient threshold answers most of them.",
    needs=dict.fromkeys(("huggingface_hub", "onnxruntime", "tokenizers"), "paraphrase"),
)

EXPERIMENTS = [PARAPHRASE]
