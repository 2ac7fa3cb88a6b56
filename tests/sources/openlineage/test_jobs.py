import json
from itertools import permutations

import pytest

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.kinds import NodeKind, SourceKind
from tests.graphs import claims, edge, table_claim, whole_graph
from tests.sources.openlineage.events import (
    DATABASE,
    MAPPING,
    at,
    certainty,
    configured,
    dataset,
    event,
    everything,
    feeds,
    field,
    node,
    reached,
    run_id,
    runs,
    schema,
    send,
    stored,
)


def test_start_names_the_inputs_and_complete_the_rows(catalog):
    parent = {"run": {"runId": run_id("dag")}}
    send(catalog, event("COMPLETE", "r", 5, outputs=[dataset("b", rows=7)]))
    send(catalog, event("START", "r", 1, ["a"], parent=parent))
    assert feeds(catalog) == {"a>b"}
    (run,) = runs(catalog, node("b"))
    assert (run.started_at, run.finished_at, run.rows_written) == (at(1), at(5), 7)
    assert (run.job, run.pipeline_run_id) == ("job:spark/load", run_id("dag"))
    assert [each.node for each in run.inputs] == [node("a")]
    (source,) = catalog.sources()
    assert (source.name, source.overdue_after_seconds) == ("job:spark/load", None)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([("COMPLETE", ["c"], ["b"])], {"c>b"}),
        ([("START", ["c"], ["b"]), ("COMPLETE", [], [])], {"c>b"}),
        ([("START", ["c"], ["b"])], {"a>b"}),
        ([("START", ["c"], ["b"]), ("FAIL", [], [])], {"a>b"}),
        ([("ABORT", ["c"], ["b"])], {"a>b"}),
        ([("COMPLETE", [], [])], {"a>b"}),
        ([("COMPLETE", [], ["b"])], {"a>b"}),
        ([("COMPLETE", ["c"], [])], {"a>b"}),
        ([("COMPLETE", ["c", "b"], ["b"])], {"c>b"}),
    ],
)
def test_only_a_complete_run_with_edges_replaces_them(sqlite_catalog, later, expected):
    send(sqlite_catalog, event("COMPLETE", "first", 1, ["a"], ["b"]))
    for minute, (kind, inputs, outputs) in enumerate(later, 2):
        send(sqlite_catalog, event(kind, "second", minute, inputs, outputs))
    assert feeds(sqlite_catalog) == expected
    assert sqlite_catalog.findings() == []


def test_a_large_job_may_shrink_and_leaves_other_jobs_alone(sqlite_catalog):
    send(sqlite_catalog, event("COMPLETE", "x", 1, ["t1"], ["b"], job="other"))
    send(sqlite_catalog, event("COMPLETE", "1", 1, [f"t{n}" for n in range(60)], ["b"]))
    send(sqlite_catalog, event("COMPLETE", "2", 2, ["t0"], ["b"]))
    assert feeds(sqlite_catalog) == {"t0>b", "t1>b"}


def test_a_stream_and_a_job_event_need_no_complete_run(sqlite_catalog):
    streaming = {"jobType": {"processingType": "STREAMING"}}
    send(sqlite_catalog, event(None, None, 1, ["a"], ["b"]))
    assert (feeds(sqlite_catalog), sqlite_catalog.nodes(NodeKind.RUN)) == ({"a>b"}, [])
    send(sqlite_catalog, event("RUNNING", "r", 2, ["c"], ["b"], job_facets=streaming))
    assert feeds(sqlite_catalog) == {"c>b"}


def test_a_failure_shows_beside_the_last_success(sqlite_catalog):
    send(sqlite_catalog, event("COMPLETE", "good", 1, ["a"], ["b"]))
    send(sqlite_catalog, event("START", "bad", 2, ["a"], ["b"]))
    send(sqlite_catalog, event("FAIL", "bad", 3, errorMessage={"message": "disk full"}))
    assert [(each.outcome, each.error) for each in runs(sqlite_catalog, node("b"))] == [
        ("failed", "disk full"),
        ("succeeded", None),
    ]
    assert {each.props["status"] for each in sqlite_catalog.nodes(NodeKind.RUN)} == {
        "failed",
        "succeeded",
    }
    assert sqlite_catalog.node(node("b")).props["version"]["at"] == at(1)


def test_a_repeat_makes_no_revision_and_a_forgotten_job_starts_afresh(sqlite_catalog):
    done = event("COMPLETE", "r", 5, ["a"], ["b"])
    assert [send(sqlite_catalog, done)[0].changed for _ in range(2)] == [True, False]
    sqlite_catalog.forget("job:spark/load")
    send(sqlite_catalog, event("COMPLETE", "earlier", 1, ["c"], ["d"]))
    assert feeds(sqlite_catalog) == {"c>d"}


def test_column_lineage_and_what_it_leaves_unsaid(sqlite_catalog):
    lineage = {
        "fields": {
            "total": {"inputFields": [field("a", "fare", subtype="AGGREGATION")]},
            "password": {"inputFields": [field("a", "email", masking=True)]},
        },
        "dataset": [field("a", "city", "INDIRECT", "FILTER")],
    }
    read = dataset("a", schema=schema("fare", "email", "city", "unused"))
    written = dataset("b", schema=schema("total", "password", "mystery"), columnLineage=lineage)
    send(sqlite_catalog, event("COMPLETE", "r", 1, [read], [written]))

    def affected(column):
        hits = sqlite_catalog.impact(node("a"), column=column).hits
        return {hit.node.name for hit in hits if hit.node.kind is NodeKind.COLUMN}

    assert affected("fare") == {"total", "mystery"}
    assert affected("email") == {"password", "mystery"}
    assert affected("city") == {"total", "password", "mystery"}
    assert affected("unused") == {"mystery"}
    evidence = {
        link.end: each.evidence[0]
        for link, each in whole_graph(sqlite_catalog)[1].items()
        if link.kind == "DERIVES"
    }
    assert evidence[ids.column(node("b"), "total")].derivation == "aggregated"
    assert evidence[ids.column(node("b"), "password")].details == {"reveals": "hash"}
    assert "no column lineage" in evidence[ids.column(node("b"), "mystery")].details["doubt"]


def declared(name, *columns):
    """A table's columns, as another job than its reader or its writer tells them."""
    return {"eventTime": at(0), "dataset": dataset(name, schema=schema(*columns))}


def test_column_lineage_with_no_schema_does_not_clear_the_other_columns(sqlite_catalog):
    lineage = {"fields": {"total": {"inputFields": [field("a", "fare")]}}}
    run = event("COMPLETE", "r", 1, ["a"], [dataset("b", columnLineage=lineage)])
    send(sqlite_catalog, declared("a", "fare", "email"), declared("b", "total", "who"), run)
    assert certainty(sqlite_catalog.impact(node("a"), column="email")) == {"who": False, "b": False}
    assert certainty(sqlite_catalog.origins(node("b"), column="total")) == {"fare": True}
    assert certainty(sqlite_catalog.origins(node("b"), column="who")) == {
        "fare": False,
        "email": False,
    }


@pytest.mark.parametrize("column", ["address", "address.city"])
def test_a_dotted_name_finds_its_column_in_a_schema_told_elsewhere(sqlite_catalog, column):
    lineage = {"fields": {"city": {"inputFields": [field("a", "address.city")]}}}
    written = dataset("b", schema=schema("city"), columnLineage=lineage)
    send(sqlite_catalog, declared("a", column), event("COMPLETE", "r", 1, ["a"], [written]))
    assert certainty(sqlite_catalog.impact(node("a"), column=column)) == {"city": True}


def test_one_jobs_column_lineage_does_not_speak_for_another(sqlite_catalog):
    lineage = {"fields": {"x": {"inputFields": [field("a", "x")]}}}
    written = dataset("b", schema=schema("x"), columnLineage=lineage)
    send(sqlite_catalog, declared("a", "x", "y"), event("COMPLETE", "1", 1, ["a"], [written]))
    assert certainty(sqlite_catalog.impact(node("a"), column="y")) == {}
    send(sqlite_catalog, event("COMPLETE", "2", 2, ["a"], ["b"], job="repair"))
    assert certainty(sqlite_catalog.impact(node("a"), column="y")) == {"b": False, "x": False}


def test_a_table_answers_to_the_name_that_its_events_give_it(sqlite_catalog):
    sqlite_catalog.sync_claims(claims(contract("orders")))
    read = dataset("shop.sales.orders", schema=schema("x"))
    send(sqlite_catalog, event("COMPLETE", "r", 1, [read], ["mart.orders"]))
    assert sqlite_catalog.node("sales.orders").id == "dataset:sales.orders"
    assert sqlite_catalog.node("Mart.Orders").id == node("mart.orders")
    assert sqlite_catalog.node("shop.sales.orders").id == node("shop.sales.orders")
    assert sqlite_catalog.node("shop.sales.orders.x").props["dataset"] == node("shop.sales.orders")


def test_a_reader_yields_to_the_writer_on_a_columns_type(sqlite_catalog):
    send(sqlite_catalog, event("COMPLETE", "r", 2, [dataset("b", schema=schema("x"))], ["c"], "a"))
    assert sqlite_catalog.node(node("b"), column="x").props["type"] == "text"
    written = dataset("b", schema=schema("x", type_="varchar"))
    send(sqlite_catalog, event("COMPLETE", "w", 1, ["a"], [written], "z"))
    assert sqlite_catalog.node(node("b"), column="x").props["type"] == "varchar"
    assert sqlite_catalog.findings() == []


def test_a_jobs_owners_answer_for_an_output_that_has_none(sqlite_catalog):
    owned = dataset("c", ownership={"owners": [{"name": "user:ada@example.com"}]})
    team = {"ownership": {"owners": [{"name": "team:Data", "type": "MAINTAINER"}]}}
    send(sqlite_catalog, event("COMPLETE", "r", 1, ["a"], ["b", owned], job_facets=team))
    links = whole_graph(sqlite_catalog)[1].values()
    assert {(e.start, e.end, e.inferred) for e in links if e.kind == "OWNED_BY"} == {
        ("job:spark/load", "group:data", False),
        (node("b"), "group:data", True),
        (node("c"), "user:ada@example.com", False),
    }


def test_a_dataset_event_describes_a_table_and_can_take_that_back(sqlite_catalog):
    def describe(minute, facet):
        send(sqlite_catalog, {"eventTime": at(minute), "dataset": dataset("a", schema=facet)})
        return [each.name for each in sqlite_catalog.nodes(NodeKind.COLUMN)]

    assert describe(1, schema("x")) == ["x"]
    assert describe(3, {"_deleted": True}) == []
    assert describe(2, schema("late")) == []
    assert sqlite_catalog.nodes(NodeKind.JOB) == []


def test_no_credential_is_stored(sqlite_catalog):
    login = "postgres://etl:hunter2@db.example.com:5432"
    lineage = {"fields": {"x": {"inputFields": [field("a", "x") | {"namespace": login}]}}}
    written = dataset("b", columnLineage=lineage, documentation={"description": login})
    facets = {
        "sourceCodeLocation": {"url": "https://hunter2@git.example.com/jobs"},
        "sql": {"query": "CREATE USER etl PASSWORD 'hunter2'"},
    }
    read = {"namespace": login, "name": "a", "facets": {"dataSource": {"uri": login}}}
    error = {"message": "jdbc:sqlserver://db;password=hunter2"}
    send(sqlite_catalog, event("FAIL", "r", 1, [read], [written], "j", facets, errorMessage=error))
    assert reached(sqlite_catalog.impact(node("a"))) == {node("b")}
    assert "hunter2" not in repr(everything(sqlite_catalog))
    assert "hunter2" not in stored(sqlite_catalog)


def contract(name, *aliases):
    table = f"dataset:sales.{name}"
    column = NodeClaim(ids.column(table, "x"), "x", {"dataset": table, "type": "long"})
    return Unit(
        [NodeClaim(table, name, aliases=aliases), column], [edge(table, "HAS_COLUMN", column.id)]
    )


@pytest.mark.parametrize("order", [*permutations(range(3))])
def test_a_mapped_table_is_the_contracts_whichever_comes_first(sqlite_catalog, order):
    catalog = configured(sqlite_catalog)
    lineage = {"fields": {"x": {"inputFields": [field("lake.silver.a", "x")]}}}
    gold = dataset("lake.gold.b", 3, schema=schema("x"), columnLineage=lineage)
    mesh = claims(contract("a", "dataset:silver.a"), contract("b", "dataset:gold.b"))
    steps = [
        lambda: catalog.sync_claims(mesh),
        lambda: send(catalog, event("COMPLETE", "1", 1, ["lake.silver.a"], [gold], "gold")),
        lambda: send(catalog, event("COMPLETE", "2", 2, ["raw"], ["lake.silver.a"], "silver")),
    ]
    for step in order:
        steps[step]()
    a, b = "dataset:sales.a", "dataset:sales.b"
    assert {each.id for each in catalog.nodes(NodeKind.DATASET)} == {node("raw"), a, b}
    assert reached(catalog.impact(node("raw"))) == {a, b}
    assert reached(catalog.impact(a, column="x")) == {"column:sales.b#x"}
    assert catalog.node(node("lake.gold.b"), column="x").props["type"] == "long"
    assert [(each.dataset, each.rows_written) for each in runs(catalog, b)] == [(b, 3)]
    assert len(everything(catalog)[1]) == 2
    assert {table: [c.table for c in why] for table, why in catalog.outdated().items()} == {b: [a]}


def test_without_a_rule_only_the_very_same_place_is_the_same_table(sqlite_catalog):
    stored_at = ids.external_dataset("s3://lake", "silver/a")
    sqlite_catalog.sync_claims(claims(contract("a", stored_at), contract("b")))
    folder = {"namespace": "s3://lake", "name": "/silver/a/"}
    send(sqlite_catalog, event("COMPLETE", "r", 1, [folder], ["sales.b"]))
    assert reached(sqlite_catalog.impact("dataset:sales.a")) == {node("sales.b")}


def test_a_rule_may_match_a_symlink(sqlite_catalog):
    link = {"identifiers": [{"namespace": DATABASE, "name": "lake.sales.b", "type": "TABLE"}]}
    folder = {"namespace": "s3://lake", "name": "x/y", "facets": {"symlinks": link}}
    send(configured(sqlite_catalog), event("COMPLETE", "r", 1, ["a"], [folder]))
    assert reached(sqlite_catalog.impact(node("a"))) == {"dataset:sales.b"}


def test_a_new_rule_reaches_jobs_already_known(sqlite_catalog):
    sqlite_catalog.sync_claims(claims(Unit([table_claim("b")])))
    send(sqlite_catalog, event("COMPLETE", "r", 1, ["a"], ["lake.d.b"]))
    catalog = configured(sqlite_catalog, MAPPING)
    assert [each.source for each in catalog.sync()] == ["job:spark/load"]
    assert reached(catalog.impact(node("a"))) == {"dataset:d.b"}
    assert len(runs(catalog, "dataset:d.b")) == 1
    assert catalog.sync() == []


def versioned(name, version):
    return dataset(name, version={"datasetVersion": version}) if version else name


@pytest.mark.parametrize(
    ("written_at", "written", "read", "outdated"),
    [
        (4, None, None, False),
        (5, None, None, False),  # within one tick of the reader's start
        (6, None, None, True),  # while the reader ran
        (9, "2", "2", False),
        (4, "2", "1", True),
        (4, None, "1", False),  # a version that cannot be compared leaves it to the clock
        (9, None, "1", True),
        (9, "2", None, True),
    ],
)
def test_versions_say_what_is_outdated_or_else_time(
    sqlite_catalog, written_at, written, read, outdated
):
    send(
        sqlite_catalog,
        event("START", "read", 5, [versioned("a", read)], job="reader"),
        event("COMPLETE", "read", 7, [], ["b"], job="reader"),
        event("COMPLETE", "write", written_at, ["raw"], [versioned("a", written)]),
    )
    assert list(sqlite_catalog.outdated()) == [node("b")] * outdated


@pytest.mark.parametrize(("rows", "state"), [(10, "met"), (9, "breached"), (None, "unknown")])
def test_a_run_elsewhere_counts_for_a_contracts_slo(sqlite_catalog, rows, state):
    catalog = configured(sqlite_catalog)
    send(catalog, event("COMPLETE", "r", 1, ["a"], [dataset("lake.gold.b", rows)]))
    slo = {"row_count": {"min_rows": 10}}
    catalog.sync_claims(
        claims(Unit([NodeClaim("dataset:d.b", "b", {"slo": slo}, ("dataset:gold.b",))]))
    )
    assert [each.state for each in catalog.monitoring.slos().tables] == [state]


def test_a_named_file_has_health_of_its_own(cli, tmp_path, sqlite_catalog):
    (tmp_path / "lineage.yaml").write_text("sources:\n  spark:\n    openlineage: events.jsonl\n")
    (tmp_path / "events.jsonl").write_text(json.dumps(event("COMPLETE", "r", 1, ["a"], ["b"])))
    assert cli("sync", "--dry-run", "--json").json["sources"][0]["changed"]
    assert sqlite_catalog.sources() == []
    assert cli("sync").code == 0
    (tmp_path / "events.jsonl").unlink()
    assert cli("sync").code == 2
    assert [(each.name, each.kind, each.health) for each in sqlite_catalog.sources()] == [
        ("spark", SourceKind.OPENLINEAGE, "failing"),
        ("job:spark/load", SourceKind.OPENLINEAGE, "ok"),
    ]
    assert feeds(sqlite_catalog) == {"a>b"}


def test_a_job_that_only_reads_is_among_what_its_table_affects(sqlite_catalog):
    send(sqlite_catalog, event("COMPLETE", "first", 1, ["a"]))
    assert reached(sqlite_catalog.impact(node("a"))) == {"consumer:spark/job/load"}
    send(sqlite_catalog, event("COMPLETE", "second", 2, ["a"], ["b"]))
    assert reached(sqlite_catalog.impact(node("a"))) == {node("b")}


def test_an_ordinary_event_reads_its_records_in_one_batch(catalog, monkeypatch):
    def batches(*sent):
        calls = []
        with monkeypatch.context() as patch:
            reader = catalog.read(lambda view: type(view.reader))
            read = reader.records
            patch.setattr(reader, "records", lambda it, keys: calls.append(keys) or read(it, keys))
            send(catalog, event(*sent, ["a"], ["b"]))
        return sum(any(not key.startswith("summary-") for key in keys) for keys in calls)

    catalog.sync_claims(claims(Unit([table_claim("t")])))  # An empty Neo4j is not read at all.
    assert batches("COMPLETE", "first", 1) == 2  # A new job's inputs are a second.
    assert batches("START", "later", 2) == 1
    assert batches("COMPLETE", "later", 3) == 1


def test_the_next_event_respells_the_owner_of_all_a_jobs_tables(sqlite_catalog):
    owned = {"ownership": {"owners": [{"name": "team:data-eng"}]}}
    send(sqlite_catalog, event("COMPLETE", "r", 1, ["a"], ["b"], job_facets=owned))
    renamed = configured(sqlite_catalog, "teams: {platform: [data-eng]}")
    send(renamed, event("COMPLETE", "s", 2, ["a"], ["c"], job_facets=owned))
    links = whole_graph(sqlite_catalog)[1]
    assert {link.end for link in links if link.kind == "OWNED_BY"} == {"group:platform"}
