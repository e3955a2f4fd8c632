"""Writes pinned.json from the reference: `python tests/make_pinned.py`.

A result there changes only with the specification, and so with the format version.
"""

import json
from pathlib import Path

from blake3 import blake3

from reference import codebooks, encoders, fields, phases, records
from reference.growing import Growing
from reference.holographic import Holographic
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


def render():
    sections = {
        "random": random_cases(),
        "symbols": symbol_cases(),
        "keys": key_cases(),
        "fields": field_cases(),
        "codebooks": codebook_cases(),
        "digests": digest_cases(),
        "saved": saved_cases(),
    }
    texts = []
    for name, cases in sections.items():
        lines = ",\n".join(f"    {json.dumps(case, ensure_ascii=False)}" for case in cases)
        texts.append(f'  "{name}": [\n{lines}\n  ]')
    return "{\n" + ",\n".join(texts) + "\n}\n"


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8", newline="\n")
