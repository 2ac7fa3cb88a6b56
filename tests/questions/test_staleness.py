import pytest

from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import BadInput, Refused
from catalog.model.kinds import SourceKind
from tests.graphs import claims, edge, table, table_claim, tables
from tests.review.meshes import DAILY, ORDERS, edit, sales


def reasons(catalog, ref):
    return [mark.reason for mark in catalog.show(ref).flagged_by]


def test_a_mark_flags_all_that_is_downstream_even_later_and_names_its_cause(catalog):
    catalog.sync_claims(tables("a>b other"))
    mark = catalog.mark_stale("a", "late feed", by="ada")
    catalog.sync_claims(tables("a>b>c other"))
    assert catalog.show("c").flagged_by == catalog.show("a").marks == [mark]
    assert (mark.node, mark.by) == (table("a"), "ada")
    assert reasons(catalog, "a") == reasons(catalog, "other") == []


def test_clearing_one_mark_leaves_anothers_flags(catalog):
    catalog.sync_claims(tables("a>c b>c"))
    first = catalog.mark_stale("a", "first")
    catalog.mark_stale("a", "second")
    catalog.mark_stale("b", "third")
    catalog.resolve("a", mark=first.id)
    assert reasons(catalog, "c") == ["second", "third"]
    catalog.resolve("a")
    assert reasons(catalog, "c") == ["third"]
    with pytest.raises(Refused, match=r"resolve dataset:d\.b"):
        catalog.resolve("c")


@pytest.mark.parametrize("ref", [table("a"), "A"])
def test_a_mark_outlives_its_node_and_returns_with_it(catalog, ref):
    catalog.sync_claims(tables("a>b"))
    catalog.mark_stale("a", "late")
    (note,) = catalog.sync_claims(tables("b")).notes
    assert note.endswith("its node has left the catalog. It still flags dataset:d.b.")
    catalog.sync_claims(tables("b>c"))
    assert reasons(catalog, "b") == reasons(catalog, "c") == ["late"]
    catalog.sync_claims(tables("a>b"))
    assert reasons(catalog, "b") == ["late"]
    catalog.forget("mesh")
    catalog.resolve(ref)
    assert catalog.marks() == []


def test_a_sync_says_which_nodes_a_mark_no_longer_flags(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a>b>c a>d x"))
    sqlite_catalog.mark_stale("a", "late")
    (note,) = sqlite_catalog.sync_claims(tables("x>b>c a>d")).notes
    assert note == "The mark on dataset:d.a (late) no longer flags dataset:d.b, dataset:d.c."
    assert (reasons(sqlite_catalog, "c"), reasons(sqlite_catalog, "d")) == ([], ["late"])


def test_a_mark_on_a_renamed_contract_keeps_its_readers_flagged_until_resolved(cli, tmp_path):
    cli("sync", sales(tmp_path / "mesh"))
    cli("stale", "orders", "--column", "price", "--reason", "doubled")
    edit(tmp_path / "mesh" / ORDERS, "name: price", "name: cost")
    edit(tmp_path / "mesh" / DAILY, "SUM(price)", "SUM(cost)")
    edit(tmp_path / "mesh" / ORDERS, "price > 0", "cost > 0")
    assert "It still flags" in cli("sync", "mesh").out
    assert "doubled" in cli("show", "Takings").out
    cli("resolve", "column:sales.orders#price")
    assert "doubled" not in cli("show", "Takings").out


def test_a_mark_needs_a_reason_is_not_doubled_and_keeps_no_secret(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a"))
    with pytest.raises(BadInput):
        sqlite_catalog.mark_stale("a", "  ")
    for _ in range(2):
        sqlite_catalog.mark_stale("a", "postgresql://app:hunter2@db is down")
    assert [m.reason for m in sqlite_catalog.marks()] == ["postgresql://app:***@db is down"]


def build(catalog, a, b_read, b_at="2026-01-01"):
    """a → b → analysis → an insight made on 2 January. `a` is a's version."""
    nodes = [
        table_claim("a", version={"id": a, "at": "2026-01-01", "run": f"run:{a}"}),
        table_claim("b", version={"id": b_read, "at": b_at}, input_versions={table("a"): b_read}),
        NodeClaim("analysis:1"),
        NodeClaim("insight:2", props={"created_at": "2026-01-02"}),
    ]
    kinds = ["FEEDS", "ANALYZED_IN", "PRODUCED"]
    edges = [edge(nodes[i].id, kind, nodes[i + 1].id) for i, kind in enumerate(kinds)]
    catalog.sync_claims(claims(Unit(nodes, edges), kind=SourceKind.LEDGER))
    return outdated(catalog)


def outdated(catalog):
    found = catalog.outdated()
    assert all(catalog.show(node).outdated_by == causes for node, causes in found.items())
    return {node: [cause.table for cause in causes] for node, causes in found.items()}


def test_new_data_outdates_what_was_built_on_the_old_by_version_not_by_clock(catalog):
    assert build(catalog, "v1", "v1") == {}
    behind = {node: [table("a")] for node in (table("b"), "analysis:1", "insight:2")}
    assert build(catalog, "v2", "v1") == behind
    assert build(catalog, "v2", "v2", b_at="2026-01-03") == {"insight:2": [table("b")]}


@pytest.mark.parametrize(("at", "left"), [("a", 0), ("b", 0), ("insight:2", 2)])
def test_resolving_accepts_one_version_from_that_node_down(catalog, at, left):
    build(catalog, "v2", "v1")
    (event,) = catalog.resolve(at)
    assert (event.action, event.version) == ("accepted", "v2")
    assert len(outdated(catalog)) == left
    assert len(build(catalog, "v3", "v1")) == 3


@pytest.mark.slow
def test_a_new_upload_outdates_tables_that_have_no_recorded_run(sqlite_catalog, tmp_path):
    def upload(text):
        (tmp_path / "a.csv").write_text(text)
        sqlite_catalog.warehouse.ingest(tmp_path / "a.csv", table="s_shop.a")
        return outdated(sqlite_catalog)

    raw, report = "dataset:s_shop.a", NodeClaim("consumer:-/report/r")
    chain = [edge(raw, "FEEDS", table("b")), edge(table("c"), "SERVES", report.id)]
    sqlite_catalog.sync_claims(tables("b>c other"))
    sqlite_catalog.sync_claims(claims(Unit([report], chain)), "more")
    assert upload("n\n1\n") == upload("n\n1\n") == {}
    assert upload("n\n2\n") == {node: [raw] for node in (table("b"), table("c"), report.id)}
    sqlite_catalog.resolve("b")
    assert outdated(sqlite_catalog) == {}
