"""The same plans on Spark. Every other test of this folder runs there with LINEAGE_TEST_ENGINE."""

from pathlib import Path

import pytest

from catalog.model.errors import RunFailed
from catalog.olc.mesh import load_mesh
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.sql import Table
from ingest_jobs.trace.walk import trace
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.contracts.conformance import CASES, check_case
from tests.ingest_jobs.contracts.homes import holding
from tests.ingest_jobs.contracts.workbench import Workbench, rows_of, run_mesh
from tests.shared_data import ROOT

pytestmark = pytest.mark.usefixtures("spark")

ENGINES = ("duckdb", "spark")
MOMENTS = ("_lakelogic_processed_at", "_lakelogic_created_at")


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path, "spark")


def folders(bench):
    return sorted(each.name for each in bench.warehouse.home.glob("parquet/*/*"))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.long
def test_a_conformance_case_gives_the_same_rows(name, tmp_path):
    duckdb, spark = (check_case(name, Warehouse(tmp_path / each), each) for each in ENGINES)
    assert spark == duckdb


@pytest.mark.long
def test_the_example_gives_the_same_tables_and_traces_alike(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_SALT", "one salt for both warehouses")
    mesh = load_mesh(ROOT / "contracts")

    def built(engine):
        warehouse = Warehouse(tmp_path / engine)
        results, refused = run_mesh(warehouse, mesh, RunOptions(engine=engine, pipeline_run_id="p"))
        assert not refused
        found = {}
        for result in results.values():
            for table in filter(None, (result.table, result.quarantine)):
                rows = [_comparable(row) for row in rows_of(warehouse, table)]
                found[table] = result.counts, warehouse.latest(table).columns, rows
        with warehouse.sandbox() as db:
            traced = trace(db, Table("roastery", "gold_order_trace"), "amount > 0")
        return found, [(each.sha256, each.certainty) for each in traced.origins]

    (duckdb, duckdb_trace), (spark, spark_trace) = map(built, ENGINES)
    assert len(duckdb) > len(mesh.contracts)
    assert spark.keys() == duckdb.keys()
    for table in duckdb:
        assert spark[table] == duckdb[table], table
    assert spark_trace == duckdb_trace != []


def _comparable(row):
    """Sums of floats may differ in their last digits."""
    kept = {name: value for name, value in row.items() if name not in MOMENTS}
    return {k: round(v, 6) if isinstance(v, float) else v for k, v in kept.items()}


def test_a_run_that_stops_before_its_commit_changes_nothing(bench, monkeypatch):
    bench.contract("materialization: {strategy: overwrite}")
    first = bench.run([{"a": 1}])

    def killed(*_, **__):
        assert list(bench.warehouse.home.glob("parquet/*/*/part-*.parquet"))[1:]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("ingest_jobs.ledger.Ledger.hold", killed)
        patch.setattr("ingest_jobs.contracts.spark_engine.SparkEngine.close", lambda _: None)
        with pytest.raises(KeyboardInterrupt):
            bench.run([{"a": 2}])
    assert len(folders(bench)) > 1
    assert (bench.values("a"), bench.warehouse.latest("shop.t").run_id) == ([1], first.run_id)

    third = bench.run([{"a": 3}])
    assert bench.values("a") == [3]
    assert third.run_id in folders(bench)
    assert first.run_id not in folders(bench)


def test_the_engines_take_turns_on_one_table(bench):
    bench.contract()
    runs = [bench.run([{"a": n}], engine=e) for n, e in enumerate(("duckdb", "spark", "spark"))]
    assert folders(bench) == sorted(each.run_id for each in runs[1:])
    bench.run([{"a": 3}], engine="duckdb")
    assert (bench.values("a"), folders(bench)) == ([0, 1, 2, 3], [])


def test_a_write_that_came_between_is_not_lost(bench, monkeypatch):
    from ingest_jobs.contracts.spark_engine import SparkEngine

    prepare = SparkEngine.prepare

    def overtaken(engine, write):
        bench.run([{"a": 1}], engine="duckdb")
        return prepare(engine, write)

    bench.contract()
    monkeypatch.setattr(SparkEngine, "prepare", overtaken)
    with pytest.raises(RunFailed, match=r"Another run wrote shop\.t meanwhile"):
        bench.run([{"a": 2}])
    assert (bench.values("a"), folders(bench)) == ([1], [])


def test_every_mask_gives_the_same_value(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_SALT", "salt")
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "key")
    strategies = ("hash", "redact", "partial", "nullify", "tokenize")
    fields = ", ".join(f"{{name: {each}, type: string, masking: {each}}}" for each in strategies)
    values = ("ann@example.com", "+44 20 7946 0123", "Zoë", None)
    tables = []
    for engine in ENGINES:
        bench = Workbench(Path(tmp_path, engine), engine)
        bench.contract(f"model: {{fields: [{fields}]}}")
        bench.run([dict.fromkeys(strategies, value) for value in values])
        tables.append(bench.rows())
    assert tables[0] == tables[1]
    assert "ann@" not in repr(tables[1])


def test_a_new_mask_leaves_no_plain_value_in_any_folder(bench):
    bench.contract("source: {type: landing, path: in/}")
    bench.file("in/1.csv", "email\nann@example.com\n")
    bench.run()
    assert any(name.endswith(".parquet") for name in holding(bench.warehouse.home, ["ann@"]))
    model = "model: {fields: [{name: email, type: string, pii: true, masking: hash}]}\n"
    bench.contract(model + "source: {type: landing, path: in/}")
    bench.file("in/2.csv", "email\nbob@example.com\n")
    bench.run()
    assert [len(each) for each in bench.values("email")] == [64, 64]
    step = "transformations: [{derive: {field: x, sql: RAISE_ERROR(email)}}]"
    bench.contract(model + step)
    with pytest.raises(RunFailed, match="USER_RAISED_EXCEPTION") as failure:
        bench.run([{"email": "cy@example.com"}])
    assert "cy@" not in str(failure.value)
    assert not holding(bench.warehouse.home, ["ann@", "bob@", "cy@"])
