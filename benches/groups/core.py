"""The core table, and the same calls on two threads."""

from dataclasses import replace

from benches.groups.algebra import vectors
from benches.groups.classifier import classifier
from benches.groups.codebooks import cleanup
from benches.groups.encoders import encoders
from benches.groups.factorizing import factorizing
from benches.groups.growing import growing
from benches.groups.holographic import filling, one_field, ready_keys
from benches.harness.declaration import borrow, group
from benches.harness.timing import AVX2, TWO_THREADS

DIM, BATCH = 4096, 1024
FEW, MANY = ({"book": "declared", "values": values} for values in (64, 1024))
ANY = {"book": "any codebook", "values": 1024}
RECALL, RECALL_MANY = "recall of vectors, declared", "recall_many of vectors, declared"
RECALL_ANY, INSERT = "recall_many of vectors, any codebook", "insert_many of vectors, any codebook"

# A row's name and its target, then the group, the operation and the size that it is taken from.
CORE = [
    ("Bind", 10, vectors, "bind", {}),
    ("Store a batch", 15, ready_keys, INSERT, ANY),
    ("Similarity, one against 1,024", 12, vectors, "similarity, one to a batch", {}),
    ("Recall a batch, of 64 declared values", 30, ready_keys, RECALL_MANY, FEW),
    ("Recall a batch, of 1,024 declared values", 120, ready_keys, RECALL_MANY, MANY),
    ("Recall a batch, from any codebook of 1,024", 3.5, ready_keys, RECALL_ANY, ANY),
    ("Recall one cue, of 64 declared values", 15, ready_keys, RECALL, FEW | {"batch": 1}),
    ("Random vectors", 10, vectors, "random", {}),
    ("Encode numbers", 30, encoders, "Number.encode_many, an array", {"keys": "Number"}),
]
LARGE = [
    (
        "Recall 4,099 cues, of 1,024 declared values",
        ready_keys,
        RECALL_MANY,
        MANY | {"batch": 4099},
    ),
    ("Recall 1,021 cues, from any codebook", ready_keys, RECALL_ANY, ANY | {"batch": 1021}),
    ("Store 100,003 facts in one field", filling, "insert_many, arrays of int", {"facts": 100_003}),
    ("Encode 4,099 places", encoders, "Geo.encode_many, an array", {"keys": "Geo", "batch": 4099}),
    ("Encode 4,099 names", encoders, "Text.encode_many, a list", {"keys": "Text", "batch": 4099}),
    (
        "Encode 1,021 embeddings",
        encoders,
        "Embedding.encode_many, an array",
        {"keys": "Embedding", "batch": 1021},
    ),
    (
        "Recall 1,021 misspelt names, of 15,013",
        growing,
        "Text: recall_many, a list",
        {"keys": "Text", "dim": 1024, "facts": 15_013, "batch": 1021},
    ),
    (
        "Recall 50,021 numbers, of 100,003",
        growing,
        "Number: recall_many, an array",
        {"keys": "Number", "dim": 1024, "facts": 100_003, "batch": 50_021},
    ),
    ("Factorize 211 products", factorizing, "resonator", {"entries": 31, "batch": 211}),
    ("Classify 10,007 rows", classifier, "predict", {"batch": 10_007}),
]
SMALL = [
    ("Bind two vectors", vectors, "bind", {"batch": 1}),
    ("Bind 13 pairs", vectors, "bind", {"batch": 13}),
    ("Bind 521 pairs", vectors, "bind", {"batch": 521}),
    ("Similarity, one against 521", vectors, "similarity, one to a batch", {"batch": 521}),
    ("Bundle 521 vectors", vectors, "bundle a batch", {"batch": 521}),
    ("Encode 13 names", encoders, "Text.encode_many, a list", {"keys": "Text", "batch": 13}),
    (
        "Clean up a vector, of 1,021",
        cleanup,
        "cleanup, hashed",
        {"book": "hashed", "entries": 1021, "batch": 1},
    ),
    ("Recall 13 cues, from any codebook", ready_keys, RECALL_ANY, ANY | {"batch": 13}),
    (
        "Insert, recall and remove a name",
        one_field,
        "insert, recall and remove, declared",
        {"book": "declared"},
    ),
    (
        "Recall a misspelt name, of 15,013",
        growing,
        "Text: recall",
        {"keys": "Text", "dim": 1024, "facts": 15_013},
    ),
]
LARGE_TARGET = 1.7
# No slower, to within what two runs of the same code differ by.
SMALL_TARGET = 0.95


@group(variants=[AVX2], is_table=True)
def core():
    for name, target, races, operation, size in CORE:
        yield from borrow(races, operation, name, target, **{"dim": DIM, "batch": BATCH} | size)


@group(variants=[TWO_THREADS], is_table=True)
def threads():
    for rows, target in ((LARGE, LARGE_TARGET), (SMALL, SMALL_TARGET)):
        for name, races, operation, size in rows:
            for found in borrow(races, operation, name, target, **{"dim": DIM} | size):
                yield replace(found, peers={})
