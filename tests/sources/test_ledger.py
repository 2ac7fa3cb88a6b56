import shutil

import pyarrow as pa
import pytest

from catalog import Catalog
from catalog.model import ids, time
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.errors import BadInput, RunFailed, Unavailable, UnknownRef
from catalog.model.kinds import EdgeKind, NodeKind, SourceKind
from catalog.sources.ledger.reader import read_ledger
from ingest_jobs.entries import ConnectorInput, Counts, EndpointInput
from ingest_jobs.sql import Table
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.jobs import derive, digest, load_csv, write


def load_a(catalog, text, name="a.csv", **options):
    with catalog.warehouse.writing() as warehouse:
        return load_csv(warehouse, "s_x.a", write(catalog.home.parent / name, text), **options)


def build_b(catalog, select="SELECT n FROM s_x.a"):
    with catalog.warehouse.writing() as warehouse:
        return derive(warehouse, "d.b", select, "s_x.a")


def add_insight_on_b(catalog):
    nodes = [NodeClaim("analysis:1"), NodeClaim("insight:1", props={"created_at": time.now()})]
    edges = [
        EdgeClaim("dataset:d.b", EdgeKind.ANALYZED_IN, "analysis:1", Evidence("test")),
        EdgeClaim("analysis:1", EdgeKind.PRODUCED, "insight:1", Evidence("test")),
    ]
    catalog.sync_claims(Claims(SourceKind.APP, {"one": Unit(nodes, edges)}))


def origins(catalog, ref):
    return {hit.node.name: hit.depth for hit in catalog.origins(ref).hits}


def test_one_chain_runs_from_a_hash_to_an_insight(catalog, tmp_path):
    entry = load_a(catalog, "n\n1\n", by="Ana@example.com")
    build_b(catalog)
    add_insight_on_b(catalog)

    file = catalog.node(ids.file(digest(tmp_path / "a.csv")))
    reached = [hit.id for hit in catalog.impact(file.id).hits]
    assert reached == ["dataset:s_x.a", "dataset:d.b", "analysis:1", "insight:1"]
    assert (file.name, file.props["size_bytes"], file.props["format"]) == ("a.csv", 4, "csv")
    assert (catalog.home / file.props["path"]).read_text() == "n\n1\n"
    assert catalog.node("a", column="n").props["type"] == "VARCHAR"
    assert catalog.node("a").props["version"]["run"] == catalog.node(entry.run_id).id
    assert {each.node for each in catalog.responsibilities("ana@example.com")} >= {file.id}
    assert catalog.findings() == []


def test_tables_built_within_one_tick_of_the_clock_are_not_outdated(catalog, monkeypatch):
    monkeypatch.setattr(time, "now", lambda: "2026-01-01T00:00:00.000000Z")
    load_a(catalog, "n\n1\n")
    build_b(catalog)
    assert catalog.outdated() == {}

    load_a(catalog, "n\n2\n")
    assert list(catalog.outdated()) == ["dataset:d.b"]


@pytest.mark.slow
def test_refreshing_a_outdates_b_and_its_insight_with_the_run_as_cause(catalog):
    load_a(catalog, "n\n1\n")
    build_b(catalog)
    add_insight_on_b(catalog)

    load_a(catalog, "n\r\n1\r\n", mode="overwrite")
    build_b(catalog)
    assert catalog.outdated() == {}

    refresh = load_a(catalog, "n\n2\n", mode="overwrite")
    for node in ("dataset:d.b", "insight:1"):
        causes = [(each.table, each.run) for each in catalog.outdated()[node]]
        assert causes == [("dataset:s_x.a", ids.run(refresh.run_id))]

    build_b(catalog)
    assert list(catalog.outdated()) == ["insight:1"]


@pytest.mark.slow
def test_only_files_whose_rows_are_there_feed_a_table(sqlite_catalog):
    load_a(sqlite_catalog, "n\n1\n", "one.csv")
    load_a(sqlite_catalog, "n\n2\n", "two.csv")
    assert origins(sqlite_catalog, "a") == {"one.csv": 1, "two.csv": 1}

    load_a(sqlite_catalog, "n\n3\n", "three.csv", mode="overwrite")
    assert origins(sqlite_catalog, "a") == {"three.csv": 1}
    assert len(sqlite_catalog.nodes(NodeKind.SOURCE)) == 1


def test_an_overwrite_that_retires_most_files_still_reaches_the_graph(sqlite_catalog, tmp_path):
    with sqlite_catalog.warehouse.writing() as warehouse:
        load_csv(
            warehouse, "s_x.a", *(write(tmp_path / f"{n}.csv", f"n\n{n}\n") for n in range(30))
        )
    load_a(sqlite_catalog, "n\n99\n", mode="overwrite")
    assert origins(sqlite_catalog, "a") == {"a.csv": 1}


def test_one_file_under_two_names_is_one_node_and_no_conflict(sqlite_catalog, tmp_path):
    with sqlite_catalog.warehouse.writing() as warehouse:
        for name in "pq":
            load_csv(warehouse, f"s_x.{name}", write(tmp_path / f"{name}.csv", "n\n1\n"))

    [file] = sqlite_catalog.nodes(NodeKind.SOURCE)
    assert (sqlite_catalog.impact(file.id).total, sqlite_catalog.findings()) == (2, [])


@pytest.mark.slow
def test_a_failed_run_shows_beside_the_last_success_and_removes_nothing(catalog):
    load_a(catalog, "n\n1\n")
    for _ in range(2):
        good = build_b(catalog)
    with pytest.raises(RunFailed):
        build_b(catalog, "SELECT nope FROM s_x.a")

    runs = {n.props["status"]: n for n in catalog.nodes(NodeKind.RUN) if n.props["type"] != "file"}
    assert runs["succeeded"].name == good.run_id
    assert "nope" in runs["failed"].props["details"]["error"]
    assert len(catalog.nodes(NodeKind.RUN)) == 3
    assert [run.outcome for run in catalog.show("b").recent_runs] == [
        "failed",
        "succeeded",
        "succeeded",
    ]
    assert origins(catalog, "b") == {"a": 1, "a.csv": 2}


def test_a_failed_first_load_makes_no_dataset(sqlite_catalog):
    with pytest.raises(BadInput):
        load_a(sqlite_catalog, "n\n1\n1\n", mode="merge", key=["n"])
    assert sqlite_catalog.nodes(NodeKind.DATASET) == []


@pytest.mark.parametrize(
    "source", [EndpointInput("wfs", "roads", "https://example.com/wfs"), ConnectorInput("spotify")]
)
def test_an_endpoint_or_connector_carries_the_logs_of_all_its_tables(sqlite_catalog, source):
    rules = {"tables": "evolve", "columns": "freeze", "data_type": "freeze"}
    log = [{"path": f"$.{name}", "table": name, "column": "n", "type": "INTEGER"} for name in "pq"]
    with (
        sqlite_catalog.warehouse.writing() as warehouse,
        warehouse.run("s_x.p", kind="export", inputs=[source]) as run,
    ):
        for line in log:
            table = Table("s_x", line["table"])
            run.db.execute(f"CREATE TABLE {table.sql} AS SELECT 1 AS n")
            logs = {"flattening_log": [line], "schema_evolution": rules}
            run.wrote(table, Counts(1, 1), mode="append", stamp=None, state={"w": 7}, **logs)

    [node] = sqlite_catalog.nodes(NodeKind.SOURCE)
    assert (node.props["flattening_log"], node.props["schema_evolution"]) == (log, rules)
    assert sqlite_catalog.show("q").recent_runs[0].details["schema_changes"] == [
        {"change": "table_created"}
    ]
    assert (sqlite_catalog.impact(node.id).total, sqlite_catalog.findings()) == (2, [])


def test_the_stored_state_brings_only_newer_runs(tmp_path):
    warehouse, file = Warehouse(tmp_path), write(tmp_path / "a.csv", "n\n1\n")
    load_csv(warehouse, "s_x.a", file)
    first = read_ledger(tmp_path)
    newer = load_csv(warehouse, "s_x.a", file)

    second = read_ledger(tmp_path, first.state)
    assert [run.id for run in second.runs] == [ids.run(newer.run_id)]
    assert read_ledger(tmp_path, second.state).runs == []
    assert len(read_ledger(tmp_path, first.state | {"warehouse": "another"}).runs) == 2
    assert len(read_ledger(tmp_path, second.state, "a newer reader").runs) == 2


def test_a_missing_or_replaced_warehouse_is_not_a_deletion(sqlite_catalog, capsys):
    load_a(sqlite_catalog, "n\n1\n")
    (sqlite_catalog.home / "warehouse.duckdb").unlink()
    with pytest.raises(Unavailable, match="no warehouse"):
        read_ledger(sqlite_catalog.home)

    sqlite_catalog.warehouse.load(pa.table({"n": [1]}), "s_x.other")
    assert "The graph was not updated" in capsys.readouterr().err
    assert origins(sqlite_catalog, "a") == {"a.csv": 1}


def test_a_home_can_move(tmp_path):
    with Catalog(tmp_path / "old") as catalog:
        load_a(catalog, "n\n1\n", "one.csv")
    shutil.move(tmp_path / "old", tmp_path / "new")
    with Catalog(tmp_path / "new") as catalog:
        load_a(catalog, "n\n2\n", "two.csv")
        assert origins(catalog, "a") == {"one.csv": 1, "two.csv": 1}
        assert [each.status for each in catalog.warehouse.verify()] == ["intact", "intact"]


def test_a_dropped_table_leaves_the_graph(sqlite_catalog):
    load_a(sqlite_catalog, "n\n1\n")
    with sqlite_catalog.warehouse.writing() as warehouse, warehouse.write() as db:
        db.execute("DROP TABLE s_x.a")
    with pytest.raises(UnknownRef):
        sqlite_catalog.node("s_x.a")
