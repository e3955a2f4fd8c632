"""Each command, called in this process."""

import csv
import io
import json
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import warm
from decode_support import KINDS, LABELS, NAMES
from store_support import sql
from support import both_bundles
from test_cli_support import build, call, in_empty_folder, refusal, succeed, write  # noqa: F401
from warm import HolographicMemory, PhaseVectorMemory, encode

WEATHER = "degrees,feel\n-5,icy\n20,cool\n30,warm\n40,hot\n"


@pytest.fixture
def weather():
    return build(WEATHER, "--resolution 10")


def stored(encoder, facts):
    memory = PhaseVectorMemory(encoder, seed=3)
    for fact in facts:
        memory.insert(*fact)
    memory.save("t.warm")
    return memory


def test_build_passes_on_the_settings():
    memory = build(WEATHER, "--holographic --dim 512 --seed 7 --error-rate 0.01 --min-score 0.3")
    expected = HolographicMemory(resolution=10, dim=512, seed=7, error_rate=0.01, min_score=0.3)
    expected.insert_many([-5, 20, 30, 40], ["icy", "cool", "warm", "hot"])
    assert memory.digest() == expected.digest()
    assert succeed("build t.csv --like t.warm -o like.warm").strip() == expected.digest()
    assert "keeps no keys" in refusal("export t.warm")


def test_an_overfull_field_is_reported():
    write("t.csv", "k,v\n" + "".join(f"k{n},v{n}\n" for n in range(100)))
    assert "warm: warning: " in call("build t.csv -o t.warm --holographic --dim 64").err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build t.csv -o t.warm", "t.warm exists; pass --force"),
        ("build t.csv -o ./t.csv --force", "also an input"),
        ("build t.csv -o no/new.warm", "folder does not exist"),
        ("build none.csv -o new.warm", "none.csv: No such file"),
        ("build t.csv -o new.warm --as geo", "--key"),
        ("build t.csv -o new.warm --resolution -1", "above 0"),
        ("build t.csv -o new.warm --as time --resolution 5", "needs a unit"),
        ("build t.csv -o new.warm --as text --resolution 5", "no --resolution"),
        ("build t.csv -o new.warm --like t.warm --seed 1", "--like"),
        ("build t.csv -o new.warm --period 24", "--as angle"),
        ("build t.csv -o new.warm --encoding klingon", "not a known text encoding"),
        ("build t.csv -o", "requires an argument"),
        ("recall t.warm", "either a cue or --from"),
        ("recall t.warm 3,4", "one number"),
        ("recall t.warm warm", "'warm' is not a number"),
        ("recall t.warm 5 --jsn", "No such option"),
        ("recall t.csv 5", "t.csv"),
        ("verify none.warm", "none.warm"),
        ("verify t.warm --expect abc", "64 hex digits"),
        ("add t.warm 5", "a key and a value"),
        ("add none.warm 5 a", "none.warm"),
        ("remove t.warm 20 hot", "no fact"),
        ("merge t.warm -o new.warm", "at least two"),
        ("merge t.warm t.warm -o t.warm --force", "also an input"),
        ("export t.warm -o t.csv", "t.csv exists"),
        ("export t.warm -o new.parquet", ".csv or .jsonl"),
        ("repair t.warm -o t.warm --force", "also an input"),
        ("plot t.warm -o new.nope", "nope"),
    ],
)
def test_a_wrong_call_says_why_and_changes_nothing(weather, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal(command)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_table_without_rows_is_refused_unless_allowed():
    write("t.csv", "k,v\n")
    assert "--allow-empty" in refusal("build t.csv -o t.warm --as text")
    assert len(build("k,v\n", "--as text --allow-empty")) == 0


def test_recall_prints_value_and_score(weather):
    assert succeed("recall t.warm -5") == "icy\t1.000\n"
    assert succeed("recall t.warm 27") == f"warm\t{weather.recall(27).score:.3f}\n"
    assert succeed("recall t.warm -.4e1 --top 1").startswith("icy\t")
    assert call("recall t.warm 500")[:2] == (1, "")
    assert call("recall t.warm 12")[:2] == (1, "")
    assert succeed("recall t.warm 12 --guess").startswith("cool\t")


def test_top_and_json(weather):
    lines = succeed("recall t.warm 26 --top 3").splitlines()
    assert [line.split("\t")[0] for line in lines] == ["warm", "cool"]
    answer = json.loads(succeed("recall --json t.warm 26 --top 3"))
    assert [match["score"] for match in answer["matches"]] == [m.score for m in weather.top(26)]
    assert json.loads(call("recall t.warm 500 --json").out) == {"cue": "500", "value": None}


def test_a_table_of_cues_gets_a_line_for_each(weather, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"t\n40\n500\n-5,0\n")))
    result = call("recall t.warm --from -")
    assert result[:2] == (0, "hot\t1.000\n\t\nicy\t1.000\n")
    assert "no match for 1 of 3 cues" in result.err
    assert succeed("recall t.warm 500 40 --top 1") == "\t\t500\nhot\t1.000\t40\n"
    write("far.csv", "t\n500\n")
    assert call("recall t.warm --from far.csv").status == 1
    write("bad.csv", "t\n1\n1e300\n")
    assert "line 3, column 't': the key 1e300" in refusal("recall t.warm --from bad.csv")


def test_a_value_stays_on_its_line_and_can_be_named_as_printed():
    value = "a\tb\nc\x1b[31m\\n\u2028é "
    stored(encode.Symbol(), [("k", value)])
    printed = r"a\tb\nc\u001b[31m\\n\u2028é\u0020"
    assert succeed("recall t.warm k") == f"{printed}\t1.000\n"
    (line,) = succeed("recall t.warm k --json").splitlines()
    assert json.loads(line)["value"] == value
    succeed("remove t.warm k --value-type escaped", printed)
    assert len(warm.load("t.warm")) == 0


def test_verify(weather):
    report = json.loads(succeed(f"verify t.warm --json --expect {weather.digest()}"))
    assert (report["ok"], report["facts"], report["digest"]) == (True, 4, weather.digest())
    assert call(f"verify t.warm --expect {'0' * 64}").status == 1
    assert call("verify t.csv").status == 1


def test_add_remove_history_and_compact(weather):
    added = succeed("add t.warm -12 secret").strip()
    assert warm.verify("t.warm", expect=added).facts == 5
    assert succeed("remove t.warm -12.0 secret").strip() == weather.digest()
    events = [line.split("\t")[1:] for line in succeed("history t.warm -12").splitlines()]
    assert events == [["add", "secret", "1"], ["remove", "secret", "1"]]
    assert succeed("compact t.warm").strip() == weather.digest()
    assert b"secret" not in Path("t.warm").read_bytes()
    assert call("history t.warm -12").status == 1


def test_a_table_is_added_or_removed_whole_or_not_at_all(weather):
    rows = "k,v\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(100))
    write("more.csv", rows)
    write("bad.csv", rows + "oops,a\n")
    write("absent.csv", rows + "7,a\n")
    assert "line 102" in refusal("add t.warm --from bad.csv")
    assert warm.load("t.warm").digest() == weather.digest()
    succeed("add t.warm --from more.csv")
    assert "line 102" in refusal("remove t.warm --from absent.csv")
    assert len(warm.load("t.warm")) == 104
    assert succeed("remove t.warm --from more.csv").strip() == weather.digest()


def test_typed_keys_and_values_can_be_named():
    stored(encode.Symbol(), [(7, 1), (7, "1"), (b"\0", True)])
    assert "--key-type int" in call("recall t.warm 7").err
    assert succeed("recall t.warm 00 --key-type bytes") == "true\t1.000\n"
    succeed("remove t.warm 7 1 --key-type int --value-type int")
    assert warm.load("t.warm").items() == [(7, "1"), (b"\0", True)]


def test_merged_parts_equal_the_whole(weather):
    write("a.csv", "k,v\n-5,icy\n20,cool\n")
    write("b.csv", "k,v\n30,warm\n40,hot\n")
    for name in "ab":
        succeed(f"build {name}.csv --like t.warm -o {name}.warm")
    assert succeed("merge a.warm b.warm -o both.warm").strip() == weather.digest()
    succeed("build b.csv --resolution 1 -o b.warm --force")
    assert "b.warm does not fit a.warm" in refusal("merge a.warm b.warm -o new.warm")


def test_info():
    memory = stored(encode.Time(timedelta(minutes=90)), [(datetime(2024, 1, 1), "a")])
    info = json.loads(succeed("info t.warm --json"))
    expected = {"as": "time", "resolution": "90min", "seed": 3, "digest": memory.digest()}
    assert info.items() >= expected.items()
    assert "kind\tPhaseVectorMemory\n" in succeed("info t.warm")


def test_repair_rebuilds_damaged_fields(weather):
    sql("t.warm", "UPDATE pages SET body = zeroblob(length(body))")
    assert call("verify t.warm").status == 1
    assert succeed("repair t.warm -o new.warm").strip() == weather.digest()
    assert warm.verify("new.warm").facts == 4


def test_plot(weather):
    succeed("plot t.warm -o t.png")
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "warm.tables.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    write("t.parquet", b"")
    assert 'pip install ".[parquet]"' in refusal("build t.parquet -o t.warm")


def assert_round_trips(memory):
    for name in ("out.csv", "out.jsonl"):
        succeed(f"export t.warm -o {name} --force")
        assert succeed(f"build {name} --like t.warm -o 2.warm --force").strip() == memory.digest()


TIMES = [datetime(1, 1, 1, tzinfo=UTC), np.datetime64(1, "ns"), np.datetime64("-12000-01-01T05")]
AWKWARD = ["", " a", "=1", "'=1", "-", "a\nb", "a\n1,b", "a\r\nb", '"', "\\", "\0", "a;b\nc;d\ne;f"]
VALUES = [*AWKWARD, 1, 1.0, True, "1", -(10**30), float("inf"), b"", b"\xff"]


@pytest.mark.parametrize(
    ("encoder", "facts"),
    [
        (encode.Number(0.5), [(1.234, value) for value in VALUES] + [(1.234, 1)]),
        (encode.Number(1e30), [(1e-7, "a"), (-(2**100) - 1, "b"), (1e40, "c")]),
        (encode.Point(1, 3), [((1, -2.5, 2**60 + 1), "a")]),
        (encode.Point(1, 1), [((1,), "a")]),
        (encode.Geo(10), [((-33.9, 190), "a")]),
        (encode.Angle(1, 24), [(-0.1, "a")]),
        (encode.Time(timedelta(1)), [(time, "a") for time in TIMES]),
        (encode.Text(), [(key, "a") for key in [*AWKWARD, "Straße"]]),
        (encode.Symbol(), [(7, "a"), ("7", "b"), (b"7", "c")]),
        (encode.Symbol(), [("key", "value"), ("total", "5")]),
    ],
)
def test_export_then_build_gives_the_same_digest(encoder, facts):
    assert_round_trips(stored(encoder, facts))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.lists(st.tuples(*[st.text("a1 ,;\t|\n\r\"'\\=é")] * 2), min_size=1, max_size=8))
def test_any_text_survives_export(facts):
    assert_round_trips(stored(encode.Symbol(), facts))


def test_export_guards_formulas_and_nothing_else():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    stored(encode.Symbol(), [(text, text) for text in formulas])
    _, *rows = csv.reader(io.StringIO(succeed("export t.warm")))
    assert [cell[0] for row in rows for cell in row[:2]] == ["'"] * 12
    stored(encode.Number(1), [(-1, "-5"), (2, "'tis")])
    assert succeed("export t.warm") == "key,value\n-1,-5\n2,'tis\n"
    assert succeed("export t.warm --format jsonl").startswith('{"key": -1, "value": "-5"}\n')
    assert build("k,v\n1,'=1\n")[1] == "'=1"


def test_ctrl_c_in_an_export_leaves_the_old_file(weather, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    assert call("export t.warm -o t.csv --force").status == 130
    assert sorted(os.listdir()) == ["t.csv", "t.warm"]
    assert Path("t.csv").read_text() == WEATHER


def saved_kind(kind):
    """Saves it beside a table of its facts."""
    write("t.csv", "key,value\n" + "".join(map("{},{}\n".format, NAMES, LABELS)))
    structure = KINDS[kind]()
    structure.save("t.warm")
    return structure


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("ladder", {"kind": "HolographicMemory", "ladder_db": 6.5, "coupling": 1}),
        ("coupled", {"kind": "HolographicMemory", "ladder_db": 0, "coupling": 4}),
        ("quantized", {"kind": "FrozenMemory", "bits": 5, "solved": False}),
        ("solved", {"kind": "FrozenMemory", "solved": True, "capacity": 0}),
        ("coded", {"kind": "CodedStore", "value_bits": 3, "fingerprint_bits": 20}),
    ],
)
def test_every_kind_is_described_verified_compacted_and_repaired(kind, expected):
    digest = saved_kind(kind).digest()
    info = json.loads(succeed("info t.warm --json"))
    assert info.items() >= (expected | {"facts": 12, "digest": digest}).items()
    assert succeed("compact t.warm").strip() == digest
    assert json.loads(succeed(f"verify t.warm --json --expect {digest}"))["ok"]
    sql("t.warm", "UPDATE pages SET body = zeroblob(length(body) + 1)")
    assert call("verify t.warm").status == 1
    assert succeed("repair t.warm -o new.warm").strip() == digest


@pytest.mark.parametrize("kind", ["ladder", "coupled"])
def test_a_store_built_like_a_ladder_or_a_coupled_one_merges_with_it(kind):
    memory = saved_kind(kind)
    assert succeed("build t.csv --like t.warm -o like.warm").strip() == memory.digest()
    memory.insert_many(NAMES, LABELS)
    assert succeed("merge t.warm like.warm -o both.warm").strip() == memory.digest()
    assert succeed("add t.warm --from t.csv").strip() == memory.digest()
    assert succeed("remove t.warm --from t.csv").strip() == KINDS[kind]().digest()
    HolographicMemory(dim=2048, values=sorted(set(LABELS)), seed=3).save("flat.warm")
    assert "ladder_db=0 and coupling=1" in refusal("merge t.warm flat.warm -o new.warm")


@pytest.mark.parametrize("kind", ["ladder", "coupled", "quantized"])
def test_spread_and_quantized_fields_are_recalled(kind):
    saved_kind(kind)
    assert succeed("recall t.warm k1").startswith("v1\t")
    assert call("recall t.warm stranger")[:2] == (1, "")


def test_a_solved_field_is_recalled_only_as_a_guess():
    saved_kind("solved")
    assert "pass --guess" in refusal("recall t.warm k1")
    assert succeed("recall t.warm k1 --guess").startswith("v1\t")


@pytest.mark.parametrize("kind", ["quantized", "solved", "coded"])
def test_what_cannot_change_or_list_its_keys_says_so(kind):
    saved_kind(kind)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in ("add t.warm k v1", "remove t.warm k1 v1", "build t.csv --like t.warm -o n"):
        assert ("holds a CodedStore" if kind == "coded" else "is frozen") in refusal(command)
    assert "cannot be merged" in refusal("merge t.warm t.warm -o new.warm")
    assert "keeps no keys" in refusal("export t.warm")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command", ["recall t.warm k1", "history t.warm k1", "plot t.warm -o t.png"]
)
def test_a_command_for_memories_names_a_coded_store(command):
    saved_kind("coded")
    assert "holds a CodedStore, and this command takes a memory" in refusal(command)


def saved_bundle(kind, items, name="t.warm", seed=3):
    bundle = kind(dim=1000, active=5, seed=seed)
    bundle.update(items)
    bundle.save(name)
    return bundle


@both_bundles
def test_a_bundle_is_described_verified_compacted_and_repaired(kind):
    bundle = saved_bundle(kind, ["a", "b", "c"])
    digest, rate = bundle.digest(), bundle.false_positive_rate
    expected = {"kind": kind.__name__, "dim": 1000, "active": 5, "false_positive_rate": rate}
    assert json.loads(succeed("info t.warm --json")).items() >= (expected | {"facts": 3}).items()
    assert succeed("compact t.warm").strip() == digest
    assert json.loads(succeed(f"verify t.warm --json --expect {digest}"))["ok"]
    sql("t.warm", "UPDATE pages SET body = zeroblob(length(body))")
    assert call("verify t.warm").status == 1
    assert succeed("repair t.warm -o new.warm").strip() == digest


@both_bundles
def test_bundles_merge_with_their_like_and_report_when_overfull(kind, weather):
    saved_bundle(kind, range(10), "a.warm")
    saved_bundle(kind, range(10, 20), "b.warm")
    whole = saved_bundle(kind, range(20), "whole.warm")
    assert succeed("merge a.warm b.warm -o both.warm").strip() == whole.digest()
    saved_bundle(kind, range(20, 70), "more.warm")
    assert "warm: warning: " in call("merge both.warm more.warm -o full.warm").err
    saved_bundle(kind, [], "other.warm", seed=4)
    for stores in ("a.warm other.warm", "a.warm t.warm", "t.warm a.warm"):
        message = refusal(f"merge {stores} -o new.warm")
        assert "does not fit" in message
        assert "--like" not in message


@both_bundles
def test_a_command_for_memories_names_a_bundle_and_leaves_it_alone(kind):
    saved_bundle(kind, ["k"])
    write("t.csv", WEATHER)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in (
        "recall t.warm k",
        "add t.warm k v",
        "remove t.warm --from t.csv",
        "history t.warm k",
        "export t.warm",
        "plot t.warm -o t.png",
        "build t.csv --like t.warm -o new.warm",
    ):
        assert f"holds a {kind.__name__}" in refusal(command)
    assert "takes a memory that recalls values from cues" in refusal("add t.warm k")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
