"""`rename`, and the renames that are only likely."""

import shlex

import pytest

from catalog.model import ids
from catalog.model.claims import ColumnRef, NodeClaim, Unit
from catalog.model.errors import BadInput, Refused, UnknownRef
from catalog.model.runs import Outcome, Run
from catalog.sync.rebuild import differences
from tests.graphs import bare_ref, claims, depths, edge, table, table_claim, whole_graph

AT = "2026-03-31T12:00:00.000000Z"
WHY = {"reason": "tidying up", "by": "ana"}
A, B = table("a"), table("b")


def unit(name, columns="x y", owner=None):
    made = Unit([table_claim(name)])
    for position, column in enumerate(columns.split()):
        props = {"dataset": table(name), "position": position, "type": "int"}
        made.nodes.append(NodeClaim(ids.column(table(name), column), column, props))
        made.edges.append(edge(table(name), "HAS_COLUMN", made.nodes[-1].id))
    if owner:
        made.nodes.append(NodeClaim(ids.group(owner), owner))
        made.edges.append(edge(table(name), "OWNED_BY", ids.group(owner), file=f"{name}.yaml"))
    return made


def read_by_report(catalog, name, column="x"):
    report = unit("report", "total")
    report.edges.append(edge(bare_ref(name), "FEEDS", table("report"), file="report.sql", line=3))
    total = ids.column(table("report"), "total")
    report.edges.append(edge(ColumnRef(bare_ref(name), column), "DERIVES", total))
    catalog.sync_claims(claims(report), "reports")


def lived_in(catalog):
    run = Run(id="first", dataset=A, outcome=Outcome.SUCCEEDED, started_at=AT, finished_at=AT)
    catalog.sync_claims(claims(unit("a", owner="sales"), runs=[run]))
    read_by_report(catalog, "a")
    catalog.mark_stale("a", "late")
    catalog.mark_stale("a", "in cents", column="x")
    catalog.edit("a", description="Checked", **WHY)
    return catalog


@pytest.fixture
def shop(sqlite_catalog):
    return lived_in(sqlite_catalog)


def has(catalog, name):
    """What a rename has to carry across."""
    shown = catalog.show(name)
    return {
        "owners": [each.principal.name for each in shown.ownership],
        "marks": [each.reason for each in shown.marks + catalog.show(name, column="x").marks],
        "description": shown.node.props.get("description"),
        "runs": [each.id for each in shown.recent_runs],
        "first sync": any(
            e.revision and e.revision.number == 1 for e in catalog.history.log(name).entries
        ),
    }


ALL = {
    "owners": ["sales"],
    "marks": ["late", "in cents"],
    "description": "Checked",
    "runs": ["first"],
    "first sync": True,
}
NOTHING = {"owners": [], "marks": [], "description": None, "runs": [], "first sync": False}


def codes(catalog):
    assert catalog.read(lambda view: differences(view.reader)) == []
    return sorted({each.code for each in catalog.findings()})


def test_a_renamed_table_keeps_its_owner_marks_readers_and_log(catalog):
    lived_in(catalog)
    assert has(catalog, "a") == ALL
    catalog.sync_claims(claims(unit("b")))
    done = catalog.rename("a", "b", **WHY)

    assert has(catalog, "b") == has(catalog, "a") == has(catalog, A) == ALL
    assert (catalog.node("a").id, catalog.node("a").formerly) == (B, [A])
    assert depths(catalog.impact("b")) == {"report": 1}
    assert depths(catalog.impact("b", column="x")) == {"total": 1}
    assert [(e.candidates, e.file, e.line) for e in done.broken] == [
        ((table("report"),), "report.sql", 3)
    ]
    read_by_report(catalog, "b")
    assert codes(catalog) == []


@pytest.mark.parametrize("before", ["", "a", "b", "a b"])
def test_a_rename_holds_whatever_the_sources_have_caught_up_with(shop, before):
    shop.sync_claims(claims(*(unit(e, owner="sales" * (e == "a")) for e in before.split())))
    shop.rename("a", "b", **WHY)
    assert has(shop, "b") == ALL
    said = [each.message for each in shop.history.log("b").entries]
    assert "b" in before or any("renamed from d.a" in each for each in said)
    assert ("renamed-declaration" in codes(shop)) == ("a" in before)

    shop.sync_claims(claims(unit("b")))
    assert has(shop, "b") == ALL
    assert codes(shop) == ["renamed-reference"]

    shop.sync_claims(claims(unit("b"), unit("a")))  # Another table takes the old name.
    assert (has(shop, "b"), has(shop, "a")) == (ALL, NOTHING)
    assert depths(shop.impact("a")) == {"report": 1}
    assert codes(shop) == []


def test_an_owner_that_a_source_names_replaces_the_one_that_was_kept(shop):
    shop.rename("a", "b", **WHY)
    shop.sync_claims(claims(unit("b", owner="finance")))
    assert has(shop, "b")["owners"] == ["finance"]


def test_renames_chain_and_go_back(shop):
    for old, new in ("ab", "bc", "ca"):
        shop.rename(old, new, **WHY)
        assert has(shop, new) == ALL
        shop.sync_claims(claims(unit(new)))
        assert {shop.node(each).id for each in ("a", old, new)} == {table(new)}
        assert has(shop, new) == ALL
    assert codes(shop) == []


def test_undo_gives_each_table_its_own_again(shop):
    shop.sync_claims(claims(unit("a", owner="sales"), unit("b")))
    shop.mark_stale("b", "its own")
    graph = whole_graph(shop)
    assert shop.rename("a", "b", dry_run=True, **WHY).broken
    assert whole_graph(shop) == graph

    shop.undo(shop.rename("a", "b", **WHY).correction.id)
    assert whole_graph(shop) == graph
    assert (has(shop, "a"), has(shop, "b")) == (ALL, NOTHING | {"marks": ["its own"]})


@pytest.mark.parametrize("before", ["x y", "z y", "x y z"])
def test_a_renamed_column(shop, before):
    shop.edit("a.x", pii=True, **WHY)
    shop.sync_claims(claims(unit("a", before)))
    done = shop.rename("a.x", "z", **WHY)
    assert [each.candidates for each in done.broken] == [(table("report"),)]
    for columns in (before, "z y", "z y x"):
        shop.sync_claims(claims(unit("a", columns)))
        shown = shop.show("a.z")
        assert ([e.reason for e in shown.marks], shown.node.props["pii"]) == (["in cents"], True)
        if columns != "z y x":
            assert shop.node("a.x") == shown.node
            assert depths(shop.impact("a.z")) == {"total": 1}
    assert (shop.show("a.x").marks, shop.node("a.x").props.get("pii")) == ([], None)
    assert codes(shop) == []


def test_a_renamed_column_stays_so_when_its_table_is_renamed(shop):
    shop.rename("a.x", "z", **WHY)
    shop.rename("a", "b", **WHY)
    for declared in (unit("a"), unit("a", "z y"), unit("b", "z y")):
        shop.sync_claims(claims(declared))
        assert [each.name for each in shop.show("b").columns] == ["z", "y"]
        assert [each.reason for each in shop.show("a.x").marks] == ["in cents"]
        assert depths(shop.impact("b.z")) == {"total": 1}


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("a", "a", Refused),
        ("a", " ", BadInput),
        ("nothing", "b", UnknownRef),
        ("sales", "b", BadInput),
        ("a", "group:sales", BadInput),
        ("a.x", "report.total", BadInput),
    ],
)
def test_what_cannot_be_renamed(shop, old, new, error):
    with pytest.raises(error):
        shop.rename(old, new, **WHY)


@pytest.mark.parametrize(("after", "ref"), [(unit("b"), "b"), (unit("a", "z y"), "a.z")])
def test_a_likely_rename_is_proposed_with_a_command_that_works(shop, cli, after, ref):
    [proposal] = [e for e in shop.sync_claims(claims(after)).new_findings if "likely" in e.code]
    assert shop.show(ref).marks == []
    assert "likely-rename" in codes(shop)

    _, *command = shlex.split(proposal.message.rpartition(": ")[2])
    done = cli(*command, "--yes")
    assert (done.code, "is broken" in done.out) == (0, True)
    assert shop.show(ref).marks
    assert "likely-rename" not in codes(shop)
    assert "renamed to" in cli("impact", proposal.candidates[0]).out


@pytest.mark.parametrize("after", [[unit("b", "x")], [unit("b"), unit("c")], [unit("a", "y z")]])
def test_no_rename_is_proposed_in_doubt(shop, after):
    shop.sync_claims(claims(*after))
    assert not [
        e for e in shop.findings(codes=["likely-rename"]) if e.candidates[0].endswith(("a", "x"))
    ]


@pytest.mark.parametrize(("after", "ref"), [(unit("b"), "b"), (unit("a", "z y"), "a.z")])
def test_a_proposal_can_be_dismissed_for_good(shop, cli, after, ref):
    shop.sync_claims(claims(after))
    assert cli("dismiss", ref, "--reason", "A new one", "--by", "ana", "--yes").code == 0
    assert "likely-rename" not in codes(shop)
    assert "ana dismissed the likely rename" in cli("log").out
    with pytest.raises(Refused, match="No rename"):
        shop.dismiss(ref, **WHY)


def test_a_proposal_goes_when_the_old_table_is_back(shop):
    shop.sync_claims(claims(unit("b")))
    shop.sync_claims(claims(unit("b"), unit("a")))
    assert codes(shop) == []
