import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import bare_ref, claims, edge, table, table_claim, tables
from tests.olc.columns.meshes import contract, write_mesh
from tests.timelines import clock  # noqa: F401

# ruff: noqa: F811


def told(catalog, *ref, **options):
    return [entry.message for entry in catalog.history.log(*ref, **options).entries]


def test_a_change_to_contracts_is_told_in_plain_words(sqlite_catalog, tmp_path):
    def steps(factor, least):
        return (
            f"transformations: [{{derive: {{field: total, sql: price * {factor}}}}}]\n"
            f"quality: {{row_rules: [{{name: priced, sql: price > {least}}}]}}"
        )

    mesh = tmp_path / "mesh"
    a = contract("price note")
    sqlite_catalog.sync(write_mesh(mesh, a=a, b=contract("note price total", "a", steps(2, 0))))
    b, c = contract("price+pii total", "a", steps(3, 5)), contract("total", "b")
    sqlite_catalog.sync(write_mesh(mesh, a=a, b=b, c=c))
    assert told(sqlite_catalog, since="r1") == [
        "Changed the table b: rule priced: price > 0 → price > 5",
        "Removed the column b.note, with 1 edge",
        "Changed how b.total is made: formula: price * 2 → price * 3",
        "Changed the column b.price: pii: (none) → true",
        "Added the table c, with 1 column and 3 edges",
        "Only where they are declared changed for 3 edges",
    ]
    assert "c now reads b" in told(sqlite_catalog, "b", since="r1")
    assert told(sqlite_catalog, "a", since="r1") == []
    of_price = told(sqlite_catalog, "b", column="price", since="r1")
    assert [each for each in of_price if " b." in each] == [
        "Changed the column b.price: pii: (none) → true"
    ]
    assert told(sqlite_catalog, "b.note")[1] == "Removed the column b.note, with 1 edge"


def a_week(catalog, clock):
    clock("2026-03-23 09:00")
    catalog.sync_claims(tables("old>mid>top other"), "shop")
    clock("2026-03-24 00:00")
    catalog.mark_stale("old", "wrong prices", by="ann")
    catalog.mark_stale("other", "elsewhere", by="ann")
    clock("2026-03-25 09:00")
    catalog.sync_claims(tables("new>mid>top other>more", git_commit="c0ffee"), "shop")
    clock("2026-03-26 09:00")
    catalog.resolve(table("old"), by="bo", reason="retired")
    clock("2026-03-27 09:00")


def test_what_changed_upstream_since_tuesday(sqlite_catalog, cli, clock):
    a_week(sqlite_catalog, clock)
    assert cli("log", "top", "--upstream", "--since", "tuesday").out.splitlines() == [
        "top  dataset",
        "Changes to it and upstream of it, since 2026-03-24 00:00 UTC",
        "",
        "2026-03-26 09:00 UTC",
        "  = bo cleared a mark on d.old: retired  [no longer upstream]",
        "",
        "2026-03-25 09:00 UTC  r2, synced from shop at commit c0ffee",
        "  + mid now reads new",
        "  - mid no longer reads old",
        "  - Removed the table old  [no longer upstream]",
        "  + Added the table new",
        "",
        "2026-03-24 00:00 UTC",
        "  ! ann marked d.old stale: wrong prices  [no longer upstream]",
        "",
        "6 entries",
    ]
    one_day = cli("log", "--since", "2026-03-24", "--until", "2026-03-24", "--json").json
    assert [(e["action"], e["by"], e["revision"]) for e in one_day["entries"]] == [
        ("marked", "ann", None)
    ] * 2
    assert "No change is recorded" in cli("log", "top", "--since", "tuesday").out
    assert "Removed the table old" in cli("log", "old").out
    assert "starts with its first sync" in cli("log", "--since", "2026-01-01").out


@pytest.mark.parametrize(
    "arguments",
    [["--upstream"], ["--column", "x"], ["nothing"], ["--since", "1d", "--until", "2d"]],
)
def test_a_question_that_cannot_be_answered_is_refused(sqlite_catalog, cli, clock, arguments):
    a_week(sqlite_catalog, clock)
    result = cli("log", *arguments)
    assert (result.code, result.out) == (2, "")


def test_a_long_log_says_what_it_leaves_out(sqlite_catalog, cli):
    assert "never been synced" in cli("log").out
    sqlite_catalog.sync_claims(tables(" ".join(f"t{number}" for number in range(130))))
    assert "130 entries, of which 30 are not shown" in cli("log").out
    assert cli("log", "--all").out.count("Added the table") == 130
    assert len(cli("log", "--json").json["entries"]) == 130


def test_graphql_pages_the_log_and_refuses_a_cursor_that_would_skip(catalog, clock):
    a_week(catalog, clock)
    query = """query($after: String) { log(ref: "top", upstream: true, since: "r1") {
        entries(first: 4, after: $after) { totalCount pageInfo { endCursor hasNextPage }
            nodes { message node { name } edge { fromId } revision { gitCommit } } } } }"""
    first = execute(catalog, query)["data"]["log"]["entries"]
    after = {"after": first["pageInfo"]["endCursor"]}
    second = execute(catalog, query, after)["data"]["log"]["entries"]
    paged = [each["message"] for each in first["nodes"] + second["nodes"]]
    assert paged == told(catalog, "top", upstream=True, since=1)
    assert (first["totalCount"], second["pageInfo"]["hasNextPage"]) == (6, False)
    assert first["nodes"][2] == {
        "message": "mid no longer reads old",
        "node": {"name": "mid"},
        "edge": {"fromId": table("old")},
        "revision": {"gitCommit": "c0ffee"},
    }
    assert first["nodes"][3]["node"] is None
    catalog.mark_stale("mid", "one more")
    assert "errors" in execute(catalog, query, after)


def test_a_tables_log_goes_back_to_its_placeholder_and_its_finding(sqlite_catalog):
    reader = Unit([table_claim("b")], [edge(bare_ref("a"), "FEEDS", table("b"))])
    sqlite_catalog.sync_claims(claims(reader), "one")
    sqlite_catalog.sync_claims(tables("a"), "two")
    assert "Added the undeclared table a" in told(sqlite_catalog, "a")
    actions = [entry.action for entry in sqlite_catalog.history.log().entries]
    assert [each for each in actions if "finding" in each] == ["finding_cleared", "finding_raised"]


def test_a_neighbour_that_left_and_was_later_removed_keeps_its_name(sqlite_catalog):
    for graph in ("a", "a>Next", "a Next", "a"):
        sqlite_catalog.sync_claims(tables(graph))
    assert told(sqlite_catalog, "a", since=1) == ["Next no longer reads a", "Next now reads a"]


def test_files_that_verify_as_before_are_counted_and_the_others_told(sqlite_catalog):
    for day, statuses in (("01", "intact intact intact"), ("02", "intact altered intact")):
        checks = ({"status": each, "at": f"2026-03-{day}"} for each in statuses.split())
        files = [
            NodeClaim(f"source:file/{n}", props={"verification": c}) for n, c in enumerate(checks)
        ]
        sqlite_catalog.sync_claims(claims(Unit(files)))
    assert told(sqlite_catalog, since=1) == [
        "Changed the source 1: verification.status: intact → altered",
        "Verified 2 files again, with the same result",
    ]


NAMES = "abcdef"
PAIRS = st.sets(st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES)), max_size=5)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(PAIRS, min_size=2, max_size=5), st.data())
def test_upstream_means_upstream_at_some_revision_of_the_period(tmp_path_factory, graphs, data):
    since = data.draw(st.integers(1, len(graphs) - 1))
    until = data.draw(st.integers(since + 1, len(graphs)))
    with Catalog(tmp_path_factory.mktemp("home")) as catalog:
        for number, pairs in enumerate(graphs):
            nodes = [table_claim(name, title=str(number)) for name in NAMES]
            edges = [edge(table(start), "FEEDS", table(end)) for start, end in sorted(pairs)]
            catalog.sync_claims(claims(Unit(nodes, edges)))
        log = catalog.history.log("a", upstream=True, since=since, until=until)

    def upstream(pairs):
        return {table(name) for name in nx.ancestors(nx.DiGraph([*pairs, ("a", "a")]), "a") | {"a"}}

    ever = set().union(*map(upstream, graphs[since - 1 : until]))
    retitled = {(e.revision.number, e.node) for e in log.entries if e.fields}
    assert retitled == {(number, each) for number in range(since + 1, until + 1) for each in ever}
    assert {e.node for e in log.entries if e.no_longer_upstream} == ever - upstream(graphs[-1])
