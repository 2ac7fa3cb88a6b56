"""Scripts in each dialect. The expected edges are read off the SQL by hand."""

import pytest

from catalog.model.address import Address
from catalog.model.claims import ColumnRef, Evidence
from catalog.model.kinds import EdgeKind
from catalog.sources.scripts.claims import sql_claims
from catalog.sql.session import SqlSession
from catalog.sql.templates import filled


def claims_of(dialect, sql, variables=None, **more):
    session = SqlSession(dialect, Address.of(dialect))
    return sql_claims(filled(sql, variables or {}, dialect), session, Evidence("sql", "f"), **more)


def named(end):
    if isinstance(end, ColumnRef):
        return f"{named(end.table)}.{end.column}"
    text = end if isinstance(end, str) else end.text
    return text.lower().removeprefix("public.").removeprefix("dbo.").removeprefix("main.")


def flows(claims):
    """`a.x>b.y` for a value, `a.x|b` for what picks rows, `a*b` for a star, and `?` for a doubt."""
    found = set()
    for edge in claims.unit.edges:
        start, end, evidence = named(edge.start).lower(), named(edge.end).lower(), edge.evidence
        if edge.kind is EdgeKind.DERIVES:
            is_value = evidence.derivation in ("copied", "computed", "aggregated")
            found.add(f"{start}{'>' if is_value else '|'}{end}{'?' * bool(evidence.doubt)}")
        elif (coverage := type(evidence.coverage).__name__) != "ListedColumns":
            found.add(f"{start}*{end}{'?' * (coverage == 'UnknownColumns')}")
    return found


def gaps(claims):
    return [each.line for each in claims.unit.findings]


CASES = {
    "search path": (
        "postgres",
        """SET search_path TO stg, public; CREATE TABLE b AS SELECT x FROM raw.a;
           SET search_path = 'mart, stg'; CREATE VIEW c AS SELECT x FROM b""",
        "raw.a.x>stg.b.x stg.b.x>mart.c.x",
    ),
    "use": (
        "snowflake",
        "USE DATABASE dw; USE SCHEMA s; USE ROLE r; INSERT INTO b (x) SELECT y FROM o.a",
        "dw.o.a.y>dw.s.b.x",
    ),
    "use in mysql": ("mysql", "USE s; REPLACE INTO b (x) SELECT y FROM a", "s.a.y>s.b.x"),
    "no semicolons": (
        "tsql",
        """USE dw
           GO
           IF OBJECT_ID('tempdb..#w') IS NOT NULL DROP TABLE #w
           SELECT CASE WHEN k > 1 THEN x ELSE 0 END AS v INTO #w FROM [s].[a] WITH (NOLOCK)
           DROP TABLE IF EXISTS s.b
           WITH c AS (SELECT v FROM #w) INSERT s.b (y) SELECT v FROM c UNION ALL SELECT z FROM s.e
           UPDATE t SET n = a.n FROM s.b t JOIN s.a a ON 1 = 1
           PRINT 'done'
           GO 2""",
        "dw.s.a.k>dw.s.b.y dw.s.a.x>dw.s.b.y dw.s.e.z>dw.s.b.y dw.s.a.n>dw.s.b.n",
    ),
    "t-sql procedure": (
        "tsql",
        """CREATE OR ALTER PROCEDURE p @day date = NULL WITH EXECUTE AS OWNER AS
           BEGIN
             SET NOCOUNT ON
             DECLARE @top int, @t TABLE (v int)
             BEGIN TRY
               BEGIN TRAN
               SELECT @top = MAX(x) FROM a
               INSERT INTO @t SELECT y FROM a
               IF EXISTS (SELECT 1 FROM g WHERE ok = 1) INSERT b (m) VALUES (@top)
               ELSE BEGIN INSERT c (n) SELECT v FROM @t END
               COMMIT
             END TRY
             BEGIN CATCH ROLLBACK; THROW; END CATCH
           END
           GO
           EXEC p @day = '2020-01-01'""",
        "a.x>b.m g.ok|b a.y>c.n g.ok|c",
    ),
    "t-sql cursor": (
        "tsql",
        """DECLARE @v int
           DECLARE c CURSOR LOCAL FOR SELECT x FROM a
           OPEN c
           WHILE @@FETCH_STATUS = 0 BEGIN
             INSERT b (y) VALUES (@v)
             FETCH NEXT FROM c INTO @v
           END
           CLOSE c""",
        "a.x>b.y",
    ),
    "t-sql trigger": (
        "tsql",
        """CREATE TRIGGER t ON a AFTER INSERT, UPDATE AS
           IF UPDATE(x) INSERT INTO log (y) SELECT i.x FROM inserted i""",
        "a.x>log.y",
    ),
    "output into": (
        "tsql",
        "DELETE FROM a OUTPUT deleted.x INTO b (y) WHERE k = 1",
        "a.k|a a.x>b.y a.k|b",
    ),
    "merge": (
        "tsql",
        """MERGE b USING a ON b.k = a.k WHEN MATCHED THEN UPDATE SET y = a.x
           WHEN NOT MATCHED THEN INSERT (k) VALUES (a.k) WHEN NOT MATCHED BY SOURCE THEN DELETE;""",
        "a.k|b b.k|b a.x>b.y a.k>b.k",
    ),
    "plpgsql": (
        "postgres",
        """CREATE FUNCTION f(_day date) RETURNS void LANGUAGE plpgsql AS $body$
           #variable_conflict use_column
           <<main>> DECLARE top int := 0; r record;
           BEGIN
             SELECT max(x) INTO STRICT top FROM a;
             top := top + 1; -- it's counted from 1
             FOR r IN SELECT u, w FROM e WHERE d = _day LOOP
               IF top > 3 THEN RAISE NOTICE 'a;b'; ELSIF true THEN NULL;
               END IF;
               INSERT INTO b (y, z) VALUES (top, r.u) ON CONFLICT (y) DO UPDATE SET n = n + 1;
             END LOOP;
           EXCEPTION WHEN others THEN PERFORM 1;
           END main $body$""",
        "a.x>b.y e.u>b.z e.d|b",
    ),
    "a variable that is set again": (
        "postgres",
        """DO $$ DECLARE v int; BEGIN
             SELECT x INTO v FROM a; INSERT INTO b (y) VALUES (v);
             v := (SELECT z FROM c); INSERT INTO d (y) VALUES (v);
           END $$""",
        "a.x>b.y c.z>d.y",
    ),
    "a trigger and its function": (
        "postgres",
        """CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN
             NEW.total := NEW.net * 2; INSERT INTO log (was) VALUES (OLD.net); RETURN NEW;
           END $$ LANGUAGE plpgsql;
           CREATE TRIGGER t BEFORE UPDATE ON language FOR EACH ROW EXECUTE FUNCTION f()""",
        "language.net>language.total language.net>log.was",
    ),
    "a call": (
        "postgres",
        """CREATE PROCEDURE p(n int) LANGUAGE sql AS $$ INSERT INTO b (y, z) SELECT v, n FROM w $$;
           CREATE TEMP TABLE w AS SELECT x AS v FROM a; CALL p((SELECT max(k) FROM c))""",
        "a.x>b.y c.k>b.z",
    ),
    "functions": (
        "postgres",
        """CREATE FUNCTION rows_of() RETURNS TABLE (v int) AS 'SELECT x FROM a' LANGUAGE sql;
           CREATE FUNCTION rate() RETURNS int AS 'SELECT r FROM rates' LANGUAGE sql;
           CREATE VIEW b AS SELECT v * rate() AS y FROM rows_of()""",
        "a.x>b.y rates*b?",
    ),
    "the arguments of a function": (
        "postgres",
        """CREATE FUNCTION since(n int) RETURNS TABLE (v int) LANGUAGE sql
             AS 'SELECT x FROM a WHERE k > n';
           DO $$ DECLARE m int := (SELECT max(z) FROM c);
             BEGIN INSERT INTO b (y) SELECT v FROM since(m); END $$""",
        "a.x>b.y a.k|b c.z|b a.n|b?",
    ),
    "a row from a subquery": (
        "postgres",
        """CREATE VIEW b AS SELECT (c).* FROM
           (SELECT (SELECT u FROM (SELECT x, y FROM a WHERE k) u LIMIT 1) AS c) s""",
        "a.x>b.x a.y>b.y a.k|b",
    ),
    "t-sql's short forms": (
        "tsql",
        """CREATE FUNCTION f(@n int) RETURNS TABLE AS RETURN (SELECT x FROM a)
           GO
           INSERT INTO b WITH (TABLOCK) (y) SELECT TOP 3 x FROM dbo.f(1)
           UPDATE STATISTICS b
           UPDATE b SET b.y += c.z, w = DEFAULT FROM c
           DELETE b WHERE old = 1
           DELETE FROM d FROM d JOIN c ON c.k = 1""",
        "a.x>b.y c.z>b.y b.old|b c.k|d",
    ),
    "a task that is changed": (
        "snowflake",
        "ALTER TASK t RESUME; ALTER TASK IF EXISTS s.t MODIFY AS INSERT INTO b (y) SELECT x FROM a",
        "s.a.x>s.b.y",
    ),
    "into outfile": ("mysql", "SELECT x INTO OUTFILE 'b.csv' FROM a", "a.x>file/b.csv.x"),
    "a generated column": (
        "postgres",
        "CREATE TABLE a (x int DEFAULT 1, y int GENERATED ALWAYS AS (x * 2) STORED)",
        "a.x>a.y",
    ),
    "grouping by an alias": (
        "snowflake",
        "CREATE VIEW b AS SELECT DAY(x) AS d, GROUPING(d) AS g FROM a GROUP BY ROLLUP (d)",
        "a.x>b.d a.x>b.g a.x|b",
    ),
    "writes in a cte": (
        "postgres",
        """WITH gone AS (DELETE FROM a WHERE old RETURNING x), n AS (INSERT INTO c (z) SELECT x
           FROM gone) INSERT INTO b (y) SELECT x FROM gone""",
        "a.old|a a.x>b.y a.old|b a.x>c.z a.old|c",
    ),
    "mysql": (
        "mysql",
        """DELIMITER $$
           CREATE DEFINER=`root`@`%` PROCEDURE p(IN since DATE) MODIFIES SQL DATA
           main: BEGIN
             DECLARE v INT DEFAULT 0; # it's a count
             DECLARE CONTINUE HANDLER FOR NOT FOUND SET v = 1;
             SELECT x INTO v FROM a WHERE note = 'it\\'s;';
             WHILE v > 0 DO INSERT INTO b (y) VALUES (v) ON DUPLICATE KEY UPDATE z = VALUES(y);
             END WHILE;
           END main$$
           DELIMITER ;
           UPDATE c JOIN d ON c.k = d.k SET c.m = d.m, d.n = 1""",
        "a.x>b.y a.x>b.z a.x|b a.note|b d.m>c.m c.k|c.m d.k|c.m c.k|d.n d.k|d.n",
    ),
    "snowflake scripting": (
        "snowflake",
        """CREATE PROCEDURE s.p() RETURNS int LANGUAGE SQL EXECUTE AS CALLER AS $$
           DECLARE v int; BEGIN
             SELECT max(x) INTO :v FROM a; LET w := v + 1; // it's next
             INSERT INTO b (y) SELECT :w; RETURN :w;
           END $$""",
        "s.a.x>s.b.y",
    ),
    "streams and tasks": (
        "snowflake",
        """CREATE STREAM s ON TABLE a; SET name = 'o.b';
           CREATE TASK t SCHEDULE = '5 minute' WHEN SYSTEM$STREAM_HAS_DATA('s')
             AS INSERT INTO c (y) SELECT x FROM s;
           INSERT ALL WHEN x > 1 THEN INTO d (y) VALUES (x) SELECT x FROM IDENTIFIER($name)""",
        "a*s s.x>c.y o.b.x>d.y o.b.x|d",
    ),
    "bigquery": (
        "bigquery",
        """DECLARE since DEFAULT (SELECT MAX(d) FROM s.c);
           CREATE TABLE `my-p.s.b` PARTITION BY d OPTIONS (description = \"\"\"a;\nb\"\"\") AS
           SELECT i.x FROM s.a AS o, o.items AS i WHERE o.d > since""",
        "s.a.items>my-p.s.b.x s.a.items|my-p.s.b s.a.d|my-p.s.b s.c.d|my-p.s.b s.a.since|my-p.s.b?",
    ),
    "swap by rename": (
        "postgres",
        """CREATE TABLE s.b_new AS SELECT x FROM a; ALTER TABLE s.b RENAME TO b_old;
           ALTER TABLE s.b_new RENAME TO b; DROP TABLE s.b_old""",
        "a.x>s.b.x",
    ),
    "swap in mysql": (
        "mysql",
        """CREATE TABLE n LIKE b; INSERT INTO n (y) SELECT x FROM a;
           RENAME TABLE b TO o, n TO b; DROP TABLE o""",
        "a.x>b.y",
    ),
    "swap with": (
        "snowflake",
        "CREATE OR REPLACE TABLE n AS SELECT x FROM a; ALTER TABLE b SWAP WITH n; DROP TABLE n",
        "a.x>b.x",
    ),
    "sp_rename": (
        "tsql",
        "SELECT x INTO s.n FROM a\nDROP TABLE s.b\nEXEC sp_rename 's.n', 'b'",
        "a.x>s.b.x",
    ),
    "a rename of a table from elsewhere": ("postgres", "ALTER TABLE a RENAME TO b", "a*b"),
    "a staging table that is dropped": (
        "postgres",
        "CREATE TABLE w AS SELECT x FROM a; CREATE TABLE b AS SELECT x FROM w; DROP TABLE w",
        "a.x>b.x",
    ),
    "a temporary table that is emptied": (
        "postgres",
        """CREATE TEMP TABLE w (v int, u int); INSERT INTO w SELECT x, 1 FROM a; TRUNCATE w;
           INSERT INTO w (v) SELECT z FROM c; UPDATE w SET u = e.u FROM e WHERE e.ok;
           CREATE TABLE b AS SELECT * FROM w""",
        "c.z>b.v e.u>b.u e.ok|b.u",
    ),
    "partitions": (
        "postgres",
        "CREATE TABLE b1 PARTITION OF b DEFAULT; INSERT INTO b1 (y) SELECT x FROM a",
        "a.x>b.y",
    ),
    "copy": (
        "postgres",
        """COPY c (z) FROM stdin;\nit's\n\\.\n\\copy a (x) FROM '/in/a.csv' CSV HEADER
           COPY (SELECT x FROM a) TO '/out/b.csv'""",
        "file//in/a.csv>a.x a.x>file//out/b.csv.x",
    ),
    "files in duckdb": (
        "duckdb",
        "CREATE TABLE b AS SELECT x FROM read_csv('s3://l/a.csv') UNION ALL SELECT z FROM 'c.csv'",
        "s3://l/a.csv.x>b.x file/c.csv.z>b.x",
    ),
    "bulk insert": (
        "tsql",
        r"BULK INSERT a FROM 'C:\in\a.csv' WITH (TABLOCK)",
        "file/c:/in/a.csv>a",
    ),
    "options that the parser lacks": (
        "postgres",
        "CREATE MATERIALIZED VIEW b SHARDED BY magic 3 AS SELECT x FROM a WITH NO DATA",
        "a.x>b.x",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_edges_of_a_script(case):
    dialect, sql, expected = CASES[case]
    claims = claims_of(dialect, sql)
    assert (claims.unit.findings, flows(claims)) == ([], set(expected.split()))


def test_quotes_tell_two_tables_apart():
    claims = claims_of("postgres", 'CREATE VIEW v AS SELECT a.x, b.y FROM "Rates" a, rates b')
    starts = {e.start.text for e in claims.unit.edges if e.kind is EdgeKind.FEEDS}
    assert starts == {"public.Rates", "public.rates"}


@pytest.mark.parametrize(
    "name",
    [
        "{{ s }}",
        "{{ params.s | lower }}",
        "{{ var('s') }}",
        "${s}",
        "$(s)",
        ":s",
        ':"s"',
        "@s",
        "{s}",
    ],
)
def test_a_placeholder_is_filled_or_else_stays_one(name):
    sql = f"{{# a\nnote #}}CREATE VIEW b AS SELECT x::int FROM {name}.a"
    claims = claims_of("postgres", sql, {"S": "raw"})
    assert flows(claims) == {"raw.a.x>b.x"}
    assert {edge.evidence.line for edge in claims.unit.edges} == {2}
    assert flows(claims_of("postgres", sql)) == {"${s}.a.x>b.x"}


def test_set_outweighs_what_a_script_sets():
    sql = "\\set s own\nCREATE VIEW b AS SELECT x FROM :s.a"
    assert flows(claims_of("postgres", sql)) == {"own.a.x>b.x"}
    assert flows(claims_of("postgres", sql, {"s": "raw"})) == {"raw.a.x>b.x"}


@pytest.mark.parametrize(
    ("dialect", "bad"),
    [
        ("postgres", "SELEC ((( nonsense"),
        ("postgres", "SELECT 'never closed FROM e"),
        ("postgres", "SELECT * FROM unknown_function()"),
        ("postgres", "DO $$ BEGIN EXECUTE 'INSERT INTO ' || name; END $$"),
        ("postgres", "CALL unknown_procedure()"),
        ("postgres", "CREATE PROCEDURE p() LANGUAGE plpython3u AS $$ pass $$"),
        ("postgres", "CREATE VIEW v AS SELECT {{ columns }} FROM (SELECT 1) e"),
        ("postgres", "CREATE VIEW v AS SELECT 1 {% for c in cs %}, 2 {% endfor %}"),
        ("postgres", "SELECT 'DROP TABLE ' || 'a' \\gexec"),
        ("tsql", "EXEC (@sql)"),
        ("tsql", "EXEC sys.sp_executesql @sql"),
        ("snowflake", "EXECUTE IMMEDIATE 'DELETE FROM ' || $t"),
        ("snowflake", "INSERT INTO IDENTIFIER($unknown) SELECT 1"),
        ("mysql", "PREPARE s FROM @sql"),
    ],
)
def test_a_statement_that_cannot_be_read_is_a_gap_at_its_line_and_the_rest_count(dialect, bad):
    sql = f"INSERT INTO b (y) SELECT x FROM a;\n{bad};\nINSERT INTO d (y) SELECT z || 'z' FROM c;"
    claims = claims_of(dialect, sql)
    assert (gaps(claims), flows(claims)) == ([2], {"a.x>b.y", "c.z>d.y"})
    assert {edge.evidence.line for edge in claims.unit.edges} == {1, 3}


def test_a_temporary_table_is_its_own_procedures_only():
    sql = """CREATE PROCEDURE one AS SELECT x INTO #w FROM a INSERT b (y) SELECT x FROM #w
        GO
        CREATE PROCEDURE two AS SELECT x INTO #w FROM c INSERT d (y) SELECT x FROM #w
        GO
        INSERT e (y) SELECT x FROM #w"""
    claims = claims_of("tsql", sql)
    assert (flows(claims), gaps(claims)) == ({"a.x>b.y", "c.x>d.y"}, [5])


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("redshift", "COPY a FROM 's3://l/a' CREDENTIALS 'aws_secret_access_key=hush' CSV"),
        ("redshift", "UNLOAD ('SELECT x FROM a') TO 's3://l/a' SECRET_ACCESS_KEY 'hush'"),
        ("snowflake", "COPY INTO a FROM 's3://l/a' CREDENTIALS = (AWS_SECRET_KEY = 'hush')"),
        (
            "snowflake",
            "COPY INTO a FROM 'azure://l/a?sv=1&x=hush' ENCRYPTION = (MASTER_KEY='hush')",
        ),
        ("duckdb", "CREATE TABLE a AS FROM read_csv('https://me:hush@l/a.csv?x=hush')"),
        ("postgres", "COPY a FROM PROGRAM 'curl -u me:hush l'"),
        ("mysql", "SET @k = 'hush'; INSERT INTO a (y) SELECT CONCAT(@k, x) FROM b"),
        ("postgres", "INSERT INTO a (y) SELECT x || '{{ password }}' FROM b"),
    ],
)
def test_no_credential_is_kept(dialect, sql):
    claims = claims_of(dialect, sql, {"password": "hush"})
    assert claims.logic
    assert "hush" not in repr((claims.unit, claims.logic))


def test_the_body_of_a_trigger():
    body = "BEGIN INSERT INTO log (y) VALUES (NEW.x); SET NEW.z = OLD.x; END"
    claims = claims_of("mysql", body, body=True, trigger_on=Address.of("mysql", table="a"))
    assert flows(claims) == {"a.x>log.y", "a.x>a.z"}
