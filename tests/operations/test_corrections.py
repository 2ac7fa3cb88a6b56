"""`edit`, `link`, `unlink` and `undo`, as a steward uses them."""

import os
import pty
import subprocess
import sys

import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.server import create_app
from catalog.model.claims import Claims, Correction, NodeClaim, Unit
from catalog.model.coverage import ByName
from catalog.model.errors import BadInput, LimitExceeded, LineageError, Refused, UnknownRef
from catalog.model.kinds import BY_HAND, Precedence
from catalog.operations.syncs import NoteFailure
from catalog.remote.store import RemoteStore
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.sync.rebuild import differences, rebuild
from tests.graphs import claims, depths, edge, gap_codes, table, tables, whole_graph
from tests.olc.columns.meshes import contract, reached, write_mesh
from tests.servers import bearer, client_of, code_of, serving
from tests.sources.bi.shop import sync_bi, sync_database
from tests.stewardship.test_rename import unit as with_columns

WHY = {"reason": "checked", "by": "ana"}
REPORT = "downstream: [{name: weekly, type: report, columns_used: [email]}]"


def mesh(folder, **changed):
    """a's columns are copied to b, of which a report reads `email`. c stands alone."""
    contracts = {
        "a": contract("id email+pii", more="info: {owner: old@example.com, description: Old}"),
        "b": contract("id email", "a", REPORT),
        "c": contract("key other"),
    } | changed
    for stale in folder.glob("mesh/*.yaml"):
        stale.unlink()
    return write_mesh(folder / "mesh", **{k: v for k, v in contracts.items() if v})


@pytest.fixture
def shop(sqlite_catalog, tmp_path):
    sqlite_catalog.sync(mesh(tmp_path))
    return sqlite_catalog


def owners(catalog, ref):
    return [tie.principal.name for tie in catalog.show(ref).ownership]


def found(catalog):
    return sorted((f.code, f.node) for f in catalog.findings() if f.code.endswith("-correction"))


@pytest.mark.slow
def test_column_edges_survive_a_sync_a_restore_and_a_rebuild(catalog, tmp_path):
    def check(it):
        assert reached(it.impact("a.id")) == {"c.key"}
        assert "1 denied edge leads on" in " ".join(gap.message for gap in it.impact("a.id").gaps)
        assert [each.action for each in it.corrections()] == ["unlink", "link"]
        assert it.store.read(differences) == []

    catalog.sync(mesh(tmp_path))
    assert reached(catalog.impact("a.id")) == {"b.id"}
    catalog.link("a.id", "c.key", **WHY)
    catalog.unlink("a.id", "b.id", **WHY)
    check(catalog)

    catalog.forget("mesh")
    catalog.sync(mesh(tmp_path, c=contract("key other new")))
    check(catalog)

    back_up(catalog, tmp_path / "backup.zip")
    with Catalog(tmp_path / "other") as other:
        restore(other, tmp_path / "backup.zip")
        check(other)
    catalog.undo(catalog.corrections()[0].id)
    restore(catalog, tmp_path / "backup.zip", force=True)
    check(catalog)
    assert rebuild(catalog.store) == []
    check(catalog)

    for each in catalog.corrections():
        catalog.undo(each.id)
    with Catalog(tmp_path / "fresh") as fresh:
        fresh.sync(tmp_path / "mesh")
        assert whole_graph(catalog) == whole_graph(fresh)


def test_the_later_edit_counts_and_undo_brings_back_the_earlier(shop):
    shop.edit("a", description="Z", owners=["Finance", "z@example.com"], tags=["x", "y"], **WHY)
    later = shop.edit("a", description="A", owners="a@example.com", remove_tags="x", **WHY)
    assert (shop.node("a").props["description"], shop.node("a").props["tags"]) == ("A", ["y"])
    assert owners(shop, "a") == owners(shop, "a.id") == ["a@example.com"]
    assert shop.responsibilities("old@example.com") == []
    assert found(shop) == shop.findings(codes=["conflict"]) == []

    shop.undo(later.correction.id, by="bo", reason="a slip")
    assert (shop.node("a").props["description"], shop.node("a").props["tags"]) == ("Z", ["x", "y"])
    assert owners(shop, "a") == ["Finance", "z@example.com"]
    logged = [e for e in shop.history.log("a").entries if e.by]
    assert [(e.action, e.by) for e in logged] == [("undone", "bo"), *[("corrected", "ana")] * 2]
    assert logged[0].message.endswith(": a slip")
    assert not any(e.by for e in shop.history.log("c").entries)
    with pytest.raises(UnknownRef):
        shop.undo(later.correction.id)


def test_who_when_and_why_show_with_the_result(shop, cli):
    made = shop.edit("c", owners=["new@example.com"], by="ana", reason="left the firm").correction
    shop.link("b.email", "c.key", by="bo", reason="a cron job")
    shop.edit("c.other", pii=True, by="cy", reason="holds names")
    said = f"correction {made.id} by ana on {made.at[:10]}: left the firm"
    assert said in cli("owners", "c").out
    assert all(why in cli("show", "c").out for why in ("left the", "a cron job", "holds names"))
    assert "linked by bo" in cli("impact", "b.email").out
    assert "a cron job" in cli("path", "a", "c").out
    assert [each["by"] for each in cli("pii", "c", "--json").json["corrections"]] == ["cy", "bo"]
    assert cli("pii", "a.id", "--json").json["corrections"] == []

    query = (
        '{ node(ref: "c") { corrections { by reason } owners { path { evidence { by note } } } } }'
    )
    node = execute(shop, query)["data"]["node"]
    assert [each["reason"] for each in node["corrections"]] == ["a cron job", "left the firm"]
    assert node["owners"] == [{"path": [{"evidence": [{"by": "ana", "note": "left the firm"}]}]}]


def test_a_preview_writes_nothing(shop, cli):
    state = shop.read(lambda view: view.reader.state)
    assert shop.link("b", "c", dry_run=True, **WHY).changes == ["c now reads b"]
    query = 'mutation { link(start: "b", end: "c", reason: "r", dryRun: true) { dryRun changes } }'
    assert execute(shop, query)["data"]["link"] == {"dryRun": True, "changes": ["c now reads b"]}
    unasked = cli("link", "b", "c", "--reason", "r")
    assert (unasked.code, "c now reads b" in unasked.out) == (2, True)
    assert "Nothing was written" in unasked.err
    assert cli("link", "b", "c", "--reason", "r", "--json").json["dryRun"] is True
    assert cli("link", "b", "c", "--reason", "r", "--dry-run", "--yes").code == 0
    assert shop.read(lambda view: view.reader.state) == state
    assert cli("link", "b", "c", "--reason", "r", "--yes").code == 0
    assert depths(shop.impact("b"))["c"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "code", "count"), [(b"y\n", 0, 1), (b"\n", 2, 0)])
def test_a_terminal_is_asked(shop, typed, code, count):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [sys.executable, "-m", "catalog", "link", "b", "c", "--reason", "r"]
    done = subprocess.run([*command, "--home", shop.home], stdin=terminal, stdout=terminal)
    shown = os.read(keyboard, 10_000)
    os.close(keyboard), os.close(terminal)
    assert b"c now reads b" in shown
    assert (done.returncode, len(shop.corrections())) == (code, count)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"reason": " \n"}, BadInput),
        ({"reason": "\u200b"}, BadInput),
        ({"reason": "x" * 2_001}, LimitExceeded),
        ({"by": ""}, BadInput),
        ({"by": "a\nb"}, BadInput),
        ({"by": "x" * 255}, BadInput),
        ({"tags": []}, BadInput),
        ({"owners": [" "]}, BadInput),
        ({"remove_tags": ["t"]}, BadInput),
        ({"description": "x" * 20_001}, LimitExceeded),
    ],
)
def test_what_an_edit_refuses(sqlite_catalog, arguments, error):
    sqlite_catalog.sync_claims(tables("a"))
    with pytest.raises(error):
        sqlite_catalog.edit("a", **(WHY | {"tags": ["t"]} | arguments))
    assert sqlite_catalog.corrections() == []


def test_a_password_is_not_stored(shop):
    url = "postgresql://ana:hunter2@db/shop"
    shop.edit("a", description=f"From {url}", tags=[url], by="ana", reason=f"see {url}")
    assert "hunter2" not in f"{shop.show('a')} {shop.history.log()} {shop.export_corrections()}"


def test_what_cannot_be_linked_or_unlinked(shop):
    shop.unlink("a", "b", **WHY)
    shop.link("b", "c", **WHY)
    for attempt, ends, cause in [
        (shop.link, "a a", "itself"),
        (shop.link, "a c.key", "no data flows"),
        (shop.link, "a.id b.email", "denies the edge"),
        (shop.unlink, "a b", "denies the edge"),
        (shop.unlink, "a c", "No source claims"),
        (shop.unlink, "b c", "Undo it instead"),
    ]:
        with pytest.raises(LineageError, match=cause):
            attempt(*ends.split(), **WHY)


def test_a_column_that_is_passed_on_by_name_alone_can_be_unlinked(sqlite_catalog):
    catalog, star = sqlite_catalog, edge(table("a"), "FEEDS", table("b"), coverage=ByName())
    catalog.sync_claims(claims(with_columns("a"), with_columns("b"), Unit([], [star])))
    catalog.edit("a.x", pii=True, **WHY)
    with pytest.raises(Refused, match="No source claims"):
        catalog.unlink("a.x", "b.y", **WHY)
    made = catalog.unlink("a.x", "b.x", **WHY)
    assert (reached(catalog.impact("a.x")), reached(catalog.impact("a.y"))) == (set(), {"b.y"})
    assert "DENIED_EDGE" in gap_codes(catalog.impact("a.x"))
    assert found(catalog) == []
    assert "b.x" in str(catalog.monitoring.pii("a.x").report).replace("#", ".")
    catalog.undo(made.correction.id)
    assert reached(catalog.impact("a.x")) == {"b.x"}


def test_a_link_that_closes_a_cycle_is_a_finding(shop):
    assert [each.code for each in shop.link("b", "a", **WHY).new_findings] == ["cycle"]
    assert depths(shop.impact("b")) == {"a": 1, "weekly": 1}


def test_linking_columns_says_nothing_of_the_others(shop):
    shop.link("a.id", "c.key", **WHY)
    assert not {"c?", "c.key?"} & reached(shop.impact("a.email"))
    shop.sync_claims(claims(Unit(edges=[edge(table("a"), "FEEDS", table("c"))]), kind="job"))
    assert {"c.key?", "c.other?"} <= reached(shop.impact("a.email"))


def test_a_link_counts_beside_what_a_bi_tool_has_traced(sqlite_catalog, tmp_path):
    sync_database(sqlite_catalog, tmp_path)
    sync_bi(sqlite_catalog)
    before = reached(sqlite_catalog.impact("orders.note"))
    sqlite_catalog.link("orders", "goals", **WHY)
    sqlite_catalog.link("paid_orders.note", "contacts", **WHY)
    assert reached(sqlite_catalog.impact("orders.note")) - before == {"contacts", "goals?"}


def test_unlinking_the_only_listed_column_leaves_no_doubt(shop):
    shop.unlink("b.email", "weekly", **WHY)
    assert reached(shop.impact("a.email")) == {"b.email"}
    assert reached(shop.impact("a.id")) == {"b.id"}


@pytest.mark.parametrize("ends", [("a", "b"), ("a.email", "b.email")])
def test_a_denied_edge_is_counted_and_pii_and_diff_list_what_it_hides(shop, tmp_path, ends):
    shop.unlink(*ends, **WHY)
    assert reached(shop.impact("a.email")) == set()
    assert "a.email" not in reached(shop.origins("b.email"))
    for answer in (shop.impact("a.email"), shop.origins("b.email"), shop.paths(*ends)):
        assert "DENIED_EDGE" in gap_codes(answer)

    [seen] = shop.pii("a").report.exposures
    assert (seen.node.name, "a correction denies" in seen.doubt) == ("weekly", True)
    (tmp_path / "new").mkdir()
    new = mesh(tmp_path / "new", a=contract("id email:int+pii"))
    changes = shop.governance.diff(tmp_path / "mesh", new).changes
    hidden = {(e.node.name, e.certain) for change in changes for e in change.affected}
    assert {("email", False), ("weekly", False)} <= hidden


def test_a_correction_that_is_needless_or_orphaned_is_a_finding(shop, tmp_path):
    shop.edit("a", description="New", **WHY)
    shop.edit("a.email", pii=False, **WHY)
    shop.edit("c.other", tags=["t"], **WHY)
    shop.link("b", "c", **WHY)
    shop.unlink("a.id", "b.id", **WHY)
    assert found(shop) == []
    changed = {
        "a": contract("id email+pii", more="info: {description: New}"),
        "b": contract("id email", more=REPORT),
        "c": contract("key", "b"),
    }
    shop.sync(mesh(tmp_path, **changed))
    assert found(shop) == [
        ("needless-correction", "column:d.a#id"),
        ("needless-correction", "dataset:d.a"),
        ("needless-correction", "dataset:d.b"),
        ("orphaned-correction", "column:d.c#other"),
    ]
    shop.sync(mesh(tmp_path))
    assert found(shop) == []
    assert shop.node("c.other").props["tags"] == ["t"]


def test_a_correction_follows_its_table_into_a_contract(sqlite_catalog):
    model = NodeClaim("dataset:duckdb/shop.a", "a", same_as=(table("a"),))
    sqlite_catalog.sync_claims(claims(Unit([model]), kind="dbt"))
    sqlite_catalog.edit("a", tags=["t"], **WHY)
    sqlite_catalog.sync_claims(tables("a"))
    assert [(n.id, n.props["tags"]) for n in sqlite_catalog.nodes("Dataset")] == [
        (table("a"), ["t"])
    ]


def test_only_a_correction_may_look_like_one(sqlite_catalog):
    signed = Unit(edges=[edge(table("a"), "OWNED_BY", "user:x", by="ana", slot="*")])
    posing = Unit(correction=Correction("1", "edit", "", "ana", "why"))
    for unit in (signed, posing):
        with pytest.raises(BadInput, match="only a correction"):
            sqlite_catalog.sync_claims(claims(unit))
    with pytest.raises(Refused, match="only by making or undoing"):
        sqlite_catalog.sync_claims(Claims(BY_HAND, {}, precedence=Precedence.CORRECTION))


@pytest.mark.slow
def test_a_server_takes_corrections_from_stewards_alone(shop, tmp_path):
    file = tmp_path / "fixes.yaml"
    file.write_text("corrections: [{match: '*', tags: t, by: ana, reason: why}]")
    back_up(shop, tmp_path / "backup.zip")
    with serving(create_app(shop)) as url:
        ci, steward = (
            Catalog(
                tmp_path / r, store=RemoteStore(url, shop.tokens.create(r, r, sources=["*"])[1])
            )
            for r in ("viewer", "steward")
        )
        with ci, steward:
            assert steward.unlink("a", "b", dry_run=True, **WHY).dry_run
            made = steward.unlink("a", "b", **WHY).correction
            steward.sync(corrections=file)
            assert (made.by, len(ci.corrections())) == ("steward", 2)
            graph = whole_graph(shop)
            for attempt in (
                lambda: ci.edit("a", pii=False, **WHY),
                lambda: ci.link("a", "c", dry_run=True, **WHY),
                lambda: ci.unlink("b", "weekly", **WHY),
                lambda: ci.undo(made.id),
                lambda: ci.sync(corrections=file, name="mine"),
                lambda: ci.sync_claims(Claims("corrections", {}), "corrections"),
                lambda: ci.forget("corrections"),
                lambda: ci.forget(BY_HAND),
                lambda: ci.store.write(NoteFailure(BY_HAND, BY_HAND, "broken")),
                lambda: restore(ci, tmp_path / "backup.zip", force=True),
            ):
                with pytest.raises(LineageError, match=r"steward|undoing|LINEAGE_URL"):
                    attempt()
            assert whole_graph(shop) == graph
            assert not steward.undo(made.id).dry_run

    query = {"query": 'mutation { edit(ref: "a", pii: false, reason: "r") { revision } }'}
    answer = client_of(shop).post("/graphql", json=query, headers=bearer(shop, "eve"))
    assert code_of(answer) == "FORBIDDEN"
