"""Claims that deny an edge, override a value, or say that a node was renamed."""

import pytest

from catalog import Catalog
from catalog.api.server import create_app
from catalog.model import ids
from catalog.model.claims import Claims, ColumnRef, Evidence, NodeClaim, Override, Rename, Unit
from catalog.model.errors import BadInput, LineageError
from catalog.model.graph import Link
from catalog.model.kinds import Direction, EdgeKind, Precedence, SourceKind
from catalog.model.runs import Outcome, Run
from catalog.remote.store import RemoteStore
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from tests.graphs import (
    bare_ref,
    claims,
    depths,
    edge,
    gap_codes,
    table,
    table_claim,
    tables,
    whole_graph,
)
from tests.servers import serving

WHY = Evidence("corrections", note="checked by hand")
A, B, C = map(table, "abc")
NOT_A_TO_B = edge(A, "FEEDS", B, denies=True, note="only in a comment")


def corrections(**parts):
    return Claims("corrections", {"all": Unit(**parts)}, precedence=Precedence.CORRECTION)


def with_columns(name, *columns, **parts):
    unit = Unit([table_claim(name)], **parts)
    for column in columns:
        column_id = ids.column(table(name), column)
        unit.nodes.append(NodeClaim(column_id, column, {"dataset": table(name)}))
        unit.edges.append(edge(table(name), "HAS_COLUMN", column_id))
    return unit


def renaming(old, new):
    return [Rename(table(old), table(new), WHY, (ids.dataset(None, old),))]


def test_a_denied_edge_is_not_walked_but_can_be_listed(catalog):
    catalog.sync_claims(tables("a>b>c a>d"))
    graph = whole_graph(catalog)
    catalog.sync_claims(corrections(edges=[NOT_A_TO_B]))
    catalog.sync_claims(claims(Unit([], [edge(A, "FEEDS", B)]), kind=SourceKind.DBT))

    assert depths(catalog.impact("a")) == {"d": 1}
    beyond = catalog.read(
        lambda view: view.reader.walk([A], [EdgeKind.DENIED], Direction.DOWNSTREAM)
    )
    assert beyond == {A: {B: 1}}
    assert "DENIED_EDGE" in gap_codes(catalog.impact("a"))
    denied = whole_graph(catalog)[1][Link(A, EdgeKind.DENIED, B)]
    assert [(each.source, each.kind) for each in denied.hidden] == [
        ("dbt", "FEEDS"),
        ("mesh", "FEEDS"),
    ]
    [finding] = catalog.findings()
    assert (finding.code, finding.candidates) == ("denied-edge", (A, B))
    assert "only in a comment" in finding.message
    assert any("is now denied" in each.message for each in catalog.history.log("b").entries)

    catalog.forget("corrections")
    catalog.forget("dbt")
    assert whole_graph(catalog) == graph


def test_a_denial_is_of_one_kind_of_edge(sqlite_catalog):
    sqlite_catalog.sync_claims(corrections(edges=[NOT_A_TO_B]))
    assert sqlite_catalog.findings() == []
    sqlite_catalog.sync_claims(tables("a>b a~b"))
    assert [hit.ordering_only for hit in sqlite_catalog.impact("a").hits] == [True]


def test_an_override_replaces_what_merging_would_keep(catalog):
    catalog.sync_claims(claims(Unit([table_claim("a", pii=True, tags=["x"], title="A")])))
    lowered = Override(bare_ref("a"), {"pii": False, "tags": []}, WHY)
    catalog.sync_claims(corrections(overrides=[lowered]))
    catalog.sync_claims(claims(Unit([table_claim("a", pii=True, tags=["y"])]), kind=SourceKind.DBT))

    node = catalog.node("a")
    assert node.props == {"pii": False, "tags": [], "title": "A"}
    assert node.sources == ["dbt", "mesh"]
    assert [each.evidence.note for each in node.claims if each.overrides] == ["checked by hand"]
    catalog.forget("corrections")
    assert catalog.node("a").props == {"pii": True, "tags": ["x", "y"], "title": "A"}


def test_an_override_of_nothing_is_a_finding(sqlite_catalog):
    sqlite_catalog.sync_claims(corrections(overrides=[Override(bare_ref("a"), {"pii": True}, WHY)]))
    assert sqlite_catalog.node("a").placeholder
    assert [each.code for each in sqlite_catalog.findings()] == ["unresolved-reference"]


@pytest.mark.parametrize(
    ("unit", "cause"),
    [
        (Unit(edges=[NOT_A_TO_B]), "only a correction"),
        (Unit(overrides=[Override(A, {"pii": False}, WHY)]), "only a correction"),
        (Unit(edges=[edge(A, "DENIED", B)]), "denies=True"),
        (Unit(renames=[Rename(A, "user:ada@example.com", WHY)]), "cannot be renamed"),
        (Unit(renames=[Rename(ids.column(A, "x"), ids.column(B, "x"), WHY)]), "cannot be renamed"),
    ],
)
def test_what_cannot_be_claimed(sqlite_catalog, unit, cause):
    with pytest.raises(BadInput, match=cause):
        sqlite_catalog.sync_claims(claims(unit))


def test_a_renamed_table_keeps_its_marks_runs_readers_and_log(catalog):
    at = "2026-03-31T12:00:00.000000Z"
    run = Run(id="first", dataset=A, outcome=Outcome.SUCCEEDED, started_at=at, finished_at=at)
    catalog.sync_claims(claims(with_columns("a", "x"), runs=[run]))
    reads = edge(bare_ref("a"), "FEEDS", C, file="c.yaml")
    catalog.sync_claims(claims(Unit([table_claim("c")], [reads])), "reader")
    catalog.mark_stale("a", "late")
    catalog.mark_stale("a", "in cents", column="x")

    catalog.sync_claims(claims(with_columns("b", "x", renames=renaming("a", "b"))))
    assert {catalog.node(name).id for name in ("a", "d.a", A)} == {B}
    assert catalog.node("a", column="x").id == ids.column(B, "x")
    assert [each.node for each in catalog.marks()] == [B, ids.column(B, "x")]
    assert "late" in [each.reason for each in catalog.show("c").flagged_by]
    assert [each.id for each in catalog.show("b").recent_runs] == ["first"]
    assert 1 in {
        each.revision and each.revision.number for each in catalog.history.log("b").entries
    }
    assert [(each.code, each.file) for each in catalog.findings()] == [
        ("renamed-reference", "c.yaml")
    ]

    # The old name is taken by a new table, which has no part in the old one's past.
    catalog.sync_claims(
        claims(with_columns("b", "x", renames=renaming("a", "b")), with_columns("a"))
    )
    assert catalog.node("a").id == A
    assert (catalog.show("a").marks, catalog.show("a").recent_runs) == ([], [])
    assert depths(catalog.impact("a")) == {"c": 1}


def test_a_rename_that_is_taken_back_takes_marks_and_runs_back(sqlite_catalog):
    catalog, at = sqlite_catalog, "2026-03-31T12:00:00.000000Z"
    run = Run(id="first", dataset=A, outcome=Outcome.SUCCEEDED, started_at=at, finished_at=at)
    catalog.sync_claims(claims(with_columns("a", "x"), runs=[run]))
    catalog.mark_stale("a", "late")
    catalog.mark_stale("a", "in cents", column="x")
    catalog.sync_claims(claims(with_columns("b", "x", renames=renaming("a", "b"))))
    catalog.sync_claims(claims(with_columns("a", "x")))
    assert [each.node for each in catalog.marks()] == [A, ids.column(A, "x")]
    assert [each.id for each in catalog.show("a").recent_runs] == ["first"]


def test_what_many_units_say_of_an_edge_is_stored_once_and_goes_with_the_last(sqlite_catalog):
    both = Unit([table_claim("a"), table_claim("b")])
    for units, counts in ((3, [3]), (1, [1]), (0, [])):
        sqlite_catalog.sync_claims(claims(both, *[Unit(edges=[edge(A, "FEEDS", B)])] * units))
        assert [e.count for each in sqlite_catalog.edges("b") for e in each.evidence] == counts
    assert sqlite_catalog.revision == 2


def test_renames_chain(sqlite_catalog):
    sqlite_catalog.sync_claims(claims(with_columns("a")))
    sqlite_catalog.mark_stale("a", "late")
    sqlite_catalog.sync_claims(claims(with_columns("b", renames=renaming("a", "b"))))
    both = renaming("a", "b") + renaming("b", "c")
    sqlite_catalog.sync_claims(claims(with_columns("c", renames=both)))
    assert sqlite_catalog.node("a").id == sqlite_catalog.marks()[0].node == C


def test_a_stewards_rename_takes_in_what_sources_still_say_of_the_old_table(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("x>a>y b"))
    sqlite_catalog.sync_claims(corrections(renames=renaming("a", "b")))
    assert depths(sqlite_catalog.impact("x")) == {"b": 1, "y": 2}
    sqlite_catalog.forget("corrections")
    assert depths(sqlite_catalog.impact("x")) == {"a": 1, "y": 2}


def test_a_renamed_column_keeps_its_mark_and_its_readers(sqlite_catalog):
    old, new, copy = ids.column(A, "old"), ids.column(A, "new"), ids.column(B, "x")
    reader = with_columns("b", "x", edges=[edge(ColumnRef(A, "old"), "DERIVES", copy)])
    sqlite_catalog.sync_claims(claims(with_columns("a", "old"), reader))
    sqlite_catalog.mark_stale("a", "in cents", column="old")
    sqlite_catalog.sync_claims(claims(with_columns("a", "new"), reader))
    sqlite_catalog.sync_claims(corrections(renames=[Rename(old, new, WHY)]))

    assert {sqlite_catalog.node(name).id for name in (old, "a.old")} == {new}
    assert [each.node for each in sqlite_catalog.marks()] == [new]
    assert [hit.id for hit in sqlite_catalog.impact("a", column="old").hits] == [copy]
    assert [each.code for each in sqlite_catalog.findings()] == ["renamed-reference"]


def test_corrections_survive_a_backup_and_a_restore(sqlite_catalog, tmp_path):
    sqlite_catalog.sync_claims(tables("a>b c"))
    overrides = [Override(A, {"title": "Right"}, WHY)]
    fixes = corrections(edges=[NOT_A_TO_B], overrides=overrides, renames=renaming("z", "c"))
    sqlite_catalog.sync_claims(fixes)
    back_up(sqlite_catalog, tmp_path / "backup.zip")
    with Catalog(tmp_path / "other") as other:
        restore(other, tmp_path / "backup.zip")
        assert whole_graph(other) == whole_graph(sqlite_catalog)


@pytest.mark.slow
def test_a_server_takes_corrections_from_stewards_alone(sqlite_catalog, tmp_path):
    company = sqlite_catalog
    company.sync_claims(tables("a>b"), "theirs")
    company.sync_claims(tables("mine"), "own")

    def refused(action):
        with pytest.raises(LineageError, match="Only a steward"):
            action()

    def renamed(old, new):
        return claims(with_columns(new, renames=renaming(old, new)))

    with serving(create_app(company)) as url:
        ci, steward = (
            Catalog(tmp_path, store=RemoteStore(url, company.tokens.create(r, r, sources=["*"])[1]))
            for r in ("viewer", "steward")
        )
        with ci, steward:
            refused(lambda: ci.sync_claims(corrections(edges=[NOT_A_TO_B]), "fixes"))
            refused(lambda: ci.sync_claims(renamed("a", "ours"), "own"))
            refused(lambda: ci.sync_claims(claims(Unit(renames=renaming("mine", "a"))), "own"))
            assert ci.sync_claims(renamed("mine", "ours"), "own").changed

            assert steward.sync_claims(corrections(edges=[NOT_A_TO_B]), "fixes").changed
            refused(lambda: ci.sync_claims(Claims("corrections", {}), "fixes"))
            refused(lambda: ci.forget("fixes"))
            assert depths(company.impact("a")) == {}
            assert steward.forget("fixes").changed
