"""Records, sequences and embeddings on the command line."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warm
from test_cli_support import (  # noqa: F401
    build,
    call,
    in_empty_folder,
    refusal,
    refused_build,
    succeed,
    write,
)
from warm.encode import Angle, Embedding, Geo, Number, Point, Record, Sequence, Symbol, Text, Time

TRIPLES = "subject,verb,object,id\nfern,needs,shade,a\ncactus,needs,sun,b\nmoss,likes,,c\n"
TRIPLE_KEY = "--key subject,verb,object"
PLANTS = (
    "name,height,lat,lon,seen,light\n"
    "fern,60,51.5,-0.1,2024-01-01,shade\n"
    "cactus,80,29.1,-111,2024-01-02,sun\n"
    "moss,,,,2024-01-03,damp\n"
)
HOUR = timedelta(hours=1)
NOON = datetime(2024, 1, 31, 12, tzinfo=UTC)


def values(output):
    return [line.split("\t")[0] for line in output.splitlines()]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parquet(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


def npy(array):
    sink = io.BytesIO()
    np.save(sink, array)
    return sink.getvalue()


def digest_of(encoder, keys, labels):
    memory = warm.PhaseVectorMemory(encoder)
    memory.insert_many(keys, labels)
    return memory.digest()


@pytest.fixture
def vectors(monkeypatch):
    monkeypatch.setattr("warm.tables.matrix._CHUNK_BYTES", 1000)
    return np.random.default_rng(0).normal(size=(30, 32)).astype(np.float32)


def test_mixed_columns_make_a_record_and_the_note_repeats_the_choice():
    write("t.csv", PLANTS)
    command = "build t.csv --key name,height,lat,lon,seen --value light -o t.warm --force"
    first = call(command)
    memory = warm.load("t.warm")
    assert memory.encoder == Record(
        name=Text(), height=Number(20), place=Geo(5000), seen=Time(timedelta(1))
    )
    assert memory[{"name": "moss", "seen": datetime(2024, 1, 3)}] == "damp"
    chosen = next(line for line in first.err.splitlines() if "chose --as" in line)
    again = call(command + chosen.partition("chose")[2])
    assert again.out == first.out
    assert "chose --as" not in again.err


@pytest.mark.parametrize(
    ("options", "encoder"),
    [
        ("--key lat,lon --resolution 5 --skip-empty", Geo(5)),
        ("--key height,lat --resolution 5 --skip-empty", Point(5, 2)),
        ("--key height,seen --as symbol", Record(height=Symbol(), seen=Symbol())),
        ("--key name,height --as symbol,number", Record(name=Symbol(), height=Number(20))),
        ("--key name --as record", Record(name=Text())),
        ("--key who=1,at=lon+lat --resolution at=9km", Record(who=Text(), at=Geo(9))),
        ("--key name,p=height+lat --resolution p=2", Record(name=Text(), p=Point(2, 2))),
        (
            "--key height,seen --as height=angle --period height=100 --resolution height=5 "
            "--resolution seen=1h",
            Record(height=Angle(5, 100), seen=Time(HOUR)),
        ),
    ],
)
def test_kinds_of_several_columns(options, encoder):
    assert build(PLANTS, f"--value light {options}").encoder == encoder


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (",,,,,dry", "", "line 5, columns 'name', 'height', 'lat', 'lon': the cell is empty"),
        ("ivy,1,5,,,dry", "", "line 5, column 'lon': the cell is empty; fill all"),
        ("ivy,1,95,0,,dry", "", "line 5, columns 'lat', 'lon': latitude 95"),
        ("ivy,tall,5,0,,dry", "", "line 5, column 'height': 'tall' is not a number"),
        ("ivy,n/a,5,0,,dry", "", "pass --as height=symbol"),
        ("", "--resolution 5", "name them as in --resolution"),
        ("", "--resolution name=5 --as name=text", "'name': text keys have no --resolution"),
        ("", "--as nmae=text", "'nmae' is not one of the fields"),
        ("", "--as name=txet", "--as takes number"),
        ("", "--as place=text", "do not take 2 columns"),
        ("", "--item-separator ;", "needs a list"),
        ("", "--values-from t.csv", "goes with keys in a .npy file"),
    ],
)
def test_bad_records_are_named(row, options, message):
    assert message in refused_build(
        PLANTS + row, f"--key name,height,lat,lon --value light {options}"
    )


def test_each_field_settles_its_own_decimal_mark_and_date_order():
    table = "n;size;day;v\nash;1,234;01/02/2024;a\nelm;;;b\noak;2,5;13/02/2024;c\n"
    memory = build(table, "--key n,size,day")
    assert memory[{"n": "ash", "size": 1.234, "day": datetime(2024, 2, 1)}] == "a"


def test_partial_cues_typed_and_from_tables():
    build(TRIPLES, TRIPLE_KEY)
    cues = ["subject=fern", "Verb=needs, object=sun", '{"subject": "moss"}', "subject=oak"]
    assert values(succeed("recall t.warm", *cues)) == ["a", "b", "c", ""]
    write("cues.csv", "note,Object,subject\nx,sun,\ny,,fern\n")
    result = call("recall t.warm --from cues.csv --json")
    answers = [(row["cue"], row["value"]) for row in map(json.loads, result.out.splitlines())]
    assert answers == [("object=sun", "b"), ("subject=fern", "a")]
    assert "no column for 'verb'" in result.err
    write("other.csv", "plant\nfern\n")
    assert "FIELD=COLUMN" in refusal("recall t.warm --from other.csv")
    assert values(succeed("recall t.warm --from other.csv --key subject=plant --top 2")) == ["a"]
    assert "subject=..." in refusal("recall t.warm fern")
    assert "'vreb' is not one of the fields" in refusal("recall t.warm subject=fern,vreb=needs")
    assert "cue of its own" in call("recall t.warm subject=fern verb=needs").err


def test_a_place_in_a_cue():
    build(PLANTS, "--key name,home=lat+lon --value light --resolution home=100")
    write("cues.csv", "longitude,latitude\n-111,29.1\n")
    assert values(succeed("recall t.warm --from cues.csv")) == ["sun"]
    assert values(succeed("recall t.warm home=51.5,-0.1,name=fern")) == ["shade"]
    assert "2 numbers" in refusal("recall t.warm home=51.5")


def test_a_json_field_that_first_appears_late_is_kept():
    build(TRIPLES, TRIPLE_KEY)
    rows = [{"subject": f"s{n}", "value": "v"} for n in range(300)]
    write("more.jsonl", jsonl([*rows, {"subject": "ivy", "verb": "climbs", "value": "late"}]))
    succeed("add t.warm --from more.jsonl")
    assert warm.load("t.warm")[{"subject": "ivy", "verb": "climbs"}] == "late"


def test_editing_merging_and_examining_records():
    before = build(TRIPLES, TRIPLE_KEY).digest()
    write("ivy.csv", "subject,verb,value\nivy,climbs,d\n")
    succeed("build ivy.csv --like t.warm -o ivy.warm")
    merged = succeed("merge t.warm ivy.warm -o both.warm")
    assert succeed("add t.warm verb=climbs,subject=ivy d") == merged
    assert "nothing was removed" in refusal("remove t.warm subject=ivy d")
    assert succeed("remove t.warm --from ivy.csv").strip() == before
    assert len(succeed("history t.warm subject=ivy,verb=climbs").splitlines()) == 2
    assert json.loads(succeed("info t.warm --json"))["as"] == "object=text,subject=text,verb=text"


def test_a_holographic_store_of_records():
    assert isinstance(build(TRIPLES, f"{TRIPLE_KEY} --holographic"), warm.HolographicMemory)
    assert values(succeed("recall t.warm subject=cactus,verb=needs,object=sun")) == ["b"]


def test_plotting_a_record_whose_names_look_like_maths():
    memory = warm.PhaseVectorMemory(Record(**{"$\\bad{$": Text(), "名": Text()}))
    memory.insert({"名": "fern"}, "a")
    memory.save("t.warm")
    assert call("plot t.warm -o t.png").err == "warm: wrote t.png\n"


STEPS = [["pull", "build", "test", "push"], ["lint", "it's"]]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("t.csv", "key,value\npull > build>test>push >,a\nlint>it's,b\n", "--item-separator '>'"),
        ("t.tsv", f"key\tvalue\n{json.dumps(STEPS[0])}\ta\n{json.dumps(STEPS[1])}\tb\n", ""),
        ("t.tsv", f"key\tvalue\n{STEPS[0]}\ta\n{STEPS[1]}\tb\n", ""),
        ("t.tsv", f"key\tvalue\n{np.array(STEPS[0])}\ta\n{np.array(STEPS[1])}\tb\n", ""),
        ("t.jsonl", jsonl([{"key": STEPS[0], "value": "a"}, {"key": STEPS[1], "value": "b"}]), ""),
        ("t.parquet", parquet(key=STEPS, value=["a", "b"]), ""),
    ],
    ids=["separator", "json", "pandas", "numpy", "jsonl", "parquet"],
)
def test_sequences_give_one_digest_in_every_form(name, content, options):
    assert build(content, options, name).digest() == digest_of(Sequence(Text()), STEPS, ["a", "b"])
    assert values(succeed("recall t.warm pull,build,test,tag,push")) == ["a"]


def test_sequences_of_numbers_and_as_fields():
    table = parquet(key=[[10, 20], None, [30, 40, 50]], who=["al", "bo", "cy"], value=[1, 2, 3])
    memory = build(table, "--key who,key", "t.parquet")
    assert memory.encoder == Record(who=Text(), key=Sequence(Number(10)))
    assert memory[{"who": "bo"}] == "2"
    memory = build(table, "--key key --as sequence:symbol --key-type int --skip-empty", "t.parquet")
    assert memory[[30, 40, 50]] == "3"


@pytest.mark.parametrize(
    ("key", "options", "message"),
    [
        ([3, 4], "", "line 1, column 'key': lists of 2 numbers may be"),
        ([3, None], "--as sequence", "line 2, column 'key': an item of the list is null"),
        ("3 4", "--as sequence", "line 2, column 'key': '3 4' is not a list"),
        ([3] * 1025, "--as sequence", "line 2, column 'key': a sequence of 1025 items"),
        ([3, 4, 5], "--as embedding", "line 2, column 'key': these embeddings have 2"),
        ([3, True], "--as embedding", "line 2, column 'key': an embedding holds numbers"),
        ([3, float("nan")], "--as embedding", "line 2, column 'key': an item of the list is null"),
        ("[3. ... 4.]", "--as embedding", "line 2, column 'key': NumPy cut this array short"),
        ({"x": 3}, "--as embedding", "line 2, column 'key': it holds an object"),
    ],
)
def test_bad_lists_are_named(key, options, message):
    rows = jsonl([{"key": [1, 2], "value": "a"}, {"key": key, "value": "b"}])
    assert message in refused_build(rows, options, "t.jsonl")


def test_embeddings_give_one_digest_in_every_form(vectors):
    titles = [f"doc {n}" for n in range(len(vectors))]
    write("docs.csv", "key,title\n" + "".join(f"x,{title}\n" for title in titles))
    rows = [{"key": key, "value": t} for key, t in zip(vectors.tolist(), titles, strict=True)]
    beside = "--values-from docs.csv --value title"
    fixed = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 32)
    memories = [
        build(npy(vectors), beside, "t.npy"),
        build(npy(np.asfortranarray(vectors, ">f8")), beside, "t.npy"),
        build(jsonl(rows), name="t.jsonl"),
        build("key,value\n" + "".join(f'"{key}",doc {n}\n' for n, key in enumerate(vectors))),
        build(parquet(key=list(vectors), value=titles), name="t.parquet"),
        build(parquet(key=fixed, value=titles), name="t.parquet"),
    ]
    assert {each.digest() for each in memories} == {digest_of(Embedding(32), vectors, titles)}


def test_recalling_and_editing_with_matrices(vectors):
    before = build(npy(vectors), "--value-type int", "t.npy").digest()
    assert before == digest_of(Embedding(32), vectors, range(30))
    write("cues.npy", npy(vectors + np.random.default_rng(1).normal(0, 0.3, vectors.shape)))
    assert values(succeed("recall t.warm --from cues.npy")) == list(map(str, range(30)))
    write("one.npy", npy(vectors[7]))
    answer = json.loads(succeed("recall t.warm --from one.npy --json"))
    assert (answer["cue"], answer["value"]) == ("row 0", 7)
    write("one.csv", "value\nagain\n")
    succeed("add t.warm --from one.npy --values-from one.csv")
    typed = ",".join(map(str, vectors[7].tolist()))
    assert succeed(f"remove t.warm {typed} again").strip() == before
    write("short.npy", npy(vectors[:, :5]))
    assert "have 32 numbers, and it has 5" in refusal("recall t.warm --from short.npy")
    build(TRIPLES, TRIPLE_KEY)
    assert "of kind record" in refusal("recall t.warm --from one.npy")


@pytest.mark.parametrize("bad", [np.nan, np.inf, 0])
def test_a_bad_row_of_a_matrix_is_named(vectors, bad):
    vectors[23] = bad
    assert "t.npy, row 23 (counting from 0)" in refused_build(npy(vectors), name="t.npy")
    kept = build(npy(vectors), "--skip-line 23", "t.npy")
    assert (len(kept), kept[vectors[24]]) == (29, "24")


class _MakesAFile:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([_MakesAFile()])), "Python objects"),
        (npy(np.ones((4, 8)))[:-9], "not a whole .npy file"),
        (b"", "not a whole .npy file"),
        (npy(np.ones((2, 3, 4))), "shape (2, 3, 4)"),
        (npy(np.ones((2, 0))), "shape (2, 0)"),
        (npy(np.ones((2, 8), complex)), "holds complex128"),
        (npy(np.array([["a"]])), "holds <U1"),
        (npy(np.ones((0, 8))), "no rows"),
    ],
    ids=["pickle", "cut", "empty", "3d", "no columns", "complex", "text", "no rows"],
)
def test_bad_matrices_are_refused(content, message):
    assert message in refused_build(content, name="t.npy")
    assert not Path("unpickled").exists()


def test_values_must_line_up_with_the_matrix(vectors):
    write("ids.txt", "ann\nbo\ncy\n")
    matrix, beside = npy(vectors[:3]), "--values-from ids.txt"
    assert "3 rows and ids.txt has 2" in refused_build(matrix, beside, "t.npy")
    assert build(matrix, f"{beside} --no-header", "t.npy")[vectors[2]] == "cy"
    assert "also an input" in refusal(f"build t.npy {beside} -o ids.txt --force")
    write("ids.txt", "n,value\n1,ann\n2,\n3,cy\n")
    assert "ids.txt, line 3, column 'value'" in refused_build(matrix, beside, "t.npy")
    assert build(matrix, f"{beside} --skip-empty", "t.npy")[vectors[2]] == "cy"


AWKWARD = ["=1+1", "", " pad ", "a,b", "two\nlines", "7", 7, b"\x07", "[1]", "total", "note: x"]
STORES = {
    "flat": (
        Record(a=Symbol(), g=Geo(1), n=Number(1), p=Point(1, 1), t=Time(HOUR)),
        [{"a": label} for label in AWKWARD]
        + [{"g": (-1.5, 2), "p": (3,)}, {"n": 2**70}, {"n": -1.234, "t": NOON}],
    ),
    "footer": (Record(a=Number(1), b=Text()), [{"b": "note: x"}]),
    "lines": (Record(a=Symbol(), b=Symbol()), [{"a": "x,y", "b": "two\nlines,"}]),
    "sequence": (Sequence(Symbol()), [AWKWARD, [], ["x"]]),
    "embedding": (Embedding(3), [(0.5, -1, 0.25), (1, 0, 0)]),
    "nested": (
        Record(
            e=Embedding(2), r=Record(a=Symbol(), p=Point(1, 2)), s=Sequence(Record(t=Time(HOUR)))
        ),
        [{"r": {"a": label}} for label in AWKWARD]
        + [{"e": (1, 2), "r": {"p": (1.234, 2)}, "s": [{"t": NOON}]}],
    ),
    "lists": (Sequence(Sequence(Geo(1))), [[[(1, 2), (3.5, 4)], []]]),
    **{
        f"named {name!r}": (Record(**{name: Text(), "a": Text()}), [{name: "x"}, {"a": "=y"}])
        for name in ("value", "=cmd", "", "A", "a:type", "1", "key", "price ($)", "x;y")
    },
}


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("case", STORES)
def test_an_export_builds_the_same_store(case, suffix):
    encoder, keys = STORES[case]
    memory = warm.PhaseVectorMemory(encoder)
    memory.insert_many(keys, AWKWARD[: len(keys)] + [1.5] * (len(keys) - len(AWKWARD)))
    memory.save("t.warm")
    succeed(f"export t.warm -o out.{suffix}")
    assert succeed(f"build out.{suffix} --like t.warm -o copy.warm").strip() == memory.digest()
    assert json.loads(succeed("info t.warm --json"))["encoder"] == repr(encoder)
    if suffix == "csv":
        rows = csv.reader(io.StringIO(Path("out.csv").read_text()))
        assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_parquet_structs_are_nested_records():
    encoder = Record(who=Record(name=Text(), tags=Sequence(Symbol())))
    warm.PhaseVectorMemory(encoder).save("like.warm")
    people = [{"name": "ann", "tags": ["x", "y"]}, {"name": "bo", "tags": None}]
    memory = build(parquet(who=people, value=["a", "b"]), "--like like.warm", "t.parquet")
    assert memory.digest() == digest_of(encoder, [{"who": who} for who in people], ["a", "b"])
