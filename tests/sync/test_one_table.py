"""One table is one node, however each source spells it, and two tables are two."""

import json
from itertools import permutations

import pytest

from catalog import Catalog
from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import Claims, ColumnRef, Evidence, NodeClaim, Override, Ref, Unit
from catalog.model.errors import AmbiguousRef, UnknownRef
from catalog.model.kinds import NodeKind, Precedence
from catalog.sync.rebuild import differences
from tests.graphs import edge, gap_codes, whole_graph
from tests.sources.dbt.projects import manifest, model, source
from tests.sources.openlineage.events import configured, dataset, event, runs, send

MODEL, SEED = (f"dataset:postgres/lake.{each}" for each in ("marts.totals", "raw.sales"))
A, B = "db.example.com", "other.example.com"


def at(host, name):
    return Address.from_sql(name, "postgres", host=host, database="lake")


def declared(address, columns=(), reads=None):
    claim = NodeClaim.at(address)
    unit = Unit([claim], [edge(Ref.to(reads), "FEEDS", claim.id)] if reads else [])
    for name in columns:
        column = ids.column(claim.id, name)
        unit.nodes.append(NodeClaim(column, name, {"dataset": claim.id}))
        unit.edges.append(edge(claim.id, "HAS_COLUMN", column))
        if reads:
            unit.edges.append(edge(ColumnRef(Ref.to(reads), name), "DERIVES", column))
    return unit


def sync(catalog, name, *units, precedence=Precedence.DATABASE):
    claims = Claims("test", dict(zip("abcdefgh", units, strict=False)), precedence=precedence)
    return catalog.sync_claims(claims, name)


def server(catalog, host, columns=("n",)):
    """It has the dbt project's tables, and a view of its own."""
    tables = [declared(at(host, each), columns) for each in ("raw.sales", "marts.totals")]
    view = declared(at(host, f"marts.for_{host[0]}"), columns, at(host, "marts.totals"))
    return sync(catalog, host, *tables, view)


def project(catalog, host=None, name="models"):
    sales = source("raw", "sales", columns={"n": {"name": "n"}})
    totals = model("totals", "select n from {{ source('raw', 'sales') }}")
    catalog.home.mkdir(exist_ok=True)
    path = manifest(catalog.home / name, sales, totals)
    path.write_text(path.read_text().replace("duckdb", "postgres"))
    entry = {"dbt": str(path)} | ({"host": host} if host else {})
    configured(catalog, json.dumps({"sources": {name: entry}})).sync()


def job(catalog):
    send(catalog, event("COMPLETE", "r", 1, ["lake.raw.sales"], ["LAKE.MARTS.TOTALS"]))


def tables(catalog):
    return {each.id for each in catalog.nodes(NodeKind.DATASET)}


def reached(answer):
    return {hit.id: hit.certain for hit in answer.hits}


@pytest.mark.slow
def test_every_order_of_syncs_gives_one_node_with_its_marks_and_runs(tmp_path):
    graphs = []
    for number, order in enumerate(permutations([project, job, lambda it: server(it, A)])):
        with Catalog(tmp_path / str(number)) as catalog:
            order[0](catalog)
            first_id = catalog.node("marts.totals").id
            catalog.mark_stale(first_id, "late")
            for step in order[1:]:
                step(catalog)
            assert tables(catalog) == {SEED, MODEL, at(A, "marts.for_d").id}
            assert catalog.node(first_id).id == MODEL
            assert [each.reason for each in catalog.show(MODEL).marks] == ["late"]
            assert len(runs(catalog, MODEL)) == 1
            assert catalog.findings() == []
            graphs.append(whole_graph(catalog)[1])
    assert all(each == graphs[0] for each in graphs)


def test_a_partial_address_joins_the_one_that_fits_and_says_so(catalog):
    project(catalog)
    server(catalog, A)
    view = at(A, "marts.for_d").id
    assert reached(catalog.impact("raw.sales")) == {MODEL: True, view: True}
    assert reached(catalog.impact("raw.sales", column="n"))[ids.column(view, "n")]
    assert "matched by name" in catalog.impact(SEED).hits[0].via.evidence[0].note
    assert catalog.node(f"postgresql://{A}:5432/lake.marts.totals").id == MODEL
    with pytest.raises(UnknownRef):
        catalog.node(f"postgresql://{B}/lake.marts.totals")


def test_a_consumers_earlier_id_still_finds_it(sqlite_catalog):
    report = NodeClaim(ids.consumer("PowerBI", "report", "Sales"))
    sync(sqlite_catalog, "bi", Unit([report]))
    assert sqlite_catalog.node("consumer:powerbi/report/sales").id == report.id


def test_columns_with_nothing_in_common_veto_a_match(sqlite_catalog):
    project(sqlite_catalog)
    server(sqlite_catalog, A, columns=["other"])
    assert {MODEL, at(A, "marts.totals").id} <= tables(sqlite_catalog)


def test_origins_have_the_gaps_of_all_that_a_table_may_be(catalog):
    project(catalog)
    server(catalog, A)
    server(catalog, B)
    landing = at(B, "raw.landing")
    sync(catalog, "load", declared(at(B, "marts.totals"), ["n"], landing))
    gaps = {gap.code: gap.nodes for gap in catalog.origins(MODEL).gaps}
    assert gaps["PLACEHOLDER"] == (landing.id,)


def test_a_second_server_makes_both_possible_until_a_host_settles_it(catalog):
    project(catalog)
    server(catalog, A)
    job(catalog)
    catalog.mark_stale("marts.totals", "late")
    server(catalog, B)

    on_a, on_b = (at(each, "marts.totals").id for each in (A, B))
    [finding] = catalog.show(MODEL).findings
    assert (finding.code, finding.candidates) == ("ambiguous-table", (on_a, on_b))
    assert f"`host: {A}` or `host: {B}` to the source 'models'" in finding.message
    with pytest.raises(AmbiguousRef):
        catalog.node("marts.totals")
    views = at(A, "marts.for_d").id, at(B, "marts.for_o").id
    answer = catalog.impact(SEED)
    assert reached(answer) == {MODEL: True} | dict.fromkeys([on_a, on_b, *views], False)
    assert "UNCERTAIN_REFERENCE" in gap_codes(answer)
    assert reached(catalog.impact(MODEL)) == dict.fromkeys(views, False)
    assert reached(catalog.impact(SEED, column="n"))[ids.column(on_b, "n")] is False
    assert reached(catalog.impact(at(B, "raw.sales").id)) == {on_b: False, views[1]: False}
    assert all(catalog.show(each).marks for each in (MODEL, on_a, on_b))
    assert [len(runs(catalog, each)) for each in (MODEL, on_a, on_b)] == [0, 1, 0]

    fix = Unit(overrides=[Override(MODEL, {"description": "Fixed"}, Evidence("edit"))])
    sync(catalog, "fixes", fix, precedence=Precedence.CORRECTION)
    assert {catalog.node(each).props["description"] for each in (on_a, on_b)} == {"Fixed"}
    catalog.forget("fixes")

    project(catalog, host=f"{A}:5432")
    assert catalog.findings() == []
    assert reached(catalog.impact(at(A, "raw.sales").id)) == {on_a: True, views[0]: True}
    assert reached(catalog.impact(at(B, "raw.sales").id)) == {}
    assert catalog.show(on_a).marks
    assert catalog.store.read(differences) == []


def test_a_host_keeps_a_development_project_apart(sqlite_catalog):
    project(sqlite_catalog)
    project(sqlite_catalog, host="laptop", name="dev")
    assert reached(sqlite_catalog.impact(SEED)) == {MODEL: True}
    server(sqlite_catalog, A)
    assert reached(sqlite_catalog.impact(SEED)) == {MODEL: True, at(A, "marts.for_d").id: True}
    on_laptop = sqlite_catalog.impact(at("laptop", "raw.sales").id)
    assert reached(on_laptop) == {at("laptop", "marts.totals").id: True}
    assert sqlite_catalog.findings() == []


def test_marks_and_runs_stay_when_the_source_that_gave_the_id_goes(sqlite_catalog):
    project(sqlite_catalog)
    job(sqlite_catalog)
    sqlite_catalog.mark_stale(MODEL, "late")
    sqlite_catalog.forget("models")
    profile = sqlite_catalog.show(MODEL)
    assert (profile.node.id != MODEL, len(profile.marks), len(profile.recent_runs)) == (True, 1, 1)


def test_quotes_make_two_tables_in_postgresql(sqlite_catalog):
    upper, lower = at(A, 'marts."Orders"'), at(A, "marts.Orders")
    sync(sqlite_catalog, "db", declared(upper), declared(lower))
    for writer, name in (("one", "Orders"), ("two", "orders")):
        send(sqlite_catalog, event("COMPLETE", name, 1, [], [f"lake.marts.{name}"], job=writer))
    assert tables(sqlite_catalog) == {upper.id, lower.id}
    assert [len(runs(sqlite_catalog, each.id)) for each in (upper, lower)] == [1, 1]
    assert sqlite_catalog.node('marts."Orders"').id == upper.id
    assert (
        sqlite_catalog.node("marts.orders").id == sqlite_catalog.node("MARTS.ORDERS").id == lower.id
    )


def test_two_spellings_of_an_undeclared_table_are_one_placeholder(sqlite_catalog):
    for name, host in (("script", None), ("log", A)):
        sync(sqlite_catalog, name, declared(at(host, name), reads=at(host, "gone")))
    assert {hit.node.name for hit in sqlite_catalog.impact("public.gone").hits} == {"script", "log"}
    assert sqlite_catalog.node("gone").placeholder


def test_symlinks_make_one_table_for_as_long_as_they_are_claimed(sqlite_catalog):
    table = {"namespace": "hive://meta:9083", "name": "sales.ledger"}
    path = {"namespace": "s3://lake", "name": "w/t_42"}
    linked = path | {"facets": {"symlinks": {"identifiers": [table | {"type": "TABLE"}]}}}
    send(sqlite_catalog, event("COMPLETE", "w", 1, ["orders"], [path], job="write"))
    send(sqlite_catalog, event("COMPLETE", "r", 2, [table], [dataset("report")], job="read"))
    assert len(sqlite_catalog.impact("orders").hits) == 1
    send(sqlite_catalog, event("COMPLETE", "c", 3, [table], [linked], job="compact"))
    assert [hit.node.name for hit in sqlite_catalog.impact("orders").hits][1:] == ["report"]
    assert len(runs(sqlite_catalog, sqlite_catalog.node("sales.ledger").id)) == 2
    assert sqlite_catalog.findings() == []
    sqlite_catalog.forget("job:spark/compact")
    assert len(sqlite_catalog.impact("orders").hits) == 1


def contract(folder, name, text):
    (folder / f"{name}.yaml").write_text(
        f"version: 1.0.0\ninfo: {{title: {name}, table_name: {name}, target_layer: gold, "
        f"domain: shop}}\nmodel: {{fields: [{{name: n, type: int}}]}}\n{text}\n"
    )


def test_a_contract_is_the_table_at_its_location_and_reads_others_by_name(sqlite_catalog, tmp_path):
    (mesh := tmp_path / "mesh").mkdir()
    reads = "source: {type: table, path: 'table:lake.raw.sales'}"
    contract(mesh, "totals", f"{reads}\nmaterialization: {{target_path: 'table:marts.totals'}}")
    sqlite_catalog.sync(mesh, name="mesh")
    server(sqlite_catalog, A)
    assert reached(sqlite_catalog.impact("raw.sales")) == {
        "dataset:shop.totals": True,
        at(A, "marts.for_d").id: True,
    }
    server(sqlite_catalog, B)
    assert [each.code for each in sqlite_catalog.findings()].count("ambiguous-table") == 2
    configured(sqlite_catalog, f"sources: {{mesh: {{mesh: {mesh}, host: {B}}}}}").sync()
    assert "dataset:shop.totals" in reached(sqlite_catalog.impact(at(B, "raw.sales").id))
    assert reached(sqlite_catalog.impact(at(A, "raw.sales").id)) == {}


def test_a_layers_root_is_where_its_contracts_are(sqlite_catalog, tmp_path):
    (mesh := tmp_path / "mesh").mkdir()
    (mesh / "_system.yaml").write_text(
        "domain: shop\nsystem: till\nstorage: {gold_root: lake.marts, domain_catalog: lake.admin}"
    )
    contract(mesh, "totals", "")
    contract(mesh, "later", "source: {type: table, path: 'table:{gold_root}.totals'}")
    sqlite_catalog.sync(mesh, name="mesh")
    server(sqlite_catalog, A)
    hits = sqlite_catalog.impact("shop.totals").hits
    assert {hit.node.name for hit in hits} == {"later", "for_d"}


def test_origins_and_paths_of_a_table_in_doubt_go_through_each_candidate(catalog):
    project(catalog)
    server(catalog, B)
    feed, seed = at(A, "raw.feed"), at(A, "raw.sales")
    own = declared(feed, "n"), declared(seed, "n", feed), declared(at(A, "marts.totals"), "n")
    sync(catalog, A, *own)

    possible = [feed.id, seed.id, at(B, "raw.sales").id]
    assert reached(catalog.origins(MODEL)) == {SEED: True} | dict.fromkeys(possible, False)
    assert reached(catalog.origins(SEED)) == {feed.id: False}
    assert reached(catalog.origins(SEED, column="n")) == {ids.column(feed.id, "n"): False}
    assert reached(catalog.origins(MODEL, certain=True)) == {SEED: True}
    assert catalog.paths(SEED, MODEL).paths[0].doubt is None
    for start, end in ((feed.id, MODEL), (SEED, at(B, "marts.for_o").id)):
        assert "may be one table" in catalog.paths(start, end).paths[0].doubt
    assert catalog.paths(feed.id, at(B, "marts.for_o").id).paths == []


def test_a_contract_that_states_its_server_is_no_table_of_another(sqlite_catalog, tmp_path):
    (mesh := tmp_path / "mesh").mkdir()
    contract(mesh, "totals", "materialization: {target_path: 'table:marts.totals'}")
    configured(sqlite_catalog, f"sources: {{mesh: {{mesh: {mesh}, host: {A}}}}}").sync()
    project(sqlite_catalog)
    project(sqlite_catalog, host="laptop", name="dev")
    assert reached(sqlite_catalog.origins("shop.totals")) == {SEED: True}
    on_laptop = sqlite_catalog.impact(at("laptop", "raw.sales").id)
    assert reached(on_laptop) == {at("laptop", "marts.totals").id: True}
    assert sqlite_catalog.store.read(differences) == []


def test_all_who_share_a_dbt_tables_id_follow_it_to_its_contract(sqlite_catalog, tmp_path):
    (mesh := tmp_path / "mesh").mkdir()
    (mesh / "sales.yaml").write_text(
        "version: 1.0.0\ninfo: {title: Sales, table_name: sales, domain: raw}"
    )
    sqlite_catalog.sync(mesh, name="mesh")
    project(sqlite_catalog)
    copy = declared(at(None, "marts.copy"), reads=at(None, "raw.sales"))
    sync(sqlite_catalog, "log", declared(at(None, "raw.sales")), copy, precedence=Precedence.SCRIPT)
    assert SEED not in tables(sqlite_catalog)
    assert reached(sqlite_catalog.impact("raw.sales")) == {MODEL: True, copy.nodes[0].id: True}
