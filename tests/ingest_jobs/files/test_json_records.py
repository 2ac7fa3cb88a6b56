import json
from datetime import date

import pytest

from catalog.model.errors import BadInput
from tests.shared_data import shared


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"a": 1, "b": "007"},\n {"b": "8", "c": "2024-01-15"}]'),
        ("a.jsonl", '{"a": 1, "b": "007"}\r\n\n{"b": "8", "c": "2024-01-15"}'),
        ("a.json", '{"a": 1, "b": "007"}\n{"b": "8", "c": "2024-01-15"}\n'),
        ("a.jsonl", '[\n{"a": 1, "b": "007"},\n {"b": "8", "c": "2024-01-15"}]'),
        ("a.json", '\ufeff{"rows": [{"a": 1, "b": "007"}, {"b": "8", "c": "2024-01-15"}]}'),
    ],
)
def test_records_become_rows(read, name, content):
    assert read(content, name).rows == [(1, "007", None), (None, "8", date(2024, 1, 15))]


def test_numbers_never_pass_through_a_float(read):
    table = read('[{"id": 123456789012345678901, "x": {"y": [0.10000000000000000001]}}]', "a.json")
    assert table.rows == [("123456789012345678901", '{"y":[0.10000000000000000001]}')]
    assert table.types == {"id": "VARCHAR", "x": "JSON"}


def test_what_python_writes_for_a_missing_number_is_a_number(read):
    assert str(read('[{"a": NaN}, {"a": -Infinity}, {"a": 1E5}]', "a.json").column("a")) == (
        "[nan, -inf, 100000.0]"
    )


def test_a_line_that_is_an_array_is_one_row(read):
    assert read("[1, 2]\n[3]\n", "a.jsonl").rows == [("[1,2]",), ("[3]",)]


def test_a_late_key_and_a_late_type_are_seen(read):
    table = read('{"a": 1}\n' * 5000 + '{"a": "one", "A": ""}\n{}\n', "a.jsonl")
    assert table.rows[-3:] == [("1", None), ("one", ""), (None, None)]
    assert "mixes numbers and text" in table.notes


def test_what_wraps_the_rows_is_kept_on_each(read):
    table = read('{"page": 3, "data": [{"a": 1}, {"a": 2}]}', "a.json")
    assert (list(table.types), table.rows) == (["a", "document_page"], [(1, 3), (2, 3)])


def test_two_lists_need_a_choice(read):
    content = '{"x": [{"a": 1}], "y": [{"b": 2}]}'
    with pytest.raises(BadInput, match=r"'x' or 'y'.*--records"):
        read(content, "a.json")
    assert read(content, "a.json", records="y").rows == [(2, '[{"a":1}]')]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[{"a": 1},\n{"a": 2}', ":2: .*cut short"),
        ("a.json", '[{"a": 1},\n]', ":2: .*not JSON"),
        ("a.jsonl", '{"a": 1}\n{"a": "x', ":2: .*cut short"),
        ("a.jsonl", '{"a": 1}\n{"a": 1, "a": 2}', ":2: .*'a' twice"),
        ("a.json", '[{"a": "\\ud83d"}]', "half of a Unicode character"),
        ("a.json", '[{"\\ud83d": 1}]', "half of a Unicode character"),
        ("a.json", "[]", "empty"),
        ("a.json", "a,b\n1,2\n", "not JSON"),
        ("a.geojson", '[{"a": 1}]', "not GeoJSON"),
    ],
)
def test_broken_json_is_refused(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(content, name)


def test_endless_nesting_is_refused(read):
    with pytest.raises(BadInput, match=r":1: .*nested too deeply"):
        read("[" * 100_000, "a.json")


@pytest.mark.parametrize("path", sorted(shared("geojson").iterdir()), ids=lambda path: path.name)
def test_real_geojson_keeps_every_feature_property_and_coordinate(read_all, path):
    features = json.loads(path.read_text(encoding="utf-8"))["features"]
    [table] = read_all(path)
    assert list(map(json.loads, table.column("geometry"))) == [f["geometry"] for f in features]
    for name in features[0]["properties"]:
        assert table.column(name) == [feature["properties"][name] for feature in features]
