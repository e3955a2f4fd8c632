"""Mnemonics: one vector, learned from examples, that derives a procedure from a situation."""

from warm.experiments.conditions import AllOf, AnyOf, Compare, Pick
from warm.experiments.declaration import Arm, Experiment, Note
from warm.experiments.drivers import mnemonics_trials as trials

_PROTOCOL = (
    "A situation superposes role-filler pairs of Gaussian vectors, bound by circular convolution, "
    "and its procedure puts the same fillers in slots, but for one role's that goes unused. No "
    "two members have a filler in common. A mnemonic adds up each example's procedure unbound by "
    "its situation. A procedure counts only if every slot cleans up to the right word, among the "
    "fillers of all members. "
)
_OUR_CONDITIONS = " No conditions were published, so these are ours."

_MNEMONIC = Arm("mnemonic", "One float vector, bound to the situation and read slot by slot.")
_WARM = (
    Arm(
        "warm-plain",
        "WARM's Mnemonic, read slot by slot among its learned words and the situation's own.",
        "warm",
        integer=True,
    ),
    Arm(
        "warm-cleaned",
        "WARM's Mnemonic by default: it reads the wiring, checks it, and applies it or declines.",
        "warm",
        integer=True,
    ),
)

DERIVATION = Experiment(
    name="mnemonic-derivation",
    question="Can one vector give the procedure for a situation that it never saw?",
    method=_PROTOCOL + "There are 3 slots and 1,024 dimensions. Six members are examples, and six "
    "others are asked." + _OUR_CONDITIONS,
    arms=(
        Arm("nearest-example", "Gives the procedure of the most similar stored situation."),
        _MNEMONIC,
        Arm(
            "adapted-example",
            "The nearest example, with the new situation's fillers put in place of its own.",
            "corrected",
        ),
        Arm(
            "wiring-table",
            "No vectors: counts which role's filler each slot holds, and copies it.",
            "corrected",
            integer=True,
        ),
        *_WARM,
    ),
    metric="recovery_pct",
    passes=AllOf(Compare(Pick("mnemonic"), ">=", 95), Compare(Pick("nearest-example"), "<=", 5)),
    kills=Compare(Pick("mnemonic"), "<=", Pick("nearest-example"), plus=10),
    trial=trials.derivation,
    seeds=40,
    chance=0,
    remarks="The published rival can only repeat old fillers, so it could never score. Once it "
    "may swap them it matches the mnemonic, and so does a table of three numbers: all that is "
    "learned is which role feeds which slot.",
    incomparable=(
        Note(
            "It is quoted from an earlier study, whose task and protocol are not given.",
            arm="softmax-cleanup",
        ),
    ),
)

EXAMPLES = Experiment(
    name="mnemonic-examples",
    question="How many examples does a mnemonic need?",
    method=_PROTOCOL + "With 4 slots and 1,024 dimensions, it learns from 2 to 64 examples and is "
    "asked six other members." + _OUR_CONDITIONS,
    arms=(_MNEMONIC, *_WARM),
    metric="recovery_pct",
    passes=AllOf(
        Compare(Pick("mnemonic", "examples=16"), ">", Pick("mnemonic", "examples=2"), plus=20),
        Compare(Pick("mnemonic", "examples=16"), ">=", Pick("mnemonic", "examples=64"), plus=-5),
        Compare(Pick("mnemonic", "examples=16|64"), ">=", 90),
    ),
    kills=AnyOf(
        Compare(Pick("mnemonic", "examples=16"), "<=", Pick("mnemonic", "examples=2")),
        Compare(Pick("mnemonic", "examples=64"), ">", Pick("mnemonic", "examples=16"), plus=15),
    ),
    trial=trials.examples_needed,
    chance=0,
    axis="examples",
    remarks="WARM needs only two examples here, by either read. Its phasors unbind exactly, which"
    " Gaussian vectors do not, and each of its dimensions is complex, so it has twice the "
    "numbers.",
)

_NARROW = "dim=1024;slots="
SLOT_WALL = Experiment(
    name="mnemonic-slot-wall",
    question="Does recovery fall off a cliff as slots are added, and do more dimensions move it?",
    method=_PROTOCOL + "It learns from 16 examples and is asked six other members, at 1,024 to "
    "8,192 dimensions. The published rule admits the square root of a 32nd of the dimensions as "
    "slots. Beside its figures, max_slots is the wall that we measure: the most slots at which "
    "half of the procedures are right." + _OUR_CONDITIONS + " They judge the cliff, not the rule.",
    arms=(
        _MNEMONIC,
        Arm("rule", "The float mnemonic at √(D/32) slots, the most that the rule admits."),
        Arm("tighter-rule", "The float mnemonic at √(D/64) slots.", "corrected"),
        *_WARM,
    ),
    metric="recovery_pct",
    passes=AllOf(
        Compare(Pick("mnemonic", _NARROW + "2|3|4"), ">=", 85),
        Compare(Pick("mnemonic", _NARROW + "8"), "<=", 10),
        Compare(Pick("mnemonic", "dim=8192;slots=8"), ">=", 90),
    ),
    kills=AnyOf(
        Compare(Pick("mnemonic", _NARROW + "8"), ">=", 50),
        Compare(Pick("mnemonic", "dim=8192;slots=8"), "<", 50),
    ),
    trial=trials.slot_wall,
    chance=0,
    axis="slots",
    shown="dim=1024;examples=16",
    derive=trials.walls,
    remarks="The cliff is real, but the published rule is wrong about where it is: from 2,048 "
    "dimensions on, most procedures fail at the size that it admits, while the tighter "
    "rule holds. WARM's cleaned read takes several times the slots, and past its own wall "
    "it declines rather than guess.",
    differences=(
        Note(
            "The published figure is what the rule gives, and ours is the wall as measured. The "
            "rule is too hopeful, as the study's own result for 8 slots at 2,048 dimensions "
            "shows.",
            arm="rule",
            metric="max_slots",
        ),
    ),
)

CONSOLIDATION = Experiment(
    name="mnemonic-consolidation",
    question="Does a mnemonic give back the procedures that it was built from?",
    method=_PROTOCOL + "It learns a whole family of 2 to 128 members at 1,024 dimensions, and is "
    "asked each again. The number of slots was not published; we use 3. The published ratio is "
    "the bytes of the procedures over those of the one vector." + _OUR_CONDITIONS,
    arms=(
        _MNEMONIC,
        Arm(
            "full-accounting",
            "The same, with the situations, roles, slots and codebook counted before and after.",
            "corrected",
        ),
        *_WARM,
    ),
    metric="self_regeneration_pct",
    passes=Compare(Pick("mnemonic"), ">=", 95),
    kills=Compare(Pick("mnemonic"), "<", 80, over="any"),
    trial=trials.consolidation,
    chance=0,
    axis="family",
    remarks="The procedures come back, but the published compression is only the size of the "
    "family. Nothing can be regenerated without the situations and the codebook, and with those "
    "counted the saving is a small fraction.",
)

COMPOSITION = Experiment(
    name="mnemonic-composition",
    question="Does a chain of mnemonics survive, with and without cleanup between its hops?",
    method=_PROTOCOL + "Up to 8 are chained, so that one's slots serve as the roles of the next, "
    "and six new situations are sent through. The sizes were not published; each of our hops has "
    "3 slots, 1,024 dimensions and 16 examples of its own." + _OUR_CONDITIONS,
    arms=(
        Arm("no-cleanup", "The noisy float vector goes from hop to hop, and is read at the end."),
        Arm("cleanup", "After each hop, every slot is read and the words are encoded afresh."),
        Arm("warm-no-cleanup", "WARM's Chain, passing on the noisy field.", "warm", integer=True),
        *_WARM,
    ),
    metric="recovery_pct",
    passes=AllOf(
        Compare(Pick("cleanup"), ">=", 95), Compare(Pick("no-cleanup", "depth=3|6|8"), "<=", 20)
    ),
    kills=AnyOf(
        Compare(Pick("cleanup"), "<", 80, over="any"),
        Compare(Pick("cleanup", "depth=8"), "<=", Pick("no-cleanup", "depth=8"), plus=10),
    ),
    trial=trials.composition,
    chance=0,
    axis="depth",
    remarks="With cleanup each hop starts afresh, so a chain is as good as its single hops. "
    "Without it WARM's phasors last about one hop longer than the float vectors, and then "
    "fail too.",
    differences=(
        Note(
            "We could not find the cause. The published figures fall to 0 at depth 6 and return "
            "to 5 at depth 8, which looks like one lucky trial in twenty, but luck cannot get "
            "three slots right among as many words as we have. Choosing among only the "
            "situation's own fillers gave us such a floor, and also far more than was published "
            "at depths 2 and 3.",
            arm="no-cleanup",
            where="depth=3|8",
        ),
    ),
)

GROUPING = Experiment(
    name="family-grouping",
    question="Do situations tell families apart better than relations do?",
    method="Two families of 12 members have roles and slots of their own: 3 slots, 4 roles and "
    "1,024 dimensions of Gaussian vectors. A member's relation is its procedure unbound by its "
    "situation. We average the cosine over pairs of members, within a family and across the two. "
    "What members share was not published; in the published arms two of the four roles, drawn at "
    "random, keep one filler throughout a family. For routing, six members of each family are "
    "sent to the nearer mean of the other six." + _OUR_CONDITIONS,
    arms=(
        Arm("situation", "Cosines of situations that share half of their pairs."),
        Arm("relation", "Cosines of the same members' relations."),
        Arm("situation-by-overlap", "Situations that share 0 to 3 of their 4 pairs.", "corrected"),
        Arm("relation-by-overlap", "The relations of those members.", "corrected"),
        Arm(
            "warm-collection",
            "WARM's MnemonicCollection, which routes by its vocabularies and has no cosine.",
            "warm",
            integer=True,
        ),
    ),
    metric="cosine",
    passes=AllOf(
        Compare(
            Pick("situation", "pairs=within"), ">", Pick("relation", "pairs=within"), disjoint=True
        ),
        Compare(Pick("situation", "pairs=across"), "<", 0.05),
    ),
    kills=Compare(Pick("situation", "pairs=within"), "<=", Pick("relation", "pairs=within")),
    trial=trials.grouping,
    chance=0,
    axis="shared",
    shown="pairs=within;shared=*",
    remarks="The cosine of situations is just the share of pairs that members have in common, so "
    "the published order follows from the overlap that was chosen. With none, only "
    "relations tell families apart, but a relation needs the procedure, which a new "
    "situation lacks. WARM routes by the roles and fillers that each family has seen, and "
    "is right at every overlap.",
)

EXPERIMENTS = [DERIVATION, EXAMPLES, SLOT_WALL, CONSOLIDATION, COMPOSITION, GROUPING]
