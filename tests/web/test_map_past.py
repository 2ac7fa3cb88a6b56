"""The map as it was, what changed between two times, and the signs of people's corrections."""

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from catalog import Catalog
from catalog.api.execute import execute
from tests.graphs import claims, table, tables
from tests.web.conftest import site
from tests.web.harness import audit, card, downloaded, ids_in, panel, part, rows, settled
from tests.web.sizes import as_claims, domain
from tests.web.test_map_api import with_columns

SIGNED = {"reason": "It is so", "by": "ann@example.com"}
CHANGES = """query ($since: String!) {
  map(since: $since) { cards { change node { name } } lines { start end change } }
  mapChanges(since: $since) {
    shortLived nodeCounts { added removed } edgeCounts { added removed } } }"""


def revise(catalog):
    """r2 drops `old`, adds `new` and a column of `b`; r3 to r5 are corrections."""
    a, c = with_columns("a", "id"), with_columns("c", "id<id", parent="b")
    b = with_columns("b", "id<id", parent="a")
    catalog.sync_claims(claims(a, b, c, with_columns("old", "id", parent="a")))
    b = with_columns("b", "id<id", "more", parent="a")
    catalog.sync_claims(claims(a, b, c, with_columns("new", "id", parent="b")))
    catalog.link("a", "new", **SIGNED)
    catalog.unlink("b", "c", **SIGNED)
    catalog.deprecate("a", on="2099-01-01", **SIGNED)
    catalog.mark_stale("a", "Late", by="ann@example.com")


@pytest.fixture(scope="module")
def revised(tmp_path_factory):
    with site(tmp_path_factory.mktemp("revised"), revise) as running:
        yield running


def drawn(page, selector):
    read = "(all) => all.map(({ dataset: it }) => it.id ?? `${it.from}>${it.to}`)"
    return {
        each.replace("dataset:d.", "")
        for each in page.locator(f".scene {selector}").evaluate_all(read)
    }


def test_the_past_is_said_on_every_view_and_offers_no_write(show, answer, revised):
    page = show(revised, "map", ref="a")
    page.get_by_role("button", name="History").press("Enter")
    page.get_by_label("As it was at").fill("2001-01-01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Nothing is known of 2001-01-01")
    page.get_by_label("As it was at").fill("r1")
    page.keyboard.press("Enter")

    banner = page.get_by_role("region", name="Time shown")
    expect(banner).to_contain_text("revision 1")
    expect(card(page, "Table: old")).to_be_visible()
    assert drawn(settled(page), ".card") == {"a", "b", "c", "old"}
    assert drawn(page, ":is(.stale, .deprecated, .denied)") == set()
    assert set(page.locator("main button").all_inner_texts()) == {"SVG", ""}
    assert "The past" in downloaded(page, "SVG")
    audit(page)

    then = revised.catalog.history.at("r1").impact("a")
    for view in ("Details", "Explain", "Origins", "Impact"):
        page.get_by_role("navigation", name="Views of this node").get_by_text(view).click()
        expect(page.locator("[aria-current=page]", has_text=view)).to_be_visible()
        expect(banner).to_be_visible()
        buttons = set(settled(page).locator("main button:visible").all_inner_texts())
        assert buttons <= {"Copy link", "Export CSV"}
    assert ids_in(page.locator("main")) == [hit.node.id for hit in then.hits]

    banner.get_by_role("button", name="Back to now").press("Enter")
    expect(page.get_by_role("button", name="Mark stale")).to_be_visible()
    expect(banner).to_be_hidden()
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    now = [hit["id"] for hit in answer(revised, "impact", "a")["hits"]]
    assert ids_in(settled(page).locator("main")) == now


def test_the_changes_drawn_are_those_of_the_log(show, answer, revised):
    page = show(revised, "map", since="r1", at="r2", unfold=table("b"))
    log = answer(revised, "log", "--since", "r1", "--until", "r2")["entries"]
    assert {
        (each["action"], each["nodeId"]) for each in log if "finding" not in each["action"]
    } == {
        ("added", table("new")),
        ("added", "column:d.b#more"),
        ("removed", table("old")),
    }
    marks = {
        each: drawn(page, f":is(.card, .wire, .row).{each}")
        for each in ("added", "changed", "removed")
    }
    assert marks == {
        "added": {"new", "b>new", "column:d.b#more"},
        "changed": {"b"},
        "removed": {"old", "a>old"},
    }
    expect(card(page, "Table: old, removed")).to_contain_text("− REMOVED")
    expect(page.locator(".tally")).to_contain_text("Nodes: 1 added, 1 changed, 1 removed")
    expect(page.locator(".tally")).to_contain_text("Edges: 1 added, 0 changed, 1 removed")
    assert [row.text.split("\n")[0] for row in rows(part(page, "Log"))] == [
        e["message"] for e in log
    ]
    audit(page)

    part(page, "Nodes").get_by_role("link", name="old").press("Enter")
    expect(panel(page).get_by_role("heading", level=2)).to_have_text("old")
    expect(panel(page)).to_contain_text("Removed the table old")


def test_corrections_are_recognisable_and_a_denied_edge_lights_nothing(show, revised):
    page = show(revised, "map", ref="b")
    assert drawn(page, ".wire.denied") == {"b>c"}
    assert drawn(page, ".wire.drawn") == {"a>new"}
    assert drawn(page, ".card[data-light='']") == {"c"}
    expect(card(page, "deprecated from 2099-01-01")).to_contain_text("DEPRECATED")
    page.locator(".scene .sign.denied").click()
    expect(panel(page)).to_contain_text("It is so")


def test_a_time_that_has_been_pruned_says_so(visit, blank):
    for text in ("a>b", "a>c", "a>d"):
        blank.catalog.sync_claims(tables(text))
    blank.catalog.prune(before="now")
    for address in ("at=r1", "since=2001-01-01"):
        page = visit(blank, f"map?{address}")
        expect(page.get_by_role("alert")).to_contain_text("have been pruned")
        page.get_by_role("button", name="Back to now").click()
        expect(card(page, "Table: d")).to_be_visible()


def test_the_past_cannot_be_written_to(revised):
    write = 'mutation { markStale(ref: "b", reason: "x", by: "ann") { __typename } }'
    (error,) = execute(revised.catalog, write, at="r1")["errors"]
    assert error["message"] == "The past cannot be changed."
    assert len(revised.catalog.marks()) == 1


def test_a_line_that_loses_one_of_its_kinds_counts_as_changed(sqlite_catalog):
    for text in ("a>b a~b", "a>b"):
        sqlite_catalog.sync_claims(tables(text))
    found = execute(sqlite_catalog, CHANGES, {"since": "r1"})["data"]
    assert [line["change"] for line in found["map"]["lines"]] == ["CHANGED"]
    assert found["mapChanges"]["edgeCounts"] == {"added": 0, "removed": 0}


def test_many_changes_are_counted_by_area(catalog):
    catalog.sync_claims(as_claims([*domain(0, 5), *domain(1, 20)]))
    catalog.sync_claims(as_claims([*domain(0, 310)]))
    query = """{ map(since: "r1", detail: AUTO) {
        outline { cards { area { name total } changes { added removed } } } } }"""
    cards = execute(catalog, query)["data"]["map"]["outline"]["cards"]
    assert [(*each["area"].values(), *each["changes"].values()) for each in cards] == [
        ("d0000", 310, 305, 0),
        ("d0001", 0, 0, 20),
    ]


_GRAPHS = st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=6)


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(_GRAPHS, min_size=2, max_size=4))
def test_what_came_and_went_agrees_with_networkx(tmp_path_factory, history):
    graphs = [nx.DiGraph([(f"t{a}", f"t{b}") for a, b in sorted(pairs)]) for pairs in history]
    with Catalog(tmp_path_factory.mktemp("past")) as catalog:
        for graph in graphs:
            catalog.sync_claims(tables(" ".join(map(">".join, graph.edges))))
        found = execute(catalog, CHANGES, {"since": "r1"})["data"]
    first, last, counts = graphs[0], graphs[-1], found["mapChanges"]
    for change, this, other in (("added", last, first), ("removed", first, last)):
        cards, lines = (
            [e for e in it if e["change"] == change.upper()] for it in found["map"].values()
        )
        assert {each["node"]["name"] for each in cards} == this.nodes - other.nodes
        edges = {(table(a), table(b)) for a, b in this.edges - other.edges}
        assert {(each["start"], each["end"]) for each in lines} == edges
        assert (counts["nodeCounts"][change], counts["edgeCounts"][change]) == (
            len(cards),
            len(edges),
        )
    assert counts["shortLived"] == len(set().union(*graphs) - {*first, *last})
