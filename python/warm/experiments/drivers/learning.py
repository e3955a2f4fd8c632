"""Learning by sums: classifying digits, taking classes in turn, and replacing a fact."""

from warm.experiments.conditions import AllOf, AnyOf, Compare, Pick
from warm.experiments.declaration import Arm, Experiment, Note
from warm.experiments.drivers import learning_digits, learning_overwrite

_LEVELS_DIFFER = (
    "The study did not say how it encoded intensities. We use unrelated vectors, so neighbouring "
    "greys share nothing. The graded input of cancel-versus-bundle makes them alike and closes "
    "most of the gap, so that is the likely cause, though we cannot confirm it."
)
_SUMMED = Arm(
    "warm-summed",
    "PhaseClassifier.partial_fit on the pixels: an exact sum of 1,024 phasors for each class",
    "warm",
    integer=True,
)

_BUNDLE, _CANCEL, _LOGISTIC = (
    Pick(arm, "input=raw|pca|structured") for arm in ("bundle", "cancel", "logistic")
)

CANCEL_VERSUS_BUNDLE = Experiment(
    name="cancel-versus-bundle",
    question="Do sums for each class classify better than one sum of labels with inputs cancelled?",
    method=(
        "Each seed splits the 1,797 8×8 digits at random into 1,257 to learn from and 540 to test. "
        "An image becomes a real unit vector of 1,024 dimensions in one of three ways: a random "
        "projection of its pixels (raw), the same of its first 32 principal components (pca), or "
        "the sum over pixels of a position vector bound to one of 17 unrelated intensity vectors "
        "(structured). The study gave no details, so these are our choice, and we add a fourth in "
        "which near intensities have similar vectors (graded). Sizes leave out vectors that a seed "
        "regenerates. No conditions were published; ours ask for the reported order on each of the "
        "first three inputs."
    ),
    arms=[
        Arm("bundle", "One sum of encodings for each class, and the nearest by cosine wins"),
        Arm("cancel", "One sum of labels unbound by their inputs; binding an input gives a label"),
        Arm("logistic", "Logistic regression on the encodings, at scikit-learn's default penalty"),
        Arm(
            "bundle-equal-size",
            "Ten class sums of 102 dimensions, which together are the size of the cancel vector",
            "corrected",
        ),
        Arm("cancel-centred", "Cancelling, after the mean encoding is taken away", "added"),
        _SUMMED,
        Arm("warm-solved", "PhaseClassifier.fit on the pixels, with 1,024 phasors", "warm"),
    ],
    metric="accuracy_pct",
    passes=AllOf(
        Compare(_BUNDLE, ">", _CANCEL, disjoint=True),
        Compare(_LOGISTIC, ">", _BUNDLE, disjoint=True),
    ),
    kills=Compare(_CANCEL, ">=", _BUNDLE, over="any"),
    trial=learning_digits.cancel_versus_bundle,
    chance=100 / learning_digits.CLASSES,
    shown="input=raw",
    remarks=(
        "The published contest sets ten class vectors against one, on a single split, but the sums "
        "still win when they are shrunk to the same size. Most of what cancelling loses comes from "
        "the part that all images share, and centring wins it back. WARM's solved classifier is "
        "the most accurate arm."
    ),
    differences=[Note(_LEVELS_DIFFER, "bundle|logistic", "input=structured")],
)

_LAST, _RETENTION = "classes=10", "first_class_retention_pct"

CONTINUAL_CLASSES = Experiment(
    name="continual-classes",
    question="Do class sums keep earlier classes where a gradient-trained network forgets them?",
    method=(
        "The 8×8 digits are split at random into 1,257 to learn from and 540 to test, and arrive "
        "one class at a time, from 0 to 9. After each class we test on all the classes so far, and "
        "on the zeros alone for retention. The sums are of 1,024-dimensional encodings that bind "
        "each pixel's position to its intensity. The study did not describe its network; ours has "
        "64 hidden units over the pixels, and takes 10 epochs of plain gradient descent a class, "
        "in batches of 32 at a rate of 0.05. No conditions were published; ours ask that the sums "
        "end well ahead and keep the first class, which the network loses."
    ),
    arms=[
        Arm("bundle", "Each new class adds one sum of encodings"),
        Arm("gradient-network", "A network that trains on the newest class only"),
        Arm("bundle-batch", "The same sums, made from all the classes so far at once", "corrected"),
        Arm("network-replay", "The network, which keeps and replays earlier images", "added"),
        _SUMMED,
    ],
    metric="accuracy_pct",
    passes=AllOf(
        Compare(Pick("bundle", _LAST), ">", Pick("gradient-network", _LAST), plus=50),
        Compare(Pick("bundle", _LAST, _RETENTION), ">=", 90),
        Compare(Pick("gradient-network", _LAST, _RETENTION), "<=", 10),
    ),
    kills=AnyOf(
        Compare(Pick("bundle", _LAST), "<=", Pick("gradient-network", _LAST)),
        Compare(Pick("bundle", _LAST, _RETENTION), "<", 50),
    ),
    trial=learning_digits.continual_classes,
    axis="classes",
    remarks=(
        "A sum ignores order, so the stream scores just what one batch does and is no real test of "
        "continual learning. The network forgets only when it is denied replay; with replay it "
        "beats the sums, at the price of keeping every image. WARM's summed classifier keeps no "
        "images, and lies between the two."
    ),
    differences=[Note(_LEVELS_DIFFER, "bundle", metric="accuracy_pct")],
)

_PUBLISHED, _CHAINED = "keys=16", "successive_values=3"

ERROR_CORRECTING_OVERWRITE = Experiment(
    name="error-correcting-overwrite",
    question="Can a stored fact be replaced by reading its old value and writing the difference?",
    method=(
        "A real vector of 2,048 dimensions holds 16 keys, each bound by circular convolution to "
        "one of 60 values. Eight keys then get another value, and we count how often they answer "
        "with the new one or an old one, and how often the other keys are still right. In a second "
        "run those eight take three values in turn. We add loads of up to 256 keys. WARM's arms "
        "have 2,048 complex dimensions and count all the memory that they hold, where the others "
        "leave out vectors that a seed regenerates. No conditions were published; ours ask for "
        "near-perfect replacement that harms nothing else, where plain addition fails."
    ),
    arms=[
        Arm("naive", "Adds the new binding, and leaves the old one"),
        Arm("error-correcting", "Also subtracts the codeword nearest to what the key reads"),
        Arm("raw-read", "Subtracts what the key reads, without cleaning it up", "added"),
        Arm(
            "warm-correct",
            "HolographicMemory.correct; a refusal leaves the old value",
            "warm",
            integer=True,
        ),
        Arm(
            "warm-decode",
            "Keeps the keys, reads with decode, and tells correct the old value",
            "warm",
            integer=True,
        ),
    ],
    metric="new_value_pct",
    passes=AllOf(
        Compare(Pick("error-correcting", _PUBLISHED), ">=", 95),
        Compare(Pick("error-correcting", _CHAINED), ">=", 95),
        Compare(Pick("error-correcting", _PUBLISHED, "untouched_pct"), ">=", 95),
        Compare(
            Pick("error-correcting", _PUBLISHED), ">", Pick("naive", _PUBLISHED), disjoint=True
        ),
    ),
    kills=AnyOf(
        Compare(Pick("error-correcting", _PUBLISHED), "<=", Pick("naive", _PUBLISHED)),
        Compare(Pick("error-correcting", _PUBLISHED, "untouched_pct"), "<", 90),
    ),
    trial=learning_overwrite.overwrite,
    chance=100 / learning_overwrite.VALUES,
    axis="keys",
    shown="dim=2048;changed=8",
    remarks=(
        "The read must be cleaned up to a codeword, since subtracting the raw read wipes out the "
        "other facts. Even then, replacement fails more often as the memory fills. Past its "
        "capacity WARM's correct refuses to guess the old value, and with decode supplying it "
        "every replacement succeeds at these loads."
    ),
)

EXPERIMENTS = [CANCEL_VERSUS_BUNDLE, CONTINUAL_CLASSES, ERROR_CORRECTING_OVERWRITE]
