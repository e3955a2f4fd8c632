"""Files as people save them: encodings, layouts and formats."""

import json
import tracemalloc
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from test_cli_support import build, call, in_empty_folder, refused_build, succeed, write  # noqa: F401
from warm import PhaseVectorMemory, encode, load
from warm.tables.formats import open_table
from warm.tables.table import MAX_CELL, MAX_ROW, Listener, ReadOptions
from warm.tables.text import BLOCK_BYTES

CLEAN = "size,zone\n-3,007\n0.25,Zürich\n1234.5,NA\n"
FACTS = [(-3, "007"), (0.25, "Zürich"), (1234.5, "NA")]
NUMBERS = "--key size --value zone --resolution 1"


def clean_digest():
    memory = PhaseVectorMemory(resolution=1)
    memory.insert_many(*zip(*FACTS, strict=True))
    return memory.digest()


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "decimal commas": "size;zone\n-3;007\n0,25;Zürich\n1.234,5;NA\n",
    "bars": CLEAN.replace(",", "|"),
    "excel hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Sizes,\n,\n" + CLEAN,
    "title in the second column": ",Sizes\n,\n" + CLEAN,
    "blank rows": CLEAN.replace("007\n", "007\n\n,\n  \n") + ",,,\n",
    "header case": CLEAN.replace("size,zone", " SIZE ,Zone"),
    "spaces and quotes": 'size, zone\n -3 , "007"\n"0.25", Zürich \n"1,234.5",NA\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "remarks in a column without a name": "size,zone,\n-3,007,\n0.25,Zürich,see\n1234.5,NA,\n",
    "index without a name": ",size,zone\n0,-3,007\n1,0.25,Zürich\n2,1234.5,NA\n",
    "other row order": "size,zone\n1234.5,NA\n-3,007\n.25,Zürich\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("options", [NUMBERS, "--resolution 1"])
def test_a_table_as_people_save_it_gives_the_clean_digest(content, options):
    assert build(content, options).digest() == clean_digest()


def test_lines_above_the_header_are_reported():
    write("t.csv", "Sizes, by zone\nDetails,More,\n" + CLEAN)
    result = call(f"build t.csv -o t.warm {NUMBERS}")
    assert result.out.strip() == clean_digest()
    assert "line 1: left out 'Sizes, by zone'" in result.err
    assert "line 2: left out 'Details,More,'" in result.err


@pytest.mark.parametrize("name", ["t.jsonl", "t.NDJSON", "table"])
def test_json_lines_give_the_same_digest(name):
    rows = [json.dumps({"zone": zone, "Size": size, "more": [{}]}) for size, zone in FACTS]
    assert build("\n\n".join(rows), NUMBERS, name).digest() == clean_digest()


def test_parquet_gives_the_same_digest():
    sizes, zones = zip(*FACTS, strict=True)
    table = pa.table({"size": sizes, "zone": pa.array(zones).dictionary_encode()})
    pq.write_table(table, "table", row_group_size=2)
    assert succeed(f"build table -o t.warm {NUMBERS}").strip() == clean_digest()


def test_values_of_typed_formats_are_text_unless_told():
    rows = '{"key": 1, "value": 1.50}\n{"key": 2, "value": true}\n{"key": 3, "value": " a"}\n'
    assert build(rows, name="t.jsonl").items() == [(1, "1.50"), (2, "true"), (3, " a")]
    pq.write_table(pa.table({"key": [2**62 + 1], "value": [2**62 + 3]}), "t.parquet")
    succeed("build t.parquet -o p.warm --value-type int")
    assert load("p.warm").items() == [(2**62 + 1, 2**62 + 3)]


def test_parquet_times_and_bytes_are_exact():
    noon = datetime(2024, 6, 1, 12, 0, 0, 1, tzinfo=UTC)
    times = pa.array([noon], pa.timestamp("ns", "Asia/Tokyo"))
    pq.write_table(pa.table({"key": times, "value": [b"\xff\0"]}), "t.parquet")
    succeed("build t.parquet -o t.warm --value-type bytes")
    assert load("t.warm").items() == [(noon, b"\xff\0")]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", None], "row 2, column 'value': the cell is empty"),
        ([1.5, float("nan")], "row 2, column 'value': the cell is empty"),
        ([timedelta(1), timedelta(2)], "column 'value': it holds durations"),
        ([[1], [2]], "column 'value': it holds an array"),
    ],
)
def test_bad_parquet_cells_are_named(values, message):
    pq.write_table(pa.table({"key": [1, 2], "value": values}), "t.parquet")
    assert message in refused_build(Path("t.parquet").read_bytes(), name="t.parquet")


@pytest.mark.parametrize("word", ["é", "€5 ±½", "Þórshöfn", "“x” – ©"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_short_files_keep_their_letters(word, encoding):
    assert build(f"k,v\n1,{word}\n".encode(encoding))[1] == word


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_letter_that_first_appears_late_is_read(encoding):
    rows = "".join(f"{n},{'x' * 1000}\n" for n in range(300))
    assert build(f"k,v\n{rows}-1,Zürich\n{rows}".encode(encoding))[-1] == "Zürich"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_characters_and_quotes_may_straddle_blocks(encoding, shift):
    value = "x" * shift + "😀字\n" * (BLOCK_BYTES // 3) + "."
    memory = build(f'k,v\r\n1,"{value}"\r\n2,b'.encode(encoding), "--resolution 1")
    assert memory.items() == [(1, value), (2, "b")]


def test_other_encodings_must_be_named():
    russian = "город,зона\nМосква,центр\nКазань,восток\n".encode("cp1251")
    assert "--encoding" in refused_build(russian)
    assert build(russian, "--encoding cp1251")["Москва"] == "центр"
    assert "utf-16-le" in refused_build(CLEAN.replace("ü", "u").encode("utf-16-le"))
    mixed = CLEAN.encode() + (b"1," + b"x" * 997 + b"\n") * 200 + "2,é\n".encode("cp1252")
    assert "line 205: its bytes are not utf_8" in refused_build(mixed)


@pytest.mark.parametrize(
    ("rows", "message", "option", "values"),
    [
        ("1,a\n2,b,c\n", "line 3: the row has 3 cells and the table 2", "--skip-line 3", "a"),
        ("1,a\n2\n", "line 3: the row has 1 cell and the table 2", "--skip-line 3", "a"),
        ("1,a\n2,\n,c\n", "line 3, column 'v': the cell is empty", "--skip-empty", "a"),
        ('1,"a\n2,b\n', "line 2, column 'v': a quote opens here", "--no-quotes", ['"a', "b"]),
        ('1,"a" b\n', "line 2: text follows the closing quote", "--no-quotes", ['"a" b']),
        ('1,"a\n2,b"\n', "line 2, column 'v': a quoted cell runs to", "--quotes", ["a\n2,b"]),
        ("1,a\nk,v\n2,b\n", "line 3: it repeats the header", "--skip-line 3", "ab"),
        ("1,a\n\ufeffk,v\n2,b\n", "line 3: it repeats the header", "--skip-line 3", "ab"),
        ('1,a\n\ufeff"K","V"\n2,b\n', "line 3: it repeats the header", "--skip-line 3", "ab"),
        ("1,a\n\nSource: GeoNames, 2024\n", "line 4: it looks like a note", "--skip-line 4", "a"),
        ("a,1\nTotal,1\n", "line 3: it looks like a row of totals", "--keep-line 3", "11"),
    ],
)
def test_a_doubtful_row_names_the_option_that_settles_it(rows, message, option, values):
    refusal = refused_build("k,v\n" + rows, "--as symbol")
    assert message in refusal
    assert option in refusal
    memory = build("k,v\n" + rows, f"--as symbol {option}")
    assert [value for _, value in memory.items()] == list(values)


@pytest.mark.parametrize(
    "above", ["Cities, 2024\n", "By,Ana,\nDate,2024-01-31,\n,,\n", "# a, b\n#\n"]
)
def test_narrower_lines_above_a_header_need_no_names(above):
    assert build(above + "lat,lon,zone\n1,2,a\n3,4,b\n5,6,c\n")[1, 2] == "a"


def test_a_header_narrower_than_its_rows_is_not_passed_over():
    assert "line 2: the row has 3 cells" in refused_build("k,v\n1,x,a\n2,y,b\n")
    assert "line 2: the row has 3 cells" in refused_build(
        "k,v\np,x,a\nq,y,b\n", "--key 2 --value 1"
    )
    assert "line 3: the row has 4 cells" in refused_build("k,v,\n1,a,\n2,b,c,\n")
    assert "line 3: the row has 3 cells" in refused_build("k,v,\n1,a\n2,b,c\n")


@pytest.mark.parametrize("options", ["", "--value zone", "--key 1 --value 2"])
def test_an_index_without_a_name_is_the_key_of_a_lone_column(options):
    assert build(",zone\nParis,a\nOslo,b\n", options).items() == [("oslo", "b"), ("paris", "a")]


@pytest.mark.parametrize(
    "cues", ["name\nOslo\nBath, UK\nRome\n", ',name\n0,Oslo\n1,"Bath, UK"\n2,Rome']
)
def test_a_lone_column_of_cues_keeps_every_row(cues):
    build('k,v\nOslo,a\n"Bath, UK",b\nRome,c\n')
    write("cues.csv", cues)
    assert succeed("recall t.warm --from cues.csv").split()[::2] == ["a", "b", "c"]


def test_a_name_may_hold_a_comma():
    assert build('"size, cm",v,w\n1,a,b\n', "--key 'Size, cm' --value w").items() == [(1, "b")]


@pytest.mark.parametrize("row", [("Key", "VALUE"), ("\ufeffkey", "value"), ("Note: x", "a")])
def test_facts_that_look_like_a_header_or_a_note_are_exported(row):
    memory = PhaseVectorMemory(encode.Symbol())
    memory.insert(*row)
    memory.save("s.warm")
    assert build(succeed("export s.warm"), "--like s.warm").items() == [row]


@pytest.mark.parametrize(
    "index",
    [pd.Index([10, 25, 30], name="k"), pd.RangeIndex(10, 40, 10, name="k"), pd.Index([10, 5, 30])],
)
def test_a_pandas_index_comes_first_in_parquet(index, monkeypatch):
    monkeypatch.setattr("warm.tables.parquet._BATCH_ROWS", 2)
    frame = pd.DataFrame({"v": list("abc")}, index)
    memory = build(frame.to_parquet(), name="t.parquet")
    assert memory.items() == sorted(zip(index, "abc", strict=True))
    assert memory.digest() == build(frame.to_csv()).digest()


def test_parquet_spellings_from_pandas_and_arrow():
    frame = pd.DataFrame({"k": [1, 2, 3], "v": [12345678901.0, 0.1, 1e20]}, [7, 3, 4])
    facts = build(frame.to_parquet(), name="t.parquet").items()
    assert facts == [(1, "12345678901"), (2, "0.1"), (3, "1e+20")]
    frame["k"] = pd.period_range("2024-01-01", periods=3)
    assert "durations or periods" in refused_build(frame.to_parquet(), name="t.parquet")
    uuid = UUID(int=2**128 - 1)
    pq.write_table(pa.table({"k": [1], "v": pa.array([uuid.bytes], pa.uuid())}), "t.parquet")
    assert build(Path("t.parquet").read_bytes(), name="t.parquet")[1] == str(uuid)


def test_skipped_empty_rows_are_counted_once():
    write("t.csv", "k,v\n1,a\n2,\n,c\n")
    assert call("build t.csv -o t.warm --skip-empty").err.count("left out 2 rows") == 1


def test_cells_may_span_lines_and_later_lines_keep_their_numbers():
    table = 'note,k,v\n"two\nlines",1,"1 High St\nLeeds, UK"\n"and\nagain",2,b\n'
    assert build(table, "--key k --value v").items() == [(1, "1 High St\nLeeds, UK"), (2, "b")]
    late = table + "padding,3,c\n" * 10_000 + ",x,d\n"
    assert "line 10007, column 'k'" in refused_build(late, "--key k --value v --resolution 1")


def test_columns_are_never_guessed_among_several():
    assert "with --key" in refused_build("a,b,c\n1,2,3\n")
    assert "with --value" in refused_build("a,b,c\n1,2,3\n", "--key a")
    assert "'a', 'b' on line 1; none is called 'z'" in refused_build("a,b\n1,2\n", "--key z")
    assert "columns 2 and 3 are each called 'v'" in refused_build("k,v,v\n1,a,b", "--value v")
    assert build("k,v,v\n1,a,b", "--key k --value 3").items() == [(1, "b")]
    assert build("k,v,V\n1,a,b", "--key k --value V").items() == [(1, "b")]


def test_a_first_row_of_data_is_not_taken_for_a_header():
    assert "--no-header" in refused_build("1,a\n2,b\n")
    assert "--no-header" in refused_build("1,a\n2,b\n", "--key 1 --value 2")
    assert "--no-header" in refused_build("31 Jan 2024,a\n1 Feb 2024,b\n")
    write("t.csv", "Paris,a\nOslo,b\n")
    assert "taking line 1 for a header" in call("build t.csv -o n.warm --key 1 --value 2").err
    assert build("1,a\n2,b\n", "--no-header").items() == [(1, "a"), (2, "b")]
    assert build("1,a\n2,b\n", "--header-line 1").items() == [(2, "b")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"key": 2, "value": "b",}', "line 2: it is not JSON"),
        ("[2]", "line 2: it is not a JSON object"),
        ('{"key": 2}', "line 2, column 'value': the cell is empty"),
        ('{"key": NaN, "value": "b"}', "line 2, column 'key': the cell is empty"),
        ('{"key": 2, "value": "b", "key": 3}', "line 2, column 'key': the object has this field"),
        ('{"key": [2], "value": "b"}', "line 2, column 'key': it holds an array"),
        ('{"key": 2, "value": "\\ud800"}', "line 2, column 'value'"),
        ('{"key": 2, "value": "b", "value:type": "int"}', "column 'value': 'b' is not an int"),
        pytest.param("[" * 100_000, "line 2: its JSON is nested more than 64", id="deep"),
        pytest.param(
            json.dumps({"key": 2, "value": "[" * (MAX_CELL + 1)}), "a cell has more", id="long"
        ),
    ],
)
def test_bad_json_is_named(line, message):
    assert message in refused_build('{"key": 1, "value": "a"}\n' + line, name="t.jsonl")


def test_the_limits_on_cells_and_rows():
    assert len(build("k,v\n1," + "x" * MAX_CELL)[1]) == MAX_CELL
    assert "line 2: a cell has more than" in refused_build("k,v\n1," + "x" * (MAX_CELL + 1))
    assert "line 2: it has over" in refused_build("k,v\n" + "x" * (MAX_ROW + 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04...", "save the sheet as CSV"),
        (b"PAR1\x15 cut short", "cannot be read as Parquet"),
    ],
)
def test_what_is_not_a_table_is_named(content, message):
    assert message in refused_build(content)


def test_reading_holds_a_chunk_not_the_file():
    write("t.csv", "k,v\n" + f"1,{'x' * 1000}\n" * 10_000)
    with open_table(Path("t.csv"), ReadOptions(), Listener()) as table:
        tracemalloc.start()
        try:
            assert sum(len(chunk.lines) for chunk in table.chunks([0, 1])) == 10_000
            assert tracemalloc.get_traced_memory()[1] < 1_000_000
        finally:
            tracemalloc.stop()
