"""`PhaseVectorMemory` on whole data sets, with its accuracy and size beside its speed."""

from pathlib import Path

import numpy as np
from benches import inputs, kinds
from benches.groups.growing import build, plain_tools
from benches.harness.declaration import PEERS, grid, group, race
from benches.harness.timing import AVX2, OURS
from benches.kinds import KINDS
from benches.sentences import docstring_lines

from warm import PhaseVectorMemory, encode
from warm.experiments.sentences import embed

KEYS, CUES = 20_000, 1000
EMBEDDED = Path(__file__).parents[2] / ".benchmarks/docstrings.npy"


def real_keys():
    """The model takes a minute over them, so they are kept for the next run."""
    if not EMBEDDED.exists():
        EMBEDDED.parent.mkdir(exist_ok=True)
        np.save(EMBEDDED, embed(docstring_lines(KEYS)))
    return np.load(EMBEDDED)


def searching(operation, name, keys, strangers):
    """The cues are near the first keys, and the strangers are near none."""
    mem, cues = build(KINDS[name], 1024, keys, range(len(keys))), KINDS[name].near(keys[:CUES])
    tools = plain_tools(name, keys)

    def figures(result):
        return {
            "Right": f"{result.right[OURS]:.1%} and {result.right[result.fastest(PEERS)]:.1%}",
            "Strangers answered": f"{mem.recall_many(strangers).found.mean():.1%}",
            "Bytes a key": f"{mem.nbytes / len(keys):,.0f}",
        }

    return race(
        operation,
        lambda: mem.recall_many(cues).values,
        **{peer: lambda many=tool.many: many(cues) for peer, tool in tools.items()},
        items=CUES,
        expect=np.arange(CUES),
        right=0.98,
        note=figures,
    )


@group(variants=[AVX2], is_table=True)
def misspelt_names():
    names, rng = inputs.names(len(inputs.long_names())), inputs.generator(1)
    strangers = [rng.integers(97, 123, 11, np.uint8).tobytes().decode() for _ in range(CUES)]
    yield searching(f"{len(names):,} names, one letter wrong", "Text", names, strangers)


@group(is_table=True)
def time_zones():
    places = np.array([(city["latitude"], city["longitude"]) for city in inputs.cities()])
    zones = np.array([city["timezone"] for city in inputs.cities()], object)
    held_out = np.arange(len(zones)) % 10 == 0
    known, answers, cues = places[~held_out], zones[~held_out], places[held_out]
    mem, nearest = PhaseVectorMemory(encode.Geo(100)), plain_tools("Geo", known)["kdtree"].many
    mem.insert_many(known, answers.tolist())

    def figures(_):
        ours = mem.recall_many(cues)
        both = np.array([ours.values, answers[nearest(cues)]], object)
        shares = (both == zones[held_out])[:, ours.found].mean(1)
        return {
            "Answered": f"{ours.found.mean():.1%}",
            "Right": " and ".join(f"{share:.1%}" for share in shares),
            "Bytes a key": f"{mem.nbytes / len(mem):,.0f}",
        }

    yield race(
        f"Time zones, of {len(known):,} cities",
        lambda: mem.recall_many(cues).values,
        kdtree=lambda: answers[nearest(cues)],
        items=len(cues),
        expect=zones[held_out],
        right=0.9,
        note=figures,
    )


@group(grid(keys=["Random", "Real"]), variants=[AVX2], is_table=True)
def embeddings(keys):
    if keys == "Random":
        stored, strangers = kinds.directions(KEYS), kinds.directions(CUES, 1)
    else:
        cities = inputs.sample(inputs.cities(), CUES)
        strangers = embed([f"{city['name']} has {city['population']} people" for city in cities])
        stored = real_keys()
    yield searching(f"{keys} keys", "Embedding", stored, strangers)
