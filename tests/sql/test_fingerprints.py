"""Any edit that changes a query's result changes its fingerprints, and no reformatting does."""

import random
import re

import duckdb
import pytest

from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.trace import trace_query

# Each <a|b> is one of its choices, so that two drawings that differ in one are an edit.
TEMPLATES = [
    """WITH g AS (SELECT k,
         <sum|max>(CASE WHEN a <<|<=|!=> <2|3> THEN <a|b> * <0.015|0.15> END) AS fee,
         <count(*)|count(b)|count(DISTINCT b)> AS n, min(<a|b>) AS low FROM <t|u>
         WHERE <true|a != 1|b IS NOT NULL|a = 1 OR b = 2 AND k = 1|(a = 1 OR b = 2) AND k = 1>
         GROUP BY k)
       SELECT k, coalesce(<fee|low>, <0|1>) AS fee, n FROM g <|WHERE n != 2|WHERE low != 0>""",
    """SELECT <x|y>.a AS v, <x|y>.b AS w, '<on|ON|on >' AS s FROM t x <|LEFT|FULL> JOIN <t|u> y
       ON x.k = y.<k|a> <|AND x.b = 1> <|WHERE x.b = 1>""",
    """WITH p AS (SELECT k, a AS <m|z> FROM t), q AS (SELECT k + 1 AS j, a AS m2, b FROM t)
       SELECT <p|q>.* FROM p JOIN q ON k = <j|b>""",
    """SELECT <|DISTINCT> <a|b> AS v, k FROM t <UNION ALL|UNION|EXCEPT|INTERSECT>
       SELECT <a, k|k, a|a + 1, k> FROM <t|u>""",
    """SELECT k, <rank|dense_rank>() OVER w AS r, sum(a) OVER (PARTITION BY <k|b>) AS s FROM t
       WINDOW w AS (ORDER BY <a|b> <ASC|DESC> NULLS <FIRST|LAST>) <|QUALIFY r = 1>""",
    """SELECT <a|b> AS v, id FROM (SELECT * <|REPLACE (a + 1 AS a)> FROM t)
       ORDER BY <v|k|1> <ASC|DESC>, id LIMIT <3|4> <|OFFSET 1>""",
    """SELECT id, (SELECT <max|min>(<u|t>.a + u.id) FROM u WHERE u.k <=|!=> t.k) AS m FROM t
       WHERE <|NOT> <EXISTS (SELECT 1 FROM u WHERE u.a = t.b + 2)|k IN (SELECT a + 2 FROM u)>""",
    """SELECT 1 AS one, <a|max(a)|unnest([a, b])|CAST(a / 3 AS int)|CAST(a / 3 AS text)>
       AS v FROM t""",
    """SELECT hash(c) AS h, s.<x|y> AS f
       FROM (SELECT <a|b> AS p, {'x': <a|k>, 'y': b} AS s FROM t) c""",
    """SELECT k % <2|3> AS g, sum(a) AS a FROM t GROUP BY <g|g, b|ROLLUP (g)>
       HAVING <sum(a)|sum(b)> != <3|4>""",
    """SELECT * FROM (SELECT id, a + <0|1> AS a, b FROM t)
       UNPIVOT <|INCLUDE NULLS> (v FOR n IN (<a|a, b|b>))""",
    """SELECT a AS v FROM <t|u> JOIN (SELECT k, <id|id + 1> AS id FROM u) o USING (<k|id>)""",
]
CHOICE = re.compile(r"<([^>]*\|[^>]*)>")
WORD = re.compile(r"'[^']*'|[A-Za-z_]\w*|\s+|.")
SCHEMAS = [None, dict.fromkeys("tu", ("id", "k", "a", "b"))]


def edits(template, rng):
    """A random query, and each that differs from it in one choice."""
    options = [each.split("|") for each in CHOICE.findall(template)]
    chosen = [rng.choice(each) for each in options]

    def written(choices):
        left = iter(choices)
        return CHOICE.sub(lambda _: next(left), template)

    others = (
        written([*chosen[:place], other, *chosen[place + 1 :]])
        for place, each in enumerate(options)
        for other in each
        if other != chosen[place]
    )
    return written(chosen), list(others)


def reformatted(sql, rng):
    def word(match):
        text = match[0]
        if text.isspace():
            return rng.choice([" ", "\n\t", " /* a 'note' */ ", " -- another\n"])
        return text if text[0] == "'" else rng.choice([str.upper, str.lower, str.title])(text)

    return WORD.sub(word, sql) + rng.choice(["", ";", "; -- done"])


def logic(sql, tables):
    traced = trace_query(sql, "duckdb", tables)
    assert traced.opaque is None, sql
    return traced


@pytest.fixture(scope="module")
def result():
    database, rng = duckdb.connect(config={"threads": 1}), random.Random(0)
    for table in "tu":
        rows = [(n, *(rng.choice([0, 1, 2, 3, 4, "NULL"]) for _ in "kab")) for n in range(14)]
        listed = ", ".join(f"({', '.join(map(str, row))})" for row in rows)
        database.execute(f"CREATE TABLE {table} AS FROM (VALUES {listed}) v (id, k, a, b)")

    def columns(sql):
        rows = database.execute(sql).fetchall()
        names = enumerate(each[0] for each in database.description)
        return {name: sorted(repr(row[at]) for row in rows) for at, name in names}

    return columns


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
@pytest.mark.parametrize("template", TEMPLATES, ids=range(len(TEMPLATES)))
@pytest.mark.slow
def test_an_edit_that_changes_a_column_changes_its_logic_or_that_of_the_rows(
    result, template, seed
):
    sql, others = edits(template, random.Random(seed))
    before, differed = result(sql), 0
    for other in others:
        after = result(other)
        changed = [name for name in before.keys() & after.keys() if before[name] != after[name]]
        differed += bool(changed)
        for tables in SCHEMAS:
            old, new = logic(sql, tables), logic(other, tables)
            assert old.fingerprint != new.fingerprint
            for name in changed if old.relation.row_logic == new.relation.row_logic else ():
                assert old.relation.find(name).logic != new.relation.find(name).logic, (sql, other)
    assert differed


@pytest.mark.parametrize("template", TEMPLATES, ids=range(len(TEMPLATES)))
def test_no_reformatting_changes_a_fingerprint(template):
    def prints(sql):
        traced = logic(sql, None)
        columns = [each.logic for each in traced.relation.columns]
        return traced.fingerprint, traced.relation.row_logic, columns

    rng = random.Random(template)
    for _ in range(3):
        sql, _ = edits(template, rng)
        assert prints(reformatted(sql, rng)) == prints(sql)


def test_an_edit_to_one_column_leaves_the_logic_of_the_others():
    sql = "WITH c AS (SELECT k, SUM(a * %s) s, MAX(b) m FROM t GROUP BY 1) SELECT * FROM c WHERE m"
    old, new = (logic(sql % rate, None).relation for rate in (1, 2))
    assert old.row_logic == new.row_logic
    assert [a.name for a, b in zip(old.columns, new.columns, strict=True) if a != b] == ["s"]


@pytest.mark.parametrize(
    ("dialect", "old", "new", "same"),
    [
        ("postgres", "SELECT a::int b", "SELECT CAST(a AS INT) AS b", True),
        ("postgres", "SELECT 1 FROM t JOIN u ON x", "SELECT 1 FROM t INNER JOIN u ON (x)", True),
        ("postgres", 'SELECT "A" FROM t', 'SELECT "a" FROM t', False),
        ("snowflake", "SELECT v:Name FROM t", "SELECT v:name FROM t", False),
        ("spark", "SELECT date_format(a, 'yyyy')", "SELECT date_format(a, 'YYYY')", False),
        ("spark", "SELECT to_date(trim(a), 'yy')", "select TO_DATE( TRIM(a) ,\n'yy' )", True),
        ("tsql", "SELECT getdate()", "SELECT sysdatetime()", False),
        ("spark", "selec ((( a -- why", "SELEC\n(((a", True),
        ("spark", "SELEC ((( 'a'", "SELEC ((( 'A'", False),
    ],
)  # fmt: skip
def test_what_counts_as_layout(dialect, old, new, same):
    assert (fingerprint_sql(old, dialect) == fingerprint_sql(new, dialect)) is same
