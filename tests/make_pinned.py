"""Writes pinned.json from the reference: `python tests/make_pinned.py`.

A result there changes only with the specification, and so with the format version.
"""

import json
from pathlib import Path

import numpy as np
from blake3 import blake3

from reference import (
    blocks,
    bundles,
    codebooks,
    coded,
    encoders,
    fields,
    overlaps,
    phases,
    records,
    sparse,
)
from reference.growing import Growing
from reference.holographic import Holographic
from reference.metabolism import ONE, Metabolism
from reference.streams import words32

PATH = Path(__file__).with_name("pinned.json")
SYLLABLES = [first + second for first in "bKlmrßz京" for second in ["a", "é", "in", "or", "u "]]
KEYS = [
    ("Symbol", [], ["Lima"]),
    ("Symbol", [], [-129]),
    ("Text", [], ["Zürich 東京"]),
    ("Number", [0.1], [-2.75]),
    ("Number", [1], [2**79 + 1]),
    ("Time", [10**9], [1_700_000_000_123_456_789]),
    ("Point", [2, 3], [1, -0.5, 1e9]),
    ("Angle", [10, 360], [-0.5]),
    ("Geo", [25], [-33.9, 200.1]),
]
# The encoder, its arguments, dim, and whether the memory is holographic and has a Walsh book.
MEMORIES = [
    ("Symbol", [], 64, False, False),
    ("Text", [], 256, False, False),
    ("Number", [0.5], 1024, False, False),
    ("Point", [2, 3], 600, False, False),
    ("Angle", [15, 360], 512, False, False),
    ("Geo", [200], 2048, False, False),
    ("Symbol", [], 1301, True, False),
    ("Number", [0.5], 2050, True, True),
    ("Text", [], 3000, True, False),
]
# Whether the memory has a Walsh book, dim, ladder_db and coupling.
SPREADS = [(True, 515, 18.5, 1), (False, 576, 0, 9), (True, 1024, 12, 4)]
# Values that take each form, and an error rate.
CODED = [
    ([], 0.001),
    (["a", True, 2.5, 2**70, "a", "é"], 0.25),
    ([-3, 1000, 7, 7, 12, 0], 0.5),
    ([0.1, -2.5, 1e300, 0.0, 3.0, 5e-324], 1e-12),
]
# A recipe, some keys, and a cue that is like the first.
STRUCTURED = [
    (["Embedding", 5], [[0.5, -2, 1e-3, 7, 3.5], [1, 1, 1, 1, -1]], [1, -2, 0, 7, 3]),
    (["Sequence", ["Symbol"]], [["git", "commit", 7], [], ["commit", "git"]], ["git", "commit"]),
    (
        {"name": ["Text"], "höhe": ["Number", 20], "seen": ["Sequence", ["Embedding", 2]]},
        [{"name": "Farn", "höhe": 60, "seen": [[1, 2], [3, -1]]}, {"name": "Kaktus"}],
        {"höhe": 55.5, "seen": [[1, 2.5], [3, -1]]},
    ),
]


def shown(data):
    """Short bytes in hex, and the hash of long ones."""
    data = bytes(data)
    return data.hex() if len(data) <= 40 else "blake3:" + blake3(data).hexdigest()


def shown_matches(matches):
    return [[m.value, m.score.hex(), m.margin.hex(), m.noise.hex()] for m in matches]


def key_of(case, parts):
    return parts if case["encoder"] in ("Point", "Geo") else parts[0]


def random_cases():
    for dim, levels in [(16, 256), (17, 2), (33, 16), (4096, 256), (10000, 4)]:
        vectors = [shown(phases.random(i, dim, 7, levels)) for i in range(2)]
        yield {"dim": dim, "levels": levels, "seed": 7, "phases": vectors}


def symbol_cases():
    for label in [True, 0, -1, 2**64, -1.5, "", "東京"]:
        yield {"label": label, "dim": 24, "seed": 1, "phases": shown(phases.symbol(label, 24, 1))}


def key_cases():
    for name, arguments, key in KEYS:
        for dim in (20, 4097):
            case = {"encoder": name, "arguments": arguments, "key": key, "dim": dim, "seed": 2}
            vector = encoders.BY_NAME[name](*arguments).encode(key_of(case, key), dim, 2)
            yield {**case, "phases": shown(vector)}


def field_cases():
    """The bundle of `count` random vectors, read with the first of them."""
    for dim, count in [(5, 3), (1000, 300)]:
        vectors = [phases.random(i, dim, 3) for i in range(count)]
        field = fields.bundle(vectors)
        yield {
            "dim": dim,
            "count": count,
            "seed": 3,
            "packed": shown(records.pack(field)),
            "unbound": shown(records.pack(fields.unbind(field, vectors[0]))),
            "normalized": shown(fields.normalize(field)),
            "similarity": fields.similarity(field, vectors[0]).hex(),
        }


def codebook_cases():
    """A book of the labels below `size`, and its top three for the bundle of `bundled`."""
    for walsh in (False, True):
        for dim, size in [(64, 200), (1000, 30)]:
            book = (codebooks.Walsh if walsh else codebooks.Hashed)(range(size), dim, 4)
            field = fields.bundle(book.entries[[3, 3, 20]])
            yield {
                "walsh": walsh,
                "size": size,
                "dim": dim,
                "seed": 4,
                "entries": shown(book.entries.tobytes()),
                "bundled": [3, 3, 20],
                "forced": shown_matches(book.top(field, 3, force=True)),
            }


def facts_and_cues(name, seed):
    """Forty facts, with some repeats, and cues that are on, near and far from their keys."""
    words = words32("pinned", seed, b"", 4 * 34).reshape(34, 4).tolist()
    if name in ("Symbol", "Text"):
        keys = [["".join(SYLLABLES[w % 40] for w in row[: 2 + row[0] % 3])] for row in words]
        near = [[key[:-1] + "x"] for (key,) in keys[:8]]
        far = ["qqq"]
    else:
        reach, axes = {"Number": (6, 1), "Point": (3, 3), "Angle": (200, 1), "Geo": (5, 2)}[name]
        keys = [[(w % 201 - 100) * reach / 100 for w in row[:axes]] for row in words]
        near = [[round(x + reach * i / 100, 3) for x in key] for i, key in enumerate(keys[:8], 1)]
        far = [77] * axes
    if name == "Symbol":
        keys[10:20] = [[row[0] - 2**31] for row in words[10:20]]
    values = [row[3] % 9 - 2 for row in words]
    cues = [keys[0], keys[4], keys[12], keys[30], *near, far]
    return keys + keys[:6], values + values[:3] + values[10:13], cues


def reference_memory(case):
    settings = encoders.BY_NAME[case["encoder"]](*case["arguments"]), case["dim"], case["seed"]
    declared = sorted(set(case["values"])) if case["walsh"] else None
    memory = Holographic(*settings, values=declared) if case["holographic"] else Growing(*settings)
    memory.insert_many([key_of(case, key) for key in case["keys"]], case["values"])
    return memory


def digest_cases():
    """Whole memories. The Rust tests read these too."""
    for seed, (name, arguments, dim, holographic, walsh) in enumerate(MEMORIES):
        keys, values, cues = facts_and_cues(name, seed)
        case = {"encoder": name, "arguments": arguments, "dim": dim, "seed": seed}
        case |= {"holographic": holographic, "walsh": walsh}
        case |= {"keys": keys, "values": values, "cues": cues}
        memory = reference_memory(case)
        tops = [memory.top(key_of(case, cue), 1) for cue in cues]
        answers = [[top[0].value, top[0].score] if top else None for top in tops]
        yield {**case, "answers": answers, "digest": memory.digest()}


def saved_cases():
    """For each of those memories, the head of its file and its top two for some of its cues."""
    for case in digest_cases():
        memory = reference_memory(case)
        tops = [memory.top(key_of(case, cue), 2, force=True) for cue in case["cues"][::4]]
        yield {"head": memory.saved_head(), "forced": [shown_matches(top) for top in tops]}


def spread_cases():
    """Memories of the facts `key → key mod 5` for the keys below `count`, whole and quantized."""
    for seed, (walsh, dim, ladder_db, coupling) in enumerate(SPREADS):
        settings = {"dim": dim, "seed": seed, "ladder_db": ladder_db, "coupling": coupling}
        whole = Holographic(encoders.Symbol(), values=list(range(5)) if walsh else None, **settings)
        whole.insert_many(range(20), [key % 5 for key in range(20)])
        for bits in (None, 1, 5):
            memory = whole.quantize(bits) if bits else whole
            yield {
                "settings": settings,
                "walsh": walsh,
                "count": 20,
                "bits": bits,
                "packed": shown(records.pack(memory.field)),
                "cue": 7,
                "forced": shown_matches(memory.top(7, 2, force=True)),
                "digest": memory.digest(),
            }


def coded_cases():
    """Stores, and what they give for some keys that they do not hold."""
    for seed, (values, error_rate) in enumerate(CODED):
        keys, strangers = (
            ["Lima", "東京", "", 0, -(2**63), 2**63][: len(values)],
            list(range(1, 13)),
        )
        store = coded.build(dict(zip(keys, values, strict=True)), seed, error_rate)
        yield {
            "keys": keys,
            "values": values,
            "seed": seed,
            "error_rate": error_rate,
            "strangers": strangers,
            "answers": [store.get(key) for key in strangers],
            "digest": store.digest(),
        }


def sparse_cases():
    """A label's symbol as the role, and the first random vector as the filler."""
    for seed, (label, dim, active) in enumerate([("東京", 16, 5), (-1, 1001, 6), (2.5, 2**32, 3)]):
        role, filler = sparse.symbol(label, dim, active, seed), sparse.random(0, dim, active, seed)
        methods = ["permutation", "xor", "hash", *["involution"] * (dim.bit_count() == 1)]
        yield {
            "label": label,
            "settings": {"dim": dim, "active": active, "seed": seed},
            "role": role,
            "filler": filler,
            "bound": {method: sparse.bind(role, filler, dim, method) for method in methods},
            "thinned": sparse.thin(filler, 2, seed),
            "majority": sparse.majority([role, filler]),
        }


def block_cases():
    """A book of the labels below `size`, and its top two for a field and for that normalized."""
    for seed, (dim, count) in enumerate([(35, 5), (1024, 16)]):
        codes = [blocks.symbol(label, dim, count, seed) for label in range(9)]
        entries = [(label, blocks.indices(code, dim)) for label, code in enumerate(codes)]
        field = blocks.bundle([codes[2], codes[7], blocks.random(0, dim, count, seed)], dim)
        code = blocks.normalize(field)
        cues = [overlaps.OfField(field), overlaps.OfVector(blocks.indices(code, dim), dim)]
        yield {
            "settings": {"dim": dim, "blocks": count, "seed": seed},
            "size": 9,
            "bundled": [2, 7],
            "normalized": code,
            "forced": [shown_matches(cue.top(entries, 2, force=True)) for cue in cues],
        }


def bundle_cases():
    """Bundles of some labels and a vector, and the scores of a member and of two strangers."""
    items, cues = ["Lima", "Lima", -7, 2**70, [0, 5, 60]], ["Lima", "Oslo", 8]
    for kind in (bundles.Bloom, bundles.Counting):
        for seed, (dim, active) in enumerate([(61, 5), (16384, 64)]):
            settings = {"dim": dim, "active": active, "seed": seed, "error_rate": 0.25}
            bundle = kind(**settings)
            bundle.update(items)
            yield {
                "kind": kind.__name__,
                "settings": settings,
                "items": items,
                "cues": cues,
                "scores": [bundle.score(cue).hex() for cue in cues],
                "false_positive_rate": bundle.false_positive_rate().hex(),
                "digest": bundle.digest(),
                "head": bundle.saved_head(),
            }


def structured_cases():
    """Each key's value is its number. A growing memory's results come before a field's."""
    for seed, (recipe, keys, cue) in enumerate(STRUCTURED):
        encoder = encoders.from_recipe(recipe)
        memories = [kind(encoder, 200, seed) for kind in (Growing, Holographic)]
        for memory in memories:
            memory.insert_many(keys, range(len(keys)))
        yield {
            "recipe": recipe,
            "keys": keys,
            "cue": cue,
            "settings": {"dim": 200, "seed": seed},
            "phases": [shown(encoder.encode(keys[0], dim, seed)) for dim in (20, 200)],
            "digests": [memory.digest() for memory in memories],
            "forced": [shown_matches(memory.top(cue, 2, force=True)) for memory in memories],
        }


def upkeep_cases():
    """The facts `key → key` for the keys below 4, after each cue is recalled and a cycle is run."""
    cues = [0, 2.1, 2, 9, 0.9]
    for half_life in (1, 7.5):
        memory = Growing(encoders.Number(1), 256)
        memory.insert_many(range(4), range(4))
        upkeep = Metabolism(memory, 4, half_life)
        for cue in cues:
            upkeep.recall(cue)
            upkeep.cycle()
        yield {
            "cues": cues,
            "half_life": half_life,
            "strengths": [memory.upkeep.strength(fact) / ONE for fact in sorted(memory.counts)],
            "head": memory.saved_head(),
        }


def spectral_cases():
    sums = [[3, -4], [0, 0], [-1000, 77], [2**40, -1]]
    for field in (np.array(sums[:3], object), np.array(sums, object)):
        yield {
            "sums": field.tolist(),
            "resonated": fields.resonate(field).tolist(),
            "correlated": fields.resonate(field, keep_phase=False).tolist(),
            "whitened": fields.whiten(field).tolist(),
        }


def render():
    sections = {
        "random": random_cases(),
        "symbols": symbol_cases(),
        "keys": key_cases(),
        "fields": field_cases(),
        "codebooks": codebook_cases(),
        "digests": digest_cases(),
        "saved": saved_cases(),
        "spread": spread_cases(),
        "coded": coded_cases(),
        "sparse": sparse_cases(),
        "blocks": block_cases(),
        "bundles": bundle_cases(),
        "structured": structured_cases(),
        "upkeep": upkeep_cases(),
        "spectral": spectral_cases(),
    }
    texts = []
    for name, cases in sections.items():
        lines = ",\n".join(f"    {json.dumps(case, ensure_ascii=False)}" for case in cases)
        texts.append(f'  "{name}": [\n{lines}\n  ]')
    return "{\n" + ",\n".join(texts) + "\n}\n"


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8", newline="\n")
