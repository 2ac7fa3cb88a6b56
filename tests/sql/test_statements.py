import pytest

from catalog.sql.script import trace_script

KNOWN = {"known": ["p", "q"]}


def summary(traced):
    """`out=table.column` for each input, and `rows=` for conditions; `?`: candidate."""
    uses = [(column.name, column.inputs) for column in traced.relation.columns]
    return {
        f"{name}={each.table}.{each.column}{'?' * each.candidate}"
        for name, inputs in [*uses, ("rows", traced.relation.conditions)]
        for each in inputs
    }


CASES = [
    ("postgres", "SELECT a FROM s", None, "s", "a=s.a"),
    ("postgres", "SELECT a INTO t FROM s", "t", "s", "a=s.a"),
    ("postgres", "CREATE TABLE x.t AS SELECT a FROM s WHERE b", "x.t", "s", "a=s.a rows=s.b"),
    ("postgres", "CREATE VIEW t (x) AS SELECT a, b FROM s", "t", "s", "x=s.a b=s.b"),
    ("postgres", "INSERT INTO t (y, x) SELECT a, b FROM s", "t", "s", "y=s.a x=s.b"),
    ("postgres", "INSERT INTO known SELECT q, p FROM s", "known", "s", "p=s.q q=s.p"),
    ("duckdb", "INSERT INTO t BY NAME SELECT a AS x FROM s", "t", "s", "x=s.a"),
    (
        "postgres",
        "WITH c AS (SELECT a FROM s) INSERT INTO t (x) SELECT * FROM c",
        "t",
        "s",
        "x=s.a",
    ),
    (
        "spark",
        "INSERT OVERWRITE TABLE known PARTITION (p = '1') SELECT a FROM s",
        *("known", "s", "q=s.a"),
    ),
    (
        "postgres",
        "INSERT INTO t (k, x) SELECT j, a FROM s ON CONFLICT (k) DO UPDATE SET y = excluded.x",
        *("t", "s", "k=s.j x=s.a y=s.a"),
    ),
    ("postgres", "UPDATE t SET a = b, b = a", "t", "", "a=t.b b=t.a"),
    (
        "postgres",
        "UPDATE t x SET (a, b) = (s.c, 1) FROM s WHERE x.k = s.j",
        *("t", "s", "a=s.c rows=t.k rows=s.j"),
    ),
    ("postgres", "UPDATE t SET (a, b) = (SELECT c, d FROM s)", "t", "s", "a=s.c b=s.d"),
    (
        "tsql",
        "UPDATE x SET a = s.c FROM d.t x JOIN s ON x.k = s.j",
        *("d.t", "s", "a=s.c rows=d.t.k rows=s.j"),
    ),
    ("postgres", "DELETE FROM t USING s WHERE t.k = s.j", "t", "s", "rows=t.k rows=s.j"),
    (
        "postgres",
        """MERGE INTO t USING (SELECT j, a, gone FROM s) n ON t.k = n.j
           WHEN MATCHED AND n.gone THEN DELETE WHEN MATCHED THEN UPDATE SET x = t.x + n.a
           WHEN NOT MATCHED THEN INSERT (k, x) VALUES (j, a)""",
        *("t", "s", "k=s.j x=s.a x=t.x rows=t.k rows=s.j rows=s.gone"),
    ),
    (
        "spark",
        """MERGE INTO t USING known ON t.p = known.p
           WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""",
        *("t", "known", "p=known.p q=known.q rows=t.p rows=known.p"),
    ),
]


@pytest.mark.parametrize(("dialect", "sql", "target", "tables", "columns"), CASES)
def test_what_a_statement_reads_and_writes(dialect, sql, target, tables, columns):
    [traced] = trace_script(sql, dialect, KNOWN)
    assert traced.opaque is None
    assert (traced.target and ".".join(traced.target)) == target
    assert traced.tables == tuple(tables.split())
    assert summary(traced) == set(columns.split())


def test_an_insert_by_position_into_unknown_columns_says_so():
    [traced] = trace_script("INSERT INTO t SELECT a FROM s")
    assert (traced.target, traced.tables) == (("t",), ("s",))
    assert "by position" in traced.opaque


def test_a_script_is_traced_through_its_temporary_tables_and_past_a_bad_statement():
    script = """CREATE TEMP TABLE w AS SELECT a AS v FROM s;
        INSERT INTO w SELECT b FROM u;
        SELEC ((( FROM x.y;
        INSERT INTO t (x) SELECT v FROM w; DROP TABLE w; SELECT v FROM w"""
    made, filled, bad, kept, _, last = trace_script(script, "postgres")
    assert (made.temporary, filled.temporary, kept.temporary) == (True, True, False)
    assert (bad.line, bad.tables) == (3, ("x.y",))
    assert "cannot be parsed" in bad.opaque
    assert (kept.line, kept.tables, summary(kept)) == (4, ("s", "u"), {"x=s.a", "x=u.b"})
    assert last.tables == ("w",)


@pytest.mark.parametrize("dialect", ["postgres", "spark", "bigquery", "snowflake", "mysql"])
def test_literals_can_be_left_out(dialect):
    sql = """SELECT CONCAT(a, 'hush'), CAST(b AS DECIMAL(9, 2)) * 777 AS n /* hush */ FROM s
        WHERE c IN (SELECT d FROM u WHERE u.e LIKE 'hush%') AND f > g + INTERVAL '777' DAY
        GROUP BY 1, 2"""
    [traced] = trace_script(sql, dialect, literals=False)
    assert traced.opaque is None
    assert {"n=s.b", "rows=s.a", "rows=u.e"} <= summary(traced)
    assert "hush" not in repr(traced)
    assert "777" not in repr(traced)
