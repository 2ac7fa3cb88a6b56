import json
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from ingest_jobs.web.flatten import Flattening, Survey


def test_names_that_collide_each_keep_their_value(sqlite_catalog, serve, sql):
    record = {"userId": 1, "user_id": 2, "User ID": 3, "user_id_2": 4, "_lakelogic_source": 5}
    report = sqlite_catalog.connectors.rest(serve(lambda _: [record]).url, table="s_a.t")
    columns = {line["path"]: line["column"] for line in report.flattening_log}
    assert columns["$[*].user_id"] == "user_id"
    assert list(columns)[2] == "$[*]['User ID']"
    assert sql(f"SELECT {', '.join(columns.values())} FROM s_a.t") == [(1, 2, 3, 4, 5)]


def test_no_value_is_changed_to_fit_a_type(sqlite_catalog, serve, sql):
    body = """[
        {"zip": "007", "id": 123456789012345678901, "n": 1, "mixed": 1, "x": 0.1234567890123456789},
        {"zip": "010", "id": 2, "n": 2.5, "mixed": true, "x": 1.5}
    ]"""
    sqlite_catalog.connectors.rest(serve(lambda _: body).url, table="s_a.t")
    assert sql("SELECT zip, id, n, mixed, x FROM s_a.t") == [
        ("007", "123456789012345678901", 1.0, "1", "0.1234567890123456789"),
        ("010", "2", 2.5, "true", "1.5"),
    ]


def test_lists_become_stamped_child_tables(sqlite_catalog, serve, sql):
    orders = [
        {"no": 1, "ship": {"city": "Oslo"}, "lines": [{"sku": "a"}, {"sku": "b"}], "raw": {"k": 1}},
        {"no": 2, "lines": {"sku": "c"}},
    ]
    url = serve(lambda _: orders).url
    sqlite_catalog.connectors.rest(url, table="s_a.t", keep_json=["raw"])
    assert sql(
        "SELECT no, ship__city, raw, sku, _list_index, l._lakelogic_source "
        "FROM s_a.t JOIN s_a.t__lines l ON l._parent_row_id = t._row_id ORDER BY sku"
    ) == [
        (1, "Oslo", '{"k":1}', "a", 0, url),
        (1, "Oslo", '{"k":1}', "b", 1, url),
        (2, None, None, "c", 0, url),
    ]


KEYS = st.sampled_from(["a", "A", "a_", "b", "a__b", "a b", "", "value", "_row_id", "a_2"])
JSON = st.recursive(
    st.text("xyz", min_size=1, max_size=3) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


def letters(value):
    if isinstance(value, dict):
        value = list(value.values())
    return "".join(map(letters, value)) if isinstance(value, list) else value or ""


@given(st.lists(JSON, max_size=4))
def test_every_value_lands_in_a_logged_column(records):
    survey = Survey()
    for record in records:
        survey.add(record)
    flattening = Flattening(survey, "t", "$[*]", {})
    logged = [(line["table"], line["column"]) for line in flattening.log]
    rows = [each for record in records for each in flattening.rows(record)]
    kept = [v for table, row in rows for column, v in row.items() if (table.name, column) in logged]

    assert len(set(logged)) == len(logged)
    assert Counter(c for c in json.dumps(kept) if c in "xyz") == Counter(letters(records))
