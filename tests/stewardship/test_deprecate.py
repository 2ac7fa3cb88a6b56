import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.server import create_app
from catalog.model.errors import BadInput, LineageError
from catalog.remote.store import RemoteStore
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.sync.rebuild import rebuild
from tests.graphs import whole_graph
from tests.servers import serving
from tests.sources.query_history.helpers import run, sync

WHY = {"reason": "in cents", "by": "ana"}
SCRIPTS = """
CREATE TABLE orders (id int, cents int, total int);
CREATE TABLE sales (id int, total int);
CREATE TABLE daily AS SELECT sum(cents) AS takings FROM orders;
CREATE TABLE weekly AS SELECT takings FROM daily;
CREATE TABLE counts AS SELECT count(id) AS n FROM orders;
"""


def scripts(folder, more=""):
    folder.mkdir(exist_ok=True)
    (folder / "shop.sql").write_text(SCRIPTS + more)
    return folder


@pytest.fixture
def shop(sqlite_catalog, tmp_path):
    sqlite_catalog.sync(sql=scripts(tmp_path / "sql"), dialect="postgres")
    return sqlite_catalog


def names(deprecations):
    return [each.node.name for each in deprecations]


@pytest.mark.parametrize(
    ("ref", "use", "readers"),
    [("orders", "sales", ["counts", "daily"]), ("orders.cents", "orders.total", ["daily"])],
)
def test_a_deprecation_shows_on_all_that_is_downstream(shop, cli, ref, use, readers):
    done = shop.deprecate(ref, on="2027-03-31", use=use, **WHY)
    assert [each.node.name for each in done.migration.readers] == readers
    assert done.migration.clients is None
    [said] = shop.show("weekly").deprecations
    assert (said.node, said.replacement) == (shop.node(ref), shop.node(use))
    assert (said.on, said.by, said.reason) == ("2027-03-31", "ana", "in cents")
    for question in (shop.show, shop.impact, shop.origins, shop.explain):
        assert question("weekly").deprecations == question("weekly.takings").deprecations == [said]
        assert question("sales").deprecations == []
    assert bool(shop.show("counts").deprecations) == ("counts" in readers)
    for command in ("show", "impact", "origins", "explain", "deprecations"):
        assert "from 2027-03-31 (ana: in cents)" in cli(command, "weekly").out

    query = """{ node(ref: "weekly") { deprecations { on } }
                 origins(ref: "weekly") { deprecations { on } }
                 explain(ref: "weekly") { deprecations { on } } }"""
    shown = {"deprecations": [{"on": "2027-03-31"}]}
    assert execute(shop, query) == {"data": dict.fromkeys(["node", "origins", "explain"], shown)}
    shop.undo(done.correction.id)
    assert shop.deprecations() == []


def test_query_history_tells_who_still_reads_it(shop):
    reads = [run("SELECT cents FROM orders", login="bo"), run("SELECT id FROM orders", login="cy")]
    sync(shop, *reads, run("SELECT cents + 1 FROM orders", login="bo"))
    shop.deprecate("orders.cents", on="2027-01-01", **WHY)
    shop.deprecate("orders", on="2027-03-31", **WHY)
    seen = [{e.login: e.queries for e in each.clients} for each in shop.deprecations()]
    assert seen == [{"bo": 2}, {"bo": 2, "cy": 1}]


@pytest.mark.parametrize(
    ("ref", "added", "refused"),
    [
        ("orders", "", []),
        ("orders", "CREATE TABLE late AS SELECT id FROM orders;", ["late"]),
        ("orders", "CREATE TABLE late AS SELECT n FROM counts;", []),
        ("orders", "INSERT INTO sales SELECT id, total FROM orders;", []),
        ("orders.cents", "CREATE TABLE late AS SELECT id FROM orders;", []),
        ("orders.cents", "CREATE TABLE late AS SELECT * FROM orders;", ["late"]),
        ("orders.cents", "CREATE TABLE late AS SELECT id FROM orders WHERE cents > 0;", ["late"]),
    ],
)
def test_check_and_diff_refuse_only_a_new_reader(shop, tmp_path, ref, added, refused):
    shop.deprecate(ref, on="2027-03-31", use="sales", **WHY)
    old, new = scripts(tmp_path / "old"), scripts(tmp_path / "sql", added)
    governance = shop.governance
    for report in (
        governance.check(new, dialect="postgres"),
        governance.diff(old, new, dialect="postgres"),
    ):
        found = [each for each in report.findings if each.code == "deprecated-input"]
        assert [each.node.rpartition(".")[2] for each in found] == refused
        assert [(each.severity, each.line) for each in found] == [("error", 7)] * len(refused)


@pytest.mark.parametrize(
    "arguments",
    [{"on": "31/03/2027"}, {"on": "2027-02-30"}, {"on": "2027-03-31", "use": "orders.id"}],
)
def test_what_cannot_be_deprecated(shop, arguments):
    with pytest.raises(BadInput):
        shop.deprecate("orders", **arguments, **WHY)


def steward(catalog):
    catalog.edit("orders", owners=["ana@example.com"], reason="hers")
    catalog.rename("orders", "purchases", reason="clearer")
    catalog.handover("ana@example.com", "Finance", reason="she has left")
    return catalog.deprecate("orders", on="2027-03-31", use="sales", reason="in cents")


def assert_stewarded(catalog):
    assert catalog.findings(codes=["unresolved-reference"]) == []
    [migration] = catalog.deprecations("weekly")
    assert names([migration.deprecation]) == ["purchases"]
    assert [each.principal.name for each in catalog.show("orders").ownership] == ["Finance"]


@pytest.mark.slow
def test_all_three_survive_a_sync_a_rebuild_and_a_restore(catalog, tmp_path):
    catalog.sync(sql=scripts(tmp_path / "sql"), dialect="postgres")
    steward(catalog)
    catalog.sync(sql=scripts(tmp_path / "sql", "CREATE TABLE more (id int);"), dialect="postgres")
    graph = whole_graph(catalog)
    assert rebuild(catalog.store) == []
    back_up(catalog, tmp_path / "backup.zip")
    with Catalog(tmp_path / "other") as other:
        restore(other, tmp_path / "backup.zip")
        assert whole_graph(other) == whole_graph(catalog) == graph
        assert_stewarded(other)


def test_all_three_can_be_kept_in_git(shop, cli, tmp_path):
    steward(shop)
    (file := tmp_path / "corrections.yaml").write_text(cli("corrections", "--yaml").out)
    with Catalog(tmp_path / "other") as other:
        other.sync(sql=tmp_path / "sql", dialect="postgres")
        other.sync(corrections=file)
        assert_stewarded(other)


@pytest.mark.slow
def test_a_server_takes_all_three_from_stewards_alone(shop, tmp_path):
    with serving(create_app(shop)) as url:
        viewer, ana = (
            Catalog(tmp_path, store=RemoteStore(url, shop.tokens.create(name, role)[1]))
            for name, role in (("viewer", "viewer"), ("ana", "steward"))
        )
        with viewer, ana:
            for write in (viewer.rename, viewer.handover):
                with pytest.raises(LineageError, match="steward"):
                    write("orders", "sales", reason="why not")
            with pytest.raises(LineageError, match="steward"):
                viewer.deprecate("orders", on="2027-03-31", reason="why not")
            assert steward(ana).migration.deprecation.by == "ana"
            assert_stewarded(viewer)


def test_all_three_are_mutations(shop):
    shop.edit("daily", owners=["Sales"], **WHY)
    query = """mutation {
      deprecate(ref: "orders", on: "2027-03-31", reason: "r") { migration { downstream } }
      handover(old: "Sales", new: "Finance", reason: "r") { moved }
      rename(old: "daily", new: "by_day", reason: "r") { broken { line } } }"""
    assert execute(shop, query) == {
        "data": {
            "deprecate": {"migration": {"downstream": 3}},
            "handover": {"moved": shop.node("by_day").formerly},
            "rename": {"broken": [{"line": 5}]},
        }
    }
