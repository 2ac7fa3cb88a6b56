"""No value changes, and no row is repeated, without a word."""

import json
from datetime import date
from decimal import Decimal

import pytest

from catalog.model.errors import BadInput

LONG_ID = 2**53 + 1
STAMPED = "lineage: {enabled: true}\n"
LANDING = "source: {type: landing, path: in/, options: {%s}}\n"


def test_a_decimal_keeps_the_digits_that_were_written(bench):
    bench.contract(fields="a:decimal")
    assert not bench.run("a\n123456789012.123\n9999999999999.99\n").warnings
    assert bench.values("a") == [Decimal("123456789012.123"), Decimal("9999999999999.99")]


@pytest.mark.slow
@pytest.mark.parametrize("bad_row", ["", "x\n"])
@pytest.mark.parametrize(
    ("type_", "values"),
    [
        ("decimal(9,2)", "1.005\n2.50\n"),
        ("decimal(20,2)", "1234567890123456.785\n1234567890123456.780\n"),
        ("double", f"{LONG_ID}\n10000000\n"),
        ("double", f"{10**22 + 1}\n{10**22}\n"),
    ],
)
def test_rounding_is_counted(bench, type_, values, bad_row):
    bench.contract(fields=f"a:{type_}")
    warnings = bench.run(f"a\n{values}{bad_row}").warnings
    assert any(each.startswith("1 value(s) of a were rounded") for each in warnings)


def test_a_computed_number_is_meant_to_be_rounded(bench):
    bench.contract(
        "transformations: [{derive: {field: third, sql: n / 3}}]", fields="n:int third:decimal(9,2)"
    )
    assert not bench.run("n\n1\n").warnings
    assert bench.values("third") == [Decimal("0.33")]


def test_a_number_past_the_largest_double_is_not_infinity(bench):
    bench.contract(fields="a:double")
    assert bench.run("a\n1e999\n1.5\n").counts.by_rule == {"a_type": 1}


def test_a_list_converts_only_if_each_item_does(bench):
    split = "transformations: [{phase: pre, split: {field: a, delimiter: ' '}}]"
    bench.contract(split, fields="a:array<int>")
    assert bench.run([{"a": "1.5 2"}, {"a": "x 1"}, {"a": "1 2"}]).counts.by_rule == {"a_type": 2}
    assert bench.values("a") == [[1, 2]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("type_", "kept", "refused"),
    [
        (
            "struct<n:int,day:date>",
            {'{"day": "2024-01-02", "N": 1}': {"n": 1, "day": date(2024, 1, 2)}}
            | {'{"n": 2, "other": null}': {"n": 2, "day": None}},
            ['{"n": 1, "other": 2}', '{"n": 1.5}', '{"n": "x"}', '{"n": 1, "n": 2}', "[1]", "x"],
        ),
        (
            "map<int,decimal(4,2)>",
            {'{"1": 1.25, "2": null}': {1: Decimal("1.25"), 2: None}, "{}": {}},
            ['{"x": 1}', '{"1": "x"}', '{"1": 1, "01": 2}', '{"1": 1.255}'],
        ),
        (
            "array<struct<ids:array<int>>>",
            {f'[{{"ids": [{LONG_ID}, null]}}, null]': [{"ids": [LONG_ID, None]}, None], "[]": []},
            ['[{"ids": [1.5]}]', '[{"ids": [], "other": 1}]', '{"ids": []}'],
        ),
    ],
)
def test_json_converts_only_if_all_of_it_is_kept(bench, type_, kept, refused):
    bench.contract(fields=f"id:int a:{type_}")
    rows = [{"id": n, "a": text} for n, text in enumerate([*kept, None, *refused])]
    assert bench.run(rows).counts.by_rule == {"a_type": len(refused)}
    assert [value for _, value in bench.values("id, a")] == [*kept.values(), None]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("type_", "value"),
    [
        ("struct<b:int,a:string,c:date>", {"b": 2, "a": "1", "c": None}),
        ("map<string,int>", {"a": 1, "b": 2}),
    ],
)
@pytest.mark.parametrize("made_by", ["NAMED_STRUCT", "MAP"])
def test_members_convert_by_name_and_none_is_dropped(bench, type_, value, made_by):
    step = {"derive": {"field": "s", "sql": f"{made_by}('a', a, 'b', b, 'other', other)"}}
    bench.contract(f"transformations: [{step}]", fields=f"s:{type_}")
    rows = [
        {"a": "1", "b": b, "other": other} for b, other in (("2", None), ("x", None), ("2", "y"))
    ]
    result = bench.run(rows)
    assert result.counts.by_rule == {"s_type": 2}
    assert bench.values("s") == [value | ({"other": None} if "map" in type_ else {})]


def test_numbers_in_json_keep_their_digits(bench):
    bench.contract(
        LANDING % ""
        + """model: {fields: [{name: tags, type: "array<string>"},
          {name: line, type: "struct<v: string, price: decimal(20,2)>"}]}"""
    )
    long_text = '1 "2.0" ' * 20_000
    bench.file(
        "in/a.jsonl",
        f'{{"tags": [1.10, -1e3, {{"a":[1.50,""]}}, "\\\\", {json.dumps(long_text)}], '
        '"line": {"v": 2.10, "price": 1234567890123456.78}}\n'
        '{"line": {"price": 1.0000000000000000001}}\n',
    )
    assert bench.run().counts.by_rule == {"line_type": 1}
    assert bench.values("tags") == [["1.10", "-1e3", '{"a":[1.50,""]}', "\\", long_text]]
    assert bench.values("line") == [{"v": "2.10", "price": Decimal("1234567890123456.78")}]


def test_explode_and_json_extract_keep_the_digits_of_numbers(bench):
    bench.contract(
        """transformations:
        - explode: {field: lines, output: line}
        - json_extract: {field: v, source: line, path: $.v}
        - json_extract: {field: price, source: line, path: $.p2, cast: "decimal(20,2)"}"""
    )
    line = '{"v":1.10,"p2":1234567890123456.78}'
    bench.run([{"lines": f"[{line}]"}])
    assert bench.values("line, v, price") == [(line, "1.10", Decimal("1234567890123456.78"))]


@pytest.mark.parametrize("bad_row", ["", "x\n"])
def test_a_date_is_the_day_as_written(bench, bad_row):
    bench.contract(fields="a:date")
    bench.run(f"a\n2024-01-01T23:30:00-05:00\n2024-01-01 23:30:00 -0500\n{bad_row}")
    assert bench.values("a") == [date(2024, 1, 1)] * 2


def test_one_bad_value_does_not_change_what_the_others_mean(bench):
    bench.contract(LANDING % "decimal: ',', date_order: dmy", fields="n:double day:date")
    bench.file("in/a.csv", "n;day\n1.000;01.02.2024\n2,5;02.02.2024\nx;x\n")
    assert str(bench.run().counts) == "3 read = 2 written + 1 quarantined"
    assert bench.values("n, day") == [(2.5, date(2024, 2, 2)), (1000, date(2024, 2, 1))]


@pytest.mark.parametrize("runs", [1, 2])
def test_a_long_id_is_not_rounded_to_sit_beside_a_fraction(bench, runs):
    bench.contract(LANDING % "")
    bench.file("in/a.csv", f"id,n\n{LONG_ID},10000000\n")
    if runs == 2:
        bench.run()
    bench.file("in/b.csv", "id,n\n1.5,1.5\n")
    bench.run()
    assert bench.values("id, n") == [("1.5", 1.5), (str(LONG_ID), 10000000.0)]


def test_an_integer_is_not_lost_beside_a_narrow_decimal(bench):
    bench.contract(
        "transformations: [{coalesce: {field: c, sources: [a, b]}}]", fields="a:decimal(4,2) b:int"
    )
    bench.run("a,b\n1.25,1\n,123456\n")
    assert bench.values("c") == [Decimal("1.25"), 123456]


def test_a_fault_in_a_file_names_a_setting_and_is_recorded_without_the_value(bench):
    bench.contract(LANDING % "")
    bench.file("in/a.csv", "id,name\n1,Ann\n2,Bo\n3,Cy,cy@example.com\n")
    with pytest.raises(BadInput, match=r"cy@example.com.*`source.options.ragged`"):
        bench.run()
    [failure] = bench.warehouse.history("shop.t")
    assert "a.csv:4: This row has 3 values" in failure.error
    assert "cy@" not in failure.error

    bench.contract(LANDING % "ragged: true")
    assert bench.run().counts.written == 3
