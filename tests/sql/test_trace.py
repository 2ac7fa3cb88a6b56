import pytest

from catalog.sql.relation import Relation
from catalog.sql.trace import trace_query


def summary(sql, dialect="spark", tables=None):
    """`out=table.column:derivation` for each output, and `rows=` for conditions; `?`: candidate."""
    traced = trace_query(sql, dialect, tables)
    assert traced.opaque is None
    uses = [(column.name, column.inputs) for column in traced.relation.columns]
    return {
        f"{name}={each.table}.{each.column}{'?' * each.candidate}:{each.derivation}"
        for name, inputs in [*uses, ("rows", traced.relation.conditions)]
        for each in inputs
    }


CASES = {
    "SELECT x AS payload FROM t x": "payload=t.*:computed",
    "SELECT ARRAY_AGG(x) AS payload FROM t x": "payload=t.*:aggregated",
    "SELECT source FROM source": "source=source.source?:copied source=source.*:computed",
    "SELECT email.upper() AS o FROM t": "o=t.email?:computed",
    "SELECT a, b + 1 AS c FROM t WHERE d > 0": "a=t.a:copied c=t.b:computed rows=t.d:filters",
    "SELECT k, SUM(v) s, COUNT(*) n FROM t GROUP BY 1 HAVING MAX(w) > 1": (
        "k=t.k:copied s=t.v:aggregated rows=t.k:groups rows=t.w:filters"
    ),
    "SELECT k, SUM(v) s FROM t GROUP BY ALL": "k=t.k:copied s=t.v:aggregated rows=t.k:groups",
    "SELECT SUM(v) s FROM t GROUP BY ROLLUP (a, b)": (
        "s=t.v:aggregated rows=t.a:groups rows=t.b:groups"
    ),
    "WITH x AS (SELECT a AS b, z FROM t), y AS (SELECT * FROM x) SELECT b AS c FROM y": (
        "c=t.a:copied"
    ),
    "WITH unused AS (SELECT 1 FROM u WHERE q) SELECT a FROM t": "a=t.a:copied",
    "WITH t AS (SELECT a + 1 AS a FROM t) SELECT a FROM t": "a=t.a:computed",
    "WITH x(p, q) AS (SELECT a, b FROM t) SELECT q FROM x": "q=t.b:copied",
    "SELECT z FROM (SELECT *, a * 2 AS b FROM t)": "z=t.z:copied",
    "SELECT a FROM t UNION ALL SELECT b FROM u": "a=t.a:copied a=u.b:copied",
    "SELECT a FROM t UNION SELECT b FROM u": (
        "a=t.a:copied a=u.b:copied rows=t.a:groups rows=u.b:groups"
    ),
    "SELECT a FROM t EXCEPT SELECT b FROM u": "a=t.a:copied rows=t.a:filters rows=u.b:filters",
    "SELECT t.a, v FROM t JOIN u ON t.k = u.j": (
        "a=t.a:copied v=t.v?:copied v=u.v?:copied rows=t.k:joins rows=u.j:joins"
    ),
    "SELECT k FROM t LEFT JOIN u USING (k)": "k=t.k:copied rows=t.k:joins rows=u.k:joins",
    "SELECT a FROM t LEFT SEMI JOIN u ON t.k = u.k": "a=t.a:copied rows=t.k:joins rows=u.k:joins",
    "SELECT t.a FROM (t JOIN u ON t.k = u.k)": "a=t.a:copied rows=t.k:joins rows=u.k:joins",
    "SELECT a FROM t WHERE k IN (SELECT j FROM u WHERE u.ok)": (
        "a=t.a:copied rows=t.k:filters rows=u.j:filters rows=u.ok:filters"
    ),
    "SELECT a FROM t WHERE EXISTS (SELECT * FROM u WHERE u.k = t.k)": (
        "a=t.a:copied rows=t.k:filters rows=u.k:filters"
    ),
    "SELECT a, (SELECT MAX(v) FROM u WHERE u.k = t.k) AS m FROM t": (
        "a=t.a:copied m=u.v:aggregated m=u.k:filters m=t.k:filters"
    ),
    "SELECT a, SUM(v) OVER (PARTITION BY k ORDER BY d) AS s FROM t": (
        "a=t.a:copied s=t.v:aggregated s=t.k:groups s=t.d:groups"
    ),
    "SELECT LAG(v) OVER w AS p FROM t WINDOW w AS (ORDER BY d)": "p=t.v:computed p=t.d:groups",
    "SELECT a FROM (SELECT a, ROW_NUMBER() OVER (ORDER BY d) n FROM t) WHERE n = 1": (
        "a=t.a:copied rows=t.d:filters"
    ),
    "SELECT a FROM t QUALIFY RANK() OVER (PARTITION BY k ORDER BY d) = 1": (
        "a=t.a:copied rows=t.k:filters rows=t.d:filters"
    ),
    "SELECT SUM(v) FILTER (WHERE ok) AS s FROM t": "s=t.v:aggregated s=t.ok:filters",
    "SELECT a FROM t ORDER BY d": "a=t.a:copied",
    "SELECT a FROM t ORDER BY d LIMIT 3": "a=t.a:copied rows=t.d:filters",
    "SELECT DISTINCT a FROM t": "a=t.a:copied rows=t.a:groups",
    "SELECT tag FROM t LATERAL VIEW EXPLODE(xs) e AS tag": "tag=t.xs:computed rows=t.xs:joins",
    "SELECT a, EXPLODE(tags) AS tag FROM t": "a=t.a:copied tag=t.tags:computed rows=t.tags:joins",
    "SELECT t.address.city AS c, geo.lat AS l FROM t": "c=t.address:computed l=t.geo:computed",
    "SELECT TRANSFORM(xs, x -> x + n) AS ys FROM t": "ys=t.xs:computed ys=t.n:computed",
    "SELECT a + 1 AS b, b * 2 AS c FROM t": "b=t.a:computed c=t.a:computed c=t.b?:computed",
    "SELECT t.a FROM ((t JOIN u ON t.k = u.k) JOIN v ON v.j = 1)": (
        "a=t.a:copied rows=t.k:joins rows=u.k:joins rows=v.j:joins"
    ),
    "SELECT f FROM (SELECT INLINE(xs) FROM t)": "f=t.xs:computed rows=t.xs:joins",
    "SELECT HASH(*) AS h FROM t": "h=t.*:computed",
    "SELECT n, a FROM t, VALUES (1), (2) AS v(n)": "a=t.a:copied",
    "SELECT db.s.t.a FROM db.s.t": "a=db.s.t.a:copied",
    "CREATE TABLE x AS SELECT a FROM t; -- done": "a=t.a:copied",
    "WITH RECURSIVE r(x, y) AS (SELECT a, b FROM t UNION ALL SELECT y, x FROM r) SELECT x FROM r": (
        "x=t.a:copied x=t.b:copied"
    ),
}

DIALECT_CASES = [
    ("postgres", "SELECT a AS b, b + 1 AS c FROM t", "b=t.a:copied c=t.b:computed"),
    ("bigquery", "SELECT a + 1, b, 2 * c FROM t", "f0_=t.a:computed b=t.b:copied f1_=t.c:computed"),
    ("trino", "SELECT b, a + 1 FROM t", "b=t.b:copied _col1=t.a:computed"),
    ("spark", "SELECT CAST(a AS INT) FROM t", "a=t.a:computed"),
    (
        "clickhouse",
        "SELECT a + b AS b FROM t WHERE b > 1",
        "b=t.a:computed b=t.b:computed rows=t.a:filters rows=t.b:filters",
    ),
    ("snowflake", "SELECT v:a.b::int AS n, LEVEL FROM t", "n=t.v:computed"),
    (
        "tsql",
        "WITH r AS (SELECT a FROM t UNION ALL SELECT a + 1 FROM r) SELECT a FROM r",
        "a=t.a:copied",
    ),
    (
        "bigquery",
        "SELECT e.k FROM (SELECT ARRAY_AGG(STRUCT(a AS k, b)) AS es FROM t), UNNEST(es) AS e",
        "k=t.a:copied rows=t.a:joins rows=t.b:joins",
    ),
    (
        "postgres",
        "SELECT x.n FROM t, XMLTABLE('/a' PASSING doc COLUMNS n TEXT PATH 'n') x",
        "n=t.doc:computed rows=t.doc:joins",
    ),
    (
        "snowflake",
        "SELECT k, v FROM t UNPIVOT (v FOR k IN (a, b))",
        "v=t.a:computed v=t.b:computed rows=t.a:filters rows=t.b:filters",
    ),
    ("duckdb", "SELECT #1 AS a FROM t", "a=t.*:computed"),
    ("clickhouse", "SELECT a FROM t LIMIT 1 BY k", "a=t.a:copied rows=t.k:groups"),
    ("duckdb", "SELECT x FROM t, UNNEST(xs) AS u(x)", "x=t.xs:computed rows=t.xs:joins"),
    ("bigquery", "SELECT x FROM t, UNNEST(t.xs) AS x", "x=t.xs:computed rows=t.xs:joins"),
    (
        "snowflake",
        "SELECT f.value AS x FROM t, LATERAL FLATTEN(input => t.xs) f",
        "x=t.xs:computed rows=t.xs:joins",
    ),
    (
        "postgres",
        "SELECT l.v FROM t, LATERAL (SELECT u.v FROM u WHERE u.k = t.k) l",
        "v=u.v:copied rows=u.k:filters rows=t.k:filters",
    ),
    (
        "postgres",
        "SELECT DISTINCT ON (k) a FROM t ORDER BY d",
        "a=t.a:copied rows=t.k:groups rows=t.d:filters",
    ),
    ("postgres", "SELECT row_to_json(t) AS j FROM t", "j=t.*:computed"),
    (
        "postgres",
        "SELECT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY v) AS m FROM t",
        "m=t.v:aggregated",
    ),
    (
        "duckdb",
        "SELECT a, b FROM t UNION ALL BY NAME SELECT b, a FROM u",
        "a=t.a:copied a=u.a:copied b=t.b:copied b=u.b:copied",
    ),
]


@pytest.mark.parametrize(("sql", "expected"), CASES.items())
def test_lineage_without_schemas(sql, expected):
    assert summary(sql) == set(expected.split())


@pytest.mark.slow
@pytest.mark.parametrize(("dialect", "sql", "expected"), DIALECT_CASES)
def test_other_dialects(dialect, sql, expected):
    assert summary(sql, dialect) == set(expected.split())


def test_schemas_expand_stars_and_settle_unqualified_names():
    sql = "SELECT * EXCLUDE (k, b) REPLACE (A + V AS a) FROM T JOIN u USING (k)"
    assert summary(sql, "duckdb", {"t": ["k", "a", "b"], "u": ["k", "v"]}) == {
        *("a=t.a:computed", "a=u.v:computed", "v=u.v:copied"),
        *("rows=t.k:joins", "rows=u.k:joins"),
    }


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("snowflake", "SELECT v AS z, ids.nextval FROM t JOIN u ON z = t.k"),
        ("duckdb", "SELECT a AS x FROM t UNION ALL SELECT v FROM u ORDER BY a"),
        ("duckdb", "SELECT range, rowid FROM t, range(3) r"),
        ("postgres", "SELECT ordinality, ctid, e.field FROM t, unnest(a) WITH ORDINALITY e"),
        ("bigquery", "SELECT _table_suffix, my_diff(a, k, DAY) FROM t"),
    ],
)
def test_a_name_that_the_engine_supplies_is_no_missing_column(dialect, sql):
    tables = {"t": ["k", "a"], "u": ["k", "v"]}
    traced = trace_query(sql, dialect, tables)
    inputs = [each for column in traced.relation.columns for each in column.inputs]
    assert traced.missing == ()
    assert all(e.column in tables[e.table] for e in (*inputs, *traced.relation.conditions))


def test_a_partial_schema_settles_only_the_names_that_it_lists():
    tables = {"t": Relation.of_table("t", ["a"], complete=False)}
    assert summary("SELECT a, b FROM t, u", tables=tables) == {
        *("a=t.a:copied", "b=t.b?:copied", "b=u.b?:copied")
    }


def test_a_star_over_an_unknown_table_passes_all_but_what_it_leaves_out():
    relation = trace_query("SELECT * EXCEPT (Secret) FROM t", "databricks").relation
    assert relation.find("secret") is None
    assert [each[:2] for each in relation.find("other").inputs] == [("t", "other")]


def test_steps_in_a_row_give_one_formula():
    first = trace_query("SELECT fare - fee AS net FROM trips WHERE paid").relation
    second = trace_query("SELECT SUM(net * 2) AS total FROM source", None, {"source": first})
    assert {(each.column, each.expression) for each in second.relation.columns[0].inputs} == {
        ("fare", "SUM((fare - fee) * 2)"),
        ("fee", "SUM((fare - fee) * 2)"),
    }
    assert [each.column for each in second.relation.conditions] == ["paid"]


@pytest.mark.parametrize(
    ("expression", "reveals"),
    [
        ("LOWER(email)", "value"),
        ("MAX(email)", "value"),
        ("COLLECT_LIST(email)", "value"),
        ("CASE WHEN email LIKE '%x' THEN email END", "value"),
        ("CASE WHEN email LIKE '%x' THEN 1 END", "test"),
        ("SHA2(LOWER(email), 256)", "hash"),
        ("COUNT(DISTINCT email)", "nothing"),
        ("email IS NOT NULL", "nothing"),
    ],
)
def test_how_much_of_a_value_an_expression_reveals(expression, reveals):
    (column,) = trace_query(f"SELECT {expression} FROM t", "spark").relation.columns
    assert [each.reveals for each in column.inputs] == [reveals]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT FROM WHERE (", "cannot be parsed"),
        ("SELECT 'open", "cannot be parsed"),
        ("", "0 statements"),
        ("SELECT 1; SELECT 2", "2 statements"),
        ("DELETE FROM t", "DELETE is not a query"),
        ("SELECT b FROM (SELECT a FROM t)", "'b' is not a column"),
        ("SELECT * FROM t UNION ALL SELECT * FROM u", "by position"),
        ("SELECT a FROM t NATURAL JOIN u", "NATURAL JOIN"),
        ("SELECT * LIKE 'a%' FROM t", "LIKE"),
        ("SELECT COLUMNS('a.*') FROM t", "COLUMNS"),
        ("SELECT * FROM read_csv('s3://key:secret@bucket/x')", "the function READ_CSV"),
        ("SELECT *, COUNT(*) FROM t GROUP BY 1", "number 1"),
        ("SELECT " + "(" * 2000 + "a" + ")" * 2000, "the SQL "),
    ],
)
def test_what_cannot_be_traced_says_why(sql, reason):
    assert reason in trace_query(sql, "duckdb").opaque


def test_generated_sql_stays_small():
    doubling = ", ".join(f"c{n + 1} AS (SELECT a + a AS a FROM c{n})" for n in range(60))
    (column,) = trace_query(f"WITH {doubling} SELECT a FROM c60").relation.columns
    assert [each[:2] for each in column.inputs] == [("c0", "a")]
    assert len(column.formula) < 300

    unions = " UNION ALL ".join(f"SELECT a FROM t{n}" for n in range(600))
    assert len(trace_query(unions).relation.columns[0].inputs) == 600


def test_a_column_named_at_run_time_is_opaque():
    assert "IDENTIFIER" in trace_query("SELECT IDENTIFIER('email') AS o FROM t", "spark").opaque


LABEL = "(SELECT value FROM UNNEST(t.labels) AS label)"


@pytest.mark.parametrize(
    ("sql", "columns", "certain", "possible"),
    [
        (f"SELECT {LABEL} AS x FROM t", None, "labels", ""),
        (f"SELECT {LABEL} AS x FROM t", "labels", "labels", ""),
        (f"SELECT {LABEL} AS x FROM t", "labels value", "labels", "value"),
        ("SELECT value AS x FROM t, UNNEST(labels) AS label", "labels", "labels", ""),
        ("SELECT id AS x FROM t, UNNEST(labels) AS label", "id labels", "id", ""),
        ("SELECT id AS x FROM t, UNNEST(t.labels) AS label", None, "", "id labels"),
        ("SELECT v AS x FROM t, UNNEST(t.a) AS p, UNNEST(t.b) AS q", "a b", "", "a b"),
        ("SELECT id AS x FROM t, UNNEST(SPLIT(t.tags)) AS tag", None, "id", ""),
        ("SELECT k AS x FROM t, UNNEST([STRUCT(t.a AS k, t.b)]) AS e", None, "a", ""),
        ("SELECT (SELECT MAX(tag) FROM t.tags AS tag) AS x FROM t", None, "tags", ""),
        ("SELECT ARRAY(SELECT v FROM o.a.b) AS x FROM t AS o", None, "a", ""),
        ("SELECT q.v AS x FROM t, UNNEST(t.a) AS p, p.b AS q", None, "a", ""),
    ],
)
def test_bigquery_names_the_fields_of_an_arrays_elements(sql, columns, certain, possible):
    traced = trace_query(sql, "bigquery", columns and {"t": columns.split()})
    assert (traced.opaque, traced.tables) == (None, ("t",))
    inputs = traced.relation.find("x").inputs
    assert {each.column for each in inputs if not each.doubt} == set(certain.split())
    assert {each.column for each in inputs if each.doubt} == set(possible.split())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM shop.shop JOIN (SELECT * FROM shop.orders) USING (id)",
        "WITH o AS (SELECT * FROM shop.orders) SELECT 1 FROM o, shop.shop",
        "SELECT (SELECT MAX(id) FROM `shop.orders`) FROM shop.shop",
    ],
)
def test_a_dataset_is_not_taken_for_an_alias_that_is_out_of_scope(sql):
    assert set(trace_query(sql, "bigquery").tables) == {"shop.shop", "shop.orders"}


@pytest.mark.parametrize("rows", ["UNNEST(t.xs)", "UNNEST(t.xs) AS x", "t.xs AS x"])
def test_an_array_gives_a_column_only_if_its_table_has_none_of_that_name(rows):
    inputs = trace_query(f"SELECT id FROM t, {rows}", "bigquery").relation.find("id").inputs
    assert {(each.column, each.candidate, each.unless) for each in inputs} == {
        ("id", True, None),
        ("xs", False, ("t", "id")),
    }
