"""What rounding the phases costs a resonator network."""

from collections.abc import Mapping

from warm.experiments.conditions import Compare, Pick
from warm.experiments.declaration import Arm, Cell, Experiment
from warm.experiments.drivers.resonators_trials import BITS, factorization, peeling


def _footprints(_: Mapping[Cell, float]) -> dict[Cell, float]:
    """These follow from the widths of a phase alone."""
    return {Cell("4-bit", f"versus=f{width}", "footprint_ratio"): width / 4 for width in (32, 64)}


def _rounded(*depths: int) -> list[Arm]:
    return [
        Arm(f"{bits}-bit", f"Codebooks and estimates are rounded to {2**bits} phases.")
        for bits in depths
    ]


_FLOAT = Arm("float", "The published resonator, with phases that are never rounded.")
_MENDED = [
    Arm(
        f"{name}-mended", f"As {name}, but read by magnitude after every sweep is run.", "corrected"
    )
    for name in ("float", "4-bit")
]
_FRESH, _CROWDED, _PLANNED = "run=fresh;dim=1024", "facts=8|16|24", "codebook=24"

FACTORIZATION = Experiment(
    name="resonator-factorization",
    question="How few bits can a phase have before a resonator factorizes less well?",
    method=(
        "Each seed binds 32 random triples from three codebooks of 16 to 48 phasors. The resonator "
        "begins from the sum of each book, and refines one factor at a time: it removes the other "
        "two, blends the book by real overlap with what is left, and rounds the phases. It reads "
        "the entry of greatest signed overlap, and ends after 40 sweeps, or after three that "
        "change no reading. All three entries must be right. The main, sweep and fresh runs are "
        "independent draws, and within one the arms round the same codebooks. Bytes are those of "
        "the codebooks, packed, with 32 bits for an unrounded phase; the footprint ratios are "
        "arithmetic on those widths."
    ),
    arms=[
        _FLOAT,
        *_rounded(*BITS),
        *_MENDED,
        Arm("warm-classic", "WARM's integer form of the rule, for 40 sweeps.", "warm", True),
        Arm("warm-resonator", "WARM's restarting resonator, on its default budget.", "warm", True),
    ],
    metric="accuracy_pct",
    passes=Compare(Pick("4-bit"), ">=", Pick("float"), less_deviations=1),
    kills=Compare(Pick("4-bit", _FRESH), "<", Pick("float", _FRESH), less_deviations=1, over="any"),
    trial=factorization,
    derive=_footprints,
    axis="codebook",
    shown="run=main;dim=1024",
    remarks=(
        "The published fall with codebook size is mostly an artefact: the signed reading rejects "
        "solutions in which two estimates are negated, and the stopping rule quits too soon. The "
        "mended arms recover most of the loss at either precision, and WARM's resonator all of it. "
        "The published arms round phases but compute in floats, and a gap of under one deviation "
        "is not proof that there is none."
    ),
)

BUNDLED = Experiment(
    name="bundled-factorization",
    question="Can a resonator with rounded phases peel products from a sum as well as a float one?",
    method=(
        "Distinct triples from three codebooks are bound and summed in 1,024 dimensions. Once for "
        "each triple, the resonator gets up to 20 sweeps on what remains, and its answer is "
        "subtracted unchecked. The score is the share of stored triples that turn up. Codebooks of "
        "16, with 2 sums a seed, are the published pilot. Codebooks of 24, with up to 24 triples "
        "and 16 sums a seed, are the run that was planned and never finished. A query is a whole "
        "sum. No pass was published: ours is that rounding costs at most 10 points throughout the "
        "planned run. We take a clear fall to be disjoint intervals at 8 triples or more."
    ),
    arms=[
        _FLOAT,
        *_rounded(8, 4),
        *_MENDED,
        Arm("warm-unbundle", "WARM's unbundle, which is not told the count.", "warm", True),
    ],
    metric="recovered_pct",
    passes=Compare(Pick("8-bit|4-bit", _PLANNED), ">=", Pick("float", _PLANNED), plus=-10),
    kills=Compare(
        Pick("8-bit|4-bit", _CROWDED), "<", Pick("float", _CROWDED), over="any", disjoint=True
    ),
    trial=peeling,
    axis="facts",
    shown=_PLANNED,
    remarks=(
        "The pilot was too small to tell its arms apart, and in the planned run the rounded arms "
        "track the float one. Much of what all three lose is due to the signed reading and the "
        "early stop, though even the mended arms miss about half of the fullest sums. WARM's "
        "unbundle finds every product; at these sizes it scores all combinations, so it is not a "
        "resonator."
    ),
)

EXPERIMENTS = [FACTORIZATION, BUNDLED]
