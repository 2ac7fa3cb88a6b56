import logging
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from catalog import Catalog
from catalog.model.errors import BadInput, Unavailable, UnknownRef
from catalog.sources.database.drivers import connect
from catalog.sources.database.postgres.describe import describe
from tests.sources.database.helpers import (
    columns,
    gaps,
    graph,
    inputs,
    name_of,
    proxied,
    reached,
    stored_bytes,
    tables,
)

SHOP = Path(__file__).with_name("shop.sql").read_text()
SECRET = "reader-s3cret"


def execute(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.description and cursor.fetchall()


def logged_in(url, user, password):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{user}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()


@pytest.fixture(scope="module")
def reader(postgres):
    """A login with no privilege at all."""
    name = f"reader_{uuid.uuid4().hex}"
    execute(postgres.url, f"CREATE ROLE {name} LOGIN PASSWORD '{SECRET}'")
    yield name
    execute(postgres.url, f"DROP ROLE {name}")


@pytest.fixture
def url(postgres):
    execute(url := postgres.new_database(), SHOP)
    return url


@pytest.fixture(scope="module")
def shared_url(postgres):
    execute(url := postgres.new_database(), SHOP)
    return url


@pytest.fixture(scope="module")
def shop(shared_url, reader, tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("shop")) as catalog:
        catalog.sync(database=logged_in(shared_url, reader, SECRET))
        yield catalog


def test_a_login_that_may_read_no_row_learns_the_tables(shop, shared_url):
    customers = shop.show("sales.customers")
    assert customers.node.props["description"] == "Who buys"
    assert [each.principal.name for each in customers.ownership] == [urlsplit(shared_url).username]
    id_, name, email, *_ = (each.props for each in customers.columns)
    assert (id_["primary_key"], name["required"]) == (True, True)
    assert (email["type"], email["description"]) == ("character varying(80)", "Where receipts go")
    assert shop.node("reports.top").props["type"] == "materialized view"
    assert columns(shop, "reports.top") == {"who": "text", "spent": "numeric"}
    assert [each for each in shop.findings() if each.code != "unreadable-sql"] == []


def test_views_read_what_pg_depend_says(shop, shared_url):
    recorded = execute(
        shared_url,
        """SELECT v.relname, coalesce(pg_partition_root(t.oid), t.oid)::regclass::text, a.attname
           FROM pg_class v JOIN pg_rewrite r ON r.ev_class = v.oid
           JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass
           JOIN pg_class t ON t.oid = d.refobjid AND t.oid <> v.oid
           LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = d.refobjsubid
           WHERE v.relnamespace = 'reports'::regnamespace""",
    )
    views = {view for view, _, _ in recorded}
    assert len(views) == 11
    for view in views:
        read = [(t.partition(".")[2].strip('"'), c) for v, t, c in recorded if v == view]
        expected = {table for table, _ in read} | {f"{t}.{c}" for t, c in read if c}
        profile = shop.show(f"reports.{view}")
        found = {
            name_of(shop, edge.start)
            for node in (profile.node, *profile.columns)
            for edge in shop.edges(node.id)
            if edge.end == node.id and edge.kind in ("FEEDS", "DERIVES")
        }
        assert found == expected, view


def test_columns_are_traced_through_views(shop):
    assert inputs(shop, "reports.spend", "spent") == {"orders.total"}
    assert inputs(shop, "reports.top", "who") == {"spend.who"}
    assert inputs(shop, "reports.cased", "per cent") == {"Rates.per cent"}
    hits = shop.impact("sales.customers", column="email").hits
    assert not any(hit.certain for hit in hits if "unused_inside" in hit.id)


def test_a_partition_is_its_parent(shop):
    assert not {"orders_2025", "orders_2025_paid"} & tables(shop)
    assert inputs(shop, "reports.paid", "total") == {"orders.total"}
    assert shop.node("sales.orders_2025_paid") == shop.node("sales.orders")


def test_rows_of_a_child_table_show_in_its_parent(shop):
    assert {"notes", "counted"} <= reached(shop, "sales.old_notes")


def test_a_foreign_key_is_shown_and_is_no_flow(shop):
    [key] = [each for each in shop.show("sales.orders").edges if each.kind == "REFERENCES"]
    assert key.evidence[0].field == "foreign key (customer → id)"
    assert key.end == shop.node("sales.customers").id
    assert "orders" not in reached(shop, "sales.customers")
    assert "customers" not in reached(shop, "sales.orders")


def test_procedures_triggers_and_rules_write(shop):
    assert inputs(shop, "reports.daily", "revenue") == {"orders.total"}
    assert inputs(shop, "sales.audit", "address") == {"customers.email"}
    assert inputs(shop, "sales.deleted", "body") == {"notes.body"}
    writers = [each.start for each in shop.edges("reports.daily") if each.kind == "WROTE"]
    assert [name_of(shop, each) for each in writers] == ["reports.refresh(date)"]


def test_a_generated_column_comes_from_its_formula(shop):
    assert inputs(shop, "sales.deleted", "loud") == {"deleted.body"}


def test_names_are_only_text(postgres, sqlite_catalog):
    odd = '"a.b"."50% /#""x"'
    execute(
        url := postgres.new_database(),
        f"""CREATE SCHEMA "a.b"; CREATE TABLE empty ();
            CREATE TABLE {odd} ("é ""1" int PRIMARY KEY, up int REFERENCES {odd});
            CREATE VIEW "select" AS SELECT "é ""1" AS "from", up + 1 FROM {odd}""",
    )
    sqlite_catalog.sync(database=url)
    assert tables(sqlite_catalog) == {"empty", '50% /#"x', "select"}
    assert inputs(sqlite_catalog, "select", "from") == {'50% /#"x.é "1'}
    assert inputs(sqlite_catalog, "select", "?column?") == {'50% /#"x.up'}
    assert sqlite_catalog.findings() == []


def test_a_view_reads_what_its_functions_read(url, sqlite_catalog):
    execute(url, "CREATE VIEW reports.taxed AS SELECT sales.rate_of(status) FROM sales.orders")
    sqlite_catalog.sync(database=url)
    assert {"taxed", "sales.rate_of(text)"} <= reached(sqlite_catalog, "sales.rates")


def test_routines_may_call_each_other(postgres, sqlite_catalog):
    execute(
        url := postgres.new_database(),
        """CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE TABLE log (n int);
           CREATE FUNCTION even(x int) RETURNS int LANGUAGE plpgsql AS
               'BEGIN RETURN odd(x) + (SELECT max(n) FROM a); END';
           CREATE FUNCTION odd(x int) RETURNS int LANGUAGE plpgsql AS
               'BEGIN RETURN even(x) + (SELECT max(n) FROM b); END';
           CREATE VIEW evens AS SELECT even(1); CREATE VIEW odds AS SELECT odd(1);
           CREATE PROCEDURE fill() LANGUAGE sql BEGIN ATOMIC INSERT INTO log SELECT n FROM a; END;
           CREATE PROCEDURE nightly() LANGUAGE plpgsql AS 'BEGIN CALL fill(); END'""",
    )
    sqlite_catalog.sync(database=url)
    assert {"evens", "odds", "log"} <= reached(sqlite_catalog, "public.a")
    assert {"evens", "odds"} <= reached(sqlite_catalog, "public.b")
    assert sqlite_catalog.findings() == []


def test_sql_built_in_a_string_is_a_gap(postgres, sqlite_catalog):
    execute(
        url := postgres.new_database(),
        """CREATE TABLE t (a int);
           CREATE PROCEDURE p(n text) LANGUAGE plpgsql AS $$
           BEGIN EXECUTE 'INSERT INTO ' || n || ' SELECT * FROM t'; END $$""",
    )
    sqlite_catalog.sync(database=url)
    assert "UNREADABLE_SQL" in gaps(sqlite_catalog.impact("public.t"))


def test_only_a_change_of_logic_makes_a_revision(url, catalog):
    catalog.sync(database=url)
    revision = catalog.revision
    replace = "CREATE OR REPLACE VIEW reports.paid AS SELECT id, total FROM sales.orders_2025_paid"
    execute(url, replace + " -- again")
    catalog.sync(database=url)
    assert catalog.revision == revision
    execute(url, replace + " LIMIT 5")
    [report] = catalog.sync(database=url)
    assert list(report.logic_changed) == [catalog.node("reports.paid").id]


def test_a_rename_keeps_marks_and_the_old_name(url, sqlite_catalog):
    catalog = sqlite_catalog
    catalog.sync(database=url)
    catalog.mark_stale("sales.customers", reason="late")
    execute(url, "ALTER TABLE sales.customers RENAME TO clients")
    execute(url, "ALTER TABLE sales.clients RENAME name TO full_name")
    for _ in range(2):
        catalog.sync(database=url)
        assert [each.reason for each in catalog.show("sales.clients").marks] == ["late"]
        assert catalog.node("sales.customers").name == "clients"
        assert catalog.node("sales.clients", column="name").name == "full_name"
    execute(url, "CREATE TABLE sales.customers (id int)")
    catalog.sync(database=url)
    assert catalog.node("sales.customers").name == "customers"


def test_a_table_made_anew_under_another_name_is_no_rename(url, sqlite_catalog):
    sqlite_catalog.sync(database=url)
    execute(url, "CREATE TABLE reports.by_day (LIKE reports.daily); DROP TABLE reports.daily")
    execute(url, "DROP PROCEDURE reports.refresh")
    sqlite_catalog.sync(database=url)
    with pytest.raises(UnknownRef):
        sqlite_catalog.node("reports.daily")


def test_schemas_are_included_and_excluded(shared_url, cli, sqlite_catalog):
    flags = ("sync", "--database", shared_url, "--include-schema")
    assert cli(*flags, "*", "--exclude-schema", "REP*").code == 0
    assert "customers" in tables(sqlite_catalog)
    assert "spend" not in tables(sqlite_catalog)
    typo = cli(*flags, "sale")
    assert (typo.code, "sales" in typo.err) == (2, True)


def test_the_url_comes_from_a_variable(shared_url, cli, tmp_path, monkeypatch):
    (tmp_path / "lineage.yaml").write_text(
        "sources:\n  shop:\n    database_env: SHOP_URL\n    include_schema: sales\n"
    )
    assert "SHOP_URL" in cli("sync").err
    monkeypatch.setenv("SHOP_URL", shared_url)
    assert cli("sync").code == 0
    assert cli("show", "sales.customers").code == 0
    assert cli("show", "reports.spend").code == 2


def test_the_session_is_read_only(shared_url):
    with connect(shared_url) as connection, pytest.raises(Unavailable, match="read-only"):
        connection.rows("INSERT INTO sales.audit VALUES (1) RETURNING 1")


def test_views_are_read_without_keeping_their_tables_locked(shared_url):
    held = """SELECT relation::regclass::text FROM pg_locks
              WHERE pid = pg_backend_pid() AND relation::regclass::text LIKE 'reports.%'"""
    with connect(shared_url) as connection:
        assert describe(connection).code
        assert connection.rows(held) == []


def test_round_trips_do_not_grow_with_the_tables(url, sqlite_catalog):
    with proxied(url) as proxy:
        sqlite_catalog.sync(database=proxy.url)
        few = proxy.round_trips
        more = "CREATE TABLE t{0} (a int); CREATE VIEW v{0} AS TABLE t{0};"
        execute(url, "".join(map(more.format, range(120))))
        sqlite_catalog.sync(database=proxy.url)
        assert reached(sqlite_catalog, "public.t99") == {"v99"}
        assert 5 < proxy.round_trips <= few + 1  # The last message may not have been counted yet.


def test_a_lost_connection_loses_nothing(shared_url, sqlite_catalog):
    with proxied(shared_url) as proxy:
        sqlite_catalog.sync(database=proxy.url)
        before = graph(sqlite_catalog)
        for trip in range(1, proxy.round_trips - 1):
            proxy.hang_up_after = trip
            with pytest.raises(Unavailable, match=r"cannot (connect|read)"):
                sqlite_catalog.sync(database=proxy.url)
    assert graph(sqlite_catalog) == before
    assert "SOURCE_FAILING" in gaps(sqlite_catalog.impact("sales.orders"))


def test_a_missing_privilege_is_a_gap_or_an_error(url, reader, sqlite_catalog):
    login = logged_in(url, reader, SECRET)
    sqlite_catalog.sync(database=login)
    before = graph(sqlite_catalog)
    execute(url, "REVOKE SELECT ON pg_proc FROM PUBLIC")
    sqlite_catalog.sync(database=login)
    assert graph(sqlite_catalog) == before
    assert "NOT_VISIBLE" in gaps(sqlite_catalog.impact("sales.orders"))
    execute(url, "REVOKE SELECT ON pg_class FROM PUBLIC")
    with pytest.raises(Unavailable, match="permission denied"):
        sqlite_catalog.sync(database=login)
    assert graph(sqlite_catalog) == before


def test_no_password_is_stored_shown_or_logged(url, reader, cli, sqlite_catalog, caplog):
    caplog.set_level(logging.DEBUG)
    execute(
        url,
        f"""COMMENT ON TABLE sales.audit IS 'from postgresql://etl:{SECRET}@old/db';
            CREATE VIEW reports.remote AS SELECT 'host=x password={SECRET}' || body AS link,
                md5('{SECRET}' || body) AS hash FROM sales.notes""",
    )
    good = cli("sync", "--database", logged_in(url, reader, SECRET))
    before = graph(sqlite_catalog)
    wrong = cli("sync", "--database", logged_in(url, reader, f"{SECRET}2"))
    unescaped = cli("sync", "--database", logged_in(url, reader, f"a/b@{SECRET}"))
    assert (good.code, wrong.code, unescaped.code) == (0, 2, 2)
    assert "password authentication failed" in " ".join(wrong.err.split())
    assert graph(sqlite_catalog) == before
    assert SECRET not in repr([good, wrong, unescaped, caplog.text])
    assert SECRET.encode() not in stored_bytes(sqlite_catalog)


@pytest.mark.parametrize(
    "url",
    [
        f"oracle://me:{SECRET}@localhost/db",
        f"mysql://me:a/{SECRET}@localhost/db",
        f"mysql://me:a?{SECRET}@localhost/db",
        f"mysql://me:1#{SECRET}@localhost/db",
        f"snowflake://me:{SECRET}@localhost",
        f"me:{SECRET}@localhost/db",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url, sqlite_catalog):
    with pytest.raises(BadInput) as error:
        sqlite_catalog.sync(database=url)
    assert SECRET not in str(error.value)


def test_any_edit_to_how_a_procedure_fills_a_table_is_a_change_of_logic(postgres, sqlite_catalog):
    execute(url := postgres.new_database(), "CREATE TABLE a (n int); CREATE TABLE b (n int)")
    body = (
        "CREATE TEMP TABLE t AS SELECT n * 2 AS n FROM a; TRUNCATE b; "
        "IF 1 < 5 THEN INSERT INTO b SELECT n FROM t; END IF;"
    )

    def suspects():
        create = "CREATE OR REPLACE PROCEDURE fill() LANGUAGE plpgsql"
        execute(url, f"{create} AS $$ BEGIN {body} END $$")
        sqlite_catalog.sync(database=url)
        return len(sqlite_catalog.explain("public.b", column="n").suspects)

    assert suspects() == 0
    body = f"/* Only layout. */ {body.lower()}"
    assert suspects() == 0
    for count, edit in enumerate([("* 2", "* 3"), ("< 5", "< 0"), ("truncate b;", "")], 1):
        body = body.replace(*edit)
        assert suspects() == count


def test_a_write_through_a_view_or_a_function_is_not_lost(postgres, sqlite_catalog):
    sql = """
        CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE TABLE c (n int);
        CREATE VIEW v AS SELECT n AS m FROM b;
        CREATE PROCEDURE fill() LANGUAGE sql AS 'INSERT INTO v SELECT n FROM a';
        CREATE FUNCTION stash(x int) RETURNS void LANGUAGE sql AS 'INSERT INTO c VALUES (x)';
        CREATE PROCEDURE pass() LANGUAGE plpgsql AS 'BEGIN PERFORM stash(n) FROM a; END'"""
    execute(url := postgres.new_database(), sql)
    sqlite_catalog.sync(database=url)
    answer = sqlite_catalog.impact("public.a", column="n")
    assert "b.n" in {name_of(sqlite_catalog, hit.id) for hit in answer.hits if not hit.certain}
    assert "UNREADABLE_SQL" in gaps(answer)
