from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest_jobs.files import readings


def column_of(*values, delimiter=";"):
    return "".join(f'k{delimiter}"{value}"\n' for value in ("v", *values))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1", " -2 ", "9007199254740993"], [1, -2, 9007199254740993]),
        (["1", "2.5", "1e-05", ".5"], [1.0, 2.5, 0.00001, 0.5]),
        (["106.57998579307912"], [106.57998579307912]),
        (["1,5", "1.234,25", "1 000,5"], [1.5, 1234.25, 1000.5]),
        (["1,234.5", "12"], [1234.5, 12.0]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["true", "FALSE"], [True, False]),
        (["13/01/2024", "01/02/2024"], [date(2024, 1, 13), date(2024, 2, 1)]),
        (["1/13/2024", "1/2/2024"], [date(2024, 1, 13), date(2024, 1, 2)]),
        (["07 Feb 2024", "March 3, 2024"], [date(2024, 2, 7), date(2024, 3, 3)]),
        (["2024-03-01 08:15:00 -0700"], [datetime(2024, 3, 1, 15, 15, tzinfo=UTC)]),
        (["2024-03-01T08:15+05:30"], [datetime(2024, 3, 1, 2, 45, tzinfo=UTC)]),
        (["1/13/2024 1:05 PM"], [datetime.fromisoformat("2024-01-13T13:05")]),
    ],
)
def test_values_get_their_type(read, written, expected):
    values = read(column_of(*written)).column("v")
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.slow
@pytest.mark.parametrize(
    "written",
    [
        ["1", "007"],
        ["1.5", "01.5"],
        ["1", "+4930123"],
        ["1", "12345678901234567890"],
        ["0.5", "9007199254740993", "1.5"],
        ["0.5", "0.12345678901234567890"],
        ["1", "12E3"],
        ["1", "1_000"],
        ["1", "0x1F"],
        ["1.5", "NaN"],
        ["1.5", "2,5"],
        ["2024-01-01", "2024-02-30"],
        ["2024-01-01 10:00:00", "2024-01-01 10:00:00+02"],
        ["2024-01-01 10:00:00", "2024-01-01 10:00:00.1234567"],
        ["13/01/2024", "01/13/2024"],
    ],
)
def test_one_value_that_would_change_keeps_the_column_text(read, written):
    table = read(column_of(*written))
    assert table.column("v") == written
    assert f"{written[1]!r} on line 3" in table.notes


@pytest.mark.parametrize(
    ("written", "option", "expected"),
    [
        ("01/02/2024", {"date_order": "dmy"}, date(2024, 2, 1)),
        ("01/02/2024", {"date_order": "mdy"}, date(2024, 1, 2)),
        ("1.234", {"decimal": "."}, 1.234),
        ("1.234", {"decimal": ","}, 1234),
        ("1,234", {"decimal": "."}, 1234),
        ("1,234", {"decimal": ","}, 1.234),
    ],
)
def test_an_ambiguous_value_stays_text_until_an_option_settles_it(read, written, option, expected):
    table = read(column_of(written))
    assert table.column("v") == [written]
    assert f"{written!r} on line 2 can be read in two ways" in table.notes
    assert f"--{next(iter(option)).replace('_', '-')}" in table.notes
    assert read(column_of(written), **option).column("v") == [expected]


def test_another_column_can_settle_it(read):
    table = read("a;b\n1.234;2,5\n")
    assert table.rows == [(1234, 2.5)]
    assert "points between thousands" in table.notes


def test_between_commas_a_point_is_decimal(read):
    assert read(column_of("1.234", delimiter=",")).column("v") == [1.234]


def test_a_column_that_begins_empty_is_typed_by_its_later_values(read):
    assert read(column_of(*[""] * 3000, "5")).column("v")[-2:] == [None, 5]


def test_spellings_of_null_and_text_columns_can_be_named(read):
    table = read("a,b\n1,1.10\nn/a,2.20\n", nulls=("n/a",), text_columns=("B",))
    assert table.rows == [(1, "1.10"), (None, "2.20")]


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.from_regex(r"[-+]?[0-9]{1,21}(\.[0-9]{1,19})?", fullmatch=True), min_size=1))
def test_a_number_is_kept_exactly_or_as_text(read, written):
    for text, value in zip(written, read(column_of(*written)).column("v"), strict=True):
        assert value == text or Decimal(repr(value)) == Decimal(text)


@pytest.mark.slow
@pytest.mark.parametrize("reading", [r for r in readings.ANY if r.shortcut], ids=lambda r: r.type)
def test_a_shortcut_lets_through_no_value_that_would_change(reading):
    """Every text one character away from a plain one."""
    plain = ["120", "12.50", "2024-01-15", "2024-01-15 10:20:30", "true"]
    plain += ["2024-01-15 10:20:30.5", "12024-01-15", "0001-01-15 (BC)", "infinity"]
    near = {
        text[:at] + mark + text[at + replaced :]
        for text in plain
        for at in range(len(text) + 1)
        for mark in "0+-_.,:/ eExTZ"
        for replaced in (0, 1)
    }
    texts = f"(SELECT t, {reading.convert('t')} AS v FROM unnest({sorted(near)}) AS texts(t))"
    passed = f"SELECT t FROM {texts} WHERE {reading.guard('t', 'v')}"
    with duckdb.connect() as db:
        assert db.sql(passed).fetchall()
        assert db.sql(f"{passed} AND NOT {reading.test('t')}").fetchall() == []


@pytest.mark.slow
def test_a_wide_sparse_table(read):
    header = ",".join(f"h{n}" for n in range(900))
    assert read(f"{header}\n{'1,,x,' * 299}1,,x\n").rows == [(1, None, "x") * 300]


def test_each_of_many_ambiguous_columns_has_its_note(read):
    notes = read(
        ",".join(f"c{n}" for n in range(30)) + "\n" + "01/02/2024," * 29 + "1/2/2024"
    ).notes
    assert notes.count("can be read in two ways") == 30
    assert notes.count("'01/02/2024' on line 2") == 20
