import pytest

from tests.ingest_jobs.contracts.test_sources import traced

OVERWRITING = "materialization: {strategy: overwrite}\n"
STAMPED = "lineage: {enabled: true, preserve_upstream: [_lakelogic_source]}\n" + OVERWRITING
FROM_T = "source: {type: table, path: 'table:shop.t'}\n"
LANDING = "source: {type: landing, path: in/}\n"
EVERY_FILE = ("superset", ["a.csv", "b.csv", "c.csv"])


@pytest.fixture
def staff(bench):
    for name, row in {"a": "1,,,5", "b": "2,1,Oslo,7", "c": "3,2,Rome,9"}.items():
        bench.file(f"in/{name}.csv", f"id,boss,city,n\n{row}\n")
    bench.contract(LANDING + STAMPED)
    bench.run()
    return bench


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "where"),
    [
        ("sql: 'SELECT city, SUM(n) AS n FROM source GROUP BY ROLLUP(city)'", "n = 21"),
        ("sql: 'SELECT a.id, b.n + 1 FROM source a JOIN source b ON a.boss = b.id'", "id = 2"),
        ("sql: 'WITH x AS (SELECT * FROM source) SELECT a.id, -b.n FROM x a, x b'", "id = 2"),
        ("sql: 'SELECT id, n / (SELECT SUM(n) FROM source) AS share FROM source'", "id = 3"),
        ("sql: 'SELECT id % 2 AS odd, SUM(n) AS n FROM source GROUP BY id % 2'", "odd = 0"),
        ("derive: {field: total, sql: 'SUM(n) OVER (ORDER BY id)'}", "id = 3"),
        ("derive: {field: most, sql: '(SELECT MAX(n) FROM source)'}", "id = 1"),
    ],
)
def test_a_row_that_draws_on_others_is_not_traced_to_its_own_file_alone(staff, step, where):
    staff.contract(f"{FROM_T}{STAMPED}transformations: [{{{step}}}]", name="g")
    staff.run(name="g")
    assert traced(staff, "g", where) == EVERY_FILE


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "sql: 'SELECT id FROM source WHERE n > (SELECT MIN(n) FROM source)'",
        "sql: 'SELECT id, ROW_NUMBER() OVER (PARTITION BY city ORDER BY n) AS r FROM source'",
        "sql: 'SELECT id FROM source WHERE n < 8 UNION ALL SELECT id FROM source WHERE n >= 8'",
        "filter: {sql: 'n > (SELECT MIN(n) FROM source)'}",
    ],
)
def test_choosing_rows_by_others_leaves_a_trace_exact(staff, step):
    staff.contract(f"{FROM_T}{STAMPED}transformations: [{{{step}}}]", name="g")
    staff.run(name="g")
    assert traced(staff, "g", "id = 3") == ("exact", ["c.csv"])


def test_a_link_that_is_joined_twice_is_not_left_out_of_a_trace(staff):
    staff.contract(
        """\
        links: [{name: people, table: shop.t}]
        transformations:
          - lookup: {field: from_city, reference: people, on: sender, key: id, value: city}
          - lookup: {field: to_city, reference: people, on: receiver, key: id, value: city}
        """,
        name="g",
    )
    staff.run("sender,receiver\n2,3\n", name="g")
    assert traced(staff, "g", None) == ("superset", ["0.csv", *EVERY_FILE[1]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "is_steady"),
    [
        ("transformations: [{derive: {field: x, sql: 'n + 1'}}]", True),
        ("transformations: [{derive: {field: x, sql: \"'now()'\"}}]", True),
        ("transformations: [{derive: {field: x, sql: 'current_timestamp()'}}]", False),
        ("transformations: [{derive: {field: x, sql: 'uuid()'}}]", False),
        ("transformations: [{filter: {sql: 'rand() < 2'}}]", False),
        ("transformations: [{sql: 'SELECT *, now() AS x FROM source'}]", False),
        ("transformations: [{date_range_explode: {output: x, start_col: day}}]", False),
        ("quality: {row_rules: [{name: past, sql: 'day <= current_date'}]}", False),
        ("quality: {dataset_rules: [{name: new, sql: 'MAX(day) > current_date()'}]}", False),
        ("links: [{name: l, path: in/a.csv, filter: 'day < current_date'}]", False),
    ],
)
def test_what_reads_the_clock_or_draws_lots_is_never_up_to_date(bench, text, is_steady):
    bench.file("in/a.csv", "n,day\n1,2026-01-01\n")
    bench.contract(LANDING + OVERWRITING + text)
    bench.run()
    assert bench.is_up_to_date() == is_steady


def test_an_append_that_reads_the_clock_does_not_repeat_its_rows(bench):
    bench.file("in/a.csv", "n\n1\n")
    bench.contract(LANDING + "transformations: [{derive: {field: at, sql: 'now()'}}]")
    bench.run()
    assert bench.run().skipped == "no new files"


@pytest.mark.parametrize("prefix", ["", "WITH x AS (SELECT * FROM source) "])
def test_qualify_adds_no_column_and_leaves_a_trace_exact(bench, prefix):
    bench.file("in/a.csv", "id,n\n1,5\n")
    bench.file("in/b.csv", "id,n\n1,7\n")
    bench.contract(LANDING + STAMPED)
    latest = "ROW_NUMBER() OVER (PARTITION BY id ORDER BY n DESC) = 1"
    query = f"{prefix}SELECT *, -n AS m FROM {'x' if prefix else 'source'} QUALIFY {latest}"
    bench.contract(f"{FROM_T}transformations: [{{sql: '{query}'}}]", name="g")
    bench.run()
    bench.run(name="g")
    assert bench.rows("g") == [{"id": 1, "n": 7, "m": -7}]
    assert traced(bench, "g", None) == ("exact", ["b.csv"])
