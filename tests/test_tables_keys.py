"""Numbers and dates in key columns, and the encoder that is chosen for them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from test_cli_support import build, call, in_empty_folder, refused_build  # noqa: F401
from warm import encode
from warm.tables import survey

NUMBER = "--as number --resolution 1"
TIME = "--as time --resolution 1h"


def table(cells, separator="\t"):
    return f"k{separator}v\n" + "".join(f'"{cell}"{separator}{n}\n' for n, cell in enumerate(cells))


def keys(cells, options, separator="\t"):
    facts = build(table(cells, separator), options).items()
    return [key for key, _ in sorted(facts, key=lambda fact: int(fact[1]))]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1\xa0234,5", "1'000", "1e3", "+2"], [1234.5, 1000, 1000, 2]),
        (["−5", "(6.5)", "7-", "１２", "12,34,567"], [-5, -6.5, -7, 12, 1234567]),
        (["9007199254740993", "0.5", "9007199254740995.0"], [2**53 + 1, 0.5, 2**53 + 3]),
        (["1e23", "100,000,000,000,000,000,001"], [10**23, 10**20 + 1]),
    ],
)
def test_spellings_of_numbers(cells, numbers):
    assert keys(cells, NUMBER) == numbers


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "1_0", "10²", "5%", "1,23,4", "-", "1 2"])
def test_what_is_not_a_number_is_named(cell):
    assert f"line 3, column 'k': '{cell}' is not a" in refused_build(table(["1", cell]), NUMBER)


@pytest.mark.parametrize(
    ("cell", "separator"), [("1.234", "\t"), ("1,234", "\t"), ("1.234", ";"), ("1,234", ",")]
)
def test_an_unsettled_mark_is_refused(cell, separator):
    message = refused_build(table(["5", cell], separator), NUMBER)
    assert f"line 3, column 'k': '{cell}' may be" in message
    assert "--decimal" in message
    assert keys([cell], f"{NUMBER} --decimal comma", separator) == [1.234 if "," in cell else 1234]


def test_the_separator_settles_its_usual_mark():
    assert keys(["1.234"], NUMBER, ",") == keys(["1,234"], NUMBER, ";") == [1.234]


def test_a_late_row_settles_an_early_one():
    rows = "k\tv\n1.234\tfirst\n" + f"5\t{'x' * 1000}\n" * 200 + "0,5\tlast\n"
    assert build(rows, NUMBER)[1234] == "first"


def test_two_marks_in_one_table_are_refused():
    assert "which '0.5' on line 2 has" in refused_build(table(["0.5", "0,5"]), NUMBER)
    rows = '{"key": "1,5", "value": "a"}\n{"key": 1.234, "value": "b"}\n'
    assert "line 1, column 'key'" in refused_build(rows, NUMBER, "t.jsonl")


def test_points_keep_large_ints():
    memory = build(f"x,y,v\n{2**60 + 1},0.5,a\n{2**60 + 3},0.5,b\n", "--key x,y")
    assert memory.encoder == encode.Point(2)
    assert memory.items() == [((2**60 + 1, 0.5), "a"), ((2**60 + 3, 0.5), "b")]


def test_places_follow_the_names_of_their_columns():
    memory = build("Longitude\tLatitude\tv\n2,349\t48,853\ta\n", "--key longitude,latitude")
    assert memory.items() == [((48.853, 2.349), "a")]
    message = refused_build("lat,lon,v\n1,2,a\n\n91,2,b\n", "--resolution 5km")
    assert "line 4, columns 'lat', 'lon': latitude 91" in message


def test_spellings_of_times():
    cells = [
        "2024-01-31T13:05",
        "2024-01-31 14:05:00+01:00",
        "2024-01-31T08:05:00.000-0500",
        "2024/1/31 13:05 UTC",
        "31/01/2024 13:05",
        "31.1.2024, 13:05",
        "31-Jan-2024 1:05 PM",
        "January 31st, 2024 at 1:05pm",
        "Wed, 31 Jan 2024 13:05:00 GMT",
        "20240131T130500Z",
        "Jan-31-2024 13:05",
        "2024-Jan-31 13:05",
        "2024. 01. 31. 13:05",
        "2024年1月31日 13:05",
    ]
    assert keys(cells, TIME) == [datetime(2024, 1, 31, 13, 5, tzinfo=UTC)] * len(cells)
    assert keys(["2024-01-31 12:00 am"], TIME) == [datetime(2024, 1, 31, tzinfo=UTC)]


def test_times_are_exact_and_wide():
    precise = "2024-01-31T13:05:00.123456789"
    assert keys([precise], TIME) == [np.datetime64(precise)]
    assert keys(["1066-10-14", "9999-12-31"], TIME) == [
        datetime(1066, 10, 14, tzinfo=UTC),
        datetime(9999, 12, 31, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    ("cells", "options", "month"),
    [
        (["01/02/2024", "13/02/2024"], "", 2),
        (["01/02/2024", "02/13/2024"], "", 1),
        (["01/02/2024"], "--date-order mdy", 1),
        (["01.02.2024"], "", 2),
        (["03/03/2024"], "", 3),
    ],
)
def test_the_order_of_day_and_month(cells, options, month):
    assert keys(cells, options)[0].month == month


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-01", "01/02/2024"], "--date-order"),
        (["13/02/2024", "02/13/2024"], "in the order of '13/02/2024' on line 2"),
        (["2024-01-01", "2023-02-29"], "is not a day of the calendar"),
        (["2024-01-01", "2024-01-01 24:00"], "no such time of day"),
        (["2024-01-01", "31/01/24"], "no century"),
        (["2024-01-01", "45293"], "is not a date"),
        (["2024-01-01", "2024-01-01 12:00 EST"], "is not a date"),
    ],
)
def test_doubtful_times_are_named(cells, message):
    refusal = refused_build(table(cells), TIME)
    assert "line 3, column 'k'" in refusal
    assert message in refusal


@pytest.mark.parametrize(
    ("cells", "encoder", "said"),
    [
        (["20", "30", "40", "1000"], encode.Number(10), "--as number --resolution 10"),
        (["0.2", "0.3"], encode.Number(0.1), "--as number --resolution 0.1"),
        ([2**70, 2**70 + 3], encode.Number(2), "--as number --resolution 2"),
        (["31.01.2024", "1.2.2024"], encode.Time(timedelta(1)), "--as time --resolution 1d"),
        (["007", "12"], encode.Symbol(), "--as symbol"),
        (["NA", "NO", "A17"], encode.Symbol(), "--as symbol"),
        (["10.0.0.1", "10.0.0.2"], encode.Symbol(), "--as symbol"),
        (["Oslo", "Cape Town", "1984"], encode.Text(), "--as text"),
    ],
)
def test_the_choice_of_encoder_is_reported(cells, encoder, said):
    assert build(table(cells)).encoder == encoder
    assert f"chose {said}\n" in call("build t.csv -o other.warm").err


@pytest.mark.parametrize("stray", ["n/a", '"1\n2"', "1 2", "1.2.3"])
def test_a_stray_is_found_after_whole_blocks_of_plain_numbers(stray):
    rows = "".join(f"{n}.5,v\n" for n in range(20_000))
    message = refused_build(f"k,v\n{rows}{stray},v\n")
    assert "line 20002" in message
    assert "is not a number, as 20,000 of the 20,001 keys are" in message


def test_one_stray_word_does_not_turn_numbers_into_text():
    assert "line 3, column 'k': 'n/a' is not a number" in refused_build(table(["1", "n/a", "3"]))


def test_resolutions_of_places_and_angles():
    # At 60 degrees north, a degree of longitude is 56 km.
    assert build("lat,lon,v\n60,179.5,a\n60,-179.5,b\n").encoder == encode.Geo(50)
    assert build(table(["0", "365", "10"]), "--as angle").encoder == encode.Angle(5)
    assert build(table(["0", "23"]), "--as angle --period 24").encoder == encode.Angle(5, 24)


@pytest.mark.parametrize("key", ["x", "x,y"])
def test_the_choice_ignores_the_order_of_rows(key, rng, monkeypatch):
    monkeypatch.setattr(survey, "MOST_KEYS", 50)
    rows = [f"{x:.2f},{y:.2f},{'v' * 400}\n" for x, y in rng.lognormal(5, 2, (600, 2))]
    orders = (rows, rows[::-1], sorted(rows, key=lambda row: float(row.split(",")[0])))
    digests = {
        build("x,y,v\n" + "".join(order), f"--key {key} --value v").digest() for order in orders
    }
    assert len(digests) == 1
