"""The catalog as it was."""

import shutil
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from msgspec.structs import replace

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import AmbiguousRef, BadInput, Refused, UnknownRef
from catalog.model.kinds import SourceKind
from catalog.model.runs import RunInput
from catalog.questions.history.moments import span_of
from tests.graphs import claims, edge, table, table_claim, tables, whole_graph
from tests.shared_data import ROOT
from tests.sync.test_random_syncs import SYNCS, sync
from tests.timelines import clock, moment, record, run  # noqa: F401

# ruff: noqa: F811


def all_but_lines(catalog):
    nodes, edges, findings = whole_graph(catalog)

    def meaning(name):
        try:
            return catalog.node(name).id
        except (UnknownRef, AmbiguousRef) as error:
            return type(error)

    return (
        {each: (n.name, n.props, n.aliases, n.sources, n.placeholder) for each, n in nodes.items()},
        {link: {repr(replace(e, line=None)) for e in edges[link].evidence} for link in edges},
        {replace(finding, line=None) for finding in findings},
        {name: meaning(name) for name in ("a", "b", "x.a", "y.b", "dataset:-.a", "dbt.x.a")},
    )


@pytest.mark.slow
@settings(max_examples=40)
@given(SYNCS)
def test_every_past_revision_is_the_catalog_that_was_there_then(tmp_path_factory, syncs):
    with Catalog(tmp_path_factory.mktemp("home")) as catalog:
        seen = {}
        for source, contracts in syncs:
            sync(catalog, source, contracts)
            seen[catalog.revision] = all_but_lines(catalog)
        catalog.forget(syncs[0][0])
        seen.pop(0, None)
        assert {number: all_but_lines(catalog.history.at(number)) for number in seen} == seen
        told = {entry.revision.number for entry in catalog.history.log().entries}
        assert told == set(range(1, catalog.revision + 1))
        for node_id in {each for nodes, *_ in seen.values() for each in nodes if "#" not in each}:
            assert catalog.history.log(node_id).entries


@pytest.mark.slow
def test_a_comment_at_the_top_of_every_file_makes_no_revision(sqlite_catalog, tmp_path):
    mesh = shutil.copytree(ROOT / "contracts", tmp_path / "mesh")
    sqlite_catalog.sync(mesh)
    line = sqlite_catalog.node("silver_orders").props["logic"]["filters"][0]["line"]
    for file in mesh.rglob("*.yaml"):
        file.write_text("# A comment\n" + file.read_text())
    sqlite_catalog.sync(mesh)
    assert sqlite_catalog.revision == 1
    assert sqlite_catalog.node("silver_orders").props["logic"]["filters"][0]["line"] == line + 1


def owned_by(catalog, **owners):
    """Tables that inherit their owners from a domain each."""
    units = (
        Unit(
            [table_claim(name), NodeClaim(ids.domain(f"of {name}"))],
            [
                edge(table(name), "PART_OF", ids.domain(f"of {name}")),
                edge(ids.domain(f"of {name}"), "OWNED_BY", ids.group(owner)),
            ],
        )
        for name, owner in owners.items()
    )
    catalog.sync_claims(claims(*units))


def change_hands(catalog, clock):
    clock("2026-03-01 09:00")
    owned_by(catalog, orders="sales", leads="marketing")
    clock("2026-03-31 23:00")
    owned_by(catalog, orders="finance", leads="marketing")
    clock("2026-04-01 01:00")
    owned_by(catalog, orders="audit", refunds="audit")


@pytest.mark.parametrize(
    ("ref", "when", "owner", "revision"),
    [
        ("orders", "31 March", "finance", 2),
        ("orders", "2026-03-30", "sales", 1),
        ("orders", "2026-04-01T00:30+02:00", "sales", 1),
        ("orders", "today", "audit", 3),
        ("orders", "r1", "sales", 1),
        ("D.LEADS", "yesterday", "marketing", 2),
    ],
)
def test_who_owned_it_then(sqlite_catalog, cli, clock, ref, when, owner, revision):
    change_hands(sqlite_catalog, clock)
    answer = cli("owners", ref, "--at", when, "--json").json
    assert [each["principal"]["name"] for each in answer["owners"]] == [owner]
    assert answer["revision"] == revision


@pytest.mark.parametrize(
    ("ref", "when", "words"),
    [
        ("orders", "2026-02-28", "starts with its first sync, at 2026-03-01 09:00 UTC"),
        ("refunds", "2026-03-31", "was called 'refunds' at 2026-03-31 23:59 UTC (revision 2)"),
        ("orders", "2026-04-02", "has not come yet"),
        ("orders", "r4", "no revision 4"),
        ("orders", "r0", "no revision 0"),
    ],
)
def test_a_moment_with_no_answer_says_why(sqlite_catalog, cli, clock, ref, when, words):
    change_hands(sqlite_catalog, clock)
    result = cli("owners", ref, "--at", when)
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_graphql_asks_the_past_beside_the_present(catalog, clock):
    change_hands(catalog, clock)
    owners = "{ owners { principal { name } } }"
    query = f"""{{ now: node(ref: "orders") {owners}
        asOf(at: "2026-03-31") {{ at revision node(ref: "orders") {owners}
                                 gone: node(ref: "leads") {owners} }}
        revisions(first: 2) {{ totalCount nodes {{ number }} pageInfo {{ endCursor }} }} }}"""
    data = execute(catalog, query)["data"]
    then = data["asOf"]
    named = [n["owners"][0]["principal"]["name"] for n in (data["now"], then["node"], then["gone"])]
    assert named == ["audit", "finance", "marketing"]
    assert (then["at"], then["revision"]) == ("2026-03-31T23:59:59.999999Z", 2)
    assert data["revisions"]["nodes"] == [{"number": 3}, {"number": 2}]
    rest = catalog.history.revisions(after=data["revisions"]["pageInfo"]["endCursor"])
    assert ([each.number for each in rest.items], rest.total, rest.has_next) == ([1], 3, False)
    [error] = execute(catalog, '{ asOf(at: "2025-01-01") { revision } }')["errors"]
    assert error["extensions"]["code"] == "BEFORE_HISTORY"


def test_the_past_has_its_own_walks_marks_and_log_and_cannot_be_changed(sqlite_catalog, clock):
    catalog = sqlite_catalog
    catalog.sync_claims(tables("a>b c"))
    catalog.mark_stale("a", "late")
    clock("2026-04-01 12:00")
    catalog.resolve("a")
    catalog.sync_claims(tables("a>c b"))
    catalog.mark_stale("c", "odd")
    past = catalog.history.at(date(2026, 3, 31))
    assert [[hit.node.name for hit in c.impact("a").hits] for c in (catalog, past)] == [
        ["c"],
        ["b"],
    ]
    assert [mark.reason for mark in past.show("b").flagged_by] == ["late"]
    assert {entry.at for entry in past.history.log().entries} == {moment("2026-03-31 12:00")}
    with pytest.raises(Refused, match="in the past"):
        past.mark_stale("a", "too late")


@pytest.mark.parametrize(
    ("when", "first"),
    [
        ("2026-03-02", "2026-03-02"),
        ("20260302", "2026-03-02"),
        ("2026-03-02t10:00z", "2026-03-02 10:00"),
        ("2026-03-02 10:00 UTC", "2026-03-02 10:00"),
        ("2026-03-02T10:00-05:00", "2026-03-02 15:00"),
        (" Monday ", "2026-03-30"),
        ("wed", "2026-03-25"),
        ("last tuesday", "2026-03-24"),
        ("3d", "2026-03-28 12:00"),
        ("2 weeks ago", "2026-03-17 12:00"),
        ("90min", "2026-03-31 10:30"),
        ("March 31st", "2026-03-31"),
        ("1 Apr", "2025-04-01"),
        ("march 2, 2024", "2024-03-02"),
        (datetime(2026, 3, 2, 10, tzinfo=UTC), "2026-03-02 10:00"),
    ],
)
def test_ways_of_saying_when(when, first):
    assert span_of(when, moment("2026-03-31 12:00")).first == moment(first)


@pytest.mark.parametrize("when", ["03/04/2026", "3.4.26", "3m", "12", "2026", "tuesday"])
def test_an_ambiguous_time_is_refused(when):
    with pytest.raises(BadInput, match="could mean"):
        span_of(when, moment("2026-03-31 12:00"))


@pytest.mark.parametrize("when", ["", "soon", "31 Feb", "2026-13-01", "999999w", "-3d", "t"])
def test_what_is_no_time_is_refused(when):
    with pytest.raises(BadInput, match="is not a time"):
        span_of(when, moment("2026-03-31 12:00"))


def test_files_loaded_before_an_analysis_are_told_from_later_ones(sqlite_catalog, cli):
    analysis, insight = ids.analysis("1"), ids.insight("1")
    uploads = {"early": "03-01", "during": "03-11", "late": "03-20", "undated": None}
    by_runs = ("reloaded", "appended", "unrecorded")
    nodes = [
        NodeClaim(analysis, props={"created_at": moment("2026-03-10")}),
        NodeClaim(insight, props={"created_at": moment("2026-03-12")}),
        table_claim("a"),
    ]
    edges = [edge(table("a"), "ANALYZED_IN", analysis), edge(analysis, "PRODUCED", insight)]
    for name, day in uploads.items():
        details = {"loaded_at": moment(f"2026-{day}")} if day else {}
        edges.append(edge(ids.file(name), "FEEDS", table("a"), details=details))
    edges += [edge(ids.file(name), "FEEDS", table("a"), row="run:9") for name in by_runs]
    sqlite_catalog.sync_claims(claims(Unit(nodes, edges), kind=SourceKind.APP))
    reloaded, appended = (RunInput(ids.file(name)) for name in by_runs[:2])
    record(
        sqlite_catalog,
        run("a", "2026-03-02", inputs=(reloaded,)),
        run("a", "2026-03-03", failed=True, inputs=(appended,)),
        run("a", "2026-03-21", inputs=(reloaded, appended)),
    )

    def timing(start):
        hits = cli("origins", start, "--json").json["hits"]
        return {hit["name"]: hit["loaded"] for hit in hits if hit.get("loaded")}

    assert timing(insight) == {
        **dict.fromkeys(["early", "reloaded"], "before"),
        **dict.fromkeys(["late", "appended"], "after"),
        **dict.fromkeys(["during", "undated", "unrecorded"], "unknown"),
    }
    assert timing(table("a")) == {}
    query = '{ origins(ref: "insight:1") { hits { nodes { node { name } loaded } } } }'
    hits = execute(sqlite_catalog, query)["data"]["origins"]["hits"]["nodes"]
    assert {h["node"]["name"]: h["loaded"].lower() for h in hits if h["loaded"]} == timing(insight)
