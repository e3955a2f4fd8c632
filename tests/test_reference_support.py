"""What the comparisons with the reference share, and checks that they are worth something."""

import math
from pathlib import Path

import numpy as np

import warm
from reference import codebooks, encoders, phases, streams
from reference.atoms import atom, value_of

DIMS = [1, 15, 16, 17, 63, 64, 65, 127, 129, 1000, 4096, 10000]
LEVELS = [2, 4, 8, 16, 32, 64, 128, 256]
# In the order of their atoms.
LABELS = [
    *[False, True],
    *[-(2**200), -(2**63) - 1, -257, -256, -129, -128, -2, -1, 0, 1, 127, 128, 256, 2**64, 10**90],
    *[-math.inf, -1.5, -5e-324, 0.0, 5e-324, 1.0, 1e300, math.inf],
    *["", "a", "a\0"],
    *["x" * 3000, "é", "東京", "😀"],
    *[b"", b"\x00", b"a", b"\xff"],
]
ENCODERS = [
    ["Symbol"],
    ["Text"],
    ["Number", 0.3],
    ["Time", 60 * 10**9],
    ["Point", 2, 2],
    ["Point", 0.5, 5],
    ["Angle", 15, 360],
    ["Geo", 40],
]
SYLLABLES = ["an", "ber", "ca", "dó", "el", "ing", "ton", "San ", "ville", "京", "ß"]


def each_kernel():
    """Select each kernel in turn. A failing test's output ends with the one at fault."""
    for name in warm.available_kernels():
        warm.set_kernels(name)
        print("kernels:", name)
        yield name


def as_field(sums):
    return warm.Field(sums.astype(np.int64))


def both_encoders(name, *arguments):
    """The reference's encoder and the library's."""
    theirs = [np.timedelta64(arguments[0], "ns")] if name == "Time" else arguments
    return encoders.BY_NAME[name](*arguments), getattr(warm.encode, name)(*theirs)


def both_books(kind, labels, dim, seed=0, levels=256):
    if kind == "given":
        vectors = np.array([phases.random(i, dim, seed, levels) for i in range(len(labels))])
        theirs = warm.Codebook.from_vectors(warm.PhaseVector(vectors, levels), labels)
        return codebooks.Given(labels, vectors, levels), theirs
    ours = codebooks.Walsh if kind == "walsh" else codebooks.Hashed
    theirs = warm.Codebook.walsh if kind == "walsh" else warm.Codebook
    return ours(labels, dim, seed, levels), theirs(labels, dim, seed, levels)


def keys_and_cues(recipe, count, rng):
    """Keys close enough to interfere, and cues that are on, near, off and far from them."""
    name, *arguments = recipe
    if name == "Symbol":
        return list(range(count)), [0, count - 1, count, "0"]
    if name == "Text":
        keys = ["".join(rng.choice(SYLLABLES, rng.integers(1, 6))) for _ in range(count)]
        misspelt = [key[:2] + "x" + key[3:] for key in keys[-8:]]
        return keys, [keys[0], keys[-1].upper(), *misspelt, keys[1] + keys[2], "qqq", ""]
    axes = {"Point": arguments[-1], "Geo": 2}.get(name, 1)
    resolution = arguments[0] / 111 if name == "Geo" else arguments[0]
    keys = rng.uniform(-0.3, 0.3, (count, axes)) * count ** (1 / axes)
    offsets = np.array([0, 0, 0.01, 0.1, 0.2, 0.3, 0.3, 0.5, 0.7, 1, 2, 4, 60])[:, None]
    cues = keys[-len(offsets) :] + offsets * rng.normal(size=(len(offsets), axes)) / axes**0.5

    def scaled(points):
        points = (points * resolution).astype(int if name == "Time" else float)
        return (points if name in ("Point", "Geo") else points[:, 0]).tolist()

    return scaled(keys), scaled(cues)


def library_keys(name, keys):
    return [np.datetime64(key, "ns") for key in keys] if name == "Time" else keys


def exactly(matches):
    """Matches in a form that tells 1 from 1.0 and True, and 0.0 from -0.0."""
    return [
        (repr(match.value), match.score.hex(), match.margin.hex(), match.noise.hex(), match.exact)
        for match in matches
        if match is not None
    ]


def assert_same_answers(reference, memory, cues, library_cues=None, ks=(1, 3)):
    """Compare every way of asking. `memory` builds the library's, anew for each kernel."""
    library_cues = cues if library_cues is None else library_cues
    expected = {
        (k, force): [exactly(reference.top(cue, k, force)) for cue in cues]
        for k in ks
        for force in (False, True)
    }
    digest = reference.digest()
    for _ in each_kernel():
        built = memory()
        assert built.digest() == digest
        for (k, force), answers in expected.items():
            assert [exactly(built.top(cue, k, force=force)) for cue in library_cues] == answers
            if k == 1:
                one_by_one = [built.recall(cue, force=force) for cue in library_cues]
                assert [exactly([match]) for match in one_by_one] == answers
                assert list(built.recall_many(library_cues, force=force)) == one_by_one


def test_the_reference_stands_alone(python):
    folder = Path(__file__).parent
    modules = ", ".join(f"reference.{path.stem}" for path in folder.glob("reference/[a-z]*.py"))
    done = python("-c", f"import sys, {modules}; print('warm' in sys.modules)", cwd=folder)
    assert done.stdout == "False\n", done.stderr


def test_its_generator_is_numpys_sfc64():
    state = [2**64 - 1, 0x0123456789ABCDEF, 2**63 + 5]
    generator = np.random.SFC64()
    generator.state = {**generator.state, "state": {"state": np.array([*state, 0], np.uint64)}}
    assert streams.sfc64(*state, 100) == generator.random_raw(100).tolist()


def test_atoms_sort_as_their_values_do_and_read_back():
    atoms = [atom(label) for label in LABELS]
    assert atoms == sorted(set(atoms))
    assert repr([value_of(data) for data in atoms]) == repr(LABELS)
