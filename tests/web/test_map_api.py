from collections import Counter

import networkx as nx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.api.execute import execute
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.kinds import NodeKind
from catalog.questions.pii.report import pii_report
from catalog.web.map.picture import picture
from catalog.web.map.request import Request
from tests.graphs import claims, diamonds, edge, table, table_claim, tables
from tests.shared_data import ROOT, shared

FIELDS = """full hiddenCount membersLeftOut routeLeftOut
    cards { node { name } hiddenUpstream hiddenDownstream columnCount rows { name pii } }
    groups { hubId direction counts { kind count } }
    lines { start end kinds edges { kind evidence { file } } }
    route { start end side direct }"""


def map_of(catalog, arguments):
    answer = execute(catalog, f"{{ map({arguments}) {{ {FIELDS} }} }}")
    assert "errors" not in answer
    found = answer["data"]["map"]
    return found | {"cards": {card["node"]["name"]: card for card in found["cards"]}}


def hub(size):
    return " ".join(f"hub>c{number:04}" for number in range(size))


def test_siblings_are_counted_until_they_are_expanded(catalog):
    catalog.sync_claims(tables("a>b>d a>c>d a~b"))
    first = map_of(catalog, 'ref: "b"')
    assert first["cards"].keys() == {"a", "b", "d"}
    assert (first["cards"]["a"]["hiddenDownstream"], first["hiddenCount"]) == (1, 1)
    (line,) = (each for each in first["lines"] if each["start"] == table("a"))
    assert line["kinds"] == [each["kind"] for each in line["edges"]] == ["FEEDS", "PRECEDES"]

    more = map_of(catalog, f'ref: "b", expand: [{{id: "{table("a")}", direction: DOWNSTREAM}}]')
    assert (len(more["cards"]), len(more["lines"]), more["hiddenCount"]) == (4, 4, 0)


@settings(max_examples=25)
@example([(0, 1), (1, 0), (1, 2), (3, 1)], 2)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=20),
    st.integers(0, 3),
)
def test_what_is_shown_and_counted_agrees_with_networkx(tmp_path_factory, pairs, steps):
    graph = nx.DiGraph([(f"t{a}", f"t{b}") for a, b in pairs])
    focus = f"t{pairs[0][0]}"
    with Catalog(tmp_path_factory.mktemp("map")) as catalog:
        catalog.sync_claims(tables(" ".join(map(">".join, graph.edges))))
        found = map_of(catalog, f'ref: "{focus}", upstream: {steps}, downstream: {steps}')
    shown = {*nx.ego_graph(graph, focus, steps), *nx.ego_graph(graph.reverse(), focus, steps)}
    assert found["cards"].keys() == shown
    assert len(found["lines"]) == graph.subgraph(shown).number_of_edges()
    for name, card in found["cards"].items():
        assert card["hiddenUpstream"] == len(set(graph.pred[name]) - shown)
        assert card["hiddenDownstream"] == len(set(graph.succ[name]) - shown)


@pytest.mark.slow
def test_a_hub_groups_only_the_kind_that_is_many(sqlite_catalog):
    board = ids.consumer("bi", "dashboard", "board")
    sqlite_catalog.sync_claims(tables(hub(1000)), "tables")
    sqlite_catalog.sync_claims(
        claims(Unit([NodeClaim(board)], [edge(table("hub"), "SERVES", board)])), "bi"
    )
    found = map_of(sqlite_catalog, 'ref: "hub"')
    assert found["cards"].keys() == {"hub", "board"}
    assert [group["counts"] for group in found["groups"]] == [[{"kind": "DATASET", "count": 1000}]]

    expand = f'[{{id: "{table("hub")}", direction: DOWNSTREAM, members: 1000}}]'
    found = map_of(sqlite_catalog, f'ref: "hub", expand: {expand}')
    assert (len(found["cards"]), found["full"]) == (1000, True)
    assert found["groups"][0]["counts"][0]["count"] == found["hiddenCount"] == 2


def test_a_map_that_is_cut_short_says_so(sqlite_catalog):
    sqlite_catalog.sync_claims(tables(diamonds(120)))
    around = map_of(sqlite_catalog, 'ref: "n0"')
    assert (len(around["cards"]), around["full"], around["hiddenCount"]) == (300, True, 1)
    whole = map_of(sqlite_catalog, "ref: null")
    assert (len(whole["cards"]), whole["membersLeftOut"]) == (300, 61)
    assert not map_of(sqlite_catalog, 'ref: "n0", downstream: 80')["full"]


def test_what_a_map_reads_does_not_grow_with_the_catalog(sqlite_catalog):
    class Counting:
        def __init__(self, reader):
            self.reader, self.state, self.rows = reader, reader.state, Counter()

        def __getattr__(self, name):
            def read(*arguments):
                found = getattr(self.reader, name)(*arguments)
                self.rows[name] += 1 + len(found)
                return found

            return read

    def rows_read(reader):
        view = View(Counting(reader))
        picture(view, Request(view.node(table("n3"))))
        return view.reader.rows

    sqlite_catalog.sync_claims(tables(diamonds(6)), "near")
    small = sqlite_catalog.store.read(rows_read)
    sqlite_catalog.sync_claims(tables(hub(1000)), "far")
    assert sqlite_catalog.store.read(rows_read) == small


def with_columns(name, *columns, parent=None):
    """`to<from` derives a column from the parent's, `to?from` only filters by it, `x!` is PII."""
    unit = Unit([table_claim(name)], [edge(table(parent), "FEEDS", table(name))] if parent else [])
    for position, text in enumerate(columns):
        own, _, source = text.rstrip("!").replace("?", "<").partition("<")
        column = ids.column(table(name), own)
        props = {"dataset": table(name), "position": position, "pii": text.endswith("!")}
        unit.nodes.append(NodeClaim(column, own, props))
        unit.edges.append(edge(table(name), "HAS_COLUMN", column))
        if source:
            how = "filters" if "?" in text else "copied"
            unit.edges.append(
                edge(ids.column(table(parent), source), "DERIVES", column, derivation=how)
            )
    return unit


def test_a_route_shows_inherited_pii_and_where_the_value_itself_goes(catalog):
    catalog.sync_claims(
        claims(
            with_columns("a", "id", "email!"),
            with_columns("b", "id<id", "contact<email", "kept?email", parent="a"),
            with_columns("c", "id<id", "kept<kept", parent="b"),
        )
    )
    found = map_of(catalog, 'ref: "a.email"')
    assert found["cards"]["b"]["rows"] == [
        {"name": "contact", "pii": "UNMASKED"},
        {"name": "kept", "pii": None},
    ]
    assert found["cards"]["b"]["columnCount"] == 3
    assert {line["end"]: line["direct"] for line in found["route"]} == {
        "column:d.b#contact": True,
        "column:d.b#kept": False,
        "column:d.c#kept": False,
    }
    assert map_of(catalog, 'ref: "a.email", downstream: 1')["routeLeftOut"] == 1


@pytest.mark.slow
def test_the_pii_on_cards_agrees_with_the_pii_report_on_the_real_mesh(sqlite_catalog):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    unfold = [node.id for node in sqlite_catalog.nodes(NodeKind.DATASET)]
    query = "query ($unfold: [ID!]) { map(unfold: $unfold) { cards { rows { id pii } } } }"
    cards = execute(sqlite_catalog, query, {"unfold": unfold})["data"]["map"]["cards"]
    states = {row["id"]: row["pii"] for card in cards for row in card["rows"]}
    sightings = [s for s in sqlite_catalog.read(pii_report).sightings if s.node.id in states]

    unmasked = {each.node.id for each in sightings if each.certain and not each.masking}
    assert unmasked
    assert {each for each, state in states.items() if state == "UNMASKED"} == unmasked
    assert all(states[each.node.id] for each in sightings)


def test_a_very_wide_table_still_shows_the_column_asked_for(sqlite_catalog):
    sqlite_catalog.sync_claims(claims(with_columns("a", *(f"c{n}" for n in range(500)))))
    card = map_of(sqlite_catalog, f'ref: "a.c499", unfold: ["{table("a")}"]')["cards"]["a"]
    assert (len(card["rows"]), card["rows"][-1]["name"], card["columnCount"]) == (60, "c499", 500)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ('ref: "nothing"', "NOT_FOUND"),
        ('ref: "a", upstream: -1', "BAD_INPUT"),
        ('ref: "a", column: "b"', "BAD_INPUT"),
        ('ref: "a", expand: [{id: "x", direction: UPSTREAM, members: 1001}]', "LIMIT_EXCEEDED"),
    ],
)
def test_bad_arguments_are_refused(sqlite_catalog, arguments, code):
    sqlite_catalog.sync_claims(tables("a>b"))
    (error,) = execute(sqlite_catalog, f"{{ map({arguments}) {{ width }} }}")["errors"]
    assert error["extensions"]["code"] == code


def test_the_overview_and_a_domains_map_match_the_examples_files(catalog):
    catalog.sync(ROOT / "contracts")
    catalog.mark_stale("silver_tickets", "Late", by="ines@example.com")
    query = "{ overview { domains { domain { name } tableCount staleCount } } }"
    domains = execute(catalog, query)["data"]["overview"]["domains"]
    files = {
        name: {file.stem for file in (ROOT / "contracts" / name).glob("*/[!_]*.yaml")}
        for name in ("care", "roastery", "sales")
    }
    assert {each["domain"]["name"]: each["tableCount"] for each in domains} == {
        name: len(stems) for name, stems in files.items()
    }
    assert [each["staleCount"] for each in domains] == [3, 0, 0]

    shown = map_of(catalog, 'ref: "domain:care"')["cards"].keys()
    assert shown >= files["care"] | {"gold_order_trace"}
    assert not shown & files["sales"]
