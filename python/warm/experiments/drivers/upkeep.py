"""One complex vector as an agent's memory: its capacity, and a cycle that is to maintain it."""

from warm.experiments.conditions import AllOf, Compare, Pick
from warm.experiments.declaration import Arm, Experiment
from warm.experiments.drivers import upkeep_trials

_THOUSANDS = Pick("magnitude", "facts=2000;values=64")

HRR_CAPACITY = Experiment(
    name="hrr-capacity",
    question="Does one complex vector of 1,024 dimensions hold thousands of bindings?",
    method=(
        "The hash of a label seeds 1,024 random phases, which make its vector. From 25 to 4,000 "
        "keys are bound by circular convolution to values and summed, where the values are drawn "
        "from 64 or are all distinct. Up to 200 evenly spaced keys are correlated with the sum, "
        "and the nearest value is the answer. The float arms' sizes leave out the vectors that "
        "labels regenerate, and WARM's are all the memory that it holds. The claim came with no "
        "measurement or conditions; we require 90% recall of 2,000 facts over 64 values."
    ),
    arms=[
        Arm("magnitude", "Scores each value by the magnitude of its complex inner product"),
        Arm("real-part", "Scores by the real part, which keeps the sign", "corrected"),
        Arm("unitary-keys", "The real part, with keys whose spectrum is flat", "corrected"),
        Arm(
            "warm-recall",
            "A HolographicMemory of 1,024 dimensions, read one key at a time",
            "warm",
            integer=True,
        ),
        Arm(
            "warm-decode",
            "The same with a ladder of amplitudes, decoding all its keys together; 64 values only",
            "warm",
            integer=True,
        ),
        Arm(
            "warm-growing",
            "A PhaseVectorMemory, which grows and looks a stored key up in its table of facts",
            "warm",
            integer=True,
        ),
    ],
    metric="recall_pct",
    passes=Compare(_THOUSANDS, ">=", 90),
    kills=Compare(_THOUSANDS, "<", 90),
    trial=upkeep_trials.capacity,
    axis="facts",
    shown="values=64",
    remarks=(
        "Recall starts to fail at about a hundred facts. Scoring by the real part helps and "
        "unitary keys change little, but neither comes near thousands. Given the list of keys, "
        "WARM's decode reads about one fact a dimension; beyond that only a memory that grows "
        "keeps up."
    ),
)

_END = "facts=1000;variant=main"

METABOLISM = Experiment(
    name="metabolism",
    question="Does a four-phase maintenance cycle improve the recall of a holographic memory?",
    method=(
        "The memory is one complex vector of 1,024 dimensions over 64 values, scored by magnitude. "
        "Each of 20 rounds adds 50 facts, asks 200 questions of all the facts so far with Zipf's "
        "skew, and then runs the upkeep; a forgotten fact is still asked for. The cycle adds the "
        "newest facts again at a tenth of their weight (rehearsal), correlates the memory with "
        "itself at constant energy (resonance), gives its spectrum unit magnitude (whitening), "
        "and subtracts "
        "facts whose count of uses, which starts at 1 and halves each round, is below a half "
        "(forgetting). Variants run each phase alone and leave each out. Sizes include the list "
        "of facts that an arm needs. No constants, results or conditions were published; we "
        "require the cycle to end ahead of both no upkeep and plain eviction."
    ),
    arms=[
        Arm("none", "No upkeep"),
        Arm("cycle", "The four phases as they were described"),
        Arm("eviction", "Subtracts all but the 100 facts that were used last", "added"),
        Arm(
            "phase-keeping-cycle",
            "The cycle, with a resonance that scales each frequency and keeps its phase",
            "corrected",
        ),
        Arm(
            "energy-keeping-cycle",
            "The same, with a whitening that keeps the energy, so new facts do not drown the old",
            "corrected",
        ),
        Arm(
            "exact-forgetting",
            "Forgetting alone, so that a subtraction cancels what was added",
            "corrected",
        ),
        Arm(
            "warm-field",
            "A HolographicMemory that forgets nothing; variants read it resonated or whitened",
            "warm",
            integer=True,
        ),
        Arm(
            "warm-metabolism",
            "A Metabolism that keeps a PhaseVectorMemory's table to its 100 strongest facts",
            "warm",
            integer=True,
        ),
    ],
    metric="recall_pct",
    passes=AllOf(
        Compare(Pick("cycle", _END), ">", Pick("none", _END), disjoint=True),
        Compare(Pick("cycle", _END), ">", Pick("eviction", _END), disjoint=True),
    ),
    kills=Compare(Pick("cycle", _END), "<=", Pick("none", _END)),
    trial=upkeep_trials.metabolism,
    chance=100 / upkeep_trials.VALUES,
    axis="facts",
    shown="variant=main",
    remarks=(
        "Self-correlation erases the contents, so the cycle recalls little but the facts that came "
        "since it last ran: that is worse than no upkeep at lighter loads, level with it once the "
        "untended memory is swamped, and far behind plain eviction. Whitening undoes a resonance "
        "that keeps phase, and stops a subtraction from cancelling its fact, so neither mended "
        "cycle helps. Only forgetting does, and it needs a list of facts, from which WARM's "
        "Metabolism answers exactly."
    ),
)

EXPERIMENTS = [HRR_CAPACITY, METABOLISM]
