from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.model.errors import BadInput, RunFailed
from tests.ingest_jobs.contracts.workbench import Workbench

SALES = [
    {"shop": "a", "month": "jan", "amount": 1},
    {"shop": "a", "month": "jan", "amount": 2},
    {"shop": "a", "month": "feb", "amount": 4},
    {"shop": "b", "month": "feb", "amount": 8},
]
PEOPLE = [{"id": 1, "name": "x"}, {"id": 1, "name": "y"}, {"id": 2, "name": "z"}]
LINK = "links: [{name: people, path: people.jsonl}]\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "rows", "columns", "expected"),
    [
        ("rename: {from: a, to: b}", [{"a": 1}], "b", [1]),
        ("rename: {mappings: {a: b, b: a}}", [{"a": 1, "b": 2}], "a, b", [(2, 1)]),
        ("derive: {field: b, sql: a * 2}", [{"a": "1.5"}], "b", [3.0]),
        ("derive: {field: b, sql: CAST(a AS INT)}", [{"a": 1.9}, {"a": -1.9}], "b", [-1, 1]),
        ("derive: {field: b, sql: 1 / a}", [{"a": 0}, {"a": 2}], "b", [0.5, None]),
        (
            "derive: {field: b, sql: to_date(a)}",
            [{"a": "2026-03-01 10:00:00"}],
            "b",
            [date(2026, 3, 1)],
        ),
        ("upper: {fields: [a]}", [{"a": "é"}], "a", ["É"]),
        ("trim: {fields: [a], side: left}", [{"a": "\t x "}], "a", ["x "]),
        ("cast: {columns: {a: int}}", [{"a": "007"}], "a", [7]),
        ("coalesce: {field: a, default: 0}", [{"a": None}, {"a": 2}], "a", [0, 2]),
        ("split: {field: a, delimiter: '|', output: b}", [{"a": "x|y."}], "b", [["x", "y."]]),
        ("map_values: {field: a, mapping: {1: one}}", [{"a": 1}, {"a": 2}], "a", ["2", "one"]),
        ('map_values: {field: a, mapping: {"it\'s": 1}, default: 0}', [{"a": "it's"}], "a", [1]),
        (
            "json_extract: {field: b, source: a, path: $.x.y}",
            [{"a": {"x": {"y": "z"}}}],
            "b",
            ["z"],
        ),
        (
            "bucket: {field: b, source: a, default: big,"
            " bins: [{label: none, eq: 0}, {label: few, gt: 0, lte: 5}]}",
            [{"a": 0}, {"a": 5}, {"a": 6}],
            "a, b",
            [(0, "none"), (5, "few"), (6, "big")],
        ),
        (
            "date_diff: {field: c, from_col: a, to_col: b}",
            [{"a": "2026-02-28 23:00", "b": "2026-03-01 01:00"}],
            "c",
            [1],
        ),
        (
            "date_diff: {field: c, from_col: a, to_col: b, unit: hours}",
            [{"a": "2026-03-01 10:50", "b": "2026-03-01 13:10"}],
            "c",
            [2],
        ),
        (
            "date_diff: {field: c, from_col: a, to_col: b, unit: months}",
            [{"a": "2025-11-30", "b": "2026-02-01"}],
            "c",
            [3],
        ),
        (
            "date_range_explode: {output: c, start_col: a, end_col: b, interval: 1w}",
            [{"a": "2026-03-01", "b": "2026-03-09"}, {"a": "2026-03-02", "b": "2026-03-01"}],
            "c",
            [date(2026, 3, 1), date(2026, 3, 8), None],
        ),
        ("explode: {field: a}", [{"a": ["x", "y"]}, {"a": []}], "a", ["x", "y", None]),
        (
            "deduplicate: {on: [shop], sort_by: [amount], order: asc}",
            SALES,
            "shop, amount",
            [("a", 1), ("b", 8)],
        ),
        ("deduplicate: {by: [id]}", PEOPLE[::-1], "name", ["x", "z"]),
        (
            "pivot: {id_vars: [shop], pivot_col: month, value_col: amount, values: [jan, feb],"
            " agg: sum, fill_value: 0}",
            SALES,
            "shop, amount_jan, amount_feb",
            [("a", 3, 4), ("b", 0, 8)],
        ),
        (
            "pivot: {id_vars: [shop], pivot_col: month, value_col: amount, values: [jan],"
            " agg: last}",
            SALES,
            "amount_jan",
            [2, None],
        ),
        (
            "unpivot: {id_vars: [id], value_vars: [a, b], value_aliases: {a: first}}",
            [{"id": 1, "a": 2, "b": 3.5}],
            "key, value",
            [("b", 3.5), ("first", 2.0)],
        ),
        (
            "rollup: {group_by: [shop], aggregations: {total: SUM(amount)}, keys: month}",
            SALES,
            "shop, total, _lakelogic_rollup_keys, _lakelogic_rollup_keys_count",
            [("a", 7, ["feb", "jan"], 2), ("b", 8, ["feb"], 1)],
        ),
        (
            "lookup: {field: who, reference: people, on: a, key: id, value: name,"
            " default_value: '?'}",
            [{"a": "2"}, {"a": "x"}],
            "who",
            ["?", "z"],
        ),
        (
            "join: {reference: people, on: id, key: id, fields: [name], prefix: p_}",
            [{"id": 2, "name": "own"}],
            "name, p_name",
            [("own", "z")],
        ),
    ],
)
def test_a_step(bench, step, rows, columns, expected):
    bench.file("people.jsonl", PEOPLE)
    bench.contract(f"{LINK if 'people' in step else ''}transformations: [{{{step}}}]")
    bench.run(rows)
    assert bench.values(columns) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "rows", "summary"),
    [
        ("filter: amount > 1", SALES, "4 read = 3 written + 1 filtered"),
        (
            "join: {reference: people, on: id, key: id, fields: [name], type: inner}",
            [{"id": 1}, {"id": 3}],
            "2 read + 1 added = 2 written + 1 filtered",
        ),
        (
            "sql: SELECT s.id, name FROM source s JOIN people p ON p.id = s.id",
            [{"id": 1}, {"id": 3}],
            "2 read + 1 added = 2 written + 1 filtered",
        ),
        (
            "unpivot: {id_vars: [id], value_vars: [a, b]}",
            [{"id": 1, "a": 1, "b": 2}, {"id": 2, "a": None, "b": None}],
            "2 read + 1 added = 2 written + 1 filtered",
        ),
        (
            "sql: SELECT shop, SUM(amount) AS total FROM source WHERE amount < 8 GROUP BY 1",
            SALES,
            "4 read = 1 written + 1 filtered + 2 aggregated",
        ),
        ("sql: SELECT DISTINCT shop FROM source", SALES, "4 read = 2 written + 2 deduplicated"),
        (
            "sql: SELECT shop FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount)"
            " AS n FROM source) WHERE n = 1",
            SALES,
            "4 read = 2 written + 2 deduplicated",
        ),
        ("cast: {columns: {month: int}}", SALES, "4 read = 0 written + 4 quarantined"),
        (
            "explode: {field: a}",
            [{"a": "[1, 2]"}, {"a": "no"}],
            "2 read + 1 added = 2 written + 1 quarantined",
        ),
        (
            "json_extract: {field: b, source: a, path: x}",
            [{"a": "{"}],
            "1 read = 0 written + 1 quarantined",
        ),
    ],
)
def test_every_row_is_accounted_for(bench, step, rows, summary):
    bench.file("people.jsonl", PEOPLE)
    bench.contract(f"{LINK}transformations:\n- {step}")
    counts = bench.run(rows).counts
    assert str(counts) == summary
    assert len(bench.rows()) == counts.written


def test_removed_rows_are_named_after_their_step(bench):
    bench.contract("transformations: [{filter: amount > 1}, {phase: pre, deduplicate: [month]}]")
    result = bench.run([*SALES, {"shop": "c", "month": "mar", "amount": None}])
    assert result.counts.by_rule == {"transformations[1]": 2, "transformations[0]": 1}
    steps = [
        (each["kind"], each["rows_in"], each["rows_out"]) for each in result.entry.details["steps"]
    ]
    assert steps == [("deduplicate", 5, 3), ("filter", 3, 2)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("type_", "good", "bad"),
    [
        (
            "int",
            {" 12 ": 12, "3.0": 3, "9007199254740993": 9007199254740993},
            ["1.5", "1e2", "0x1F", "1_0"],
        ),
        ("float", {"1e3": 1000.0, ".5": 0.5, "0.1": 0.1}, ["1,5", "1d", "nan"]),
        ("boolean", {"Yes": True, "0": False}, ["maybe"]),
        ("date", {"2026/3/1": date(2026, 3, 1)}, ["2026", "01/03/2026", "2026-02-30"]),
        (
            "timestamp",
            {
                "2026-03-01T12:00:00+02:00": datetime.fromisoformat("2026-03-01T10:00"),
                "2026-03-01 12:30": datetime.fromisoformat("2026-03-01T12:30"),
                "2026-03-01": datetime.fromisoformat("2026-03-01T00:00"),
            },
            ["12:00", "now"],
        ),
    ],
)
def test_a_value_is_converted_exactly_or_quarantined(bench, type_, good, bad):
    bench.contract(
        "transformations: [{phase: pre, derive: {field: v, sql: raw}}]",
        fields=f"raw:string v:{type_}",
    )
    result = bench.run([{"raw": each} for each in (*good, *bad, "")])
    assert dict(bench.values("raw, v")) == good | {"": None}
    assert bench.values("raw", "t_quarantine") == sorted(bad)
    assert result.counts.by_rule == {"v_type": len(bad)}


@pytest.mark.slow
def test_a_fraction_is_not_rounded_into_an_integer(bench):
    bench.contract(fields="n:int")
    bench.run([{"n": 1.0}, {"n": 1.5}])
    assert bench.values("n") == [1]
    assert bench.values("_lakelogic_errors", "t_quarantine") == [
        ["Rule failed: n_type (n cannot be read as bigint): 1.5"]
    ]


def test_a_bad_cast_in_sql_fails_the_run_and_quotes_no_value(bench):
    bench.contract("transformations: [{sql: SELECT CAST(a AS INT) AS a FROM source}]")
    with pytest.raises(RunFailed, match=r"t\.yaml:\d+: transformations\[0\] failed") as raised:
        bench.run([{"a": "ann@example.com"}])
    assert "ann@" not in str(raised.value) + bench.warehouse.history("shop.t")[-1].error


def test_a_misspelt_column_is_named_with_its_place(bench):
    bench.contract("transformations: [{lower: [shoop]}]")
    with pytest.raises(BadInput, match=r"t\.yaml:6: transformations\[0\]: .*Did you mean 'shop'"):
        bench.run(SALES)


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM shop.other",
        "SELECT * FROM read_csv('people.csv')",
        "WITH x AS (SELECT * FROM x) SELECT * FROM x",
        "DROP TABLE source",
        "SELECT 1; SELECT 2",
    ],
)
def test_sql_reads_only_the_declared_inputs(bench, query):
    bench.contract(f'transformations: [{{sql: "{query}"}}]')
    with pytest.raises(BadInput, match=r"transformations\[0\]: the SQL"):
        bench.run(SALES)


def test_names_and_values_stay_text(bench):
    odd = "a\"b`c. d'"
    bench.contract(r"""
        transformations:
        - rename: {from: x, to: "a\"b`c. d'"}
        - coalesce: {field: "a\"b`c. d'", default: "\\'); DROP TABLE t; -- ${x} :y"}
        """)
    bench.run([{"x": None}])
    assert bench.rows() == [{odd: "\\'); DROP TABLE t; -- ${x} :y"}]


@pytest.mark.slow
@settings(max_examples=10, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["1", "-1", "x", "9", None])), min_size=1)
)
def test_no_row_vanishes(tmp_path_factory, pairs):
    bench = Workbench(tmp_path_factory.mktemp("bench"))
    bench.contract(
        """
        quality: {row_rules: [{name: positive, sql: n > 0}]}
        transformations: [{filter: n < 5}, {deduplicate: [id]}]
        """,
        fields="id:int n:int",
    )
    counts = bench.run([{"id": id_, "n": n} for id_, n in pairs]).counts
    ones = [id_ for id_, n in pairs if n == "1"]
    assert bench.values("id") == sorted(set(ones))
    assert counts.deduplicated == len(ones) - len(set(ones))
    assert counts.filtered == sum(n == "9" for _, n in pairs)
    assert counts.quarantined == sum(n in ("-1", "x", None) for _, n in pairs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("grouping", "subtotals"),
    [
        ("WITH ROLLUP", [(0, 1), (0, 2), (1, 3), (3, 3)]),
        ("WITH CUBE", [(0, 1), (0, 2), (1, 3), (2, 1), (2, 2), (3, 3)]),
        ("GROUPING SETS ((a), (b))", [(1, 3), (2, 1), (2, 2)]),
    ],
)
def test_sparks_spellings_of_subtotals(bench, grouping, subtotals):
    query = f"SELECT GROUPING_ID() AS level, SUM(n) AS n FROM source GROUP BY a, b {grouping}"
    bench.contract(f"transformations: [{{sql: '{query}'}}]")
    bench.run("a,b,n\nx,p,1\nx,q,2\n")
    assert bench.values("level, n") == subtotals


def test_a_chain_of_ctes_over_the_limit_is_refused(bench):
    chain = "".join(f", s{n + 1} AS (SELECT a FROM s{n})" for n in range(400))
    bench.contract(f"transformations: [sql: 'WITH s0 AS (SELECT a FROM source){chain} FROM s400']")
    with pytest.raises(BadInput, match=r"yaml.*limit of 400"):
        bench.run("a\n1\n")
