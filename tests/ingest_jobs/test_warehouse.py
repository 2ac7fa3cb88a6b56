import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.model.errors import BadInput, IncompatibleFormat, Refused, RunFailed, Unavailable
from catalog.model.runs import Outcome
from ingest_jobs.entries import Counts, EndpointInput, SchemaChange
from ingest_jobs.ledger import Ledger
from ingest_jobs.query import query
from ingest_jobs.sql import Table, literal, quote
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.jobs import derive, digest, load_csv, rows_of, write
from tests.shared_data import ROOT

ORDERS = Table("s_shop", "orders")


@pytest.fixture
def monday(tmp_path):
    return write(tmp_path / "monday.csv", "id,item\n1,tea\n2,jam\n")


@pytest.fixture
def tuesday(tmp_path):
    return write(tmp_path / "tuesday.csv", "id,item\n2,oats\n3,figs\n")


def staged(warehouse):
    return sorted(path.name for path in (warehouse.home / "staged").rglob("*") if path.is_file())


def overwrite(warehouse, select):
    with warehouse.run(ORDERS, kind="frame") as run:
        stamp = run.stamp()
        create = f"CREATE OR REPLACE TABLE {ORDERS.sql} AS SELECT *, {stamp.sql()} FROM ({select})"
        [(rows,)] = run.db.execute(create).fetchall()
        run.wrote(ORDERS, Counts(rows, rows), mode="overwrite", stamp=stamp)
    return run.entries[0]


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, text=True, **pipes)


def test_many_rows_in_another_order_are_the_same_content(warehouse):
    numbers = "SELECT i, 'n' || i AS name FROM range(5000) AS t(i)"
    first = overwrite(warehouse, numbers)
    for order in ("i DESC", "hash(i)", "name"):
        assert overwrite(warehouse, f"{numbers} ORDER BY {order}").version == first.version
    assert overwrite(warehouse, numbers.replace("'n'", "if(i = 7, 'm', 'n')")).changed


@pytest.mark.slow
@pytest.mark.parametrize(
    "value",
    [
        "'ann@example.com'::INT",
        "strptime('ann@example.com', '%Y')",
        "regexp_matches('a', '(ann@example.com')",
        "error('bad customer ann@example.com')",
        "4915112345678::INT",
        "4915112345678 * 4915112345678",
    ],
)
def test_the_ledger_keeps_a_failure_without_its_value(warehouse, value):
    with pytest.raises(RunFailed, match="Error"):
        overwrite(warehouse, f"SELECT {value}")
    [entry] = warehouse.history(ORDERS)
    assert "left out" in entry.error
    assert not any(secret in entry.error for secret in ("ann@", "4915112345678"))


def test_an_entry_says_what_was_read_by_whom(warehouse, monday):
    load_csv(warehouse, ORDERS, monday, by="ana@example.com", pipeline_run_id="nightly")

    [entry] = warehouse.history("S_Shop.Orders")
    [file] = entry.files
    assert (file.sha256, file.size_bytes, file.name) == (digest(monday), 20, "monday.csv")
    assert (entry.by, entry.pipeline_run_id) == ("ana@example.com", "nightly")
    assert (entry.counts, entry.rows_in_table) == (Counts(2, 2), 2)
    assert entry.started_at <= entry.finished_at == entry.changed_at
    stamps = "SELECT DISTINCT _lakelogic_run_id, _lakelogic_source FROM s_shop.orders"
    assert rows_of(warehouse, stamps) == [(entry.run_id, str(monday))]


def test_editing_the_original_leaves_the_staged_copy(warehouse, monday):
    before = monday.read_bytes()
    [file] = load_csv(warehouse, ORDERS, monday).files
    with monday.open("r+") as original:
        original.write("ID")

    assert (warehouse.home / file.staged).read_bytes() == before
    assert staged(warehouse) == [file.sha256]


def test_a_file_that_changes_under_a_run_fails_it(warehouse, monday):
    def job():
        with warehouse.run(ORDERS, kind="file") as run:
            assert run.stage(monday).sha256 == digest(monday)
            monday.write_text("id,item\n9,something else\n")
            run.db.execute(f"CREATE TABLE {ORDERS.sql} AS FROM {literal(str(monday))}")
            run.wrote(ORDERS, Counts(1, 1), mode="append", stamp=None)

    with pytest.raises(RunFailed, match="changed while it was being read"):
        job()
    assert warehouse.latest(ORDERS) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last_step", "error", "message"),
    [
        (lambda run: run.db.execute("SELECT nope"), RunFailed, "nope"),
        (lambda run: run.stage("absent.csv"), BadInput, "absent.csv"),
        (lambda run: 1 / 0, ZeroDivisionError, "division"),
        (
            lambda run: run.wrote(ORDERS, Counts(5, 3, filtered=1), mode="append", stamp=None),
            RunFailed,
            "do not add up: 5 read = 3 written . 1 filtered",
        ),
    ],
)
def test_a_failure_undoes_every_table_and_is_recorded(
    warehouse, monday, tuesday, last_step, error, message
):
    good = load_csv(warehouse, ORDERS, monday)
    child = Table("s_shop", "orders__lines")

    def job():
        with warehouse.run(ORDERS, kind="file") as run:
            run.stage(tuesday)
            run.db.execute(f"DELETE FROM {ORDERS.sql}; CREATE TABLE {child.sql} AS SELECT 1 AS n")
            run.wrote(child, Counts(1, 1), mode="append", stamp=None)
            last_step(run)

    with pytest.raises(error, match=message):
        job()

    assert rows_of(warehouse, "SELECT id FROM s_shop.orders") == [("1",), ("2",)]
    assert [e.outcome for e in warehouse.history(ORDERS)] == [Outcome.SUCCEEDED, Outcome.FAILED]
    assert warehouse.latest(ORDERS) == good
    assert warehouse.history(child) == []
    assert staged(warehouse) == [digest(monday)]


def test_a_failed_first_run_leaves_no_schema_and_no_secret(warehouse):
    url = "https://api.example.com/v1?api_key=hunter2"

    def job():
        with warehouse.run(ORDERS, kind="rest", inputs=[EndpointInput("rest", url, url)]) as run:
            run.details["token"] = "hunter2"
            run.db.execute(f"CREATE TABLE {ORDERS.sql} (n INT)")
            raise RunFailed(f"{url} answered 500")

    with pytest.raises(RunFailed):
        job()

    assert rows_of(warehouse, "FROM duckdb_schemas() WHERE schema_name = 's_shop'") == []
    [(entry,)] = rows_of(warehouse, "SELECT entry FROM _lineage.runs")
    assert "answered 500" in entry
    assert "hunter2" not in entry


def test_a_run_that_declares_nothing_leaves_no_trace(warehouse, monday):
    with warehouse.run(ORDERS, kind="file") as run:
        run.stage(monday)
        run.db.execute(f"CREATE TABLE {ORDERS.sql} (n INT)")

    assert rows_of(warehouse, "FROM duckdb_tables() WHERE table_name = 'orders'") == []
    assert (warehouse.history(ORDERS), staged(warehouse)) == ([], [])


@pytest.mark.slow
def test_kill_9_in_mid_load_leaves_the_table_as_it_was(warehouse, monday, tuesday):
    good = load_csv(warehouse, ORDERS, monday)
    script = """
import sys
from ingest_jobs.entries import Counts
from ingest_jobs.warehouse import Warehouse
with Warehouse(sys.argv[1]).run("s_shop.orders", kind="file") as run:
    run.stage(sys.argv[2]).sha256
    run.db.execute("DELETE FROM s_shop.orders")
    run.db.execute("INSERT INTO s_shop.orders (id) FROM range(700000)")
    run.wrote(run.table, Counts(700000, 700000), mode="overwrite", stamp=None)
    print("written", flush=True)
    sys.stdin.read()
"""
    with python(script, warehouse.home, tuesday) as job:
        assert job.stdout.readline() == "written\n"
        job.send_signal(signal.SIGKILL)
        job.wait()

    assert rows_of(warehouse, "SELECT id FROM s_shop.orders") == [("1",), ("2",)]
    assert warehouse.history(ORDERS) == [good]
    assert load_csv(warehouse, ORDERS, tuesday).rows_in_table == 4


@pytest.mark.slow
def test_a_run_waits_for_another_process_and_says_so(warehouse, monday, tuesday):
    load_csv(warehouse, ORDERS, monday)
    script = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    messages = []
    with python(script, warehouse.path) as holder:
        holder.stdout.readline()
        impatient = Warehouse(warehouse.home, lock_timeout=0, notify=messages.append)
        with pytest.raises(Unavailable, match="still holds"):
            load_csv(impatient, ORDERS, tuesday)

        def release(message):
            messages.append(message)
            print(file=holder.stdin, flush=True)

        entry = load_csv(Warehouse(warehouse.home, notify=release), ORDERS, tuesday)

    assert entry.rows_in_table == 4
    assert messages == [f"Waiting for another process to release {warehouse.path}"]


@pytest.mark.slow
def test_processes_that_start_together_on_an_empty_home_all_finish(warehouse, monday):
    script = """
import sys
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.jobs import load_csv
print(flush=True); input()
load_csv(Warehouse(sys.argv[1]), "s_shop.orders", sys.argv[2])
"""
    jobs = [python(script, warehouse.home, monday) for _ in range(3)]
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        print(file=job.stdin, flush=True)
    for job in jobs:
        job.communicate()

    assert [job.returncode for job in jobs] == [0, 0, 0]
    assert [entry.rows_in_table for entry in warehouse.history(ORDERS)] == [2, 4, 6]


def test_threads_write_in_open_transactions_at_once(warehouse):
    all_inside = threading.Barrier(6, timeout=60)

    def job(number):
        with Warehouse(warehouse.home).run(f"s_new.t{number}", kind="frame") as run:
            run.db.execute(f"CREATE TABLE {run.table.sql} AS SELECT {number} AS n")
            run.wrote(run.table, Counts(1, 1), mode="append", stamp=None)
            all_inside.wait()
        return run.entries[0].sequence

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(job, range(6))) == [1, 2, 3, 4, 5, 6]


@pytest.mark.slow
def test_threads_take_turns_on_one_table_while_others_read(warehouse, monday):
    load_csv(warehouse, ORDERS, monday)

    def job(number):
        if number % 3:
            load_csv(warehouse, ORDERS, monday)
            return
        with warehouse.sandbox() as db:
            assert db.execute("SELECT count(*) FROM s_shop.orders").fetchone() == (
                Ledger(db).latest(ORDERS).rows_in_table,
            )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, range(9)))
    assert [e.rows_in_table for e in warehouse.history(ORDERS)] == [2, 4, 6, 8, 10, 12, 14]


def test_a_run_inside_a_read_is_refused_rather_than_stuck(warehouse, monday):
    load_csv(warehouse, ORDERS, monday)
    with warehouse.read(), pytest.raises(Refused):
        load_csv(warehouse, ORDERS, monday)


def test_a_newer_format_is_refused_untouched(warehouse, monday):
    load_csv(warehouse, ORDERS, monday)
    with duckdb.connect(warehouse.path) as db:
        db.execute("UPDATE _lineage.warehouse SET format = 3")
    before = warehouse.path.read_bytes()

    with pytest.raises(IncompatibleFormat):
        load_csv(warehouse, ORDERS, monday)
    assert warehouse.path.read_bytes() == before


def test_a_file_that_is_no_database_is_named_and_kept(warehouse, monday):
    write(warehouse.path, "my notes")
    with pytest.raises(Unavailable, match=r"Cannot open .*warehouse\.duckdb"):
        load_csv(warehouse, ORDERS, monday)
    assert warehouse.path.read_text() == "my notes"


def test_the_session_is_in_utc_and_downloads_nothing(warehouse):
    settings = "SELECT current_setting('TimeZone'), current_setting('autoinstall_known_extensions')"
    with warehouse.write() as db:
        assert db.execute(settings).fetchall() == [("UTC", False)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "changed"),
    [
        ("FROM (VALUES (2, 'b', NULL), (1, 'a', 'x')) t(n, s, u)", False),
        ("FROM (VALUES (1, 'a', 'x'), (2, 'B', NULL)) t(n, s, u)", True),
        ("FROM (VALUES (1, 'b', 'x'), (2, 'a', NULL)) t(n, s, u)", True),
        ("FROM (VALUES (1, 'a', 'x'), (2, 'b', 'NULL')) t(n, s, u)", True),
        ("FROM (VALUES (1, 'a', 'x'), (2, 'b', '')) t(n, s, u)", True),
        ("FROM (VALUES (1, 'a', 'x'), (1, 'a', 'x')) t(n, s, u)", True),
        ("FROM (VALUES (1, 'a', 'x'), (2, 'b', NULL)) t(n, s, renamed)", True),
        ("FROM (VALUES (1, 'a', 'x')) t(n, s, u)", True),
    ],
)
def test_the_version_changes_only_with_the_content(warehouse, second, changed):
    before = overwrite(warehouse, "FROM (VALUES (1, 'a', 'x'), (2, 'b', NULL)) t(n, s, u)")
    after = overwrite(warehouse, second)

    assert after.changed is changed
    assert (after.version != before.version, after.changed_at != before.changed_at) == (
        changed,
    ) * 2


def test_schema_changes_are_found(warehouse):
    overwrite(warehouse, "SELECT 1 AS a, 2 AS b")
    assert overwrite(warehouse, "SELECT 'x' AS a, true AS c").schema_changes == (
        SchemaChange("column_removed", "b", was="INTEGER"),
        SchemaChange("type_changed", "a", "VARCHAR", "INTEGER"),
        SchemaChange("column_added", "c", "BOOLEAN"),
    )


@pytest.mark.slow
def test_a_file_is_live_while_a_row_of_it_is_left(warehouse, tmp_path, monday, tuesday):
    def live():
        return sorted(file.name for file in warehouse.live_files(ORDERS).values())

    empty = write(tmp_path / "empty.csv", "id,item\n")
    load_csv(warehouse, ORDERS, monday, empty)
    assert live() == ["monday.csv"]
    load_csv(warehouse, ORDERS, tuesday, mode="merge", key=["id"])
    assert live() == ["monday.csv", "tuesday.csv"]
    load_csv(
        warehouse, ORDERS, write(tmp_path / "fix.csv", "id,item\n1,x\n"), mode="merge", key=["id"]
    )
    assert live() == ["fix.csv", "tuesday.csv"]
    load_csv(warehouse, ORDERS, monday, mode="overwrite")
    assert live() == ["monday.csv"]
    with warehouse.write() as db:
        db.execute("DROP TABLE s_shop.orders")
    assert live() == []
    load_csv(warehouse, ORDERS, tuesday)
    assert live() == ["tuesday.csv"]


def test_a_run_records_the_version_that_it_saw_not_a_later_one(warehouse, monday, tuesday):
    first = load_csv(warehouse, ORDERS, monday)
    with warehouse.run("sales.copy", kind="contract") as run:
        seen = run.reads(ORDERS)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(load_csv, warehouse, ORDERS, tuesday).result()
        [(rows,)] = run.db.execute("CREATE TABLE sales.copy AS FROM s_shop.orders").fetchall()
        run.wrote(run.table, Counts(rows, rows), mode="overwrite", stamp=None)

    assert (seen.version, rows) == (first.version, 2)


@pytest.mark.slow
@pytest.mark.parametrize("schema", ["warehouse", "main", "order", 'a "b".c'])
def test_any_domain_can_be_a_schema(warehouse, monday, schema):
    table = Table(schema, "it's")
    load_csv(warehouse, table, monday)
    assert load_csv(warehouse, table, monday).rows_in_table == 4
    load_csv(warehouse, ORDERS, monday)
    assert derive(warehouse, table, "SELECT id FROM s_shop.orders", str(ORDERS)).rows_in_table == 2


@pytest.mark.parametrize("name", ["orders", "a.b.c", "_lineage.runs", "temp.t", '"".x'])
def test_a_bad_table_name_is_refused(name):
    with pytest.raises(BadInput):
        Table.parse(name)


@settings(max_examples=50)
@given(st.text(min_size=1))
def test_text_stays_text_in_sql(text):
    name = text.replace("\0", "0")
    relation = duckdb.sql(f"SELECT {literal(text)} AS {quote(name)}")
    assert (relation.columns, relation.fetchall()) == ([name], [(text,)])


def test_a_view_of_parquet_in_the_home_is_versioned_and_readable(warehouse):
    def publish(name, number):
        (warehouse.home / "parquet").mkdir(parents=True, exist_ok=True)
        file = literal(str(warehouse.home / "parquet" / name))
        with warehouse.run(ORDERS, kind="contract") as run:
            run.db.execute(f"COPY (SELECT {number} AS n) TO {file}")
            run.db.execute(f"CREATE OR REPLACE VIEW {ORDERS.sql} AS FROM read_parquet({file})")
            run.wrote(ORDERS, Counts(1, 1), mode="overwrite", stamp=None)
        return run.entries[0].changed

    changed = [publish("a.parquet", 1), publish("b.parquet", 1), publish("c.parquet", 2)]
    assert changed == [True, False, True]
    assert query(warehouse, "FROM s_shop.orders").records() == [{"n": 2}]
